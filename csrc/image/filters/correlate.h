// Correlation with small taps, by bands. Each source row is read once, and added to the sums of all
// the output rows that lie over it; `kept` holds the unfinished ones, oldest first.
#pragma once

#include "image/filters/walk.h"

// x86 multiplies two neighbouring bytes by two taps at once.
#if defined(PC_AVX512) || defined(PC_AVX2) || defined(PC_SSE4)
enum { TAPS_IN_LANE = 2 };
PC_INLINE vint under_taps(int half, vint a, vint b) { return half ? u8_zip1(a, b) : u8_zip0(a, b); }
PC_INLINE vint times_taps(vint pixels, vint taps) { return X86(maddubs_epi16)(pixels, taps); }
PC_INLINE vint splat_taps(int a, int b) { return i16_splat((int16_t)((a & 255) + b * 256)); }
#else
enum { TAPS_IN_LANE = 1 };
PC_INLINE vint under_taps(int half, vint a, vint b) { return (void)b, widen_half(half, a); }
PC_INLINE vint times_taps(vint pixels, vint taps) { return i16_mul(pixels, taps); }
PC_INLINE vint splat_taps(int a, int b) { return (void)b, i16_splat(a); }
#endif

enum { TALLEST_BAND_TAPS = 9 };

// `weights` lists the taps column by column, TAPS_IN_LANE columns at a time. With `in_order` the
// halves are the first and second vector of lanes, and otherwise they are ready to be packed.
PC_INLINE vint correlate_half(walker *at, const vint *weights, int size, int half, bool in_order) {
  vint sums[TALLEST_BAND_TAPS], *kept = at->kept + half * (size - 1);
  UNROLLED (x, (size + TAPS_IN_LANE - 1) / TAPS_IN_LANE) {
    const int k = x * TAPS_IN_LANE;
    const vint a = v_load(at->source + k * at->channels);
    const vint b = v_load(at->source + pc_min(k + 1, size - 1) * at->channels);
    const vint pixels =
        in_order ? under_taps(half, v_spread(a), v_spread(b)) : under_taps(half, a, b);
    UNROLLED (y, size) {
      const vint product = times_taps(pixels, weights[x * size + y]);
      const int j = size - 1 - y;
      sums[j] = x ? i16_add(sums[j], product) : y ? i16_add(kept[j], product) : product;
    }
  }
  UNROLLED (j, size - 1)
    kept[j] = sums[j + 1];
  return sums[0];
}

// Rounded to nearest even, and in the same order.
PC_INLINE vint divide_i16(vint sums, vf32 divisor) {
  vint quotients[2];
  UNROLLED (half, 2) {
    const vint wide = i32_shr(half ? i16_zip1(sums, sums) : i16_zip0(sums, sums), 16);
    quotients[half] = i32_round_f32(f32_div(f32_from_i32(wide), divisor));
  }
  return i16_pack_i32(quotients[0], quotients[1]);
}

typedef struct {
  const vint *weights;
  int size;
  bool divides;
  float divisor;
} square_taps;

PC_INLINE void correlate_u8_step(walker *at, const void *context) {
  const square_taps *taps = context;
  vint sums[2];
  UNROLLED (half, 2)
    sums[half] = correlate_half(at, taps->weights, taps->size, half, false);
  if (taps->divides)
    UNROLLED (half, 2)
      sums[half] = divide_i16(sums[half], f32_splat(taps->divisor));
  at->results[0] = u8_pack_i16(sums[0], sums[1]);
}

// Bytes under a square of taps that fit int8, with int16 sums that are divided and give bytes.
PC_INLINE void correlate_to_u8(const stencil_band *band, const vint *weights, int size,
                               float divisor) {
  walk(band, byte_column(2 * (size - 1), true), correlate_u8_step,
       &(square_taps){weights, size, divisor != 1, divisor});
}

PC_INLINE void correlate_i16_step(walker *at, const void *context) {
  const square_taps *taps = context;
  UNROLLED (half, 2)
    at->results[half] = correlate_half(at, taps->weights, taps->size, half, true);
}

PC_INLINE void correlate_to_i16(const stencil_band *band, const vint *weights, int size) {
  const column shape = {.elements = VECTOR_BYTES,
                        .source_bytes = VECTOR_BYTES,
                        .kept = 2 * (size - 1),
                        .vectors = 2,
                        .outputs = 1,
                        .long_steps = true};
  walk(band, shape, correlate_i16_step, &(square_taps){weights, size});
}

typedef struct {
  const vint *weights;
  pc_dtype pixels;
  int height, vectors;
  int64_t width;
} float_taps;

PC_INLINE void correlate_f32_step(walker *at, const void *context) {
  const float_taps *taps = context;
  const int height = taps->height, vectors = taps->vectors;
  vint sums[2][TALLEST_BAND_TAPS];
  UNROLLED (v, vectors)
    UNROLLED (j, height)
      sums[v][j] = j < height - 1 ? at->kept[v * (height - 1) + j] : v_zero();
  for (int64_t x = 0; x < taps->width; x++) {
    vint values[2];
    UNROLLED (v, vectors)
      values[v] = lanes_load(PC_F32, source_type(PC_F32, taps->pixels), at->source,
                             x * at->channels + v * F32_LANES);
    UNROLLED (j, height)
      UNROLLED (v, vectors)
        sums[v][j] = lanes_mul_add(PC_F32, taps->pixels, values[v],
                                   taps->weights[x * height + height - 1 - j], sums[v][j]);
  }
  UNROLLED (v, vectors) {
    at->results[v] = sums[v][0];
    UNROLLED (j, height - 1)
      at->kept[v * (height - 1) + j] = sums[v][j + 1];
  }
}

// Taps of any width, column by column. Each sum adds its terms in the same order as `filter_row` in
// filter2d.c, so both round alike.
PC_INLINE void correlate_to_f32(const stencil_band *band, const vint *weights, pc_dtype pixels,
                                int height, int64_t width) {
  const int vectors = 2 * height + 4 <= REGISTERS ? 2 : 1, elements = vectors * F32_LANES;
  const column shape = {.elements = elements,
                        .source_bytes = elements * lane_size(source_type(PC_F32, pixels)),
                        .kept = vectors * (height - 1),
                        .vectors = vectors,
                        .outputs = 1,
                        .long_steps = true};
  walk(band, shape, correlate_f32_step, &(float_taps){weights, pixels, height, vectors, width});
}
