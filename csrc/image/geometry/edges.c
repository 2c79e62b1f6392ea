// Points that need a border. Most can be moved to where the same neighbours lie side by side. The
// others have theirs copied into a small patch, so that all go through the same arithmetic.
#include <math.h>

#include "image/geometry/sampler.h"

enum { OUTSIDE = -1 };

// For each axis and point of a group, the index of its first and second neighbour, or OUTSIDE.
typedef struct {
  int32_t index[2][2][GROUP];
} neighbours;

static folding folding_of(int32_t length, pc_border border) {
  const int32_t period = border == PC_WRAP      ? pc_max(length, 1)
                         : border == PC_REFLECT ? pc_max(2 * length, 1)
                                                : pc_max(2 * length - 2, 1);
  const int32_t mirror = border == PC_WRAP ? 2 * period : period - (border == PC_REFLECT);
  return (folding){length, period, mirror, 1.0f / period};
}

void survey_edges(sampler *self, const pc_view *image) {
  const int64_t stride = self->source.stride, size = self->source.pixel_size;
  const int64_t width = image->shape[1], height = image->shape[0];
  const int64_t loaded = self->mixing.bytes_loaded,
                last_y = height - 1 - (self->how != SPLIT_NEAREST);
  self->axes[0] = folding_of(width, self->border), self->axes[1] = folding_of(height, self->border);
  // Without an interior, every point goes through a patch, and so through 64-bit offsets.
  const bool fits = pc_max(stride, -stride) <= (INT32_MAX - width * size) / pc_max(height, 1);
  self->inner =
      (interior){{fits ? width - pc_divide_up(loaded, size) : -1, last_y}, size, fits ? stride : 0};
  const bool dense = fits && stride == width * size; // so a load may run on into the next row
  self->last_x = dense ? INT32_MAX : self->inner.last[0];
  self->last_offset = dense ? (last_y + 1) * stride - loaded : INT32_MAX;
}

PC_INLINE vint beyond(vint index, int32_t low, int32_t high) {
  return v_or(i32_gt(i32_splat(low), index), i32_gt(index, i32_splat(high)));
}

typedef struct {
  vint first, second;
} pair;

// `pc_border_index` of an index up to MAX_SIDE away, and of the next.
PC_INLINE pair fold(vint index, folding axis, pc_border border) {
  const vint one = i32_splat(1), last = i32_splat(axis.length - 1), next = i32_add(index, one);
  if (border == PC_CONSTANT)
    return (pair){v_or(index, beyond(index, 0, axis.length - 1)),
                  v_or(next, beyond(next, 0, axis.length - 1))};
  if (border == PC_REPLICATE)
    return (pair){i32_min(i32_max(index, v_zero()), last), i32_min(i32_max(next, v_zero()), last)};
  // The quotient is further from a tie than float32 errs.
  const vint period = i32_splat(axis.period), mirror = i32_splat(axis.mirror);
  const vf32 centred = f32_add(f32_from_i32(index), f32_splat(0.5f - 0.5f * axis.period));
  const vint turns = i32_round_f32(f32_mul(centred, f32_splat(axis.per_index)));
  const vint phase = i32_sub(index, i32_mul(turns, period)), later = i32_add(phase, one);
  const vint then = v_clear(later, i32_eq(later, period));
  return (pair){i32_min(phase, i32_sub(mirror, phase)), i32_min(then, i32_sub(mirror, then))};
}

// Clamps points to the frame, where they read the border value that they would read further out.
PC_INLINE void move_onto_frame(const sampler *self, points *run, int start) {
  for (int i = start; i < start + GROUP; i += I32_LANES) {
    vint at[2];
    for (int axis = 0; axis < 2; axis++)
      at[axis] = i32_min(i32_max(v_load(run->index[axis] + i), i32_splat(-FRAME)),
                         i32_splat(self->axes[axis].length));
    v_store(run->offset + i, offsets_of(at[0], at[1], &self->inner));
  }
}

PC_INLINE bool wholly_outside(const sampler *self, const points *run, int start) {
  const int32_t low = self->how == SPLIT_NEAREST ? 0 : -1;
  vint outside = i32_splat(-1);
  for (int i = start; i < start + GROUP; i += I32_LANES)
    outside =
        v_and(outside, v_or(beyond(v_load(run->index[0] + i), low, self->axes[0].length - 1),
                            beyond(v_load(run->index[1] + i), low, self->axes[1].length - 1)));
  return !v_any(v_not(outside));
}

// Moves points to where their neighbours are, if all have them side by side in either order.
PC_INLINE bool move_inside(const sampler *self, points *run, int start, split how) {
  vint stays = v_zero(), falls[2][GROUP / I32_LANES];
  for (int i = 0; i < GROUP; i += I32_LANES) {
    vint at[2];
    for (int axis = 0; axis < 2; axis++) {
      const vint index = v_load(run->index[axis] + start + i);
      const pair near = fold(index, self->axes[axis], self->border);
      const vint step = i32_sub(near.second, near.first);
      at[axis] = how == SPLIT_NEAREST ? near.first : i32_min(near.first, near.second);
      falls[axis][i / I32_LANES] = i32_sign(step);
      stays = v_or(stays, beyond(index, -MAX_SIDE, MAX_SIDE));
      if (how != SPLIT_NEAREST)
        stays = v_or(stays, i32_sub(i32_abs(step), i32_splat(1)));
    }
    const vint offsets = offsets_of(at[0], at[1], &self->inner);
    v_store(run->offset + start + i, offsets);
    stays = v_or(stays, v_or(i32_gt(at[0], i32_splat(self->last_x)),
                             i32_gt(offsets, i32_splat(self->last_offset))));
  }
  if (v_any(stays))
    return false;
  for (int i = 0; i < GROUP && how != SPLIT_NEAREST; i += I32_LANES) {
    int32_t *across = run->fraction[0] + start + i, *down = run->fraction[1] + start + i;
    const vint rest = i32_sub(i32_splat(1 << FRACTION_BITS), v_load(across));
    v_store(across, v_select(falls[0][i / I32_LANES], rest, v_load(across)));
    v_store(down, v_or(v_load(down), v_and(falls[1][i / I32_LANES], i32_splat(UPWARDS))));
  }
  return true;
}

void settle_edges(const sampler *self, points *run) {
  uint64_t moved = 0, blank = 0;
  for (uint64_t left = run->at_edge; left; left &= left - 1) {
    const int group = __builtin_ctzll(left), start = group * GROUP;
    if (self->framed)
      move_onto_frame(self, run, start), moved = UINT64_MAX;
    else if (self->border == PC_CONSTANT)
      blank |= (uint64_t)wholly_outside(self, run, start) << group;
    else if (self->how == SPLIT_NEAREST)
      moved |= (uint64_t)move_inside(self, run, start, SPLIT_NEAREST) << group;
    else if (self->how == SPLIT_FIXED && self->border != PC_REPLICATE)
      moved |= (uint64_t)move_inside(self, run, start, SPLIT_FIXED) << group;
  }
  run->at_edge &= ~(moved | blank), run->blank |= blank;
}

// Splits a finite coordinate that `fold` cannot handle, as point i. Returns its index.
static int64_t split_far(const sampler *self, points *run, int i, int axis, double at) {
  if (fabs(at) > 0x1p40)
    at = self->border == PC_REPLICATE ? copysign(0x1p40, at) : fmod(at, self->axes[axis].period);
  if (self->how == SPLIT_DOUBLE) {
    run->long_fraction[axis][i] = at - floor(at);
    return floor(at);
  }
  if (self->how == SPLIT_SINGLE) {
    at = at + FRACTION_ROUNDER - FRACTION_ROUNDER;
    memcpy(&run->fraction[axis][i], &(float){at - floor(at)}, sizeof(float));
    return floor(at);
  }
  const int64_t rounded = nearbyint(at * scale_of(self->how));
  run->fraction[axis][i] = rounded & ((1 << FRACTION_BITS) - 1);
  return self->how == SPLIT_FIXED ? rounded >> FRACTION_BITS : rounded;
}

PC_INLINE void find_neighbours(const sampler *self, points *run, int start, int64_t x, int64_t y,
                               int axis, int32_t found[2][GROUP]) {
  const int32_t *indices = run->index[axis] + start;
  vint far = v_zero();
  for (int i = 0; i < GROUP; i += I32_LANES) {
    const vint index = v_load(indices + i);
    const pair near = fold(index, self->axes[axis], self->border);
    v_store(found[0] + i, near.first), v_store(found[1] + i, near.second);
    far = v_or(far, beyond(index, -MAX_SIDE, MAX_SIDE));
  }
  if (self->border == PC_CONSTANT || !v_any(far))
    return;
  for (int i = 0; i < GROUP; i++) {
    if (indices[i] >= -MAX_SIDE && indices[i] <= MAX_SIDE)
      continue;
    const double at = self->where->coordinate(self->where->context, x + i, y, axis);
    found[0][i] = found[1][i] = OUTSIDE;
    if (isfinite(at)) {
      const int64_t index = split_far(self, run, start + i, axis, at);
      for (int k = 0; k < 2; k++)
        found[k][i] = pc_border_index(index + k, self->axes[axis].length, self->border);
    }
  }
}

// Sets a fraction to 0 where both neighbours are the same pixel or the border value. Mixing a float
// with itself may change it by rounding, and the fraction of an infinite coordinate is NaN.
PC_INLINE void drop_idle_fractions(points *run, int start, const neighbours *near, split how) {
  for (int i = 0; i < GROUP; i += I32_LANES) {
    vint same[2], blank = v_zero();
    for (int axis = 0; axis < 2; axis++) {
      const vint first = v_load(near->index[axis][0] + i);
      same[axis] = i32_eq(first, v_load(near->index[axis][1] + i));
      blank = v_or(blank, v_and(same[axis], i32_sign(first)));
    }
    for (int axis = 0; axis < 2; axis++) {
      const vint idle = v_or(same[axis], blank);
      int32_t *fraction = run->fraction[axis] + start + i;
      if (how == SPLIT_SINGLE)
        v_store(fraction, v_clear(v_load(fraction), idle));
      for (int k = 0; k < 2 && how == SPLIT_DOUBLE; k++) {
        double *half = run->long_fraction[axis] + start + i + k * F64_LANES;
        const vf64 masks = k ? f64_from_i32_high(idle) : f64_from_i32_low(idle);
        v_store(half, v_and(v_load(half), f64_eq(masks, f64_splat(0))));
      }
    }
  }
}

// Copies `side` by `side` neighbours of each point, side by side.
PC_INLINE void copy_pixels(char *restrict patch, const sampler *self, const neighbours *near,
                           int side, int64_t size, bool is_usual) {
  const raster source = self->source;
  for (int down = 0; down < side; down++)
    for (int i = 0; i < GROUP; i++) {
      const int64_t y = near->index[1][down][i];
      for (int across = 0; across < side; across++, patch += size) {
        const int64_t x = near->index[0][across][i];
        const char *pixel =
            (x | y) < 0 ? self->blank : source.origin + (y * source.stride + x * size);
        if (is_usual)
          memcpy(patch, pixel, size);
        else
          copy_short(patch, pixel, size);
      }
    }
}

PC_INLINE void copy_neighbours(char *patch, const sampler *self, const neighbours *near, int side) {
  switch (self->source.pixel_size) {
  case 1:
    return copy_pixels(patch, self, near, side, 1, true);
  case 2:
    return copy_pixels(patch, self, near, side, 2, true);
  case 3:
    return copy_pixels(patch, self, near, side, 3, true);
  case 4:
    return copy_pixels(patch, self, near, side, 4, true);
  case 8:
    return copy_pixels(patch, self, near, side, 8, true);
  case 12:
    return copy_pixels(patch, self, near, side, 12, true);
  case 16:
    return copy_pixels(patch, self, near, side, 16, true);
  default:
    return copy_pixels(patch, self, near, side, self->source.pixel_size, false);
  }
}

void sample_edge(const sampler *self, char *out, points *run, int start, int64_t x, int64_t y) {
  const int size = self->source.pixel_size;
  neighbours near;
  for (int axis = 0; axis < 2; axis++)
    find_neighbours(self, run, start, x, y, axis, near.index[axis]);
  if (self->how == SPLIT_NEAREST)
    return copy_neighbours(out, self, &near, 1);
  if (has_float_fractions(self->how))
    drop_idle_fractions(run, start, &near, self->how);
  copy_neighbours(self->patch, self, &near, 2);
  for (int i = 0; i < GROUP; i++)
    run->offset[start + i] = 2 * i * size;
  const raster patch = {self->patch, 2 * GROUP * size, size, self->source.dtype};
  self->mixing.interpolate(out, &patch, run, start, start + GROUP);
}
