// The methods of the median. Each takes a square of an odd side, and replicates the border.
#pragma once

#include "image/filters/stencil.h"

PC_INLINE int64_t side_of(const pc_job *job) {
  return ((const stencil_params *)job->params)->width;
}

// For the sides that they serve, and otherwise NULL.
const stencil *network_filter(pc_dtype type, int64_t side) PC_SYMBOL(network_filter);
const stencil *bisecting_filter(pc_dtype type, int64_t side) PC_SYMBOL(bisecting_filter);

// For bytes.
int64_t histogram_median_scratch(const pc_job *job) PC_SYMBOL(histogram_median_scratch);
void histogram_median(const pc_job *job, const pc_window *window) PC_SYMBOL(histogram_median);

// For wider pixels.
int64_t sorted_median_scratch(const pc_job *job) PC_SYMBOL(sorted_median_scratch);
void sorted_median(const pc_job *job, const pc_window *window) PC_SYMBOL(sorted_median);
