// A linear filter for sums that leave the range of float32 or float64 pixels. It sums in float64,
// after scaling float64 pixels down.
#pragma once

#include "image/filters/stencil.h"

// Pixels under a tap of 0 are not read.
typedef struct {
  separable_tap *along; // or else these three:
  double (*at)(const void *context, int64_t y, int64_t x);
  const void *context;
  double divisor;
  bool halves;
} wide_filter;

int64_t wide_scratch(const pc_job *job) PC_SYMBOL(wide_scratch);

// Makes the window's results again where they are not finite.
void wide_repair(const pc_job *job, const pc_window *window, const wide_filter *filter)
    PC_SYMBOL(wide_repair);

// Makes all the window's results that way.
void wide_apply(const pc_job *job, const pc_window *window, const wide_filter *filter)
    PC_SYMBOL(wide_apply);
