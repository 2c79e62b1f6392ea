// The arithmetic of gemm_tile.cl on the tensor cores for float64. A warp makes blocks of 16 x 16
// results, of which each lane has two rows of a quad. A step adds its four terms in order, each as
// `fma` would, so the bytes are those of the plain arithmetic.

#define STEP_K 4

typedef struct {
  double2 a[ITEM_M / 2], b[ITEM_N / 4];
} factors;

// The corner of the warp's results, plus the lane's place in a block.
INLINE int2 place_of_item(void) {
  const uint lane = get_local_id(0) % 32, warp = get_local_id(0) / 32;
  return (int2)(warp % (ACROSS / 4) * 4 * ITEM_N + lane % 4 * 4,
                warp / (ACROSS / 4) * 8 * ITEM_M + lane / 4 * 2);
}

INLINE int row_of_sums(int2 place, int i) { return place.y + i / 2 * 16 + i % 2; }
INLINE int column_of_sums(int2 place, int j) { return place.x + j * 16; }

// A lane supplies one of the four terms, for two rows and two columns of each block.
INLINE void read_factors(factors *f, local const T *stage, int k, int2 place) {
  const uint lane = get_local_id(0) % 32, term = k + lane % 4;
  local const T *a = stage + term * A_PITCH + place.y;
  local const T *b = stage + TILE_K * A_PITCH + term * B_PITCH + (place.x & -16) + lane / 4 * 2;
  UNROLLED_FOR (int i = 0; i < ITEM_M / 2; i++)
    f->a[i] = *(local const double2 *)(a + 16 * i);
  UNROLLED_FOR (int j = 0; j < ITEM_N / 4; j++)
    f->b[j] = *(local const double2 *)(b + 16 * j);
}

INLINE double4 multiply_add(double2 a, double b, double4 sums) {
  double x = sums.x, y = sums.y, z = sums.z, w = sums.w;
  __asm__ volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64"
                   " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                   : "+d"(x), "+d"(y), "+d"(z), "+d"(w)
                   : "d"(a.x), "d"(a.y), "d"(b));
  return (double4)(x, y, z, w);
}

// One instruction makes a block's even columns, and another its odd ones.
INLINE void add_terms(quad sums[ITEM_M][ITEM_N / 4], const factors *f) {
  UNROLLED_FOR (int i = 0; i < ITEM_M; i += 2)
    UNROLLED_FOR (int j = 0; j < ITEM_N / 4; j++) {
      const quad upper = sums[i][j], lower = sums[i + 1][j];
      const quad even = multiply_add(f->a[i / 2], f->b[j].x, (quad)(upper.even, lower.even));
      const quad odd = multiply_add(f->a[i / 2], f->b[j].y, (quad)(upper.odd, lower.odd));
      sums[i][j] = (quad)(even.x, odd.x, even.y, odd.y);
      sums[i + 1][j] = (quad)(even.z, odd.z, even.w, odd.w);
    }
}
