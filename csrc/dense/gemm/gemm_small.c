// alpha * a @ b + beta * c for batches of small matrices, which are read where they lie.
//
// Build: 32-byte vectors, no scheduling
#include "dense/gemm/gemm_small_tile.h"
#include "simd/real.h"

enum { A, B, C };
enum { CHUNK = 2048 / sizeof(real) };         // elements of an operand that all tiles visit in turn
enum { CACHED = (128 << 10) / sizeof(real) }; // elements of an operand that need no prefetching

static stack turned(stack s) { return (stack){transposed(s.first), s.stride}; }

static stack skipping(stack s, int64_t count) {
  if (s.first.data)
    s.first.data += count * s.stride;
  return s;
}

static bool has_dense_rows(stack s) {
  return !s.first.data || s.first.column_step == 1 || s.first.columns == 1;
}

static void copy_by_squares(real *to, matrix from) {
  for (int64_t r = 0; r < from.rows; r += REAL_LANES)
    for (int64_t c = 0; c < from.columns; c += REAL_LANES) {
      const int64_t row = pc_min(r, from.rows - REAL_LANES);
      const int64_t column = pc_min(c, from.columns - REAL_LANES);
      vreal square[REAL_LANES];
      load_transposed(square, element(from, row, column), from.column_step);
      for (int k = 0; k < REAL_LANES; k++)
        REAL(store)(to + (row + k) * from.columns + column, square[k]);
    }
}

// A copy with dense rows.
static stack staged(stack s, int64_t count, real *buffer) {
  const matrix m = s.first;
  const int64_t size = m.rows * m.columns;
  count = s.stride ? count : 1;
  if (m.row_step == 1 && pc_min(m.rows, m.columns) >= REAL_LANES)
    for (int64_t i = 0; i < count; i++)
      copy_by_squares(buffer + i * size, skipping(s, i).first);
  else
    for (int64_t r = 0; r < m.rows; r++)
      for (int64_t c = 0; c < m.columns; c++)
        for (int64_t i = 0; i < count; i++)
          buffer[i * size + r * m.columns + c] = element(m, r, c)[i * s.stride];
  return (stack){{buffer, m.rows, m.columns, m.columns, 1}, s.stride ? size : 0};
}

static int64_t largest_size(int64_t rows, int64_t inner, int64_t columns) {
  return pc_max(pc_max(rows, columns) * inner, rows * columns);
}

PC_INLINE void multiply_squares(const products *p, int order) {
  const products own = *p; // which no store can change, so it stays in registers
  const int64_t size = order * order, fetched = size * sizeof(real) > 32 ? size : 0;
  multiply_tiles(&own, 0, 0, order, order, order > REAL_LANES ? 2 : 1, order,
                 (stretch){FETCH_DISTANCE, fetched});
}

// Orders 2 to 4, where a loop would cost more than the arithmetic.
PC_FUNCTION(gemm_small_squares, const products *p) {
  if (p->out.first.rows == 2)
    multiply_squares(p, 2);
  else if (p->out.first.rows == 3)
    multiply_squares(p, 3);
  else
    multiply_squares(p, 4);
}

static void multiply_chunk(const products *p, int64_t fetched) {
  const int64_t rows = p->out.first.rows, columns = p->out.first.columns;
  if (rows == columns && rows == p->a.first.columns && rows >= 2 && rows <= 4)
    gemm_small_squares(p);
#if defined(PC_AVX512)
  else if (columns > REAL_LANES)
    gemm_small_wide(p, fetched);
#endif
  else
    multiply_by_tiles(p, fetched);
}

static void multiply_run(products all, real *scratch) {
  const matrix out = all.out.first;
  const int64_t size = largest_size(out.rows, all.a.first.columns, out.columns);
  real *b_buffer = scratch, *c_buffer = scratch + pc_max(size, CHUNK);
  if (!all.b.stride && !has_dense_rows(all.b))
    all.b = staged(all.b, 1, b_buffer);
  if (!all.c.stride && !has_dense_rows(all.c))
    all.c = staged(all.c, 1, c_buffer);
  const bool one_visit = out.rows <= MOST_ROWS && out.columns <= MOST_VECTORS * REAL_LANES &&
                         has_dense_rows(all.b) && has_dense_rows(all.c);
  const int64_t chunk = one_visit ? all.count : pc_max(CHUNK / size, 1);
  products p = all;
  for (int64_t i = 0; i < all.count; i += chunk) {
    p.count = pc_min(chunk, all.count - i);
    p.a = skipping(all.a, i), p.b = skipping(all.b, i);
    p.c = skipping(all.c, i), p.out = skipping(all.out, i);
    if (!has_dense_rows(p.b))
      p.b = staged(p.b, p.count, b_buffer);
    if (!has_dense_rows(p.c))
      p.c = staged(p.c, p.count, c_buffer);
    multiply_chunk(&p, all.count * size > CACHED ? size : 0);
  }
}

static products products_of(const pc_job *job, const pc_window *window, const batch_run *run) {
  const dense_params *params = job->params;
  const int axis = params->batch_axes, last = job->inputs;
  const int64_t row = window->start[axis], rows = window->stop[axis] - row;
  const int64_t column = window->start[axis + 1], columns = window->stop[axis + 1] - column;
  const int64_t size = sizeof(real), first_row = axis ? 0 : job->out[0]->first_row;
  const matrix a = matrix_of(job, A, run->data[A]), b = matrix_of(job, B, run->data[B]);
  const matrix out = matrix_of(job, last, run->data[last]);
  products p = {{block_of(a, row, 0, rows, a.columns), run->stride[A] / size},
                {block_of(b, 0, column, b.rows, columns), run->stride[B] / size},
                {block_of(out, row - first_row, column, rows, columns), run->stride[last] / size},
                .count = run->count,
                .alpha = params->alpha,
                .beta = params->beta};
  if (last > C && params->beta != 0) {
    const matrix c = addend_in(job->in[C], params->axes[C], run->data[C], out.rows, out.columns);
    p.c = (stack){block_of(c, row, column, rows, columns), run->stride[C] / size};
  }
  return p;
}

PC_FUNCTION(gemm_small, const pc_job *job, const pc_window *window) {
  batch all;
  open_batch(&all, job, window);
  BATCH_RUNS (run, &all, 0, all.count) {
    products p = products_of(job, window, &run);
    if (!p.out.first.rows || !p.out.first.columns)
      return;
    if (!has_dense_rows(p.out))
      p = (products){turned(p.b), turned(p.a), turned(p.out), turned(p.c),
                     p.count,     p.alpha,     p.beta};
    multiply_run(p, job->scratch);
  }
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const matrix a = matrix_of(job, A, NULL), b = matrix_of(job, B, NULL);
  needs->scratch = 2 * pc_max(largest_size(a.rows, a.columns, b.columns), CHUNK) * sizeof(real);
}

PC_KERNELS(DENSE_KERNEL(gemm_small, prepare));
