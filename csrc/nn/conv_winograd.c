// A task transforms a block of tiles, and then for each chunk of filters multiplies and transforms
// back.
#include "nn/conv_winograd_risk.h"

static scheme scheme_of(const convolution *c) {
  const conv_params *p = c->params;
  const int64_t stride = p->stride[0];
  scheme s = {
      *c, p->size[0], stride, {p->padding[0], p->padding[1]}, is_strided(c->form) ? 1 : stride, 1};
  if (c->is_transposed)
    s = (scheme){*c, 2, 1, {1, 1}, 1, stride, {p->padding[0], p->padding[1]}};
  s.depth = s.phases * s.phases * c->x->shape[3];
  // The last phase's last vector may start anywhere. Tiles must not share their cache sets.
  s.tile_step = pc_round_up(s.depth + (s.phases > 1 ? F32_LANES : 0), LINE_FLOATS);
  s.tile_step += s.tile_step % 256 ? 0 : LINE_FLOATS;
  s.chunks = s.spread * s.spread * pc_divide_up(c->out->shape[3], CHUNK);
  return s;
}

static int64_t terms_of(const convolution *c) { return side_of(c->form) * side_of(c->form); }
static int64_t count_chunks(const convolution *c) { return scheme_of(c).chunks; }

// A packed chunk is its weights, and then their sizes.
static int64_t weights_size(const scheme *s) {
  return taps_of(s->c.form) * taps_of(s->c.form) * CHUNK * s->depth;
}
static int64_t chunk_size(const scheme *s) {
  return weights_size(s) + sizeof(filter_sizes) / sizeof(float);
}

static int64_t packed_size(const convolution *c) {
  const scheme s = scheme_of(c);
  return s.chunks * chunk_size(&s);
}

static int64_t task_scratch(const convolution *c) {
  return terms_of(c) * (term_step(scheme_of(c).tile_step) + term_step(CHUNK));
}

static void pack_chunk(const convolution *c, int64_t index, float *packed) {
  const scheme s = scheme_of(c);
  packed += index * chunk_size(&s);
  winograd_weights(&s, chunk_at(&s, index), packed);
  measure_filters(&s, chunk_at(&s, index), (filter_sizes *)(packed + weights_size(&s)));
}

// The product of some tiles' term with a strip of weights. Meanwhile it fetches the weights that
// come next, `pace` bytes for each input channel.
typedef struct {
  const float *a, *b;
  float *out;
  const char *coming;
  int64_t step, depth, pace;
} strip_product;

PC_INLINE void multiply_group(strip_product p, int rows) {
  vf32 sums[GROUP_TILES][STRIP_VECTORS];
  UNROLLED_FOR (int r = 0; r < rows; r++)
    for (int v = 0; v < STRIP_VECTORS; v++)
      sums[r][v] = VZERO;
  enum { UNROLLED = VECTOR_BYTES == 64 ? 1 : 2 };
#pragma GCC unroll UNROLLED
  for (const float *stop = p.a + p.depth; p.a < stop; p.a++, p.b += STRIP, p.coming += p.pace) {
    vf32 line[STRIP_VECTORS];
    for (int v = 0; v < STRIP_VECTORS; v++)
      line[v] = f32_load(p.b + v * F32_LANES);
    __builtin_prefetch(p.coming);
    UNROLLED_FOR (int r = 0; r < rows; r++)
      add_row(sums[r], p.a + r * p.step, line, STRIP_VECTORS);
  }
  UNROLLED_FOR (int r = 0; r < rows; r++)
    for (int v = 0; v < STRIP_VECTORS; v++)
      f32_store(p.out + r * CHUNK + v * F32_LANES, sums[r][v]);
}

// The groups have `fewer` tiles, or one more.
__attribute__((noinline)) PC_FUNCTION(winograd_products, const strip_product *whole, int64_t tiles,
                                      int64_t groups, int64_t fewer) {
  strip_product p = *whole;
  for (int64_t rows; tiles; tiles -= rows, groups--, p.coming += p.depth * p.pace) {
    rows = fewer + (fewer * groups < tiles);
    if (rows == GROUP_TILES)
      multiply_group(p, GROUP_TILES);
    else if (rows == GROUP_TILES - 1)
      multiply_group(p, GROUP_TILES - 1);
    else if (rows == GROUP_TILES - 2)
      multiply_group(p, GROUP_TILES - 2);
    else if (rows == 5 && GROUP_TILES > 7)
      multiply_group(p, 5);
    else if (rows == 4 && GROUP_TILES > 6)
      multiply_group(p, 4);
    else
      multiply_group(p, 1), rows = 1, groups++;
    p.a += rows * p.step, p.out += rows * CHUNK;
  }
}

// Some tiles in even groups, and the pace at which they fetch `share` bytes of weights.
typedef struct {
  int64_t tiles, groups, fewer, pace;
} grouping;

static grouping grouping_of(const scheme *s, int64_t tiles, int64_t share) {
  const int64_t groups = pc_max(pc_divide_up(tiles, GROUP_TILES), 1);
  return (grouping){tiles, groups, tiles / groups, pc_divide_up(share, groups * s->depth)};
}

static bool hangs_over(const scheme *s, place tile) {
  return !s->c.is_transposed && tile.y + tile_of(s->c.form) > s->c.out->shape[1];
}

// A tile that hangs over the bottom needs none of the terms that serve only its last row. They are
// skipped if it comes last, and are 0 in any case, so that nothing depends on where blocks end.
static void multiply_chunk(const scheme *s, const float *terms, const place *tiles, int64_t count,
                           const float *b, float *products) {
  const conv_form form = s->c.form;
  const int side = side_of(form), taps = taps_of(form), shared = side - 1 - is_strided(form);
  // Weights are fetched at an even pace. Those with many terms come first, which builds a lead.
  const int64_t size = s->depth * STRIP,
                share = pc_divide_up(size * sizeof(float) * taps * taps, side * side);
  int64_t inside = count;
  while (inside && hangs_over(s, tiles[inside - 1]))
    inside--;
  const grouping all = grouping_of(s, count, share), upper = grouping_of(s, inside, share);
  strip_product p = {.b = b, .coming = (const char *)(b + size), s->tile_step, s->depth};
  for (int across = 0; across < taps; across++)
    for (int down = 0; down < taps; down++) {
      const term_range xs = terms_of_tap(form, across), ys = terms_of_tap(form, down);
      for (int64_t column = 0; column < CHUNK; column += STRIP, p.b += size)
        for (int x = xs.first; x <= xs.last; x += 2)
          for (int y = ys.first; y <= ys.last; y += 2, p.coming += share) {
            const grouping *g = y < shared ? &all : &upper;
            p.a = terms + (x * side + y) * term_step(p.step);
            p.out = products + (x * side + y) * term_step(CHUNK) + column;
            p.pace = g->pace;
            winograd_products(&p, g->tiles, g->groups, g->fewer);
          }
    }
  for (int64_t t = 0; t < count; t++)
    for (int x = 0; x < side && hangs_over(s, tiles[t]); x++)
      for (int y = shared; y < side; y++)
        memset(products + (x * side + y) * term_step(CHUNK) + t * CHUNK, 0, CHUNK * sizeof(float));
}

typedef struct {
  scheme s;
  raster tiles; // which keep their places whatever the window
  int64_t count;
  conv_grid grid;
} work;

static void convolve_block(void *context, int64_t task, void *scratch) {
  const work *w = context;
  const scheme *s = &w->s;
  const int64_t block = task / w->grid.splits, split = task % w->grid.splits;
  const int64_t first = pc_share(w->count, block, w->grid.blocks), tile = tile_of(s->c.form);
  const int64_t count = pc_share(w->count, block + 1, w->grid.blocks) - first;
  float *terms = scratch, *products = terms + terms_of(&s->c) * term_step(s->tile_step);
  place tiles[MOST_TILES], at = place_of(w->tiles, first);
  for (int64_t t = 0; t < count; t++) {
    tiles[t] = (place){at.image, at.y * tile, at.x * tile};
    if (++at.x == w->tiles.width)
      at = next_row(w->tiles, at);
  }
  tile_sizes sizes[MOST_TILES];
  measure_tiles(s, tiles, count, sizes);
  winograd_inputs(s, tiles, count, terms);
  for (int64_t index = pc_share(s->chunks, split, w->grid.splits);
       index < pc_share(s->chunks, split + 1, w->grid.splits); index++) {
    const float *weights = s->c.packed + index * chunk_size(s);
    multiply_chunk(s, terms, tiles, count, weights, products);
    winograd_outputs(s, chunk_at(s, index), tiles, count, products, sizes,
                     (const filter_sizes *)(weights + weights_size(s)));
  }
}

static void convolve(const pc_job *job, const convolution *c) {
  const scheme s = scheme_of(c);
  const int64_t span = tile_of(c->form) * s.spread;
  work w = {s,
            {c->first_image, (c->top + s.crop[0]) / span, pc_divide_up(c->bottom + s.crop[0], span),
             pc_divide_up(c->out->shape[2] + s.crop[1], span)}};
  w.count = c->images * (w.tiles.bottom - w.tiles.top) * w.tiles.width;
  // Strided tiles have over twice the terms, which must stay in the cache.
  const int64_t most = c->form == LARGE_STRIDED ? 18 / GROUP_TILES * GROUP_TILES : MOST_TILES;
  w.grid = grid_for(w.count, most, s.chunks, job->threads);
  pc_fork(job, w.grid.blocks * w.grid.splits, convolve_block, &w);
}

const conv_method winograd_method = {packed_size, task_scratch, count_chunks, pack_chunk, convolve};
