// Points from the inverse of a 2x3 or 3x3 matrix, in unfused float64 arithmetic.
#include "image/geometry/inverse.h"
#include "image/geometry/sample.h"

enum { MATRIX = FIRST_OWN_INPUT };

// The output pixels that lie in a rectangle of the source. In row y, each of its sides puts a limit
// on the columns, at `per_y * y + origin`: the first `starts` of them on the left.
typedef struct {
  double per_y[4], origin[4];
  int starts;
} outline;

// The columns of the output between two numbers.
typedef struct {
  double start, stop;
} columns;

typedef struct {
  const pc_job *job;
  projection inverse;
  outline near;       // beyond it, no pixel of the source counts
  outline inside;     // within it, all points are interior
  bool blank_outside; // the border is constant
  int64_t tabled;     // the first column of `table`, or -1 before the first run
  // `per_x * x`, shuffled so that `split_near` gives its results in memory order.
  _Alignas(PC_ALIGNMENT) double table[3][RUN];
} warp;

PC_INLINE double value_at(plane of, double x, double y) {
  return of.per_x * x + (of.per_y * y + of.origin);
}

static double projected_coordinate(const void *context, int64_t x, int64_t y, int axis) {
  const plane *planes = ((const warp *)context)->inverse.planes;
  const double depth = value_at(planes[DEPTH], x, y);
  return depth > LEAST_DEPTH ? value_at(planes[axis], x, y) * (1 / depth) : INFINITY;
}

// Where coordinates are from `low` to `high`. It errs by more than rounding can: outwards if `sign`
// is 1, and inwards if it is -1.
static outline outline_of(const warp *self, double low, const double high[2], int sign) {
  const plane *planes = self->inverse.planes, depth = planes[DEPTH];
  const double width = self->job->out[0]->shape[1] + RUN, height = self->job->out[0]->shape[0];
  double slack = 0;
  for (int k = 0; k < 3; k++) {
    const plane size = {fabs(planes[k].per_x), fabs(planes[k].per_y), fabs(planes[k].origin)};
    slack += value_at(size, width, height) * (k == DEPTH ? 2 * MAX_SIDE : 1) * 0x1p-40;
  }
  // A slope this slight stays within the slack, and keeps infinities out of the limits.
  const double slightest = slack / (32 * width);
  outline made = {.starts = 0};
  for (int side = 0, stops = 0; side < 4; side++) {
    const plane own = planes[side / 2];
    const double at = side % 2 ? high[side / 2] : low, inwards = side % 2 ? -1 : 1;
    const double slope = inwards * (own.per_x - at * depth.per_x);
    const double per_pixel = -1 / (fabs(slope) < slightest ? slightest : slope);
    const int k = per_pixel < 0 ? made.starts++ : 3 - stops++;
    made.per_y[k] = inwards * (own.per_y - at * depth.per_y) * per_pixel;
    made.origin[k] = (inwards * (own.origin - at * depth.origin) + sign * slack) * per_pixel;
  }
  return made;
}

PC_INLINE columns columns_in(const outline *of, double y) {
  columns kept = {-INFINITY, INFINITY};
  for (int k = 0; k < 4; k++) {
    const double limit = of->per_y[k] * y + of->origin[k];
    if (k < of->starts)
      kept.start = limit > kept.start ? limit : kept.start;
    else
      kept.stop = limit < kept.stop ? limit : kept.stop;
  }
  return kept;
}

// Which group of a run holds a column, from 0 to `groups`.
PC_INLINE int group_at(double column, int64_t x, int groups) {
  const double group = (column - x) * (1.0 / GROUP);
  return group < 0 ? 0 : group > groups ? groups : (int)group;
}

PC_FUNCTION(start_tile, warp *self, int64_t x, int count, const interior *inner) {
  static const double lanes[3][16] = {{0, 1, 2, 3},
                                      {0, 1, 4, 5, 2, 3, 6, 7},
                                      {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15}};
  if (self->tabled < 0) {
    const int64_t *shape = self->job->in[SOURCE]->shape;
    const double last[2] = {pc_max(inner->last[0], 0) + 0.25, pc_max(inner->last[1], 0) + 0.25};
    self->near = outline_of(self, -1.25, (double[]){shape[1] + 0.25, shape[0] + 0.25}, 1);
    self->inside = outline_of(self, 0.25, last, -1);
  }
  self->tabled = x;
  for (int k = 0; k < 2 + self->inverse.has_depth; k++)
    for (int i = 0; i < count; i += F64_LANES) {
      const vf64 xs = f64_add(f64_splat(x + i - i % I32_LANES),
                              f64_load(lanes[VECTOR_BYTES / 32] + i % I32_LANES));
      f64_store(self->table[k] + i, f64_mul(f64_splat(self->inverse.planes[k].per_x), xs));
    }
}

// Groups `start` to `stop` of the run from column x, wherever they lie. Returns those at an edge.
PC_INLINE uint64_t project_anywhere(const warp *self, points *run, int64_t x, const vf64 rows[3],
                                    int start, int stop, interior inner, split how,
                                    bool has_depth) {
  static const double lanes[] = {0, 1, 2, 3, 4, 5, 6, 7};
  vf64 per_x[3], xs = f64_add(f64_splat(x + start * GROUP), f64_load(lanes));
  for (int k = 0; k < 3; k++)
    per_x[k] = f64_splat(self->inverse.planes[k].per_x);
  uint64_t at_edge = 0;
  for (int group = start; group < stop; group++) {
    vint edge = v_zero();
    for (int i = 0; i < GROUP; i += I32_LANES) {
      vf64 at[3][2];
      for (int half = 0; half < 2; half++, xs = f64_add(xs, f64_splat(F64_LANES))) {
        for (int k = 0; k < 3; k++)
          at[k][half] = f64_add(f64_mul(per_x[k], xs), rows[k]);
        const vint in_front = f64_gt(at[DEPTH][half], f64_splat(LEAST_DEPTH));
        const vf64 scale = f64_div(f64_splat(1), at[DEPTH][half]);
        for (int k = 0; k < 2 && has_depth; k++)
          at[k][half] = f64_select(in_front, f64_mul(at[k][half], scale), f64_splat(INFINITY));
      }
      edge = v_or(edge, record(run, group * GROUP + i, split_doubles(at[0][0], at[0][1], how),
                               split_doubles(at[1][0], at[1][1], how), &inner, how));
    }
    at_edge |= edge_bit(edge, group);
  }
  return at_edge;
}

// Splits coordinates that are known to be in the image.
PC_INLINE coordinates split_near(const vf64 at[2], split how) {
  if (how != SPLIT_SINGLE) {
    // Adding 1.5 * 2^52 leaves a rounded number in the low bits. The product is exact, so fusing it
    // changes nothing, and moves work from the adders to the multipliers.
    const vf64 scale = f64_splat(scale_of(how)), shifter = f64_splat(0x1.8p52);
    return split_rounded(i32_evens(f64_bits(f64_fma(at[0], scale, shifter)),
                                   f64_bits(f64_fma(at[1], scale, shifter))),
                         how);
  }
  // With FRACTION_ROUNDER added, a sum's low 24 bits are its fraction, and the next its index.
  const vint first = f64_bits(f64_add(at[0], f64_splat(FRACTION_ROUNDER)));
  const vint second = f64_bits(f64_add(at[1], f64_splat(FRACTION_ROUNDER)));
  enum { Z = 0x80 };
  static const uint8_t INDICES[2][16] = {{3, 4, 5, Z, 11, 12, 13, Z, Z, Z, Z, Z, Z, Z, Z, Z},
                                         {Z, Z, Z, Z, Z, Z, Z, Z, 3, 4, 5, Z, 11, 12, 13, Z}};
  const vint fraction = v_and(i32_evens(first, second), i32_splat(0xFFFFFF));
  return (coordinates){.index = v_or(u8_lookup(first, v_load_block(INDICES[0])),
                                     u8_lookup(second, v_load_block(INDICES[1]))),
                       .fraction = f32_bits(f32_mul(f32_from_i32(fraction), f32_splat(0x1p-24f)))};
}

// The same points as `project_anywhere`, for groups that are known to be interior.
PC_INLINE void project_interior(const warp *self, points *run, const vf64 rows[3], int start,
                                int stop, interior inner, split how, bool has_depth) {
#pragma GCC unroll 2
  for (int64_t i = start * GROUP; i < stop * GROUP; i += I32_LANES) {
    vf64 at[3][2];
    for (int half = 0; half < 2; half++) {
      for (int k = 0; k < 2 + has_depth; k++)
        at[k][half] = f64_add(f64_load(self->table[k] + i + half * F64_LANES), rows[k]);
      for (int k = 0; k < 2 && has_depth; k++)
        at[k][half] = f64_mul(at[k][half], f64_div(f64_splat(1), at[DEPTH][half]));
    }
    record_interior(run, i, split_near(at[0], how), split_near(at[1], how), &inner, how);
  }
}

// A run is a line, so its groups are blank, in doubt, interior, in doubt and blank, in that order.
PC_INLINE void project_run(warp *self, points *run, int64_t x, int64_t y, int count, interior inner,
                           split how, bool has_depth) {
  const int groups = count / GROUP;
  vf64 rows[3];
  for (int k = 0; k < 3; k++)
    rows[k] = f64_splat(self->inverse.planes[k].per_y * y + self->inverse.planes[k].origin);
  int first = 0, end = groups;
  if (self->blank_outside) {
    const columns near = columns_in(&self->near, y);
    first = group_at(near.start, x, groups);
    end = pc_max(group_at(near.stop + GROUP, x, groups), first);
  }
  int start = end, stop = end;
  if (how != SPLIT_DOUBLE) {
    const columns inside = columns_in(&self->inside, y);
    start = pc_clamp(group_at(inside.start + GROUP, x, groups), first, end);
    stop = pc_clamp(group_at(inside.stop, x, groups), start, end);
    project_interior(self, run, rows, start, stop, inner, how, has_depth);
  }
  uint64_t at_edge = 0;
  if (first < start)
    at_edge |= project_anywhere(self, run, x, rows, first, start, inner, how, has_depth);
  if (stop < end)
    at_edge |= project_anywhere(self, run, x, rows, stop, end, inner, how, has_depth);
  run->at_edge = at_edge, run->blank = ~((UINT64_C(1) << end) - (UINT64_C(1) << first));
}

PC_INLINE void locate(warp *self, points *run, int64_t x, int64_t y, int count,
                      const interior *inner, split how, bool has_depth) {
  if (self->tabled != x)
    start_tile(self, x, count, inner);
  if (how == SPLIT_NEAREST)
    project_run(self, run, x, y, count, *inner, SPLIT_NEAREST, has_depth);
  else if (how == SPLIT_FIXED)
    project_run(self, run, x, y, count, *inner, SPLIT_FIXED, has_depth);
  else if (how == SPLIT_SINGLE)
    project_run(self, run, x, y, count, *inner, SPLIT_SINGLE, has_depth);
  else
    project_run(self, run, x, y, count, *inner, SPLIT_DOUBLE, has_depth);
}

PC_FUNCTION(locate_affine, void *self, points *run, int64_t x, int64_t y, int count,
            const interior *inner, split how) {
  locate(self, run, x, y, count, inner, how, false);
}

PC_FUNCTION(locate_in_perspective, void *self, points *run, int64_t x, int64_t y, int count,
            const interior *inner, split how) {
  locate(self, run, x, y, count, inner, how, true);
}

static void run_warp(const pc_job *job, const pc_window *window) {
  const double bias = split_of(job) == SPLIT_NEAREST ? TIE_BREAKER : 0;
  warp self;
  self.job = job;
  self.inverse = invert(job->in[MATRIX], job->in[SOURCE], job->out[0], bias);
  self.blank_outside = ((const sample_params *)job->params)->border == PC_CONSTANT;
  self.tabled = -1;
  sample_window(job, window,
                &(locator){&self, self.inverse.has_depth ? locate_in_perspective : locate_affine,
                           projected_coordinate});
}

PC_KERNELS({"warp_affine", run_warp, NULL, sample_fields, sizeof(sample_params), prepare_sampling},
           {"warp_perspective", run_warp, NULL, sample_fields, sizeof(sample_params),
            prepare_sampling});
