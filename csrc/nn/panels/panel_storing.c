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

// From (out, in, 4) bytes, since the weights in a mapped file need not be aligned.
PC_FUNCTION(panels, const pc_job *job, const pc_window *window) {
  const pc_view *in = job->in[0];
  const matrix weights = {(float *)in->data, in->shape[1], in->shape[0],
                          in->stride[1] / in->shape[2], in->stride[0] / in->shape[2]};
  const int64_t first = window->start[0] * PANEL_WIDTH;
  store_panels(pc_row(job->out[0], window->start[0]),
               block_of(weights, 0, first, weights.rows,
                        pc_min(window->stop[0] * PANEL_WIDTH, weights.columns) - first));
}

PC_KERNELS({"panels", panels});
