// The processor notes each overflow, so a float32 loop needs no checks of its own: a kernel asks
// afterwards, and only then looks for results to make again in float64. Spare lanes and other
// results raise the flag too, so a repair must leave alone whatever did not overflow.
#pragma once

#include <fenv.h>

#include "kernel.h"

PC_INLINE bool has_overflowed(void) { return fetestexcept(FE_OVERFLOW); }

PC_INLINE void forget_overflows(void) {
  if (has_overflowed()) // asking is far quicker than clearing
    feclearexcept(FE_OVERFLOW);
}
