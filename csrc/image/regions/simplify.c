// Douglas and Peucker's simplification of a closed curve, with distances to segments. The points
// are laid out twice in a row, so that any stretch of the curve is a range.
//
// Build: 32-byte vectors
#include <float.h>
#include <math.h>

#include "simd/simd.h"

typedef struct {
  int64_t count;
  double tolerance;
} simplify_params;

static const pc_field fields[] = {
    PC_VARYING_FIELD(simplify_params, count), PC_VARYING_FIELD(simplify_params, tolerance), {0}};

enum { KEPT, KEPT_TOTAL };
enum {
  // Coordinates are scaled up or down to this many bits, which leaves their fourth powers room.
  SCALED_BITS = 200,
  // A comb or a spiral splits near its ends again and again, in quadratic time. After so many looks
  // at points, stretches are split in their middle halves.
  LOOKS_PER_POINT = 128,
  SPARE_LOOKS = 1 << 22,
};

typedef struct {
  double *x, *y;
} curve;

typedef struct {
  int64_t index;
  double excess; // over the square of the tolerance, in the square of the distance; scaled
} farthest;

// The first point in [first, stop) that is farthest from the segment between two others.
static farthest farthest_from(curve c, int64_t from, int64_t to, int64_t first, int64_t stop,
                              double tolerance) PC_SYMBOL(simplify_farthest);
static farthest farthest_from(curve c, int64_t from, int64_t to, int64_t first, int64_t stop,
                              double tolerance) {
  static const double RAMP[] = {0, 1, 2, 3};
  const double across = c.x[to] - c.x[from], down = c.y[to] - c.y[from];
  const double squared_length = across * across + down * down;
  const bool is_point = squared_length < DBL_MIN; // then any direction will do
  const vf64 x0 = f64_splat(c.x[from]), y0 = f64_splat(c.y[from]);
  const vf64 dx = f64_splat(is_point ? 1 : across), dy = f64_splat(is_point ? 0 : down);
  const vf64 middle = f64_splat(squared_length / 2), end = f64_splat(stop);
  vf64 places = f64_add(f64_load(RAMP), f64_splat(first)), best = f64_splat(-1),
       best_places = places;
  for (int64_t at = first; at < stop; at += F64_LANES) {
    const vf64 x = f64_sub(f64_load(c.x + at), x0), y = f64_sub(f64_load(c.y + at), y0);
    // Both are times the segment's length.
    const vf64 aside = f64_sub(f64_mul(x, dy), f64_mul(y, dx));
    const vf64 along = f64_add(f64_mul(x, dx), f64_mul(y, dy));
    const vf64 beyond = f64_sub(f64_abs(f64_sub(along, middle)), middle);
    const vint past_ends = v_and(f64_bits(f64_mul(beyond, beyond)), f64_gt(beyond, f64_splat(0)));
    const vf64 squared = f64_add(f64_mul(aside, aside), f64_from_bits(past_ends));
    const vint is_better = v_and(f64_gt(squared, best), f64_gt(end, places));
    best = f64_select(is_better, squared, best);
    best_places = f64_select(is_better, places, best_places);
    places = f64_add(places, f64_splat(F64_LANES));
  }
  double values[F64_LANES], indices[F64_LANES];
  f64_store(values, best), f64_store(indices, best_places);
  int top = 0;
  for (int lane = 1; lane < F64_LANES; lane++)
    if (values[lane] > values[top] || (values[lane] == values[top] && indices[lane] < indices[top]))
      top = lane;
  return (farthest){indices[top],
                    values[top] - tolerance * tolerance * (is_point ? 1 : squared_length)};
}

// Returns the scale, a power of two; or 0 if a coordinate is not finite.
static double lay_out(curve c, const double (*points)[2], int64_t count) {
  uint64_t largest = 0; // as bits, in which NaN is larger still than infinity
  for (int64_t k = 0; k < 2 * count; k++) {
    uint64_t bits;
    memcpy(&bits, (const double *)points + k, sizeof bits);
    largest = pc_max(largest, bits & INT64_MAX);
  }
  const int exponent = (int)(largest >> (DBL_MANT_DIG - 1)) - (DBL_MAX_EXP - 1);
  if (exponent == DBL_MAX_EXP)
    return 0;
  const double scale = ldexp(1, pc_min(SCALED_BITS - exponent, DBL_MAX_EXP - 1));
  for (int64_t k = 0; k < count; k++) {
    c.x[k] = c.x[count + k] = points[k][0] * scale;
    c.y[k] = c.y[count + k] = points[k][1] * scale;
  }
  f64_store(c.x + 2 * count, f64_splat(0)), f64_store(c.y + 2 * count, f64_splat(0));
  return scale;
}

// Lists the points that stay, once round from `start`. `stops` is a stack of the ends of the
// stretches still to do.
static int64_t simplify_round(int64_t *kept, int64_t *stops, curve c, int64_t count, int64_t start,
                              int64_t opposite, double tolerance) {
  int64_t total = 0, depth = 0, looks = LOOKS_PER_POINT * count + SPARE_LOOKS;
  stops[depth++] = start + count, stops[depth++] = opposite;
  for (int64_t from = start; depth;) {
    const int64_t to = stops[depth - 1], quarter = (to - from) / 4;
    farthest split = {0};
    if (to - from > 1)
      split = farthest_from(c, from, to, from + 1, to, tolerance);
    looks -= to - from;
    if (split.excess <= 0)
      kept[total++] = from, from = to, depth--;
    else if (looks < 0 && quarter)
      stops[depth++] = farthest_from(c, from, to, from + quarter, to - quarter, tolerance).index;
    else
      stops[depth++] = split.index;
  }
  return total;
}

static int64_t padded_length(const pc_job *job) { return 2 * job->in[0]->shape[0] + F64_LANES; }

// There is at least one point. The total is 0 if a coordinate is not finite.
static void simplify_polygon(const pc_job *job, const pc_window *window) {
  (void)window;
  const simplify_params *p = job->params;
  const int64_t count = p->count;
  const curve c = {job->scratch, (double *)job->scratch + padded_length(job)};
  int64_t *kept = (int64_t *)job->out[KEPT]->data, *total = (int64_t *)job->out[KEPT_TOTAL]->data;
  const double scale = lay_out(c, (const void *)job->in[0]->data, count);
  *total = 0;
  if (!scale)
    return;
  // Two points far apart are corners, wherever the list begins.
  const int64_t start = farthest_from(c, 0, 0, 0, count, 0).index;
  const int64_t opposite = farthest_from(c, start, start, start, start + count, 0).index;
  if (opposite == start) {
    kept[(*total)++] = start;
    return;
  }
  int64_t *found = (int64_t *)(c.y + padded_length(job)), wrapped = 0;
  const int64_t length =
      simplify_round(found, kept, c, count, start, opposite, p->tolerance * scale);
  while (wrapped < length && found[wrapped] < count)
    wrapped++;
  for (int64_t k = wrapped; k < length; k++)
    kept[(*total)++] = found[k] - count;
  for (int64_t k = 0; k < wrapped; k++)
    kept[(*total)++] = found[k];
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = 2 * padded_length(job) * sizeof(double) + job->in[0]->shape[0] * sizeof(int64_t);
}

PC_KERNELS({"simplify_polygon", simplify_polygon, NULL, fields, sizeof(simplify_params), prepare});
