// Layers that sum a term along each line (the x axis), and then rescale the line by that sum.
//
// A group has LINES teams of TEAM work-items. Each keeps PACKS packs of four elements in registers,
// or reads the line again for each step if PACKS is 0. With SIDE_BY_SIDE, neighbouring work-items
// take neighbouring lines.
#include "nn/sums.cl"

enum { SOFTMAX, L2_NORMALIZE, SOFTMAX_GRADIENT };

#define MEMBER (SIDE_BY_SIDE ? get_local_id(0) / LINES : get_local_id(0) % TEAM)
#define SHUFFLED (NVIDIA && !SIDE_BY_SIDE ? (TEAM < 32 ? TEAM : 32) : 1)

INLINE float joined(float a, float b, bool is_peak) { return is_peak ? fmax(a, b) : a + b; }

// Every member gets the same result.
INLINE float over_team(float value, bool is_peak, local float *shared) {
#if NVIDIA
  UNROLLED_FOR (int gap = 1; gap < SHUFFLED; gap *= 2) {
    float other;
    __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(other) : "f"(value), "r"(gap));
    value = joined(value, other, is_peak);
  }
#endif
  if (TEAM == SHUFFLED)
    return value;
  const int step = SIDE_BY_SIDE ? LINES : 1, first = get_local_id(0) - MEMBER * step;
  shared[get_local_id(0)] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  value = shared[first];
  for (int other = SHUFFLED; other < TEAM; other += SHUFFLED)
    value = joined(value, shared[first + other * step], is_peak);
  return value;
}

// These take floats or vectors of them.
#define EXPONENTIAL(a) exp((sign * (a) - peak) * fabs(number))
#define TERM(a, b) (OP == SOFTMAX ? EXPONENTIAL(a) : (a) * (OP == L2_NORMALIZE ? (a) : (b)))
#define RESULT(a, b, term)                                                                         \
  (OP == SOFTMAX_GRADIENT ? ((a) - summary) * ((b) * number)                                       \
                          : (OP == SOFTMAX ? (term) : (a)) * summary)

INLINE float summary_of(float sum, float number) {
  return OP == SOFTMAX ? 1 / sum : OP == L2_NORMALIZE ? rsqrt(sum < number ? number : sum) : sum;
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
  const float sign = number < 0 ? -1 : 1; // moved to x, so that the peak is always a maximum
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
  if (OP == SOFTMAX) {
    UNROLLED_FOR (int i = 0; i < PACKS; i++) {
      const float4 x = sign * as[i];
      peak = fmax(peak, fmax(fmax(x.x, x.y), fmax(x.z, x.w)));
    }
    peak = over_team(peak, true, peaks);
  }
  UNROLLED_FOR (int i = 0; i < PACKS; i++) {
    const float4 term = TERM(as[i], bs[i]);
    sum += term;
    if (OP == SOFTMAX)
      as[i] = term;
  }
  const float summary =
      summary_of(over_team((sum.x + sum.y) + (sum.z + sum.w), false, sums), number);
  UNROLLED_FOR (int i = 0; i < PACKS; i++) {
    store_pack(PLACE(out), RESULT(as[i], bs[i], as[i]), LEFT, gap, aligned);
  }
#else
#define ELEMENT(t) (*AT3(float, t, x, y, z))
#define EACH_ELEMENT _Pragma("unroll 4") for (long x = MEMBER; x < count; x += TEAM)
  if (OP == SOFTMAX) {
    EACH_ELEMENT { peak = fmax(peak, sign * ELEMENT(a)); }
    peak = over_team(peak, true, peaks);
  }
  float2 sum = 0;
  EACH_ELEMENT { sum = plus(sum, TERM(ELEMENT(a), ELEMENT(b))); }
  const float summary = summary_of(over_team(sum.x, false, sums), number);
  EACH_ELEMENT { ELEMENT(out) = RESULT(ELEMENT(a), ELEMENT(b), EXPONENTIAL(ELEMENT(a))); }
#endif
}
