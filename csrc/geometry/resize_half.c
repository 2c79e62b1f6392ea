// Exactly half the size, where bilinear and area are both the mean of 2x2 pixels. It serves pixels
// of 1, 2 or 4 bytes, which never straddle a vector.
#include "geometry/blocks.h"
#include "image.h"

PC_INLINE vint mean_u8(const char *upper, const char *lower, int channels) {
  // Puts each value beside its right neighbour.
  static const uint8_t pairs[2][BLOCK] = {{0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15},
                                          {0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15}};
  vint a = v_load(upper), b = v_load(lower);
  if (channels > 1) {
    a = u8_lookup(a, v_load_block(pairs[channels / 4]));
    b = u8_lookup(b, v_load_block(pairs[channels / 4]));
  }
  return i16_mul_q15(i16_add(u8_sum_pairs(a), u8_sum_pairs(b)), i16_splat(1 << 13));
}

// Scales first, so that the sum cannot overflow.
PC_INLINE vint half_mean_f32(const char *upper, const char *lower) {
  const vf32 quarter = f32_splat(0.25f);
  return f32_bits(f32_fma(f32_load(upper), quarter, f32_mul(f32_load(lower), quarter)));
}

PC_INLINE vint halve_vector(const char *upper, const char *lower, int channels, bool real) {
  if (!real)
    return u8_from_i16(mean_u8(upper, lower, channels),
                       mean_u8(upper + VECTOR_BYTES, lower + VECTOR_BYTES, channels));
  const vint a = half_mean_f32(upper, lower);
  const vint b = half_mean_f32(upper + VECTOR_BYTES, lower + VECTOR_BYTES);
  return v_order(f32_bits(f32_add(f32_unzip(a, b, 0), f32_unzip(a, b, 1))));
}

PC_INLINE void halve_rows(const pc_job *job, const pc_window *window, int channels, bool real) {
  const int size = real ? 4 : channels;
  const int64_t start = window->start[1] * size, bytes = window->stop[1] * size - start;
  for (int64_t y = window->start[0]; y < window->stop[0]; y++) {
    const char *upper = (char *)pc_row(job->in[0], 2 * y) + 2 * start;
    const char *lower = (char *)pc_row(job->in[0], 2 * y + 1) + 2 * start;
    char *out = (char *)pc_row(job->out[0], y) + start;
    int64_t at = 0;
    for (; at <= bytes - VECTOR_BYTES; at += VECTOR_BYTES)
      v_store(out + at, halve_vector(upper + 2 * at, lower + 2 * at, channels, real));
    if (at < bytes) {
      char spare[2][2 * VECTOR_BYTES] = {0};
      memcpy(spare[0], upper + 2 * at, 2 * (bytes - at));
      memcpy(spare[1], lower + 2 * at, 2 * (bytes - at));
      const vint tail = halve_vector(spare[0], spare[1], channels, real);
      memcpy(out + at, &tail, bytes - at);
    }
  }
}

PC_FUNCTION(resize_half, const pc_job *job, const pc_window *window) {
  const int channels = pc_channels(job->in[0]);
  if (job->in[0]->dtype == PC_F32)
    halve_rows(job, window, 1, true);
  else if (channels == 1)
    halve_rows(job, window, 1, false);
  else if (channels == 2)
    halve_rows(job, window, 2, false);
  else
    halve_rows(job, window, 4, false);
}

PC_KERNELS({"resize_half", resize_half});
