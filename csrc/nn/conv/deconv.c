// Transposed convolution. An input pixel times one row of the filters is a run of output pixels, so
// a product makes the runs of many pixels, and each is then added where it belongs.
#include "nn/conv/conv.h"
#include "nn/partial.h"

enum { FEWEST_PIXELS = 48, MOST_PIXELS = 192, CHUNK = 48 << 10 }; // the last in floats

typedef struct {
  const convolution *c;
  int64_t tasks;
} work;

// An input pixel's run starts at pixel `x` of `row`, which may be outside it.
typedef struct {
  float *row;
  int64_t x;
} target;

// The second factor for one row of the filters. Its columns are (tap, filter).
static matrix factor_of(const convolution *c) {
  const int64_t *shape = c->weights->shape;
  return (matrix){NULL, shape[3], shape[2] * shape[0], 1, shape[3]};
}

// How many pixels a product takes: whole tiles, which stay in the level 2 cache with their runs.
static int64_t chunk_of(matrix b) {
  return pc_clamp(CHUNK / (b.rows + b.columns + 1) / 12 * 12, FEWEST_PIXELS, MOST_PIXELS);
}

static void pack_filter_row(const convolution *c, int64_t i, float *packed) {
  const pc_view *weights = c->weights;
  const matrix b = factor_of(c);
  const int64_t filters = weights->shape[0];
  packed += i * gemm_packed_size(b);
  for (int64_t first = 0; b.rows && first < b.columns; first += PANEL, packed += PANEL * b.rows) {
    if (first % filters + PANEL <= filters) {
      gemm_pack(packed, (matrix){pixel_at(weights, first % filters, i, first / filters), b.rows,
                                 PANEL, 1, weights->stride[0] / (int64_t)sizeof(float)});
      continue;
    }
    memset(packed, 0, PANEL * b.rows * sizeof(float));
    for (int64_t column = first; column < pc_min(first + PANEL, b.columns); column++) {
      const float *from = pixel_at(weights, column % filters, i, column / filters);
      for (int64_t k = 0; k < b.rows; k++)
        packed[k * PANEL + column - first] = from[k];
    }
  }
}

static int64_t count_filter_rows(const convolution *c) { return c->weights->shape[1]; }

static int64_t packed_size(const convolution *c) {
  return count_filter_rows(c) * gemm_packed_size(factor_of(c));
}

static int64_t task_scratch(const convolution *c) {
  const matrix b = factor_of(c);
  return GEMM_SCRATCH / sizeof(float) + chunk_of(b) * (b.rows + b.columns);
}

static void start_row(const convolution *c, float *row) {
  const int64_t filters = c->out->shape[3], length = c->out->shape[2] * filters;
  if (!c->bias) {
    memset(row, 0, length * sizeof(float));
    return;
  }
  memcpy(row, c->bias, filters * sizeof(float));
  for (int64_t done = filters; done < length; done *= 2)
    memcpy(row + done, row, pc_min(done, length - done) * sizeof(float));
}

static void spread(const convolution *c, product *p, const target *targets, int64_t count,
                   void *scratch) {
  const int64_t width = c->out->shape[2], filters = c->out->shape[3];
  const int64_t taps = c->weights->shape[2];
  p->a.rows = p->out.rows = count;
  gemm_serial(p, scratch);
  for (int64_t n = 0; n < count; n++) {
    const int64_t x = targets[n].x, first = pc_max(-x, 0), stop = pc_min(taps, width - x);
    if (first < stop)
      add_run(targets[n].row + (x + first) * filters, element(p->out, n, first * filters),
              (stop - first) * filters);
  }
}

// A task has some rows of the output, counted through the images.
static void make_rows(void *context, int64_t index, void *scratch) {
  const work *w = context;
  const convolution *c = w->c;
  const conv_params *params = c->params;
  const pc_view *x = c->x, *out = c->out;
  const int64_t height = c->bottom - c->top, rows = c->images * height;
  const int64_t first = pc_share(rows, index, w->tasks), last = pc_share(rows, index + 1, w->tasks);
  for (int64_t row = first; row < last; row++)
    start_row(c, pixel_at(out, c->first_image + row / height, c->top + row % height, 0));

  const matrix b = factor_of(c);
  const int64_t chunk = chunk_of(b);
  float *runs = (float *)((char *)scratch + GEMM_SCRATCH), *pixels = runs + chunk * b.columns;
  product p = {.a = {pixels, chunk, b.rows, b.rows, 1},
               .b = b,
               .out = {runs, chunk, b.columns, b.columns, 1},
               .alpha = 1};
  target targets[MOST_PIXELS];
  for (int64_t i = 0; i < params->size[0] && b.rows; i++) {
    p.packed = c->packed + i * gemm_packed_size(b);
    int64_t count = 0;
    for (int64_t row = first; row < last; row++) {
      const int64_t image = c->first_image + row / height, y = c->top + row % height;
      const int64_t spaced = y + params->padding[0] - i, source = spaced / params->stride[0];
      if (spaced < 0 || spaced % params->stride[0] || source >= x->shape[1])
        continue;
      float *to = pixel_at(out, image, y, 0);
      for (int64_t column = 0; column < x->shape[2];) {
        const int64_t taken = pc_min(x->shape[2] - column, chunk - count);
        memcpy(pixels + count * b.rows, pixel_at(x, image, source, column),
               taken * b.rows * sizeof(float));
        for (const int64_t end = column + taken; column < end; column++)
          targets[count++] = (target){to, column * params->stride[1] - params->padding[1]};
        if (count == chunk)
          spread(c, &p, targets, count, scratch), count = 0;
      }
    }
    spread(c, &p, targets, count, scratch);
  }
}

static void convolve(const pc_job *job, const convolution *c) {
  const int64_t rows = c->images * (c->bottom - c->top);
  // Small tasks keep their output in the cache, but each must fill a few products.
  const int64_t pixels = rows / c->params->stride[0] * c->x->shape[2];
  const int64_t rounds = pc_max(pixels / (2 * MOST_PIXELS) / job->threads, 1);
  work w = {c, pc_min(rounds * job->threads, rows)};
  pc_fork(job, w.tasks, make_rows, &w);
}

const conv_method transposed_method = {packed_size, task_scratch, count_filter_rows,
                                       pack_filter_row, convolve};
