// 3 x 3 convolution as one matrix product for each term of Winograd's transform. A task transforms
// a block of tiles, and then for each chunk of output channels multiplies and transforms back.
#include "nn/conv.h"

#define UNROLLED_FOR _Pragma("GCC unroll 9") for

// Calls an inlined function with the form as a constant last argument.
#define WITH_FORM(form, function, ...)                                                             \
  (form == SMALL_TILES     ? function(__VA_ARGS__, SMALL_TILES)                                    \
   : form == LARGE_TILES   ? function(__VA_ARGS__, LARGE_TILES)                                    \
   : form == SMALL_STRIDED ? function(__VA_ARGS__, SMALL_STRIDED)                                  \
                           : function(__VA_ARGS__, LARGE_STRIDED))

enum { MOST_TILES = 30, CHUNK = 32, LINE = 16 };

static int64_t terms_of(const convolution *c) { return side_of(c->form) * side_of(c->form); }
static int64_t count_chunks(const convolution *c) { return pc_divide_up(c->out->shape[3], CHUNK); }
static int64_t chunk_size(const convolution *c) {
  return taps_of(c->form) * taps_of(c->form) * CHUNK * c->x->shape[3];
}
static int64_t packed_size(const convolution *c) { return count_chunks(c) * chunk_size(c); }

// An odd count of cache lines between terms keeps them out of each other's cache sets.
static int64_t input_step(const convolution *c) { return pc_round_up(c->x->shape[3], LINE); }
static int64_t term_step(int64_t tile_step) { return MOST_TILES * tile_step + LINE; }

static int64_t task_scratch(const convolution *c) {
  return terms_of(c) * (term_step(input_step(c)) + term_step(CHUNK));
}

// Weights lie in the order of their use: by chunk, tap (columns first), panel and input channel.
PC_INLINE void pack_panel(const convolution *c, int64_t filter, float *packed, conv_form form) {
  const int side = taps_of(form);
  const int64_t channels = c->x->shape[3], filters = pc_clamp(c->out->shape[3] - filter, 0, PANEL);
  for (int64_t first = 0; first < channels; first += F32_LANES) {
    const int64_t count = pc_min(channels - first, F32_LANES);
    vf32 terms[MOST_TAPS * MOST_TAPS][PANEL];
    for (int f = 0; f < PANEL; f++) {
      vf32 *own = &terms[0][f];
      UNROLLED_FOR (int y = 0; y < 3; y++) {
        UNROLLED_FOR (int x = 0; x < 3; x++)
          own[(x * side + y) * PANEL] =
              f < filters
                  ? load_up_to((float *)pixel_at(c->weights, filter + f, y, x) + first, count)
                  : VZERO;
        transform_weights(own + y * PANEL, side * PANEL, form);
      }
      UNROLLED_FOR (int x = 0; x < side; x++)
        transform_weights(own + x * side * PANEL, PANEL, form);
    }
    for (int term = 0; term < side * side; term++)
      for (int f = 0; f < PANEL; f += F32_LANES) {
        vf32 square[F32_LANES];
        load_transposed(square, (const float *)&terms[term][f], F32_LANES);
        for (int k = 0; k < F32_LANES; k++)
          if (k < count)
            f32_store(packed + term * CHUNK * channels + (first + k) * PANEL + f, square[k]);
      }
  }
}

PC_FUNCTION(winograd_pack, const convolution *c, int64_t chunk, float *packed) {
  for (int64_t column = 0; column < CHUNK; column += PANEL) {
    float *panel = packed + chunk * chunk_size(c) + column * c->x->shape[3];
    WITH_FORM(c->form, pack_panel, c, chunk * CHUNK + column, panel);
  }
}

// The first output pixel of a tile.
typedef struct {
  int64_t image, y, x;
} corner;

typedef struct {
  const convolution *c;
  int64_t first_row, rows, columns, tiles; // in tiles, which keep their places whatever the window
  conv_grid grid;
} work;

static corner corner_of(const work *w, int64_t index) {
  const int64_t row = index / w->columns, tile = tile_of(w->c->form);
  return (corner){w->c->first_image + row / w->rows, (w->first_row + row % w->rows) * tile,
                  index % w->columns * tile};
}

// `pixels` is NULL for those beyond the image, unless `is_inside`.
PC_INLINE void transform_vector(const float *const *pixels, int64_t channel, int64_t count,
                                bool is_inside, float *terms, int64_t step, conv_form form) {
  const int side = side_of(form);
  vf32 v[MOST_SIDE * MOST_SIDE];
  UNROLLED_FOR (int y = 0; y < side; y++) {
    UNROLLED_FOR (int x = 0; x < side; x++)
      v[y * side + x] = is_inside || pixels[y * side + x]
                            ? load_up_to(pixels[y * side + x] + channel, count)
                            : VZERO;
    transform_inputs(v + y * side, 1, form);
  }
  UNROLLED_FOR (int x = 0; x < side; x++) {
    transform_inputs(v + x, side, form);
    UNROLLED_FOR (int y = 0; y < side; y++, terms += step)
      f32_store(terms, v[y * side + x]);
  }
}

PC_INLINE void transform_tile(const convolution *c, corner at, float *terms, conv_form form) {
  const int side = side_of(form);
  const int64_t channels = c->x->shape[3], step = term_step(input_step(c));
  const uint64_t height = c->x->shape[1], width = c->x->shape[2];
  const float *pixels[MOST_SIDE * MOST_SIDE];
  bool is_inside = true;
  for (int i = 0; i < side; i++)
    for (int j = 0; j < side; j++) {
      const uint64_t y = at.y * c->params->stride[0] + i - c->params->padding[0],
                     x = at.x * c->params->stride[1] + j - c->params->padding[1];
      pixels[i * side + j] = y < height && x < width ? pixel_at(c->x, at.image, y, x) : NULL;
      is_inside &= y < height && x < width;
    }
  for (int64_t k = 0; k < channels; k += F32_LANES)
    if (is_inside && k + F32_LANES <= channels)
      transform_vector(pixels, k, F32_LANES, true, terms + k, step, form);
    else
      transform_vector(pixels, k, channels - k, false, terms + k, step, form);
}

PC_FUNCTION(winograd_inputs, const convolution *c, corner at, float *terms) {
  WITH_FORM(c->form, transform_tile, c, at, terms);
}

// Meanwhile it fetches the weights that come next, `pace` bytes for each input channel.
PC_INLINE void multiply_tiles(const float *a, int64_t step, const float *b, int64_t depth,
                              float *out, const char *coming, int64_t pace, int rows) {
  vf32 sums[TILE_ROWS][TILE_VECTORS];
  for (int r = 0; r < rows; r++)
    for (int v = 0; v < TILE_VECTORS; v++)
      sums[r][v] = VZERO;
#pragma GCC unroll 2
  for (const float *stop = a + depth; a < stop; a++, b += PANEL, coming += pace) {
    vf32 line[TILE_VECTORS];
    for (int v = 0; v < TILE_VECTORS; v++)
      line[v] = f32_load(b + v * F32_LANES);
    __builtin_prefetch(coming);
    UNROLLED_FOR (int r = 0; r < rows; r++)
      add_row(sums[r], a + r * step, line, TILE_VECTORS);
  }
  UNROLLED_FOR (int r = 0; r < rows; r++)
    for (int v = 0; v < TILE_VECTORS; v++)
      f32_store(out + r * CHUNK + v * F32_LANES, sums[r][v]);
}

PC_INLINE void multiply_term(const float *terms, int64_t step, int64_t tiles, int64_t groups,
                             const float *b, int64_t depth, float *products, const char *coming,
                             int64_t pace) {
  const int64_t fewer = tiles / groups;
  for (int64_t group = 0, row = 0, rows; group < groups;
       group++, row += rows, coming += depth * pace) {
    const float *a = terms + row * step;
    float *out = products + row * CHUNK;
    rows = fewer + (row + fewer * (groups - group) < tiles);
    if (rows == TILE_ROWS)
      multiply_tiles(a, step, b, depth, out, coming, pace, TILE_ROWS);
    else if (rows == TILE_ROWS - 1)
      multiply_tiles(a, step, b, depth, out, coming, pace, TILE_ROWS - 1);
    else if (rows == TILE_ROWS - 2)
      multiply_tiles(a, step, b, depth, out, coming, pace, TILE_ROWS - 2);
    else
      for (int64_t r = 0; r < rows; r++)
        multiply_tiles(a + r * step, step, b, depth, out + r * CHUNK, coming, pace, 1);
  }
}

PC_FUNCTION(winograd_products, const convolution *c, const float *terms, int64_t tiles,
            const float *b, float *products) {
  const int64_t depth = c->x->shape[3], step = input_step(c);
  const int side = side_of(c->form), taps = taps_of(c->form);
  // Weights are fetched at an even pace. Those with many terms come first, which builds a lead.
  const int64_t groups = pc_divide_up(tiles, TILE_ROWS);
  const int64_t share = pc_divide_up(depth * PANEL * sizeof(float) * taps * taps, side * side);
  const int64_t pace = pc_divide_up(share, groups * depth);
  const char *coming = (const char *)(b + depth * PANEL);
  for (int tap = 0; tap < taps * taps; tap++) {
    const term_range xs = terms_of_tap(c->form, tap / taps), ys = terms_of_tap(c->form, tap % taps);
    for (int64_t column = 0; column < CHUNK; column += PANEL, b += depth * PANEL)
      for (int x = xs.first; x <= xs.last; x += 2)
        for (int y = ys.first; y <= ys.last; y += 2, coming += share)
          multiply_term(terms + (x * side + y) * term_step(step), step, tiles, groups, b, depth,
                        products + (x * side + y) * term_step(CHUNK) + column, coming, pace);
  }
}

// The transforms spread an infinity or a NaN over its whole tile, so such results are summed
// plainly.
static float plain_sum(const convolution *c, corner at, int64_t filter) {
  vf32 sum = VZERO;
  for (int tap = 0; tap < 9; tap++) {
    const int64_t y = at.y * c->params->stride[0] + tap / 3 - c->params->padding[0],
                  x = at.x * c->params->stride[1] + tap % 3 - c->params->padding[1];
    const bool is_inside = y >= 0 && y < c->x->shape[1] && x >= 0 && x < c->x->shape[2];
    const float *weights = pixel_at(c->weights, filter, tap / 3, tap % 3);
    for (int64_t k = 0, left = c->x->shape[3]; left > 0; k += F32_LANES, left -= F32_LANES)
      sum =
          f32_fma(is_inside ? load_up_to((float *)pixel_at(c->x, at.image, y, x) + k, left) : VZERO,
                  load_up_to(weights + k, left), sum);
  }
  return lane_sum(sum);
}

static void mend(const convolution *c, corner at, int64_t channel, int64_t count, vf32 *v) {
  for (int y = 0; y < tile_of(c->form); y++)
    for (int x = 0; x < tile_of(c->form); x++)
      for (int lane = 0; lane < count; lane++) {
        float *sum = (float *)(v + y * side_of(c->form) + x) + lane;
        if (!__builtin_isfinite(*sum))
          *sum = plain_sum(c, (corner){at.image, at.y + y, at.x + x}, channel + lane);
      }
}

// Writes the rows from `top` to `bottom` and the first `columns` of a tile, for one vector.
PC_INLINE void finish_vector(const convolution *c, corner at, const float *products,
                             int64_t channel, int64_t count, int top, int bottom, int columns,
                             conv_form form) {
  const int side = side_of(form), tile = tile_of(form);
  vf32 v[MOST_SIDE * MOST_SIDE], check = VZERO;
  UNROLLED_FOR (int x = 0; x < side; x++) {
    UNROLLED_FOR (int y = 0; y < side; y++)
      v[y * side + x] = f32_load(products + (x * side + y) * term_step(CHUNK));
    transform_products(v + x, side, form);
  }
  UNROLLED_FOR (int y = 0; y < tile; y++) {
    transform_products(v + y * side, 1, form);
    // Without a stride, the first and the last hold every term.
    UNROLLED_FOR (int x = 0; x < tile; x += is_strided(form) ? 1 : tile - 1)
      check = f32_add(check, v[y * side + x]);
  }
  if (__builtin_expect(v_any(v_not(f32_eq(f32_sub(check, check), VZERO))), 0))
    mend(c, at, channel, count, v);
  const bounds limits = bounds_of(ACTIVATION_OF(c->params));
  const vf32 bias = c->bias ? load_up_to(c->bias + channel, count) : VZERO;
  const int64_t step = c->out->shape[3];
  for (int y = top; y < bottom; y++) {
    float *out = (float *)pixel_at(c->out, at.image, at.y + y, at.x) + channel;
    const float *residual =
        c->residual ? (float *)pixel_at(c->residual, at.image, at.y + y, at.x) + channel : NULL;
    for (int x = 0; x < columns; x++) {
      vf32 sum = f32_add(v[y * side + x], bias);
      if (residual)
        sum = f32_add(sum, load_up_to(residual + x * step, count));
      store_up_to(out + x * step, clamped(sum, f32_splat(limits.low), f32_splat(limits.high)),
                  count);
    }
  }
}

PC_FUNCTION(winograd_outputs, const convolution *c, corner at, const float *products,
            int64_t first) {
  const int64_t count = pc_min(c->out->shape[3] - first, CHUNK);
  const int top = pc_max(c->top - at.y, 0), bottom = pc_min(c->bottom - at.y, tile_of(c->form));
  const int columns = pc_min(c->out->shape[2] - at.x, tile_of(c->form));
  for (int64_t k = 0; k < count; k += F32_LANES) {
    const int64_t lanes = pc_min(count - k, F32_LANES);
    if (c->form == LARGE_TILES && lanes == F32_LANES && columns == 4)
      finish_vector(c, at, products + k, first + k, F32_LANES, top, bottom, 4, LARGE_TILES);
    else
      WITH_FORM(c->form, finish_vector, c, at, products + k, first + k, lanes, top, bottom,
                columns);
  }
  for (int y = top; y < bottom && !only_clamps(ACTIVATION_OF(c->params)); y++)
    for (int x = 0; x < columns; x++) {
      float *out = (float *)pixel_at(c->out, at.image, at.y + y, at.x + x) + first;
      activate_row(ACTIVATION_OF(c->params), out, out, count);
    }
}

static void convolve_block(void *context, int64_t task, void *scratch) {
  const work *w = context;
  const convolution *c = w->c;
  const int64_t block = task / w->grid.splits, split = task % w->grid.splits;
  const int64_t first = pc_share(w->tiles, block, w->grid.blocks);
  const int64_t tiles = pc_share(w->tiles, block + 1, w->grid.blocks) - first;
  float *terms = scratch, *products = terms + terms_of(c) * term_step(input_step(c));
  corner corners[MOST_TILES];
  for (int64_t t = 0; t < tiles; t++)
    winograd_inputs(c, corners[t] = corner_of(w, first + t), terms + t * input_step(c));
  for (int64_t chunk = pc_share(count_chunks(c), split, w->grid.splits);
       chunk < pc_share(count_chunks(c), split + 1, w->grid.splits); chunk++) {
    winograd_products(c, terms, tiles, c->packed + chunk * chunk_size(c), products);
    for (int64_t t = 0; t < tiles; t++)
      winograd_outputs(c, corners[t], products + t * CHUNK, chunk * CHUNK);
  }
}

static void convolve(const pc_job *job, const convolution *c) {
  const int tile = tile_of(c->form);
  work w = {c, c->top / tile, pc_divide_up(c->bottom, tile) - c->top / tile,
            pc_divide_up(c->out->shape[2], tile)};
  w.tiles = c->images * w.rows * w.columns;
  // Strided tiles have over twice the terms, which must stay in the cache.
  const int64_t most = c->form == LARGE_STRIDED ? 18 : MOST_TILES;
  w.grid = grid_for(w.tiles, most, count_chunks(c), job->threads);
  pc_fork(job, w.grid.blocks * w.grid.splits, convolve_block, &w);
}

const conv_method winograd_method = {packed_size, task_scratch, count_chunks, winograd_pack,
                                     convolve};
