// The mean and deviation of integers, from exact sums of the values and of their squares.
#pragma once

#include <math.h>

#include "kernel.h"

// So many 16-bit values, at most 2^48, overflow nothing here.
typedef struct {
  __int128 values;
  unsigned __int128 squares;
} exact_sums;

// Converting 128 bits is a slow call.
PC_INLINE double as_double(unsigned __int128 x) { return x >> 63 ? (double)x : (int64_t)x; }

PC_INLINE void write_mean_stddev(const pc_job *job, int64_t channel, exact_sums total) {
  const int64_t count = job->in[0]->shape[0] * job->in[0]->shape[1];
  const unsigned __int128 values = total.values;
  ((double *)job->out[0]->data)[channel] =
      (total.values < 0 ? -as_double(-values) : as_double(values)) / count;
  ((double *)job->out[1]->data)[channel] =
      sqrt(as_double(total.squares * count - values * values)) / count;
}
