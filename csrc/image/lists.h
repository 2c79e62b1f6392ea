// What the kernels that make lists share. A list's outputs have one row for each member, but for
// the last, which is the total.
#pragma once

#include <string.h>

#include "kernel.h"

PC_INLINE void clear_spare_rows(const pc_job *job, int64_t total) {
  for (int k = 0; k < job->outputs - 1; k++) {
    const pc_view *list = job->out[k];
    const int64_t spare = list->shape[0] - total;
    const int64_t bytes = (list->ndim > 1 ? list->shape[1] : 1) * list->itemsize;
    if (spare > 0 && list->stride[0] == bytes)
      memset(pc_row(list, total), 0, spare * bytes);
    else
      for (int64_t row = total; row < list->shape[0]; row++)
        memset(pc_row(list, row), 0, bytes);
  }
}
