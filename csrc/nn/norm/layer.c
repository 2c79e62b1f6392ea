// Layer and RMS normalisation along the last axis.
//
// One pass sums the distances from a pivot, and their squares. That loses no digits if the pivot is
// near the mean, so a row whose first guess was far off is summed again. Rows whose squares leave
// the range of float32 are done in float64.
// Build: no scheduling
#include <math.h>

#include "nn/arithmetic.h"
#include "nn/norm/walk.h"

typedef struct {
  int64_t has_weight, has_bias;
  double epsilon;
} layer_params;

static const pc_field fields[] = {PC_FIELD(layer_params, has_weight),
                                  PC_FIELD(layer_params, has_bias),
                                  PC_FIELD(layer_params, epsilon),
                                  {0}};

enum {
  WIDE = 4,                      // vectors side by side
  BLOCK = 32 * WIDE * F32_LANES, // elements that are summed in float32
  ROWS_AT_ONCE = 4,              // whose sums, roots and divisions overlap
};

#define EACH_VECTOR(v) UNROLLED_FOR (int v = 0; v < WIDE; v++)

typedef struct {
  const float *weight, *bias; // or NULL
  int64_t width;
  double epsilon, share; // 1 / width
} layer;

// A result is (x - pivot)·factor + shift. The factor is 0 for a row that needs float64.
typedef struct {
  float pivot, factor, shift;
} row_scaling;

typedef struct {
  double mean, mean_square;
} moments;

PC_INLINE moments moments_about(const layer *l, const float *row, float pivot, bool centres) {
  const vf32 centre = f32_splat(pivot);
  double total = 0, total_square = 0;
  for (int64_t x = 0; x < l->width;) {
    const int64_t stop = pc_min(x + BLOCK, l->width);
    vf32 sums[WIDE], squares[WIDE];
    EACH_VECTOR(v) { sums[v] = squares[v] = VZERO; }
    for (; x + WIDE * F32_LANES <= stop; x += WIDE * F32_LANES)
      EACH_VECTOR(v) {
        const vf32 part = f32_load(row + x + v * F32_LANES);
        const vf32 distance = centres ? f32_sub(part, centre) : part;
        sums[v] = f32_add(sums[v], distance);
        squares[v] = f32_fma(distance, distance, squares[v]);
      }
    for (; x < stop; x += F32_LANES) {
      const vf32 distance = f32_where(i32_gt(i32_splat(stop - x), lane_numbers()),
                                      f32_sub(load_up_to(row + x, stop - x), centre));
      sums[0] = f32_add(sums[0], distance);
      squares[0] = f32_fma(distance, distance, squares[0]);
    }
    if (centres)
      total += lane_sum(f32_add(f32_add(sums[0], sums[1]), f32_add(sums[2], sums[3])));
    total_square +=
        lane_sum(f32_add(f32_add(squares[0], squares[1]), f32_add(squares[2], squares[3])));
  }
  return (moments){total * l->share, total_square * l->share};
}

PC_INLINE row_scaling scaling_of(const layer *l, const float *row, bool centres) {
  float pivot = !centres               ? 0
                : l->width < F32_LANES ? *row
                                       : lane_sum(f32_load(row)) * (1.0f / F32_LANES);
  for (int attempt = 0; attempt < (centres ? 2 : 1); attempt++) {
    const moments about = moments_about(l, row, pivot, centres);
    const double spread = about.mean_square - about.mean * about.mean + l->epsilon;
    if (spread > 0x1p-100 && spread < 0x1p127 && about.mean * about.mean <= spread) {
      const float factor = 1 / sqrtf(spread);
      return (row_scaling){pivot, factor, -about.mean * factor};
    }
    pivot += about.mean;
  }
  return (row_scaling){0};
}

static __attribute__((noinline)) void normalise_in_float64(const layer *l, const float *row,
                                                           float *out, bool centres) {
  const double pivot = centres ? *row : 0;
  double mean = 0, square = 0;
  for (int64_t x = 0; centres && x < l->width; x++)
    mean += row[x] - pivot;
  mean /= l->width;
  for (int64_t x = 0; x < l->width; x++)
    square += (row[x] - pivot - mean) * (row[x] - pivot - mean);
  const double factor = 1 / sqrt(square / l->width + l->epsilon);
  for (int64_t x = 0; x < l->width; x++)
    out[x] = (row[x] - pivot - mean) * factor * (l->weight ? l->weight[x] : 1) +
             (l->bias ? l->bias[x] : 0);
}

PC_INLINE void rescale_part(layer l, const float *row, float *out, row_scaling by, bool centres,
                            int64_t x, int64_t left) {
  vf32 y = load_up_to(row + x, left);
  y = centres ? f32_fma(f32_sub(y, f32_splat(by.pivot)), f32_splat(by.factor), f32_splat(by.shift))
              : f32_times(y, by.factor);
  if (l.weight && l.bias)
    y = f32_fma(y, load_up_to(l.weight + x, left), load_up_to(l.bias + x, left));
  else if (l.weight)
    y = f32_mul(y, load_up_to(l.weight + x, left));
  else if (l.bias)
    y = f32_add(y, load_up_to(l.bias + x, left));
  store_up_to(out + x, y, left);
}

// `next` is a row that is fetched meanwhile.
PC_INLINE void rescale_row(layer l, const float *row, float *out, row_scaling by, bool centres,
                           const float *next) {
  int64_t x = 0;
  for (; x + WIDE * F32_LANES <= l.width; x += WIDE * F32_LANES) {
    fetch_bytes(next + x, WIDE * VECTOR_BYTES);
    EACH_VECTOR(v) { rescale_part(l, row, out, by, centres, x + v * F32_LANES, F32_LANES); }
  }
  for (; x < l.width; x += F32_LANES)
    rescale_part(l, row, out, by, centres, x, l.width - x);
}

PC_INLINE void normalise(const pc_job *job, const pc_window *window, bool centres) {
  const layer_params *p = job->params;
  const row_walk walk = walk_rows(job, 0, window, -1);
  const layer l = {p->has_weight ? (const float *)job->in[1]->data : NULL,
                   p->has_bias ? (const float *)job->in[job->inputs - 1]->data : NULL,
                   walk.first.width, p->epsilon, 1.0 / pc_max(walk.first.width, 1)};
  const int64_t at_once = l.width <= BLOCK ? ROWS_AT_ONCE : 1;
  for (int64_t index = 0; index < walk.runs; index++) {
    const row_run run = run_at(&walk, index);
    for (int64_t top = 0; top < run.rows; top += at_once) {
      const int64_t stop = pc_min(top + at_once, run.rows);
      row_scaling by[ROWS_AT_ONCE];
      for (int64_t y = top; y < stop; y++)
        by[y - top] = scaling_of(&l, row_of(&run, 0, y), centres);
      for (int64_t y = top; y < stop; y++)
        if (by[y - top].factor)
          rescale_row(l, row_of(&run, 0, y), row_of(&run, 2, y), by[y - top], centres,
                      row_of(&run, 0, y + at_once));
        else
          normalise_in_float64(&l, row_of(&run, 0, y), row_of(&run, 2, y), centres);
    }
  }
}

PC_FUNCTION(layer_norm, const pc_job *job, const pc_window *window) {
  normalise(job, window, true);
}
PC_FUNCTION(rms_norm, const pc_job *job, const pc_window *window) { normalise(job, window, false); }

PC_KERNELS({"layer_norm", layer_norm, NULL, fields, sizeof(layer_params)},
           {"rms_norm", rms_norm, NULL, fields, sizeof(layer_params)});
