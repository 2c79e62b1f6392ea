// Integer lanes of every width.
#pragma once

#include "platform/compiler.h"
#include "simd/simd.h"

// The vocabulary has only the lanes that pixels need. For the others, the compiler picks the same
// instructions from operators on these types.
#define LANES_OF(type, element)                                                                    \
  typedef element type __attribute__((vector_size(VECTOR_BYTES)));                                 \
  PC_INLINE type as_##type(vint bits) {                                                            \
    type lanes;                                                                                    \
    memcpy(&lanes, &bits, VECTOR_BYTES);                                                           \
    return lanes;                                                                                  \
  }
LANES_OF(u8, uint8_t)
LANES_OF(i8, int8_t)
LANES_OF(u16, uint16_t)
LANES_OF(i16, int16_t)
LANES_OF(u32, uint32_t)
LANES_OF(i32, int32_t)
LANES_OF(u64, uint64_t)
LANES_OF(i64, int64_t)

#define BITS(lanes) v_load((u8[]){(u8)(lanes)})

// Each 32-bit lane of the first or second half of a vector, beside one of another's.
PC_INLINE vint i64_join(vint low, vint high, int half) {
  static const int32_t ORDER[] = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
  const i32 order = as_i32(v_load(ORDER));
  return BITS(PC_SHUFFLE(as_i32(low), as_i32(high),
                         order % 16 + order / 16 * I32_LANES + half * F64_LANES));
}

// Integers below 2^50 in size become float64, and back, as the low bits of this number's.
#define SMALL_INTEGER_BASE f64_splat(0x1.8p52)

PC_INLINE vint is_large_i64(vint x) { return BITS((as_u64(x) + (1ull << 50)) >> 51); }

PC_INLINE vf64 f64_from_small_i64(vint x) {
  const vint biased = BITS(as_u64(x) + as_u64(f64_bits(SMALL_INTEGER_BASE)));
  return f64_sub(f64_from_bits(biased), SMALL_INTEGER_BASE);
}

PC_INLINE vint small_i64_from_f64(vf64 whole) {
  return BITS(as_u64(f64_bits(f64_add(whole, SMALL_INTEGER_BASE))) -
              as_u64(f64_bits(SMALL_INTEGER_BASE)));
}
