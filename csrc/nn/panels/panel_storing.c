// Storing a matrix in panels.
#include "nn/panels/panels.h"

#include "dense/gemm/gemm_pack.h"

enum { BAND = 16 }; // dense rows that are read side by side

void store_panels(float *panels, matrix weights) {
  const int64_t band = weights.column_step == 1 ? BAND : weights.rows;
  for (int64_t k = 0; k < weights.rows; k += band)
    for (int64_t column = 0; column < weights.columns; column += PANEL_WIDTH)
      pack_panel(panels + column * weights.rows + k * PANEL_WIDTH,
                 block_of(weights, k, column, pc_min(band, weights.rows - k),
                          pc_min(PANEL_WIDTH, weights.columns - column)),
                 PANEL_WIDTH);
}

// From (out, in).
PC_FUNCTION(panels, const pc_job *job, const pc_window *window) {
  const matrix weights = transposed(matrix_in(job->in[0], 2, job->in[0]->data));
  const int64_t first = window->start[0] * PANEL_WIDTH;
  store_panels(pc_row(job->out[0], window->start[0]),
               block_of(weights, 0, first, weights.rows,
                        pc_min(window->stop[0] * PANEL_WIDTH, weights.columns) - first));
}

PC_KERNELS({"panels", panels});
