// Build: VBMI and VNNI
#include "image/color/planes.h"

enum { BANDS_PER_THREAD = 4, WIDEST_PIXEL = 32 };

// Aligning a row's stores costs one extra block, which pays only in rows at least this long.
enum { SHORTEST_ALIGNED = 256 * BLOCK, SHORTEST_STREAM = 16 * BLOCK };

typedef struct {
  const pc_job *job;
  const plane_params *params;
  block_loop *loop;
  const void *context;
  int rows_at_once;
  bool streams;
} walk;

static const pc_view *view_of(const walk *w, int side, int entry) {
  return (side == SOURCE ? w->job->in : w->job->out)[w->params->operand[entry]];
}

static int64_t bytes_of(const walk *w, int entry, int64_t pixels) {
  return pixels * w->params->pair_bytes[entry] >> 1;
}

PC_INLINE uint8_t *find_row(const walk *w, int side, int entry, int64_t y) {
  const pc_view *view = view_of(w, side, entry);
  const int64_t first = w->params->first[entry], row = y >> w->params->halved[entry];
  switch (w->params->storage[entry]) {
  case IN_ROWS:
    return pc_row(view, first + row);
  case IN_HALF_ROWS:
    return (uint8_t *)pc_row(view, (first + row) >> 1) + ((first + row) & 1) * view->shape[1] / 2;
  default:
    return (uint8_t *)pc_row(view, first) + row * view->stride[1];
  }
}

static bool is_halved(const plane_params *params, int side) {
  return params->planes[side] > 1 && params->halved[side * MAX_PLANES + 1];
}

// Whether each plane's rows of this many pixels follow each other without a gap.
static bool is_dense(const walk *w, int64_t width) {
  for (int side = SOURCE; side <= TARGET; side++)
    for (int plane = 0; plane < w->params->planes[side]; plane++) {
      const int entry = side * MAX_PLANES + plane, storage = w->params->storage[entry];
      const int64_t stride = view_of(w, side, entry)->stride[storage == IN_LAYER];
      if (storage == IN_HALF_ROWS || stride != bytes_of(w, entry, width))
        return false;
    }
  return w->rows_at_once == 1;
}

// A pixel that has no partner still has its chroma.
static int64_t bytes_held(const walk *w, int entry, int64_t pixels) {
  return bytes_of(w, entry, pixels + (pixels & w->params->halved[entry]));
}

// Fewer pixels than a block are copied through buffers, since the loop makes whole blocks. They
// start at an even column. An odd last pixel is repeated, so that its chroma is its own.
static void do_short_rows(const walk *w, const plane_rows *rows, int64_t left, int64_t width) {
  uint8_t buffers[2][2][MAX_PLANES][BLOCK * WIDEST_PIXEL];
  plane_rows staged = {0};
  for (int row = 0; row < w->rows_at_once; row++) {
    for (int side = SOURCE; side <= TARGET; side++)
      for (int plane = 0; plane < MAX_PLANES; plane++)
        staged.at[side][row][plane] = buffers[side][row][plane];
    for (int plane = 0; plane < w->params->planes[SOURCE]; plane++) {
      uint8_t *buffer = buffers[SOURCE][row][plane];
      const int64_t bytes = bytes_held(w, plane, width), pixel = bytes_of(w, plane, 1);
      copy_short(buffer, rows->at[SOURCE][row][plane] + bytes_of(w, plane, left), bytes);
      if (width % 2 && w->rows_at_once == 2)
        copy_short(buffer + bytes, buffer + bytes - pixel, pixel);
    }
  }
  w->loop(w->context, &staged, 0, BLOCK);
  // The first row is copied last: only its buffers hold the planes that both rows share.
  for (int row = w->rows_at_once - 1; row >= 0; row--)
    for (int plane = 0; plane < w->params->planes[TARGET]; plane++)
      copy_short(rows->at[TARGET][row][plane] + bytes_of(w, MAX_PLANES + plane, left),
                 buffers[TARGET][row][plane], bytes_held(w, MAX_PLANES + plane, width));
}

// The even number of pixels after which the first target plane is aligned, or else -1.
static int64_t pixels_to_align(const walk *w, const plane_rows *rows) {
  const int64_t pair = w->params->pair_bytes[MAX_PLANES];
  const uintptr_t address = (uintptr_t)rows->at[TARGET][0][0];
  for (int pairs = 0; pairs < BLOCK / 2; pairs++)
    if ((address + pairs * pair) % VECTOR_BYTES == 0)
      return 2 * pairs;
  return -1;
}

// No target overlaps a source, so the blocks at either end may repeat some pixels.
static void do_rows(const walk *w, plane_rows *rows, int64_t width) {
  if (width < BLOCK) {
    do_short_rows(w, rows, 0, width);
    return;
  }
  if (width % 2 && w->rows_at_once == 2)
    do_short_rows(w, rows, --width, 1);
  const bool aligns = width >= (w->streams ? SHORTEST_STREAM : SHORTEST_ALIGNED);
  const int64_t aligned = aligns ? pixels_to_align(w, rows) : -1;
  const int64_t start = pc_max(aligned, 0), stop = width - (width - start) % BLOCK;
  if (start)
    w->loop(w->context, rows, 0, BLOCK);
  rows->streams = w->streams && aligned >= 0;
  w->loop(w->context, rows, start, stop);
  rows->streams = false;
  if (stop < width)
    w->loop(w->context, rows, width - BLOCK, width);
}

static void do_box(const walk *w, int64_t top, int64_t bottom, int64_t left, int64_t width) {
  if (top >= bottom || width <= 0)
    return;
  if (is_dense(w, width)) {
    width *= bottom - top;
    bottom = top + 1;
  }
  plane_rows rows = {0};
  for (int64_t y = top, last; y < bottom; y = last + 1) {
    last = w->rows_at_once == 2 ? pc_min(y | 1, bottom - 1) : y;
    for (int side = SOURCE; side <= TARGET; side++)
      for (int plane = 0; plane < w->params->planes[side]; plane++) {
        const int entry = side * MAX_PLANES + plane;
        for (int row = 0; row < w->rows_at_once; row++)
          rows.at[side][row][plane] =
              find_row(w, side, entry, row ? last : y) + bytes_of(w, entry, left);
      }
    do_rows(w, &rows, width);
  }
  if (w->streams)
    v_fence();
}

static int64_t count_bands(const walk *w) {
  return w->job->threads > 1 ? w->job->threads * BANDS_PER_THREAD : 1;
}

static void do_band(void *context, int64_t index, void *scratch) {
  (void)scratch;
  const walk *w = context;
  const int64_t height = w->params->height, pairs = pc_divide_up(height, 2), bands = count_bands(w);
  do_box(w, 2 * pc_share(pairs, index, bands),
         pc_min(2 * pc_share(pairs, index + 1, bands), height), 0, w->params->width);
}

static bool exceeds_cache(const pc_job *job) {
  int64_t bytes = pc_size(job->out[0]) * job->out[0]->itemsize;
  for (int i = 0; i < job->inputs; i++)
    bytes += job->in[i]->temporary ? 0 : pc_size(job->in[i]) * job->in[i]->itemsize;
  return bytes >= PC_STREAMED_BYTES && !job->out[0]->temporary;
}

void walk_planes(const pc_job *job, const pc_window *window, block_loop *loop,
                 const void *context) {
  const plane_params *params = job->params;
  const int rows_at_once = is_halved(params, SOURCE) || is_halved(params, TARGET) ? 2 : 1;
  walk w = {job, params, loop, context, rows_at_once, exceeds_cache(job)};
  if (is_halved(params, TARGET)) {
    pc_fork(job, count_bands(&w), do_band, &w);
    return;
  }
  const int axis = params->storage[MAX_PLANES] == IN_LAYER;
  do_box(&w, window->start[axis], window->stop[axis], window->start[axis + 1],
         window->stop[axis + 1] - window->start[axis + 1]);
}
