// A task transforms a block of tiles, and then for each chunk of filters multiplies and transforms
// back.
//
// Build: no scheduling
#include "nn/conv/conv_line.h"
#include "nn/conv/conv_winograd_products.h"

enum {
  // More tiles read the weights less often, but their terms and products must stay in the cache.
  TERM_FLOATS = 32 << 10,
  FEWEST_LINE_TILES = 48,
  MOST_LINE_TILES = 72,
};

static line_scheme scheme_of(const convolution *c) {
  const conv_params *p = c->params;
  const int axis = p->size[0] > 1 ? 1 : 2;
  const int64_t depth = c->x->shape[3], dilation = p->dilation[axis - 1];
  line_scheme l = {{*c,
                    {p->size[0], p->size[1]},
                    1,
                    {p->padding[0], p->padding[1]},
                    .phases = 1,
                    .spread = 1,
                    .depth = depth,
                    .tile_step = room_for(depth),
                    .chunks = pc_divide_up(c->out->shape[3], CHUNK)},
                   line_filter_of(p->size[axis - 1]),
                   axis,
                   dilation,
                   1};
  const int64_t most = pc_clamp(TERM_FLOATS / (POINTS * depth), FEWEST_LINE_TILES, MOST_LINE_TILES);
  while (l.unit * dilation % GROUP_TILES && (l.unit + 1) * dilation <= most)
    l.unit++;
  l.most_rounds = pc_max(most / (l.unit * dilation), 1) * l.unit;
  const int64_t tiles = pc_round_up(l.most_rounds * dilation, GROUP_TILES);
  const int64_t made = tiles + (l.filter.pieces - 1) * dilation;
  l.term_step = (made * l.s.tile_step / LINE_FLOATS | 1) * LINE_FLOATS;
  l.product_step = tiles * CHUNK + LINE_FLOATS;
  l.sizes_step = pc_round_up((made + 2 * dilation) * LINE_TILE, LINE_FLOATS) + 2 * LINE_FLOATS;
  return l;
}

static int64_t count_chunks(const convolution *c) { return scheme_of(c).s.chunks; }

// A packed chunk is its weights, and then their sizes.
static int64_t weights_size(const line_scheme *l) {
  return products_before(l->filter, POINTS) * CHUNK * l->s.depth;
}
static int64_t chunk_size(const line_scheme *l) {
  return weights_size(l) + sizeof(filter_sizes) / sizeof(float);
}

static int64_t packed_size(const convolution *c) {
  const line_scheme l = scheme_of(c);
  return l.s.chunks * chunk_size(&l);
}

static int64_t task_scratch(const convolution *c) {
  const line_scheme l = scheme_of(c);
  return POINTS * (l.term_step + l.product_step) + 3 * l.sizes_step + l.s.tile_step;
}

static void pack_chunk(const convolution *c, int64_t index, float *packed) {
  const line_scheme l = scheme_of(c);
  packed += index * chunk_size(&l);
  line_weights(&l, chunk_at(&l.s, index), packed);
  measure_filters(&l.s, chunk_at(&l.s, index), (filter_sizes *)(packed + weights_size(&l)));
}

// Pixels whose channels are asked for between products, a strip of them at a time: the results, the
// residual, and the inputs of the next block.
typedef struct {
  const char *pixels[3];
  int64_t steps[3], left, each;
} fetcher;

PC_INLINE void fetch_pixels(fetcher *f) {
  for (int64_t count = pc_min(f->each, f->left); count > 0; count--, f->left--)
    UNROLLED_FOR (int i = 0; i < 3; i++) {
      fetch_bytes(f->pixels[i], STRIP * sizeof(float));
      f->pixels[i] += f->steps[i];
    }
}

__attribute__((noinline)) PC_FUNCTION(line_products, const strip_product *whole, int64_t tiles,
                                      int64_t runs, int64_t hop, fetcher *ahead) {
  strip_product p = *whole;
  for (; tiles > 0; tiles -= GROUP_TILES) {
    fetch_pixels(ahead);
    if (tiles > GROUP_TILES / 2)
      multiply_group(p, GROUP_TILES, runs, hop);
    else
      multiply_group(p, GROUP_TILES / 2, runs, hop);
    p.a += GROUP_TILES * p.step, p.out += GROUP_TILES * CHUNK, p.coming += runs * p.depth * p.pace;
  }
}

static void multiply_chunk(const line_scheme *l, const segment *b, chunk k, const float *weights) {
  const int64_t groups = pc_divide_up(b->tiles, GROUP_TILES), pixels = b->tiles * LINE_TILE;
  const char *next = b->x + (pixels + l->filter.pieces * LINE_TILE * l->dilation) * b->x_step;
  strip_product p = {.b = weights,
                     .step = l->s.tile_step,
                     .depth = l->s.depth,
                     .pace = pc_divide_up(STRIP * sizeof(float), groups)};
  for (int64_t column = 0; column < k.filters; column += STRIP) {
    const int64_t channel = k.filter + column, offset = channel * sizeof(float);
    const bool has_inputs = channel < l->s.depth;
    fetcher ahead = {{b->out + offset, b->residual ? b->residual + offset : b->out,
                      has_inputs ? next + offset : b->out},
                     {b->out_step, b->residual_step, has_inputs ? b->x_step : 0},
                     pixels,
                     pc_divide_up(pixels, groups * (POINTS - 2))};
    for (int point = 0; point < POINTS; point++) {
      const int64_t runs = pieces_at(l->filter, point), size = runs * p.depth * STRIP;
      p.a = b->terms + point * l->term_step, p.coming = (const char *)(p.b + size);
      p.out = b->products + point * l->product_step + column;
      if (runs)
        line_products(&p, b->tiles, runs, l->dilation * p.step, &ahead);
      p.b += size;
    }
  }
}

typedef struct {
  line_scheme l;
  const pc_job *job;
  int64_t first_line, lines;   // in each image
  int64_t first, stop;         // of the wanted outputs of a line
  int64_t first_round, rounds; // which keep their places whatever the window
  conv_grid grid;              // of each line
} work;

static segment block_at(const work *w, int64_t line, int64_t index, float *scratch) {
  const line_scheme *l = &w->l;
  const convolution *c = &l->s.c;
  const int axis = l->axis;
  const int64_t units = pc_divide_up(w->rounds, l->unit);
  const int64_t round = pc_share(units, index, w->grid.blocks) * l->unit;
  const int64_t rounds =
      pc_min(pc_share(units, index + 1, w->grid.blocks) * l->unit, w->rounds) - round;
  const int64_t position = (w->first_round + round) * LINE_TILE * l->dilation;
  const int64_t source = position - l->s.padding[axis - 1] - l->filter.lead * l->dilation;
  const int64_t image = c->first_image + line / w->lines, across = w->first_line + line % w->lines;
  const place at = {image, axis == 1 ? position : across, axis == 1 ? across : position};
  segment b = {
      at,
      rounds,
      rounds * l->dilation,
      pixel_at(c->x, image, axis == 1 ? source : across, axis == 1 ? across : source),
      c->residual ? pixel_at(c->residual, image, at.y, at.x) : NULL,
      pixel_at(c->out, image, at.y, at.x),
      c->x->stride[axis],
      c->residual ? c->residual->stride[axis] : 0,
      c->out->stride[axis],
      -source,
      c->x->shape[axis] - source,
      pc_max(w->first - position, 0),
      pc_min(w->stop - position, rounds * LINE_TILE * l->dilation),
      scratch,
      scratch + POINTS * l->term_step,
  };
  b.sums = b.products + POINTS * l->product_step, b.lengths = b.sums + l->sizes_step;
  b.tile_lengths = b.lengths + l->sizes_step, b.zeros = b.tile_lengths + l->sizes_step;
  return b;
}

// The last group of tiles may have rows to spare, which must hold no slow denormals.
static void clear_spare_rows(const line_scheme *l, const segment *b) {
  const int64_t spare = pc_round_up(b->tiles, GROUP_TILES) - b->tiles;
  const int64_t made = b->tiles + (l->filter.pieces - 1) * l->dilation;
  for (int point = 0; point < POINTS && spare; point++)
    memset(b->terms + point * l->term_step + made * l->s.tile_step, 0,
           spare * l->s.tile_step * sizeof(float));
}

static void finish_block(const work *w, const segment *b, int64_t first, int64_t stop,
                         void *scratch) {
  const activation function = ACTIVATION_OF(w->l.s.c.params);
  const int64_t pixels = b->stop_output - b->first_output;
  const int64_t joined = b->out_step == (stop - first) * (int64_t)sizeof(float) ? pixels : 1;
  for (int64_t at = b->first_output; at < b->stop_output && !only_clamps(function); at += joined) {
    float *out = (float *)(b->out + at * b->out_step) + first;
    activate_row(function, out, out, joined * (stop - first));
  }
  const place at = b->start;
  pc_window made = {4, {at.image, at.y, at.x, first}, {at.image + 1, at.y + 1, at.x + 1, stop}};
  made.stop[w->l.axis] = made.start[w->l.axis] + b->stop_output;
  pc_finish(w->job, &made, scratch);
}

static void convolve_block(void *context, int64_t task, void *scratch) {
  const work *w = context;
  const line_scheme *l = &w->l;
  const int64_t split = task % w->grid.splits, block = task / w->grid.splits;
  const segment b = block_at(w, block / w->grid.blocks, block % w->grid.blocks, scratch);
  memset(b.zeros, 0, l->s.depth * sizeof(float));
  measure_line(l, &b);
  line_inputs(l, &b);
  clear_spare_rows(l, &b);
  const int64_t first = pc_share(l->s.chunks, split, w->grid.splits),
                stop = pc_share(l->s.chunks, split + 1, w->grid.splits);
  for (int64_t index = first; index < stop; index++) {
    const float *weights = l->s.c.packed + index * chunk_size(l);
    multiply_chunk(l, &b, chunk_at(&l->s, index), weights);
    line_outputs(l, &b, chunk_at(&l->s, index), (const filter_sizes *)(weights + weights_size(l)));
  }
  finish_block(w, &b, first * CHUNK, pc_min(stop * CHUNK, l->s.c.out->shape[3]), scratch);
}

static void convolve(const pc_job *job, const convolution *c) {
  const line_scheme l = scheme_of(c);
  const int64_t width = c->out->shape[2], span = LINE_TILE * l.dilation;
  work w = l.axis == 1 ? (work){l, job, 0, width, c->top, c->bottom}
                       : (work){l, job, c->top, c->bottom - c->top, 0, width};
  w.first_round = w.first / span, w.rounds = pc_divide_up(w.stop, span) - w.first_round;
  const int64_t lines = c->images * w.lines;
  w.grid = grid_for(pc_divide_up(w.rounds, l.unit), l.most_rounds / l.unit, l.s.chunks,
                    pc_divide_up(job->threads, lines));
  pc_fork(job, lines * w.grid.blocks * w.grid.splits, convolve_block, &w);
}

const conv_method line_method = {packed_size, task_scratch, count_chunks, pack_chunk, convolve};
