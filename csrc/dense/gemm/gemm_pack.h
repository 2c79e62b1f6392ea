// Packing columns of a matrix into panels, each of which lies row after row.
#pragma once

#include "dense/gemm/gemm_tile.h"

// The panel is `width` wide, a multiple of the lanes; columns that the matrix lacks are 0. The
// matrix need not be aligned.
PC_INLINE void pack_panel(real *panel, matrix m, int64_t width) {
  int64_t done = 0; // columns
  for (; m.row_step == 1 && m.column_step != 1 && done + REAL_LANES <= m.columns;
       done += REAL_LANES) {
    int64_t k = 0;
    for (; k + REAL_LANES <= m.rows; k += REAL_LANES) {
      vreal square[REAL_LANES];
      for (int i = 0; i < REAL_LANES; i += 2)
        fetch(element(m, k, done + i + k / REAL_LANES % 2), 8 * LINE);
      load_transposed(square, element(m, k, done), m.column_step);
      for (int i = 0; i < REAL_LANES; i++)
        REAL(store)(panel + (k + i) * width + done, square[i]);
    }
    for (; k < m.rows; k++)
      for (int j = 0; j < REAL_LANES; j++)
        memcpy(panel + k * width + done + j, element(m, k, done + j), sizeof(real));
  }
  if (m.column_step == 1 && m.columns == width) {
    for (int64_t k = 0; k < m.rows; k++)
      for (int64_t j = 0; j < width; j += REAL_LANES) {
        fetch(m.data + k * m.row_step + j, 8 * m.row_step);
        REAL(store)(panel + k * width + j, REAL(load)(m.data + k * m.row_step + j));
      }
    return;
  }
  for (int64_t k = 0; k < m.rows && done < width; k++)
    for (int64_t j = done; j < width; j += REAL_LANES) {
      real *to = panel + k * width + j;
      const int64_t count = pc_clamp(m.columns - j, 0, REAL_LANES);
      if (m.column_step == 1 && count) {
        REAL(store)(to, count == REAL_LANES ? REAL(load)(element(m, k, j))
                                            : load_part(element(m, k, j), count));
        continue;
      }
      REAL(store)(to, VZERO);
      for (int64_t i = 0; i < count; i++)
        memcpy(to + i, element(m, k, j + i), sizeof(real));
    }
}
