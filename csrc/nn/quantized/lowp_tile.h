// The innermost loop of 8-bit products. Each 32-bit lane holds a group of neighbouring terms: two
// widened ones for `i16_dot`, or four bytes on NEON and VNNI. No step saturates.
#pragma once

#include "nn/quantized/lowp_lanes.h"

enum {
  PANEL_COLUMNS = 2 * I32_LANES,
  GROUP_BYTES = PANEL_COLUMNS * 4, // of a panel
  TILE_ROWS = VECTOR_BYTES == 64 ? 8 : 6,
  BLOCK_TERMS = 640,
  BLOCK_COLUMNS = 512,
  // Of packed rows. The odd cache line spreads them over the sets.
  ROW_BYTES = (VECTOR_BYTES == 64 ? 1 : 2) * BLOCK_TERMS + 64,
  SUMS_STEP = BLOCK_COLUMNS + 16 * 5, // likewise, and room to read whole vectors
};

// Multiplies packed rows by a panel, and sets the sums or adds to them.
typedef void lowp_tile(const uint8_t *a, const uint8_t *b, int64_t groups, int32_t *sums, bool add);

typedef struct {
  lowp_tile *full, *single; // of TILE_ROWS, and of one
} lowp_tiles;

PC_INLINE vint splat_group(const uint8_t *p) {
  int32_t group;
  memcpy(&group, p, 4);
  return i32_splat(group);
}

// Defines a tile whose sums are `type`s, which `step` adds to and `total` turns into a vector.
#define LOWP_TILE(name, rows, type, step, total)                                                   \
  PC_FUNCTION(name, const uint8_t *a, const uint8_t *b, int64_t groups, int32_t *sums, bool add) { \
    type tile[rows][2] = {0};                                                                      \
    _Pragma("GCC unroll 2") for (int64_t g = 0; g < groups; g++, a += 4, b += GROUP_BYTES) {       \
      const vint left = v_load(b), right = v_load(b + VECTOR_BYTES);                               \
      _Pragma("GCC unroll 8") for (int r = 0; r < rows; r++) {                                     \
        const vint terms = splat_group(a + r * ROW_BYTES);                                         \
        tile[r][0] = step(tile[r][0], terms, left);                                                \
        tile[r][1] = step(tile[r][1], terms, right);                                               \
      }                                                                                            \
    }                                                                                              \
    _Pragma("GCC unroll 16") for (int i = 0; i < 2 * rows; i++) {                                  \
      int32_t *to = sums + i / 2 * SUMS_STEP + i % 2 * I32_LANES;                                  \
      const vint sum = total(tile[i / 2][i % 2]);                                                  \
      v_store(to, add ? i32_add(sum, v_load(to)) : sum);                                           \
    }                                                                                              \
  }

// A packed b is B_OFFSET less than its unsigned levels.
#if defined(PC_NEON)
#include "nn/quantized/lowp_tile_neon.h"
#elif VECTOR_BYTES == 64
#include "nn/quantized/lowp_tile_vnni.h"
#else

enum { GROUP_TERMS = 2, B_OFFSET = 0 };

LOWP_TILE(lowp_tile_full, TILE_ROWS, vint, add_pairs, )
LOWP_TILE(lowp_tile_single, 1, vint, add_pairs, )

static lowp_tiles choose_tiles(void) { return (lowp_tiles){lowp_tile_full, lowp_tile_single}; }

// Stores a vector of bytes as terms of a packed row.
PC_INLINE void store_terms(uint8_t *to, vint bytes) {
  v_store(to, u8_widen0(v_spread(bytes)));
  v_store(to + VECTOR_BYTES, u8_widen1(v_spread(bytes)));
}

// Stores a group of a panel, from PANEL_COLUMNS bytes of each of its rows.
PC_INLINE void store_group(uint8_t *to, const uint8_t *const *rows, uint8_t flip) {
  const vint even = v_spread(v_xor(i16_load_u8(rows[0]), i16_splat(flip))),
             odd = v_spread(v_xor(i16_load_u8(rows[1]), i16_splat(flip)));
  v_store(to, i16_zip0(even, odd));
  v_store(to + VECTOR_BYTES, i16_zip1(even, odd));
}
#endif
