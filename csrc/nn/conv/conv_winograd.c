// A task transforms a block of tiles, and then for each chunk of filters multiplies and transforms
// back.
//
// Build: no scheduling
#include "nn/conv/conv_winograd_products.h"
#include "nn/conv/conv_winograd_risk.h"

static scheme scheme_of(const convolution *c) {
  const conv_params *p = c->params;
  const int64_t stride = p->stride[0];
  scheme s = {*c,
              {p->size[0], p->size[1]},
              stride,
              {p->padding[0], p->padding[1]},
              is_strided(c->form) ? 1 : stride,
              1};
  if (c->is_transposed)
    s = (scheme){*c, {2, 2}, 1, {1, 1}, 1, stride, {p->padding[0], p->padding[1]}};
  s.depth = s.phases * s.phases * c->x->shape[3];
  // The last phase's last vector may start anywhere.
  s.tile_step = room_for(s.depth + (s.phases > 1 ? F32_LANES : 0));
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

// Multiplies `tiles` tiles in `groups` groups, each of `fewer` tiles or one more.
__attribute__((noinline)) PC_FUNCTION(winograd_products, const strip_product *whole, int64_t tiles,
                                      int64_t groups, int64_t fewer) {
  strip_product p = *whole;
  for (int64_t rows; tiles; tiles -= rows, groups--, p.coming += p.depth * p.pace) {
    rows = fewer + (fewer * groups < tiles);
    if (rows == GROUP_TILES)
      multiply_group(p, GROUP_TILES, 1, 0);
    else if (rows == GROUP_TILES - 1)
      multiply_group(p, GROUP_TILES - 1, 1, 0);
    else if (rows == GROUP_TILES - 2)
      multiply_group(p, GROUP_TILES - 2, 1, 0);
    else if (rows == 5 && GROUP_TILES > 7)
      multiply_group(p, 5, 1, 0);
    else if (rows == 4 && GROUP_TILES > 6)
      multiply_group(p, 4, 1, 0);
    else
      multiply_group(p, 1, 1, 0), rows = 1, groups++;
    p.a += rows * p.step, p.out += rows * CHUNK;
  }
}

// A tile that hangs over an edge needs none of the terms that serve only its last column or row.
// A block has its tiles in this order, so that those of each term lie together.
typedef enum { OVER_RIGHT, INSIDE, OVER_BOTTOM, OVERHANGS } overhang;

static overhang overhang_of(const scheme *s, place at) {
  const int64_t *shape = s->c.out->shape, tile = tile_of(s->c.form);
  return s->c.is_transposed       ? INSIDE
         : at.y + tile > shape[1] ? OVER_BOTTOM
         : at.x + tile > shape[2] ? OVER_RIGHT
                                  : INSIDE;
}

// Some tiles in even groups, and the pace at which they fetch `share` bytes of weights.
typedef struct {
  int64_t first, tiles, groups, fewer, pace;
} grouping;

static grouping grouping_of(const scheme *s, int64_t first, int64_t stop, int64_t share) {
  const int64_t tiles = stop - first, groups = pc_max(pc_divide_up(tiles, GROUP_TILES), 1);
  return (grouping){first, tiles, groups, tiles / groups, pc_divide_up(share, groups * s->depth)};
}

static void multiply_chunk(const scheme *s, const float *terms, const int64_t *ends, const float *b,
                           float *products) {
  const conv_form form = s->c.form;
  const int side = side_of(form), taps = taps_of(form), shared = side - 1 - is_strided(form);
  // Weights are fetched at an even pace. Those with many terms come first, which builds a lead.
  const int64_t size = s->depth * STRIP,
                share = pc_divide_up(size * sizeof(float) * taps * taps, side * side);
  grouping groupings[2][2]; // by whether a term is only the last column's, and the last row's
  for (int i = 0; i < 4; i++)
    groupings[i / 2][i % 2] =
        grouping_of(s, i / 2 ? ends[OVER_RIGHT] : 0, ends[i % 2 ? INSIDE : OVER_BOTTOM], share);
  strip_product p = {.b = b, .coming = (const char *)(b + size), s->tile_step, s->depth};
  for (int across = 0; across < taps; across++)
    for (int down = 0; down < taps; down++) {
      const term_range xs = terms_of_tap(form, across), ys = terms_of_tap(form, down);
      for (int64_t column = 0; column < CHUNK; column += STRIP, p.b += size)
        for (int x = xs.first; x <= xs.last; x += 2)
          for (int y = ys.first; y <= ys.last; y += 2, p.coming += share) {
            const grouping *g = &groupings[x >= shared][y >= shared];
            p.a = terms + (x * side + y) * term_step(p.step) + g->first * p.step;
            p.out = products + (x * side + y) * term_step(CHUNK) + g->first * CHUNK + column;
            p.pace = g->pace;
            winograd_products(&p, g->tiles, g->groups, g->fewer);
          }
    }
}

// The products that `multiply_chunk` skips are 0, whatever an earlier task left there.
static void clear_overhangs(const scheme *s, const int64_t *ends, float *products) {
  const int side = side_of(s->c.form);
  const int64_t bytes = CHUNK * sizeof(float);
  for (int last = side - 1 - is_strided(s->c.form); last < side; last++)
    for (int other = 0; other < side; other++) {
      memset(products + (last * side + other) * term_step(CHUNK), 0, ends[OVER_RIGHT] * bytes);
      memset(products + (other * side + last) * term_step(CHUNK) + ends[INSIDE] * CHUNK, 0,
             (ends[OVER_BOTTOM] - ends[INSIDE]) * bytes);
    }
}

typedef struct {
  scheme s;
  raster tiles; // which keep their places whatever the window
  int64_t count;
  conv_grid grid;
  const pc_job *job;
} work;

// Hands on `count` tiles, a row of them at a time. If the output is spread, they have all chunks.
static void finish_tiles(const work *w, place at, int64_t count, int64_t first_chunk,
                         int64_t stop_chunk, void *scratch) {
  const int64_t span = tile_of(w->s.c.form) * w->s.spread;
  for (int64_t taken; count; count -= taken, at = next_row(w->tiles, at)) {
    taken = pc_min(count, w->tiles.width - at.x);
    const int64_t top = at.y * span - w->s.crop[0], left = at.x * span - w->s.crop[1];
    const pc_window block = {4,
                             {at.image, top, left, first_chunk * CHUNK},
                             {at.image + 1, top + span, left + taken * span, stop_chunk * CHUNK}};
    pc_finish(w->job, &block, scratch);
  }
}

static void convolve_block(void *context, int64_t task, void *scratch) {
  const work *w = context;
  const scheme *s = &w->s;
  const int64_t block = task / w->grid.splits, split = task % w->grid.splits;
  const int64_t first = pc_share(w->count, block, w->grid.blocks), tile = tile_of(s->c.form);
  const int64_t count = pc_share(w->count, block + 1, w->grid.blocks) - first;
  float *terms = scratch, *products = terms + terms_of(&s->c) * term_step(s->tile_step);
  place tiles[MOST_TILES], start = place_of(w->tiles, first);
  int64_t ends[OVERHANGS], listed = 0;
  for (overhang kind = 0; kind < OVERHANGS; ends[kind++] = listed) {
    place at = start;
    for (int64_t t = 0; t < count; t++) {
      const place pixel = {at.image, at.y * tile, at.x * tile};
      if (overhang_of(s, pixel) == kind)
        tiles[listed++] = pixel;
      if (++at.x == w->tiles.width)
        at = next_row(w->tiles, at);
    }
  }
  if (ends[INSIDE] - ends[OVER_RIGHT] < count)
    clear_overhangs(s, ends, products);
  tile_sizes sizes[MOST_TILES];
  measure_tiles(s, tiles, count, sizes);
  winograd_inputs(s, tiles, count, terms);
  const int64_t first_chunk = pc_share(s->chunks, split, w->grid.splits),
                stop_chunk = pc_share(s->chunks, split + 1, w->grid.splits);
  for (int64_t index = first_chunk; index < stop_chunk; index++) {
    const float *weights = s->c.packed + index * chunk_size(s);
    multiply_chunk(s, terms, ends, weights, products);
    winograd_outputs(s, chunk_at(s, index), tiles, count, products, sizes,
                     (const filter_sizes *)(weights + weights_size(s)));
  }
  if (w->job->ending)
    finish_tiles(w, start, count, first_chunk, stop_chunk, scratch);
}

static void convolve(const pc_job *job, const convolution *c) {
  const scheme s = scheme_of(c);
  const int64_t span = tile_of(c->form) * s.spread;
  work w = {s,
            {c->first_image, (c->top + s.crop[0]) / span, pc_divide_up(c->bottom + s.crop[0], span),
             pc_divide_up(c->out->shape[2] + s.crop[1], span)},
            .job = job};
  w.count = c->images * (w.tiles.bottom - w.tiles.top) * w.tiles.width;
  // Strided tiles have over twice the terms, which must stay in the cache.
  const int64_t most = c->form == LARGE_STRIDED ? 18 / GROUP_TILES * GROUP_TILES : MOST_TILES;
  w.grid = grid_for(w.count, most, job->ending && s.spread > 1 ? 1 : s.chunks, job->threads);
  pc_fork(job, w.grid.blocks * w.grid.splits, convolve_block, &w);
}

const conv_method winograd_method = {packed_size, task_scratch, count_chunks, pack_chunk, convolve};
