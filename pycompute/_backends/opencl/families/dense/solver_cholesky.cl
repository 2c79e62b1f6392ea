// One step of a large Cholesky factorisation, in a single launch. It subtracts the last panel's
// products from `blocks` blocks of PANEL columns, and factors the first of them.
//
// What is still to be factored lies PANEL columns right of where its factor will be, so no group
// overwrites what another reads. Rows are padded to whole panels. What lies above the diagonal or
// in the padding is changed too, but never reaches the factor.

#define QUADS (PANEL / 4)

typedef PASTE(T, 4) quad;

// Subtracts `own` times `top`, whose rows are the terms.
INLINE void subtract_products(quad v[QUADS], quad own[QUADS], local const quad top[PANEL][QUADS]) {
  quad sums[QUADS];
  UNROLLED_FOR (int j = 0; j < QUADS; j++)
    sums[j] = 0;
  ROLLED_FOR (int k = 0; k < PANEL; k += 4) {
    const T terms[4] = {own[0].x, own[0].y, own[0].z, own[0].w};
    UNROLLED_FOR (int d = 0; d < 4; d++)
      UNROLLED_FOR (int j = 0; j < QUADS; j++)
        sums[j] = fma((quad)(terms[d]), top[k + d][j], sums[j]);
    UNROLLED_FOR (int j = 1; j < QUADS; j++)
      own[j - 1] = own[j];
  }
  UNROLLED_FOR (int j = 0; j < QUADS; j++)
    v[j] -= sums[j];
}

// Gives the row's entry in column k. The others move up as they are updated, so that every step
// uses the same registers. The next pivot needs only its own row, so one barrier is enough.
INLINE T eliminate(quad v[QUADS], int k, local T *pivots, local quad *column) {
  const int item = get_local_id(0);
  const T root = sqrt(pivots[k]), entry = (item > k ? v[0].x : root) / root;
  if (item < PANEL)
    ((local T *)column)[(item - k - 1) & (PANEL - 1)] = entry;
  if (item == k + 1)
    pivots[item] = fma(-entry, entry, v[0].y);
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED_FOR (int j = 0; j < QUADS; j++)
    v[j] = fma((quad)(-entry), column[j], (quad)(v[j].yzw, v[min(j + 1, QUADS - 1)].x));
  return item == k ? root : entry;
}

// A work-item keeps one row of a block in registers, and `chunks` groups share a block. Each group
// of the first block factors the corner for itself, in its first PANEL work-items.
kernel GROUP(ITEMS, 1, 1) void cholesky_step(TENSOR3(a), int order, int start, int is_first,
                                             uint chunks, uint blocks) {
  local quad top[PANEL][QUADS], columns[2][QUADS];
  local T pivots[PANEL + 1];
  const uint group = get_group_id(0);
  const int item = get_local_id(0), chunk = group % chunks, block = group / chunks % blocks;
  const long matrix = group / chunks / blocks;
  const int corner = start + block * PANEL, skipped = chunk * (block ? ITEMS : ITEMS - PANEL);
  if (corner + skipped >= order)
    return;
  const bool in_corner = !block && item < PANEL;
  const int row = corner + item + (in_corner ? 0 : skipped);
  const bool stores = row < order && !(in_corner && chunk);
  global quad *line = AT3(quad, a, 0, min(row, order - 1), matrix);

  quad v[QUADS], own[QUADS];
  UNROLLED_FOR (int j = 0; j < QUADS; j++)
    v[j] = line[(corner + PANEL) / 4 + j];
  if (!is_first) {
    UNROLLED_FOR (int j = 0; j < QUADS; j++)
      own[j] = line[(start - PANEL) / 4 + j];
    UNROLLED_FOR (int n = 0; n < PANEL * QUADS / ITEMS; n++) {
      const int j = item % PANEL, k = (n * ITEMS + item) / PANEL * 4;
      const quad four = *AT3(quad, a, start - PANEL + k, min(corner + j, order - 1), matrix);
      local T *to = (local T *)top[k] + j;
      to[0] = four.x, to[PANEL] = four.y, to[2 * PANEL] = four.z, to[3 * PANEL] = four.w;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (!is_first)
    subtract_products(v, own, top);
  if (block && stores) {
    UNROLLED_FOR (int j = 0; j < QUADS; j++)
      line[(corner + PANEL) / 4 + j] = v[j];
  }
  if (!item)
    pivots[0] = v[0].x;
  barrier(CLK_LOCAL_MEM_FENCE);

  quad entries = 0;
  _Pragma("unroll 4") for (int k = 0; k < (block ? 0 : PANEL); k++) {
    entries = (quad)(entries.yzw, eliminate(v, k, pivots, columns[k % 2]));
    if (k % 4 == 3 && stores)
      line[(start + k) / 4] = entries;
  }
}
