// A task transforms a block of tiles, and then for each chunk of filters multiplies and transforms
// back. If there are few blocks, the threads take those three phases together.
//
// Build: no scheduling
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

static int count_taps(const scheme *s) { return taps_of(s->c.form) * taps_of(s->c.form); }

// A packed chunk is its weights, and then their sizes.
static int64_t weights_size(const scheme *s) { return count_taps(s) * CHUNK * s->depth; }
static int64_t chunk_size(const scheme *s) {
  return weights_size(s) + sizeof(filter_sizes) / sizeof(float);
}

static int64_t packed_size(const convolution *c) {
  const scheme s = scheme_of(c);
  return s.chunks * chunk_size(&s);
}

// Of a block's terms, and of their products with a chunk.
static int64_t terms_size(const scheme *s) { return terms_of(&s->c) * term_step(s->tile_step); }
static int64_t products_size(const scheme *s) { return terms_of(&s->c) * term_step(CHUNK); }

static int64_t task_scratch(const convolution *c) {
  const scheme s = scheme_of(c);
  return terms_size(&s) + products_size(&s);
}

static void pack_chunk(const convolution *c, int64_t index, float *packed) {
  const scheme s = scheme_of(c);
  packed += index * chunk_size(&s);
  winograd_weights(&s, chunk_at(&s, index), packed);
  measure_filters(&s, chunk_at(&s, index), (filter_sizes *)(packed + weights_size(&s)));
}

static overhang overhang_of(const scheme *s, place at) {
  const int64_t *shape = s->c.out->shape, tile = tile_of(s->c.form);
  return s->c.is_transposed       ? INSIDE
         : at.y + tile > shape[1] ? OVER_BOTTOM
         : at.x + tile > shape[2] ? OVER_RIGHT
                                  : INSIDE;
}

// Some tiles that are multiplied together.
typedef struct {
  place start, tiles[MOST_TILES]; // the first in the raster, and each one's first pixel
  int64_t count, ends[OVERHANGS];
  tile_sizes sizes[MOST_TILES];
} block;

typedef struct {
  scheme s;
  raster tiles; // which keep their places whatever the window
  int64_t count;
  conv_grid grid;
  const pc_job *job;
  int64_t parts; // of a block, in a phase
} work;

// Hands on `count` tiles, a row of them at a time. If the output is spread, they have all chunks.
static void finish_tiles(const work *w, place at, int64_t count, int64_t first_chunk,
                         int64_t stop_chunk, void *scratch) {
  const int64_t span = tile_of(w->s.c.form) * w->s.spread;
  for (int64_t taken; count; count -= taken, at = next_row(w->tiles, at)) {
    taken = pc_min(count, w->tiles.width - at.x);
    const int64_t top = at.y * span - w->s.crop[0], left = at.x * span - w->s.crop[1];
    const pc_window part = {4,
                            {at.image, top, left, first_chunk * CHUNK},
                            {at.image + 1, top + span, left + taken * span, stop_chunk * CHUNK}};
    pc_finish(w->job, &part, scratch);
  }
}

static void list_tiles(const work *w, int64_t index, block *own) {
  const int64_t first = pc_share(w->count, index, w->grid.blocks), tile = tile_of(w->s.c.form);
  own->count = pc_share(w->count, index + 1, w->grid.blocks) - first;
  own->start = place_of(w->tiles, first);
  int64_t listed = 0;
  for (overhang kind = 0; kind < OVERHANGS; own->ends[kind++] = listed) {
    place at = own->start;
    for (int64_t t = 0; t < own->count; t++) {
      const place pixel = {at.image, at.y * tile, at.x * tile};
      if (overhang_of(&w->s, pixel) == kind)
        own->tiles[listed++] = pixel;
      if (++at.x == w->tiles.width)
        at = next_row(w->tiles, at);
    }
  }
}

static const float *weights_of(const scheme *s, int64_t index) {
  return s->c.packed + index * chunk_size(s);
}

// These two take the tiles from `first` to `stop` of a block.
static void transform_tiles(const scheme *s, block *own, int64_t first, int64_t stop,
                            float *terms) {
  measure_tiles(s, own->tiles + first, stop - first, own->sizes + first);
  winograd_inputs(s, own->tiles + first, stop - first, terms + first * s->tile_step);
}

static void transform_back(const scheme *s, const block *own, int64_t first, int64_t stop,
                           int64_t index, const float *products) {
  winograd_outputs(s, chunk_at(s, index), own->tiles + first, stop - first,
                   products + first * CHUNK, own->sizes + first,
                   (const filter_sizes *)(weights_of(s, index) + weights_size(s)));
}

static void convolve_block(void *context, int64_t task, void *scratch) {
  const work *w = context;
  const scheme *s = &w->s;
  float *terms = scratch, *products = terms + terms_size(s);
  block own;
  list_tiles(w, task / w->grid.splits, &own);
  winograd_clear_overhangs(s, own.ends, products);
  transform_tiles(s, &own, 0, own.count, terms);
  const int64_t split = task % w->grid.splits;
  const int64_t first_chunk = pc_share(s->chunks, split, w->grid.splits),
                stop_chunk = pc_share(s->chunks, split + 1, w->grid.splits);
  for (int64_t index = first_chunk; index < stop_chunk; index++) {
    winograd_multiply(s, terms, own.ends, weights_of(s, index), products, 0, count_taps(s));
    transform_back(s, &own, 0, own.count, index, products);
  }
  if (w->job->ending)
    finish_tiles(w, own.start, own.count, first_chunk, stop_chunk, scratch);
}

// Threads that split a block's chunks would each transform it again. In phases they need not. The
// shared scratch then has each block, its terms, and its products with each chunk.
enum { MOST_SHARED_FLOATS = 2 << 20, INPUT_TASKS = 2, OUTPUT_TASKS = 8 }; // for each thread
enum { BLOCK_FLOATS = (sizeof(block) / PC_ALIGNMENT + 1) * LINE_FLOATS };

static int64_t shared_block_size(const scheme *s) {
  return BLOCK_FLOATS + terms_size(s) + s->chunks * products_size(s);
}

static block *shared_block(const work *w, int64_t index) {
  return (block *)(w->s.c.shared + index * shared_block_size(&w->s));
}

static float *shared_terms(block *own) { return (float *)own + BLOCK_FLOATS; }

static float *shared_products(const scheme *s, block *own, int64_t index) {
  return shared_terms(own) + terms_size(s) + index * products_size(s);
}

static void share_inputs(void *context, int64_t task, void *scratch) {
  (void)scratch;
  const work *w = context;
  const int64_t part = task % w->parts;
  block *own = shared_block(w, task / w->parts);
  transform_tiles(&w->s, own, pc_share(own->count, part, w->parts),
                  pc_share(own->count, part + 1, w->parts), shared_terms(own));
}

// A task has one tap for all blocks, so each weight goes to one core only.
static void share_products(void *context, int64_t task, void *scratch) {
  (void)scratch;
  const work *w = context;
  const scheme *s = &w->s;
  const int64_t index = task / count_taps(s), tap = task % count_taps(s);
  for (int64_t k = 0; k < w->grid.blocks; k++) {
    block *own = shared_block(w, k);
    float *products = shared_products(s, own, index);
    if (!tap)
      winograd_clear_overhangs(s, own->ends, products);
    winograd_multiply(s, shared_terms(own), own->ends, weights_of(s, index), products, tap,
                      tap + 1);
  }
}

static void share_outputs(void *context, int64_t task, void *scratch) {
  (void)scratch;
  const work *w = context;
  const int64_t part = task % w->parts, index = task / w->parts / w->grid.blocks;
  block *own = shared_block(w, task / w->parts % w->grid.blocks);
  transform_back(&w->s, own, pc_share(own->count, part, w->parts),
                 pc_share(own->count, part + 1, w->parts), index,
                 shared_products(&w->s, own, index));
}

// Cuts each of some `blocks` so that each thread has about so many `tasks`.
static void fork_parts(work *w, int64_t blocks, int tasks, pc_task *task) {
  w->parts = pc_min(pc_divide_up(w->job->threads * tasks, blocks), w->count / w->grid.blocks);
  pc_fork(w->job, blocks * w->parts, task, w);
}

static void convolve_in_phases(work *w) {
  for (int64_t index = 0; index < w->grid.blocks; index++)
    list_tiles(w, index, shared_block(w, index));
  fork_parts(w, w->grid.blocks, INPUT_TASKS, share_inputs);
  pc_fork(w->job, w->s.chunks * count_taps(&w->s), share_products, w);
  fork_parts(w, w->s.chunks * w->grid.blocks, OUTPUT_TASKS, share_outputs);
}

// Strided tiles have over twice the terms, which must stay in the cache.
static int64_t most_tiles(const convolution *c) {
  return c->form == LARGE_STRIDED ? 18 / GROUP_TILES * GROUP_TILES : MOST_TILES;
}

static work work_of(const convolution *c) {
  const scheme s = scheme_of(c);
  const int64_t span = tile_of(c->form) * s.spread;
  work w = {s,
            {c->first_image, (c->top + s.crop[0]) / span, pc_divide_up(c->bottom + s.crop[0], span),
             pc_divide_up(c->out->shape[2] + s.crop[1], span)}};
  w.count = c->images * (w.tiles.bottom - w.tiles.top) * w.tiles.width;
  w.grid = (conv_grid){pc_divide_up(w.count, most_tiles(c)), 1};
  return w;
}

// Terms pass between the cores, which pays only if there are fewer of them than weights.
static int64_t shared_scratch(const convolution *c) {
  const work w = work_of(c);
  const bool pays =
      w.count < w.s.chunks * CHUNK && w.grid.blocks <= MOST_SHARED_FLOATS / shared_block_size(&w.s);
  return pays ? w.grid.blocks * shared_block_size(&w.s) : 0;
}

static void convolve(const pc_job *job, const convolution *c) {
  work w = work_of(c);
  w.job = job;
  if (job->threads >= 2 * w.grid.blocks && c->shared && !job->ending)
    return convolve_in_phases(&w);
  const int64_t chunks = job->ending && w.s.spread > 1 ? 1 : w.s.chunks;
  w.grid = grid_for(w.count, most_tiles(c), chunks, job->threads);
  pc_fork(job, w.grid.blocks * w.grid.splits, convolve_block, &w);
}

const conv_method winograd_method = {packed_size, task_scratch, count_chunks,
                                     pack_chunk,  convolve,     shared_scratch};
