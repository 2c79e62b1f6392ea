// One work-group's tile of a matrix product, summed in the order of k whatever the tile's size.
// If the including file defines SKIPS_CHECKS and `skip_terms`, whole tiles get a loop of their own.
#include "dense/gemm_operands.cl"

#define A_PITCH (TILE_M + 4) // spreads transposing stores over the banks
#define B_PITCH (TILE_N + 4)
#define STAGE (TILE_K * (A_PITCH + B_PITCH))
#define TILE_QUADS (2 * STAGE / 4) // the local memory that `multiply_tile` needs
#define LOADS(lines, width) (((lines) * TILE_K / (width) + ITEMS - 1) / ITEMS)
#define SHARED_EVENLY(lines, width) ((lines) * TILE_K / (width) % ITEMS == 0)

// The line (x) and the term (y) of this item's nth load.
INLINE int2 place_of_load(int n, const int lines, const int width, const bool along_k) {
  const uint id = get_local_id(0), run = (along_k ? TILE_K : lines) / width;
  const int fast = (ITEMS % run ? id + n * ITEMS : id) % run * width;
  const int slow = ITEMS % run ? (id + n * ITEMS) / run : id / run + n * (ITEMS / run);
  return along_k ? (int2)(slow, fast) : (int2)(fast, slow);
}

INLINE void stage_load(local T *panel, quad v, int n, const int lines, const int width,
                       const bool along_k) {
  const int2 at = place_of_load(n, lines, width, along_k);
  const int pitch = lines + 4;
  if (!SHARED_EVENLY(lines, width) && (at.x >= lines || at.y >= TILE_K))
    return;
  local T *to = panel + at.y * pitch + at.x;
  if (width == 1)
    *to = v.x;
  else if (along_k)
    to[0] = v.x, to[pitch] = v.y, to[2 * pitch] = v.z, to[3 * pitch] = v.w;
  else
    *(local quad *)to = v;
}

typedef struct {
  quad a[LOADS(TILE_M, A_WIDTH)], b[LOADS(TILE_N, B_WIDTH)];
} panels;

// Missing terms are -0 times 0, which changes no sum. Nothing is missing from `whole` panels.
INLINE void fetch_panels(panels *next, const product *p, int rows, int columns, long k, long end,
                         const bool whole) {
  const int terms = min(end - k, (long)TILE_K);
  UNROLLED_FOR (int n = 0; n < LOADS(TILE_M, A_WIDTH); n++) {
    const int2 at = place_of_load(n, TILE_M, A_WIDTH, A_ALONG_K);
    const bool exists = (whole && SHARED_EVENLY(TILE_M, A_WIDTH)) || (at.x < rows && at.y < terms);
    next->a[n] = exists ? load_a(p, at.x, k + at.y) : (quad)(-0.0f);
  }
  UNROLLED_FOR (int n = 0; n < LOADS(TILE_N, B_WIDTH); n++) {
    const int2 at = place_of_load(n, TILE_N, B_WIDTH, B_ALONG_K);
    const bool exists =
        (whole && SHARED_EVENLY(TILE_N, B_WIDTH)) || (at.x < columns && at.y < terms);
    next->b[n] = exists ? load_b(p, at.x, k + at.y) : (quad)(0);
  }
}

INLINE void stage_panels(local T *stage, const panels *next) {
  UNROLLED_FOR (int n = 0; n < LOADS(TILE_M, A_WIDTH); n++)
    stage_load(stage, next->a[n], n, TILE_M, A_WIDTH, A_ALONG_K);
  UNROLLED_FOR (int n = 0; n < LOADS(TILE_N, B_WIDTH); n++)
    stage_load(stage + TILE_K * A_PITCH, next->b[n], n, TILE_N, B_WIDTH, B_ALONG_K);
}

#if PTX_MMA_F64 && T_FLOAT && T_SIZE == 8 && DOWN % 8 == 0 && ACROSS % 4 == 0
#include "dense/gemm_tensor_cores.cl"
#else
#define STEP_K 1 // the terms that `add_terms` takes

// 32 neighbouring items form a block of 4 x 8, which reads few distinct factors. Four of them form
// a square, since NVIDIA's local memory serves quads faster if pairs of neighbours share them.
INLINE int2 place_of_item(void) {
  const uint id = get_local_id(0), block = ACROSS < 8 ? ACROSS : 8, tall = DOWN % 2 ? 1 : 2;
  return (int2)(id / tall % block + id / (block * DOWN) * block,
                id / tall / block % (DOWN / tall) * tall + id % tall);
}

INLINE int row_of_sums(int2 place, int i) { return 4 * (place.y + i / 4 * DOWN) + i % 4; }
INLINE int column_of_sums(int2 place, int j) { return 4 * (place.x + j * ACROSS); }

// An item's factors for one k. Its quads lie a whole group's quads apart.
typedef struct {
  quad a[ITEM_M / 4], b[ITEM_N / 4];
} factors;

INLINE void read_factors(factors *f, local const T *stage, int k, int2 place) {
  UNROLLED_FOR (int i = 0; i < ITEM_M / 4; i++)
    f->a[i] = ((local const quad *)(stage + k * A_PITCH))[place.y + i * DOWN];
  UNROLLED_FOR (int j = 0; j < ITEM_N / 4; j++)
    f->b[j] = ((local const quad *)(stage + TILE_K * A_PITCH + k * B_PITCH))[place.x + j * ACROSS];
}

INLINE quad add_backwards(T a, quad b, quad sums) {
  sums.w = fma(a, b.w, sums.w), sums.z = fma(a, b.z, sums.z);
  sums.y = fma(a, b.y, sums.y), sums.x = fma(a, b.x, sums.x);
  return sums;
}

// Odd rows run backwards, so that each step shares a factor with the last and reads fewer
// registers.
INLINE void add_terms(quad sums[ITEM_M][ITEM_N / 4], const factors *f) {
  UNROLLED_FOR (int i = 0; i < ITEM_M; i++) {
    const quad four = f->a[i / 4];
    const T a = i % 4 == 0 ? four.x : i % 4 == 1 ? four.y : i % 4 == 2 ? four.z : four.w;
    UNROLLED_FOR (int n = 0; n < ITEM_N / 4; n++) {
      const int j = i % 2 ? ITEM_N / 4 - 1 - n : n;
      sums[i][j] =
          i % 2 ? add_backwards(a, f->b[j], sums[i][j]) : fma((quad)(a), f->b[j], sums[i][j]);
    }
  }
}
#endif

// Adds the terms of the last step, which are in `now`, while it reads those from `term` on.
INLINE void add_step(quad sums[ITEM_M][ITEM_N / 4], factors *now, local const T *stage, int term,
                     int2 place) {
  factors soon;
  read_factors(&soon, stage, term, place);
  add_terms(sums, now);
  *now = soon;
}

// Sums the terms from `k` to `end` for the tile's `rows` and `columns`, which are at most its size.
// Global loads run one panel ahead of the arithmetic, and local ones one step ahead.
INLINE void multiply_tile(const product *p, local quad *memory, int rows, int columns, long k,
                          long end) {
  const int2 place = place_of_item();
  quad sums[ITEM_M][ITEM_N / 4];
  UNROLLED_FOR (int i = 0; i < ITEM_M; i++)
    UNROLLED_FOR (int j = 0; j < ITEM_N / 4; j++)
      sums[i][j] = 0;

  local T *stages = (local T *)memory;
  int stage = 0;
  panels next;
  factors now;
  fetch_panels(&next, p, rows, columns, k, end, false);
  stage_panels(stages, &next);
  barrier(CLK_LOCAL_MEM_FENCE);
  read_factors(&now, stages, 0, place);
#if SKIPS_CHECKS
  const int whole =
      rows == TILE_M && columns == TILE_N ? min((end - k) / TILE_K, (long)INT_MAX) : 0;
  product ahead = *p;
  skip_terms(&ahead, k);
  if (whole > 2)
    fetch_panels(&next, &ahead, TILE_M, TILE_N, TILE_K, 2 * TILE_K, true);
  ROLLED_FOR (int n = 2; n < whole; n++, k += TILE_K) {
    UNROLLED_FOR (int term = STEP_K; term < TILE_K; term += STEP_K)
      add_step(sums, &now, stages + stage, term, place);
    stage = STAGE - stage;
    stage_panels(stages + stage, &next);
    // Before the barrier, since the assembler would put later loads off until they are needed.
    skip_terms(&ahead, TILE_K);
    fetch_panels(&next, &ahead, TILE_M, TILE_N, TILE_K, 2 * TILE_K, true);
    barrier(CLK_LOCAL_MEM_FENCE);
    add_step(sums, &now, stages + stage, 0, place);
  }
#endif
  for (; k < end; k += TILE_K) {
    fetch_panels(&next, p, rows, columns, k + TILE_K, end, false);
    UNROLLED_FOR (int term = STEP_K; term < TILE_K; term += STEP_K)
      add_step(sums, &now, stages + stage, term, place);
    stage = STAGE - stage;
    stage_panels(stages + stage, &next);
    barrier(CLK_LOCAL_MEM_FENCE);
    add_step(sums, &now, stages + stage, 0, place);
  }

  UNROLLED_FOR (int i = 0; i < ITEM_M; i++)
    UNROLLED_FOR (int j = 0; j < ITEM_N / 4; j++) {
      const int row = row_of_sums(place, i), column = column_of_sums(place, j);
      if (row < rows && column < columns)
        store_results(p, row, column, sums[i][j], columns - column);
    }
}
