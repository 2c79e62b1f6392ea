// alpha * a @ x + beta * y on CSR, for several columns. The rows of a run (see pattern.c) are
// made from the indices of its first, so a product on a grid reads little but its values.
//
// Build: 32-byte vectors
#include <stdlib.h>

#include "simd/real.h"
#include "sparse/csr.h"
#include "sparse/shares.h"
#include "sparse/sides.h"

enum { RUNS = 3, X, Y };
enum { ENTRIES_AHEAD = 24, ROWS_AHEAD = 12, BYTES_AHEAD = 2048, FETCHED_BYTES = 256 };
enum { NARROW_VECTORS = 128 / VECTOR_BYTES }; // the widest row whose sums stay in registers
enum { MOST_ROWS = 4, MOST_SUMS = 12 };       // of a group: rows of a run that are made together
// The loops are compiled for each form of row: one of these, or its number of vectors.
enum { PART_OF_A_VECTOR = 0, WIDE_REAL = -1, COMPLEX = -2 };
enum { CACHED_BYTES = 128 << 10 };          // of an x that stays near, however it is read
enum { SAMPLES = 16, LONGEST_PERIOD = 32 }; // in rows, of the search for a grid

typedef struct {
  const pc_job *job;
  const pc_window *window;
  shares rows;
  bool is_scattered; // so that each entry's row of x is worth fetching ahead
} product;

// What remains of a run. `width` is in reals, and x moves down a row with each row of the run.
typedef struct {
  const real *values;
  const int32_t *columns;
  int64_t count;
  const char *x;
  int64_t stride, width;
  real sign;
} run;

// The next row of the output, and of y.
typedef struct {
  char *out;
  const char *y;
  int64_t stride, y_stride;
  scaling by;
  bool is_streamed;
} destination;

// Writing around the cache saves reading the old output. It pays only straight from registers,
// and where rows are wide enough for memory to be the limit.
PC_INLINE bool bypasses_cache(const destination *to, int form) {
  return form * (int)VECTOR_BYTES >= 64 && to->is_streamed;
}

// In pieces of 16 bytes, since NumPy aligns to no more. The first may have been written already.
PC_INLINE void stream_pieces(real *p, vreal a, bool skips_first) {
#if defined(PC_AVX2)
  if (!skips_first)
    _mm_stream_si128((__m128i *)p, _mm256_castsi256_si128((vint)a));
  _mm_stream_si128((__m128i *)p + 1, _mm256_extracti128_si256((vint)a, 1));
#else
  if (!skips_first)
    v_stream(p, REAL(bits)(a));
#endif
}

PC_INLINE void fetch(const void *start, int64_t ahead, int64_t bytes) {
  for (int64_t byte = 0; byte < bytes; byte += 64)
    __builtin_prefetch((const char *)start + ahead + byte);
}

// The last vectors of a row overlap the one before them, where the width calls for that.
PC_INLINE int64_t start_of(int v, int vectors, int64_t width) {
  if (vectors > 4 && v == vectors - 2) // only even counts have a form of their own
    return pc_min(v * REAL_LANES, width - REAL_LANES);
  return v && v == vectors - 1 ? width - REAL_LANES : v * REAL_LANES;
}

// Several rows of a run at once, which share the work on indices and hide each other's latency.
PC_INLINE void multiply_narrow(const run *r, const destination *to, int rows, int form) {
  const int vectors = form == PART_OF_A_VECTOR ? 1 : form;
  const int64_t lanes = form == PART_OF_A_VECTOR ? r->width & (REAL_LANES - 1) : REAL_LANES;
  vreal sums[MOST_ROWS][NARROW_VECTORS];
  for (int row = 0; row < rows; row++)
    for (int v = 0; v < vectors; v++)
      sums[row][v] = VZERO;
  for (int64_t k = 0; k < r->count; k++) {
    const char *side = r->x + r->columns[k] * r->stride;
#pragma GCC unroll 4
    for (int row = 0; row < rows; row++, side += r->stride) {
      __asm__("" : "+r"(side)); // or the compiler spends a register on each vector's offset
      const vreal value = REAL(splat)(r->values[row * r->count + k]);
#pragma GCC unroll 8
      for (int v = 0; v < vectors; v++) {
        const real *part = (const real *)side + start_of(v, vectors, r->width);
        sums[row][v] = REAL(fma)(value, load_up_to(part, lanes), sums[row][v]);
      }
    }
  }
  // All of y is read first, since it may be the output.
#pragma GCC unroll 4
  for (int row = 0; row < rows; row++) {
    const real *y = (const real *)(to->y + row * to->y_stride);
#pragma GCC unroll 8
    for (int v = 0; v < vectors; v++)
      sums[row][v] = scaled(to->by, sums[row][v], y + start_of(v, vectors, r->width), lanes, 1);
  }
#pragma GCC unroll 4
  for (int row = 0; row < rows; row++) {
    real *out = (real *)(to->out + row * to->stride);
#pragma GCC unroll 8
    for (int v = 0; v < vectors; v++) {
      const int64_t at = start_of(v, vectors, r->width);
      if (bypasses_cache(to, form)) // twice to one place would break up a cache line
        stream_pieces(out + at, sums[row][v], at < v * REAL_LANES);
      else
        store_up_to(out + at, sums[row][v], lanes);
    }
  }
}

PC_INLINE void store_wide(const void *context, vreal sums, int64_t at, int64_t count, int parts) {
  const destination *to = context;
  store_up_to((real *)to->out + at, scaled(to->by, sums, (const real *)to->y + at, count, parts),
              count);
}

// On a grid, only a row's first and last entries read rows of x that are not yet in the cache,
// and the first only if the two lie far apart.
PC_INLINE void fetch_ahead(const run *r, const destination *to, int rows, int form) {
  const int parts = form == COMPLEX ? 2 : 1;
  const int64_t bytes = form < 0 ? pc_min(r->width * sizeof(real), FETCHED_BYTES)
                                 : rows * (form ? form : 1) * VECTOR_BYTES;
  const int64_t ahead = form < 0 ? ROWS_AHEAD * r->stride : BYTES_AHEAD;
  if (r->count) {
    const int64_t first = r->columns[0] * r->stride, last = r->columns[r->count - 1] * r->stride;
    if (last < first || last - first > CACHED_BYTES)
      fetch(r->x + first, ahead, bytes);
    fetch(r->x + last, ahead, bytes);
  }
  fetch(r->values, BYTES_AHEAD / 2, rows * r->count * parts * sizeof(real));
  if (!bypasses_cache(to, form))
    fetch(to->out, ahead, bytes);
}

PC_INLINE void multiply_group(run *r, destination *to, int rows, int form) {
  const int parts = form == COMPLEX ? 2 : 1;
  if (form < 0)
    multiply_sides((entries){r->values, r->columns, r->count, 1, 1}, r->x, r->stride, r->width,
                   r->sign, parts, store_wide, to);
  else
    multiply_narrow(r, to, rows, form);
  r->values += rows * r->count * parts, r->x += rows * r->stride;
  to->out += rows * to->stride, to->y += rows * to->y_stride;
}

static bool suits_streaming(const pc_job *job, int64_t row_bytes) {
  const pc_view *out = job->out[0], *values = job->in[0];
  const int64_t moved =
      (out->shape[0] + job->in[X]->shape[0]) * row_bytes + values->shape[0] * values->itemsize;
  return !scaling_of(job).adds && !out->temporary && out->stride[0] == row_bytes &&
         ((uintptr_t)out->data | row_bytes) % 16 == 0 && moved >= PC_STREAMED_BYTES;
}

PC_INLINE void multiply_rows(const product *p, int64_t start, int64_t stop, int64_t width,
                             int form) {
  const pc_job *job = p->job;
  const csr m = csr_of(job);
  const uint8_t *runs = (const uint8_t *)job->in[RUNS]->data;
  const int parts = form == COMPLEX ? 2 : 1;
  const int group = form < 0 || 2 * form > MOST_SUMS ? 1
                    : form * MOST_ROWS > MOST_SUMS   ? 2
                                                     : MOST_ROWS;
  const int64_t first = p->window->start[1] * parts * sizeof(real), end = m.pointers[m.rows];
  const int64_t stride = job->in[X]->stride[0];
  const int64_t fetched = pc_min(width * sizeof(real), FETCHED_BYTES);
  const char *x = job->in[X]->data + first;
  const real sign = sign_of(job);
  const bool is_scattered = p->is_scattered;
  const scaling by = scaling_of(job);
  const pc_view *out = job->out[0], *y = by.adds ? job->in[Y] : out;
  destination to = {(char *)pc_row(out, start) + first,
                    (const char *)pc_row(y, start) + first,
                    out->stride[0],
                    y->stride[0],
                    by,
                    suits_streaming(job, width * sizeof(real))};
  for (int64_t row = start; row < stop;) {
    const int64_t at = m.pointers[row], count = m.pointers[row + 1] - at;
    run r = {(const real *)m.values + at * parts, m.indices + at, count, x, stride, width, sign};
    if (runs[row] >= MOST_ROWS && row + MOST_ROWS <= stop) {
      const int64_t rows = pc_min(runs[row], stop - row) & -group;
      row += rows;
      // The next rows' pointers and indices, which the hardware cannot foresee.
      fetch(m.pointers + row, 0, 128);
      fetch(r.columns + rows * count, 0, 192);
      for (int64_t done = 0; done < rows; done += group) {
        fetch_ahead(&r, &to, group, form);
        multiply_group(&r, &to, group, form);
      }
    } else {
      if (is_scattered)
        for (int64_t k = at + ENTRIES_AHEAD; k < pc_min(at + count + ENTRIES_AHEAD, end); k++)
          fetch(x + m.indices[k] * stride, 0, fetched + 48);
      else if (form < 0 || form > 1) // for narrower rows, it costs more than it saves
        fetch_ahead(&r, &to, 1, form);
      multiply_group(&r, &to, 1, form);
      row++;
    }
  }
  if (bypasses_cache(&to, form))
    v_fence();
}

PC_FUNCTION(spmm_share, void *context, int64_t task, void *scratch) {
  (void)scratch;
  const product *p = context;
  const int64_t start = share_start(&p->rows, task), stop = share_start(&p->rows, task + 1);
  const int64_t columns = p->window->stop[1] - p->window->start[1];
  const int64_t vectors = pc_divide_up(columns, REAL_LANES);
  if (parts_of(p->job) == 2)
    multiply_rows(p, start, stop, 2 * columns, COMPLEX);
  else if (vectors > NARROW_VECTORS)
    multiply_rows(p, start, stop, columns, WIDE_REAL);
  else if (columns == 4 && columns < REAL_LANES) // a constant width makes this a plain store
    multiply_rows(p, start, stop, 4, PART_OF_A_VECTOR);
  else if (columns < REAL_LANES)
    multiply_rows(p, start, stop, columns, PART_OF_A_VECTOR);
  else if (vectors == 1)
    multiply_rows(p, start, stop, columns, 1);
  else if (vectors == 2)
    multiply_rows(p, start, stop, columns, 2);
  else if (vectors == 3)
    multiply_rows(p, start, stop, columns, 3);
  else if (vectors == 4)
    multiply_rows(p, start, stop, columns, 4);
  else if (NARROW_VECTORS > 4 && vectors <= 6)
    multiply_rows(p, start, stop, columns, 6);
  else if (NARROW_VECTORS > 4)
    multiply_rows(p, start, stop, columns, 8);
}

// Whether a row has the pattern of one soon after it, as on a grid, however short its lines are.
static bool is_repeated(const csr *m, int64_t row) {
  const int64_t count = row_length(m, row);
  for (int64_t next = row + 1; count && next < pc_min(row + LONGEST_PERIOD, m->rows); next++)
    if (row_length(m, next) == count && m->indices[m->pointers[next] + count / 4] - next ==
                                            m->indices[m->pointers[row] + count / 4] - row)
      return true;
  return false;
}

static bool reads_scattered_rows(const pc_job *job) {
  const csr m = csr_of(job);
  if (!m.rows || job->in[X]->shape[0] * llabs(job->in[X]->stride[0]) <= CACHED_BYTES)
    return false;
  int repeated = 0;
  // A hash spreads the samples, since evenly spaced rows might all lie on a grid's edges.
  for (int sample = 1; sample <= SAMPLES; sample++)
    repeated += is_repeated(&m, sample * INT64_C(2654435761) % m.rows);
  return repeated <= SAMPLES / 2;
}

static void spmm(const pc_job *job, const pc_window *window) {
  product p = {
      job, window, {csr_of(job).pointers, 1, 2, window->start[0], window->stop[0], tasks_for(job)}};
  p.is_scattered = reads_scattered_rows(job);
  pc_fork(job, p.rows.tasks, spmm_share, &p);
}

PC_KERNELS({"spmm" PC_STRING(PC_TYPE), spmm, NULL, sparse_fields, sizeof(sparse_params)});
