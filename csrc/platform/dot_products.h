// Arm's dot-product instructions are optional, and each system has its own way to ask for them.
#pragma once

#include "kernel.h"

#ifdef __linux__
#include <sys/auxv.h>
#endif

// Marks a function that uses them.
#if defined(__ARM_FEATURE_DOTPROD)
#define WITH_DOT
#elif defined(__clang__)
#define WITH_DOT __attribute__((target("dotprod")))
#else
#define WITH_DOT __attribute__((target("arch=armv8.2-a+dotprod")))
#endif

PC_INLINE bool has_dot(void) {
#if defined(__ARM_FEATURE_DOTPROD)
  return true;
#elif defined(HWCAP_ASIMDDP)
  return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
  return false;
#endif
}
