// Histograms of oriented gradients. A pixel's weight in a cell is a row's weight times a column's,
// so votes are summed down the columns with a lane for each column, and then across with a lane
// for each bin. Nothing is scattered, and the time does not depend on the picture.
//
// Build: 32-byte vectors
#include "image/features/hog_votes.h"
#include "simd/real_lanes.h"

enum { L2HYS, L1, L2 }; // in the order of pycompute.BlockNorm

enum {
  TILE_PIXELS = 256,
  ROWS_AHEAD = 4,
  CHAINS = 2,
  BINS_AT_ONCE = 5,    // of one parity
  VECTORS_AT_ONCE = 3, // of a column's sums
};

// A stage is never inlined, so that its loop has all the registers.
#define STAGE static __attribute__((noinline))

typedef struct {
  int64_t cell, block, bins, is_signed, norm;
} hog_params;

// The sizes and working memory of a tile of blocks.
typedef struct {
  int64_t cell, block, bins, side;
  int64_t blocks;      // across, at most
  int64_t line;        // floats in a row of `roots`
  int64_t slots;       // for each cell in `sums`
  int64_t column_size; // floats for each column in `columns`
  int64_t block_size;  // floats for each block in `values`
  float *weights;      // [cell of the block][pixel of the block]
  float *roots;        // the last three rows
  gradient *gradients; // of one row
  ballot *ballots;     // [vector of columns][row % side]
  vf32 *sums;          // [cell][slot], for one vector of columns
  vf32 *folded;        // [cell][bin]
  float *columns;      // [column][cell][bin]
  float *values;       // [block][value]
  int64_t bytes;
} tile;

static void *take(tile *t, void *scratch, int64_t bytes) {
  void *start = scratch ? (char *)scratch + t->bytes : NULL;
  t->bytes += pc_round_up(bytes, PC_ALIGNMENT);
  return start;
}

PC_INLINE void set_sizes(tile *t, int64_t cell, int64_t block, int64_t bins) {
  t->cell = cell, t->block = block, t->bins = bins, t->side = cell * block;
  t->slots = pc_round_up(bins + 1, 2 * BINS_AT_ONCE);
  t->column_size = pc_round_up(block * bins, VECTORS_AT_ONCE * F32_LANES);
  t->block_size = pc_round_up((block - 1) * block * bins + t->column_size, F32_LANES);
}

static tile tile_of(const pc_job *job, void *scratch) {
  const hog_params *p = job->params;
  tile t = {0};
  set_sizes(&t, p->cell, p->block, p->bins);
  t.blocks = pc_min(pc_max(TILE_PIXELS / t.cell - t.block + 1, t.block), job->out[0]->shape[1]);
  const int64_t width = pc_round_up((t.blocks - 1) * t.cell + t.side, CHAINS * F32_LANES);
  t.line = width + F32_LANES;
  t.weights = take(&t, scratch, t.block * t.side * sizeof(float));
  t.roots = take(&t, scratch, 3 * t.line * sizeof(float));
  t.gradients = take(&t, scratch, width / F32_LANES * sizeof(gradient));
  t.ballots = take(&t, scratch, width / F32_LANES * t.side * sizeof(ballot));
  t.sums = take(&t, scratch, t.block * t.slots * sizeof(vf32));
  t.folded = take(&t, scratch, t.column_size * sizeof(vf32));
  t.columns = take(&t, scratch, width * t.column_size * sizeof(float));
  t.values = take(&t, scratch, t.blocks * t.block_size * sizeof(float));
  return t;
}

// The first pixel of a block at or past the middle of a cell.
PC_INLINE int64_t middle(const tile *t, int64_t cell) {
  return pc_clamp(cell * t->cell + t->cell / 2, 0, t->side);
}

// A Gaussian over the block, times a tent over the cell.
static void fill_weights(const tile *t) {
  for (int64_t i = 0; i < t->side; i++) {
    const float off = 4.f * i / t->side - 2, bell = expf(-off * off / 2);
    for (int64_t c = 0; c < t->block; c++)
      t->weights[c * t->side + i] = bell * (1 - fabsf((i + 0.5f) / t->cell - 0.5f - c));
  }
}

// The chains of arithmetic are too long for the CPU to overlap, so they are cut in two and
// interleaved. The last step may go past `vectors`, into spare memory.
STAGE void hog_vote(const tile *t, const compass *c, int64_t y, int64_t vectors) {
  const float *above = t->roots + y % 3 * t->line + 1, *row = t->roots + (y + 1) % 3 * t->line;
  const float *below = t->roots + (y + 2) % 3 * t->line + 1;
  gradient *gradients = t->gradients;
  for (int64_t v = 0; v < vectors; v += CHAINS) {
    gradient found[CHAINS];
#pragma GCC unroll 4
    for (int k = 0; k < CHAINS; k++) {
      const int64_t x = (v + k) * F32_LANES;
      found[k] = gradient_of(c, f32_sub(f32_load(row + x + 2), f32_load(row + x)),
                             f32_sub(f32_load(below + x), f32_load(above + x)));
    }
    for (int k = 0; k < CHAINS; k++)
      gradients[v + k] = found[k];
  }
  const int64_t side = t->side;
  ballot *ballots = t->ballots + y % side;
  for (int64_t v = 0; v < vectors; v++)
    ballots[v * side] = ballot_of(c, gradients[v]);
}

// Adds the votes of the rows between the middles of `cell` and the next cell to the sums of both,
// `upper` and `lower`. Either may be NULL.
PC_INLINE void add_rows(const tile *t, const ballot *ring, int64_t top, int64_t cell, int bin,
                        vf32 *upper, vf32 *lower) {
  const int64_t side = t->side, stop = middle(t, cell + 1);
  for (int64_t i = middle(t, cell); i < stop; i++) {
    const vote *v = ring[top + i < side ? top + i : top + i - side].by_parity + bin % 2;
    for (int k = 0; k < BINS_AT_ONCE; k++) {
      const vf32 share =
          f32_from_bits(v_and(i32_eq(v->bin, i32_splat(bin + 2 * k)), f32_bits(v->share)));
      if (upper)
        upper[k] = f32_fma(share, f32_splat(t->weights[cell * side + i]), upper[k]);
      if (lower)
        lower[k] = f32_fma(share, f32_splat(t->weights[(cell + 1) * side + i]), lower[k]);
    }
  }
}

// Sums every other bin from `bin` on, for a block whose first row is at `top` in the ring.
PC_INLINE void sum_bins(const tile *t, const ballot *ring, int64_t top, int bin) {
  vf32 upper[BINS_AT_ONCE], lower[BINS_AT_ONCE], *sums = t->sums + bin;
  for (int k = 0; k < BINS_AT_ONCE; k++)
    upper[k] = VZERO;
  add_rows(t, ring, top, -1, bin, NULL, upper);
  for (int64_t cell = 0; cell < t->block - 1; cell++, sums += t->slots) {
    for (int k = 0; k < BINS_AT_ONCE; k++)
      lower[k] = VZERO;
    add_rows(t, ring, top, cell, bin, upper, lower);
    for (int k = 0; k < BINS_AT_ONCE; k++)
      sums[2 * k] = upper[k], upper[k] = lower[k];
  }
  add_rows(t, ring, top, t->block - 1, bin, upper, NULL);
  for (int k = 0; k < BINS_AT_ONCE; k++)
    sums[2 * k] = upper[k];
}

PC_INLINE void sum_down(const tile *t, int64_t top, int64_t vectors) {
  for (int64_t v = 0; v < vectors; v++) {
    for (int bin = 0; bin < t->slots; bin += 2 * BINS_AT_ONCE) {
      sum_bins(t, t->ballots + v * t->side, top, bin);
      sum_bins(t, t->ballots + v * t->side, top, bin + 1);
    }
    for (int64_t cell = 0; cell < t->block; cell++) {
      const vf32 *sums = t->sums + cell * t->slots;
      t->folded[cell * t->bins] = f32_add(sums[0], sums[t->bins]);
      for (int64_t bin = 1; bin < t->bins; bin++)
        t->folded[cell * t->bins + bin] = sums[bin];
    }
    for (int64_t at = 0; at < t->column_size; at += F32_LANES) {
      vf32 square[F32_LANES];
      load_transposed(square, (const float *)(t->folded + at), F32_LANES);
      for (int k = 0; k < F32_LANES; k++)
        f32_store(t->columns + (v * F32_LANES + k) * t->column_size + at, square[k]);
    }
  }
}

// Each store's spare lanes are zeros, which the next cell overwrites.
PC_INLINE void sum_across(const tile *t, int64_t blocks) {
  for (int64_t cell = 0; cell < t->block; cell++) {
    const int64_t start = middle(t, cell - 1), stop = middle(t, cell + 1);
    const float *weights = t->weights + cell * t->side;
    for (int64_t at = 0; at < t->column_size; at += VECTORS_AT_ONCE * F32_LANES)
      for (int64_t b = 0; b < blocks; b++) {
        const float *column = t->columns + (b * t->cell + start) * t->column_size + at;
        vf32 sums[VECTORS_AT_ONCE];
        for (int k = 0; k < VECTORS_AT_ONCE; k++)
          sums[k] = VZERO;
        for (int64_t i = start; i < stop; i++, column += t->column_size)
          for (int k = 0; k < VECTORS_AT_ONCE; k++)
            sums[k] = f32_fma(f32_load(column + k * F32_LANES), f32_splat(weights[i]), sums[k]);
        float *values = t->values + b * t->block_size + cell * t->block * t->bins + at;
        for (int k = 0; k < VECTORS_AT_ONCE; k++)
          f32_store(values + k * F32_LANES, sums[k]);
      }
  }
}

PC_INLINE float length_of(const float *values, int64_t count, bool is_l1) {
  vf32 sum = VZERO;
  for (int64_t at = 0; at < count; at += F32_LANES) {
    const vf32 v = f32_load(values + at);
    sum = is_l1 ? f32_add(sum, v) : f32_fma(v, v, sum);
  }
  return is_l1 ? lane_sum(sum) : sqrtf(lane_sum(sum));
}

PC_INLINE void normalise(const tile *t, int norm, int64_t blocks, char *out, int64_t stride) {
  const int64_t count = t->block * t->block * t->bins;
  for (int64_t b = 0; b < blocks && norm == L2HYS; b++) {
    float *values = t->values + b * t->block_size;
    const vf32 scale = f32_splat(1 / (length_of(values, count, false) + 0.1f * count));
    for (int64_t at = 0; at < count; at += F32_LANES)
      f32_store(values + at, lesser_length(f32_mul(f32_load(values + at), scale), f32_splat(0.2f)));
  }
  for (int64_t b = 0; b < blocks; b++, out += stride) {
    const float *values = t->values + b * t->block_size;
    const vf32 scale = f32_splat(1 / (length_of(values, count, norm == L1) + 1e-3f));
    for (int64_t at = 0; at < count; at += F32_LANES)
      store_up_to((float *)out + at, f32_mul(f32_load(values + at), scale), count - at);
  }
}

// Runs a step on a copy of the tile, which no store can change. The usual sizes become constants,
// so that their short loops are unrolled.
#define WITH_SIZES(given, step, ...)                                                               \
  tile t = *given;                                                                                 \
  if (t.cell == 8 && t.block == 2 && t.bins == 9) {                                                \
    set_sizes(&t, 8, 2, 9);                                                                        \
    step(&t, __VA_ARGS__);                                                                         \
  } else                                                                                           \
    step(&t, __VA_ARGS__)

STAGE void hog_sum_down(const tile *given, int64_t top, int64_t vectors) {
  WITH_SIZES(given, sum_down, top, vectors);
}
STAGE void hog_sum_across(const tile *given, int64_t blocks) {
  WITH_SIZES(given, sum_across, blocks);
}
STAGE void hog_normalise(const tile *given, int norm, int64_t blocks, char *out, int64_t stride) {
  WITH_SIZES(given, normalise, norm, blocks, out, stride);
}

PC_FUNCTION(hog_descriptor, const pc_job *job, const pc_window *window) {
  const hog_params *p = job->params;
  const pc_view *src = job->in[0], *out = job->out[0];
  const tile t = tile_of(job, job->scratch);
  const compass c = compass_of(p->bins, p->is_signed);
  fill_weights(&t);
  memset(t.roots, 0, 3 * t.line * sizeof(float));
  memset(t.folded, 0, t.column_size * sizeof(vf32));
  memset(t.values, 0, t.blocks * t.block_size * sizeof(float));
  const int64_t top = window->start[0] * t.cell;
  for (int64_t first = window->start[1]; first < window->stop[1]; first += t.blocks) {
    const int64_t blocks = pc_min(t.blocks, window->stop[1] - first);
    const int64_t left = first * t.cell, width = (blocks - 1) * t.cell + t.side;
    const int64_t vectors = pc_divide_up(width, F32_LANES);
    int64_t y = -2; // the next row to vote, from `top`
    for (int64_t row = window->start[0]; row < window->stop[0]; row++) {
      const int64_t block_top = row * t.cell - top;
      for (; y < block_top + t.side; y++) {
        take_roots(t.roots + (y + 2) % 3 * t.line, src, top + y + 1, left - 1, left + width + 1);
        if (y + ROWS_AHEAD < (window->stop[0] - window->start[0]) * t.cell)
          prefetch_row(src, top + y + ROWS_AHEAD, left, width);
        if (y >= 0)
          hog_vote(&t, &c, y, vectors);
      }
      hog_sum_down(&t, block_top % t.side, vectors);
      hog_sum_across(&t, blocks);
      hog_normalise(&t, p->norm, blocks, (char *)pc_row(out, row) + first * out->stride[1],
                    out->stride[1]);
    }
  }
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = tile_of(job, NULL).bytes;
}

static const pc_field fields[] = {PC_FIELD(hog_params, cell), PC_FIELD(hog_params, block),
                                  PC_FIELD(hog_params, bins), PC_FIELD(hog_params, is_signed),
                                  PC_FIELD(hog_params, norm), {0}};

PC_KERNELS({"hog_descriptor", hog_descriptor, NULL, fields, sizeof(hog_params), prepare});
