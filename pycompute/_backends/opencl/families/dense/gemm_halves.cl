// A tile of a float32 product on the tensor cores, whose factors have only 11 bits. Each factor is
// the sum of a high and a low half of that size, and three of their four products give a term to
// within 4ε. The cores round towards zero, so they sum only one panel, and plain arithmetic adds
// the panels. A result that is not finite may have overflowed early, and must be made again.
//
// Both factors load along k, in whole panels of 16 terms. A warp makes blocks of 16 x 16 results,
// of which each lane has two rows of a quad. It supplies one quad of a line's terms.
#include "dense/gemm_operands.cl"

#define RUN (TILE_K / 4) // the quads of a line in a panel
#define STAGE ((TILE_M + TILE_N) * RUN)
#define TILE_QUADS (2 * STAGE)
#define LOADS(lines) ((lines) * RUN / ITEMS)
#define LIFT 0x1p23f // makes every half a normal number, since the cores lose bits of subnormals

typedef struct {
  quad high, low;
} halves;

// Adding a multiple and taking it away again rounds to 11 bits.
INLINE halves halves_of(quad x) {
  const quad high = fma(x, (quad)(-LIFT * 0x1p13f), x * (LIFT * (0x1p13f + 1)));
  const halves both = {high, fma(x, (quad)(LIFT), -high)};
  return both;
}

// Eight terms of 16 x 8 results. A lane has two terms of two rows, and of one column.
INLINE quad multiply_add(float2 upper, float2 lower, float2 b, quad sums) {
  float x = sums.x, y = sums.y, z = sums.z, w = sums.w;
  __asm__ volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
                   " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                   : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
                   : "r"(as_uint(upper.x)), "r"(as_uint(lower.x)), "r"(as_uint(upper.y)),
                     "r"(as_uint(lower.y)), "r"(as_uint(b.x)), "r"(as_uint(b.y)));
  return (quad)(x, y, z, w);
}

INLINE void add_products(quad sums[ITEM_N / 2], quad upper, quad lower, const quad b[ITEM_N / 2]) {
  UNROLLED_FOR (int j = 0; j < ITEM_N / 2; j++)
    sums[j] = multiply_add(upper.lo, lower.lo, b[j].lo, sums[j]);
  UNROLLED_FOR (int j = 0; j < ITEM_N / 2; j++)
    sums[j] = multiply_add(upper.hi, lower.hi, b[j].hi, sums[j]);
}

// `a` and `b` are the lane's first quads. One instruction makes the left halves of a block's quads,
// and another the right halves.
INLINE void add_panel(quad sums[ITEM_M][ITEM_N / 4], local const quad *a, local const quad *b) {
  quad b_high[ITEM_N / 2], b_low[ITEM_N / 2];
  UNROLLED_FOR (int j = 0; j < ITEM_N / 2; j++) {
    const halves column = halves_of(b[(j / 2 * 16 + j % 2 * 2) * RUN]);
    b_high[j] = column.high, b_low[j] = column.low;
  }
  UNROLLED_FOR (int i = 0; i < ITEM_M; i += 2) {
    const halves upper = halves_of(a[i * 8 * RUN]), lower = halves_of(a[(i + 1) * 8 * RUN]);
    quad own[ITEM_N / 2];
    UNROLLED_FOR (int j = 0; j < ITEM_N / 2; j++)
      own[j] = 0;
    add_products(own, upper.high, lower.high, b_low);
    add_products(own, upper.low, lower.low, b_high);
    add_products(own, upper.high, lower.high, b_high);
    UNROLLED_FOR (int j = 0; j < ITEM_N / 4; j++) {
      sums[i][j] += (quad)(own[2 * j].lo, own[2 * j + 1].lo);
      sums[i + 1][j] += (quad)(own[2 * j].hi, own[2 * j + 1].hi);
    }
  }
}

typedef struct {
  quad a[LOADS(TILE_M)], b[LOADS(TILE_N)];
} panels;

#define LOAD_QUAD(load, width, line)                                                               \
  (width == 4 ? load(p, line, k)                                                                   \
              : (quad)(load(p, line, k).x, load(p, line, k + 1).x, load(p, line, k + 2).x,         \
                       load(p, line, k + 3).x))

// Missing lines repeat the last, since their results are not stored.
INLINE void fetch_panels(panels *next, const product *p, int rows, int columns, int first) {
  const int line = get_local_id(0) / RUN, k = first + get_local_id(0) % RUN * 4;
  UNROLLED_FOR (int n = 0; n < LOADS(TILE_M); n++)
    next->a[n] = LOAD_QUAD(load_a, A_WIDTH, min(line + n * ITEMS / RUN, rows - 1));
  UNROLLED_FOR (int n = 0; n < LOADS(TILE_N); n++)
    next->b[n] = LOAD_QUAD(load_b, B_WIDTH, min(line + n * ITEMS / RUN, columns - 1));
}

INLINE void stage_panels(local quad *stage, const panels *next) {
  UNROLLED_FOR (int n = 0; n < LOADS(TILE_M); n++)
    stage[n * ITEMS + get_local_id(0)] = next->a[n];
  UNROLLED_FOR (int n = 0; n < LOADS(TILE_N); n++)
    stage[TILE_M * RUN + n * ITEMS + get_local_id(0)] = next->b[n];
}

// As in gemm_tile.cl.
INLINE void multiply_tile(const product *p, local quad *memory, int rows, int columns, int k,
                          int end) {
  const uint warp = get_local_id(0) / 32, line = get_local_id(0) % 32 / 4,
             run = get_local_id(0) % 4;
  const int top = warp / (ACROSS / 4) * 8 * ITEM_M + line, left = warp % (ACROSS / 4) * 4 * ITEM_N;
  local const quad *a = memory + top * RUN + run;
  local const quad *b = memory + (TILE_M + left + line / 2 * 4 + line % 2) * RUN + run;
  quad sums[ITEM_M][ITEM_N / 4];
  UNROLLED_FOR (int i = 0; i < ITEM_M; i++)
    UNROLLED_FOR (int j = 0; j < ITEM_N / 4; j++)
      sums[i][j] = 0;

  panels next;
  fetch_panels(&next, p, rows, columns, k);
  ROLLED_FOR (int stage = 0; k < end; k += TILE_K, stage = STAGE - stage) {
    stage_panels(memory + stage, &next);
    fetch_panels(&next, p, rows, columns, min(k + TILE_K, end - TILE_K));
    barrier(CLK_LOCAL_MEM_FENCE);
    add_panel(sums, a + stage, b + stage);
  }

  UNROLLED_FOR (int i = 0; i < ITEM_M; i++)
    UNROLLED_FOR (int j = 0; j < ITEM_N / 4; j++) {
      const int row = top + 8 * i, column = left + 16 * j + 4 * run;
      if (row < rows && column < columns)
        store_results(p, row, column, sums[i][j] * (1 / LIFT / LIFT), columns - column);
    }
}
