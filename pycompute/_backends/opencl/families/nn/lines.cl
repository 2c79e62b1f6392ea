// Layers that sum a term along each line (the x axis), and then rescale the line by that sum.
//
// Each work-item keeps PACKS packs of four elements in registers, or reads the line again for each
// step if PACKS is 0.
#include "nn/sums.cl"
#include "nn/teams.cl"

enum { SOFTMAX, L2_NORMALIZE, SOFTMAX_GRADIENT };

// These take floats or vectors of them. The gradient works with halves, whose differences cannot
// overflow. A line whose squares could leave the range is multiplied by a `lift`: growing first and
// shrinking last loses no digits.
#define MEASURE(a) (OP == SOFTMAX ? sign * (a) : fabs(a))
#define EXPONENTIAL(a) exp((sign * (a) - peak) * (number / sign))
#define TERM(a, b)                                                                                 \
  (OP == SOFTMAX        ? EXPONENTIAL(a)                                                           \
   : OP == L2_NORMALIZE ? ((a) * lift) * ((a) * lift)                                              \
                        : 0.5f * (a) * (b))
#define RESULT(a, b, term)                                                                         \
  (OP == SOFTMAX        ? (term) * summary                                                         \
   : OP == L2_NORMALIZE ? (a) * fmax(lift, 1.0f) * summary * fmin(lift, 1.0f)                      \
                        : (0.5f * (a) - summary) * ((b) * (2 * number)))

// `least` is the root of epsilon.
INLINE float lift_for(float peak, float least) {
  peak = fmax(peak, least);
  return peak > 0x1p40f ? 0x1p-88f : peak < 0x1p-50f ? 0x1p95f : 1;
}

// Only a line of zeros is below FLT_MIN.
INLINE float summary_of(float sum, float least) {
  const float floor = fmax(least * least, FLT_MIN);
  return OP == SOFTMAX ? 1 / sum : OP == L2_NORMALIZE ? rsqrt(sum < floor ? floor : sum) : sum;
}

// A pack is four neighbours if they divide the line, and otherwise elements a team apart.
INLINE float4 load_pack(global const float *p, int left, int gap, bool aligned, float fill) {
  if (aligned)
    return left > 0 ? *(global const float4 *)p : (float4)fill;
  return (float4)(left > 0 ? p[0] : fill, left > gap ? p[gap] : fill,
                  left > 2 * gap ? p[2 * gap] : fill, left > 3 * gap ? p[3 * gap] : fill);
}

INLINE void store_pack(global float *p, float4 x, int left, int gap, bool aligned) {
  if (left <= 0)
    return;
  if (aligned) {
    *(global float4 *)p = x;
    return;
  }
  p[0] = x.x;
  if (left > gap)
    p[gap] = x.y;
  if (left > 2 * gap)
    p[2 * gap] = x.z;
  if (left > 3 * gap)
    p[3 * gap] = x.w;
}

kernel GROUP(TEAM *LINES, 1, 1) void rescale_lines(TENSOR3(a), TENSOR3(b), TENSOR3(out),
                                                   long length, long lines, long aligned,
                                                   float number) {
  local float peaks[TEAM * LINES], sums[TEAM * LINES];
  const long z = get_global_id(1);
  const long y =
      get_group_id(0) * LINES + (SIDE_BY_SIDE ? get_local_id(0) % LINES : get_local_id(0) / TEAM);
  const long count = y < lines ? length : 0;
  // Beta's sign moves to x, so that the peak is a maximum. It is halved if a difference that
  // overflows could still matter.
  const float sign = (number < 0 ? -1 : 1) * (fabs(number) < 1 ? 0.5f : 1);
  float peak = -INFINITY;
#if PACKS
  const int gap = length % 4 ? TEAM : 1, first = length % 4 ? MEMBER : 4 * MEMBER;
#define PLACE(t) (AT3(float, t, 0, y, z) + first + 4 * TEAM * i)
#define LEFT ((int)count - first - 4 * TEAM * i)
  float4 as[PACKS], bs[PACKS], sum = 0;
  UNROLLED_FOR (int i = 0; i < PACKS; i++) {
    as[i] = load_pack(PLACE(a), LEFT, gap, aligned, OP == SOFTMAX ? -sign * INFINITY : 0);
    bs[i] = OP == SOFTMAX_GRADIENT ? load_pack(PLACE(b), LEFT, gap, aligned, 0) : (float4)0;
  }
  if (OP != SOFTMAX_GRADIENT) {
    UNROLLED_FOR (int i = 0; i < PACKS; i++) {
      const float4 x = MEASURE(as[i]);
      peak = fmax(peak, fmax(fmax(x.x, x.y), fmax(x.z, x.w)));
    }
    peak = over_team(peak, true, peaks);
  }
  const float lift = lift_for(peak, number);
  UNROLLED_FOR (int i = 0; i < PACKS; i++) {
    const float4 term = TERM(as[i], bs[i]);
    sum += term;
    if (OP == SOFTMAX)
      as[i] = term;
  }
  const float summary =
      summary_of(over_team((sum.x + sum.y) + (sum.z + sum.w), false, sums), number * lift);
  UNROLLED_FOR (int i = 0; i < PACKS; i++) {
    store_pack(PLACE(out), RESULT(as[i], bs[i], as[i]), LEFT, gap, aligned);
  }
#else
#define ELEMENT(t) (*AT3(float, t, x, y, z))
#define EACH_ELEMENT _Pragma("unroll 4") for (long x = MEMBER; x < count; x += TEAM)
  if (OP != SOFTMAX_GRADIENT) {
    EACH_ELEMENT { peak = fmax(peak, MEASURE(ELEMENT(a))); }
    peak = over_team(peak, true, peaks);
  }
  const float lift = lift_for(peak, number);
  float2 sum = 0;
  EACH_ELEMENT { sum = plus(sum, TERM(ELEMENT(a), ELEMENT(b))); }
  const float summary = summary_of(over_team(sum.x, false, sums), number * lift);
  EACH_ELEMENT { ELEMENT(out) = RESULT(ELEMENT(a), ELEMENT(b), EXPONENTIAL(ELEMENT(a))); }
#endif
}
