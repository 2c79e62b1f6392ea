// NumPy's arithmetic on floats. Each step is rounded, also where two share an instruction.
// Build: 32-byte vectors
#include <math.h>

#include "expression/masks.h"
#include "simd/real.h"

#define A REAL(from_bits)(a)
#define B REAL(from_bits)(b)
#define C REAL(from_bits)(c)
#define ON_REALS(name, value) LANEWISE(name, sizeof(real), REAL(bits)(value))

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

ON_REALS(add, REAL(add)(A, B))
ON_REALS(subtract, REAL(sub)(A, B))
ON_REALS(multiply, REAL(mul)(A, B))
ON_REALS(divide, REAL(div)(A, B))
ON_REALS(minimum, first_if(REAL(gt)(B, A), A, B))
ON_REALS(maximum, first_if(REAL(gt)(A, B), A, B))
ON_REALS(negative, negated(A))
ON_REALS(absolute, REAL(abs)(A))
ON_REALS(sign, sign_of(A))
ON_REALS(square_root, REAL(sqrt)(A))
ON_REALS(round_down, REAL(floor)(A))
ON_REALS(round_up, negated(REAL(floor)(negated(A))))
ON_REALS(round_to_even, REAL(round)(A))
ON_REALS(round_to_zero, REAL(trunc)(A))

FOLD(add, sizeof(real), true)
FOLD(minimum, sizeof(real), false)
FOLD(maximum, sizeof(real), false)

// Two steps in one, which saves a store and a load. `from` takes the first result off `c`.
#define PAIRS(first, word)                                                                         \
  ON_REALS(first##_add, REAL(add)(REAL(word)(A, B), C))                                            \
  ON_REALS(first##_subtract, REAL(sub)(REAL(word)(A, B), C))                                       \
  ON_REALS(first##_from, REAL(sub)(C, REAL(word)(A, B)))                                           \
  ON_REALS(first##_multiply, REAL(mul)(REAL(word)(A, B), C))                                       \
  ON_REALS(first##_divide, REAL(div)(REAL(word)(A, B), C))
PAIRS(add, add)
PAIRS(subtract, sub)
PAIRS(multiply, mul)

COMPARISON(less, sizeof(real), REAL(gt)(B, A))
COMPARISON(less_equal, sizeof(real), REAL(ge)(B, A))
COMPARISON(equal, sizeof(real), REAL(eq)(A, B))
COMPARISON(not_equal, sizeof(real), v_not(REAL(eq)(A, B)))

#ifdef PC_FLOAT64
#define LIBM(name) name
#else
#define LIBM(name) name##f
#endif

// The exact remainder takes a loop of its own for each element. It has the divisor's sign.
PC_INLINE real modulo(real a, real b) {
  const real rest = LIBM(fmod)(a, b);
  return b == 0 ? rest : rest == 0 ? LIBM(copysign)(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

PC_INLINE real quotient(real a, real b) {
  if (b == 0)
    return a / b;
  const real rest = LIBM(fmod)(a, b);
  const real near = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
  const real whole = LIBM(floor)(near);
  return near == 0 ? LIBM(copysign)(0, a / b) : whole + (near - whole > (real)0.5);
}

ONE_BY_ONE(remainder_of, real, real, modulo(a, b))
ONE_BY_ONE(floor_divide, real, real, quotient(a, b))

#define AS(name, function) NAMED(name PC_STRING(PC_TYPE), function)
#define OWN(function) AS(#function, function)
#define OWN_PAIRS(first)                                                                           \
  OWN(first##_add), OWN(first##_subtract), OWN(first##_from), OWN(first##_multiply),               \
      OWN(first##_divide)

PC_KERNELS(OWN(add), OWN(subtract), OWN(multiply), OWN(divide), OWN(minimum), OWN(maximum),
           OWN(negative), OWN(absolute), OWN(sign), AS("sqrt", square_root),
           AS("floor", round_down), AS("ceil", round_up), AS("rint", round_to_even),
           AS("trunc", round_to_zero), OWN_PAIRS(add), OWN_PAIRS(subtract), OWN_PAIRS(multiply),
           OWN(less), OWN(less_equal), OWN(equal), OWN(not_equal), AS("remainder", remainder_of),
           OWN(floor_divide), OWN(fold_add), OWN(fold_minimum), OWN(fold_maximum));
