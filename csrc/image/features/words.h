// What the kernels that list sparse points share.
#pragma once

#include "simd/mask_bits.h"

// Zeroes the rows of a list's points and scores, its first two outputs, that come after `total`.
PC_INLINE void clear_spare_rows(const pc_job *job, int64_t total) {
  for (int k = 0; k < 2; k++) {
    const pc_view *list = job->out[k];
    const int64_t spare = list->shape[0] - total, bytes = (2 - k) * sizeof(float);
    if (spare > 0 && list->stride[0] == bytes)
      memset(pc_row(list, total), 0, spare * bytes);
    else
      for (int64_t row = total; row < list->shape[0]; row++)
        memset(pc_row(list, row), 0, bytes);
  }
}
