// Build: no scheduling
#include "image/filters/two_pass.h"

#include "image/filters/patches.h"
#include "image/filters/widening.h"

enum { CHUNK_BYTES = 2560 }; // of a band's rows between the passes, which stay in a level 1 cache

typedef struct {
  int64_t chunk;                // in pixels
  int64_t read, written, pixel; // bytes of a pixel before, after and between the passes
  int64_t margin, stride, rows, narrow, outside; // in bytes
  int64_t ring_rows;  // of copies of the source, if it is widened or wraps
  int64_t state_rows; // one, or one for each chunk
} sizes;

static sizes find_sizes(const pc_job *job, const stencil *filter) {
  const stencil_params *params = job->params;
  const int64_t channels = pc_channels(job->in[0]), read = channels * read_size(job, filter);
  const int64_t pixel = pc_max(read, channels * filter->work_size);
  const int64_t width = pc_max(job->in[0]->shape[1], 1);
  const int64_t widest = pc_max(CHUNK_BYTES / pixel, 8 * params->width);
  const int64_t chunk = pc_round_up(pc_divide_up(width, pc_divide_up(width, widest)), VECTOR_BYTES);
  const int64_t margin = pc_round_up(params->width * pixel, PC_ALIGNMENT);
  const int64_t rows = params->height + TWO_PASS_ROWS - 1;
  return (sizes){chunk,
                 read,
                 channels * written_size(job, filter),
                 pixel,
                 margin,
                 pc_round_up(2 * margin + chunk * pixel + 3 * ACROSS_BYTES, PC_ALIGNMENT) |
                     PC_ALIGNMENT,
                 pc_round_up(rows * sizeof(char *), PC_ALIGNMENT),
                 pc_round_up(rows * DOWN_BYTES, PC_ALIGNMENT),
                 pc_round_up(2 * params->width * sizeof(int64_t), PC_ALIGNMENT),
                 widens(job, filter) || params->border == PC_WRAP ? rows : 0,
                 filter->state_size ? pc_divide_up(width, chunk) : 1};
}

int64_t two_pass_scratch(const pc_job *job, const stencil *filter) {
  const sizes size = find_sizes(job, filter);
  return (TWO_PASS_ROWS + 4 + size.ring_rows + size.state_rows) * size.stride + size.rows +
         size.narrow + size.outside;
}

typedef struct {
  const pc_job *job;
  const stencil_params *params;
  const stencil *filter;
  sizes size;
  const char **rows;
  char *work, *spare, *constant;
  char *outside; // what `down` makes of columns of the border value
  char *narrow;  // copies of source rows that are too short to read in place
  char *results; // that are too short to write in place, or are yet to be narrowed
  char *ring, *state;
  int64_t newest; // the last row that has been copied into the ring
  patch patch;
} driver;

// The pixels inside the patch, which start at `column`. Those beyond an edge wrap.
static void copy_row(const driver *d, char *target, const char *source, int64_t column) {
  const pc_view *image = d->job->in[0];
  for (int64_t done = 0, run; done < d->patch.inside; done += run) {
    const int64_t x = pc_border_index(column + done, image->shape[1], PC_WRAP);
    const char *from = source + x * pc_pixel_size(image);
    char *to = target + done * d->size.read;
    run = pc_min(d->patch.inside - done, image->shape[1] - x);
    if (widens(d->job, d->filter))
      widen_row(to, d->filter->reads, from, image->dtype, run * pc_channels(image));
    else
      memcpy(to, from, run * d->size.read);
  }
}

// `place` counts from the first row under the image's first result.
static const char *source_row(driver *d, int64_t place, int64_t column) {
  const pc_view *image = d->job->in[0];
  const int64_t y =
      pc_border_index(place - d->params->height / 2, image->shape[0], d->params->border);
  if (y < 0)
    return d->constant;
  if (!d->size.ring_rows)
    return (char *)pc_row(image, y) + column * d->size.read;
  char *copy = d->ring + place % d->size.ring_rows * d->size.stride;
  if (place > d->newest) {
    copy_row(d, copy, pc_row(image, y), column);
    d->newest = place;
  }
  return copy;
}

// Rows outside the window's reach may not exist, so the nearest inside stand in for them.
static void list_rows(driver *d, const pc_window *window, int64_t y, int64_t column,
                      int64_t bytes) {
  const int64_t height = d->params->height, top = window->start[0],
                last = window->stop[0] + height - 2;
  for (int64_t k = 0; k < height + TWO_PASS_ROWS - 1; k++) {
    d->rows[k] = source_row(d, pc_clamp(y + k, top, last), column);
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
      copy_short(row - p->before * p->pixel, d->outside, p->before * p->pixel);
      copy_short(row + p->inside * p->pixel, d->outside, p->after * p->pixel);
    }
  }
  if (d->params->border != PC_CONSTANT)
    fill_borders(p, inside, TWO_PASS_ROWS);
}

static void run_down(const driver *d, int64_t pixels, char *state, bool continues) {
  const int64_t bytes = pc_max(pixels * d->size.read, DOWN_BYTES);
  d->filter->down(&(two_pass_band){d->job, d->rows, d->work, d->size.stride, bytes,
                                   d->params->height, state, continues});
}

static void run_chunk(driver *d, const pc_window *window, int64_t y, int64_t x, int64_t pixels) {
  const pc_view *image = d->job->in[0], *out = d->job->out[0];
  patch *p = &d->patch;
  const int64_t width = d->params->width, first = x - width / 2, bytes = pixels * d->size.written;
  // Border pixels are copied from those inside, which must therefore include their mirror images.
  const int64_t count = pc_max(pixels + width - 1, 1 - 2 * first);
  if (d->params->border == PC_WRAP)
    p->inside = count;
  else
    place_patch(p, first, count, image->shape[1], d->params->border);
  p->data = d->work - p->before * p->pixel;
  const int64_t offset = (first + p->before) * pc_pixel_size(image);
  list_rows(d, window, y, first + p->before, p->inside * d->size.read);
  const int64_t chunk = d->filter->state_size ? (x - window->start[1]) / d->size.chunk : 0;
  run_down(d, p->inside, d->state + chunk * p->stride, y > window->start[0]);
  add_borders(d);
  two_pass_line line = {d->job, .spare = d->spare, .bytes = pc_max(bytes, ACROSS_BYTES), p->pixel,
                        width};
  const bool narrowed = narrows(d->job, d->filter);
  for (int64_t r = pc_max(window->start[0] - y, 0); r < pc_min(window->stop[0] - y, TWO_PASS_ROWS);
       r++) {
    char *target = (char *)pc_row(out, y + r) + x * pc_pixel_size(out);
    const int64_t next_row = y + r + TWO_PASS_ROWS + (d->params->height - 1) / 2 - image->first_row;
    line.source = p->data + r * p->stride;
    line.out = narrowed || bytes < ACROSS_BYTES ? d->results : target;
    line.next_source = (uintptr_t)image->data + next_row * image->stride[0] + offset;
    line.next_out = (uintptr_t)target + TWO_PASS_ROWS * out->stride[0];
    d->filter->across(&line);
    if (narrowed)
      narrow_row(target, out->dtype, d->results, d->filter->writes, pixels * pc_channels(out));
    else if (bytes < ACROSS_BYTES)
      copy_short(target, d->results, bytes);
  }
}

static void prepare_constant_border(const driver *d) {
  const pc_view *image = d->job->in[0];
  const sizes *size = &d->size;
  if (widens(d->job, d->filter))
    widen_row(d->constant, d->filter->reads, border_pixel(d->job), image->dtype,
              pc_channels(image));
  else
    copy_short(d->constant, border_pixel(d->job), size->read);
  repeat_pixel(d->constant, size->read, size->stride);
  for (int64_t k = 0; k < d->params->height + TWO_PASS_ROWS - 1; k++)
    d->rows[k] = d->constant;
  run_down(d, 1, d->state, false);
  copy_short(d->outside, d->work, size->pixel);
  repeat_pixel(d->outside, size->pixel, size->margin);
}

static void run_columns(driver *d, const pc_window *window, int64_t left, int64_t right) {
  d->newest = -1;
  for (int64_t y = window->start[0] & -TWO_PASS_ROWS; y < window->stop[0]; y += TWO_PASS_ROWS)
    for (int64_t x = left; x < right; x += d->size.chunk)
      run_chunk(d, window, y, x, pc_min(d->size.chunk, right - x));
}

void two_pass_apply(const pc_job *job, const pc_window *window, const stencil *filter) {
  const sizes size = find_sizes(job, filter);
  char *scratch = job->scratch;
  driver d = {job, job->params, filter, size};
  d.work = (char *)take_scratch(&scratch, TWO_PASS_ROWS * size.stride) + size.margin;
  d.spare = take_scratch(&scratch, size.stride);
  d.constant = take_scratch(&scratch, size.stride);
  d.outside = take_scratch(&scratch, size.stride);
  d.results = take_scratch(&scratch, size.stride);
  d.ring = take_scratch(&scratch, size.ring_rows * size.stride);
  d.state = take_scratch(&scratch, size.state_rows * size.stride);
  d.rows = take_scratch(&scratch, size.rows);
  d.narrow = take_scratch(&scratch, size.narrow);
  d.patch = (patch){
      .stride = size.stride, .pixel = size.pixel, .outside = take_scratch(&scratch, size.outside)};
  if (d.params->border == PC_CONSTANT)
    prepare_constant_border(&d);
  // The ring holds one chunk, which is therefore finished before the next.
  const int64_t columns = size.ring_rows ? size.chunk : window->stop[1] - window->start[1];
  for (int64_t x = window->start[1]; x < window->stop[1]; x += columns)
    run_columns(&d, window, x, pc_min(x + columns, window->stop[1]));
}
