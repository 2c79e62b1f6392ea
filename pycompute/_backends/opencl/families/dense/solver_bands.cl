// Substitution with a lower triangle of up to BANDS * BAND rows, in a single launch.
#include "dense/solver_actions.cl"

#define SHARE (BAND * BAND / SIDES) // of a block's entries, for each work-item of its band

// The column (x) and the row (y) of such an entry. Neighbours read along whichever axis is dense.
INLINE int2 place_of_entry(int n, int lane, bool turned) {
  const int2 at = (int2)((n * SIDES + lane) % BAND, (n * SIDES + lane) / BAND);
  return turned ? at.yx : at;
}

// The last row and column repeat beyond the triangle's order.
#define FETCH_BLOCK(left)                                                                          \
  UNROLLED_FOR (int n = 0; n < SHARE; n++) {                                                       \
    const int2 at = min(place_of_entry(n, lane, turned) + (int2)(left, top), (int2)(order - 1));   \
    entries[n] = *AT3(T, a, at.x, at.y, matrix);                                                   \
  }

// Solves in place in x. A group has SIDES right-hand sides, and `chunks` groups share a matrix. A
// work-item keeps one band of one side in registers. The bands take turns to substitute, and those
// below subtract what each has found.
kernel GROUP(BANDS *SIDES, 1, 1) void substitute_bands(SYSTEMS, uint chunks) {
  local T blocks[2][BANDS][BAND * BAND + 16] __attribute__((aligned(16))); // by columns
  local T known[BAND][SIDES];
  const uint group = get_group_id(0), lane = get_local_id(0) % SIDES;
  const int band = get_local_id(0) / SIDES, top = band * BAND;
  const long matrix = group / chunks, side = (long)(group % chunks) * SIDES + lane;
  const bool turned = abs(a_stride_x) > abs(a_stride_y);
  T entries[SHARE], v[BAND];
  FETCH_BLOCK(0)
  UNROLLED_FOR (int i = 0; i < BAND; i++)
    v[i] = *AT3(T, x, min(side, sides - 1), min(top + i, order - 1), matrix);

  ROLLED_FOR (int left = 0; left < order; left += BAND) {
    local T *block = blocks[left / BAND % 2][band];
    UNROLLED_FOR (int n = 0; n < SHARE; n++) {
      const int2 at = place_of_entry(n, lane, turned);
      block[at.x * BAND + at.y] = entries[n];
    }
    if (top > left)
      FETCH_BLOCK(left + BAND)
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (top == left) {
      T own[BAND * BAND];
      UNROLLED_FOR (int e = 0; e < BAND * BAND; e++)
        own[e] = block[e];
      UNROLLED_FOR (int k = 0; k < BAND; k++) {
        if (!(actions & (UNIT_LOWER | UNIT_UPPER)))
          v[k] /= own[k * BAND + k];
        UNROLLED_FOR (int i = 0; i < BAND; i++)
          v[i] = i > k ? fma(-own[k * BAND + i], v[k], v[i]) : v[i];
        known[k][lane] = v[k];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (top > left) {
      UNROLLED_FOR (int k = 0; k < BAND; k++)
        UNROLLED_FOR (int i = 0; i < BAND; i++)
          v[i] = fma(-block[k * BAND + i], known[k][lane], v[i]);
    }
  }
  UNROLLED_FOR (int i = 0; i < BAND; i++) {
    if (side < sides && top + i < order)
      *AT3(T, x, side, top + i, matrix) = v[i];
  }
}
