// The work of a blocked LU between its products, for the PANEL columns from `start` on.
#include "dense/solver_actions.cl"

#define FENCES (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define FINALISTS (ITEMS < 16 ? ITEMS : 16)

typedef struct {
  T size;
  int row;
} candidate;

INLINE candidate better(candidate a, candidate b) {
  const bool wins = (b.size > a.size) | ((b.size == a.size) & (b.row < a.row));
  const candidate best = {wins ? b.size : a.size, wins ? b.row : a.row};
  return best;
}

// Four chains of comparisons run side by side.
INLINE candidate best_of(local const T *sizes, local const int *rows, const int count, int step) {
  candidate best[4];
  UNROLLED_FOR (int k = 0; k < count; k++) {
    const candidate next = {sizes[k * step], rows[k * step]};
    best[k % 4] = k < 4 ? next : better(best[k % 4], next);
  }
  UNROLLED_FOR (int k = 1; k < 4; k++) {
    if (k < count)
      best[0] = better(best[0], best[k]);
  }
  return best[0];
}

// A group factors the panel of one matrix in Crout's order, which stores each sum only once. It
// works on `turned`, a transposed copy, so that the work-items of neighbouring rows share loads.
kernel GROUP(ITEMS, 1, 1) void factor_panel(TENSOR3(a), TENSOR2(pivots), TENSOR3(turned), int order,
                                            int start) {
  local T top[PANEL][PANEL + 1], sizes[ITEMS];
  local int rows[ITEMS];
  const long matrix = get_group_id(0);
  const int item = get_local_id(0), height = order - start, width = min(height, PANEL);
  const int pitch = turned_stride_y / sizeof(T), a_pitch = a_stride_y / sizeof(T);
  global T *panel = AT3(T, turned, 0, 0, matrix), *corner = AT3(T, a, start, start, matrix);
  // Rows of `a` are padded to whole quads.
  for (int i = item; i < height; i += ITEMS) {
    UNROLLED_FOR (int j = 0; j < PANEL; j += 4) {
      if (j < width) {
        const PASTE(T, 4) v = *(global PASTE(T, 4) *)(corner + (long)i * a_pitch + j);
        global T *to = panel + j * pitch + i;
        to[0] = v.x, to[pitch] = v.y, to[2 * pitch] = v.z, to[3 * pitch] = v.w;
      }
    }
  }
  for (int k = 0; k < width; k++) {
    global T *column = panel + k * pitch;
    candidate best = {-1, k};
    for (int i = item < k ? item + (k - item + ITEMS - 1) / ITEMS * ITEMS : item; i < height;
         i += ITEMS) {
      T sum = column[i];
#pragma unroll 8
      for (int d = 0; d < k; d++)
        sum = fma(-panel[d * pitch + i], top[d][k], sum);
      column[i] = sum;
      const candidate own = {isnan(sum) && i == k ? INFINITY : fabs(sum), i};
      best = better(best, own);
    }
    sizes[item] = best.size, rows[item] = best.row;
    barrier(FENCES);
    if (item < FINALISTS) {
      best = best_of(sizes + item, rows + item, ITEMS / FINALISTS, FINALISTS);
      sizes[item] = best.size, rows[item] = best.row;
    }
    barrier(FENCES);
    for (int j = item; j < width; j += ITEMS) {
      const int pivot = best_of(sizes, rows, FINALISTS, 1).row;
      top[k][j] = panel[j * pitch + pivot];
      panel[j * pitch + pivot] = panel[j * pitch + k];
      if (j == k)
        *AT2(int, pivots, start + k, matrix) = start + pivot;
    }
    barrier(FENCES);
    for (int i = item; i < height; i += ITEMS) {
      if (i > k)
        column[i] /= top[k][k];
    }
    for (int j = k + 1 + item; j < width; j += ITEMS) {
      T sum = top[k][j];
#pragma unroll 8
      for (int d = 0; d < k; d++)
        sum = fma(-top[k][d], top[d][j], sum);
      top[k][j] = sum;
    }
    barrier(FENCES);
  }
  for (int e = item; e < width * width; e += ITEMS)
    corner[(long)(e / width) * a_pitch + e % width] = top[e / width][e % width];
  for (int i = PANEL + item; i < height; i += ITEMS) {
    UNROLLED_FOR (int j = 0; j < PANEL; j += 4) {
      global const T *from = panel + j * pitch + i;
      *(global PASTE(T, 4) *)(corner + (long)i * a_pitch + j) =
          (PASTE(T, 4))(from[0], from[pitch], from[2 * pitch], from[3 * pitch]);
    }
  }
}

// A work-item exchanges the rows of a column outside the panel. Right of it, it also solves for U.
// It knows beforehand where each value comes from, so no load waits for a store.
kernel void apply_panel(TENSOR3(a), TENSOR2(pivots), int order, int start, uint chunks) {
  local T lower[PANEL][PANEL];
  local int chosen[PANEL], sources[2 * PANEL];
  const uint item = get_local_id(0), items = get_local_size(0), group = get_group_id(0);
  const long matrix = group / chunks;
  const int width = min(order - start, PANEL);
  for (int k = item; k < PANEL; k += items)
    chosen[k] = k < width ? *AT2(int, pivots, start + k, matrix) : start;
  for (int e = item; e < PANEL * PANEL && width == PANEL; e += items)
    lower[e / PANEL][e % PANEL] = *AT3(T, a, start + e % PANEL, start + e / PANEL, matrix);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int e = item; e < 2 * PANEL; e += items) {
    int row = e < PANEL ? start + min(e, width - 1) : chosen[e - PANEL];
    for (int k = width - 1; k >= 0; k--)
      row = exchanged(row, start + k, chosen[k]);
    sources[e] = row;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const int outside = group % chunks * items + item;
  const int j = outside < start ? outside : outside + width;
  if (j >= order)
    return;
  T values[2 * PANEL];
  UNROLLED_FOR (int k = 0; k < 2 * PANEL; k++)
    values[k] = *AT3(T, a, j, sources[k], matrix);
  UNROLLED_FOR (int k = 0; k < PANEL; k++)
    *AT3(T, a, j, chosen[k], matrix) = values[PANEL + k];
  UNROLLED_FOR (int i = 0; i < PANEL; i++) {
    UNROLLED_FOR (int d = 0; d < PANEL; d++) {
      if (d < i && j > start)
        values[i] = fma(-lower[i][d], values[d], values[i]);
    }
    if (i < width)
      *AT3(T, a, j, start + i, matrix) = values[i];
  }
}
