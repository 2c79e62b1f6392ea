// Points from the inverse of a 2x3 matrix, in unfused float64 arithmetic.
#include <math.h>

#include "geometry/sample.h"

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

// Without a usable inverse, every point is infinitely far away. No coordinate is ever NaN.
static void invert(const pc_view *matrix, projection inverse[2]) {
  const double a = entry(matrix, 0, 0), b = entry(matrix, 0, 1), right = entry(matrix, 0, 2);
  const double c = entry(matrix, 1, 0), d = entry(matrix, 1, 1), down = entry(matrix, 1, 2);
  const double determinant = a * d - b * c;
  inverse[0] = (projection){d / determinant, -b / determinant};
  inverse[1] = (projection){-c / determinant, a / determinant};
  double total = 0;
  for (projection *axis = inverse; axis < inverse + 2; axis++) {
    axis->origin = -(axis->per_x * right + axis->per_y * down);
    total += fabs(axis->per_x) + fabs(axis->per_y) + fabs(axis->origin);
  }
  if (!(total < 1e280) || !isfinite(determinant))
    inverse[0] = inverse[1] = (projection){0, 0, INFINITY};
}

static double projected_coordinate(const void *context, int64_t x, int64_t y, int axis) {
  const projection *along = (const projection *)context + axis;
  return along->per_x * x + (along->per_y * y + along->origin);
}

PC_INLINE coordinates project(vf64 per_x, vf64 row, const vf64 columns[2], split how) {
  const vf64 low = f64_add(f64_mul(per_x, columns[0]), row);
  const vf64 high = f64_add(f64_mul(per_x, columns[1]), row);
  if (how != SPLIT_REAL)
    return split_rounded(i32_round_f64(low, high), how);
  const vf64 whole[2] = {f64_floor(low), f64_floor(high)};
  return (coordinates){i32_round_f64(whole[0], whole[1]),
                       f32_bits(f32_from_f64(f64_sub(low, whole[0]), f64_sub(high, whole[1])))};
}

PC_INLINE void project_groups(const projection *inverse, points *run, int64_t x, int64_t y,
                              int count, interior inner, split how) {
  static const double lanes[] = {0, 1, 2, 3, 4, 5, 6, 7};
  vf64 per_x[2], row[2], columns[2];
  for (int k = 0; k < 2; k++) {
    per_x[k] = f64_splat(inverse[k].per_x * scale_of(how));
    row[k] = f64_splat((inverse[k].per_y * y + inverse[k].origin) * scale_of(how));
    columns[k] = f64_add(f64_splat(x), f64_load(lanes + k * F64_LANES));
  }
  for (int group = 0; group < count / GROUP; group++) {
    vint edge = v_zero();
    for (int i = 0; i < GROUP; i += I32_LANES) {
      edge = v_or(edge, record(run, group * GROUP + i, project(per_x[0], row[0], columns, how),
                               project(per_x[1], row[1], columns, how), &inner, how));
      for (int k = 0; k < 2; k++)
        columns[k] = f64_add(columns[k], f64_splat(I32_LANES));
    }
    run->at_edge[group] = v_any(i32_sign(edge));
  }
}

PC_FUNCTION(locate_by_matrix, const void *inverse, points *run, int64_t x, int64_t y, int count,
            const interior *inner, split how) {
  if (how == SPLIT_NEAREST)
    project_groups(inverse, run, x, y, count, *inner, SPLIT_NEAREST);
  else if (how == SPLIT_FIXED)
    project_groups(inverse, run, x, y, count, *inner, SPLIT_FIXED);
  else
    project_groups(inverse, run, x, y, count, *inner, SPLIT_REAL);
}

static void warp_affine(const pc_job *job, const pc_window *window) {
  projection inverse[2];
  invert(job->in[MATRIX], inverse);
  sample_window(job, window,
                &(locator){inverse, locate_by_matrix, projected_coordinate, .tile_rows = 32});
}

PC_KERNELS({"warp_affine", warp_affine, NULL, sample_fields, sizeof(sample_params)});
