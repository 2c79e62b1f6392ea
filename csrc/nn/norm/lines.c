// Layers that sum a term along each line of one axis, and then rescale the line by that sum.
#include "math/exponentials.h"
#include "nn/arithmetic.h"
#include "nn/norm/walk.h"
#include "nn/partial.h"

typedef enum { SOFTMAX, L2_NORMALIZE, SOFTMAX_GRADIENT } line_op;

typedef struct {
  int64_t axis;
  double number; // beta, or epsilon
} line_params;

static const pc_field fields[] = {PC_FIELD(line_params, axis), PC_FIELD(line_params, number), {0}};

enum {
  SHORT_ROW = 48, // up to here, transposing costs less than sums across lanes
  BLOCK = 32,     // terms that a lane adds in float32
  WIDE = 4,       // vectors side by side
};

typedef struct {
  line_op op;
  bool is_plain; // beta is 1, or a line needs no `lift`
  vf32 number;
  // Softmax takes exp((sign·x - peak)·size). The sign is beta's, so that the peak is a maximum, and
  // is halved if a difference that overflows could still matter.
  vf32 sign, size;
  double epsilon;
} line_rule;

PC_INLINE vf32 oriented(line_rule r, vf32 x) { return r.is_plain ? x : f32_mul(x, r.sign); }

// What one vector adds to the sum. The `pivot` is softmax's peak, or the lift of a line whose
// squares leave the range. The gradient works with halves, whose differences cannot overflow.
PC_INLINE vf32 term(line_rule r, const float *a, const float *b, vf32 pivot, int64_t left) {
  const vf32 x = load_up_to(a, left);
  if (r.op == SOFTMAX_GRADIENT)
    return f32_mul(f32_times(x, 0.5f), load_up_to(b, left));
  if (r.op == L2_NORMALIZE) {
    const vf32 lifted = r.is_plain ? x : f32_mul(x, pivot);
    return f32_mul(lifted, lifted);
  }
  const vf32 below = f32_sub(oriented(r, x), pivot);
  return F32_MATH(exp_to_64, r.is_plain ? below : f32_mul(below, r.size));
}

// The power of two that brings a line with this sum of squares into range, or 1.
PC_INLINE vf32 lift_for(line_rule r, vf32 sum) {
  sum = at_least(sum, r.number);
  return f32_select(f32_gt(sum, f32_splat(0x1p126f)), f32_splat(0x1p-90f),
                    f32_select(f32_gt(f32_splat(0x1p-80f), sum), f32_splat(0x1p95f), f32_splat(1)));
}

PC_INLINE bool is_lifted(vf32 lift) { return v_any(v_not(f32_eq(lift, f32_splat(1)))); }

#define EACH_VECTOR(v, count) UNROLLED_FOR (int v = 0; v < (count); v++)

// Adds the terms of some neighbouring vectors to their sums. Softmax keeps them in the output.
PC_INLINE void add_terms(line_rule r, const float *a, const float *b, float *out, const vf32 *pivot,
                         vf32 *sum, int vectors, int64_t left) {
  vf32 terms[WIDE];
  EACH_VECTOR(v, vectors) {
    terms[v] = term(r, a + v * F32_LANES, b + v * F32_LANES, pivot[v], left);
  }
  EACH_VECTOR(v, vectors) {
    sum[v] = f32_add(sum[v], terms[v]);
    if (r.op == SOFTMAX)
      store_up_to(out + v * F32_LANES, terms[v], left);
  }
}

PC_INLINE vf32 summary_of(line_rule r, vf32 sum, vf32 pivot) {
  if (r.op != L2_NORMALIZE)
    return r.op == SOFTMAX ? f32_div(f32_splat(1), sum) : sum;
  vf32 least = r.number;
  if (!r.is_plain) { // only a line of zeros is below 2^-126
    const vf64 low = f64_from_f32_low(pivot), high = f64_from_f32_high(pivot),
               epsilon = f64_splat(r.epsilon);
    least = at_least(
        f32_from_f64(f64_mul(f64_mul(low, low), epsilon), f64_mul(f64_mul(high, high), epsilon)),
        f32_splat(0x1p-126f));
  }
  return f32_div(f32_splat(1), f32_sqrt(at_least(sum, least)));
}

PC_INLINE void finish(line_rule r, const float *a, const float *b, float *out, vf32 summary,
                      vf32 pivot, int64_t left) {
  const vf32 x = load_up_to(r.op == SOFTMAX ? out : a, left), one = f32_splat(1);
  vf32 result = f32_mul(x, summary);
  if (r.op == SOFTMAX_GRADIENT)
    result = f32_mul(f32_sub(f32_times(x, 0.5f), summary),
                     f32_mul(load_up_to(b, left), f32_add(r.number, r.number)));
  if (r.op == L2_NORMALIZE && !r.is_plain) // growing first and shrinking last loses no digits
    result = f32_mul(f32_mul(f32_mul(x, at_least(pivot, one)), summary), at_most(pivot, one));
  store_up_to(out, result, left);
}

typedef struct {
  vf64 low, high;
} wide_sum;

PC_INLINE wide_sum plus(wide_sum sum, vf32 x) {
  return (wide_sum){f64_add(sum.low, f64_from_f32_low(x)), f64_add(sum.high, f64_from_f32_high(x))};
}

#define AT(operand) (row_of(&lines, operand, y) + x + v * F32_LANES)

// Each lane of some vectors has a line of its own, down the rows from column x. Meanwhile as
// much is fetched from row `next` of the `run`, if there is one.
PC_INLINE void sum_columns(line_rule r, row_run lines, int64_t x, int vectors, int64_t left,
                           const vf32 *pivot, vf32 *sum, const row_run *run, int64_t next) {
  wide_sum total[WIDE];
  EACH_VECTOR(v, vectors) { total[v] = (wide_sum){f64_splat(0), f64_splat(0)}; }
  for (int64_t y = 0; y < lines.rows;) {
    EACH_VECTOR(v, vectors) { sum[v] = VZERO; }
    for (const int64_t stop = pc_min(y + BLOCK, lines.rows); y < stop; y++) {
      for (int operand = 0; run && operand < WALKED; operand += 2)
        fetch_bytes(row_of(run, operand, next) + y * WIDE * F32_LANES, WIDE * VECTOR_BYTES);
      add_terms(r, row_of(&lines, 0, y) + x, row_of(&lines, 1, y) + x, row_of(&lines, 2, y) + x,
                pivot, sum, vectors, left);
    }
    EACH_VECTOR(v, vectors) { total[v] = plus(total[v], sum[v]); }
  }
  EACH_VECTOR(v, vectors) { sum[v] = f32_from_f64(total[v].low, total[v].high); }
}

PC_INLINE void finish_columns(line_rule r, row_run lines, int64_t x, int vectors, int64_t left,
                              const vf32 *pivot, vf32 *sum) {
  EACH_VECTOR(v, vectors) { sum[v] = summary_of(r, sum[v], pivot[v]); }
  for (int64_t y = 0; y < lines.rows; y++)
    EACH_VECTOR(v, vectors) { finish(r, AT(0), AT(1), AT(2), sum[v], pivot[v], left); }
}

PC_INLINE line_rule lifting(double epsilon) {
  return (line_rule){L2_NORMALIZE, false, .epsilon = epsilon};
}

// Normalises columns again after multiplying each by its `lift`. A lane whose lift is 1 gets the
// same result as before.
static __attribute__((noinline)) void lift_columns(double epsilon, row_run lines, int64_t x,
                                                   int64_t left, vf32 lift) {
  vf32 sum;
  sum_columns(lifting(epsilon), lines, x, 1, left, &lift, &sum, NULL, 0);
  finish_columns(lifting(epsilon), lines, x, 1, left, &lift, &sum);
}

PC_INLINE void down_columns(line_rule r, row_run lines, int64_t x, int vectors, int64_t left,
                            const row_run *run, int64_t next) {
  vf32 peak[WIDE], sum[WIDE];
  EACH_VECTOR(v, vectors) { peak[v] = f32_splat(-INFINITE); }
  for (int64_t y = 0; r.op == SOFTMAX && y < lines.rows; y++)
    EACH_VECTOR(v, vectors) { peak[v] = at_least(oriented(r, load_up_to(AT(0), left)), peak[v]); }
  sum_columns(r, lines, x, vectors, left, peak, sum, run, next);
  if (r.op == L2_NORMALIZE) {
    vf32 lifts[WIDE];
    bool any = false;
    EACH_VECTOR(v, vectors) {
      lifts[v] = f32_select(i32_gt(i32_splat(pc_min(left, F32_LANES)), lane_numbers()),
                            lift_for(r, sum[v]), f32_splat(1));
      any |= is_lifted(lifts[v]);
    }
    if (__builtin_expect(any, 0)) {
      EACH_VECTOR(v, vectors) { lift_columns(r.epsilon, lines, x + v * F32_LANES, left, lifts[v]); }
      return;
    }
  }
  finish_columns(r, lines, x, vectors, left, peak, sum);
}

#undef AT

#define EACH_LANE(k) UNROLLED_FOR (int k = 0; k < F32_LANES; k++)

// Row k of those from y goes to lane k; the last row fills any lanes that are left.
PC_INLINE void turn_in(vf32 *columns, const row_run *run, int operand, int64_t y, int64_t rows) {
  for (int64_t x = 0; x < run->width; x += F32_LANES) {
    vf32 square[F32_LANES];
    if (!HAS_MASKS && rows == F32_LANES && x + F32_LANES <= run->width) {
      load_transposed(square, row_of(run, operand, y) + x, run->step[operand] / 4);
    } else {
      const char *row = (const char *)(row_of(run, operand, y) + x);
      EACH_LANE(k) {
        OPAQUE(row);
        square[k] = load_up_to((const float *)row, run->width - x);
        row += k + 1 < rows ? run->step[operand] : 0;
      }
      transpose(square);
    }
    EACH_LANE(k) { columns[(x + k) * WIDE] = square[k]; }
  }
}

PC_INLINE void turn_out(const vf32 *columns, row_run run, int64_t y, int64_t rows) {
  for (int64_t x = 0; x < run.width; x += F32_LANES) {
    vf32 square[F32_LANES];
    load_transposed(square, (const float *)(columns + x * WIDE), WIDE * F32_LANES);
    char *row = (char *)(row_of(&run, 2, y) + x);
    if (rows == F32_LANES && (HAS_MASKS || x + F32_LANES <= run.width))
      EACH_LANE(k) {
        OPAQUE(row);
        store_up_to((float *)row, square[k], HAS_MASKS ? run.width - x : F32_LANES);
        row += run.step[2];
      }
    else
      for (int k = 0; k < rows; k++)
        store_up_to(row_of(&run, 2, y + k) + x, square[k], run.width - x);
  }
}

// Several squares at once hide the latency of each line's maximum, sum and division.
PC_INLINE void along_short_rows(line_rule r, row_run run) {
  vf32 a[SHORT_ROW][WIDE], b[SHORT_ROW][WIDE];
  const row_run lines = {
      {(char *)a, (char *)b, (char *)a}, {sizeof *a, sizeof *a, sizeof *a}, run.width};
  for (int64_t top = 0; top < run.rows; top += WIDE * F32_LANES) {
    const int64_t squares = pc_min(WIDE, pc_divide_up(run.rows - top, F32_LANES));
    for (int64_t v = 0, y = top; v < squares; v++, y += F32_LANES) {
      turn_in(*a + v, &run, 0, y, pc_min(F32_LANES, run.rows - y));
      if (r.op == SOFTMAX_GRADIENT)
        turn_in(*b + v, &run, 1, y, pc_min(F32_LANES, run.rows - y));
    }
    if (squares == WIDE)
      down_columns(r, lines, 0, WIDE, F32_LANES, &run, top + WIDE * F32_LANES);
    else
      for (int64_t v = 0; v < squares; v++)
        down_columns(r, lines, v * F32_LANES, 1, F32_LANES, NULL, 0);
    for (int64_t v = 0, y = top; v < squares; v++, y += F32_LANES)
      turn_out(*a + v, run, y, pc_min(F32_LANES, run.rows - y));
  }
}

PC_INLINE vf32 peak_of_row(line_rule r, const float *row, int64_t count) {
  vf32 peak[WIDE];
  EACH_VECTOR(v, WIDE) {
    peak[v] = oriented(r, f32_load(row + pc_max(count - (v + 1) * F32_LANES, 0)));
  }
  for (int64_t x = 0; x + WIDE * F32_LANES < count; x += WIDE * F32_LANES)
    EACH_VECTOR(v, WIDE) {
      peak[v] = at_least(oriented(r, f32_load(row + x + v * F32_LANES)), peak[v]);
    }
  const vf32 all = at_least(at_least(peak[0], peak[1]), at_least(peak[2], peak[3]));
#if VECTOR_BYTES == 64
  return f32_splat(_mm512_reduce_max_ps(all));
#else
  float lanes[F32_LANES];
  f32_store(lanes, all);
  float most = lanes[0];
  EACH_LANE(k) { most = lanes[k] > most ? lanes[k] : most; }
  return f32_splat(most);
#endif
}

// `next` is the distance to a row that is fetched meanwhile.
PC_INLINE vf32 sum_row(line_rule r, const float *a, const float *b, float *out, int64_t count,
                       vf32 pivot, const int64_t next[WALKED]) {
  const int64_t left = count % F32_LANES, whole = count - left;
  const vf32 pivots[WIDE] = {pivot, pivot, pivot, pivot};
  wide_sum total = {f64_splat(0), f64_splat(0)};
  for (int64_t x = 0; x < whole;) {
    vf32 sum[WIDE] = {VZERO, VZERO, VZERO, VZERO};
    const int64_t stop = pc_min(x + BLOCK * WIDE * F32_LANES, whole);
    for (; x + WIDE * F32_LANES <= stop; x += WIDE * F32_LANES) {
      if (r.op == SOFTMAX) {
        fetch_bytes((const char *)(a + x) + next[0], WIDE * VECTOR_BYTES);
        fetch_bytes((const char *)(out + x) + next[2], WIDE * VECTOR_BYTES);
      }
      add_terms(r, a + x, b + x, out + x, pivots, sum, WIDE, F32_LANES);
    }
    for (; x < stop; x += F32_LANES)
      add_terms(r, a + x, b + x, out + x, pivots, sum, 1, F32_LANES);
    total = plus(total, f32_add(f32_add(sum[0], sum[1]), f32_add(sum[2], sum[3])));
  }
  if (left) {
    vf32 last = VZERO;
    add_terms(r, a + whole, b + whole, out + whole, pivots, &last, 1, left);
    total = plus(total, f32_where(i32_gt(i32_splat(left), lane_numbers()), last));
  }
  return f32_splat(lane_sum(f32_from_f64(total.low, total.high)));
}

PC_INLINE void finish_row(line_rule r, const float *a, const float *b, float *out, int64_t count,
                          vf32 pivot, vf32 sum, const int64_t next[WALKED]) {
  const vf32 summary = summary_of(r, sum, pivot);
  int64_t x = head_of(out, count);
  if (x)
    finish(r, a, b, out, summary, pivot, x);
  for (; r.op == L2_NORMALIZE && x + WIDE * F32_LANES <= count; x += WIDE * F32_LANES) {
    fetch_bytes((const char *)(a + x) + next[0], WIDE * VECTOR_BYTES);
    for (int64_t at = x; at < x + WIDE * F32_LANES; at += F32_LANES)
      finish(r, a + at, b + at, out + at, summary, pivot, F32_LANES);
  }
#pragma GCC unroll 2
  for (; x + F32_LANES <= count; x += F32_LANES)
    finish(r, a + x, b + x, out + x, summary, pivot, F32_LANES);
  if (x < count)
    finish(r, a + x, b + x, out + x, summary, pivot, count - x);
}

static __attribute__((noinline)) void lift_row(double epsilon, const float *x, float *out,
                                               int64_t count, vf32 lift,
                                               const int64_t next[WALKED]) {
  const line_rule r = lifting(epsilon);
  finish_row(r, x, x, out, count, lift, sum_row(r, x, x, out, count, lift, next), next);
}

PC_INLINE void along_row(line_rule r, const float *a, const float *b, float *out, int64_t count,
                         const int64_t next[WALKED]) {
  const vf32 peak = r.op == SOFTMAX ? peak_of_row(r, a, count) : VZERO;
  const vf32 sum = sum_row(r, a, b, out, count, peak, next);
  if (r.op == L2_NORMALIZE && __builtin_expect(is_lifted(lift_for(r, sum)), 0))
    lift_row(r.epsilon, a, out, count, lift_for(r, sum), next);
  else
    finish_row(r, a, b, out, count, peak, sum, next);
}

PC_INLINE void rescale_lines(line_op op, bool is_plain, const pc_job *job,
                             const pc_window *window) {
  const line_params *p = job->params;
  const float sign = (p->number < 0 ? -1 : 1) * (p->number > -1 && p->number < 1 ? 0.5f : 1);
  const line_rule r = {
      op, is_plain, f32_splat(p->number), f32_splat(sign), f32_splat(p->number / sign), p->number};
  const pc_view *a = job->in[0], *b = job->in[job->inputs - 1], *out = job->out[0];
  const row_walk walk = walk_rows(job, job->inputs - 1, window, p->axis);
  for (int64_t index = 0; index < walk.runs; index++) {
    const row_run run = run_at(&walk, index);
    if (p->axis < a->ndim - 1) {
      for (int64_t y = 0, x; y < run.rows; y++) {
        row_run lines = {.step = {a->stride[p->axis], b->stride[p->axis], out->stride[p->axis]},
                         .rows = a->shape[p->axis]};
        for (int k = 0; k < WALKED; k++)
          lines.at[k] = (char *)row_of(&run, k, y);
        for (x = 0; x + WIDE * F32_LANES <= run.width; x += WIDE * F32_LANES)
          down_columns(r, lines, x, WIDE, F32_LANES, NULL, 0);
        for (; x < run.width; x += F32_LANES)
          down_columns(r, lines, x, 1, run.width - x, NULL, 0);
      }
    } else if (run.width <= SHORT_ROW) {
      along_short_rows(r, run);
    } else {
      for (int64_t y = 0; y < run.rows; y++)
        along_row(r, row_of(&run, 0, y), row_of(&run, 1, y), row_of(&run, 2, y), run.width,
                  run.step);
    }
  }
}

PC_FUNCTION(softmax, const pc_job *job, const pc_window *window) {
  if (((const line_params *)job->params)->number == 1)
    rescale_lines(SOFTMAX, true, job, window);
  else
    rescale_lines(SOFTMAX, false, job, window);
}
PC_FUNCTION(l2_normalize, const pc_job *job, const pc_window *window) {
  rescale_lines(L2_NORMALIZE, true, job, window);
}
PC_FUNCTION(softmax_gradient, const pc_job *job, const pc_window *window) {
  rescale_lines(SOFTMAX_GRADIENT, false, job, window);
}

PC_KERNELS({"softmax", softmax, NULL, fields, sizeof(line_params)},
           {"l2_normalize", l2_normalize, NULL, fields, sizeof(line_params)},
           {"softmax_gradient", softmax_gradient, NULL, fields, sizeof(line_params)});
