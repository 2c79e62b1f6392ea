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
enum { TILE_ELEMENTS = 4096, LARGEST_OUTPUT_ITEM = 4, BATCH = 8 };

// The bytes of each part of the scratch, and the pixels of a tile.
typedef struct {
  int64_t tile, step;
  int64_t gap; // pixels between the pieces' parts of the ring, for functions that keep their halo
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
  const int64_t gap = pc_round_up(params->width - 1, STENCIL_BLOCK);
  return (sizes){
      .tile = tile,
      .step = step,
      .gap = gap,
      .pointers = padded(2 * params->height * sizeof(char *)),
      // An odd number of cache lines keeps the rows out of each other's cache sets.
      .plane = padded((span + 2 * gap) * channels * filter->ring_size) | PC_ALIGNMENT,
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
         2 * (BATCH * size.patch + size.outside + size.tail);
}

// Output pixels of a tile that the row function makes in one call.
typedef struct {
  int64_t start, padded, valid; // in pixels; `start` counts from the tile's
  int64_t ring_start;
  int64_t first; // the source column of its first tap
  // A piece at an edge reads a patch, one for each row of a batch: a copy of its source pixels
  // between borders.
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
  piece middle, edges[2];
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
  for (int i = 0; i < BATCH; i++)
    fill_border(d, p->patch + i * d->size.patch, p->padded * d->size.step + d->params->width - 1);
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
  place_piece(d, &d->edges[0], 0, start);
  place_piece(d, &d->middle, start, stop);
  place_piece(d, &d->edges[1], stop, pixels);
  d->middle.ring_start = start * step + d->size.gap;
  d->edges[1].ring_start = stop * step + 2 * d->size.gap;
}

PC_INLINE void fill_patch(const piece *p, const char *source, int64_t pixel, bool constant) {
  copy_short(p->patch + p->before * pixel, source + (p->first + p->before) * pixel,
             p->inside * pixel);
  for (int64_t k = 0; k < p->before + p->after && !constant; k++)
    copy_short(p->patch + (k < p->before ? k : k + p->inside) * pixel, source + p->outside[k],
               pixel);
}

// A source row, and the output rows that it completes, if any.
typedef struct {
  const char *source; // NULL for a row of the border value
  char *out[2];
} line;

PC_INLINE void run_piece(driver *d, const piece *p, const line *lines, int count, int64_t pushed,
                         bool patched) {
  stencil_row *row = &d->row;
  const int64_t pixel = row->channels * d->job->out[0]->itemsize,
                offset = (d->x + p->start) * pixel;
  const bool partial = patched && p->valid != p->padded;
  row->at = p->ring_start * row->channels;
  row->count = p->padded * row->channels;
  // A patch is read a few rows after its many small stores, so that nothing waits for them.
  piece each = *p;
  for (int i = 0; i < count && patched; i++, each.patch += d->size.patch)
    if (lines[i].source)
      fill_patch(&each, lines[i].source, d->pixel, d->params->border == PC_CONSTANT);
  for (int64_t i = 0, phase = pushed % d->ring_rows; i < count; i++) {
    const line *at = &lines[i];
    row->source = !at->source ? d->constant
                  : patched   ? p->patch + i * d->size.patch
                              : at->source + p->first * d->pixel;
    row->ring = d->pointers + phase;
    row->pushed = pushed + i;
    phase = phase + 1 == d->ring_rows ? 0 : phase + 1;
    for (int k = 0; k < 2; k++)
      row->out[k] = !at->out[k] ? NULL : partial ? d->tails[k] : at->out[k] + offset;
    if (!patched) {
      row->next.source = (uintptr_t)row->source + d->job->in[0]->stride[0];
      for (int k = 0; k < 2 && at->out[k]; k++)
        row->next.out[k] = (uintptr_t)row->out[k] + d->job->out[k]->stride[0];
    }
    d->function(row);
    for (int k = 0; k < 2 && partial && at->out[k]; k++)
      copy_short(at->out[k] + offset, d->tails[k], p->valid * pixel);
  }
}

// The pieces have their own parts of the ring, so each can take several rows in one go.
static void run_tile(driver *d, int64_t top, int64_t bottom) {
  const pc_view *image = d->job->in[0];
  const int64_t height = d->params->height, step = d->size.step;
  int64_t missing = height; // rows still to push before the next output
  for (int64_t y = top, pushed = 0; y < bottom; pushed += BATCH) {
    line lines[BATCH];
    int count = 0;
    for (; count < BATCH && y < bottom; count++) {
      const int64_t index = pc_border_index(top * step - height / 2 + pushed + count,
                                            image->shape[0], d->params->border);
      lines[count] = (line){index < 0 ? NULL : pc_row(image, index)};
      if (--missing)
        continue;
      for (int k = 0; k < d->job->outputs; k++)
        lines[count].out[k] = pc_row(d->job->out[k], y);
      missing = step, y++;
    }
    if (d->middle.valid)
      run_piece(d, &d->middle, lines, count, pushed, false);
    for (int k = 0; k < 2; k++)
      if (d->edges[k].valid)
        run_piece(d, &d->edges[k], lines, count, pushed, true);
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
    d.edges[k].patch = take(&scratch, BATCH * size.patch);
    d.edges[k].outside = take(&scratch, size.outside);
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
