// Factorisations without fill, of a square matrix whose rows are sorted and have no repeats.
// The outputs are the factors' values, the row that broke down or -1, and two of working memory.
//
// Build: 32-byte vectors
#include <complex.h>
#include <math.h>

#include "dense/solve/pivots.h"
#include "platform/compiler.h"
#include "simd/real.h"
#include "sparse/csr.h"

// `parts` is a constant 1 or 2, so real matrices pay for no complex arithmetic.
typedef struct {
  real re, im;
} number;

PC_INLINE number number_at(const real *values, int64_t at, int parts) {
  return (number){values[at * parts], parts == 2 ? values[at * 2 + 1] : 0};
}

PC_INLINE void set_number(real *values, int64_t at, number a, int parts) {
  values[at * parts] = a.re;
  if (parts == 2)
    values[at * 2 + 1] = a.im;
}

PC_INLINE number conjugate(number a) { return (number){a.re, -a.im}; }

PC_INLINE number minus_product(number c, number a, number b, int parts) {
  if (parts == 1)
    return (number){c.re - a.re * b.re, 0};
  return (number){c.re - (a.re * b.re - a.im * b.im), c.im - (a.re * b.im + a.im * b.re)};
}

// C's complex division scales its operands, where the plain formula would overflow.
PC_INLINE number quotient(number a, number b, int parts) {
  if (parts == 1)
    return (number){a.re / b.re, 0};
  const double complex q = PC_COMPLEX(a.re, a.im) / PC_COMPLEX(b.re, b.im);
  return (number){creal(q), cimag(q)};
}

PC_INLINE double size_of(number a) { return fabs(a.re) + fabs(a.im); }

PC_INLINE double square_of(number a) { return (double)a.re * a.re + (double)a.im * a.im; }

// The entries that remain of a row.
typedef struct {
  int64_t at, stop;
} span;

// Skips the columns below `column`. Doubling steps make a long skip cost only its logarithm.
PC_INLINE void skip_to(span *s, const int32_t *indices, int64_t column) {
  int64_t step = 1;
  for (; s->at + step <= s->stop && indices[s->at + step - 1] < column; step *= 2)
    s->at += step;
  while (step /= 2)
    if (s->at + step <= s->stop && indices[s->at + step - 1] < column)
      s->at += step;
}

// Moves both spans to the next column that they share, if there is one.
PC_INLINE bool meet(span *a, span *b, const int32_t *indices) {
  while (a->at < a->stop && b->at < b->stop) {
    if (indices[a->at] == indices[b->at])
      return true;
    if (indices[a->at] < indices[b->at])
      skip_to(a, indices, indices[b->at]);
    else
      skip_to(b, indices, indices[a->at]);
  }
  return false;
}

// Each of these factors one row, and returns its pivot's size over that of what was taken off to
// form it. That is 0 or NaN for a pivot that cannot be used.
PC_INLINE double ilu0_row(const csr *m, real *values, const int64_t *diagonals, int64_t row,
                          int parts) {
  double taken = 0;
  for (int64_t k = m->pointers[row]; k < diagonals[row]; k++) {
    const int64_t above = m->indices[k];
    const number factor =
        quotient(number_at(values, k, parts), number_at(values, diagonals[above], parts), parts);
    set_number(values, k, factor, parts);
    span own = {k + 1, m->pointers[row + 1]};
    span other = {diagonals[above] + 1, m->pointers[above + 1]};
    for (; meet(&own, &other, m->indices); own.at++, other.at++) {
      const number old = number_at(values, own.at, parts), u = number_at(values, other.at, parts);
      set_number(values, own.at, minus_product(old, factor, u, parts), parts);
      if (own.at == diagonals[row])
        taken += size_of(factor) * size_of(u);
    }
  }
  return size_of(number_at(values, diagonals[row], parts)) / (taken < DBL_MAX ? taken : DBL_MAX);
}

PC_INLINE double ic0_row(const csr *m, real *values, const int64_t *diagonals, int64_t row,
                         int parts) {
  number pivot = number_at(values, diagonals[row], parts);
  for (int64_t k = m->pointers[row]; k < diagonals[row]; k++) {
    const int64_t above = m->indices[k];
    number rest = number_at(values, k, parts);
    span own = {m->pointers[row], k}, other = {m->pointers[above], diagonals[above]};
    for (; meet(&own, &other, m->indices); own.at++, other.at++)
      rest = minus_product(rest, number_at(values, own.at, parts),
                           conjugate(number_at(values, other.at, parts)), parts);
    const real root = values[diagonals[above] * parts];
    const number entry = {rest.re / root, rest.im / root};
    set_number(values, k, entry, parts);
    pivot = minus_product(pivot, entry, conjugate(entry), parts);
  }
  if (!(pivot.re > 0))
    return 0;
  const double taken = values[diagonals[row] * parts] - pivot.re;
  set_number(values, diagonals[row], (number){sqrt(pivot.re), 0}, parts);
  return pivot.re / (taken > 0 ? taken : 0);
}

// One row's part of the two null vectors, and the squared terms of its column of L.
typedef struct {
  number x, y;
  double left;
} unknowns;

PC_INLINE squared_terms scaled_terms(double diagonal, double others, double scale) {
  return (squared_terms){REAL(splat)(diagonal * scale), REAL(splat)(others * scale)};
}

// The test of dense/solve/pivots.h, on the factors' own pattern.
PC_INLINE bool is_pivot_lost(const csr *m, const real *values, const int64_t *diagonals, int64_t k,
                             unknowns *of, bool cholesky, int parts) {
  const number zero = {0, 0}, one = {1, 0};
  const double size = size_of(number_at(values, diagonals[k], parts));
  const double scale = 1 / (size * size);
  vreal noise = VZERO;
  memset(of, 0, (k + 1) * sizeof *of);
  for (int64_t j = k; j >= 0; j--) {
    const number diagonal = number_at(values, diagonals[j], parts), sum = of[j].y;
    const number y = j == k ? one : cholesky ? quotient(sum, diagonal, parts) : sum;
    for (int64_t at = m->pointers[j]; at < diagonals[j]; at++) {
      const number l = number_at(values, at, parts);
      unknowns *earlier = of + m->indices[at];
      earlier->y = minus_product(earlier->y, l, y, parts);
      earlier->left += square_of(l) * square_of(y);
    }
    number across = zero;
    double right = 0;
    for (int64_t at = diagonals[j] + 1; !cholesky && at < m->pointers[j + 1] && m->indices[at] <= k;
         at++) {
      const number u = number_at(values, at, parts), x = of[m->indices[at]].x;
      across = minus_product(across, u, x, parts), right += square_of(u) * square_of(x);
    }
    of[j].x = j == k ? one : quotient(across, diagonal, parts);
    const squared_terms in_u = scaled_terms(square_of(across), right, scale);
    const squared_terms in_l = scaled_terms(square_of(sum), of[j].left, cholesky ? scale : 1);
    noise = REAL(add)(
        noise, noise_of_step(in_l, cholesky ? in_l : in_u, diagonals[j] - m->pointers[j], k));
  }
  return v_any(is_lost(noise));
}

PC_INLINE int64_t first_breakdown(const pc_job *job, bool cholesky, double shift, int parts) {
  const csr m = csr_of(job);
  real *values = (real *)job->out[0]->data;
  int64_t *diagonals = (int64_t *)job->out[2]->data;
  if (m.pointers[m.rows])
    memcpy(values, m.values, m.pointers[m.rows] * m.itemsize);
  int64_t weakest = -1;
  double least = small_ratio(m.rows);
  for (int64_t row = 0; row < m.rows; row++) {
    span entries = {m.pointers[row], m.pointers[row + 1]};
    skip_to(&entries, m.indices, row);
    if (entries.at == entries.stop || m.indices[entries.at] != row)
      return row;
    diagonals[row] = entries.at;
    values[entries.at * parts] *= 1 + shift;
    const double ratio = cholesky ? ic0_row(&m, values, diagonals, row, parts)
                                  : ilu0_row(&m, values, diagonals, row, parts);
    if (!(ratio > 0))
      return row;
    if (ratio < least)
      least = ratio, weakest = row;
  }
  unknowns *work = (unknowns *)job->out[3]->data;
  const int64_t suspects[] = {weakest, m.rows - 1};
  for (int i = 0; i < 2 && weakest >= 0; i++)
    if (is_pivot_lost(&m, values, diagonals, suspects[i], work, cholesky, parts))
      return suspects[i];
  return -1;
}

typedef struct {
  int64_t cholesky;
  double shift; // the diagonal grows by this multiple of its real part
} incomplete_params;

static const pc_field fields[] = {
    PC_FIELD(incomplete_params, cholesky), PC_VARYING_FIELD(incomplete_params, shift), {0}};

PC_FUNCTION(incomplete, const pc_job *job, const pc_window *window) {
  (void)window;
  const incomplete_params *p = job->params;
  *(int64_t *)job->out[1]->data = job->in[0]->itemsize == sizeof(real)
                                      ? first_breakdown(job, p->cholesky, p->shift, 1)
                                      : first_breakdown(job, p->cholesky, p->shift, 2);
}

PC_KERNELS({"incomplete" PC_STRING(PC_TYPE), incomplete, NULL, fields, sizeof(incomplete_params)});
