// The driver of remap and the warps.
#include <math.h>

#include "image/geometry/fill.h"
#include "image/geometry/sampler.h"

// Working down tiles keeps a turned source in the cache, as long as it is fetched in time.
enum { TILE_ROWS = 96, SOURCE_ROWS_AHEAD = 4, OUTPUT_ROWS_AHEAD = 2 };

enum { MOST_FRAMED_BYTES = 256 << 10 };

// The points of a small window, for the images of a batch that share them. A run holds whole rows.
enum { MOST_SHARED_RUNS = 16 };
typedef struct {
  bool located;
  points runs[];
} shared_points;

// The scratch holds any shared points, a group of the border value, a spare group, the patch, and
// any framed copy.
enum { BLANK_GROUP, SPARE_GROUP, PATCH_GROUPS, FRAME_GROUPS = PATCH_GROUPS + 5 };

PC_INLINE int64_t group_bytes(const pc_job *job) {
  return GROUP * (int64_t)pc_pixel_size(job->in[SOURCE]);
}

// 0 if the output is too large for them.
static int64_t shared_bytes(const pc_job *job) {
  const int64_t *shape = job->out[0]->shape;
  if (!shape[1] || shape[1] > RUN)
    return 0;
  const int64_t runs = pc_divide_up(shape[0], RUN / pc_round_up(shape[1], GROUP));
  return runs <= MOST_SHARED_RUNS ? sizeof(shared_points) + runs * sizeof(points) : 0;
}

PC_INLINE int64_t frame_stride(const pc_view *source) {
  return (source->shape[1] + 2 * FRAME) * pc_pixel_size(source);
}

// The scratch that the framed copy takes, or 0 if there is to be none. A float must not be mixed
// with the border value where it lies wholly outside, since the sum would be rounded.
static int64_t frame_bytes(const pc_job *job) {
  const pc_view *source = job->in[SOURCE];
  const int64_t bytes = (source->shape[0] + 2 * FRAME) * frame_stride(source) + group_bytes(job);
  const bool constant = ((const sample_params *)job->params)->border == PC_CONSTANT;
  return constant && !has_float_fractions(split_of(job)) && bytes <= MOST_FRAMED_BYTES ? bytes : 0;
}

// Writes whole groups.
PC_INLINE void fill_blank(const sampler *self, char *out, int64_t bytes) {
  const int64_t each = GROUP * self->source.pixel_size;
  const char *blank = self->blank;
  if (each == BLOCK) {
    const vint all = v_load_block(blank);
#pragma GCC unroll 2
    for (int64_t at = 0; at < bytes; at += BLOCK)
      v_store_block(out + at, all);
    return;
  }
  for (int64_t at = 0; at < bytes; at += each)
    copy_short(out + at, blank, each);
}

static void copy_into_frame(sampler *self, const pc_view *source, char *frame, bool is_drawn) {
  const int64_t stride = frame_stride(source), size = pc_pixel_size(source);
  const int64_t margin = FRAME * (stride + size), row_bytes = source->shape[1] * size;
  char *row = frame + margin;
  self->source.origin = row, self->source.stride = stride;
  if (!is_drawn) {
    fill_blank(self, frame, margin);
    for (int64_t y = 0; y < source->shape[0]; y++)
      copy_short(row + y * stride + row_bytes, self->blank, 2 * FRAME * size);
    fill_blank(self, row + source->shape[0] * stride, FRAME * (stride - size));
  }
  const char *from = pc_row(source, 0);
  for (int64_t left = source->shape[0], step = source->stride[0]; left--;
       row += stride, from += step)
    copy_short(row, from, row_bytes);
}

// The first pixel after `start` whose group lies in another kind of place, or at an edge.
PC_INLINE int end_of_stretch(const points *run, unsigned start) {
  const uint64_t at_edge = run->at_edge >> start / GROUP, blank = run->blank >> start / GROUP;
  const uint64_t others = at_edge | at_edge << 1 | (blank & 1 ? ~blank : blank);
  return start + GROUP * __builtin_ctzll((others & ~UINT64_C(1)) | UINT64_C(1) << RUN / GROUP);
}

// Pixels `first` to `end` of the run from (x, y). A group that sticks out of them is made aside.
PC_FUNCTION(sample_run, const sampler *self, char *out, points *run, int64_t x, int64_t y,
            int first, int end) {
  const int64_t size = self->source.pixel_size;
  for (int at = first, stop; at < end; out += (stop - at) * size, at = stop) {
    const int group = (unsigned)at / GROUP, start = group * GROUP;
    const bool sticks_out = at > start || end < start + GROUP;
    stop = sticks_out ? start + GROUP : pc_min(end_of_stretch(run, start), end & -GROUP);
    char *to = sticks_out ? self->spare : out;
    if (run->at_edge >> group & 1)
      sample_edge(self, to, run, start, x + start, y);
    else if (run->blank >> group & 1)
      fill_blank(self, to, (stop - start) * size);
    else
      self->mixing.interpolate(to, &self->source, run, start, stop);
    if (sticks_out) {
      stop = pc_min(stop, end);
      copy_short(out, self->spare + (at - start) * size, (stop - at) * size);
    }
  }
}

// Estimates how many bytes the source moves on within a few rows of the output, from (x, y).
static int64_t bytes_ahead(const sampler *self, int64_t x, int64_t y, int64_t height) {
  const locator *where = self->where;
  const int64_t later = pc_min(y + SOURCE_ROWS_AHEAD, height - 1);
  int64_t moved[2];
  for (int axis = 0; axis < 2; axis++) {
    const double by = where->coordinate(where->context, x, later, axis) -
                      where->coordinate(where->context, x, y, axis);
    moved[axis] = fabs(by) < self->axes[axis].length ? by + copysign(0.5, by) : 0;
  }
  return moved[0] * self->source.pixel_size + moved[1] * self->source.stride;
}

PC_INLINE bool only_source_changed(const pc_job *job) { return job->changed_inputs == 1 << SOURCE; }

static sampler sampler_for(const pc_job *job, const locator *where, int64_t points_wanted) {
  const pc_view *source = job->in[SOURCE];
  const int size = pc_pixel_size(source);
  const int64_t each = group_bytes(job), framed = frame_bytes(job);
  char *scratch = (char *)job->scratch + shared_bytes(job);
  sampler self = {.source = {pc_row(source, 0), source->stride[0], size, source->dtype},
                  .where = where,
                  .mixing = method_for(source->dtype, size, split_of(job)),
                  .how = split_of(job),
                  .border = ((const sample_params *)job->params)->border,
                  .framed = framed && framed <= 8 * points_wanted,
                  .blank = scratch + BLANK_GROUP * each,
                  .spare = scratch + SPARE_GROUP * each,
                  .patch = scratch + PATCH_GROUPS * each};
  if (!only_source_changed(job))
    fill(scratch + BLANK_GROUP * each, job->in[job->inputs - 1]->data, size, each);
  if (self.framed)
    copy_into_frame(&self, source, scratch + FRAME_GROUPS * each, only_source_changed(job));
  survey_edges(&self, source);
  return self;
}

PC_INLINE void locate_run(const sampler *self, points *run, int64_t x, int64_t y, int count) {
  run->blank = 0;
  self->where->locate(self->where->context, run, x, y, count, &self->inner, self->how);
  if (run->at_edge)
    settle_edges(self, run);
}

PC_FUNCTION(sample_tiles, const sampler *self, const pc_view *result, const pc_window *window) {
  const int64_t left = window->start[1], right = window->stop[1];
  points run;
  run.ahead.out = OUTPUT_ROWS_AHEAD * result->stride[0];
  for (int64_t top = window->start[0]; top < window->stop[0]; top += TILE_ROWS)
    for (int64_t x = left / GROUP * GROUP; x < right; x += RUN) {
      const int64_t start = pc_max(x, left), stop = pc_min(x + RUN, right);
      run.ahead.source = bytes_ahead(self, (start + stop) / 2, top, window->stop[0]);
      for (int64_t y = top; y < pc_min(top + TILE_ROWS, window->stop[0]); y++) {
        char *out = (char *)pc_row(result, y) + start * self->source.pixel_size;
        locate_run(self, &run, x, y, pc_round_up(stop - x, GROUP));
        sample_run(self, out, &run, x, y, start - x, stop - x);
      }
    }
}

// Locates `rows` rows of `count` points from (x, y) on, one after the other in a run.
static void locate_rows(const sampler *self, points *run, int64_t x, int64_t y, int rows,
                        int count) {
  run->at_edge = run->blank = 0, run->ahead = (lookahead){0};
  for (int at = 0; at < rows * count; at += count) {
    points row;
    locate_run(self, &row, x, y++, count);
    memcpy(run->offset + at, row.offset, count * sizeof(int32_t));
    for (int axis = 0; axis < 2; axis++) {
      memcpy(run->index[axis] + at, row.index[axis], count * sizeof(int32_t));
      if (self->how == SPLIT_DOUBLE)
        memcpy(run->long_fraction[axis] + at, row.long_fraction[axis], count * sizeof(double));
      else
        memcpy(run->fraction[axis] + at, row.fraction[axis], count * sizeof(int32_t));
    }
    run->at_edge |= row.at_edge << at / GROUP;
    run->blank |= (row.blank & ((UINT64_C(1) << count / GROUP) - 1)) << at / GROUP;
  }
}

PC_FUNCTION(sample_shared, const sampler *self, const pc_view *result, const pc_window *window,
            shared_points *shared) {
  const int64_t x = window->start[1] / GROUP * GROUP, size = self->source.pixel_size;
  const int first = window->start[1] - x, end = window->stop[1] - x;
  const int count = pc_round_up(end, GROUP), most = RUN / count;
  const bool dense = end - first == count && result->stride[0] == count * size;
  points *run = shared->runs;
  for (int64_t y = window->start[0]; y < window->stop[0]; y += most, run++) {
    const int rows = pc_min(most, window->stop[0] - y);
    if (!shared->located)
      locate_rows(self, run, x, y, rows, count);
    char *out = (char *)pc_row(result, y) + window->start[1] * size;
    if (dense && !run->at_edge) // only a point at an edge asks where it is
      sample_run(self, out, run, x, y, 0, rows * count);
    else
      for (int row = 0, at = 0; row < rows; row++, at += count, out += result->stride[0])
        sample_run(self, out, run, x - at, y + row, at + first, at + end);
  }
  shared->located = true;
}

void sample_window(const pc_job *job, const pc_window *window, const locator *where) {
  const int64_t pixels =
      (window->stop[0] - window->start[0]) * (window->stop[1] - window->start[1]);
  if (!pixels)
    return;
  const sampler self = sampler_for(job, where, pixels);
  shared_points *shared = shared_bytes(job) ? job->scratch : NULL;
  if (shared && only_source_changed(job))
    return sample_shared(&self, job->out[0], window, shared);
  if (shared)
    shared->located = false;
  sample_tiles(&self, job->out[0], window);
}

void prepare_sampling(const pc_job *job, pc_needs *needs) {
  needs->scratch = shared_bytes(job) + FRAME_GROUPS * group_bytes(job) + frame_bytes(job);
}
