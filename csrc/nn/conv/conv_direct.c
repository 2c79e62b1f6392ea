// Convolution as a product of patches. Each task gathers those of one block of pixels, unless they
// lie evenly spaced in the input.
//
// Build: no scheduling
#include "dense/gemm/cells.h"
#include "nn/conv/conv.h"
#include "nn/panels/panels.h"
#include "nn/partial.h"

enum { PATCH_FLOATS = 24 << 10, LEAST_PIXELS = 60, MOST_PIXELS = 240 };
enum { FEW_FILTERS = 4, LONG_PATCH = 64 };

static int64_t patch_size(const convolution *c) {
  return c->weights->shape[1] * c->weights->shape[2] * c->weights->shape[3];
}

static int64_t group_outputs(const convolution *c) {
  return c->weights->shape[0] / c->params->groups;
}
static int64_t group_panels(const convolution *c) {
  return pc_divide_up(group_outputs(c), PANEL_WIDTH);
}
static int64_t count_panels(const convolution *c) { return c->params->groups * group_panels(c); }
static int64_t packed_size(const convolution *c) {
  return count_panels(c) * PANEL_WIDTH * patch_size(c);
}

static int64_t first_channel(const convolution *c, int64_t panel) {
  return panel / group_panels(c) * group_outputs(c) + panel % group_panels(c) * PANEL_WIDTH;
}

static int64_t most_pixels(const convolution *c) {
  return pc_clamp(PATCH_FLOATS / (patch_size(c) + 1), LEAST_PIXELS, MOST_PIXELS) / TILE_ROWS *
         TILE_ROWS;
}

static int64_t task_scratch(const convolution *c) {
  return GEMM_SCRATCH / sizeof(float) + most_pixels(c) * patch_size(c);
}

// So few filters would leave a tile's lanes empty, so the lanes run along the patch instead.
static bool takes_dots(const convolution *c) {
  return c->params->groups == 1 && group_outputs(c) <= FEW_FILTERS && patch_size(c) >= LONG_PATCH;
}

static void pack_filters(const convolution *c, int64_t panel, float *packed) {
  const pc_view *w = c->weights;
  const int64_t column = panel % group_panels(c) * PANEL_WIDTH, run = w->shape[2] * w->shape[3];
  const int64_t filter = first_channel(c, panel);
  const int64_t filters = pc_min(PANEL_WIDTH, group_outputs(c) - column);
  for (int64_t y = 0; y < w->shape[1]; y++)
    if (takes_dots(c))
      for (int64_t f = 0; f < filters; f++)
        memcpy(packed + f * patch_size(c) + y * run, pixel_at(w, f, y, 0), run * sizeof(float));
    else
      store_panels(packed + (panel * patch_size(c) + y * run) * PANEL_WIDTH,
                   (matrix){pixel_at(w, filter, y, 0), run, filters, 1,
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

// Whether the patches of these pixels are runs inside one row of the input.
static bool lie_in_a_row(const convolution *c, place at, int64_t count) {
  const conv_params *p = c->params;
  const int64_t y = at.y * p->stride[0] - p->padding[0], x = at.x * p->stride[1] - p->padding[1];
  return p->size[0] == 1 && p->dilation[1] == 1 && p->groups == 1 && y >= 0 && y < c->x->shape[1] &&
         at.x + count <= c->out->shape[2] && x >= 0 &&
         x + (count - 1) * p->stride[1] + p->size[1] <= c->x->shape[2];
}

// The product's `panels` are plain filters, and its rows of results are dense.
static void multiply_by_dots(const panel_product *p, void *scratch) {
  const int64_t count = p->rows * p->columns;
  gemm_serial(&(product){{p->x.data, p->rows, p->depth, p->x.step, 1},
                         {(float *)p->panels, p->depth, p->columns, 1, p->depth},
                         {p->out.data, p->rows, p->columns, p->columns, 1},
                         {(float *)p->bias, p->rows, p->columns, 0, 1},
                         .alpha = 1,
                         .beta = 1,
                         .method = GEMM_DOTS,
                         .depth = 1024},
              scratch);
  if (p->residual.data)
    add_run(p->out.data, p->residual.data, count);
  if (p->function.kind)
    activate_row(p->function, p->out.data, p->out.data, count);
  if (p->ending.job)
    pc_finish_lines(p->ending.job, p->ending.row, p->rows, 0, p->columns, scratch);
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

static float_rows channels_at(const pc_view *view, place at, int64_t first) {
  return view ? (float_rows){(float *)pixel_at(view, at.image, at.y, at.x) + first, view->shape[3]}
              : (float_rows){0};
}

static float_rows patches_at(const work *w, place at, int64_t count, int64_t group, float *room) {
  const convolution *c = w->c;
  const int64_t *stride = c->params->stride, *padding = c->params->padding;
  if (w->is_pointwise)
    return channels_at(c->x, at, group * patch_size(c));
  if (lie_in_a_row(c, at, count))
    return (float_rows){
        pixel_at(c->x, at.image, at.y * stride[0] - padding[0], at.x * stride[1] - padding[1]),
        stride[1] * c->x->shape[3]};
  gather(c, at, count, group, room);
  return (float_rows){room, patch_size(c)};
}

PC_FUNCTION(convolve_block, void *context, int64_t task, void *scratch) {
  const work *w = context;
  const convolution *c = w->c;
  const int64_t split = task % w->grid.splits, block = task / w->grid.splits % w->grid.blocks;
  const cell_side own = side_of_cell(w->stretch, TILE_ROWS, block, w->grid.blocks);
  const int64_t count = own.count, depth = patch_size(c);
  const int64_t pixel = task / w->grid.splits / w->grid.blocks * w->stretch + own.start;
  const place at = place_of(pixels_of(c), pixel);
  float *patches = (float *)((char *)scratch + GEMM_SCRATCH);
  const int64_t start = pc_share(count_panels(c), split, w->grid.splits);
  const int64_t stop = pc_share(count_panels(c), split + 1, w->grid.splits);
  const bool is_grouped = c->params->groups > 1; // so each product has too few channels to end
  for (int64_t panel = start, next; panel < stop; panel = next) {
    const int64_t group = panel / group_panels(c), column = panel % group_panels(c) * PANEL_WIDTH;
    next = pc_min((group + 1) * group_panels(c), stop);
    const int64_t columns = pc_min((next - panel) * PANEL_WIDTH, group_outputs(c) - column);
    const int64_t channel = first_channel(c, panel);
    const panel_product p = {count,
                             depth,
                             columns,
                             patches_at(w, at, count, group, patches),
                             channels_at(c->out, at, channel),
                             channels_at(c->residual, at, channel),
                             c->packed + panel * PANEL_WIDTH * depth,
                             .bias = c->bias ? c->bias + channel : NULL,
                             .alpha = 1,
                             ACTIVATION_OF(c->params),
                             {w->job->ending && !is_grouped ? w->job : NULL, pixel, channel}};
    (takes_dots(c) ? multiply_by_dots : panels_serial)(&p, scratch);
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

const conv_method direct_method = {packed_size, task_scratch, count_panels, pack_filters, convolve};
