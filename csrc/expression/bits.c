// Steps that care for no type: loads, stores, logic and choices. Booleans are flags in memory,
// which are bytes of 0 or 1, and masks while they stay in lanes.
// Build: 32-byte vectors
#include "expression/fold.h"
#include "expression/integer_lanes.h"

PC_INLINE void store_all(const vint x[], char *target) {
  EACH_VECTOR(k) { v_store(target + k * VECTOR_BYTES, x[k]); }
}

QUICK_STEP(load_all, a)
STEP(store, store_all(x, stream_at(here->a, offset)))

// Most chains end so, and it saves them a jump.
PC_FUNCTION(last_store, const step *here, int64_t offset, RUNNING_PARAMETERS) {
  store_all((const vint[]){x0, x1, x2, x3, x4, x5, x6, x7}, stream_at(here->a, offset));
}
VERSIONS(last_store, last_store, last_store, last_store, last_store)

LANE_STEP(bitwise_and, v_and(x, a))
LANE_STEP(bitwise_or, v_or(x, a))
LANE_STEP(bitwise_xor, v_xor(x, a))
REDUCTION(bitwise_and, 1, false)
REDUCTION(bitwise_or, 1, false)

// Named for the argument that is the running value.
LANE_STEP(where_mask, v_select(x, a, b))
LANE_STEP(where_true, v_select(a, x, b))
LANE_STEP(where_false, v_select(a, b, x))

// NumPy takes any byte but 0 for true.
LANE_STEP(flags_to_mask8, v_not(u8_eq(x, v_zero())))
LANE_STEP(mask8_to_flags, v_and(x, u8_splat(1)))

PC_INLINE void load_masks(vint x[], const char *flags, int lane) {
  EACH_VECTOR(k) {
    if (lane == 2) {
      x[k] = i16_gt(i16_load_u8(flags + k * I16_LANES), v_zero());
    } else {
      const vint mask = i32_gt(i32_load_u8(flags + k * 4 / lane * I32_LANES), v_zero());
      x[k] = lane == 4 ? mask : i64_join(mask, mask, k % 2);
    }
  }
}

PC_INLINE void store_flags(const vint x[], char *flags, int lane) {
#pragma GCC unroll 4
  for (int first = 0; first < RUNNING_VECTORS; first += lane, flags += VECTOR_BYTES) {
    vint masks[RUNNING_VECTORS];
    EACH_VECTOR(k) { masks[k] = x[(first + k) % RUNNING_VECTORS]; }
    for (int k = 0; k < 4 && lane == 8; k++)
      masks[k] = i32_from_masks(masks[2 * k], masks[2 * k + 1]);
    for (int k = 0; k < 2 && lane >= 4; k++)
      masks[k] = i16_from_i32(masks[2 * k], masks[2 * k + 1]);
    v_store(flags, v_and(v_order(u8_pack_masks(masks[0], masks[1])), u8_splat(1)));
  }
}

#define MASKS(bits)                                                                                \
  WIDENING(flags_to_mask##bits, 1, bits / 8, load_masks, bits / 8)                                 \
  NARROWING(mask##bits##_to_flags, 1, bits / 8, store_flags, bits / 8)
MASKS(16)
MASKS(32)
MASKS(64)

#define LIST_MASKS(bits) LISTED_STEP(flags_to_mask##bits), LISTED_STEP(mask##bits##_to_flags)

PC_KERNELS(NAMED_STEP("load", load_all), LISTED_STEP(store), LISTED_STEP(last_store),
           LISTED_STEP(bitwise_and), LISTED_STEP(bitwise_or), LISTED_STEP(bitwise_xor),
           LISTED_STEP(where_mask), LISTED_STEP(where_true), LISTED_STEP(where_false),
           LIST_MASKS(8), LIST_MASKS(16), LIST_MASKS(32), LIST_MASKS(64), LISTED(fold_bitwise_and),
           LISTED(combine_bitwise_and), LISTED(fold_bitwise_or), LISTED(combine_bitwise_or));
