// Build: no scheduling
#include "image/filters/two_pass.h"

#include "image/filters/patches.h"

enum { CHUNK_BYTES = 2560 }; // of a band's rows between the passes, which stay in a level 1 cache

typedef struct {
  int64_t chunk;                                 // in pixels
  int64_t margin, stride, rows, narrow, outside; // in bytes
} sizes;

static sizes find_sizes(const pc_job *job) {
  const stencil_params *params = job->params;
  const int64_t pixel = pc_pixel_size(job->in[0]), width = pc_max(job->in[0]->shape[1], 1);
  const int64_t widest = pc_max(CHUNK_BYTES / pixel, 8 * params->width);
  const int64_t chunk = pc_round_up(pc_divide_up(width, pc_divide_up(width, widest)), VECTOR_BYTES);
  const int64_t margin = pc_round_up(params->width * pixel, PC_ALIGNMENT);
  const int64_t rows = params->height + TWO_PASS_ROWS - 1;
  return (sizes){chunk,
                 margin,
                 pc_round_up(2 * margin + chunk * pixel + ACROSS_BYTES, PC_ALIGNMENT) |
                     PC_ALIGNMENT,
                 pc_round_up(rows * sizeof(char *), PC_ALIGNMENT),
                 pc_round_up(rows * DOWN_BYTES, PC_ALIGNMENT),
                 pc_round_up(2 * params->width * sizeof(int64_t), PC_ALIGNMENT)};
}

int64_t two_pass_scratch(const pc_job *job) {
  const sizes size = find_sizes(job);
  return (TWO_PASS_ROWS + 2) * size.stride + size.rows + size.narrow + size.outside;
}

typedef struct {
  const pc_job *job;
  const stencil_params *params;
  const stencil *filter;
  sizes size;
  const char **rows;
  char *work, *spare, *constant;
  char *narrow; // copies of source rows that are too short to read in place
  vint outside; // what `down` makes of a column of the border value
  patch patch;
} driver;

// Rows outside the window's reach may not exist, so the nearest inside stand in for them.
static void list_rows(const driver *d, const pc_window *window, int64_t y, int64_t offset,
                      int64_t bytes) {
  const pc_view *image = d->job->in[0];
  const int64_t height = d->params->height, top = window->start[0],
                last = window->stop[0] + height - 2;
  for (int64_t k = 0; k < height + TWO_PASS_ROWS - 1; k++) {
    const int64_t index = pc_border_index(pc_clamp(y + k, top, last) - height / 2, image->shape[0],
                                          d->params->border);
    d->rows[k] = index < 0 ? d->constant : (char *)pc_row(image, index) + offset;
    if (bytes < DOWN_BYTES) {
      char *copy = d->narrow + k * DOWN_BYTES;
      fill_vectors(copy, DOWN_BYTES, v_zero());
      copy_short(copy, d->rows[k], bytes);
      d->rows[k] = copy;
    }
  }
}

static void add_borders(const driver *d) {
  const patch *p = &d->patch;
  const char *inside[TWO_PASS_ROWS];
  for (int r = 0; r < TWO_PASS_ROWS; r++) {
    char *row = d->work + r * p->stride;
    inside[r] = row;
    if (d->params->border == PC_CONSTANT) {
      fill_vectors(row - d->size.margin, d->size.margin, d->outside);
      fill_vectors(row + p->inside * p->pixel, p->after * p->pixel, d->outside);
    }
  }
  if (d->params->border != PC_CONSTANT)
    fill_borders(p, inside, TWO_PASS_ROWS);
}

static void run_chunk(driver *d, const pc_window *window, int64_t y, int64_t x, int64_t pixels) {
  const pc_view *image = d->job->in[0], *out = d->job->out[0];
  patch *p = &d->patch;
  const int64_t width = d->params->width, first = x - width / 2, bytes = pixels * p->pixel;
  place_patch(p, first, pixels + width - 1, image->shape[1], d->params->border);
  p->data = d->work - p->before * p->pixel;
  list_rows(d, window, y, (first + p->before) * p->pixel, p->inside * p->pixel);
  d->filter->down(d->job, d->rows, d->work, p->stride, pc_max(p->inside * p->pixel, DOWN_BYTES));
  add_borders(d);
  two_pass_line line = {d->job, .spare = d->spare, .bytes = pc_max(bytes, ACROSS_BYTES), p->pixel,
                        width};
  for (int64_t r = pc_max(window->start[0] - y, 0); r < pc_min(window->stop[0] - y, TWO_PASS_ROWS);
       r++) {
    char *target = (char *)pc_row(out, y + r) + x * p->pixel, spill[ACROSS_BYTES];
    line.source = p->data + r * p->stride;
    line.out = bytes < ACROSS_BYTES ? spill : target;
    line.next_source =
        (uintptr_t)d->rows[d->params->height - 1 + r] + TWO_PASS_ROWS * image->stride[0];
    line.next_out = (uintptr_t)target + TWO_PASS_ROWS * out->stride[0];
    d->filter->across(&line);
    if (bytes < ACROSS_BYTES)
      copy_short(target, spill, bytes);
  }
}

void two_pass_apply(const pc_job *job, const pc_window *window, const stencil *filter) {
  const sizes size = find_sizes(job);
  char *scratch = job->scratch;
  driver d = {job, job->params, filter, size};
  d.work = (char *)take_scratch(&scratch, TWO_PASS_ROWS * size.stride) + size.margin;
  d.spare = take_scratch(&scratch, size.stride);
  d.constant = take_scratch(&scratch, size.stride);
  d.rows = take_scratch(&scratch, size.rows);
  d.narrow = take_scratch(&scratch, size.narrow);
  d.patch = (patch){.stride = size.stride,
                    .pixel = pc_pixel_size(job->in[0]),
                    .outside = take_scratch(&scratch, size.outside)};
  if (d.params->border == PC_CONSTANT) {
    fill_vectors(d.constant, size.stride, border_vector(job));
    for (int64_t k = 0; k < d.params->height + TWO_PASS_ROWS - 1; k++)
      d.rows[k] = d.constant;
    filter->down(job, d.rows, d.work, size.stride, DOWN_BYTES);
    d.outside = v_load(d.work);
  }
  for (int64_t y = window->start[0] & -TWO_PASS_ROWS; y < window->stop[0]; y += TWO_PASS_ROWS)
    for (int64_t x = window->start[1]; x < window->stop[1]; x += size.chunk)
      run_chunk(&d, window, y, x, pc_min(size.chunk, window->stop[1] - x));
}
