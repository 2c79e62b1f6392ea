// The implicit QR iterations that make two or three diagonals into one. The diagonals are float64
// for either type, and the rotations are gathered in the rows of squares.
#pragma once

#include "dense/spectral/rotations.h"
#include "dense/spectral/single_reflections.h"

typedef struct {
  double cosine, sine, length;
} givens;

// Takes (x, y) to (length, 0), by at most 90 degrees. The matrix is scaled, so a y whose square
// underflows is negligible.
PC_INLINE givens givens_of(double x, double y) {
  const double squares = x * x + y * y;
  if (__builtin_expect(squares < DBL_MIN / DBL_EPSILON, 0))
    return (givens){1, 0, x};
  const double length = __builtin_copysign(__builtin_sqrt(squares), x);
  return (givens){x / length, y / length, length};
}

PC_INLINE void rotate_rows(real *x, real *y, int64_t length, givens g) {
  const rotation r = {REAL(splat)(g.sine), REAL(splat)(g.sine / (1 + g.cosine))};
  for (int64_t j = 0; j < length; j += REAL_LANES)
    rotate((vreal *)(x + j), (vreal *)(y + j), r);
}

// The rows from `first` to `last`, which nothing joins to the others.
typedef struct {
  int64_t first, last;
  int64_t steps, stalled; // in all, and since `last` moved
  double negligible,
      noise; // of the side: by itself, and as a part of its neighbours on the diagonal
} search;

static inline search start_search(int64_t order, double largest, double noise) {
  return (search){.last = order - 1, .negligible = largest * REAL_EPSILON / 8, .noise = noise};
}

// Finds the last block of at least two rows. A shift cannot tell apart values that differ only by
// rounding, so a block that stalls may drop a little more at each step.
static inline bool find_block(diagonals *d, search *s) {
  for (; s->last > 0; s->last--, s->stalled = 0) {
    const double noise = s->noise + DBL_EPSILON / 4 * pc_max(s->stalled - PATIENT_STEPS, 0);
    for (s->first = s->last; s->first > 0; s->first--) {
      const int64_t k = s->first - 1;
      const double beside = __builtin_fabs(d->main[k]) + __builtin_fabs(d->main[k + 1]);
      if (__builtin_fabs(d->side[k]) <= s->negligible + noise * beside) {
        d->side[k] = 0;
        break;
      }
    }
    if (s->first < s->last) {
      s->steps++, s->stalled++;
      return true;
    }
  }
  return false;
}

// Wilkinson's shift: the eigenvalue of the last 2 by 2 block that is nearer its last entry.
static inline void take_symmetric_step(diagonals *d, search s, square vectors, int64_t order) {
  double *main = d->main, *side = d->side;
  const double gap = (main[s.last - 1] - main[s.last]) / 2, corner = side[s.last - 1];
  const double root = __builtin_copysign(__builtin_sqrt(gap * gap + corner * corner), gap);
  double x = main[s.first] - main[s.last] + corner * corner / (gap + root), moved = 0;
  givens g = {1, 1, 0};
  for (int64_t k = s.first; k < s.last; k++) {
    const double joint = g.cosine * side[k], here = main[k] - moved;
    g = givens_of(x, g.sine * side[k]);
    if (k > s.first)
      side[k - 1] = g.length;
    const double mixed = (main[k + 1] - here) * g.sine + 2 * joint * g.cosine;
    moved = g.sine * mixed;
    main[k] = here + moved;
    x = g.cosine * mixed - joint;
    rotate_rows(vectors[k], vectors[k + 1], order, g);
  }
  main[s.last] -= moved;
  side[s.last - 1] = x;
}

// Returns whether it converged.
static inline bool diagonalise_symmetric(diagonals *d, int64_t order, double largest,
                                         square vectors) {
  for (search s = start_search(order, largest, noise_of(true)); find_block(d, &s);) {
    if (s.steps > MOST_STEPS_FOR_EACH_VALUE * order)
      return false;
    take_symmetric_step(d, s, vectors, order);
  }
  return true;
}

// A zero on the diagonal would stop a step there. Rotating its row empty splits the block instead.
static inline bool split_at_zero(diagonals *d, search s, square left, int64_t order) {
  int64_t row = s.last - 1;
  while (row >= s.first && __builtin_fabs(d->main[row]) > s.negligible)
    row--;
  if (row < s.first)
    return false;
  double stray = d->side[row];
  d->main[row] = d->side[row] = 0;
  for (int64_t k = row + 1; k <= s.last; k++) {
    const givens g = givens_of(d->main[k], stray);
    d->main[k] = g.length;
    if (k < s.last)
      stray = -g.sine * d->side[k], d->side[k] *= g.cosine;
    rotate_rows(left[k], left[row], order, g);
  }
  return true;
}

// That of [a b; 0 d] which is nearer d.
static inline double nearer_singular_value(double a, double b, double d) {
  const double sum =
      __builtin_sqrt((a + d) * (a + d) + b * b) + __builtin_sqrt((a - d) * (a - d) + b * b);
  return d * d > a * a + b * b ? sum / 2 : 2 * __builtin_fabs(a * d) / sum;
}

// Golub and Kahan's step.
static inline void take_general_step(diagonals *d, search s, square left, square right,
                                     int64_t order) {
  double *main = d->main, *side = d->side;
  const double shift = nearer_singular_value(main[s.last - 1], side[s.last - 1], main[s.last]);
  double here = main[s.first], joint = side[s.first];
  double x = (here - shift) * (here + shift), bulge = here * joint;
  for (int64_t k = s.first; k < s.last; k++) {
    const givens r = givens_of(x, bulge);
    if (k > s.first)
      side[k - 1] = r.length;
    const givens l = givens_of(r.cosine * here + r.sine * joint, r.sine * main[k + 1]);
    const double above = r.cosine * joint - r.sine * here, below = r.cosine * main[k + 1];
    main[k] = l.length;
    x = l.cosine * above + l.sine * below;
    here = l.cosine * below - l.sine * above;
    if (k + 1 < s.last)
      bulge = l.sine * side[k + 1], joint = l.cosine * side[k + 1];
    rotate_rows(right[k], right[k + 1], order, r);
    rotate_rows(left[k], left[k + 1], order, l);
  }
  main[s.last] = here;
  side[s.last - 1] = x;
}

static inline bool diagonalise_general(diagonals *d, int64_t order, double largest, square left,
                                       square right) {
  for (search s = start_search(order, largest, noise_of(false)); find_block(d, &s);) {
    if (s.steps > MOST_STEPS_FOR_EACH_VALUE * order)
      return false;
    if (!split_at_zero(d, s, left, order))
      take_general_step(d, s, left, right, order);
  }
  return true;
}
