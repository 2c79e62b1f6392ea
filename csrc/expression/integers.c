// NumPy's arithmetic on integers, which wraps. Where the sign makes no difference, only the
// unsigned type is listed.
// Build: 32-byte vectors
#include "expression/fold.h"
#include "expression/integer_lanes.h"

#define ELEMENT(type) __typeof__(((type){0})[0])
#define SIZE(type) sizeof(ELEMENT(type))
#define WIDTH(type) (8 * SIZE(type))

// x86 has no shift by a count in each lane for narrow lanes, and before AVX2 for none. There each
// bit of the count shifts by a constant.
#if defined(PC_AVX2)
#define SHIFTS_BY_BITS(type) (SIZE(type) < 4)
#elif defined(PC_SSE4)
#define SHIFTS_BY_BITS(type) (SIZE(type) < 8)
#else
#define SHIFTS_BY_BITS(type) false
#endif

// A count beyond the width shifts every bit out, and so does a negative one.
#define SHIFT(name, type, u, operator)                                                             \
  PC_INLINE vint name##_##type##_by(vint a, vint b) {                                              \
    const u is_short = (u)(as_##u(b) < WIDTH(u)),                                                  \
            count = (as_##u(b) | ~is_short) & (WIDTH(u) - 1);                                      \
    if (SHIFTS_BY_BITS(type))                                                                      \
      _Pragma("GCC unroll 6") for (int bit = 1; bit < (int)WIDTH(u); bit *= 2) a =                 \
          v_select(BITS((count & (ELEMENT(u))bit) == 0), a, BITS(as_##type(a) operator bit));      \
    else                                                                                           \
      a = BITS(as_##type(a) operator(type) count);                                                 \
    return (ELEMENT(type)) - 1 > 0 ? v_and(a, BITS(is_short)) : a;                                 \
  }                                                                                                \
  LANEWISE(name##_##type##_by_lane, SIZE(u), name##_##type##_by(a, b))                             \
  LANEWISE(name##_##type##_by_number, SIZE(u),                                                     \
           BITS(as_##type(a) operator(int)(*here.b & (WIDTH(u) - 1))))                             \
  INSTRUCTION(name##_##type) {                                                                     \
    const bool is_number = !at->moves[1] && *(const ELEMENT(u) *)at->in[1] < WIDTH(u);             \
    (is_number ? name##_##type##_by_number : name##_##type##_by_lane)(at);                         \
  }

#define OPERATOR(name, type, operator)                                                             \
  LANE_STEP(name##_##type, BITS(as_##type(x) operator as_##type(a)))

#define FOR_EACH_TYPE(type)                                                                        \
  OPERATOR(less, type, <)                                                                          \
  OPERATOR(less_equal, type, <=)                                                                   \
  OPERATOR(less_reversed, type, >)                                                                 \
  OPERATOR(less_equal_reversed, type, >=)                                                          \
  LANE_STEP(minimum_##type, v_select(BITS(as_##type(x) < as_##type(a)), x, a))                     \
  LANE_STEP(maximum_##type, v_select(BITS(as_##type(x) < as_##type(a)), a, x))                     \
  REDUCTION(minimum_##type, SIZE(type), false)                                                     \
  REDUCTION(maximum_##type, SIZE(type), false)

#define FOR_EACH_WIDTH(u, i)                                                                       \
  FOR_EACH_TYPE(u)                                                                                 \
  FOR_EACH_TYPE(i)                                                                                 \
  OPERATOR(add, u, +)                                                                              \
  OPERATOR(subtract, u, -)                                                                         \
  OPERATOR(multiply, u, *)                                                                         \
  OPERATOR(equal, u, ==)                                                                           \
  OPERATOR(not_equal, u, !=)                                                                       \
  LANE_STEP(subtract_reversed_##u, BITS(as_##u(a) - as_##u(x)))                                    \
  PAIR(LANE_STEP, load_add_##u, load, add_##u)                                                     \
  PAIR(LANE_STEP, add_add_##u, add_##u, add_##u)                                                   \
  SHIFT(left_shift, u, u, <<)                                                                      \
  SHIFT(right_shift, u, u, >>)                                                                     \
  SHIFT(right_shift, i, u, >>)                                                                     \
  REDUCTION(add_##u, SIZE(u), true)
FOR_EACH_WIDTH(u8, i8)
FOR_EACH_WIDTH(u16, i16)
FOR_EACH_WIDTH(u32, i32)
FOR_EACH_WIDTH(u64, i64)

// No ISA divides integers in lanes, but float64 finds the floor of an int32 quotient exactly.
PC_INLINE vf64 floor_of_quotient(vf64 a, vf64 b) { return f64_floor(f64_div(a, b)); }

PC_INLINE vint i32_quotient(vint a, vint b) {
  const vint quotient =
      i32_round_f64(floor_of_quotient(f64_from_i32_low(a), f64_from_i32_low(b)),
                    floor_of_quotient(f64_from_i32_high(a), f64_from_i32_high(b)));
  const vint wrapping = v_select(i32_eq(b, i32_splat(-1)), i32_sub(v_zero(), a), quotient);
  return v_clear(wrapping, i32_eq(b, v_zero()));
}

PC_INLINE int64_t i64_quotient(int64_t a, int64_t b) {
  return !b ? 0 : b == -1 ? (int64_t)-(uint64_t)a : a / b - (a % b && (a < 0) != (b < 0));
}

LANEWISE(floor_divide_i32, 4, i32_quotient(a, b))

PC_INLINE vint small_quotient(vint a, vint b) {
  return small_i64_from_f64(floor_of_quotient(f64_from_small_i64(a), f64_from_small_i64(b)));
}

RARELY_ONE_BY_ONE(floor_divide_i64, int64_t, int64_t, i64_quotient(a, b),
                  v_or(v_or(is_large_i64(a), is_large_i64(b)), BITS(as_u64(b) == 0)),
                  small_quotient(a, b))
RARELY_ONE_BY_ONE(floor_divide_u64, uint64_t, uint64_t, b ? a / b : 0,
                  v_or(BITS((as_u64(a) | as_u64(b)) >> 50), BITS(as_u64(b) == 0)),
                  small_quotient(a, b))

#define REDUCES(name) LISTED(fold_##name), LISTED(combine_##name)
#define LIST_TYPE(type)                                                                            \
  LISTED_STEP(less_##type), LISTED_STEP(less_equal_##type), LISTED_STEP(less_reversed_##type),     \
      LISTED_STEP(less_equal_reversed_##type), LISTED_STEP(minimum_##type),                        \
      LISTED_STEP(maximum_##type), LISTED(right_shift_##type), REDUCES(minimum_##type),            \
      REDUCES(maximum_##type)
#define LIST_WIDTH(u, i)                                                                           \
  LIST_TYPE(u), LIST_TYPE(i), LISTED_STEP(add_##u), LISTED_STEP(load_add_##u),                     \
      LISTED_STEP(add_add_##u), LISTED_STEP(subtract_##u), LISTED_STEP(subtract_reversed_##u),     \
      LISTED_STEP(multiply_##u), LISTED_STEP(equal_##u), LISTED_STEP(not_equal_##u),               \
      LISTED(left_shift_##u), REDUCES(add_##u)

PC_KERNELS(LIST_WIDTH(u8, i8), LIST_WIDTH(u16, i16), LIST_WIDTH(u32, i32), LIST_WIDTH(u64, i64),
           LISTED(floor_divide_i32), LISTED(floor_divide_i64), LISTED(floor_divide_u64));
