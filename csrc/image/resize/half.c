// Exactly half the size, where bilinear and area are both the mean of 2x2 pixels; and the
// mean of 4x4 gray ones. Integers get the bytes of weighted.c.
#include "image/geometry/blocks.h"
#include "image/resize/taps.h"

// From two rows in which each value lies beside its right neighbour.
PC_INLINE vint mean_of_pairs(vint upper, vint lower) {
  return i16_mul_q15(i16_add(u8_sum_pairs(upper), u8_sum_pairs(lower)), i16_splat(1 << 13));
}

// Each block makes four pixels, from two loads that overlap.
PC_INLINE vint halve_rgb(const char *upper, const char *lower) {
  static const uint8_t pairs[2][BLOCK] = {{0, 3, 1, 4, 2, 5, 6, 9, 7, 10, 8, 11, 12, 15, 0, 0},
                                          {5, 8, 6, 9, 10, 13, 11, 14, 12, 15}};
  static const uint8_t closed[BLOCK] = {0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12};
  vint means[2];
  for (int k = 0; k < 2; k++) {
    const int32_t offsets[] = {8 * k, 24 + 8 * k, 48 + 8 * k, 72 + 8 * k};
    const vint order = v_load_block(pairs[k]);
    means[k] = mean_of_pairs(u8_lookup(gather_blocks(upper, offsets, 1), order),
                             u8_lookup(gather_blocks(lower, offsets, 1), order));
  }
  return u8_lookup(u8_pack_i16(means[0], means[1]), v_load_block(closed));
}

PC_INLINE vint mean_u8(const char *upper, const char *lower, int channels) {
  // Puts each value beside its right neighbour.
  static const uint8_t pairs[2][BLOCK] = {{0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15},
                                          {0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15}};
  vint a = v_load(upper), b = v_load(lower);
  if (channels > 1) {
    a = u8_lookup(a, v_load_block(pairs[channels / 4]));
    b = u8_lookup(b, v_load_block(pairs[channels / 4]));
  }
  return mean_of_pairs(a, b);
}

// Scales first, so that the sum cannot overflow.
PC_INLINE vf32 quarters(vint a, vint b) {
  const vf32 quarter = f32_splat(0.25f);
  return f32_fma(f32_from_bits(a), quarter, f32_mul(f32_from_bits(b), quarter));
}

// The output bytes that one block makes from pixels of `size` bytes: one pixel if that is larger
// than a 32-bit lane, and otherwise 12 or 16 bytes.
PC_INLINE int made_by_block(int size) { return size > 4 ? size : size == 3 ? 12 : BLOCK; }

PC_INLINE vint halve_vector(const char *upper, const char *lower, int size, bool real) {
  if (size == 3)
    return halve_rgb(upper, lower);
  if (!real)
    return u8_from_i16(mean_u8(upper, lower, size),
                       mean_u8(upper + VECTOR_BYTES, lower + VECTOR_BYTES, size));
  if (size > 4) {
    const int32_t left[] = {0, 2 * size, 4 * size, 6 * size};
    const int32_t right[] = {size, 3 * size, 5 * size, 7 * size};
    return f32_bits(
        f32_add(quarters(gather_blocks(upper, left, 1), gather_blocks(lower, left, 1)),
                quarters(gather_blocks(upper, right, 1), gather_blocks(lower, right, 1))));
  }
  const vint a = f32_bits(quarters(v_load(upper), v_load(lower)));
  const vint b = f32_bits(quarters(v_load(upper + VECTOR_BYTES), v_load(lower + VECTOR_BYTES)));
  return v_order(f32_bits(f32_add(f32_from_bits(i32_evens(a, b)), f32_from_bits(i32_odds(a, b)))));
}

PC_INLINE void halve_rows(const pc_job *job, const pc_window *window, int size, bool real) {
  const int64_t start = window->start[1] * size, bytes = window->stop[1] * size - start;
  const int made = made_by_block(size), step = BLOCKS * made;
  const int64_t next_pair = 2 * job->in[0]->stride[0];
  const bool is_dense = next_pair == 4 * bytes && next_pair >= 2 * VECTOR_BYTES;
  char spare[2][2 * VECTOR_BYTES] = {0};
  for (int64_t y = window->start[0]; y < window->stop[0]; y++) {
    const char *upper = (char *)pc_row(job->in[0], 2 * y) + 2 * start;
    const char *lower = (char *)pc_row(job->in[0], 2 * y + 1) + 2 * start;
    char *out = (char *)pc_row(job->out[0], y) + start;
    int64_t at = 0;
    for (; at <= bytes - (step - made + BLOCK); at += step) {
      // Prefetches the next two rows as one stream, which memory serves faster than two.
      for (int line = 0; size > 4 && line < 4 * step; line += 64)
        prefetch(upper, next_pair + 4 * at + line);
      scatter_blocks(out + at, made, halve_vector(upper + 2 * at, lower + 2 * at, size, real),
                     BLOCKS > 1 && __builtin_constant_p(made) ? made : BLOCK);
    }
    for (; at < bytes; at += step) {
      const int64_t left = pc_min(bytes - at, step);
      char tail[VECTOR_BYTES];
      const char *rows[2] = {upper + 2 * at, lower + 2 * at};
      // Reading on into the next rows is safe if this window needs them too.
      const bool reads_on = is_dense && y + 1 < window->stop[0];
      for (int k = 0; k < 2 && !reads_on; k++)
        rows[k] = memcpy(spare[k], rows[k], 2 * left);
      scatter_blocks(tail, made, halve_vector(rows[0], rows[1], size, real), BLOCK);
      copy_short(out + at, tail, left);
    }
  }
}

// Rounds half to even. `sign` moves uint16 into the range of int16, and back.
PC_INLINE vint halve_words(const char *const *rows, int64_t at, vint sign) {
  vint means[2];
  for (int k = 0; k < 2; k++, at += VECTOR_BYTES) {
    const vint sum = i32_add(i16_sum_pairs(v_xor(v_load(rows[0] + at), sign)),
                             i16_sum_pairs(v_xor(v_load(rows[1] + at), sign)));
    const vint one = i32_splat(1), odd = v_and(i32_shr(sum, 2), one);
    means[k] = i32_shr(i32_add(i32_add(sum, one), odd), 2);
  }
  return v_xor(i16_from_i32(means[0], means[1]), sign);
}

PC_INLINE vint quarter_bytes(const char *const *rows, int64_t at) {
  vint means[4];
  for (int k = 0; k < 4; k++, at += VECTOR_BYTES) {
    vint sum = i16_splat(4);
    for (int row = 0; row < 4; row++)
      sum = i16_add(sum, u8_sum_pairs(v_load(rows[row] + at)));
    means[k] = i32_shr(i16_sum_pairs(sum), 4);
  }
  return u8_from_i32(means[0], means[1], means[2], means[3]);
}

// 16-bit pixels by a factor of 2, or bytes by 4.
PC_INLINE void shrink_gray(const pc_job *job, const pc_window *window, int factor) {
  const int64_t size = job->in[0]->itemsize, stride = job->in[0]->stride[0];
  const int64_t start = window->start[1] * size, bytes = window->stop[1] * size - start;
  const vint sign = i16_splat(job->in[0]->dtype == PC_U16 ? INT16_MIN : 0);
  char spare[4][4 * VECTOR_BYTES] = {0};
  for (int64_t y = window->start[0]; y < window->stop[0]; y++) {
    char *out = (char *)pc_row(job->out[0], y) + start;
    const char *rows[4];
    for (int k = 0; k < factor; k++) {
      rows[k] = (char *)pc_row(job->in[0], factor * y + k) + factor * start;
      if (bytes < VECTOR_BYTES)
        rows[k] = memcpy(spare[k], rows[k], factor * bytes);
    }
    FOR_EACH_STEP(at, bytes - VECTOR_BYTES, VECTOR_BYTES) {
      for (int line = 0; line < factor * factor * VECTOR_BYTES; line += 64)
        prefetch(rows[0],
                 factor * (stride + factor * at) + line); // the next rows, if they are dense
      const vint means =
          factor == 2 ? halve_words(rows, 2 * at, sign) : quarter_bytes(rows, 4 * at);
      if (bytes < VECTOR_BYTES)
        copy_short(out, &means, bytes);
      else
        v_store(out + at, means);
    }
  }
}

PC_FUNCTION(resize_quarter, const pc_job *job, const pc_window *window) {
  shrink_gray(job, window, 4);
}

PC_FUNCTION(resize_half, const pc_job *job, const pc_window *window) {
  const int size = pc_pixel_size(job->in[0]);
  if (job->in[0]->itemsize == 2)
    shrink_gray(job, window, 2);
  else if (size == 12)
    halve_rows(job, window, 12, true);
  else if (size > 4)
    halve_rows(job, window, size, true);
  else if (job->in[0]->dtype == PC_F32)
    halve_rows(job, window, 4, true);
  else if (size == 1)
    halve_rows(job, window, 1, false);
  else if (size == 2)
    halve_rows(job, window, 2, false);
  else if (size == 3)
    halve_rows(job, window, 3, false);
  else
    halve_rows(job, window, 4, false);
}

PC_KERNELS({"resize_half", resize_half}, {"resize_quarter", resize_quarter});
