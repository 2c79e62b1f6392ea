// The blur [1 4 6 4 1], at every second row and column.
//
// Build: no scheduling
#include "image/filters/binomial.h"

// Each step reads two rows, and makes one vector.
PC_INLINE column halving_column(int elements, int source_bytes, int kept) {
  return (column){elements,       source_bytes,      kept, .vectors = 1, .outputs = 1,
                  .halves = true, .long_steps = true};
}

// Takes in the horizontal sums of the last two rows under an output row. Two vectors are kept.
PC_INLINE vint halve_integers(pc_dtype lanes, vint kept[], vint odd, vint even) {
  const vint inner = lanes == PC_I16 ? i16_shl(odd, 2) : i32_shl(odd, 2);
  const vint sum = lanes_add(lanes, lanes_add(lanes, kept[0], inner), even);
  const vint centre = lanes == PC_I16 ? i16_mul(even, i16_splat(unknown(6)))
                                      : i32_add(i32_shl(even, 2), i32_add(even, even));
  kept[0] = lanes_add(lanes, lanes_add(lanes, kept[1], inner), centre);
  kept[1] = even;
  return sum;
}

// On 16-bit integers every step is exact, so fusing changes nothing.
PC_INLINE vint add_sixteenths(pc_dtype lanes, vint sum, vint value, int count) {
  return lanes_mul_add(lanes, lanes, value, lanes_number(lanes, count / 16.), sum);
}

PC_INLINE vint sixteenth(pc_dtype lanes, vint value) {
  return lanes_mul(lanes, value, lanes_number(lanes, 1 / 16.));
}

PC_INLINE vint halve_floats(pc_dtype lanes, vint kept[], vint odd, vint even) {
  const vint mean = add_sixteenths(lanes, add_sixteenths(lanes, kept[0], odd, 4), even, 1);
  kept[0] = add_sixteenths(lanes, add_sixteenths(lanes, kept[1], odd, 4), even, 6);
  kept[1] = sixteenth(lanes, even);
  return mean;
}

PC_INLINE vint float_mean(pc_dtype lanes, const vint taps[]) {
  const vint outer = sixteenth(lanes, lanes_add(lanes, taps[0], taps[4]));
  return add_sixteenths(lanes, add_sixteenths(lanes, outer, taps[2], 6),
                        lanes_add(lanes, taps[1], taps[3]), 4);
}

// With one channel, the horizontal sums of just the even pixels need no shuffle. There are two
// vectors of them.
PC_INLINE vint halve_across(const char *source, int v) {
#ifdef PC_NEON
  const uint8_t *bytes = (const uint8_t *)source;
  const uint8x16x2_t first = vld2q_u8(bytes), second = vld2q_u8(bytes + 2);
  const vint taps[] = {first.val[0], first.val[1], second.val[0], second.val[1],
                       vld2q_u8(bytes + 4).val[0]};
  return weigh_taps(taps, 5, v);
#else
  return even_sums(source + v * VECTOR_BYTES);
#endif
}

PC_INLINE void gray_byte_step(walker *at, const void *context) {
  (void)context;
  vint sums[2];
  UNROLLED (v, 2)
    sums[v] = halve_integers(PC_I16, at->kept + 2 * v, halve_across(at->source, v),
                             halve_across(at->second, v));
  at->results[0] = v_order(binomial_bytes(sums, 5));
}

BAND_FILTER(pyramid_gray_u8) {
  walk(band, halving_column(VECTOR_BYTES, 2 * VECTOR_BYTES, 4), gray_byte_step, NULL);
}

// Flipping its top bit makes an unsigned pixel a signed one.
PC_INLINE vint even_short_sums(const char *source, vint flip) {
  static const int PAIRS[] = {1 + (4 << 16), 6 + (4 << 16), 1};
  vint sum = v_zero();
  UNROLLED (k, 3)
    sum = i32_add(sum, i16_dot(v_xor(v_load(source + 4 * k), flip), i32_splat(PAIRS[k])));
  return sum;
}

PC_INLINE void gray_short_step(walker *at, const void *context) {
  const vint flip = *(const vint *)context;
  vint means[2];
  UNROLLED (v, 2) {
    const vint sum = halve_integers(PC_I32, at->kept + 2 * v,
                                    even_short_sums(at->source + v * VECTOR_BYTES, flip),
                                    even_short_sums(at->second + v * VECTOR_BYTES, flip));
    means[v] = i32_shr(i32_add(sum, i32_splat(128)), 8);
  }
  at->results[0] = v_xor(i16_from_i32(means[0], means[1]), flip);
}

PC_INLINE void halve_gray_shorts(const stencil_band *band, vint flip) {
  walk(band, halving_column(I16_LANES, 2 * VECTOR_BYTES, 4), gray_short_step, &flip);
}

BAND_FILTER(pyramid_gray_u16) { halve_gray_shorts(band, i16_splat(INT16_MIN)); }
BAND_FILTER(pyramid_gray_i16) { halve_gray_shorts(band, v_zero()); }

PC_INLINE vint even_means(const char *source) {
  vint taps[6];
  for (int k = 0; k < 6; k += 2) {
    const vint first = v_load(source + 4 * k), second = v_load(source + 4 * k + VECTOR_BYTES);
    taps[k] = i32_evens(first, second);
    taps[k + 1] = i32_odds(first, second);
  }
  return float_mean(PC_F32, taps);
}

PC_INLINE void gray_float_step(walker *at, const void *context) {
  (void)context;
  at->results[0] =
      v_order(halve_floats(PC_F32, at->kept, even_means(at->source), even_means(at->second)));
}

BAND_FILTER(pyramid_gray_f32) {
  walk(band, halving_column(F32_LANES, 2 * VECTOR_BYTES, 2), gray_float_step, NULL);
}

// The first half of each block is from one vector of the source, and its second from the next.
PC_INLINE vint even_double_means(const char *source) {
  static const int64_t FIRST_HALF[2] = {-1, 0};
  vint taps[5];
  for (int k = 0; k < 5; k++)
    taps[k] = v_select(v_load_block(FIRST_HALF), v_load(source + 8 * k),
                       v_load(source + 8 * (k - 1) + VECTOR_BYTES));
  return float_mean(PC_F64, taps);
}

PC_INLINE void gray_double_step(walker *at, const void *context) {
  (void)context;
  at->results[0] = v_order(
      halve_floats(PC_F64, at->kept, even_double_means(at->source), even_double_means(at->second)));
}

BAND_FILTER(pyramid_gray_f64) {
  walk(band, halving_column(F64_LANES, 2 * VECTOR_BYTES, 2), gray_double_step, NULL);
}

// With more channels, every column is blurred, and the odd pixels are dropped afterwards.
PC_INLINE void byte_step(walker *at, const void *context) {
  (void)context;
  vint sums[2];
  UNROLLED (half, 2)
    sums[half] =
        halve_integers(PC_I16, at->kept + 2 * half, zipped_sums(at->source, at->channels, 5, half),
                       zipped_sums(at->second, at->channels, 5, half));
  at->results[0] = binomial_bytes(sums, 5);
}

BAND_FILTER(halve_rows_u8) {
  walk(band, halving_column(VECTOR_BYTES, VECTOR_BYTES, 4), byte_step, NULL);
}

PC_INLINE vint all_means(pc_dtype lanes, const char *source, int64_t channels) {
  vint taps[5];
  for (int k = 0; k < 5; k++)
    taps[k] = v_load(source + lane_size(lanes) * k * channels);
  return float_mean(lanes, taps);
}

PC_INLINE void float_step(walker *at, const void *context) {
  const pc_dtype lanes = *(const pc_dtype *)context;
  at->results[0] = halve_floats(lanes, at->kept, all_means(lanes, at->source, at->channels),
                                all_means(lanes, at->second, at->channels));
}

BAND_FILTER(halve_rows_f32) {
  walk(band, halving_column(F32_LANES, VECTOR_BYTES, 2), float_step, &(pc_dtype){PC_F32});
}

BAND_FILTER(halve_rows_f64) {
  walk(band, halving_column(F64_LANES, VECTOR_BYTES, 2), float_step, &(pc_dtype){PC_F64});
}

// Byte i of a block of kept pixels lies at this offset in the source, for each size of pixel.
#define KEPT(size, i) ((i) / (size) * 2 * (size) + (i) % (size))
#define KEPT4(size, i) KEPT(size, i), KEPT(size, i + 1), KEPT(size, i + 2), KEPT(size, i + 3)
#define KEPT16(size) [size] = {KEPT4(size, 0), KEPT4(size, 4), KEPT4(size, 8), KEPT4(size, 12)}
static const uint8_t KEPT_BYTES[17][16] = {KEPT16(2), KEPT16(3),  KEPT16(4),
                                           KEPT16(8), KEPT16(12), KEPT16(16)};

// Copies every second pixel of `work`, which it spoils, until `out` has `bytes`.
PC_INLINE void keep_even_pixels(char *out, char *work, int64_t bytes, int64_t pixel) {
  const int64_t kept = pixel % 3 ? 16 : pixel == 3 ? 15 : 12;
  const vint index = v_load_block(KEPT_BYTES[pixel]), beyond = u8_gt(index, u8_splat(15));
  const vint early = v_or(index, beyond), late = v_or(v_and(index, u8_splat(15)), v_not(beyond));
  for (int64_t at = 0; at < bytes; at += kept) {
    const vint pixels = v_or(u8_lookup(v_load_block(work + 2 * at), early),
                             u8_lookup(v_load_block(work + 2 * at + 16), late));
    if (at + 16 > bytes) {
      v_store_block(work, pixels);
      copy_short(out + at, work, bytes - at);
      return;
    }
    v_store_block(out + at, pixels);
  }
}

// The same for pixels of any size. `work` holds the `bytes` of a row from `start` on.
PC_INLINE void copy_even_pixels(char *row, const char *work, int64_t start, int64_t bytes,
                                int64_t pixel) {
  for (int64_t at = start / (2 * pixel) * pixel; 2 * at < start + bytes; at += pixel) {
    const int64_t from = pc_max(2 * at, start), to = pc_min(2 * at + pixel, start + bytes);
    if (from < to)
      copy_short(row + from - at, work + from - start, to - from);
  }
}

PC_INLINE void halve_pixels(const stencil_band *band, int itemsize, int state_size,
                            void halve_rows(const stencil_band *)) {
  enum { BYTES = 768 }; // whole vectors, and whole pixels of each size in KEPT_BYTES
  _Alignas(PC_ALIGNMENT) char work[STENCIL_BAND][2 * BYTES + PC_ALIGNMENT];
  const char *sources[2 * STENCIL_BAND];
  const int64_t pixel = band->channels * itemsize;
  const bool shuffles = pixel <= 16 && KEPT_BYTES[pixel][1];
  for (int64_t at = 0; at < band->count * itemsize; at += BYTES) {
    const int64_t bytes = pc_min(BYTES, band->count * itemsize - at);
    stencil_band part = into_work(band, sources, at / itemsize, 2, 2 * itemsize, state_size,
                                  work[0], sizeof work[0]);
    part.count = 2 * bytes / itemsize;
    halve_rows(&part);
    for (int64_t r = 0; r < band->rows; r++) {
      char *row = band->out[0] + r * band->out_stride[0];
      if (shuffles)
        keep_even_pixels(row + at, work[r], bytes, pixel);
      else
        copy_even_pixels(row, work[r], 2 * at, 2 * bytes, pixel);
    }
  }
}

// A pixel of at least half a vector has columns of its own, so no odd one needs blurring. What a
// store has beyond its pixel is overwritten by the next.
PC_INLINE void halve_long_pixels(const stencil_band *given, pc_dtype lanes) {
  const stencil_band band = *given;
  const int64_t pixel = band.channels * lane_size(lanes), bytes = band.count * lane_size(lanes);
  vint *state = (vint *)band.state;
  for (int64_t start = 0; start < bytes; start += pixel)
    for (int64_t at = start; at < start + pixel; at += VECTOR_BYTES, state += 2) {
      vint kept[2] = {band.pushed ? state[0] : v_zero(), band.pushed ? state[1] : v_zero()};
      for (int64_t r = 0; r < band.rows; r++) {
        vint means[2];
        UNROLLED (k, 2) {
          const char *source = band.sources[2 * r + k] + start + at;
          fetch((uintptr_t)source, band.source_ahead, 1);
          means[k] = all_means(lanes, source, band.channels);
        }
        const vint mean = halve_floats(lanes, kept, means[0], means[1]);
        char *out = band.out[0] + r * band.out_stride[0] + at, last[VECTOR_BYTES];
        v_store(at + VECTOR_BYTES <= bytes ? out : last, mean);
        if (at + VECTOR_BYTES > bytes)
          memcpy(out, last, bytes - at);
      }
      state[0] = kept[0], state[1] = kept[1];
    }
}

PC_INLINE void halve_reals(const stencil_band *band, pc_dtype lanes,
                           void halve_rows(const stencil_band *)) {
  const int size = lane_size(lanes);
  if (band->channels * size > 16 && band->channels * size >= VECTOR_BYTES / 2)
    halve_long_pixels(band, lanes);
  else
    halve_pixels(band, size, 4 * size, halve_rows);
}

BAND_FILTER(pyramid_u8) { halve_pixels(band, 1, 8, halve_rows_u8); }
BAND_FILTER(pyramid_f32) { halve_reals(band, PC_F32, halve_rows_f32); }
BAND_FILTER(pyramid_f64) { halve_reals(band, PC_F64, halve_rows_f64); }

static double float_tap(const pc_job *job, int output, int axis, int64_t k) {
  (void)job, (void)output, (void)axis;
  return (const double[]){1, 4, 6, 4, 1}[k] / 16;
}

#define HALVING .halves = true, .tap = float_tap
#define IN_FLOAT32(name, function, state)                                                          \
  STENCIL_KERNEL(name, BY_BANDS(function, state, HALVING, IN_LANES(PC_F32)))

PC_KERNELS(BAND_KERNEL(pyramid_gray_u8, 4, .halves = true),
           BAND_KERNEL(pyramid_gray_u16, 8, .halves = true),
           BAND_KERNEL(pyramid_gray_i16, 8, .halves = true),
           IN_FLOAT32(pyramid_gray_f16, pyramid_gray_f32, 8),
           BAND_KERNEL(pyramid_gray_f32, 8, HALVING), BAND_KERNEL(pyramid_gray_f64, 16, HALVING),
           BAND_KERNEL(pyramid_u8, 8, .halves = true), IN_FLOAT32(pyramid_u16, pyramid_f32, 16),
           IN_FLOAT32(pyramid_i16, pyramid_f32, 16), IN_FLOAT32(pyramid_f16, pyramid_f32, 16),
           BAND_KERNEL(pyramid_f32, 16, HALVING), BAND_KERNEL(pyramid_f64, 32, HALVING));
