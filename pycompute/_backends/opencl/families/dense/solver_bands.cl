// Substitution with a lower triangle of up to BANDS * LEAF rows, in a single launch.
#include "dense/solver_actions.cl"

// A work-item's share of the block of LEAF x LEAF at (top, left), one entry from each line. The
// last row and column repeat beyond the triangle's order.
INLINE void fetch_block(T entries[LEAF], global const char *a, long by_line, long by_lane,
                        int first_line, int lane, int order) {
  a += min(lane, order - 1) * by_lane;
  UNROLLED_FOR (int k = 0; k < LEAF; k++)
    entries[k] = *(global const T *)(a + min(first_line + k, order - 1) * by_line);
}

// Solves in place in x. A group has LEAF right-hand sides, and `chunks` groups share a matrix. A
// work-item keeps one band of one side in registers. The bands take turns to substitute, and those
// below subtract what each has found.
kernel GROUP(BANDS *LEAF, 1, 1) void substitute_bands(SYSTEMS, uint chunks) {
  local T blocks[BANDS][LEAF][LEAF + 4] __attribute__((aligned(16))); // by columns
  local T known[LEAF][LEAF];
  const uint group = get_group_id(0);
  const int lane = get_local_id(0) % LEAF, band = get_local_id(0) / LEAF, top = band * LEAF;
  const long matrix = group / chunks, side = (long)(group % chunks) * LEAF + lane;
  const bool turned = abs(a_stride_x) > abs(a_stride_y);
  const long by_line = turned ? a_stride_x : a_stride_y, by_lane = turned ? a_stride_y : a_stride_x;
  global const char *triangle = AT3(char, a, 0, 0, matrix);
  T entries[LEAF], v[LEAF];
  fetch_block(entries, triangle, by_line, by_lane, turned ? 0 : top, lane + (turned ? top : 0),
              order);
  UNROLLED_FOR (int i = 0; i < LEAF; i++)
    v[i] = *AT3(T, x, min(side, sides - 1), min(top + i, order - 1), matrix);

  for (int left = 0; left < order; left += LEAF) {
    // The columns of a block on the diagonal start there.
    UNROLLED_FOR (int k = 0; k < LEAF; k++) {
      const int row = turned ? lane : k, column = turned ? k : lane;
      blocks[band][column][(row - (top == left ? column : 0)) & (LEAF - 1)] = entries[k];
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (top > left)
      fetch_block(entries, triangle, by_line, by_lane, turned ? left + LEAF : top,
                  lane + (turned ? top : left + LEAF), order);
    // The values move up as they are updated, so that every step uses the same registers.
    for (int k = 0; k < (top == left ? min(order - top, LEAF) : 0); k++) {
      local const T *column = blocks[band][k];
      const T found = actions & (UNIT_LOWER | UNIT_UPPER) ? v[0] : v[0] / column[0];
      UNROLLED_FOR (int i = 1; i < LEAF; i++)
        v[i - 1] = fma(-column[i], found, v[i]);
      known[k][lane] = found;
      if (side < sides)
        *AT3(T, x, side, top + k, matrix) = found;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (top > left && top < order) {
      _Pragma("unroll 4") for (int k = 0; k < LEAF; k++) {
        UNROLLED_FOR (int i = 0; i < LEAF; i++)
          v[i] = fma(-blocks[band][k][i], known[k][lane], v[i]);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
