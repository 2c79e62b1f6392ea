#include "filters/stencil.h"

const pc_field stencil_fields[] = {
    PC_FIELD(stencil_params, height),
    PC_FIELD(stencil_params, width),
    PC_FIELD(stencil_params, border),
    PC_FIELD(stencil_params, rounding),
    PC_FIELD(stencil_params, border_value),
    PC_FIELD(stencil_params, divisor),
    {0},
};

// Wide images go in column tiles, so that the ring stays in the cache.
enum { TILE_ELEMENTS = 4096, LARGEST_OUTPUT_ITEM = 4 };

// The bytes of each part of the scratch, and the pixels of a tile.
typedef struct {
  int64_t tile, step;
  int64_t pointers, plane, work, constant, patch, outside, tail;
} sizes;

static int64_t padded(int64_t bytes) { return pc_round_up(bytes + VECTOR_BYTES, PC_ALIGNMENT); }

static sizes find_sizes(const pc_job *job, const stencil *filter) {
  const stencil_params *params = job->params;
  const int64_t channels = pc_channels(job->in[0]), pixel = pc_pixel_size(job->in[0]);
  const int64_t step = filter->halves ? 2 : 1, width = job->out[0]->shape[1];
  const int64_t widest = pc_max(TILE_ELEMENTS / channels / step, 4 * params->width);
  const int64_t tile =
      pc_round_up(pc_divide_up(width, pc_divide_up(pc_max(width, 1), widest)), STENCIL_BLOCK);
  const int64_t span = tile * step + params->width, edge = params->width + 3 * STENCIL_BLOCK;
  return (sizes){
      .tile = tile,
      .step = step,
      .pointers = padded(2 * params->height * sizeof(char *)),
      // An odd number of cache lines keeps the rows out of each other's cache sets.
      .plane = padded(span * channels * filter->ring_size) | PC_ALIGNMENT,
      .work = padded(span * channels * filter->work_size),
      .constant = padded(span * pixel),
      .patch = padded((edge * step + params->width) * pixel),
      .outside = padded(2 * params->width * sizeof(int64_t)),
      .tail = padded(edge * channels * LARGEST_OUTPUT_ITEM),
  };
}

int64_t stencil_scratch(const pc_job *job, const stencil *filter) {
  const sizes size = find_sizes(job, filter);
  const int64_t planes = ((const stencil_params *)job->params)->height * filter->planes + 1;
  return size.pointers + planes * size.plane + size.work + size.constant +
         2 * (size.patch + size.outside + size.tail);
}

// Output pixels of a tile that the row function makes in one call.
typedef struct {
  int64_t start, padded, valid; // in pixels; `start` counts from the tile's
  int64_t first;                // the source column of its first tap
  // A piece at an edge reads a patch: a copy of its source pixels between borders.
  char *patch;
  int64_t before, inside, after; // pixels of the patch
  int64_t *outside;              // for each border pixel, the offset in a row that it stands for
} piece;

typedef struct {
  const pc_job *job;
  const stencil_params *params;
  void (*function)(const stencil_row *row);
  sizes size;
  int64_t pixel, ring_rows, x;
  char **pointers, *constant, *tails[2];
  piece left, middle, right;
  stencil_row row;
} driver;

static void fill_border(const driver *d, char *target, int64_t pixels) {
  const int64_t count = pixels * d->row.channels;
  if (d->job->in[0]->dtype == PC_U8)
    memset(target, (int)d->params->border_value, count);
  else
    for (int64_t i = 0; i < count; i++)
      ((float *)target)[i] = d->params->border_value;
}

static void place_piece(const driver *d, piece *p, int64_t start, int64_t stop) {
  p->start = start;
  p->valid = stop - start;
  p->padded = pc_round_up(p->valid, STENCIL_BLOCK);
  p->first = (d->x + start) * d->size.step - d->params->width / 2;
  if (!p->patch || !p->valid)
    return;
  const int64_t width = d->job->in[0]->shape[1];
  const int64_t needed = (p->valid - 1) * d->size.step + d->params->width;
  p->before = pc_max(-p->first, 0);
  p->after = pc_max(p->first + needed - width, 0);
  p->inside = needed - p->before - p->after;
  fill_border(d, p->patch, p->padded * d->size.step + d->params->width - 1);
  for (int64_t k = 0; k < p->before + p->after; k++) {
    const int64_t column = p->first + (k < p->before ? k : k + p->inside);
    p->outside[k] = pc_border_index(column, width, d->params->border) * d->pixel;
  }
}

// The middle piece is the whole blocks whose taps all lie inside the image.
static void cut_tile(driver *d, int64_t pixels) {
  const int64_t step = d->size.step, anchor = d->params->width / 2;
  const int64_t last = d->job->in[0]->shape[1] + anchor - (d->params->width - 1);
  int64_t start = pc_round_up(pc_max(pc_divide_up(anchor, step) - d->x, 0), STENCIL_BLOCK);
  int64_t stop = pc_clamp(last / step - d->x, 0, pixels) & -STENCIL_BLOCK;
  if (stop <= start)
    start = stop = 0;
  place_piece(d, &d->left, 0, start);
  place_piece(d, &d->middle, start, stop);
  place_piece(d, &d->right, stop, pixels);
}

PC_INLINE void fill_patch(const driver *d, const piece *p, const char *source) {
  if (!p->valid)
    return;
  const int64_t pixel = d->pixel;
  copy_short(p->patch + p->before * pixel, source + (p->first + p->before) * pixel,
             p->inside * pixel);
  if (d->params->border != PC_CONSTANT)
    for (int64_t k = 0; k < p->before + p->after; k++)
      copy_short(p->patch + (k < p->before ? k : k + p->inside) * pixel, source + p->outside[k],
                 pixel);
}

// `y` is the output row that this completes, or negative.
PC_INLINE void run_piece(driver *d, const piece *p, const char *source, int64_t y) {
  if (!p->valid)
    return;
  stencil_row *row = &d->row;
  const int outputs = y < 0 ? 0 : d->job->outputs;
  const int64_t pixel = row->channels * d->job->out[0]->itemsize;
  char *targets[2];
  row->source = !source ? d->constant : p->patch ? p->patch : source + p->first * d->pixel;
  row->at = p->start * d->size.step * row->channels;
  row->count = p->padded * row->channels;
  row->next.source = (uintptr_t)source + d->job->in[0]->stride[0] + p->first * d->pixel;
  row->out[0] = NULL;
  for (int k = 0; k < outputs; k++) {
    targets[k] = (char *)pc_row(d->job->out[k], y) + (d->x + p->start) * pixel;
    row->next.out[k] = (uintptr_t)targets[k] + d->job->out[k]->stride[0];
    row->out[k] = p->valid == p->padded ? targets[k] : d->tails[k];
  }
  d->function(row);
  for (int k = 0; k < outputs && p->valid != p->padded; k++)
    copy_short(targets[k], d->tails[k], p->valid * pixel);
}

static void run_tile(driver *d, int64_t top, int64_t bottom) {
  const pc_view *image = d->job->in[0];
  const int64_t height = d->params->height, step = d->size.step;
  d->row.pushed = 0;
  int64_t phase = 0, missing = height; // rows still to push before the next output
  for (int64_t y = top, next = top * step - height / 2; y < bottom; next++, d->row.pushed++) {
    const int64_t index = pc_border_index(next, image->shape[0], d->params->border);
    const char *source = index < 0 ? NULL : pc_row(image, index);
    const int64_t completed = --missing ? -1 : y++;
    missing = missing ? missing : step;
    d->row.ring = d->pointers + phase;
    phase = phase + 1 == d->ring_rows ? 0 : phase + 1;
    // The patches are read last, by when their many small stores have reached the cache.
    if (source) {
      fill_patch(d, &d->left, source);
      fill_patch(d, &d->right, source);
    }
    run_piece(d, &d->middle, source, completed);
    run_piece(d, &d->right, source, completed);
    run_piece(d, &d->left, source, completed);
  }
}

static void *take(char **scratch, int64_t bytes) {
  *scratch += bytes;
  return *scratch - bytes;
}

void stencil_apply(const pc_job *job, const pc_window *window, const stencil *filter,
                   const void *context, char *scratch) {
  const stencil_params *params = job->params;
  const sizes size = find_sizes(job, filter);
  driver d = {job,
              params,
              filter->function,
              size,
              pc_pixel_size(job->in[0]),
              params->height - filter->reuses};
  d.row = (stencil_row){.plane = size.plane,
                        .channels = pc_channels(job->in[0]),
                        .height = params->height,
                        .width = params->width,
                        .totals = take(&scratch, size.plane),
                        .work = take(&scratch, size.work),
                        .context = context};
  // The pointers are listed twice, so that turning the ring only moves where the list starts.
  d.pointers = take(&scratch, size.pointers);
  for (int64_t k = 0; k < d.ring_rows; k++)
    d.pointers[k] = d.pointers[k + d.ring_rows] = take(&scratch, filter->planes * size.plane);
  d.constant = take(&scratch, size.constant);
  if (params->border == PC_CONSTANT)
    fill_border(&d, d.constant, size.tile * size.step + params->width);
  for (int k = 0; k < 2; k++) {
    piece *edge = k ? &d.right : &d.left;
    edge->patch = take(&scratch, size.patch);
    edge->outside = take(&scratch, size.outside);
    d.tails[k] = take(&scratch, size.tail);
  }
  for (d.x = window->start[1]; d.x < window->stop[1]; d.x += size.tile) {
    cut_tile(&d, pc_min(size.tile, window->stop[1] - d.x));
    run_tile(&d, window->start[0], window->stop[0]);
  }
}

void stencil_prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = stencil_scratch(job, job->variant);
}

void stencil_run(const pc_job *job, const pc_window *window) {
  stencil_apply(job, window, job->variant, job, job->scratch);
}
