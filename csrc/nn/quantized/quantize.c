// Conversions between 8-bit levels and the numbers that they stand for.
#include <math.h>

#include "nn/activate.h"
#include "nn/quantized/lowp_lanes.h"

enum { X, SCALE, ZERO }; // a bias takes the place of the scale
enum { MAX_PARTS = 64, AHEAD_BYTES = 2048 };

typedef enum { QUANTIZE, DEQUANTIZE, DOWN_FIXED, DOWN_MODEST, DOWN_PLAIN } conversion;

typedef struct {
  int64_t axis; // of the channels, or -1 if all share their scale, zero point and bias
  int64_t multiplier, shift, offset, fixed_point, min, max;
} quantize_params;

// A window as runs of neighbouring elements, which cover its axes from `inner` on.
typedef struct {
  const pc_window *window;
  int inner;
  int64_t length, count;
} runs;

static runs runs_of(const pc_window *window, const pc_view *x, const pc_view *out, int axis) {
  runs r = {window, window->ndim, 1, 1};
  for (int a = window->ndim - 1; a >= 0; a--) {
    const int64_t length = window->stop[a] - window->start[a];
    const bool continues = r.inner == a + 1 && a != axis && a + 1 != axis &&
                           x->stride[a] == r.length * x->itemsize &&
                           out->stride[a] == r.length * out->itemsize;
    if (a == window->ndim - 1 || continues)
      r.inner = a, r.length *= length;
    else
      r.count *= length;
  }
  return r;
}

static void locate(const runs *r, int64_t index, int64_t *at) {
  for (int a = r->window->ndim - 1; a >= 0; a--) {
    const int64_t length = r->window->stop[a] - r->window->start[a];
    at[a] = r->window->start[a];
    if (a < r->inner && index)
      at[a] += index % length, index /= length;
  }
}

static char *element_at(const pc_view *view, const int64_t *at) {
  char *p = view->ndim ? pc_row(view, at[0]) : view->data;
  for (int a = 1; a < view->ndim; a++)
    p += at[a] * view->stride[a];
  return p;
}

typedef struct {
  const char *from;
  char *to;
  const char *wide, *zeros; // of the first element: its scale or bias, and its zero point
  vint same_wide, same_zero;
  bool many_wides, many_zeros;
  uint8_t flip;
  int32_t multiplier, shift, offset, min, max;
  int64_t enough; // a sum whose plain product is past every level
} run;

PC_INLINE vint down_plain(const run *r, vint sum) {
  sum = i32_min(i32_max(sum, v_zero()), i32_splat(pc_min(r->enough, INT32_MAX)));
  const vint low = i32_mul(sum, i32_splat(r->multiplier)),
             high = i32_mulhi(sum, i32_splat(r->multiplier));
  return v_or(i32_shl(i32_shl(high, 1), 31 - r->shift), u32_shr(low, r->shift));
}

PC_INLINE vint down_fixed(const run *r, vint sum, bool is_modest) {
  const vint t = i32_mul_q31(sum, r->multiplier), sign = i32_sign(t);
  if (is_modest) { // so that nothing overflows with one bit of fraction
    const vint halves = i32_shr(i32_add(t, sign), r->shift - 1);
    return i32_shr(i32_add(halves, i32_splat(2 * r->offset + 1)), 1);
  }
  const vint size = u32_shr(i32_add(i32_abs(t), i32_splat((1u << r->shift) / 2)), r->shift);
  const vint rounded = i32_sub(v_xor(size, sign), sign);
  const vint least = i32_splat(pc_min(-(int64_t)r->offset, INT32_MAX)),
             most = i32_splat(pc_min(255 - (int64_t)r->offset, INT32_MAX));
  return i32_add(i32_min(i32_max(rounded, least), most), i32_splat(r->offset));
}

// Sets the sign of `wrapped` in the lanes that overflow.
PC_INLINE vint checked_sum(vint a, vint b, vint *wrapped) {
  const vint sum = i32_add(a, b);
  *wrapped = v_or(*wrapped, v_and(v_xor(sum, a), v_xor(sum, b)));
  return sum;
}

// For sums that do not fit int32.
static __attribute__((noinline)) void down_wide(run r, bool is_plain, int64_t start,
                                                int64_t count) {
  for (int64_t i = start; i < start + count; i++) {
    const int64_t bias = r.wide ? ((const int32_t *)r.wide)[i] : 0;
    const int64_t sum = ((const int32_t *)r.from)[i] + bias;
    const int64_t t = (sum * r.multiplier + (1 << 30)) >> 31;
    const int64_t size = (pc_max(t, -t) + (1LL << r.shift) / 2) >> r.shift;
    const int64_t level = is_plain ? pc_clamp(sum + r.offset, 0, r.enough) * r.multiplier >> r.shift
                                   : (t < 0 ? -size : size) + r.offset;
    r.to[i] = pc_clamp(level, r.min, r.max);
  }
}

// Converts up to U8_LANES elements from `start`.
PC_INLINE void convert_step(const run *r, conversion kind, bool varies, int64_t start,
                            int64_t count) {
  const int size = kind == DEQUANTIZE ? 1 : 4;
  const vint flip = i32_splat(r->flip);
  vint levels[4] = {0}, wrapped = v_zero();
  UNROLLED_FOR (int i = 0; i < 4; i++) {
    const int64_t at = start + i * I32_LANES, left = count - i * I32_LANES;
    if (left <= 0)
      continue;
    if (size == 4 && i * VECTOR_BYTES % 64 == 0)
      __builtin_prefetch(r->from + at * size + AHEAD_BYTES);
    const vint x = load_lanes(r->from + at * size, size, left);
    const vint wide =
        varies && r->many_wides ? load_lanes(r->wide + at * 4, 4, left) : r->same_wide;
    const vint zero =
        varies && r->many_zeros ? v_xor(load_lanes(r->zeros + at, 1, left), flip) : r->same_zero;
    if (kind == QUANTIZE) {
      levels[i] = level_of(f32_div(f32_from_bits(x), f32_from_bits(wide)), zero);
    } else if (kind == DEQUANTIZE) {
      const vf32 steps = f32_from_i32(i32_sub(v_xor(x, flip), zero));
      store_some(r->to + at * 4, f32_bits(f32_mul(steps, f32_from_bits(wide))), left * 4);
    } else {
      const vint sum = varies ? checked_sum(x, wide, &wrapped) : x; // a bias always varies
      levels[i] = kind == DOWN_PLAIN
                      ? down_plain(r, checked_sum(sum, i32_splat(r->offset), &wrapped))
                      : down_fixed(r, sum, kind == DOWN_MODEST);
    }
  }
  if (kind == DEQUANTIZE)
    return;
  if (kind != QUANTIZE && __builtin_expect(v_any(v_and(wrapped, i32_splat(INT32_MIN))), 0)) {
    down_wide(*r, kind == DOWN_PLAIN, start, count);
    return;
  }
  const vint bytes = u8_from_i32(levels[0], levels[1], levels[2], levels[3]);
  store_some(r->to + start,
             kind == QUANTIZE ? v_xor(bytes, u8_splat(r->flip))
                              : u8_min(u8_max(bytes, u8_splat(r->min)), u8_splat(r->max)),
             count);
}

// Quantizes whole vectors that share a scale, and returns how many elements that was. A product
// with the reciprocal gives levels with 16 bits of fraction, less than MARGIN from the quotient's
// where they do not saturate, so only those near a tie need the division. NaN and lanes that
// overflow to INT32_MIN have no fraction, and pass for ties.
PC_INLINE int64_t quantize_by_reciprocal(const run *r, int64_t length) {
  enum { ONE = 1 << 16, MARGIN = 8 };
  const float reciprocal = ONE / *(const float *)r->wide;
  if (!isnormal(reciprocal))
    return 0;
  const vf32 factor = f32_splat(reciprocal),
             bias = f32_from_i32(i32_add(i32_shl(r->same_zero, 16), i32_splat(ONE / 2 + MARGIN)));
  int64_t start = 0;
  for (; start + U8_LANES <= length; start += U8_LANES) {
    vint levels[4], least = i32_splat(-1);
    for (int i = 0; i < 4; i++) {
      const char *from = r->from + 4 * start + i * VECTOR_BYTES;
      if (i * VECTOR_BYTES % 64 == 0)
        __builtin_prefetch(from + AHEAD_BYTES);
      const vf32 x = f32_load(from);
      const vint fixed = i32_round_f32(f32_add(f32_mul(x, factor), bias));
      levels[i] = i32_shr(fixed, 16), least = u16_min(least, fixed);
    }
    if (__builtin_expect(v_any(i32_eq(v_and(least, i32_splat(ONE - 2 * MARGIN)), v_zero())), 0))
      convert_step(r, QUANTIZE, false, start, U8_LANES);
    else
      v_store(r->to + start,
              v_xor(u8_from_i32(levels[0], levels[1], levels[2], levels[3]), u8_splat(r->flip)));
  }
  return start;
}

PC_INLINE void convert(const pc_job *job, const pc_window *window, conversion kind) {
  const quantize_params *p = job->params;
  const pc_view *x = job->in[X], *out = job->out[0];
  const runs all = runs_of(window, x, out, p->axis);
  const bool varies = p->axis >= 0 && p->axis == window->ndim - 1;
  run r = {.many_wides = job->inputs > SCALE && job->in[SCALE]->ndim,
           .many_zeros = kind <= DEQUANTIZE && job->in[ZERO]->ndim,
           .flip = flip_of(x) | flip_of(out),
           .multiplier = p->multiplier,
           .shift = p->shift,
           .offset = p->offset,
           .min = p->min,
           .max = p->max,
           .enough = pc_divide_up(256LL << p->shift, pc_max(p->multiplier, 1))};
  for (int64_t index = 0; all.length && index < all.count; index++) {
    int64_t at[PC_MAX_DIMS], i = 0;
    locate(&all, index, at);
    const int64_t channel = p->axis < 0 ? 0 : at[p->axis];
    r.from = element_at(x, at), r.to = element_at(out, at);
    if (job->inputs > SCALE) {
      int32_t bits;
      r.wide = entry_of(job->in[SCALE], channel);
      memcpy(&bits, r.wide, sizeof bits);
      r.same_wide = i32_splat(bits);
    }
    if (kind <= DEQUANTIZE) {
      r.zeros = entry_of(job->in[ZERO], channel);
      r.same_zero = i32_splat((uint8_t)*r.zeros ^ r.flip);
    }
    if (kind == QUANTIZE && !varies && all.length >= U8_LANES)
      i = quantize_by_reciprocal(&r, all.length);
    for (; varies && i + U8_LANES <= all.length; i += U8_LANES)
      convert_step(&r, kind, true, i, U8_LANES);
    for (; i + U8_LANES <= all.length; i += U8_LANES)
      convert_step(&r, kind, false, i, U8_LANES);
    if (i < all.length)
      convert_step(&r, kind, varies, i, all.length - i);
  }
}

PC_FUNCTION(quantize, const pc_job *job, const pc_window *window) {
  convert(job, window, QUANTIZE);
}

PC_FUNCTION(dequantize, const pc_job *job, const pc_window *window) {
  convert(job, window, DEQUANTIZE);
}

PC_FUNCTION(quantize_down, const pc_job *job, const pc_window *window) {
  const quantize_params *p = job->params;
  if (p->fixed_point && p->shift >= 2 && p->offset > -(1 << 28) && p->offset < 1 << 28)
    convert(job, window, DOWN_MODEST);
  else if (p->fixed_point)
    convert(job, window, DOWN_FIXED);
  else
    convert(job, window, DOWN_PLAIN);
}

// The reads of `quantized_add` are its two terms, and then a scale and a zero point for each of
// them and for the result.
typedef struct {
  ACTIVATION_MEMBERS;
} add_params;

typedef struct {
  vf32 scale;
  vint zero, flip;
} meaning;

PC_INLINE void add_step(const meaning *m, level_bounds kept, uint8_t flip, bool has_flips,
                        const char *const *from, char *to, int64_t start, int64_t count) {
  vint levels[4] = {0};
  UNROLLED_FOR (int i = 0; i < 4; i++) {
    if (count <= i * I32_LANES)
      continue;
    vf32 terms[2];
    UNROLLED_FOR (int t = 0; t < 2; t++) {
      const vint x = load_lanes(from[t] + start + i * I32_LANES, 1, count - i * I32_LANES);
      terms[t] = f32_mul(f32_from_i32(i32_sub(has_flips ? v_xor(x, m[t].flip) : x, m[t].zero)),
                         m[t].scale);
    }
    levels[i] = level_of(f32_div(f32_add(terms[0], terms[1]), m[2].scale), m[2].zero);
  }
  const vint bytes = u8_from_i32(levels[0], levels[1], levels[2], levels[3]);
  store_some(to + start, v_xor(clamped_levels(bytes, kept), u8_splat(flip)), count);
}

PC_FUNCTION(quantized_add, const pc_job *job, const pc_window *window) {
  const pc_view *arrays[] = {job->in[0], job->in[1], job->out[0]};
  meaning m[3];
  for (int t = 0; t < 3; t++)
    m[t] = (meaning){f32_splat(*(const float *)job->in[2 + 2 * t]->data),
                     i32_splat(zero_of(job->in[3 + 2 * t], 0, arrays[t])),
                     i32_splat(flip_of(arrays[t]))};
  const bounds numbers = bounds_of(ACTIVATION_OF((const add_params *)job->params));
  const level_bounds kept =
      levels_between(numbers.low, numbers.high, *(const float *)job->in[6]->data,
                     zero_of(job->in[7], 0, arrays[2]));
  const runs first = runs_of(window, arrays[0], arrays[2], -1),
             second = runs_of(window, arrays[1], arrays[2], -1),
             all = first.inner > second.inner ? first : second;
  const bool has_flips = flip_of(arrays[0]) || flip_of(arrays[1]);
  const uint8_t flip = flip_of(arrays[2]);
  for (int64_t index = 0; all.length && index < all.count; index++) {
    int64_t at[PC_MAX_DIMS], i = 0;
    locate(&all, index, at);
    const char *from[] = {element_at(arrays[0], at), element_at(arrays[1], at)};
    char *to = element_at(arrays[2], at);
    for (; !has_flips && i + U8_LANES <= all.length; i += U8_LANES)
      add_step(m, kept, flip, false, from, to, i, U8_LANES);
    for (; i + U8_LANES <= all.length; i += U8_LANES)
      add_step(m, kept, flip, true, from, to, i, U8_LANES);
    if (i < all.length)
      add_step(m, kept, flip, true, from, to, i, all.length - i);
  }
}

// How far each part of x reaches above and below zero. The bits of such magnitudes sort as
// integers, with NaN last.
typedef struct {
  const pc_view *x;
  runs all;
  int64_t parts;
  int32_t reach[MAX_PARTS][2][I32_LANES];
} survey;

PC_FUNCTION(survey_part, void *context, int64_t part, void *scratch) {
  (void)scratch;
  survey *s = context;
  const int64_t length = s->all.length, total = length * s->all.count;
  const int64_t stop = pc_share(total, part + 1, s->parts);
  const vint sign = i32_splat(INT32_MIN);
  vint above = v_zero(), below = v_zero();
  for (int64_t next = pc_share(total, part, s->parts); next < stop;) {
    int64_t at[PC_MAX_DIMS], i = 0;
    locate(&s->all, next / length, at);
    const float *x = (const float *)element_at(s->x, at) + next % length;
    const int64_t count = pc_min(length - next % length, stop - next);
    for (; i + 2 * I32_LANES <= count; i += 2 * I32_LANES) {
      const vint a = v_load(x + i), b = v_load(x + i + I32_LANES);
      above = i32_max(above, i32_max(a, b));
      below = i32_max(below, i32_max(v_xor(a, sign), v_xor(b, sign)));
    }
    for (; i < count; i += I32_LANES) {
      const vint a = load_lanes(x + i, 4, count - i);
      above = i32_max(above, a), below = i32_max(below, v_xor(a, sign));
    }
    next += count;
  }
  v_store(s->reach[part][0], above);
  v_store(s->reach[part][1], below);
}

static float step_across(float above, float below) {
  const float range = above + below;
  if (isinf(range))
    return (above / 2 + below / 2) / 127.5f;
  const float step = range / 255;
  // A denormal step has so few digits that 255 of them may not span the range, so it is rounded up.
  return range == 0 ? 1 : step < 0x1p-126f && step * 255 < range ? step + 0x1p-149f : step;
}

PC_FUNCTION(quantize_range, const pc_job *job, const pc_window *window) {
  (void)window;
  const pc_view *x = job->in[X];
  pc_window whole = {x->ndim};
  memcpy(whole.stop, x->shape, x->ndim * sizeof *x->shape);
  survey s = {x, runs_of(&whole, x, x, -1), pc_min(job->threads, MAX_PARTS)};
  pc_fork(job, s.parts, survey_part, &s);
  int32_t bits[2] = {0};
  for (int64_t part = 0; part < s.parts; part++)
    for (int i = 0; i < 2 * I32_LANES; i++)
      bits[i % 2] = pc_max(bits[i % 2], s.reach[part][i % 2][i / 2]);
  float reach[2];
  memcpy(reach, bits, sizeof reach);
  const float scale = step_across(reach[0], reach[1]);
  const float zero = nearbyintf(reach[1] / scale);
  *(float *)job->out[0]->data = scale;
  *(uint8_t *)job->out[1]->data = zero > 255 ? 255 : zero > 0 ? zero : 0;
}

static const pc_field fields[] = {
    PC_FIELD(quantize_params, axis),        PC_FIELD(quantize_params, multiplier),
    PC_FIELD(quantize_params, shift),       PC_FIELD(quantize_params, offset),
    PC_FIELD(quantize_params, fixed_point), PC_FIELD(quantize_params, min),
    PC_FIELD(quantize_params, max),         {0}};

static const pc_field add_fields[] = {ACTIVATION_FIELDS(add_params), {0}};

PC_KERNELS({"quantize", quantize, NULL, fields, sizeof(quantize_params)},
           {"dequantize", dequantize, NULL, fields, sizeof(quantize_params)},
           {"quantize_down", quantize_down, NULL, fields, sizeof(quantize_params)},
           {"quantized_add", quantized_add, NULL, add_fields, sizeof(add_params)},
           {"quantize_range", quantize_range});
