// Powers of unsigned integers, which wrap. Narrower and signed ones are cast to these.
// Build: 32-byte vectors
#include "expression/instruction.h"
#include "expression/integer_lanes.h"

// Squares and multiplies, for as many bits as the greatest exponent has.
#define POWER(type, size)                                                                          \
  PC_INLINE vint type##_power(type base, type exponent) {                                          \
    type product = (type){0} + 1;                                                                  \
    for (; v_any(BITS(exponent)); exponent >>= 1, base *= base)                                    \
      product *= ((base - 1) & -(exponent & 1)) + 1;                                               \
    return BITS(product);                                                                          \
  }                                                                                                \
  LANEWISE(power_##type, size, type##_power(as_##type(a), as_##type(b)))
POWER(u32, 4)
POWER(u64, 8)

PC_KERNELS(LISTED(power_u32), LISTED(power_u64));
