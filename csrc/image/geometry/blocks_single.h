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

// Stores 16 lanes of 32 bits as bytes, which they fit.
PC_INLINE void store_as_bytes(char *to, const vint *lanes) {
  v_store(to, u8_from_i32(lanes[0], lanes[1], lanes[2], lanes[3]));
}
