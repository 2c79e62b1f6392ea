// Layers that map each element by itself. A work-item takes four neighbours, as one word if the
// rows are `aligned`.
#include "nn/activate.cl"

INLINE float4 load_four(global const float *p, long left, long aligned) {
  if (aligned && left >= 4)
    return *(global const float4 *)p;
  return (float4)(p[0], left > 1 ? p[1] : 0, left > 2 ? p[2] : 0, left > 3 ? p[3] : 0);
}

INLINE void store_activated(global float *p, float4 x, float a, float b, long left, long aligned) {
  x = (float4)(activate(x.x, a, b), activate(x.y, a, b), activate(x.z, a, b), activate(x.w, a, b));
  if (aligned && left >= 4) {
    *(global float4 *)p = x;
    return;
  }
  p[0] = x.x;
  if (left > 1)
    p[1] = x.y;
  if (left > 2)
    p[2] = x.z;
  if (left > 3)
    p[3] = x.w;
}

// Two loads are in flight at once; the second is a group's width further on.
kernel void activation(TENSOR3(from), TENSOR3(to), long width, long rows, long aligned, float a,
                       float b) {
  const long gap = 4 * get_local_size(0), x = 2 * gap * get_group_id(0) + 4 * get_local_id(0);
  const long y = get_global_id(1), z = get_global_id(2), left = width - x;
  if (left <= 0 || y >= rows)
    return;
  global const float *source = AT3(float, from, 0, y, z) + x;
  global float *target = AT3(float, to, 0, y, z) + x;
  const float4 first = load_four(source, left, aligned);
  if (left > gap)
    store_activated(target + gap, load_four(source + gap, left - gap, aligned), a, b, left - gap,
                    aligned);
  store_activated(target, first, a, b, left, aligned);
}

kernel void prelu(TENSOR3(from), TENSOR3(to), long width, long rows, long aligned, float a, float b,
                  TENSOR1(slopes)) {
  const long x = 4 * get_global_id(0), y = get_global_id(1), z = get_global_id(2), left = width - x;
  if (left <= 0 || y >= rows)
    return;
  const float4 value = load_four(AT3(float, from, 0, y, z) + x, left, aligned);
  const float4 sloped = value * load_four(START(float, slopes) + x, left, aligned);
  store_activated(AT3(float, to, 0, y, z) + x, select(value, sloped, value < 0), a, b, left,
                  aligned);
}

// (x - mean)·gamma·inverse + beta, with no overflow or underflow between the steps.
INLINE float4 far_normalised(float4 x, float4 mean, float4 gamma, float4 inverse, float4 beta) {
  const int4 is_halved = isinf(x - mean);
  int4 of_x, of_gamma;
  const float4 centred = frexp(select(x - mean, x / 2 - mean / 2, is_halved), &of_x);
  const float4 fraction = centred * frexp(gamma, &of_gamma) * inverse;
  const int4 exponent = of_x + of_gamma - is_halved;
  const float4 whole = ldexp(fraction, exponent) + beta;
  return select(whole, 2 * (ldexp(fraction, exponent - 1) + beta / 2), isinf(whole));
}

enum { ROWS_OF_AN_ITEM = 4 };

kernel void batch_norm(TENSOR3(from), TENSOR3(to), long width, long rows, long aligned, float a,
                       float b, TENSOR1(mean), TENSOR1(variance), TENSOR1(gamma), TENSOR1(beta),
                       long has_gamma, long has_beta, float epsilon) {
  const long x = 4 * get_global_id(0), z = get_global_id(2), left = width - x;
  const long gap = get_local_size(1), y = ROWS_OF_AN_ITEM * gap * get_group_id(1) + get_local_id(1);
  if (left <= 0 || y >= rows)
    return;
  float4 values[ROWS_OF_AN_ITEM];
  UNROLLED_FOR (int i = 0; i < ROWS_OF_AN_ITEM; i++) {
    values[i] = y + i * gap < rows
                    ? load_four(AT3(float, from, 0, y + i * gap, z) + x, left, aligned)
                    : (float4)0;
  }
  const float4 centre = load_four(START(float, mean) + x, left, aligned);
  const float4 shift = has_beta ? load_four(START(float, beta) + x, left, aligned) : (float4)0;
  const float4 spread = load_four(START(float, variance) + x, left, aligned);
  const float4 inverse =
      select(rsqrt(spread + epsilon), rsqrt(spread / 4 + epsilon / 4) / 2, isinf(spread + epsilon));
  const float4 factor = has_gamma ? load_four(START(float, gamma) + x, left, aligned) : (float4)1;
  const float4 scale = factor * inverse;
  const int4 is_extreme =
      fabs(centre) + fabs(scale) > 0x1p102f || (fabs(scale) < FLT_MIN && factor != 0);
  UNROLLED_FOR (int i = 0; i < ROWS_OF_AN_ITEM; i++) {
    float4 result = fma(values[i] - centre, scale, shift);
    if (any(is_extreme))
      result =
          select(result, far_normalised(values[i], centre, factor, inverse, shift), is_extreme);
    if (y + i * gap < rows)
      store_activated(AT3(float, to, 0, y + i * gap, z) + x, result, a, b, left, aligned);
  }
}
