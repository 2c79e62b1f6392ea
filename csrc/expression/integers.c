// NumPy's arithmetic on integers, which wraps. Where the sign makes no difference, only the
// unsigned type has an instruction.
// Build: 32-byte vectors
#include "expression/masks.h"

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
#define ON(type, name, value) LANEWISE(name##_##type, sizeof(((type){0})[0]), value)
#define TEST(type, name, mask) COMPARISON(name##_##type, sizeof(((type){0})[0]), BITS(mask))
#define WIDTH(type) (8 * sizeof(((type){0})[0]))

// A count beyond the width shifts every bit out, and so does a negative one.
#define IS_SHORT(unsigned_type) (unsigned_type)(as_##unsigned_type(b) < WIDTH(unsigned_type))
#define COUNT(unsigned_type) (as_##unsigned_type(b) & (WIDTH(unsigned_type) - 1))

#define FOR_EACH_WIDTH(u, i)                                                                       \
  ON(u, add, BITS(as_##u(a) + as_##u(b)))                                                          \
  ON(u, subtract, BITS(as_##u(a) - as_##u(b)))                                                     \
  ON(u, multiply, BITS(as_##u(a) * as_##u(b)))                                                     \
  ON(u, bitwise_and, v_and(a, b))                                                                  \
  ON(u, bitwise_or, v_or(a, b))                                                                    \
  ON(u, bitwise_xor, v_xor(a, b))                                                                  \
  ON(u, left_shift, BITS(as_##u(a) << COUNT(u) & IS_SHORT(u)))                                     \
  ON(u, right_shift, BITS(as_##u(a) >> COUNT(u) & IS_SHORT(u)))                                    \
  ON(i, right_shift, BITS(as_##i(a) >> (i)((as_##u(b) | ~IS_SHORT(u)) & (WIDTH(u) - 1))))          \
  ON(u, minimum, v_select(BITS(as_##u(a) < as_##u(b)), a, b))                                      \
  ON(i, minimum, v_select(BITS(as_##i(a) < as_##i(b)), a, b))                                      \
  ON(u, maximum, v_select(BITS(as_##u(a) < as_##u(b)), b, a))                                      \
  ON(i, maximum, v_select(BITS(as_##i(a) < as_##i(b)), b, a))                                      \
  FOLD(add_##u, WIDTH(u) / 8, true)                                                                \
  FOLD(minimum_##u, WIDTH(u) / 8, false)                                                           \
  FOLD(minimum_##i, WIDTH(u) / 8, false)                                                           \
  FOLD(maximum_##u, WIDTH(u) / 8, false)                                                           \
  FOLD(maximum_##i, WIDTH(u) / 8, false)                                                           \
  TEST(u, less, as_##u(a) < as_##u(b))                                                             \
  TEST(i, less, as_##i(a) < as_##i(b))                                                             \
  TEST(u, less_equal, as_##u(a) <= as_##u(b))                                                      \
  TEST(i, less_equal, as_##i(a) <= as_##i(b))                                                      \
  TEST(u, equal, as_##u(a) == as_##u(b))                                                           \
  TEST(u, not_equal, as_##u(a) != as_##u(b))
FOR_EACH_WIDTH(u8, i8)
FOR_EACH_WIDTH(u16, i16)
FOR_EACH_WIDTH(u32, i32)
FOR_EACH_WIDTH(u64, i64)
FOLD(bitwise_and_u8, 1, false)
FOLD(bitwise_or_u8, 1, false)

// No ISA divides integers in lanes, but float64 finds the floor of an int32 quotient exactly.
PC_INLINE vf64 floor_of_quotient(vf64 a, vf64 b) { return f64_floor(f64_div(a, b)); }

PC_INLINE vint i32_quotient(vint a, vint b) {
  const vint quotient = i32_from_f64(floor_of_quotient(f64_from_i32_low(a), f64_from_i32_low(b)),
                                     floor_of_quotient(f64_from_i32_high(a), f64_from_i32_high(b)));
  const vint wrapping = v_select(i32_eq(b, i32_splat(-1)), i32_sub(v_zero(), a), quotient);
  return v_clear(wrapping, i32_eq(b, v_zero()));
}

PC_INLINE int64_t i64_quotient(int64_t a, int64_t b) {
  return !b ? 0 : b == -1 ? (int64_t)-(uint64_t)a : a / b - (a % b && (a < 0) != (b < 0));
}

LANEWISE(truth, 1, u8_min(a, u8_splat(1)))
LANEWISE(floor_divide_i32, 4, i32_quotient(a, b))
ONE_BY_ONE(floor_divide_i64, int64_t, int64_t, i64_quotient(a, b))
ONE_BY_ONE(floor_divide_u64, uint64_t, uint64_t, b ? a / b : 0)

#define LIST_WIDTH(u, i)                                                                           \
  LISTED(add_##u), LISTED(subtract_##u), LISTED(multiply_##u), LISTED(bitwise_and_##u),            \
      LISTED(bitwise_or_##u), LISTED(bitwise_xor_##u), LISTED(left_shift_##u),                     \
      LISTED(right_shift_##u), LISTED(right_shift_##i), LISTED(minimum_##u), LISTED(minimum_##i),  \
      LISTED(maximum_##u), LISTED(maximum_##i), LISTED(less_##u), LISTED(less_##i),                \
      LISTED(less_equal_##u), LISTED(less_equal_##i), LISTED(equal_##u), LISTED(not_equal_##u),    \
      LISTED(fold_add_##u), LISTED(fold_minimum_##u), LISTED(fold_minimum_##i),                    \
      LISTED(fold_maximum_##u), LISTED(fold_maximum_##i)

PC_KERNELS(LIST_WIDTH(u8, i8), LIST_WIDTH(u16, i16), LIST_WIDTH(u32, i32), LIST_WIDTH(u64, i64),
           LISTED(floor_divide_i32), LISTED(floor_divide_i64), LISTED(floor_divide_u64),
           LISTED(truth), LISTED(fold_bitwise_and_u8), LISTED(fold_bitwise_or_u8));
