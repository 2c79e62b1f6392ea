// alpha * a @ x + beta * y on CSR, for several columns.
//
// Build: 32-byte vectors
#include "simd/real.h"
#include "sparse/csr.h"
#include "sparse/shares.h"
#include "sparse/sides.h"

enum { X = 3, Y };
enum { ENTRIES_AHEAD = 24, ROWS_AHEAD = 12, FETCHED_BYTES = 256, SAMPLES = 16 };
enum { STAGED_BYTES = 2048 }; // of results, that are gathered before they are streamed

typedef struct {
  const pc_job *job;
  const pc_window *window;
  shares rows;
} product;

typedef struct {
  real *out;
  const real *y;
  scaling by;
} result_row;

// Only whole cache lines go around the cache: on some CPUs, parts of lines are many times slower.
PC_INLINE void copy_streamed(char *to, const char *from, int64_t bytes) {
  const int64_t head = pc_min(-(uintptr_t)to % 64, bytes), stop = head + ((bytes - head) & -64);
  copy_short(to, from, head);
  for (int64_t at = head; at < stop; at += VECTOR_BYTES)
    v_stream(to + at, v_load(from + at));
  copy_short(to + stop, from + stop, bytes - stop);
}

// Writing around the cache saves reading the old output.
static bool suits_streaming(const pc_job *job, int64_t row_bytes) {
  const pc_view *out = job->out[0];
  return !scaling_of(job).adds && !out->temporary && out->stride[0] == row_bytes &&
         row_bytes <= STAGED_BYTES &&
         (out->shape[0] + job->in[X]->shape[0]) * row_bytes >= PC_STREAMED_BYTES;
}

PC_INLINE void store_result(const void *context, vreal sums, int64_t at, int64_t count, int parts) {
  const result_row *row = context;
  store_up_to(row->out + at, scaled(row->by, sums, row->y + at, count, parts), count);
}

// Whether rows tend to read the rows of x that follow those of the last, as on a grid.
static bool follows_diagonals(const csr *m, int64_t start, int64_t stop) {
  int followers = 0;
  for (int sample = 0; sample < SAMPLES && stop - start > 1; sample++) {
    // The samples are scattered by a hash, since evenly spaced rows might all lie on a grid's
    // edges.
    const int64_t row = start + (sample + 1) * INT64_C(2654435761) % (stop - start - 1);
    const int64_t count = row_length(m, row), middle = m->pointers[row] + count / 4;
    followers += count && count == row_length(m, row + 1) &&
                 m->indices[middle + count] == m->indices[middle] + 1;
  }
  return followers > SAMPLES / 2;
}

PC_INLINE void fetch_row(const char *row, int64_t bytes) {
  for (int64_t byte = 0; byte < bytes; byte += 64)
    __builtin_prefetch(row + byte);
}

// `width` is in reals. On a grid, only a row's first and last entries read rows of x that are not
// yet in the cache.
PC_INLINE void multiply_rows(const product *p, int64_t start, int64_t stop, int64_t width,
                             int parts) {
  const pc_job *job = p->job;
  const csr m = csr_of(job);
  const int64_t first = p->window->start[1] * parts, last = m.pointers[m.rows] - 1;
  const char *x = job->in[X]->data + first * sizeof(real);
  const int64_t stride = job->in[X]->stride[0], out_stride = job->out[0]->stride[0];
  const int64_t fetched = pc_min(width * sizeof(real), FETCHED_BYTES);
  const bool is_grid = follows_diagonals(&m, start, stop);
  const real sign = sign_of(job);
  const bool streamed = !first && suits_streaming(job, width * sizeof(real));
  _Alignas(64) real staged[2 * STAGED_BYTES / sizeof(real)];
  result_row result = {streamed ? staged : (real *)pc_row(job->out[0], start) + first, NULL,
                       scaling_of(job)};
  for (int64_t row = start; row < stop; row++) {
    const int64_t at = m.pointers[row], count = m.pointers[row + 1] - at;
    if (is_grid && count) {
      fetch_row(x + (m.indices[at] + (int64_t)ROWS_AHEAD) * stride, fetched);
      fetch_row(x + (m.indices[at + count - 1] + (int64_t)ROWS_AHEAD) * stride, fetched);
      fetch_row(m.values + (at * parts * sizeof(real) + 1024), count * parts * sizeof(real));
    } else {
      for (int64_t k = at + ENTRIES_AHEAD; k < pc_min(at + count + ENTRIES_AHEAD, last); k++)
        fetch_row(x + m.indices[k] * stride, fetched + 48);
    }
    if (!streamed)
      fetch_row((const char *)result.out + ROWS_AHEAD * out_stride, fetched);
    result.y = result.by.adds ? (const real *)pc_row(job->in[Y], row) + first : result.out;
    multiply_sides((entries){(const real *)m.values + at * parts, m.indices + at, count, 1, 1}, x,
                   stride, width, sign, parts, store_result, &result);
    result.out = (real *)((char *)result.out + out_stride);
    const int64_t held = streamed ? (result.out - staged) * sizeof(real) : 0;
    if (held >= STAGED_BYTES || (held && row + 1 == stop)) {
      copy_streamed(pc_row(job->out[0], row) + out_stride - held, (const char *)staged, held);
      result.out = staged;
    }
  }
  if (streamed)
    v_fence();
}

PC_FUNCTION(spmm_share, void *context, int64_t task, void *scratch) {
  (void)scratch;
  const product *p = context;
  const int64_t start = share_start(&p->rows, task), stop = share_start(&p->rows, task + 1);
  const int64_t columns = p->window->stop[1] - p->window->start[1];
  if (parts_of(p->job) == 2)
    multiply_rows(p, start, stop, 2 * columns, 2);
  else if (columns == SIDE_VECTORS * REAL_LANES) // one whole block needs no loops around it
    multiply_rows(p, start, stop, SIDE_VECTORS * REAL_LANES, 1);
  else
    multiply_rows(p, start, stop, columns, 1);
}

static void spmm(const pc_job *job, const pc_window *window) {
  product p = {
      job, window, {csr_of(job).pointers, 1, 2, window->start[0], window->stop[0], tasks_for(job)}};
  pc_fork(job, p.rows.tasks, spmm_share, &p);
}

PC_KERNELS({"spmm" PC_STRING(PC_TYPE), spmm, NULL, sparse_fields, sizeof(sparse_params)});
