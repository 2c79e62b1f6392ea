// NumPy's arithmetic on floats. Each function is rounded, also where two share a step.
// Build: 32-byte vectors
#include "expression/fold.h"
#include "simd/real.h"

#define X REAL(from_bits)(x)
#define A REAL(from_bits)(a)
#define B REAL(from_bits)(b)
#define ON_REALS(KIND, name, value) KIND(name, REAL(bits)(value))

PC_INLINE vreal negated(vreal x) {
  return REAL(from_bits)(v_xor(REAL(bits)(x), REAL(bits)(REAL(splat)(-0.0))));
}

PC_INLINE vreal sign_of(vreal x) {
  const vreal zero = REAL(splat)(0), one = REAL(splat)(1);
  const vreal otherwise = REAL(select)(REAL(eq)(x, zero), zero, x);
  return REAL(select)(REAL(gt)(x, zero), one,
                      REAL(select)(REAL(gt)(zero, x), negated(one), otherwise));
}

// As on x86, NumPy's `minimum` gives the second of two zeros.
PC_INLINE vreal first_if(vint wins, vreal x, vreal y) {
  return REAL(select)(v_or(wins, v_not(REAL(eq)(x, x))), x, y);
}

ON_REALS(QUICK_STEP, add, REAL(add)(X, A))
ON_REALS(QUICK_STEP, subtract, REAL(sub)(X, A))
ON_REALS(QUICK_STEP, multiply, REAL(mul)(X, A))
ON_REALS(LANE_STEP, divide, REAL(div)(X, A))
ON_REALS(LANE_STEP, minimum, first_if(REAL(gt)(A, X), X, A))
ON_REALS(LANE_STEP, maximum, first_if(REAL(gt)(X, A), X, A))
ON_REALS(LANE_STEP, square, REAL(mul)(X, X))
ON_REALS(LANE_STEP, negative, negated(X))
ON_REALS(LANE_STEP, absolute, REAL(abs)(X))
ON_REALS(LANE_STEP, sign, sign_of(X))
ON_REALS(LANE_STEP, square_root, REAL(sqrt)(X))
ON_REALS(LANE_STEP, round_down, REAL(floor)(X))
ON_REALS(LANE_STEP, round_up, negated(REAL(floor)(negated(X))))
ON_REALS(LANE_STEP, round_to_even, REAL(round)(X))
ON_REALS(LANE_STEP, round_to_zero, REAL(trunc)(X))

LANE_STEP(less, REAL(gt)(A, X))
LANE_STEP(less_equal, REAL(ge)(A, X))
LANE_STEP(equal, REAL(eq)(X, A))
LANE_STEP(not_equal, v_not(REAL(eq)(X, A)))

REVERSED(QUICK_STEP, subtract)
REVERSED(LANE_STEP, divide)
REVERSED(LANE_STEP, minimum)
REVERSED(LANE_STEP, maximum)
REVERSED(LANE_STEP, less)
REVERSED(LANE_STEP, less_equal)

// A product and a sum in one step. The running value is a factor, or else the other term.
ON_REALS(QUICK_STEP_OF_TWO, multiply_add, REAL(add)(REAL(mul)(X, A), B))
ON_REALS(QUICK_STEP_OF_TWO, multiply_subtract, REAL(sub)(REAL(mul)(X, A), B))
ON_REALS(QUICK_STEP_OF_TWO, multiply_from, REAL(sub)(B, REAL(mul)(X, A)))
ON_REALS(QUICK_STEP, multiply_add_reversed, REAL(add)(REAL(mul)(A, B), X))
ON_REALS(QUICK_STEP, multiply_subtract_reversed, REAL(sub)(REAL(mul)(A, B), X))
ON_REALS(QUICK_STEP, multiply_from_reversed, REAL(sub)(X, REAL(mul)(A, B)))

#define PAIRS(first)                                                                               \
  PAIR(QUICK_STEP_OF_TWO, first##_add, first, add)                                                 \
  PAIR(QUICK_STEP_OF_TWO, first##_subtract, first, subtract)                                       \
  PAIR(QUICK_STEP_OF_TWO, first##_multiply, first, multiply)
PAIRS(load)
PAIRS(add)
PAIRS(subtract)

REDUCTION(add, sizeof(real), true)
// These need no choice, so a long run of them takes half the time.
LANES_FUNCTION(least, REAL(bits)(REAL(min)(X, A)))
LANES_FUNCTION(greatest, REAL(bits)(REAL(max)(X, A)))
REDUCTION(least, sizeof(real), false)
REDUCTION(greatest, sizeof(real), false)

#define AS(name, function) NAMED_STEP(name PC_STRING(PC_TYPE), function)
#define OWN(function) AS(#function, function)
#define BOTH_WAYS(function) OWN(function), OWN(function##_reversed)
#define OWN_PAIRS(first) OWN(first##_add), OWN(first##_subtract), OWN(first##_multiply)
#define OWN_INSTRUCTION(name, function) NAMED(name PC_STRING(PC_TYPE), function)
#define REDUCES(name, function)                                                                    \
  OWN_INSTRUCTION("fold_" name, fold_##function),                                                  \
      OWN_INSTRUCTION("combine_" name, combine_##function)

PC_KERNELS(OWN(add), BOTH_WAYS(subtract), OWN(multiply), BOTH_WAYS(divide), BOTH_WAYS(minimum),
           BOTH_WAYS(maximum), OWN(square), OWN(negative), OWN(absolute), OWN(sign),
           AS("sqrt", square_root), AS("floor", round_down), AS("ceil", round_up),
           AS("rint", round_to_even), AS("trunc", round_to_zero), BOTH_WAYS(multiply_add),
           BOTH_WAYS(multiply_subtract), BOTH_WAYS(multiply_from), BOTH_WAYS(less),
           BOTH_WAYS(less_equal), OWN(equal), OWN(not_equal), OWN_PAIRS(load), OWN_PAIRS(add),
           OWN_PAIRS(subtract), REDUCES("add", add), REDUCES("minimum", least),
           REDUCES("maximum", greatest));
