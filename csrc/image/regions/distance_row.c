// Most blocks are near a zero, and try every column nearby in 16 bits. For the others, sites never
// move left as pixels move right. So bisection finds the site of each block's first pixel, and a
// block tries only the columns from there to the next block's: a row's width in all.
// Build: 32-byte vectors
#include "image/regions/distance.h"

enum {
  WIDE_VECTORS = BLOCK / I32_LANES,
  NEAR_STEP = 4,           // columns on each side between two checks for the end
  BEYOND_ANY_ZERO = 46341, // its square exceeds any distance's, and an offset's can still be added
  EXACT_FLOAT_BITS = 24,
};

int64_t distance_row_scratch(int64_t width) {
  const int64_t columns = pc_round_up(width, BLOCK) + 2 * MARGIN;
  return pc_round_up(8 * columns + 5 * (columns / BLOCK), PC_ALIGNMENT);
}

distance_row start_distance_rows(int64_t width, const uint32_t *squares, void *scratch) {
  const int64_t blocks = pc_divide_up(width, BLOCK), padded = blocks * BLOCK;
  distance_row row = {width, blocks, squares, .far_squares = scratch};
  row.heights = (uint16_t *)(row.far_squares + padded + MARGIN);
  row.near_squares = row.heights + padded + 2 * MARGIN;
  row.sites = (int32_t *)(row.near_squares + padded + MARGIN);
  row.far = memset(row.sites + blocks + 1, false, blocks);
  memset(row.heights + padded, 0xFF, 2 * MARGIN * sizeof(uint16_t)); // two margins meet here
  memset(row.near_squares + padded, 0xFF, MARGIN * sizeof(uint16_t));
  return row;
}

PC_INLINE vf32 roots_of(vint squares) { return f32_sqrt(f32_from_i32(squares)); }

PC_INLINE vf32 roots_of_large(vint squares) {
  return f32_from_f64(f64_sqrt(f64_from_i32_low(squares)), f64_sqrt(f64_from_i32_high(squares)));
}

PC_INLINE void store_block(const distance_row *row, int64_t x, const vf32 values[WIDE_VECTORS],
                           float *out) {
  float last[BLOCK];
  float *to = x + BLOCK <= row->width ? out + x : last;
  for (int v = 0; v < WIDE_VECTORS; v++)
    f32_store(to + v * F32_LANES, values[v]);
  if (to == last)
    copy_short(out + x, last, (row->width - x) * sizeof *out);
}

// Returns false, and writes nothing, if a distance may be over NEAR.
PC_INLINE bool write_near_block(const distance_row *row, int64_t x, float *out) {
  const uint16_t *here = row->near_squares + x;
  vint best[2] = {v_load(here), v_load(here + I16_LANES)};
  vf32 distances[WIDE_VECTORS];
  if (!v_any(v_or(best[0], best[1]))) {
    for (int v = 0; v < WIDE_VECTORS; v++)
      distances[v] = f32_splat(0);
    store_block(row, x, distances, out);
    return true;
  }
  vint square = i16_splat(1), rise = i16_splat(3);
  for (int64_t offset = 1; v_any(u16_sub_sat(u16_max(best[0], best[1]), square));) {
    if (offset > NEAR)
      return false;
    for (int step = 0; step < NEAR_STEP; step++, offset++) {
      for (int v = 0; v < 2; v++) {
        const uint16_t *own = here + v * I16_LANES;
        const vint lower = u16_min(v_load(own - offset), v_load(own + offset));
        best[v] = u16_min(best[v], u16_add_sat(lower, square));
      }
      square = i16_add(square, rise), rise = i16_add(rise, i16_splat(2));
    }
  }
  for (int v = 0; v < 2; v++) {
    distances[2 * v] = roots_of(u16_widen0(v_spread(best[v])));
    distances[2 * v + 1] = roots_of(u16_widen1(v_spread(best[v])));
  }
  store_block(row, x, distances, out);
  return true;
}

PC_INLINE uint32_t least_lane(vint a) {
  for (int fold = 0; fold < 2; fold++)
    a = u32_min(i32_evens(a, a), i32_odds(a, a));
  uint32_t lanes[I32_LANES];
  v_store(lanes, a);
  uint32_t least = lanes[0];
  for (int lane = 4; lane < I32_LANES; lane += 4)
    least = lanes[lane] < least ? lanes[lane] : least;
  return least;
}

// One of the columns from `first` to `last` is a site of x. The few after them do no harm.
PC_INLINE int32_t find_site(const distance_row *row, int64_t x, int32_t first, int32_t last) {
  static const int32_t lanes[] = {0, 1, 2, 3, 4, 5, 6, 7};
  _Static_assert(sizeof lanes >= VECTOR_BYTES, "each lane needs its index");
  if (first == last)
    return first;
  vint columns = i32_add(v_load(lanes), i32_splat(first)), sites = columns, best = i32_splat(-1);
  for (int64_t column = first; column <= last; column += I32_LANES) {
    const vint sums = i32_add(v_load(row->far_squares + column), v_load(row->squares + column - x));
    best = u32_min(best, sums);
    sites = i32_max(sites, v_and(i32_eq(best, sums), columns));
    columns = i32_add(columns, i32_splat(I32_LANES));
  }
  return least_lane(v_or(sites, v_not(i32_eq(best, i32_splat(least_lane(best))))));
}

PC_INLINE void write_far_block(const distance_row *row, int64_t block, int32_t first, int32_t last,
                               float *out) {
  vint best[WIDE_VECTORS], most = v_zero();
  for (int v = 0; v < WIDE_VECTORS; v++)
    best[v] = i32_splat(-1);
  for (int64_t column = first; column <= last; column++) {
    const vint down = i32_splat(row->far_squares[column]);
    const uint32_t *across = row->squares + block * BLOCK - column;
    for (int v = 0; v < WIDE_VECTORS; v++)
      best[v] = u32_min(best[v], i32_add(down, v_load(across + v * I32_LANES)));
  }
  for (int v = 0; v < WIDE_VECTORS; v++)
    most = i32_max(most, best[v]);
  row->far[block] = v_any(i32_gt(most, i32_splat(NEAR * NEAR)));
  vf32 distances[WIDE_VECTORS];
  if (v_any(u32_shr(most, EXACT_FLOAT_BITS)))
    for (int v = 0; v < WIDE_VECTORS; v++)
      distances[v] = roots_of_large(best[v]);
  else
    for (int v = 0; v < WIDE_VECTORS; v++)
      distances[v] = roots_of(best[v]);
  store_block(row, block * BLOCK, distances, out);
}

// A run of blocks, on each side of which is a near block or the end of the row.
PC_FUNCTION(write_far_blocks, const distance_row *shared, int64_t start, int64_t count,
            float *out) {
  const distance_row own = *shared, *row = &own; // which no store can change
  int32_t *sites = row->sites + start;
  const int32_t first = pc_max(start * BLOCK - NEAR - 2, 0);
  const int32_t last = pc_min((start + count) * BLOCK + NEAR + 1, row->blocks * BLOCK - 1);
  for (int64_t column = first; column < last + I32_LANES; column += I32_LANES) {
    const vint height = i32_min(i32_load_u16(row->heights + column), i32_splat(BEYOND_ANY_ZERO));
    v_store(row->far_squares + column, i32_mul(height, height));
  }
  sites[0] = find_site(row, start * BLOCK, first, last);
  sites[count] = find_site(row, (start + count) * BLOCK, sites[0], last);
  for (int64_t gap = (int64_t)1 << (63 - __builtin_clzll(count)); gap; gap /= 2)
    for (int64_t k = gap; k < count; k += 2 * gap)
      sites[k] = find_site(row, (start + k) * BLOCK, sites[k - gap], sites[pc_min(k + gap, count)]);
  for (int64_t k = 0; k < count; k++)
    write_far_block(row, start + k, sites[k], sites[k + 1], out);
}

void write_distance_row(const distance_row *shared, float *out) {
  const distance_row row = *shared; // which no store can change
  for (int64_t x = 0; x < row.blocks * BLOCK; x += I16_LANES) {
    const vint height = u16_min(v_load(row.heights + x), i16_splat(UINT8_MAX));
    v_store(row.near_squares + x, i16_mul(height, height));
  }
  int64_t unwritten = 0;
  for (int64_t block = 0; block < row.blocks; block++) {
    if (row.far[block] || !write_near_block(&row, block * BLOCK, out))
      continue;
    if (unwritten < block)
      write_far_blocks(shared, unwritten, block - unwritten, out);
    unwritten = block + 1;
  }
  if (unwritten < row.blocks)
    write_far_blocks(shared, unwritten, row.blocks - unwritten, out);
}
