// The 8-bit tiles with VNNI, which multiplies four unsigned bytes by four signed ones.
#pragma once

enum { B_OFFSET = 128 };

// Left to itself, the compiler adds into the wrong register.
PC_INLINE vint add_quads(vint sum, vint a, vint b) {
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
}

LOWP_TILE(lowp_tile_full, TILE_ROWS, vint, add_quads, )
LOWP_TILE(lowp_tile_single, 1, vint, add_quads, )

static lowp_tiles choose_tiles(void) { return (lowp_tiles){lowp_tile_full, lowp_tile_single}; }

PC_INLINE void store_group(uint8_t *to, const uint8_t *const *rows, uint8_t flip) {
  const vint upper = _mm512_inserti32x8(load_some(rows[0], PANEL_COLUMNS),
                                        _mm256_loadu_si256((const void *)rows[1]), 1),
             lower = _mm512_inserti32x8(load_some(rows[2], PANEL_COLUMNS),
                                        _mm256_loadu_si256((const void *)rows[3]), 1);
  for (int half = 0; half < 2; half++) {
    const vint columns = i32_add(lane_numbers(), i32_splat(half * I32_LANES));
    const vint order = i32_add(i32_mul(columns, i32_splat(0x01010101)), i32_splat(0x60402000));
    v_store(to + half * VECTOR_BYTES,
            v_xor(_mm512_permutex2var_epi8(upper, order, lower), u8_splat(flip)));
  }
}
