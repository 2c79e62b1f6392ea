// LU and Cholesky of a narrow panel, in a copy whose columns are dense. Each column ends in a
// vector of zeros, so that no loop has a tail. Cholesky's loops start at an aligned row, since
// nothing above the diagonal matters.
//
// Build: 32-byte vectors, no scheduling
#include "dense/solve/blocked/blocked.h"
#include "dense/solve/pivots.h"
#include "simd/real.h"

enum { GROUP = 4 }; // columns that are eliminated from the later ones in one sweep

PC_INLINE real *column_of(matrix panel, int64_t j) { return panel.data + j * panel.column_step; }

// Of a mask that is not empty.
PC_INLINE int first_lane(vint mask) {
#if defined(PC_AVX2)
  return __builtin_ctz(_mm256_movemask_epi8(mask)) / sizeof(real);
#elif defined(PC_AVX512)
  return __builtin_ctzll(_mm512_movepi8_mask(mask)) / sizeof(real);
#else
  uint64_t halves[2];
  v_store(halves, mask);
  return (halves[0] ? __builtin_ctzll(halves[0]) : 64 + __builtin_ctzll(halves[1])) / 8 /
         sizeof(real);
#endif
}

// The first of the largest, from row j down. As in LAPACK, a NaN wins only if it comes first.
PC_INLINE int64_t find_pivot(const real *column, int64_t j, int64_t rows) {
  vreal most = VZERO;
  for (int64_t i = j; i < rows; i += REAL_LANES)
    most = greater(REAL(abs)(REAL(load)(column + i)), most);
  const real largest = greatest_lane(most);
  if (!(largest > 0) || column[j] != column[j])
    return j;
  for (int64_t i = j;; i += REAL_LANES) {
    const vint hits = REAL(eq)(REAL(abs)(REAL(load)(column + i)), REAL(splat)(largest));
    if (v_any(hits))
      return i + first_lane(hits);
  }
}

// Divides column j below the diagonal by its pivot, and eliminates it from the next few columns.
PC_INLINE void eliminate_column(matrix panel, int64_t j, int followers, bool symmetric) {
  real *column = column_of(panel, j);
  const real pivot = column[j];
  vreal factors[GROUP];
  for (int c = 1; c <= followers; c++)
    factors[c] =
        REAL(splat)(symmetric ? -(column[j + c] / pivot) : -column[j + c * panel.column_step]);
  for (int64_t i = symmetric ? j & -REAL_LANES : j + 1; i < panel.rows; i += REAL_LANES) {
    const vreal multipliers = REAL(div)(REAL(load)(column + i), REAL(splat)(pivot));
    REAL(store)(column + i, multipliers);
    for (int c = 1; c <= followers; c++) {
      real *target = column + c * panel.column_step + i;
      REAL(store)(target, REAL(fma)(multipliers, factors[c], REAL(load)(target)));
    }
  }
  column[j] = pivot;
}

// Eliminates the group at `first` from one or two columns at j.
PC_INLINE void eliminate_group(matrix panel, int64_t first, int64_t j, int count, bool symmetric) {
  const int64_t step = panel.column_step;
  const real *group = column_of(panel, first);
  real *targets = column_of(panel, j);
  real tops[2][GROUP]; // in LU, the group's rows of U
  vreal factors[2][GROUP];
  for (int c = 0; c < count; c++) {
#pragma GCC unroll 4
    for (int k = 0; k < GROUP; k++) {
      tops[c][k] = symmetric ? group[k * step + j + c] : targets[c * step + first + k];
      for (int before = 0; before < k && !symmetric; before++)
        tops[c][k] -= group[before * step + first + k] * tops[c][before];
      factors[c][k] = REAL(splat)(-tops[c][k]);
    }
  }
  const int64_t top = symmetric ? j & -REAL_LANES : pc_max((first + GROUP) & -REAL_LANES, first);
  for (int64_t i = top; i < panel.rows; i += REAL_LANES) {
    vreal multipliers[GROUP];
    for (int k = 0; k < GROUP; k++)
      multipliers[k] = REAL(load)(group + k * step + i);
    for (int c = 0; c < count; c++) {
      vreal sum = REAL(load)(targets + c * step + i);
      for (int k = 0; k < GROUP; k++)
        sum = REAL(fma)(multipliers[k], factors[c][k], sum);
      REAL(store)(targets + c * step + i, sum);
    }
  }
  // These are stored last, because the aligned loop above may have overwritten them.
  for (int c = 0; c < count && !symmetric; c++)
    for (int k = 0; k < GROUP; k++)
      targets[c * step + first + k] = tops[c][k];
}

// Finishes column j, whose pivot is in place. If it is the last of its group, eliminates the group
// from all later columns.
PC_INLINE void eliminate(matrix panel, int64_t j, bool symmetric) {
  const int64_t first = j & -GROUP, end = pc_min(first + GROUP, panel.columns);
#pragma GCC unroll 4
  for (int followers = 0; followers < GROUP; followers++)
    if (j + 1 + followers == end)
      eliminate_column(panel, j, followers, symmetric);
  if (j + 1 < end)
    return;
  for (j = end; j + 2 <= panel.columns; j += 2)
    eliminate_group(panel, first, j, 2, symmetric);
  if (j < panel.columns)
    eliminate_group(panel, first, j, 1, symmetric);
}

// These two return how many columns they finished.

static int64_t lu_panel(matrix panel, pivot_list pivots, int64_t start) PC_SYMBOL(lu_panel);
static int64_t lu_panel(matrix panel, pivot_list pivots, int64_t start) {
  for (int64_t j = 0; j < panel.columns; j++) {
    const int64_t row = find_pivot(column_of(panel, j), j, panel.rows);
    const real pivot = column_of(panel, j)[row];
    if (pivot == 0 || pivot != pivot)
      return j;
    set_pivot(pivots, start + j, start + row);
#pragma GCC unroll 4
    for (int64_t c = 0; c < panel.columns; c++) {
      real *column = column_of(panel, c);
      const real kept = column[j];
      column[j] = column[row], column[row] = kept;
    }
    eliminate(panel, j, false);
  }
  return panel.columns;
}

static int64_t cholesky_panel(matrix panel) PC_SYMBOL(cholesky_panel);
static int64_t cholesky_panel(matrix panel) {
  for (int64_t j = 0; j < panel.columns; j++) {
    real *pivot = column_of(panel, j) + j, root[REAL_LANES];
    if (!(*pivot > 0))
      return j;
    REAL(store)(root, REAL(sqrt)(REAL(splat)(*pivot)));
    *pivot = root[0];
    eliminate(panel, j, true);
  }
  return panel.columns;
}

int64_t factor_narrow(matrix factors, matrix a, pivot_list pivots, int64_t start, int64_t stop,
                      void *scratch) {
  const matrix part = block_of(a, start, start, a.rows - start, stop - start);
  const matrix panel = {scratch, part.rows, part.columns, 1, spread_step(part.rows + REAL_LANES)};
  for (int64_t j = 0; j < panel.columns; j++)
    REAL(store)(column_of(panel, j) + panel.rows, VZERO);
  copy_matrix(panel, part);
  const int64_t finished = pivots.data ? lu_panel(panel, pivots, start) : cholesky_panel(panel);
  copy_matrix(block_of(factors, start, start, part.rows, part.columns), panel);
  return finished < panel.columns ? start + finished + 1 : 0;
}
