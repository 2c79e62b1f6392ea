// NumPy's and SciPy's functions of floats that take many operations.
// Build: 32-byte vectors
#include "expression/instruction.h"
#include "math/division.h"
#include "math/exponentials.h"
#include "math/logarithms.h"
#include "math/power.h"
#include "math/trigonometry.h"
#include "simd/real.h"

enum { LARGEST_GROUP = 4 }; // of vectors; a block of floats has no more

typedef reals formula(reals x, reals y);
typedef words lane_test(reals x, reals y);
typedef reals mender(reals x, reals y, reals usual);

PC_INLINE reals load_reals(const char *from, int k) {
  reals x;
  memcpy(&x, from + k * VECTOR_BYTES, VECTOR_BYTES);
  return x;
}

// Takes `group` vectors at a time, so that their chains of arithmetic overlap.
PC_INLINE void each_group(const tile *at, int group, formula usual, lane_test is_rare,
                          mender mend) {
  const tile own = *at;
  FOR_EACH_START(start, own.count * sizeof(real) - group * VECTOR_BYTES, group * VECTOR_BYTES) {
    const char *x = own.in[0] + (start & own.moves[0]), *y = own.in[1] + (start & own.moves[1]);
    reals results[LARGEST_GROUP];
    words rare = {0};
#pragma GCC unroll 4
    for (int k = 0; k < group; k++) {
      results[k] = usual(load_reals(x, k), load_reals(y, k));
      if (mend)
        rare |= is_rare(load_reals(x, k), load_reals(y, k));
    }
    if (mend && __builtin_expect(any(rare), 0))
#pragma GCC unroll 4
      for (int k = 0; k < group; k++)
        results[k] = mend(load_reals(x, k), load_reals(y, k), results[k]);
#pragma GCC unroll 4
    for (int k = 0; k < group; k++)
      memcpy(own.out + start + k * VECTOR_BYTES, &results[k], VECTOR_BYTES);
  }
}

#define OF_X_AND_Y(type, name, value)                                                              \
  PC_INLINE type name(reals x, reals y) {                                                          \
    (void)y;                                                                                       \
    return (value);                                                                                \
  }

// Defines an instruction whose `value`, made from `x` and `y`, is right in every lane.
#define FUNCTION(name, group, value)                                                               \
  OF_X_AND_Y(reals, name##_value, value)                                                           \
  INSTRUCTION(name##_tile) { each_group(at, group, name##_value, NULL, NULL); }

// The same, but the lanes of the mask `is_rare` take the value `otherwise`, which may use the mask
// as `rare`.
#define MENDED_FUNCTION(name, group, value, is_rare, otherwise)                                    \
  OF_X_AND_Y(reals, name##_value, value)                                                           \
  OF_X_AND_Y(words, name##_test, is_rare)                                                          \
  static __attribute__((noinline)) reals name##_mend(reals x, reals y, reals usual) {              \
    const words rare = name##_test(x, y);                                                          \
    return any(rare) ? choose(rare, otherwise, usual) : usual;                                     \
  }                                                                                                \
  INSTRUCTION(name##_tile) { each_group(at, group, name##_value, name##_test, name##_mend); }

// Asks the C library for the rare lanes.
#define FROM_LIBM(name, ...)                                                                       \
  ({                                                                                               \
    reals found = {0};                                                                             \
    for (int k = 0; k < REAL_LANES; k++)                                                           \
      if (rare[k])                                                                                 \
        found[k] = BY_WIDTH(name##f, name)(__VA_ARGS__);                                           \
    found;                                                                                         \
  })

#define LOGARITHM(name, in_base)                                                                   \
  MENDED_FUNCTION(name, 4, usual_log(in_base, x), log_is_rare(x), log_of(in_base, x))

FUNCTION(exp, 4, exp_of(x))
FUNCTION(exp2, 4, exp2_of(x))
MENDED_FUNCTION(expm1, 4, usual_expm1(x), expm1_is_rare(x), exp_of(x))
FUNCTION(tanh, 4, tanh_of(x))
FUNCTION(expit, 4, expit_of(x))
FUNCTION(erf, 4, erf_of(x))
LOGARITHM(log, natural_log)
LOGARITHM(log2, binary_log)
LOGARITHM(log10, decimal_log)
MENDED_FUNCTION(log1p, 4, usual_log1p(x), log1p_is_rare(x), log_of(natural_log, x + 1))
MENDED_FUNCTION(sin, 4, usual_sin(x), angle_is_rare(x), FROM_LIBM(sin, x[k]))
MENDED_FUNCTION(cos, 4, usual_cos(x), angle_is_rare(x), FROM_LIBM(cos, x[k]))
FUNCTION(arctan, 4, arctan_of(x))
MENDED_FUNCTION(arctan2, 2, usual_arctan2(x, y), arctan2_is_rare(x, y),
                FROM_LIBM(atan2, x[k], y[k]))
MENDED_FUNCTION(hypot, 2, usual_hypot(x, y), hypot_is_rare(x, y), FROM_LIBM(hypot, x[k], y[k]))
MENDED_FUNCTION(power, 2, usual_power(x, y), power_is_rare(x, y), FROM_LIBM(pow, x[k], y[k]))
MENDED_FUNCTION(remainder, 2, remainder_from(usual_fmod(x, y), y), fmod_is_rare(x, y),
                remainder_from(FROM_LIBM(fmod, x[k], y[k]), y))
MENDED_FUNCTION(floor_divide, 2, quotient_from(usual_fmod(x, y), x, y), fmod_is_rare(x, y),
                choose((words)(y == 0), x / y, quotient_from(FROM_LIBM(fmod, x[k], y[k]), x, y)))

#define OWN(name) NAMED(#name PC_STRING(PC_TYPE), name##_tile)

PC_KERNELS(OWN(exp), OWN(exp2), OWN(expm1), OWN(tanh), OWN(expit), OWN(erf), OWN(log), OWN(log2),
           OWN(log10), OWN(log1p), OWN(sin), OWN(cos), OWN(arctan), OWN(arctan2), OWN(hypot),
           OWN(power), OWN(remainder), OWN(floor_divide));
