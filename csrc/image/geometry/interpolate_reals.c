// Bilinear mixing in floats: of 16-bit pixels and float32 in float32, and of float64. Gray points
// each take a lane. Any other takes a block, which holds a few of its channels at a time.
#include "image/geometry/interpolate.h"
#include "simd/halves.h"

enum { Z = ZERO_BYTE };

// Where the fraction is 0, b does not count even if it is NaN or infinite.
PC_INLINE vf32 mix(vf32 a, vf32 b, vint fraction) {
  const vf32 weight = f32_from_bits(fraction);
  const vint share = v_clear(f32_bits(f32_mul(b, weight)), f32_eq(weight, f32_splat(0)));
  return f32_fma(a, f32_sub(f32_splat(1), weight), f32_from_bits(share));
}

PC_INLINE vf32 mix_gray(const char *row, const int32_t *offsets, vint fx) {
  const vint low = gather64(row, offsets), high = gather64(row, offsets + 2);
  return mix(f32_from_bits(i32_evens(low, high)), f32_from_bits(i32_odds(low, high)), fx);
}

PC_INLINE vf32 mix_channels(const char *row, const int32_t *offsets, vint fx, int size) {
  return mix(f32_from_bits(gather_blocks(row, offsets, 4)),
             f32_from_bits(gather_blocks(row + size, offsets, 4)), fx);
}

// `bytes` is a pixel's size, or a block's if that is less. A last block may overlap the others.
PC_INLINE void singles(char *out, const raster *source, const points *run, int start, int stop,
                       int size, int bytes) {
  const lookahead ahead = run->ahead;
  const char *above = source->origin, *below = row_below(source);
  for (int64_t i = start; i < stop; i += I32_LANES, out += I32_LANES * size) {
    const int32_t *offsets = run->offset + i;
    const vint fx = v_load(run->fraction[0] + i), fy = v_load(run->fraction[1] + i);
    prefetch_points(out, above, run->offset + i, ahead, I32_LANES, size);
    if (bytes == 4) {
      f32_store(out, mix(mix_gray(above, offsets, fx), mix_gray(below, offsets, fx), fy));
      continue;
    }
    for (int next = 0; next < size; next += bytes) {
      const int at = pc_min(next, size - bytes);
#pragma GCC unroll 4
      for (int k = 0; k < 4; k++) {
        const vf32 upper = mix_channels(above + at, offsets + k, spread(fx, k), size);
        const vf32 lower = mix_channels(below + at, offsets + k, spread(fx, k), size);
        scatter_blocks(out + k * size + at, 4 * size, f32_bits(mix(upper, lower, spread(fy, k))),
                       bytes);
      }
    }
  }
}

void mix_singles(char *out, const raster *source, const points *run, int start, int stop) {
  const int size = source->pixel_size;
  if (size == 4)
    singles(out, source, run, start, stop, 4, 4);
  else if (size == 8)
    singles(out, source, run, start, stop, 8, 8);
  else if (size == 12)
    singles(out, source, run, start, stop, 12, 12);
  else if (size == BLOCK)
    singles(out, source, run, start, stop, BLOCK, BLOCK);
  else
    singles(out, source, run, start, stop, size, BLOCK);
}

// 16-bit values in 32-bit lanes: left and right, in the upper and the lower row.
typedef struct {
  vint at[2][2];
} corners;

// Unfused, so that every ISA gives the same integers.
PC_INLINE vf32 between(vf32 a, vf32 b, vint fraction) {
  return f32_add(a, f32_mul(f32_sub(b, a), f32_from_bits(fraction)));
}

PC_INLINE vint mix_corners(corners of, vint fx, vint fy, bool halves) {
  vf32 rows[2];
  for (int k = 0; k < 2; k++)
    rows[k] = halves ? mix(f32_from_bits(from_half(of.at[k][0])),
                           f32_from_bits(from_half(of.at[k][1])), fx)
                     : between(f32_from_i32(of.at[k][0]), f32_from_i32(of.at[k][1]), fx);
  return halves ? to_half(f32_bits(mix(rows[0], rows[1], fy)))
                : i32_round_f32(between(rows[0], rows[1], fy));
}

// Flipping this bit makes int16 unsigned, and signed again.
PC_INLINE vint sign_bit(const raster *source, bool halves) {
  return i16_splat(!halves && source->dtype == PC_I16 ? INT16_MIN : 0);
}

PC_INLINE void gray_words(char *out, const raster *source, const points *run, int start, int stop,
                          bool halves) {
  const lookahead ahead = run->ahead;
  const char *rows[2] = {source->origin, row_below(source)};
  const vint sign = sign_bit(source, halves);
  for (int64_t i = start; i < stop; i += I32_LANES, out += I32_LANES * 2) {
    prefetch_points(out, rows[0], run->offset + i, ahead, I32_LANES, 2);
    corners of;
    for (int k = 0; k < 2; k++) {
      const vint both = v_xor(gather32(rows[k], run->offset + i), sign);
      of.at[k][0] = v_and(both, i32_splat(UINT16_MAX)), of.at[k][1] = u32_shr(both, 16);
    }
    const vint mixed =
        mix_corners(of, v_load(run->fraction[0] + i), v_load(run->fraction[1] + i), halves);
    scatter_blocks(out, 8, v_xor(u16_pack_i32(mixed, mixed), sign), 8);
  }
}

// Four channels at a time. If those are `all`, one load has both neighbours.
PC_INLINE void colour_words(char *out, const raster *source, const points *run, int start, int stop,
                            bool halves, bool all) {
  const lookahead ahead = run->ahead;
  static const uint8_t RIGHT[3][BLOCK] = {{4, 5, Z, Z, 6, 7, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z},
                                          {6, 7, Z, Z, 8, 9, Z, Z, 10, 11, Z, Z, Z, Z, Z, Z},
                                          {8, 9, Z, Z, 10, 11, Z, Z, 12, 13, Z, Z, 14, 15, Z, Z}};
  static const uint8_t JOINED[3][BLOCK] = {{0, 1, 2, 3, 8, 9, 10, 11},
                                           {0, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13},
                                           {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};
  const int size = source->pixel_size, bytes = all ? size : 8;
  const char *rows[2] = {source->origin, row_below(source)};
  const vint sign = sign_bit(source, halves), right = v_load_block(RIGHT[bytes / 2 - 2]);
  const vint joined = v_load_block(JOINED[bytes / 2 - 2]);
  for (int64_t i = start; i < stop; i += I32_LANES, out += I32_LANES * size) {
    const vint fx = v_load(run->fraction[0] + i), fy = v_load(run->fraction[1] + i);
    prefetch_points(out, rows[0], run->offset + i, ahead, I32_LANES, all ? 8 : size);
    for (int next = 0; next < (all ? 1 : size); next += 8) {
      const int at = all ? 0 : pc_min(next, size - 8);
      vint mixed[4];
#pragma GCC unroll 4
      for (int k = 0; k < 4; k++) {
        const int32_t *offsets = run->offset + i + k;
        corners of;
        for (int row = 0; row < 2; row++) {
          const vint left = v_xor(gather_blocks(rows[row] + at, offsets, 4), sign);
          of.at[row][0] = u16_widen0(left);
          of.at[row][1] =
              all ? u8_lookup(left, right)
                  : u16_widen0(v_xor(gather_blocks(rows[row] + at + size, offsets, 4), sign));
        }
        mixed[k] = mix_corners(of, spread(fx, k), spread(fy, k), halves);
      }
      for (int k = 0; k < 4; k += all ? 2 : 1) {
        const vint packed = v_xor(u16_pack_i32(mixed[k], mixed[k + all]), sign);
        scatter_blocks(out + k * size + at, 4 * size, all ? u8_lookup(packed, joined) : packed,
                       all ? 2 * size : 8);
      }
    }
  }
}

PC_INLINE void words(char *out, const raster *source, const points *run, int start, int stop,
                     bool halves) {
  if (source->pixel_size == 2)
    gray_words(out, source, run, start, stop, halves);
  else if (source->pixel_size <= 8)
    colour_words(out, source, run, start, stop, halves, true);
  else
    colour_words(out, source, run, start, stop, halves, false);
}

void mix_words(char *out, const raster *source, const points *run, int start, int stop) {
  words(out, source, run, start, stop, false);
}

void mix_halves(char *out, const raster *source, const points *run, int start, int stop) {
  words(out, source, run, start, stop, true);
}

PC_INLINE vint mix_long(vint a, vint b, vint fraction) {
  const vf64 weight = f64_from_bits(fraction);
  const vint share =
      v_clear(f64_bits(f64_mul(f64_from_bits(b), weight)), f64_eq(weight, f64_splat(0)));
  return f64_bits(f64_fma(f64_from_bits(a), f64_sub(f64_splat(1), weight), f64_from_bits(share)));
}

// Block b has points 4b and 4b + 1, from i on.
PC_INLINE void gray_doubles(char *out, const char *above, const char *below, const points *run,
                            int64_t i) {
  static const int32_t PAIRS[] = {0, 32, 64, 96};
  const int32_t *offsets = run->offset + i;
  const vint fx = gather_blocks((const char *)(run->long_fraction[0] + i), PAIRS, 1);
  const vint fy = gather_blocks((const char *)(run->long_fraction[1] + i), PAIRS, 1);
  const vint upper = mix_long(gather64(above, offsets), gather64(above + 8, offsets), fx);
  const vint lower = mix_long(gather64(below, offsets), gather64(below + 8, offsets), fx);
  scatter_blocks(out, 32, mix_long(upper, lower, fy), BLOCK);
}

// Block b has two channels at a time of point i + b.
PC_INLINE void colour_doubles(char *out, const char *above, const char *below, const points *run,
                              int64_t i, int size) {
  static const int32_t TWICE[] = {0, 0, 0, 0, 8, 8, 0, 0, 16, 16, 0, 0, 24, 24};
  const int32_t *offsets = run->offset + i;
  const vint fx = gather64((const char *)(run->long_fraction[0] + i), TWICE);
  const vint fy = gather64((const char *)(run->long_fraction[1] + i), TWICE);
  for (int next = 0; next < size; next += BLOCK) {
    const int at = pc_min(next, size - BLOCK);
    const vint upper = mix_long(gather_blocks(above + at, offsets, 1),
                                gather_blocks(above + at + size, offsets, 1), fx);
    const vint lower = mix_long(gather_blocks(below + at, offsets, 1),
                                gather_blocks(below + at + size, offsets, 1), fx);
    scatter_blocks(out + at, size, mix_long(upper, lower, fy), BLOCK);
  }
}

void mix_doubles(char *out, const raster *source, const points *run, int start, int stop) {
  const lookahead ahead = run->ahead;
  const char *above = source->origin, *below = row_below(source);
  const int size = source->pixel_size;
  for (int64_t i = start; i < stop; i += I32_LANES, out += I32_LANES * size) {
    prefetch_points(out, above, run->offset + i, ahead, I32_LANES, size);
    if (size == 8)
      for (int k = 0; k < 4; k += 2)
        gray_doubles(out + k * 8, above, below, run, i + k);
    else
      for (int k = 0; k < I32_LANES; k += BLOCKS)
        colour_doubles(out + k * size, above, below, run, i + k, size);
  }
}
