// The 8-bit tiles on NEON: with the dot-product instructions where the CPU has them, and otherwise
// with widening products of the same packed bytes.
#pragma once

#ifdef __linux__
#include <sys/auxv.h>
#endif

enum { GROUP_TERMS = 4, B_OFFSET = 0 };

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

#if defined(__ARM_FEATURE_DOTPROD)
#define WITH_DOT
#elif defined(__clang__)
#define WITH_DOT __attribute__((target("dotprod")))
#else
#define WITH_DOT __attribute__((target("arch=armv8.2-a+dotprod")))
#endif
#define ADD_DOT(sum, a, b) (vint) vdotq_u32((uint32x4_t)(sum), (uint8x16_t)(a), (uint8x16_t)(b))

WITH_DOT static lowp_tile lowp_dot_full PC_SYMBOL(lowp_dot_full);
WITH_DOT static lowp_tile lowp_dot_single PC_SYMBOL(lowp_dot_single);
LOWP_TILE(lowp_dot_full, TILE_ROWS, vint, ADD_DOT, )
LOWP_TILE(lowp_dot_single, 1, vint, ADD_DOT, )

static bool has_dot(void) {
#if defined(__ARM_FEATURE_DOTPROD)
  return true;
#elif defined(HWCAP_ASIMDDP)
  return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
  return false;
#endif
}

static lowp_tiles choose_tiles(void) {
  return has_dot() ? (lowp_tiles){lowp_dot_full, lowp_dot_single}
                   : (lowp_tiles){lowp_tile_full, lowp_tile_single};
}

PC_INLINE void store_terms(uint8_t *to, vint bytes) { v_store(to, bytes); }

PC_INLINE void store_group(uint8_t *to, const uint8_t *const *rows, uint8_t flip) {
  uint8x8x4_t terms;
  for (int k = 0; k < GROUP_TERMS; k++)
    terms.val[k] = veor_u8(vld1_u8(rows[k]), vdup_n_u8(flip));
  vst4_u8(to, terms);
}
