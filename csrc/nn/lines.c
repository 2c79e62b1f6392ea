// Layers that sum a term along each line of one axis, and then rescale the line by that sum.
#include "nn/math.h"
#include "nn/partial.h"
#include "nn/walk.h"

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
  bool is_plain; // beta is 1
  vf32 number, size;
  vint sign; // of beta, moved to x so that the peak is always a maximum
} line_rule;

PC_INLINE vf32 oriented(line_rule r, vf32 x) {
  return r.is_plain ? x : f32_from_bits(v_xor(f32_bits(x), r.sign));
}

// What one vector adds to the sum.
PC_INLINE vf32 term(line_rule r, const float *a, const float *b, vf32 peak, int64_t left) {
  const vf32 x = load_up_to(a, left);
  if (r.op != SOFTMAX)
    return f32_mul(x, r.op == L2_NORMALIZE ? x : load_up_to(b, left));
  const vf32 below = f32_sub(oriented(r, x), peak);
  return f32_exp_to_64(r.is_plain ? below : f32_mul(below, r.size));
}

#define EACH_VECTOR(v, count) UNROLLED_FOR (int v = 0; v < (count); v++)

// Adds the terms of some neighbouring vectors to their sums. Softmax keeps them in the output.
PC_INLINE void add_terms(line_rule r, const float *a, const float *b, float *out, const vf32 *peak,
                         vf32 *sum, int vectors, int64_t left) {
  vf32 terms[WIDE];
  EACH_VECTOR(v, vectors) {
    terms[v] = term(r, a + v * F32_LANES, b + v * F32_LANES, peak[v], left);
  }
  EACH_VECTOR(v, vectors) {
    sum[v] = f32_add(sum[v], terms[v]);
    if (r.op == SOFTMAX)
      store_up_to(out + v * F32_LANES, terms[v], left);
  }
}

PC_INLINE vf32 summary_of(line_rule r, vf32 sum) {
  return r.op == SOFTMAX_GRADIENT
             ? sum
             : f32_div(f32_splat(1), r.op == SOFTMAX ? sum : f32_sqrt(at_least(sum, r.number)));
}

PC_INLINE void finish(line_rule r, const float *a, const float *b, float *out, vf32 summary,
                      int64_t left) {
  const vf32 x = load_up_to(r.op == SOFTMAX ? out : a, left);
  store_up_to(out,
              r.op == SOFTMAX_GRADIENT
                  ? f32_mul(f32_sub(x, summary), f32_mul(load_up_to(b, left), r.number))
                  : f32_mul(x, summary),
              left);
}

typedef struct {
  vf64 low, high;
} wide_sum;

PC_INLINE wide_sum plus(wide_sum sum, vf32 x) {
  return (wide_sum){f64_add(sum.low, f64_from_f32_low(x)), f64_add(sum.high, f64_from_f32_high(x))};
}

// Each lane of some vectors has a line of its own, down the rows from column x. Meanwhile as
// much is fetched from row `next` of the `run`, if there is one.
PC_INLINE void down_columns(line_rule r, row_run lines, int64_t x, int vectors, int64_t left,
                            const row_run *run, int64_t next) {
#define AT(operand) (row_of(&lines, operand, y) + x + v * F32_LANES)
  vf32 peak[WIDE], sum[WIDE];
  wide_sum total[WIDE];
  EACH_VECTOR(v, vectors) {
    peak[v] = f32_splat(-INFINITE);
    total[v] = (wide_sum){f64_splat(0), f64_splat(0)};
  }
  for (int64_t y = 0; r.op == SOFTMAX && y < lines.rows; y++)
    EACH_VECTOR(v, vectors) { peak[v] = at_least(oriented(r, load_up_to(AT(0), left)), peak[v]); }
  for (int64_t y = 0; y < lines.rows;) {
    EACH_VECTOR(v, vectors) { sum[v] = VZERO; }
    for (const int64_t stop = pc_min(y + BLOCK, lines.rows); y < stop; y++) {
      for (int operand = 0; run && operand < WALKED; operand += 2)
        fetch_bytes(row_of(run, operand, next) + y * WIDE * F32_LANES, WIDE * VECTOR_BYTES);
      add_terms(r, row_of(&lines, 0, y) + x, row_of(&lines, 1, y) + x, row_of(&lines, 2, y) + x,
                peak, sum, vectors, left);
    }
    EACH_VECTOR(v, vectors) { total[v] = plus(total[v], sum[v]); }
  }
  EACH_VECTOR(v, vectors) { sum[v] = summary_of(r, f32_from_f64(total[v].low, total[v].high)); }
  for (int64_t y = 0; y < lines.rows; y++)
    EACH_VECTOR(v, vectors) { finish(r, AT(0), AT(1), AT(2), sum[v], left); }
#undef AT
}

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
PC_INLINE void along_row(line_rule r, const float *a, const float *b, float *out, int64_t count,
                         const int64_t next[WALKED]) {
  const int64_t left = count % F32_LANES, whole = count - left;
  const vf32 peak = r.op == SOFTMAX ? peak_of_row(r, a, count) : VZERO;
  const vf32 peaks[WIDE] = {peak, peak, peak, peak};
  wide_sum total = {f64_splat(0), f64_splat(0)};
  for (int64_t x = 0; x < whole;) {
    vf32 sum[WIDE] = {VZERO, VZERO, VZERO, VZERO};
    const int64_t stop = pc_min(x + BLOCK * WIDE * F32_LANES, whole);
    for (; x + WIDE * F32_LANES <= stop; x += WIDE * F32_LANES) {
      if (r.op == SOFTMAX) {
        fetch_bytes((const char *)(a + x) + next[0], WIDE * VECTOR_BYTES);
        fetch_bytes((const char *)(out + x) + next[2], WIDE * VECTOR_BYTES);
      }
      add_terms(r, a + x, b + x, out + x, peaks, sum, WIDE, F32_LANES);
    }
    for (; x < stop; x += F32_LANES)
      add_terms(r, a + x, b + x, out + x, peaks, sum, 1, F32_LANES);
    total = plus(total, f32_add(f32_add(sum[0], sum[1]), f32_add(sum[2], sum[3])));
  }
  if (left) {
    vf32 last = VZERO;
    add_terms(r, a + whole, b + whole, out + whole, peaks, &last, 1, left);
    total = plus(total, f32_where(i32_gt(i32_splat(left), lane_numbers()), last));
  }
  const vf32 summary = summary_of(r, f32_splat(lane_sum(f32_from_f64(total.low, total.high))));
  int64_t x = head_of(out, count);
  if (x)
    finish(r, a, b, out, summary, x);
  for (; r.op == L2_NORMALIZE && x + WIDE * F32_LANES <= count; x += WIDE * F32_LANES) {
    fetch_bytes((const char *)(a + x) + next[0], WIDE * VECTOR_BYTES);
    for (int64_t at = x; at < x + WIDE * F32_LANES; at += F32_LANES)
      finish(r, a + at, b + at, out + at, summary, F32_LANES);
  }
#pragma GCC unroll 2
  for (; x + F32_LANES <= count; x += F32_LANES)
    finish(r, a + x, b + x, out + x, summary, F32_LANES);
  if (x < count)
    finish(r, a + x, b + x, out + x, summary, count - x);
}

PC_INLINE void rescale_lines(line_op op, bool is_plain, const pc_job *job,
                             const pc_window *window) {
  const line_params *p = job->params;
  const vf32 number = f32_splat(p->number);
  const line_rule r = {op, is_plain, number, f32_abs(number),
                       i32_splat(p->number < 0 ? INT32_MIN : 0)};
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
  rescale_lines(L2_NORMALIZE, false, job, window);
}
PC_FUNCTION(softmax_gradient, const pc_job *job, const pc_window *window) {
  rescale_lines(SOFTMAX_GRADIENT, false, job, window);
}

PC_KERNELS({"softmax", softmax, NULL, fields, sizeof(line_params)},
           {"l2_normalize", l2_normalize, NULL, fields, sizeof(line_params)},
           {"softmax_gradient", softmax_gradient, NULL, fields, sizeof(line_params)});
