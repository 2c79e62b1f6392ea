// The arithmetic of colour. Channel i of a result is
//
//   clamp((bias[i] + sum of (((x[j] - 128) * weight[i][j] + 64) >> 7) over j) >> 6, 0, 255)
//
// where x[j] is a byte or, for subsampled chroma, the exact mean of two or four. Even and odd
// pixels have their own vectors of 16-bit lanes, which line up with subsampled chroma.
#pragma once

#include "image/color/formats.h"

enum { FRACTION_BITS = 6, EVEN = 0, ODD = 1 };

typedef struct {
  vint weight[3][3], bias[3];
  bool is_zero[3][3]; // known to the compiler
} matrix;

// (x - 128) * 256 for the even or the odd bytes.
PC_INLINE vint centred(vint bytes, int parity) {
  const vint moved = v_xor(bytes, u8_splat(128));
  return parity == EVEN ? i16_shl(moved, 8) : v_and(moved, i16_splat(-256));
}

// The sum of each 2 x 2 square.
PC_INLINE vint square_sums(vint upper, vint lower) {
  return i16_add(u8_weigh_pairs(upper, 1, 1), u8_weigh_pairs(lower, 1, 1));
}

PC_INLINE vint chroma_share(const matrix *m, int i, vint second, vint third) {
  vint sum = m->bias[i];
  for (int j = 1; j < 3; j++)
    if (!m->is_zero[i][j])
      sum = i16_add(sum, i16_mul_q15(j == 1 ? second : third, m->weight[i][j]));
  return sum;
}

// Only this last sum can overflow, and only where the result is clamped anyway.
PC_INLINE vint finish(vint first, vint weight, vint rest) {
  const vint sum = i16_add_sat(i16_mul_q15(first, weight), rest);
#ifdef WEAVE_SHIFT
  return i16_shr(sum, FRACTION_BITS - WEAVE_SHIFT);
#else
  return i16_shr(sum, FRACTION_BITS);
#endif
}

PC_INLINE vint scale_luma(const matrix *m, vint luma) {
  return u8_weave_i16(finish(centred(luma, EVEN), m->weight[0][0], m->bias[0]),
                      finish(centred(luma, ODD), m->weight[0][0], m->bias[0]));
}

// Channel i of the result, for the even or odd pixels of a source in arrangement `from`.
PC_INLINE vint mix_half(const matrix *m, int i, arrangement from, pixels p, int parity) {
  // Luma weighs the same in R, G and B, and saying so saves multiplications.
  const vint weight = m->weight[is_yuv(from) ? 0 : i][0];
  const vint rest = is_subsampled(from)
                        ? chroma_share(m, i, centred(p.c[1], EVEN), centred(p.c[1], ODD))
                        : chroma_share(m, i, centred(p.c[1], parity), centred(p.c[2], parity));
  return finish(centred(p.c[0], parity), weight, rest);
}

PC_INLINE vint mix(const matrix *m, int i, arrangement from, pixels p) {
  return u8_weave_i16(mix_half(m, i, from, p, EVEN), mix_half(m, i, from, p, ODD));
}

PC_INLINE vint mix_subsampled_chroma(const matrix *m, pixels upper, pixels lower) {
  vint mean[3], chroma[2];
  for (int j = 0; j < 3; j++)
    mean[j] = v_xor(i16_shl(square_sums(upper.c[j], lower.c[j]), 6), i16_splat(INT16_MIN));
  for (int i = 1; i < 3; i++)
    chroma[i - 1] = finish(mean[0], m->weight[i][0], chroma_share(m, i, mean[1], mean[2]));
  return u8_weave_i16(chroma[0], chroma[1]);
}

// Ties round up.
PC_INLINE vint average_chroma(pixels upper, pixels lower) {
  const vint quarter = i16_splat(1 << 13);
  return v_or(i16_mul_q15(square_sums(upper.c[1], lower.c[1]), quarter),
              i16_shl(i16_mul_q15(square_sums(upper.c[2], lower.c[2]), quarter), 8));
}

PC_INLINE vint repeat_chroma(vint pairs, int parity) {
  static const uint8_t TWICE[2][16] = {{0, 0, 2, 2, 4, 4, 6, 6, 8, 8, 10, 10, 12, 12, 14, 14},
                                       {1, 1, 3, 3, 5, 5, 7, 7, 9, 9, 11, 11, 13, 13, 15, 15}};
  return u8_lookup(pairs, v_load_block(TWICE[parity]));
}
