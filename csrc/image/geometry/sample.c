// The driver of remap and the warps.
#include <math.h>

#include "image/geometry/fill.h"
#include "image/geometry/sampler.h"

// Working down tiles keeps a turned source in the cache, as long as it is fetched in time.
enum { TILE_ROWS = 96, SOURCE_ROWS_AHEAD = 4, OUTPUT_ROWS_AHEAD = 2 };

enum { MOST_FRAMED_BYTES = 256 << 10 };

// The scratch holds a group of the border value, a spare group, the patch, and any framed copy.
enum { BLANK_GROUP, SPARE_GROUP, PATCH_GROUPS, FRAME_GROUPS = PATCH_GROUPS + 5 };

PC_INLINE int64_t group_bytes(const pc_job *job) {
  return GROUP * (int64_t)pc_pixel_size(job->in[SOURCE]);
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
  for (int64_t block = 0; block < each; block += BLOCK) {
    const vint part = v_load_block(self->blank + block);
    for (int64_t at = 0; at < bytes; at += each)
      v_store_block(out + at + block, part);
  }
}

static void copy_into_frame(sampler *self, const pc_view *source, char *frame) {
  const int64_t stride = frame_stride(source), size = pc_pixel_size(source);
  const int64_t margin = FRAME * (stride + size), row_bytes = source->shape[1] * size;
  char *row = frame + margin;
  self->source.origin = row, self->source.stride = stride;
  fill_blank(self, frame, margin);
  for (int64_t y = 0; y < source->shape[0]; y++, row += stride) {
    copy_short(row, pc_row(source, y), row_bytes);
    copy_short(row + row_bytes, self->blank, 2 * FRAME * size);
  }
  fill_blank(self, row, FRAME * (stride - size));
}

// The first pixel after `start` whose group lies in another kind of place, or at an edge.
PC_INLINE int end_of_stretch(const points *run, unsigned start) {
  const uint64_t at_edge = run->at_edge >> start / GROUP, blank = run->blank >> start / GROUP;
  const uint64_t others = at_edge | at_edge << 1 | (blank & 1 ? ~blank : blank);
  return start + GROUP * __builtin_ctzll((others & ~UINT64_C(1)) | UINT64_C(1) << RUN / GROUP);
}

// Pixels `first` to `end` of the run from (x, y). A group that sticks out of them goes to `spare`.
PC_FUNCTION(sample_run, const sampler *self, char *out, char *spare, points *run, int64_t x,
            int64_t y, int first, int end) {
  const int64_t size = self->source.pixel_size;
  for (int at = first, stop; at < end; out += (stop - at) * size, at = stop) {
    const int group = (unsigned)at / GROUP, start = group * GROUP;
    const bool sticks_out = at > start || end < start + GROUP;
    stop = sticks_out ? start + GROUP : pc_min(end_of_stretch(run, start), end & -GROUP);
    char *to = sticks_out ? spare : out;
    if (run->at_edge >> group & 1)
      sample_edge(self, to, run, start, x + start, y);
    else if (run->blank >> group & 1)
      fill_blank(self, to, (stop - start) * size);
    else
      self->mixing.interpolate(to, &self->source, run, start, stop);
    if (sticks_out) {
      stop = pc_min(stop, end);
      copy_short(out, spare + (at - start) * size, (stop - at) * size);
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

static sampler sampler_for(const pc_job *job, const locator *where, int64_t points_wanted) {
  const pc_view *source = job->in[SOURCE];
  const int size = pc_pixel_size(source);
  const int64_t each = group_bytes(job), framed = frame_bytes(job);
  char *scratch = job->scratch;
  sampler self = {.source = {pc_row(source, 0), source->stride[0], size, source->dtype},
                  .where = where,
                  .mixing = method_for(source->dtype, size, split_of(job)),
                  .how = split_of(job),
                  .border = ((const sample_params *)job->params)->border,
                  .framed = framed && framed <= 8 * points_wanted,
                  .blank = scratch + BLANK_GROUP * each,
                  .patch = scratch + PATCH_GROUPS * each};
  fill(scratch + BLANK_GROUP * each, job->in[job->inputs - 1]->data, size, each);
  if (self.framed)
    copy_into_frame(&self, source, scratch + FRAME_GROUPS * each);
  survey_edges(&self, source);
  return self;
}

void sample_window(const pc_job *job, const pc_window *window, const locator *where) {
  const int64_t left = window->start[1], right = window->stop[1];
  const sampler self =
      sampler_for(job, where, (right - left) * (window->stop[0] - window->start[0]));
  char *spare = (char *)job->scratch + SPARE_GROUP * group_bytes(job);
  points run;
  run.out_ahead = OUTPUT_ROWS_AHEAD * job->out[0]->stride[0];
  for (int64_t top = window->start[0]; top < window->stop[0]; top += TILE_ROWS)
    for (int64_t x = left / GROUP * GROUP; x < right; x += RUN) {
      const int64_t start = pc_max(x, left), stop = pc_min(x + RUN, right);
      run.ahead = bytes_ahead(&self, (start + stop) / 2, top, window->stop[0]);
      for (int64_t y = top; y < pc_min(top + TILE_ROWS, window->stop[0]); y++) {
        char *out = (char *)pc_row(job->out[0], y) + start * self.source.pixel_size;
        run.blank = 0;
        where->locate(where->context, &run, x, y, pc_round_up(stop - x, GROUP), &self.inner,
                      self.how);
        if (run.at_edge)
          settle_edges(&self, &run);
        sample_run(&self, out, spare, &run, x, y, start - x, stop - x);
      }
    }
}

void prepare_sampling(const pc_job *job, pc_needs *needs) {
  needs->scratch = FRAME_GROUPS * group_bytes(job) + frame_bytes(job);
}
