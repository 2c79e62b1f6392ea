// `factor_panel` for a panel that the registers of one group can hold. ITEMS is a power of 8.
#include "dense/solver_panels.cl"

typedef PASTE(T, 4) quad;

INLINE int best_row_of_group(candidate own, local T *sizes, local int *rows) {
  const int item = get_local_id(0);
  sizes[item] = own.size, rows[item] = own.row;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED_FOR (int left = ITEMS / 8; left; left /= 8) {
    if (item < left) {
      const candidate best = best_of(sizes + item, rows + item, 8, left);
      sizes[item] = best.size, rows[item] = best.row;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return rows[0];
}

// A work-item keeps ROWS rows. An exchange changes only their `places`, and their entries move up
// as they are updated, so that every step uses the same registers. Until the places are final, L
// waits in `turned` and U in `top`, where each row starts at its diagonal.
kernel GROUP(ITEMS, 1, 1) void factor_held_panel(TENSOR3(a), TENSOR2(pivots), TENSOR3(turned),
                                                 int order, int start) {
  local quad top[PANEL][PANEL / 4];
  local T sizes[ITEMS];
  local int rows[ITEMS];
  const long matrix = get_group_id(0);
  const int item = get_local_id(0), height = order - start, width = min(height, PANEL);
  const int pitch = turned_stride_y / sizeof(T);
  global T *lower = AT3(T, turned, 0, 0, matrix) + item;
  quad v[ROWS][PANEL / 4];
  int places[ROWS];
  UNROLLED_FOR (int r = 0; r < ROWS; r++) {
    const int i = r * ITEMS + item;
    places[r] = i < height ? i : -1;
    UNROLLED_FOR (int j = 0; j < PANEL / 4; j++)
      v[r][j] = i < height && 4 * j < width ? AT3(quad, a, start, start + i, matrix)[j] : (quad)(0);
  }
  barrier(FENCES);

  ROLLED_FOR (int k = 0; k < width; k++) {
    candidate best = {-1, k};
    UNROLLED_FOR (int r = 0; r < ROWS; r++) {
      const T size = isnan(v[r][0].x) && places[r] == k ? INFINITY : fabs(v[r][0].x);
      const candidate own = {places[r] < k ? -2 : size, places[r]};
      best = better(best, own);
    }
    const int chosen = best_row_of_group(best, sizes, rows);
    UNROLLED_FOR (int r = 0; r < ROWS; r++) {
      if (places[r] == chosen) {
        UNROLLED_FOR (int j = 0; j < PANEL / 4; j++)
          top[k][j] = v[r][j];
        *AT2(int, pivots, start + k, matrix) = start + chosen;
      }
      places[r] = exchanged(places[r], k, chosen);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    T factors[ROWS];
    UNROLLED_FOR (int r = 0; r < ROWS; r++) {
      factors[r] = (places[r] > k ? v[r][0].x : top[k][0].x) / top[k][0].x;
      if (places[r] > k)
        lower[k * pitch + r * ITEMS] = factors[r];
    }
    UNROLLED_FOR (int j = 0; j < PANEL / 4; j++)
      UNROLLED_FOR (int r = 0; r < ROWS; r++) {
        const quad updated = fma((quad)(-factors[r]), top[k][j], v[r][j]);
        v[r][j].xyz = updated.yzw;
        if (j)
          v[r][j - 1].w = updated.x;
      }
  }

  UNROLLED_FOR (int r = 0; r < ROWS; r++) {
    const int i = places[r];
    T row[PANEL];
    UNROLLED_FOR (int j = 0; j < PANEL; j++)
      row[j] = i < 0 ? 0 : j < i ? lower[j * pitch + r * ITEMS] : ((local T *)top[i])[j - i];
    UNROLLED_FOR (int j = 0; j < PANEL; j += 4) {
      if (i >= 0 && j < width)
        *AT3(quad, a, start + j, start + i, matrix) =
            (quad)(row[j], row[j + 1], row[j + 2], row[j + 3]);
    }
  }
}
