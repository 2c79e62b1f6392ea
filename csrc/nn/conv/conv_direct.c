// Convolution on the GEMM driver. Each task gathers the patches of one block of pixels.
//
// Build: no scheduling
#include "nn/conv/conv.h"

enum { PATCH_FLOATS = 24 << 10, LEAST_PIXELS = 60, MOST_PIXELS = 240, DEPTH = 256 };

static int64_t patch_size(const convolution *c) {
  return c->weights->shape[1] * c->weights->shape[2] * c->weights->shape[3];
}

static int64_t group_outputs(const convolution *c) {
  return c->weights->shape[0] / c->params->groups;
}
static int64_t group_panels(const convolution *c) { return pc_divide_up(group_outputs(c), PANEL); }
static int64_t count_panels(const convolution *c) { return c->params->groups * group_panels(c); }
static int64_t packed_size(const convolution *c) { return count_panels(c) * PANEL * patch_size(c); }

static int64_t first_channel(const convolution *c, int64_t panel) {
  return panel / group_panels(c) * group_outputs(c) + panel % group_panels(c) * PANEL;
}

static int64_t most_pixels(const convolution *c) {
  return pc_clamp(PATCH_FLOATS / (patch_size(c) + 1), LEAST_PIXELS, MOST_PIXELS) / TILE_ROWS *
         TILE_ROWS;
}

static int64_t task_scratch(const convolution *c) {
  return GEMM_SCRATCH / sizeof(float) + most_pixels(c) * patch_size(c);
}

static void pack_panel(const convolution *c, int64_t panel, float *packed) {
  const pc_view *w = c->weights;
  const int64_t column = panel % group_panels(c) * PANEL, run = w->shape[2] * w->shape[3];
  const int64_t filter = first_channel(c, panel);
  for (int64_t y = 0; y < w->shape[1]; y++)
    gemm_pack(packed + (panel * patch_size(c) + y * run) * PANEL,
              (matrix){pixel_at(w, filter, y, 0), run, pc_min(PANEL, group_outputs(c) - column), 1,
                       w->stride[0] / (int64_t)sizeof(float)});
}

static raster pixels_of(const convolution *c) {
  return (raster){c->first_image, c->top, c->bottom, c->out->shape[2]};
}

static void gather(const convolution *c, place at, int64_t count, int64_t group, float *to) {
  const int64_t depth = c->weights->shape[3] * sizeof(float), bytes = patch_size(c) * sizeof(float);
  const patch_source source = {c->x, GEOMETRY_OF(c->params), pixels_of(c), group * depth, depth};
  gather_patches(&source, at, count, 0, bytes, to, bytes);
}

typedef struct {
  activation function;
  const float *out, *residual; // the same element of each; the two have the same steps
} own_finish;

PC_FUNCTION(finish_convolution, const void *context, matrix piece) {
  const own_finish *e = context;
  const vf32 low = f32_splat(bounds_of(e->function).low),
             high = f32_splat(bounds_of(e->function).high);
  for (int64_t r = 0; r < piece.rows; r++) {
    float *out = element(piece, r, 0);
    const float *residual = e->residual ? e->residual + (out - e->out) : NULL;
    for (int64_t k = 0, left = piece.columns; left > 0; k += F32_LANES, left -= F32_LANES) {
      const vf32 sum = load_up_to(out + k, left);
      const vf32 whole = residual ? f32_add(sum, load_up_to(residual + k, left)) : sum;
      store_up_to(out + k, clamped(whole, low, high), left);
    }
    if (!only_clamps(e->function))
      activate_row(e->function, out, out, piece.columns);
  }
}

// A stretch is as many pixels as lie evenly spaced in every array that is used where it lies.
typedef struct {
  const pc_job *job;
  const convolution *c;
  bool is_pointwise; // so the input needs no gathering
  int64_t stretch;
  conv_grid grid; // of each stretch
} work;

static int64_t even_pixels(const convolution *c, const pc_view *view) {
  const int64_t width = c->out->shape[2], rows = c->bottom - c->top;
  if (!view)
    return INT64_MAX;
  if (view->stride[1] != width * view->stride[2])
    return width;
  return rows * width * (view->stride[0] == rows * view->stride[1] ? c->images : 1);
}

static matrix channels_at(const pc_view *view, place at, int64_t pixels, int64_t first,
                          int64_t count) {
  return (matrix){(float *)pixel_at(view, at.image, at.y, at.x) + first, pixels, count,
                  view->shape[3], 1};
}

PC_FUNCTION(convolve_block, void *context, int64_t task, void *scratch) {
  const work *w = context;
  const convolution *c = w->c;
  const int64_t split = task % w->grid.splits, block = task / w->grid.splits % w->grid.blocks;
  const int64_t tiles = pc_divide_up(w->stretch, TILE_ROWS), depth = patch_size(c);
  const int64_t first = pc_share(tiles, block, w->grid.blocks) * TILE_ROWS;
  const int64_t count =
      pc_min(pc_share(tiles, block + 1, w->grid.blocks) * TILE_ROWS, w->stretch) - first;
  const int64_t pixel = task / w->grid.splits / w->grid.blocks * w->stretch + first;
  const place at = place_of(pixels_of(c), pixel);
  float *patches = (float *)((char *)scratch + GEMM_SCRATCH);
  const int64_t start = pc_share(count_panels(c), split, w->grid.splits);
  const int64_t stop = pc_share(count_panels(c), split + 1, w->grid.splits);
  const bool is_grouped = c->params->groups > 1; // so each product has too few channels to end
  for (int64_t panel = start, next; panel < stop; panel = next) {
    const int64_t group = panel / group_panels(c), column = panel % group_panels(c) * PANEL;
    next = pc_min((group + 1) * group_panels(c), stop);
    const int64_t columns = pc_min((next - panel) * PANEL, group_outputs(c) - column);
    const int64_t channel = first_channel(c, panel);
    if (!w->is_pointwise)
      gather(c, at, count, group, patches);
    const float *packed = c->packed + panel * PANEL * depth;
    product p = {w->is_pointwise ? channels_at(c->x, at, count, group * depth, depth)
                                 : (matrix){patches, count, depth, depth, 1},
                 {(float *)packed, depth, columns, 0, 0},
                 channels_at(c->out, at, count, channel, columns),
                 {c->bias ? (float *)c->bias + channel : NULL, count, columns, 0, 1},
                 .alpha = 1,
                 .beta = 1,
                 .packed = packed,
                 .method = GEMM_TILES,
                 .depth = DEPTH};
    const own_finish end = {ACTIVATION_OF(c->params), p.out.data,
                            c->residual ? channels_at(c->residual, at, count, channel, 0).data
                                        : NULL};
    if (end.residual || end.function.kind)
      p.finish = finish_convolution, p.context = &end;
    if (w->job->ending && !is_grouped)
      p.ending = (gemm_ending){w->job, pixel, channel};
    gemm_serial(&p, scratch);
  }
  if (is_grouped)
    pc_finish_lines(w->job, pixel, count, first_channel(c, start),
                    first_channel(c, stop) - first_channel(c, start), scratch);
}

static void convolve(const pc_job *job, const convolution *c) {
  const conv_params *p = c->params;
  work w = {job, c, true, pc_min(even_pixels(c, c->out), even_pixels(c, c->residual))};
  for (int axis = 0; axis < 2; axis++)
    w.is_pointwise &=
        p->size[axis] == 1 && p->stride[axis] == 1 && !p->padding[axis] && !p->padding[axis + 2];
  if (w.is_pointwise)
    w.stretch = pc_min(w.stretch, even_pixels(c, c->x));
  const int64_t stretches = c->images * (c->bottom - c->top) * c->out->shape[2] / w.stretch;
  // Pixels that are read where they lie need no room, so a block may be as large as an ending
  // likes.
  const int64_t finished = PC_FINISHED_BYTES / (c->out->shape[3] * sizeof(float));
  const int64_t most = pc_max(most_pixels(c), w.is_pointwise && job->ending ? finished : 0);
  w.grid = grid_for(pc_divide_up(w.stretch, TILE_ROWS), most / TILE_ROWS, count_panels(c),
                    pc_divide_up(job->threads, stretches));
  pc_fork(job, stretches * w.grid.blocks * w.grid.splits, convolve_block, &w);
}

const conv_method direct_method = {packed_size, task_scratch, count_panels, pack_panel, convolve};
