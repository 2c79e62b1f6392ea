// Transposed convolution. An input pixel times one row of the filters is a run of output pixels, so
// a product makes the runs of many pixels, and each is then added where it belongs.
#include "nn/conv/conv.h"
#include "nn/partial.h"

enum { FEWEST_PIXELS = 48, MOST_PIXELS = 192, CHUNK = 48 << 10 }; // the last in floats

typedef struct {
  const pc_job *job;
  const convolution *c;
  int64_t bands, pieces; // of the rows, counted through the images, and of each row
} work;

// Some columns of the output.
typedef struct {
  int64_t left, right;
} columns;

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

static void start_row(const convolution *c, float *row, int64_t pixels) {
  const int64_t filters = c->out->shape[3], length = pixels * filters;
  if (!c->bias) {
    memset(row, 0, length * sizeof(float));
    return;
  }
  memcpy(row, c->bias, filters * sizeof(float));
  for (int64_t done = filters; done < length; done *= 2)
    memcpy(row + done, row, pc_min(done, length - done) * sizeof(float));
}

static void spread(const convolution *c, product *p, const target *targets, int64_t count,
                   columns own, void *scratch) {
  const int64_t filters = c->out->shape[3];
  const int64_t taps = c->weights->shape[2];
  p->a.rows = p->out.rows = count;
  gemm_serial(p, scratch);
  for (int64_t n = 0; n < count; n++) {
    const int64_t x = targets[n].x, first = pc_max(own.left - x, 0),
                  stop = pc_min(taps, own.right - x);
    if (first < stop)
      add_run(targets[n].row + (x + first) * filters, element(p->out, n, first * filters),
              (stop - first) * filters);
  }
}

static void finish_row(const work *w, int64_t image, int64_t y, columns own, void *scratch) {
  const convolution *c = w->c;
  const int64_t filters = c->out->shape[3], length = (own.right - own.left) * filters;
  float *row = pixel_at(c->out, image, y, own.left);
  if (c->residual)
    add_run(row, pixel_at(c->residual, image, y, own.left), length);
  if (c->params->activation)
    activate_row(ACTIVATION_OF(c->params), row, row, length);
  pc_finish(w->job, &(pc_window){4, {image, y, own.left}, {image + 1, y + 1, own.right, filters}},
            scratch);
}

static void make_block(void *context, int64_t index, void *scratch) {
  const work *w = context;
  const convolution *c = w->c;
  const conv_params *params = c->params;
  const pc_view *x = c->x, *out = c->out;
  const int64_t height = c->bottom - c->top, rows = c->images * height;
  const int64_t band = index / w->pieces, piece = index % w->pieces;
  const int64_t first = pc_share(rows, band, w->bands), last = pc_share(rows, band + 1, w->bands);
  const columns own = {pc_share(out->shape[2], piece, w->pieces),
                       pc_share(out->shape[2], piece + 1, w->pieces)};
  // The input pixels whose runs reach those columns.
  const int64_t start = taps_within(own.left + params->padding[1] - params->size[1] + 1,
                                    x->shape[2], params->stride[1]),
                stop = taps_within(own.right + params->padding[1], x->shape[2], params->stride[1]);
  for (int64_t row = first; row < last; row++)
    start_row(c, pixel_at(out, c->first_image + row / height, c->top + row % height, own.left),
              own.right - own.left);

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
      for (int64_t column = start; column < stop;) {
        const int64_t taken = pc_min(stop - column, chunk - count);
        memcpy(pixels + count * b.rows, pixel_at(x, image, source, column),
               taken * b.rows * sizeof(float));
        for (const int64_t end = column + taken; column < end; column++)
          targets[count++] = (target){to, column * params->stride[1] - params->padding[1]};
        if (count == chunk)
          spread(c, &p, targets, count, own, scratch), count = 0;
      }
    }
    spread(c, &p, targets, count, own, scratch);
  }
  for (int64_t row = first; row < last; row++)
    finish_row(w, c->first_image + row / height, c->top + row % height, own, scratch);
}

static void convolve(const pc_job *job, const convolution *c) {
  const int64_t rows = c->images * (c->bottom - c->top);
  // Small tasks keep their output in the cache, but each must fill a few products.
  const int64_t pixels = rows * c->x->shape[2] / c->params->stride[0];
  const int64_t rounds = pc_max(pixels / (2 * MOST_PIXELS) / job->threads, 1);
  work w = {job, c, pc_min(rounds * job->threads, rows), 1};
  // A long row is cut into pieces that each fill one product, with the pixels at both of its ends.
  const int64_t chunk = chunk_of(factor_of(c)), width = c->x->shape[2];
  const int64_t shared = pc_divide_up(c->params->size[1], c->params->stride[1]) + 1;
  if (w.bands == rows && 4 * shared <= chunk && width > FEWEST_PIXELS)
    w.pieces =
        pc_min(pc_round_up(pc_divide_up(width, chunk - shared), pc_divide_up(job->threads, rows)),
               c->out->shape[2]);
  pc_fork(job, w.bands * w.pieces, make_block, &w);
}

const conv_method transposed_method = {packed_size, task_scratch, count_filter_rows,
                                       pack_filter_row, convolve};
