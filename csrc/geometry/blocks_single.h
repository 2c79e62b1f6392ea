// The block words for vectors of one block: scalar, SSE4 and NEON. Block b uses the offsets from
// `offsets + b * step`.
#pragma once

// Four bytes from each of four offsets; the step is 4.
PC_INLINE vint gather32(const char *base, const int32_t *offsets) {
  const block32 lanes = gather32_block(base, offsets);
  return v_load(&lanes);
}

// Eight bytes from each of two offsets; the step is 4.
PC_INLINE vint gather64(const char *base, const int32_t *offsets) {
  const block64 lanes = gather64_block(base, offsets);
  return v_load(&lanes);
}

PC_INLINE vint gather_blocks(const char *base, const int32_t *offsets, int step) {
  (void)step;
  return v_load(base + offsets[0]);
}

// Stores the first `bytes` of each block in turn, `distance` bytes apart.
PC_INLINE void scatter_blocks(char *to, int64_t distance, vint a, int bytes) {
  (void)distance;
  block32 block;
  v_store(&block, a);
  store_block(to, block, bytes);
}

// Stores the first half of the whole vector at one place, and its second half at another.
PC_INLINE void store_halves(char *first, char *second, vint a) {
  block64 halves;
  v_store(&halves, a);
  memcpy(first, &(uint64_t){halves[0]}, 8);
  memcpy(second, &(uint64_t){halves[1]}, 8);
}

// Within each block: the even (0) or odd (1) 32-bit lanes of a, then those of b.
PC_INLINE vf32 f32_unzip(vint a, vint b, int odd) {
  block32 x, y;
  v_store(&x, a);
  v_store(&y, b);
  const block32 lanes = {x[odd], x[2 + odd], y[odd], y[2 + odd]};
  return f32_from_bits(v_load(&lanes));
}

// The sums of neighbouring bytes, in 16-bit lanes.
PC_INLINE vint u8_sum_pairs(vint a) { return i16_add(v_and(a, i16_splat(255)), u16_shr(a, 8)); }

// Stores 16 lanes of 32 bits as saturated bytes.
PC_INLINE void store_as_bytes(char *to, const vint *lanes) {
  v_store(to, u8_from_i32(lanes[0], lanes[1], lanes[2], lanes[3]));
}
