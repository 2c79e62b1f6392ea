// Nearest pixels of any size, and bilinear mixing of uint8. It takes a vector of points at a time,
// and each block serves four of them.
#include "image/geometry/interpolate.h"

enum { WEIGHT_BITS = 14, Z = ZERO_BYTE };

// Drops the unused bytes of four 4-byte pixels.
PC_INLINE vint close_gaps(vint pixels, int pixel_size) {
  static const uint8_t kept[2][BLOCK] = {{0, 1, 4, 5, 8, 9, 12, 13},
                                         {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14}};
  return pixel_size == 4 ? pixels : u8_lookup(pixels, v_load_block(kept[pixel_size - 2]));
}

PC_INLINE void nearest(char *out, const char *source, const int32_t *offsets, int size) {
  if (size <= 4) {
    scatter_blocks(out, 4 * size, close_gaps(gather32(source, offsets), size), 4 * size);
    return;
  }
#pragma GCC unroll 16
  for (int k = 0; k < I32_LANES; k++)
    memcpy(out + k * size, source + offsets[k], size);
}

// Pairs of 16-bit values or weights, left then right, for the upper and the lower row.
typedef struct {
  vint upper, lower;
} quad;

// The four weights add up to exactly 1 << WEIGHT_BITS.
PC_INLINE quad weights_at(const points *run, int64_t i) {
  enum { ACROSS = 1 << (WEIGHT_BITS - FRACTION_BITS) };
  static const uint8_t TWICE[BLOCK] = {0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 8, 9, 12, 13, 12, 13};
  const vint fx = u8_lookup(v_load(run->fraction[0] + i), v_load_block(TWICE));
  const vint fy = u8_lookup(v_load(run->fraction[1] + i), v_load_block(TWICE));
  const vint moved = i16_mul(fx, i32_splat(ACROSS << 16 | (uint16_t)-ACROSS));
  const vint across = i16_add(moved, i32_splat(1 << WEIGHT_BITS));
  const vint down = i16_shl(fy, 15 - FRACTION_BITS);
  // With UPWARDS, `down` is the fraction less 1, and rounds as the other row's weight would.
  const vint lower = i16_abs(i16_mul_q15(across, down));
  return (quad){i16_sub(across, lower), lower};
}

PC_INLINE quad lookup_both(quad rows, vint index) {
  return (quad){u8_lookup(rows.upper, index), u8_lookup(rows.lower, index)};
}

PC_INLINE vint weigh(quad values, quad weights) {
#ifdef PC_NEON
  const vint low = i32_add(i16_mul_wide0(values.upper, weights.upper),
                           i16_mul_wide0(values.lower, weights.lower));
  const vint high = i32_add(i16_mul_wide1(values.upper, weights.upper),
                            i16_mul_wide1(values.lower, weights.lower));
  return (vint)vrshrq_n_s32(vpaddq_s32(S32(low), S32(high)), WEIGHT_BITS);
#else
  const vint sum =
      i32_add(i16_dot(values.upper, weights.upper), i16_dot(values.lower, weights.lower));
  return i32_shr(i32_add(sum, i32_splat(1 << (WEIGHT_BITS - 1))), WEIGHT_BITS);
#endif
}

// Puts each value beside its right neighbour; adding 8 does so for a block's second half.
static const uint8_t PAIRS[4][BLOCK] = {{0, Z, 1, Z, 4, Z, 5, Z, 8, Z, 9, Z, 12, Z, 13, Z},
                                        {0, Z, 2, Z, 1, Z, 3, Z, 4, Z, 6, Z, 5, Z, 7, Z},
                                        {0, Z, 3, Z, 1, Z, 4, Z, 2, Z, 5, Z, Z, Z, Z, Z},
                                        {0, Z, 4, Z, 1, Z, 5, Z, 2, Z, 6, Z, 3, Z, 7, Z}};

// Makes a whole group of gray pixels, since one vector of points gives too few bytes to be worth a
// store.
PC_INLINE void gray_group(char *out, const char *source, const char *below, const points *run,
                          int64_t start, split how) {
  const int32_t *offsets = run->offset + start;
  if (how == SPLIT_NEAREST) {
    char __attribute__((vector_size(GROUP))) pixels = {0};
#pragma GCC unroll 16
    for (int i = 0; i < GROUP; i++)
      pixels[i] = source[offsets[i]];
    memcpy(out, &pixels, GROUP);
    return;
  }
  vint values[GROUP / I32_LANES];
#pragma GCC unroll 4
  for (int i = 0; i < GROUP; i += I32_LANES) {
    const quad rows = {gather32(source, offsets + i), gather32(below, offsets + i)};
    values[i / I32_LANES] =
        weigh(lookup_both(rows, v_load_block(PAIRS[0])), weights_at(run, start + i));
  }
  store_as_bytes(out, values);
}

#ifdef PC_NEON
// Products by one lane need no spreading of the weights, and no sums of pairs.
PC_INLINE uint32x4_t add_row(uint32x4_t sum, const char *pixels, vint weights, int k,
                             int channels) {
  const vint wide = i16_load_u8(pixels), right = vextq_u8(wide, wide, 6);
  sum = vmlal_n_u16(sum, vget_low_u16(U16(wide)), U16(weights)[2 * k]);
  return channels == 4 ? vmlal_high_n_u16(sum, U16(wide), U16(weights)[2 * k + 1])
                       : vmlal_n_u16(sum, vget_low_u16(U16(right)), U16(weights)[2 * k + 1]);
}
#endif

// Points k and k + 1 of each block, in four 16-bit lanes each.
PC_INLINE vint two_pixels(const char *source, const char *below, const int32_t *offsets,
                          quad weights, int k, int channels) {
#ifdef PC_NEON
  uint32x4_t sums[2];
#pragma GCC unroll 2
  for (int i = k; i < k + 2; i++) {
    const uint32x4_t upper =
        add_row(vdupq_n_u32(0), source + offsets[i], weights.upper, i, channels);
    sums[i - k] = add_row(upper, below + offsets[i], weights.lower, i, channels);
  }
  return (vint)vrshrn_high_n_u32(vrshrn_n_u32(sums[0], WEIGHT_BITS), sums[1], WEIGHT_BITS);
#else
  const vint first = v_load_block(PAIRS[channels - 1]), second = u8_add(first, u8_splat(8));
  const quad rows = {gather64(source, offsets + k), gather64(below, offsets + k)};
  const quad even = {spread(weights.upper, k), spread(weights.lower, k)};
  const quad odd = {spread(weights.upper, k + 1), spread(weights.lower, k + 1)};
  return i16_pack_i32(weigh(lookup_both(rows, first), even), weigh(lookup_both(rows, second), odd));
#endif
}

PC_INLINE void bilinear_u8(char *out, const char *source, const char *below, const int32_t *offsets,
                           quad weights, int channels) {
  vint halves[2];
  if (channels == 2) {
    const vint first = v_load_block(PAIRS[channels - 1]), second = u8_add(first, u8_splat(8));
    static const uint8_t twice[BLOCK] = {0, 1, 2, 3, 0, 1, 2, 3, 4, 5, 6, 7, 4, 5, 6, 7};
    const vint low = v_load_block(twice), high = u8_add(low, u8_splat(8));
    const quad rows = {gather32(source, offsets), gather32(below, offsets)};
    halves[0] = halves[1] =
        i16_pack_i32(weigh(lookup_both(rows, first), lookup_both(weights, low)),
                     weigh(lookup_both(rows, second), lookup_both(weights, high)));
  } else {
#pragma GCC unroll 2
    for (int k = 0; k < 4; k += 2)
      halves[k / 2] = two_pixels(source, below, offsets, weights, k, channels);
  }
  const vint pixels = u8_pack_i16(halves[0], halves[1]);
  scatter_blocks(out, 4 * channels, channels == 3 ? close_gaps(pixels, 3) : pixels, 4 * channels);
}

// Eight channels at a time, of which `bytes` are kept. A last part may overlap the others.
PC_INLINE void many_channels(char *out, const char *source, const char *below,
                             const int32_t *offsets, quad weights, int size, int bytes) {
  for (int k = 0; k < 4; k++, offsets++, out += size) {
    const quad own = {spread(weights.upper, k), spread(weights.lower, k)};
    for (int next = 0; next < size; next += bytes) {
      const int at = pc_min(next, size - bytes);
      const vint upper = u8_zip0(gather_blocks(source + at, offsets, 4),
                                 gather_blocks(source + at + size, offsets, 4));
      const vint lower = u8_zip0(gather_blocks(below + at, offsets, 4),
                                 gather_blocks(below + at + size, offsets, 4));
      const vint mixed = i16_pack_i32(weigh((quad){u8_widen0(upper), u8_widen0(lower)}, own),
                                      weigh((quad){u8_widen1(upper), u8_widen1(lower)}, own));
      scatter_blocks(out + at, 4 * size, u8_pack_i16(mixed, mixed), bytes);
    }
  }
}

PC_INLINE void interpolate(char *out, const raster *source, const points *run, int start, int stop,
                           split how, int size) {
  const lookahead ahead = run->ahead;
  const char *above = source->origin, *below = row_below(source);
  const int step = size == 1 ? GROUP : I32_LANES;
  for (int64_t i = start; i < stop; i += step, out += step * size) {
    prefetch_points(out, above, run->offset + i, ahead, step, size);
    if (size == 1)
      gray_group(out, above, below, run, i, how);
    else if (how == SPLIT_NEAREST)
      nearest(out, above, run->offset + i, size);
    else
      bilinear_u8(out, above, below, run->offset + i, weights_at(run, i), size);
  }
}

void pick_nearest(char *out, const raster *source, const points *run, int start, int stop) {
  const lookahead ahead = run->ahead;
  const int size = source->pixel_size;
  if (size == 1)
    interpolate(out, source, run, start, stop, SPLIT_NEAREST, 1);
  else if (size == 2)
    interpolate(out, source, run, start, stop, SPLIT_NEAREST, 2);
  else if (size == 3)
    interpolate(out, source, run, start, stop, SPLIT_NEAREST, 3);
  else if (size == 4)
    interpolate(out, source, run, start, stop, SPLIT_NEAREST, 4);
  else if (size == 6)
    interpolate(out, source, run, start, stop, SPLIT_NEAREST, 6);
  else if (size == 8)
    interpolate(out, source, run, start, stop, SPLIT_NEAREST, 8);
  else if (size == 12)
    interpolate(out, source, run, start, stop, SPLIT_NEAREST, 12);
  else if (size == 16)
    interpolate(out, source, run, start, stop, SPLIT_NEAREST, 16);
  else
    for (int i = start; i < stop; i++, out += size) {
      prefetch_points(out, source->origin, run->offset + i, ahead, 1, size);
      copy_short(out, source->origin + run->offset[i], size);
    }
}

void mix_bytes(char *out, const raster *source, const points *run, int start, int stop) {
  const lookahead ahead = run->ahead;
  const int size = source->pixel_size;
  if (size == 1)
    interpolate(out, source, run, start, stop, SPLIT_FIXED, 1);
  else if (size == 2)
    interpolate(out, source, run, start, stop, SPLIT_FIXED, 2);
  else if (size == 3)
    interpolate(out, source, run, start, stop, SPLIT_FIXED, 3);
  else if (size == 4)
    interpolate(out, source, run, start, stop, SPLIT_FIXED, 4);
  else
    for (int64_t i = start; i < stop; i += I32_LANES, out += I32_LANES * size) {
      prefetch_points(out, source->origin, run->offset + i, ahead, I32_LANES, size);
      many_channels(out, source->origin, row_below(source), run->offset + i, weights_at(run, i),
                    size, size < 8 ? 4 : 8);
    }
}
