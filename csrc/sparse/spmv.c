// alpha * a @ x + beta * y on sliced rows. A block's sums are made whole, whatever the window.
//
// Build: 32-byte vectors
#include "sparse/spmv.h"

#include "simd/real.h"
#include "sparse/numbers.h"
#include "sparse/shares.h"

enum { VALUES, WORDS, BLOCKS, X, Y };
enum { MOST_VECTORS = 2 * SLICE / REAL_LANES, AHEAD = 1024 / sizeof(real) };

typedef struct {
  const pc_job *job;
  int64_t start, stop; // rows
  shares blocks;
} product;

// With `present`, the gaps take 0 for x.
PC_INLINE bool sum_diagonals(real *sums, const real *values, const int32_t *starts, int64_t count,
                             const real *x, const uint8_t *present, real sign, int parts) {
  const int vectors = SLICE * parts / REAL_LANES;
  sum each[MOST_VECTORS];
  for (int v = 0; v < vectors; v++)
    each[v] = no_sum();
  for (int64_t j = 0; j < count; j++, values += SLICE * parts) {
    const real *run = x + (int64_t)starts[j] * parts;
    real kept[2 * SLICE];
    for (int k = 0; present && k < SLICE * parts; k++)
      kept[k] = present[j] >> k / parts & 1 ? run[k] : 0;
    __builtin_prefetch(values + AHEAD);
    for (int v = 0; v < vectors; v++)
      add_products(&each[v], REAL(load)(values + v * REAL_LANES),
                   REAL(load)((present ? kept : run) + v * REAL_LANES), parts);
  }
  vint ordered = i32_splat(-1);
  for (int v = 0; v < vectors; v++) {
    const vreal result = total(each[v], sign, parts);
    REAL(store)(sums + v * REAL_LANES, result);
    ordered = v_and(ordered, REAL(eq)(result, result));
  }
  return !v_any(v_not(ordered));
}

PC_INLINE void sum_gathered(real *sums, const uint8_t *rows, const real *values,
                            const int32_t *columns, int64_t count, const real *x, real sign,
                            int parts) {
  const int vectors = SLICE * parts / REAL_LANES;
  sum each[MOST_VECTORS];
  for (int v = 0; v < vectors; v++)
    each[v] = no_sum();
  for (int64_t j = 0; j < count; j++, values += SLICE * parts, columns += SLICE) {
    __builtin_prefetch(values + AHEAD);
    __builtin_prefetch(columns + AHEAD);
    for (int v = 0; v < vectors; v++)
      add_products(&each[v], REAL(load)(values + v * REAL_LANES),
                   gathered(x, columns + v * REAL_LANES / parts, parts), parts);
  }
  real results[2 * SLICE];
  for (int v = 0; v < vectors; v++)
    REAL(store)(results + v * REAL_LANES, total(each[v], sign, parts));
  for (int lane = 0; lane < SLICE; lane++)
    memcpy(sums + rows[lane] * parts, results + lane * parts, parts * sizeof(real));
}

PC_INLINE void sum_block(real *sums, const sliced *a, const block_start *block, const real *x,
                         int parts) {
  const real *values = a->values + block->value * parts, sign = a->sign;
  const int32_t *word = a->words + block->word;
  const int32_t *const stop = word + (block[1].word - block->word);
  memset(sums, 0, (block[1].row - block->row) * parts * sizeof(real));
  while (word < stop) {
    const int32_t header = *word++;
    const int64_t count = count_in(header);
    real *own = sums + row_in(header) * parts;
    if (kind_in(header) == DIAGONALS) {
      // A NaN may come from a gap's 0 times an infinity that the row does not use.
      if (__builtin_expect(!sum_diagonals(own, values, word, count, x, NULL, sign, parts), 0))
        sum_diagonals(own, values, word, count, x, (const uint8_t *)(word + count), sign, parts);
      word += count + ((count + 3) >> 2), values += count * SLICE * parts;
    } else if (kind_in(header) == GATHERED) {
      sum_gathered(sums, (const uint8_t *)word, values, word + SLICE / 4, count, x, sign, parts);
      word += SLICE / 4 + count * SLICE, values += count * SLICE * parts;
    } else {
      add_row(own, values, word, count, x, sign, parts);
      word += count, values += count * parts;
    }
  }
}

void spmv_block(real *sums, const sliced *a, const block_start *block, const real *x, int parts) {
  parts == 1 ? sum_block(sums, a, block, x, 1) : sum_block(sums, a, block, x, 2);
}

PC_INLINE void multiply_block(const product *p, const block_start *block, int parts) {
  _Alignas(PC_ALIGNMENT) real sums[2 * BLOCK_ROWS];
  const pc_view *const *in = p->job->in;
  const sliced a = {(const real *)in[VALUES]->data, (const int32_t *)in[WORDS]->data,
                    sign_of(p->job)};
  spmv_block(sums, &a, block, (const real *)in[X]->data, parts);
  const scaling by = scaling_of(p->job);
  const int64_t first = pc_max(block->row, p->start);
  const int64_t count = (pc_min(block[1].row, p->stop) - first) * parts;
  const real *from = sums + (first - block->row) * parts;
  real *out = pc_row(p->job->out[0], first);
  const real *y = by.adds ? pc_row(p->job->in[Y], first) : out;
  int64_t k = 0;
  for (; k + REAL_LANES <= count; k += REAL_LANES)
    REAL(store)(out + k, scaled(by, REAL(load)(from + k), y + k, REAL_LANES, parts));
  if (k < count)
    store_part(out + k, scaled(by, load_part(from + k, count - k), y + k, count - k, parts),
               count - k);
}

PC_FUNCTION(spmv_share, void *context, int64_t task, void *scratch) {
  (void)scratch;
  const product *p = context;
  const block_start *blocks = (const block_start *)p->job->in[BLOCKS]->data;
  const int64_t stop = share_start(&p->blocks, task + 1);
  for (int64_t index = share_start(&p->blocks, task); index < stop; index++)
    if (parts_of(p->job) == 1)
      multiply_block(p, blocks + index, 1);
    else
      multiply_block(p, blocks + index, 2);
}

// The first block that starts at or after a row.
static int64_t block_from(const pc_job *job, int64_t row) {
  const block_start *blocks = (const block_start *)job->in[BLOCKS]->data;
  int64_t low = 0, high = job->in[BLOCKS]->shape[0] - 1;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (blocks[middle].row < row)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static void spmv(const pc_job *job, const pc_window *window) {
  const block_start *blocks = (const block_start *)job->in[BLOCKS]->data;
  product p = {job, window->start[0], window->stop[0]};
  p.blocks = (shares){&blocks->value,
                      sizeof(block_start) / sizeof(int64_t),
                      BLOCK_ROWS,
                      block_from(job, p.start + 1) - 1,
                      block_from(job, p.stop),
                      tasks_for(job)};
  pc_fork(job, p.blocks.tasks, spmv_share, &p);
}

PC_KERNELS({"spmv" PC_STRING(PC_TYPE), spmv, NULL, sparse_fields, sizeof(sparse_params)});
