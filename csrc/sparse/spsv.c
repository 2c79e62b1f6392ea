// Solves a @ x = alpha * b along a schedule. Each row's arithmetic is fixed, whoever does it.
//
// Build: 32-byte vectors
#include "sparse/spsv.h"

#include <stdatomic.h>

#include "platform/threads.h"
#include "simd/real.h"
#include "sparse/schedule.h"
#include "sparse/sides.h"

enum { VALUES, WORDS, CHUNKS, B };
enum { GROUP_VECTORS = GROUP_BYTES / VECTOR_BYTES, GROUP_REALS = GROUP_BYTES / sizeof(real) };
enum { AHEAD = 1024, PATIENCE = 20000 };

typedef struct {
  const pc_job *job;
  _Alignas(PC_ALIGNMENT) _Atomic int64_t next;
} solver;

// One row of several sides.
typedef struct {
  real *x;
  const real *b, *diagonal;
  scaling by;
  real sign;
} unknowns;

PC_INLINE void solve_sides(const void *context, vreal known, int64_t at, int64_t count, int parts) {
  const unknowns *row = context;
  const vreal side =
      times(load_up_to(row->b + at, count), row->by.alpha[0], row->by.alpha[1], parts);
  const vreal rest = REAL(sub)(side, known);
  store_up_to(row->x + at,
              parts == 1 ? REAL(div)(rest, REAL(splat)(row->diagonal[0]))
                         : times(rest, row->diagonal[0], row->sign * row->diagonal[1], 2),
              count);
}

PC_INLINE void solve_group(const unknowns *all, const int32_t *rows, const real *values,
                           int64_t count, bool is_stencil, int parts) {
  const int lanes = GROUP_REALS / parts, step = REAL_LANES / parts;
  real results[GROUP_REALS];
  for (int v = 0; v < GROUP_VECTORS; v++) {
    sum known = no_sum();
    for (int64_t j = 0; j < count; j++) {
      __builtin_prefetch((const char *)(values + j * GROUP_REALS) + AHEAD);
      add_products(&known, REAL(load)(values + j * GROUP_REALS + v * REAL_LANES),
                   is_stencil
                       ? gathered(all->x + (int64_t)rows[lanes + j] * parts, rows + v * step, parts)
                       : gathered(all->x, rows + (j + 1) * lanes + v * step, parts),
                   parts);
    }
    const vreal side =
        times(gathered(all->b, rows + v * step, parts), all->by.alpha[0], all->by.alpha[1], parts);
    const vreal rest = REAL(sub)(side, total(known, all->sign, parts));
    const vreal diagonal = REAL(load)(values + count * GROUP_REALS + v * REAL_LANES);
    sum quotient = no_sum();
    add_products(&quotient, diagonal, rest, parts);
    REAL(store)(results + v * REAL_LANES,
                parts == 1 ? REAL(div)(rest, diagonal) : total(quotient, all->sign, 2));
  }
  for (int lane = 0; lane < lanes; lane++)
    memcpy(all->x + (int64_t)rows[lane] * parts, results + lane * parts, parts * sizeof(real));
}

PC_INLINE void solve_row(const unknowns *all, const int32_t *row, const real *values, int64_t count,
                         int parts) {
  const real *b = all->b + (int64_t)*row * parts, *diagonal = values + count * parts;
  const real *alpha = all->by.alpha;
  real *x = all->x + (int64_t)*row * parts, known[2] = {-0.0, -0.0};
  add_row(known, values, row + 1, count, all->x, all->sign, parts);
  if (parts == 1) {
    x[0] = (alpha[0] * b[0] - known[0]) / diagonal[0];
    return;
  }
  const real re = alpha[0] * b[0] - alpha[1] * b[1] - known[0];
  const real im = alpha[0] * b[1] + alpha[1] * b[0] - known[1];
  x[0] = diagonal[0] * re - all->sign * diagonal[1] * im;
  x[1] = diagonal[0] * im + all->sign * diagonal[1] * re;
}

PC_INLINE void solve_chunk(const pc_job *job, const chunk_start *chunk, bool several, int parts) {
  const pc_view *x = job->out[0], *b = job->in[B];
  const unknowns all = {(real *)x->data, (const real *)b->data, NULL, scaling_of(job),
                        sign_of(job)};
  const real *values = (const real *)job->in[VALUES]->data + chunk->value * parts;
  const int32_t *word = (const int32_t *)job->in[WORDS]->data + chunk->word;
  // Rows in level order defeat the hardware's prefetcher, but the next chunk tends to look the
  // same.
  const int64_t length = chunk[1].word - chunk->word;
  const bool is_last = chunk[1].word == job->in[WORDS]->shape[0];
  const int64_t ahead = is_last ? 0 : word[length + 2] - word[2];
  for (const int32_t *stop = word + length; word < stop;) {
    const record_kind kind = word[0];
    const int64_t count = word[1], lanes = kind == ONE_ROW ? 1 : GROUP_REALS / parts;
    const int32_t *rows = word + 2, *columns = rows + lanes;
    __builtin_prefetch((const char *)word + AHEAD);
    __builtin_prefetch(pc_row(b, rows[0] + ahead), 0, 2);
    __builtin_prefetch(pc_row(x, rows[0] + ahead), 0, 2);
    for (int lane = 0; several && lane < lanes; lane++) {
      const unknowns row = {pc_row(x, rows[lane]), pc_row(b, rows[lane]),
                            values + (count * lanes + lane) * parts, all.by, all.sign};
      const bool shared = kind == STENCIL;
      multiply_sides((entries){values + lane * parts, columns + (shared ? 0 : lane), count, lanes,
                               shared ? 1 : lanes},
                     shared ? (char *)row.x : x->data, x->stride[0], x->shape[1] * parts, all.sign,
                     parts, solve_sides, &row);
    }
    if (!several && kind == STENCIL)
      solve_group(&all, rows, values, count, true, parts);
    else if (!several && kind == GROUP)
      solve_group(&all, rows, values, count, false, parts);
    else if (!several)
      solve_row(&all, rows, values, count, parts);
    word = columns + count * (kind == STENCIL ? 1 : lanes), values += (count + 1) * lanes * parts;
  }
}

PC_FUNCTION(spsv_chunk, const pc_job *job, const chunk_start *chunk) {
  if (job->out[0]->ndim == 2)
    parts_of(job) == 1 ? solve_chunk(job, chunk, true, 1) : solve_chunk(job, chunk, true, 2);
  else
    parts_of(job) == 1 ? solve_chunk(job, chunk, false, 1) : solve_chunk(job, chunk, false, 2);
}

static int64_t count_chunks(const pc_job *job) { return job->in[CHUNKS]->shape[0] - 1; }

// Chunks are taken in order, so whatever a thread waits for, a running one has already taken.
PC_FUNCTION(spsv_thread, void *context, int64_t task, void *scratch) {
  (void)task, (void)scratch;
  solver *shared = context;
  const pc_job *job = shared->job;
  const chunk_start *chunks = (const chunk_start *)job->in[CHUNKS]->data;
  atomic_bool *done = job->scratch;
  for (int64_t index, seen = 0; (index = shared->next++) < count_chunks(job);) {
    for (; seen < chunks[index].needs; seen++)
      for (int64_t tries = 0; !atomic_load_explicit(done + seen, memory_order_acquire); tries++)
        if (tries > PATIENCE)
          pc_yield();
    spsv_chunk(job, chunks + index);
    atomic_store_explicit(done + index, true, memory_order_release);
  }
}

// How many threads the chunks can keep busy: one more for each that the average one can overtake.
static int64_t useful_threads(const pc_job *job) {
  const chunk_start *chunks = (const chunk_start *)job->in[CHUNKS]->data;
  int64_t slack = 0;
  for (int64_t index = 0; index < count_chunks(job); index++)
    slack += pc_min(index - chunks[index].needs, job->threads - 1);
  return 1 + (slack + count_chunks(job) / 2) / count_chunks(job);
}

void spsv(const pc_job *job, const pc_window *window) {
  (void)window;
  const int64_t threads = job->threads > 1 ? useful_threads(job) : 1;
  if (threads == 1) {
    for (int64_t index = 0; index < count_chunks(job); index++)
      spsv_chunk(job, (const chunk_start *)job->in[CHUNKS]->data + index);
    return;
  }
  solver shared = {job};
  memset(job->scratch, 0, count_chunks(job) * sizeof(atomic_bool));
  pc_fork(job, threads, spsv_thread, &shared);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = count_chunks(job) * sizeof(atomic_bool);
}

PC_KERNELS({"spsv" PC_STRING(PC_TYPE), spsv, NULL, sparse_fields, sizeof(sparse_params), prepare});
