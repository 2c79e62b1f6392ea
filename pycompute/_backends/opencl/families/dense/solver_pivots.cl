// Finds the pivots that rounding alone could have made of a zero. csrc/dense/solve/pivots.h
// explains how.
//
// The file that includes this one defines FACTORS and WORK, the address spaces of the factors and
// of the working memory, and TOGETHER, which is 1 if a whole group shares a matrix.

#if T_SIZE == 4
#define EPSILON FLT_EPSILON
#define LEAST_NORMAL FLT_MIN
#else
#define EPSILON DBL_EPSILON
#define LEAST_NORMAL DBL_MIN
#endif

#if TOGETHER
#define SHARE(i, count) for (int i = get_local_id(0); i < (count); i += get_local_size(0))
#define MEET barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
#define SHARE(i, count) ROLLED_FOR (int i = 0; i < (count); i++)
#define MEET
#endif

typedef struct {
  FACTORS T *entries;
  long pitch;
  int order;
  bool symmetric; // Cholesky's factor, in the lower triangle
  WORK T *work;   // four vectors
} factored;

#define LOWER_AT(f, i, j) f.entries[(i) * f.pitch + (j)]
#define UPPER_AT(f, i, j) f.entries[f.symmetric ? (j) * f.pitch + (i) : (i) * f.pitch + (j)]

INLINE T small_ratio(int order) {
  return min(order, 1024) * (T)(T_SIZE == 4 ? 0x1p-12f : 0x1p-24f);
}

// What a pivot is compared with, once it has taken in one more entry of U above the pivot.
INLINE T grown(T above, T u, bool symmetric) {
  return symmetric ? fma(u, u, above) : fmax(above, fabs(u));
}

INLINE T size_of(T pivot, bool symmetric) { return symmetric ? pivot * pivot : fabs(pivot); }

INLINE bool is_small(T pivot, T above, int order, bool symmetric) {
  return size_of(pivot, symmetric) <= small_ratio(order) * above;
}

// The working memory starts with the largest entry of each row of U once its columns are scaled to
// 1, what each pivot is compared with, and those scales. Three sweeps over the lines find them.
// Cholesky's factor needs only the first.
enum { COLUMNS_OF_U, ROWS_OF_U, ROWS_OF_L };

// Every `step`th entry of line k, from `first` on.
INLINE T measure_line(factored f, int sweep, int k, int first, int step) {
  WORK const T *rows = f.work, *scales = f.work + 2 * f.order;
  T size = 0;
  if (sweep == COLUMNS_OF_U) {
    for (int j = first; j < k; j += step)
      size = grown(size, UPPER_AT(f, j, k), f.symmetric);
  } else if (sweep == ROWS_OF_U) {
    for (int m = k + first; m < f.order; m += step)
      size = fmax(size, fabs(UPPER_AT(f, k, m)) * scales[m]);
  } else {
    for (int j = first; j < k; j += step)
      size = fmax(size, fabs(LOWER_AT(f, k, j)) * rows[j]);
  }
  return size;
}

INLINE T above_pivot(factored f, int k) { return measure_line(f, COLUMNS_OF_U, k, 0, 1); }

INLINE void keep_measure(factored f, int sweep, int k, T size) {
  WORK T *rows = f.work, *above = rows + f.order, *scales = above + f.order;
  if (sweep == COLUMNS_OF_U) {
    rows[k] = 1, above[k] = size;
    scales[k] = 1 / fmax(fmax(size, fabs(LOWER_AT(f, k, k))), LEAST_NORMAL);
  } else if (sweep == ROWS_OF_U) {
    rows[k] = size;
  } else {
    above[k] *= fmin(size, 1);
  }
}

// The scales cancel, and only keep the squares in range.
INLINE bool is_lost(factored f, int k, WORK const T *rows, WORK T *x, WORK T *y) {
  const T pivot = fabs(LOWER_AT(f, k, k)), last = 1 / (f.symmetric ? pivot : sqrt(pivot));
  SHARE(j, k + 1) { x[j] = j < k ? 0 : last * LOWER_AT(f, k, k), y[j] = j == k; }
  MEET;
  // x is kept times U's diagonal, so that a step writes only above it.
  for (int m = k; m > 0; m--) {
    const T right = x[m] / LOWER_AT(f, m, m), left = y[m];
    SHARE(j, m) {
      x[j] = fma(-UPPER_AT(f, j, m), right, x[j]);
      y[j] = fma(-LOWER_AT(f, m, j), left, y[j]);
    }
    MEET;
  }
  SHARE(j, k + 1) {
    x[j] /= LOWER_AT(f, j, j);
    y[j] = f.symmetric ? x[j] : y[j];
  }
  MEET;
  T noise = 0;
  SHARE(j, k) {
    const T down = rows[j] / rows[k], across = f.symmetric ? 1 : last / down;
    const T l_term = (f.symmetric ? LOWER_AT(f, j, j) : 1) * y[j] * down;
    const T u_term = LOWER_AT(f, j, j) * x[j] * across;
    const T left = l_term * l_term, right = u_term * u_term;
    T other_left = 0, other_right = 0;
    for (int m = j + 1; m <= k; m++) {
      const T l = LOWER_AT(f, m, j) * y[m] * down, u = UPPER_AT(f, j, m) * x[m] * across;
      other_left = fma(l, l, other_left), other_right = fma(u, u, other_right);
    }
    const T alike = left / (other_left + LEAST_NORMAL);
    noise += left * right * (3 * j * (1 + alike)) +
             (left + other_left) * (right + other_right) * min(4 + 2 * k, 25);
  }
#if TOGETHER
  MEET;
  if (get_local_id(0) < k)
    x[get_local_id(0)] = noise;
  MEET;
  noise = 0;
  for (int item = 0; item < min(k, (int)get_local_size(0)); item++)
    noise += x[item];
  MEET;
#endif
  return isfinite(noise) && noise >= 1 / (EPSILON * EPSILON);
}

// The first lost pivot after pivot k, or 0, which never is one. The lines have been measured.
INLINE int lost_pivot_after(factored f, int k) {
  WORK T *rows = f.work, *above = rows + f.order, *x = above + f.order, *y = x + f.order;
  T ratio = small_ratio(f.order);
  int lost = 0;
  bool any_doubt = false;
  // Every path meets the same barriers, since some compilers mistranslate those that may be
  // skipped.
  do {
    for (k++; k < f.order && !(any_doubt && k == f.order - 1); k++)
      if (size_of(LOWER_AT(f, k, k), f.symmetric) <= ratio * above[k])
        break;
    lost = is_lost(f, k < f.order ? k : 0, rows, x, y) ? k : 0;
    any_doubt = true, ratio = fmax(ratio / 2, 8 * EPSILON);
  } while (!lost && k < f.order - 1);
  return lost;
}

#if !TOGETHER
static __attribute__((noinline)) int find_lost_pivot(factored f) {
  for (int sweep = COLUMNS_OF_U; sweep <= (f.symmetric ? COLUMNS_OF_U : ROWS_OF_L); sweep++)
    for (int k = 0; k < f.order; k++)
      keep_measure(f, sweep, k, measure_line(f, sweep, k, 0, 1));
  return lost_pivot_after(f, 0);
}
#endif
