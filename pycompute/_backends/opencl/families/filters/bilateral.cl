// The bilateral filter, with the arithmetic of csrc/image/bilateral/. WORKING is uchar for that of
// bytes.c, and otherwise the type of floats.c.
//
// A work-item makes HELD of the CHANNELS of one pixel.
#include "borders.cl"
#include "pixels.cl"
#include "quotient.cl"

#if WORKING_FLOAT
typedef WORKING value;
#define WEIGHING value scale, value falloff
#define CENTRE_WEIGHT 0x1p-16f
#define NEGLIGIBLE (16 * WORKING_SIZE)

INLINE value weight_of(value z) {
#if WORKING_SIZE == 8
  return exp2(-z) * 0x1p-16;
#else
  const float rounder = 0x1.8p23f + (127 - 16), biased = rounder - z, r = (rounder - biased) - z;
  const float high = (0.0013264673f * r + 0.009671552f) * r + 0.05550734f;
  return (((high * r + 0.24022241f) * r + 0.693147f) * r + 1) * as_float(as_uint(biased) << 23);
#endif
}
#else
typedef int value;
#define WEIGHING int limit, int gain, int trim, int falloff
#define CENTRE_WEIGHT 32767

INLINE int times(int a, int b) { return (a * b + 16384) >> 15; }

INLINE int weight_of(int x, int drop) {
  const int u = max(24125 - ((drop + 128) >> 8) - times(x, x), 0);
  int weight = times(u, u) + 15005;
  UNROLLED_FOR (int k = 0; k < 5; k++)
    weight = times(weight, weight);
  return weight;
}
#endif

kernel void bilateral(TENSOR2(in), TENSOR2(out), long height, long width, long top, long bottom,
                      long left, long right, int radius, WEIGHING) {
  const long x = left + get_global_id(0), y = top + get_global_id(1);
  const int first = CHANNELS > HELD ? min((int)get_global_id(2) * HELD, CHANNELS - HELD) : 0;
  if (x >= right || y >= bottom || get_global_id(2) * HELD >= CHANNELS)
    return;
  const bool is_inside = x >= radius && x + radius < width;
  global const PIXEL *centre = ROW(PIXEL, in, y) + x * CHANNELS;
  value sums[HELD] = {0}, total = CENTRE_WEIGHT;
  for (int dy = -radius, reach = 0; dy <= radius; dy++) {
    global const PIXEL *row = ROW(PIXEL, in, border_index(y + dy, height, REFLECT101));
    const int room = radius * radius - dy * dy;
    while ((reach + 1) * (reach + 1) <= room)
      reach++;
    while (reach * reach > room)
      reach--;
    for (int dx = -reach; dx <= reach; dx++) {
      if (!dx && !dy)
        continue;
      global const PIXEL *other =
          row + (is_inside ? x + dx : border_index(x + dx, width, REFLECT101)) * CHANNELS;
      value distance = 0;
#if WORKING_FLOAT
      for (int c = 0; c < CHANNELS; c++)
        distance += fabs(LOAD_PIXEL(value, other, c) - LOAD_PIXEL(value, centre, c));
      distance *= scale;
      const value z = distance * distance + (value)(dx * dx + dy * dy) * falloff;
      if (PIXEL_FLOAT && !(z < NEGLIGIBLE))
        continue;
      const value weight = weight_of(fmin(z, (value)NEGLIGIBLE));
      UNROLLED_FOR (int k = 0; k < HELD; k++)
        sums[k] +=
            weight * (LOAD_PIXEL(value, other, first + k) - LOAD_PIXEL(value, centre, first + k));
#else
      UNROLLED_FOR (int c = 0; c < CHANNELS; c++)
        distance += abs(other[c] - centre[c]);
      const int scaled = times(min(distance, limit) * gain, trim);
      const int weight = weight_of(scaled, (dx * dx + dy * dy) * falloff);
      UNROLLED_FOR (int c = 0; c < CHANNELS; c++)
        sums[c] += weight * other[c];
#endif
      total += weight;
    }
  }
  global PIXEL *result = ROW(PIXEL, out, y) + x * CHANNELS;
  UNROLLED_FOR (int k = 0; k < HELD; k++) {
#if WORKING_FLOAT
    const value share = WORKING_SIZE == 8 ? 1 / total : quotient(1, total);
    STORE_PIXEL(result, first + k, LOAD_PIXEL(value, centre, first + k) + sums[k] * share);
#else
    result[k] =
        convert_uchar_sat_rte((float)(sums[k] + CENTRE_WEIGHT * centre[k]) * quotient(1, total));
#endif
  }
}
