// The driver of remap and warp_affine. Groups of points that touch an edge have their neighbours
// copied into a small patch, so that they go through the same arithmetic as all others.
#include "image/geometry/sample.h"

#include <math.h>

#include "image/geometry/frame.h"

enum { MAX_PIXEL_SIZE = 16, OUTSIDE = -1 };

// Working down tiles keeps a turned source in the cache, as long as it is fetched in time.
enum { TILE_ROWS = 96, SOURCE_ROWS_AHEAD = 4, OUTPUT_ROWS_AHEAD = 2 };

typedef struct {
  const pc_view *source;
  const locator *where;
  interpolator *interpolate;
  split how;
  pc_border border;
  int pixel_size;
  int32_t length[2];
  const char *origin; // the first pixel of the source, or of its framed copy
  int64_t stride;
  bool framed;
  char blank[VECTOR_BYTES]; // the border value, repeated
} sampler;

// For each axis and point of a group, the index of its first and second neighbour, or OUTSIDE.
typedef struct {
  int32_t index[2][2][GROUP];
} neighbours;

static interior interior_of(const sampler *self) {
  const int64_t stride = self->stride, size = self->pixel_size;
  const int64_t width = self->length[0], height = self->length[1];
  // Without an interior, every point goes through a patch, and so through 64-bit offsets.
  const bool fits = pc_max(stride, -stride) <= (INT32_MAX - width * size) / pc_max(height, 1);
  return (interior){{fits ? width - pc_divide_up(bytes_loaded(size, self->how), size) : -1,
                     height - 1 - (self->how != SPLIT_NEAREST)},
                    size,
                    fits ? stride : 0};
}

PC_INLINE vint beyond(vint index, int32_t low, int32_t high) {
  return v_or(i32_gt(i32_splat(low), index), i32_gt(index, i32_splat(high)));
}

PC_INLINE bool wholly_outside(const sampler *self, const points *run, int start) {
  const int32_t low = self->how == SPLIT_NEAREST ? 0 : -1;
  vint outside = i32_splat(-1);
  for (int i = start; i < start + GROUP; i += I32_LANES)
    outside = v_and(outside, v_or(beyond(v_load(run->index[0] + i), low, self->length[0] - 1),
                                  beyond(v_load(run->index[1] + i), low, self->length[1] - 1)));
  return !v_any(v_not(outside));
}

// `pc_border_index` for indices that need one reflection at most.
PC_INLINE vint fold(vint index, int32_t last, pc_border border) {
  if (border == PC_CONSTANT)
    return v_or(index, beyond(index, 0, last));
  if (border == PC_REPLICATE)
    return i32_min(i32_max(index, v_zero()), i32_splat(last));
  return i32_min(i32_abs(index), i32_sub(i32_splat(2 * last), i32_abs(index)));
}

// Splits a coordinate that `fold` cannot handle. Returns whether it is finite.
static bool split_far(const sampler *self, double at, int axis, int64_t *index, int32_t *fraction) {
  if (!isfinite(at))
    return false;
  if (fabs(at) > 0x1p40)
    at = self->border == PC_REPLICATE ? copysign(0x1p40, at)
                                      : fmod(at, 2 * pc_max(self->length[axis] - 1, 1));
  if (self->how == SPLIT_REAL) {
    at = at + FRACTION_ROUNDER - FRACTION_ROUNDER;
    *index = floor(at);
    memcpy(fraction, &(float){at - floor(at)}, sizeof(float));
  } else {
    const int64_t rounded = nearbyint(at * scale_of(self->how));
    *index = self->how == SPLIT_FIXED ? rounded >> FRACTION_BITS : rounded;
    *fraction = rounded & ((1 << FRACTION_BITS) - 1);
  }
  return true;
}

// The group starts at pixel `start` of the run, which is (x, y) of the output.
PC_INLINE void find_neighbours(const sampler *self, points *run, int start, int64_t x, int64_t y,
                               int axis, int32_t found[2][GROUP]) {
  const pc_border border = self->border;
  const int32_t last = self->length[axis] - 1, *indices = run->index[axis] + start;
  const int32_t reach = border == PC_REPLICATE ? MAX_SIDE : 2 * last - 1;
  vint far = v_zero();
  for (int i = 0; i < GROUP; i += I32_LANES) {
    const vint index = v_load(indices + i);
    v_store(found[0] + i, fold(index, last, border));
    v_store(found[1] + i, fold(i32_add(index, i32_splat(1)), last, border));
    far = v_or(far, beyond(index, -reach, reach));
  }
  if (border == PC_CONSTANT || !v_any(far))
    return;
  for (int i = 0; i < GROUP; i++) {
    if (indices[i] >= -reach && indices[i] <= reach)
      continue;
    const double at = self->where->coordinate(self->where->context, x + i, y, axis);
    int64_t index;
    const bool finite = split_far(self, at, axis, &index, run->fraction[axis] + start + i);
    for (int k = 0; k < 2; k++)
      found[k][i] = finite ? pc_border_index(index + k, last + 1, border) : OUTSIDE;
  }
}

// Sets a fraction to 0 where both neighbours are the same pixel or the border value. Mixing a float
// with itself may change it by rounding, and the fraction of an infinite coordinate is NaN.
PC_INLINE void drop_idle_fractions(points *run, int start, const neighbours *near) {
  for (int i = 0; i < GROUP; i += I32_LANES) {
    vint same[2], blank = v_zero();
    for (int axis = 0; axis < 2; axis++) {
      const vint first = v_load(near->index[axis][0] + i);
      same[axis] = i32_eq(first, v_load(near->index[axis][1] + i));
      blank = v_or(blank, v_and(same[axis], i32_sign(first)));
    }
    for (int axis = 0; axis < 2; axis++) {
      int32_t *fraction = run->fraction[axis] + start + i;
      v_store(fraction, v_clear(v_load(fraction), v_or(same[axis], blank)));
    }
  }
}

// Copies `side` by `side` neighbours of each point, side by side.
PC_INLINE void copy_pixels(char *restrict patch, int64_t stride, const sampler *self,
                           const neighbours *near, int side, int size) {
  for (int down = 0; down < side; down++)
    for (int i = 0; i < GROUP; i++) {
      const int64_t y = near->index[1][down][i];
      for (int across = 0; across < side; across++) {
        const int64_t x = near->index[0][across][i];
        const char *pixel = (x | y) < 0 ? self->blank : (char *)pc_row(self->source, y) + x * size;
        memcpy(patch + down * stride + (i * side + across) * size, pixel, size);
      }
    }
}

PC_INLINE void copy_neighbours(char *patch, int64_t stride, const sampler *self,
                               const neighbours *near, int side) {
  switch (self->pixel_size) {
  case 1:
    copy_pixels(patch, stride, self, near, side, 1);
    break;
  case 2:
    copy_pixels(patch, stride, self, near, side, 2);
    break;
  case 3:
    copy_pixels(patch, stride, self, near, side, 3);
    break;
  case 4:
    copy_pixels(patch, stride, self, near, side, 4);
    break;
  case 8:
    copy_pixels(patch, stride, self, near, side, 8);
    break;
  case 12:
    copy_pixels(patch, stride, self, near, side, 12);
    break;
  default:
    copy_pixels(patch, stride, self, near, side, 16);
  }
}

PC_FUNCTION(sample_edge, const sampler *self, char *out, points *run, int start, int64_t x,
            int64_t y) {
  const int size = self->pixel_size;
  neighbours near;
  for (int axis = 0; axis < 2; axis++)
    find_neighbours(self, run, start, x, y, axis, near.index[axis]);
  if (self->how == SPLIT_NEAREST) {
    copy_neighbours(out + start * size, 0, self, &near, 1);
    return;
  }
  if (self->how == SPLIT_REAL)
    drop_idle_fractions(run, start, &near);
  char patch[2][2 * GROUP * MAX_PIXEL_SIZE];
  copy_neighbours((char *)patch, sizeof *patch, self, &near, 2);
  for (int i = 0; i < GROUP; i++)
    run->offset[start + i] = 2 * i * size;
  self->interpolate(out, (char *)patch, sizeof *patch, run, start, start + GROUP, size);
}

// Clamps points to the frame of frame.h, where they read the border value that they would read
// further out.
PC_INLINE void move_onto_frame(const sampler *self, points *run, int start) {
  for (int i = start; i < start + GROUP; i += I32_LANES) {
    vint at[2];
    for (int axis = 0; axis < 2; axis++)
      at[axis] = i32_min(i32_max(v_load(run->index[axis] + i), i32_splat(-FRAME)),
                         i32_splat(self->length[axis]));
    v_store(run->offset + i, i32_add(i32_mul(at[0], i32_splat(self->pixel_size)),
                                     i32_mul(at[1], i32_splat(self->stride))));
  }
}

// The first pixel after `start` whose group lies in another kind of place.
PC_INLINE int end_of_stretch(const points *run, unsigned start, unsigned count) {
  const uint64_t same = run->place[start / GROUP] * UINT64_C(0x0101010101010101);
  for (; start < count; start += 8 * GROUP) {
    const uint64_t other = load64((const char *)run->place + start / GROUP) ^ same;
    if (other)
      return pc_min(start + __builtin_ctzll(other) / 8 * GROUP, count);
  }
  return count;
}

PC_FUNCTION(sample_run, const sampler *self, char *out, points *run, int64_t x, int64_t y,
            int count) {
  const int size = self->pixel_size;
  for (int start = 0, stop; start < count; start = stop) {
    const uint8_t place = run->place[start / GROUP];
    stop = place == AT_EDGE ? start + GROUP : end_of_stretch(run, start, count);
    if (place == INTERIOR || (place == AT_EDGE && self->framed)) {
      if (place == AT_EDGE)
        move_onto_frame(self, run, start);
      self->interpolate(out, self->origin, self->stride, run, start, stop, size);
    } else if (place == BLANK ||
               (self->border == PC_CONSTANT && wholly_outside(self, run, start))) {
      for (int at = start * size; at < stop * size; at += BLOCK)
        memcpy(out + at, self->blank, BLOCK);
    } else {
      sample_edge(self, out, run, start, x + start, y);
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
    moved[axis] = fabs(by) < self->length[axis] ? by + copysign(0.5, by) : 0;
  }
  return moved[0] * self->pixel_size + moved[1] * self->stride;
}

void sample_window(const pc_job *job, const pc_window *window, const locator *where) {
  const pc_view *source = job->in[SOURCE];
  const sample_params *params = job->params;
  const split how = split_of(job);
  const int size = pc_pixel_size(source);
  sampler self = {source,
                  where,
                  choose_interpolator(how),
                  how,
                  params->border,
                  size,
                  {source->shape[1], source->shape[0]},
                  pc_row(source, 0),
                  source->stride[0]};
  const vint blank = source->dtype == PC_U8 ? u8_splat(params->border_value)
                                            : f32_bits(f32_splat(params->border_value));
  v_store(self.blank, blank);
  const int64_t left = window->start[1], right = window->stop[1];
  self.framed = frame_pays(job, (right - left) * (window->stop[0] - window->start[0]));
  if (self.framed) {
    self.origin = copy_into_frame(job, blank);
    self.stride = frame_stride(source);
  }
  const interior inner = interior_of(&self);
  points run;
  memset(run.place, BLANK, sizeof run.place);
  run.out_ahead = OUTPUT_ROWS_AHEAD * job->out[0]->stride[0];
  char spare[RUN * MAX_PIXEL_SIZE]; // for a run whose groups stick out of the window
  for (int64_t top = window->start[0]; top < window->stop[0]; top += TILE_ROWS)
    for (int64_t x = left / GROUP * GROUP; x < right; x += RUN) {
      const int64_t start = pc_max(x, left), stop = pc_min(x + RUN, right);
      const int count = pc_round_up(stop - x, GROUP);
      const bool whole = stop - start == count;
      run.ahead = bytes_ahead(&self, (start + stop) / 2, top, window->stop[0]);
      for (int64_t y = top; y < pc_min(top + TILE_ROWS, window->stop[0]); y++) {
        char *out = (char *)pc_row(job->out[0], y) + start * size;
        where->locate(where->context, &run, x, y, count, &inner, how);
        sample_run(&self, whole ? out : spare, &run, x, y, count);
        if (!whole)
          memcpy(out, spare + (start - x) * size, (stop - start) * size);
      }
    }
}

void prepare_sampling(const pc_job *job, pc_needs *needs) { needs->scratch = frame_bytes(job); }
