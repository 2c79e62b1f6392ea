// Points from the inverse of a 2x3 matrix, in unfused float64 arithmetic.
#include <math.h>

#include "image/geometry/sample.h"

enum { MATRIX = FIRST_OWN_INPUT };

// Output pixel (x, y) lies at `per_x * x + (per_y * y + origin)` along an axis of the source.
typedef struct {
  double per_x, per_y, origin;
} projection;

static double entry(const pc_view *matrix, int row, int column) {
  const void *at = (char *)pc_row(matrix, row) + column * matrix->stride[1];
  switch (matrix->dtype) {
  case PC_U8:
    return *(const uint8_t *)at;
  case PC_I8:
    return *(const int8_t *)at;
  case PC_U16:
    return *(const uint16_t *)at;
  case PC_I16:
    return *(const int16_t *)at;
  case PC_U32:
    return *(const uint32_t *)at;
  case PC_I32:
    return *(const int32_t *)at;
  case PC_U64:
    return *(const uint64_t *)at;
  case PC_I64:
    return *(const int64_t *)at;
  case PC_F32:
    return *(const float *)at;
  default:
    return *(const double *)at;
  }
}

// The cosine or sine of a quarter turn misses 0 by the rounding of its angle. This drops such
// entries, and takes the error that they left in a shift out of a whole or half pixel.
static void straighten(double rows[2][3], double side) {
  const int major = fabs(rows[0][1]) > fabs(rows[0][0]); // of the first row, and not of the second
  const double slant =
      fabs(rows[0][!major] / rows[0][major]) + fabs(rows[1][major] / rows[1][!major]);
  if (!(slant <= 0x1p-20))
    return;
  for (int k = 0; k < 2; k++) {
    const double shift = nearbyint(2 * rows[k][2]) / 2;
    const double extent = fabs(rows[k][major ^ k]) * side + fabs(shift);
    if (fabs(rows[k][2] - shift) <= fmin(64 * slant, 0x1p-20) * extent)
      rows[k][2] = shift;
    rows[k][major == k] = 0;
  }
}

// Without a usable inverse, every point is infinitely far away. No coordinate is ever NaN.
static void invert(const pc_job *job, projection inverse[2]) {
  double rows[2][3];
  for (int row = 0; row < 2; row++)
    for (int column = 0; column < 3; column++)
      rows[row][column] = entry(job->in[MATRIX], row, column);
  straighten(rows, pc_max(job->in[SOURCE]->shape[0], job->in[SOURCE]->shape[1]));
  const double a = rows[0][0], b = rows[0][1], right = rows[0][2];
  const double c = rows[1][0], d = rows[1][1], down = rows[1][2];
  const double bias = split_of(job) == SPLIT_NEAREST ? TIE_BREAKER : 0;
  const double determinant = a * d - b * c;
  inverse[0] = (projection){d / determinant, -b / determinant};
  inverse[1] = (projection){-c / determinant, a / determinant};
  double total = 0;
  for (projection *axis = inverse; axis < inverse + 2; axis++) {
    axis->origin = bias - (axis->per_x * right + axis->per_y * down);
    total += fabs(axis->per_x) + fabs(axis->per_y) + fabs(axis->origin);
  }
  if (!(total < 1e280) || !isfinite(determinant))
    inverse[0] = inverse[1] = (projection){0, 0, INFINITY};
}

// The columns of the output between two numbers.
typedef struct {
  double start, stop;
} columns;

typedef struct {
  projection inverse[2];
  double per_pixel[2]; // 1 / per_x
  bool tame;           // coordinates are small enough for `narrow` to be right within its margin
  int32_t length[2];   // of the source
  bool blank_outside;  // the border is constant
  int64_t tabled;      // the first column of `table`, or -1
  // `per_x * x`, shuffled so that `round_near` gives its results in memory order.
  _Alignas(PC_ALIGNMENT) double table[2][RUN];
} warp;

static double projected_coordinate(const void *context, int64_t x, int64_t y, int axis) {
  const projection *along = ((const warp *)context)->inverse + axis;
  return along->per_x * x + (along->per_y * y + along->origin);
}

// Keeps the columns whose coordinate is from `low` to `high`, given the coordinate of column 0.
PC_INLINE void narrow(columns *kept, double row, double per_pixel, double low, double high) {
  const double from = ((per_pixel > 0 ? low : high) - row) * per_pixel;
  const double to = ((per_pixel > 0 ? high : low) - row) * per_pixel;
  kept->start = from > kept->start ? from : kept->start;
  kept->stop = to < kept->stop ? to : kept->stop;
}

// Which group of a run holds a column, from 0 to `groups`.
PC_INLINE int group_at(double column, int64_t x, int groups) {
  const double group = (column - x) * (1.0 / GROUP);
  return group < 0 ? 0 : group > groups ? groups : (int)group;
}

PC_INLINE coordinates project(vf64 per_x, vf64 row, const vf64 xs[2], split how) {
  vf64 low = f64_add(f64_mul(per_x, xs[0]), row);
  vf64 high = f64_add(f64_mul(per_x, xs[1]), row);
  if (how != SPLIT_REAL)
    return split_rounded(i32_round_f64(low, high), how);
  const vf64 rounder = f64_splat(FRACTION_ROUNDER);
  low = f64_sub(f64_add(low, rounder), rounder), high = f64_sub(f64_add(high, rounder), rounder);
  const vf64 whole[2] = {f64_floor(low), f64_floor(high)};
  return (coordinates){i32_round_f64(whole[0], whole[1]),
                       f32_bits(f32_from_f64(f64_sub(low, whole[0]), f64_sub(high, whole[1])))};
}

// Groups `start` to `stop` of the run from column x, wherever they lie.
PC_INLINE void project_anywhere(const warp *self, points *run, int64_t x, const double row[2],
                                int start, int stop, interior inner, split how) {
  static const double lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  vf64 per_x[2], rows[2], xs[2];
  for (int k = 0; k < 2; k++) {
    per_x[k] = f64_splat(self->inverse[k].per_x * scale_of(how));
    rows[k] = f64_splat(row[k] * scale_of(how));
    xs[k] = f64_add(f64_splat(x + start * GROUP), f64_load(lanes + k * F64_LANES));
  }
  for (int group = start; group < stop; group++) {
    vint edge = v_zero();
    for (int i = 0; i < GROUP; i += I32_LANES) {
      edge = v_or(edge, record(run, group * GROUP + i, project(per_x[0], rows[0], xs, how),
                               project(per_x[1], rows[1], xs, how), &inner, how));
      for (int k = 0; k < 2; k++)
        xs[k] = f64_add(xs[k], f64_splat(I32_LANES));
    }
    run->place[group] = place_of(edge);
  }
}

static void make_table(warp *self, int64_t x, int count) {
  static const double lanes[3][16] = {{0, 1, 2, 3},
                                      {0, 1, 4, 5, 2, 3, 6, 7},
                                      {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15}};
  self->tabled = x;
  for (int axis = 0; axis < 2; axis++)
    for (int i = 0; i < count; i += F64_LANES) {
      const vf64 xs =
          f64_add(f64_splat(x + i - i % I32_LANES), f64_load(lanes[BLOCKS / 2] + i % I32_LANES));
      f64_store(self->table[axis] + i, f64_mul(f64_splat(self->inverse[axis].per_x), xs));
    }
}

// Scales and rounds sums that fit: adding 1.5 * 2^52 leaves the result in the low bits. The product
// is exact, so fusing it changes nothing, and moves work from the adders to the multipliers.
PC_INLINE vint round_near(const double *table, vf64 row, split how) {
  const vf64 scale = f64_splat(scale_of(how)), shifter = f64_splat(0x1.8p52);
  const vf64 low = f64_fma(f64_add(f64_load(table), row), scale, shifter);
  const vf64 high = f64_fma(f64_add(f64_load(table + F64_LANES), row), scale, shifter);
  return i32_evens(f64_bits(low), f64_bits(high));
}

// With FRACTION_ROUNDER added, a sum's low 24 bits are its fraction, and the next its index.
PC_INLINE coordinates split_near(const double *table, vf64 row, split how) {
  if (how != SPLIT_REAL)
    return split_rounded(round_near(table, row, how), how);
  const vf64 rounder = f64_splat(FRACTION_ROUNDER);
  const vint first = f64_bits(f64_add(f64_add(f64_load(table), row), rounder));
  const vint second = f64_bits(f64_add(f64_add(f64_load(table + F64_LANES), row), rounder));
  const vint low = i32_evens(first, second), high = i32_odds(first, second),
             bits = i32_splat(0xFFFFFF);
  return (coordinates){v_and(v_or(i32_shl(high, 8), u32_shr(low, 24)), bits),
                       f32_bits(f32_mul(f32_from_i32(v_and(low, bits)), f32_splat(0x1p-24f)))};
}

// The same points as `project_anywhere`, for groups that are known to be interior.
PC_INLINE void project_interior(const warp *self, points *run, const double row[2], int start,
                                int stop, interior inner, split how) {
  const vf64 rows[2] = {f64_splat(row[0]), f64_splat(row[1])};
  for (int64_t group = start; group < stop; group++) {
    for (int k = 0; k < GROUP; k += I32_LANES) {
      const int64_t i = group * GROUP + k;
      record_interior(run, i, split_near(self->table[0] + i, rows[0], how),
                      split_near(self->table[1] + i, rows[1], how), &inner, how);
    }
    run->place[group] = INTERIOR;
  }
}

// A run is a line, so its groups are blank, in doubt, interior, in doubt and blank, in that order.
PC_INLINE void project_run(warp *self, points *run, int64_t x, int64_t y, int count, interior inner,
                           split how) {
  const int groups = count / GROUP;
  columns near = {-INFINITY, INFINITY}, inside = near;
  double row[2];
  for (int axis = 0; axis < 2; axis++) {
    row[axis] = self->inverse[axis].per_y * y + self->inverse[axis].origin;
    narrow(&near, row[axis], self->per_pixel[axis], -1.25, self->length[axis] + 0.25);
    narrow(&inside, row[axis], self->per_pixel[axis], 0.25, inner.last[axis] + 0.25);
  }
  int first = 0, end = groups;
  if (self->tame && self->blank_outside) {
    first = group_at(near.start, x, groups);
    end = pc_max(group_at(near.stop + GROUP, x, groups), first);
    memset(run->place, BLANK, sizeof run->place);
  }
  const int start = pc_clamp(group_at(inside.start + GROUP, x, groups), first, end);
  const int stop = self->tame ? pc_clamp(group_at(inside.stop, x, groups), start, end) : start;
  if (first < start)
    project_anywhere(self, run, x, row, first, start, inner, how);
  if (start < stop && self->tabled != x)
    make_table(self, x, count);
  project_interior(self, run, row, start, stop, inner, how);
  if (stop < end)
    project_anywhere(self, run, x, row, stop, end, inner, how);
}

PC_FUNCTION(locate_by_matrix, void *self, points *run, int64_t x, int64_t y, int count,
            const interior *inner, split how) {
  if (how == SPLIT_NEAREST)
    project_run(self, run, x, y, count, *inner, SPLIT_NEAREST);
  else if (how == SPLIT_FIXED)
    project_run(self, run, x, y, count, *inner, SPLIT_FIXED);
  else
    project_run(self, run, x, y, count, *inner, SPLIT_REAL);
}

static void warp_affine(const pc_job *job, const pc_window *window) {
  const double width = job->out[0]->shape[1] + RUN, height = job->out[0]->shape[0];
  warp self;
  invert(job, self.inverse);
  self.blank_outside = ((const sample_params *)job->params)->border == PC_CONSTANT;
  self.tabled = -1;
  self.tame = width < 0x1p40;
  for (int axis = 0; axis < 2; axis++) {
    const projection along = self.inverse[axis];
    self.length[axis] = job->in[SOURCE]->shape[1 - axis];
    // A slope this slight moves no coordinate past a margin, and keeps infinities out of `narrow`.
    self.per_pixel[axis] = 1 / (fabs(along.per_x) < 0x1p-60 ? 0x1p-60 : along.per_x);
    self.tame &=
        fabs(along.per_x) * width + fabs(along.per_y) * height + fabs(along.origin) < 0x1p40;
  }
  sample_window(job, window, &(locator){&self, locate_by_matrix, projected_coordinate});
}

PC_KERNELS({"warp_affine", warp_affine, NULL, sample_fields, sizeof(sample_params),
            prepare_sampling});
