// Substitution with a lower triangle of up to LEAF rows, between the products of a blocked solve.
#include "dense/solver_actions.cl"

// Solves in place in x. A work-item keeps a right-hand side in registers, and so needs no barrier
// between unknowns. `chunks` groups share a matrix.
kernel GROUP(ITEMS, 1, 1) void substitute(SYSTEMS, uint chunks) {
  local T columns[LEAF][LEAF + 4] __attribute__((aligned(16))); // each from its diagonal on
  const uint group = get_group_id(0), item = get_local_id(0);
  const long matrix = group / chunks, side = (long)(group % chunks) * ITEMS + item;
  const bool turned = abs(a_stride_x) > abs(a_stride_y);
  // The last row and column repeat up to LEAF. What they give is not stored.
  T entries[LEAF * LEAF / ITEMS], v[LEAF];
  UNROLLED_FOR (int k = 0; k < LEAF * LEAF / ITEMS; k++) {
    const int e = k * ITEMS + item, slow = min(e / LEAF, order - 1),
              fast = min(e % LEAF, order - 1);
    entries[k] = *AT3(T, a, turned ? slow : fast, turned ? fast : slow, matrix);
  }
  UNROLLED_FOR (int k = 0; k < LEAF * LEAF / ITEMS; k++) {
    const int e = k * ITEMS + item, slow = e / LEAF, fast = e % LEAF;
    const int row = turned ? fast : slow, column = turned ? slow : fast;
    columns[column][(row - column) & (LEAF - 1)] = entries[k];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (side >= sides)
    return;
  UNROLLED_FOR (int i = 0; i < LEAF; i++)
    v[i] = *AT3(T, x, side, min(i, order - 1), matrix);
  // The values move up as they are updated, so that every step uses the same registers.
  for (int k = 0; k < order; k++) {
    const T known = actions & (UNIT_LOWER | UNIT_UPPER) ? v[0] : v[0] / columns[k][0];
    UNROLLED_FOR (int i = 1; i < LEAF; i++)
      v[i - 1] = fma(-columns[k][i], known, v[i]);
    *AT3(T, x, side, k, matrix) = known;
  }
}
