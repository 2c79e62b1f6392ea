// The 8-bit tiles on NEON: with the dot-product instructions where the CPU has them, and otherwise
// with widening products of the same packed bytes.
#pragma once

#include "platform/dot_products.h"

enum { B_OFFSET = 0 };

typedef struct {
  uint32x4_t low, high; // two lanes for each column
} halves;

PC_INLINE halves add_widened(halves sum, vint a, vint b) {
  return (halves){vpadalq_u16(sum.low, (uint16x8_t)u8_mul_wide0(a, b)),
                  vpadalq_u16(sum.high, (uint16x8_t)u8_mul_wide1(a, b))};
}
PC_INLINE vint join_halves(halves sum) { return (vint)vpaddq_u32(sum.low, sum.high); }

LOWP_TILE(lowp_tile_full, TILE_ROWS, halves, add_widened, join_halves)
LOWP_TILE(lowp_tile_single, 1, halves, add_widened, join_halves)

// Adds the products of group `lane`, a literal, of each row's terms.
#define ADD_GROUP(lane)                                                                            \
  _Pragma("GCC unroll 12") for (int i = 0; i < 2 * rows; i++) tile[i] = vdotq_laneq_u32(           \
      tile[i], v_load(b + lane * GROUP_BYTES + i % 2 * VECTOR_BYTES), terms[i / 2], lane)

WITH_DOT PC_INLINE void dot_tile(const uint8_t *a, const uint8_t *b, int64_t groups, int32_t *sums,
                                 bool add, int rows) {
  uint32x4_t tile[2 * TILE_ROWS];
  vint terms[TILE_ROWS];
#pragma GCC unroll 12
  for (int i = 0; i < 2 * rows; i++)
    tile[i] = U32(add ? v_load(sums + i / 2 * SUMS_STEP + i % 2 * I32_LANES) : v_zero());
  for (; groups >= 4; groups -= 4, a += VECTOR_BYTES, b += 4 * GROUP_BYTES) {
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
      terms[r] = v_load(a + r * ROW_BYTES);
    ADD_GROUP(0);
    ADD_GROUP(1);
    ADD_GROUP(2);
    ADD_GROUP(3);
  }
  for (; groups; groups--, a += GROUP_TERMS, b += GROUP_BYTES) {
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
      terms[r] = splat_group(a + r * ROW_BYTES);
    ADD_GROUP(0);
  }
#pragma GCC unroll 12
  for (int i = 0; i < 2 * rows; i++)
    v_store(sums + i / 2 * SUMS_STEP + i % 2 * I32_LANES, (vint)tile[i]);
}

WITH_DOT static lowp_tile lowp_dot_full PC_SYMBOL(lowp_dot_full);
WITH_DOT static lowp_tile lowp_dot_single PC_SYMBOL(lowp_dot_single);
static void lowp_dot_full(const uint8_t *a, const uint8_t *b, int64_t groups, int32_t *sums,
                          bool add) {
  dot_tile(a, b, groups, sums, add, TILE_ROWS);
}
static void lowp_dot_single(const uint8_t *a, const uint8_t *b, int64_t groups, int32_t *sums,
                            bool add) {
  dot_tile(a, b, groups, sums, add, 1);
}

static lowp_tiles choose_tiles(void) {
  return has_dot() ? (lowp_tiles){lowp_dot_full, lowp_dot_single}
                   : (lowp_tiles){lowp_tile_full, lowp_tile_single};
}

PC_INLINE void store_group(uint8_t *to, const uint8_t *const *rows, uint8_t flip) {
  uint8x8x4_t terms;
  for (int k = 0; k < GROUP_TERMS; k++)
    terms.val[k] = veor_u8(vld1_u8(rows[k]), vdup_n_u8(flip));
  vst4_u8(to, terms);
}
