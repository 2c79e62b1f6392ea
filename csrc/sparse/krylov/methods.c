// CG, BiCGSTAB and GMRES. A solve is a series of cycles. Each starts from the true residual, scaled
// by a power of two so that no square leaves the range, and iterates on a correction of x. Only the
// check between two cycles ends the solve, so no recurrence can claim success.
//
// The outputs hold the whole state, and a run goes on from where the last one stopped.
//
// Build: 32-byte vectors
#include <float.h>
#include <math.h>
#include <string.h>

#include "simd/real.h"
#include "sparse/krylov/sweeps.h"

#ifdef PC_FLOAT64
static const double EPSILON = DBL_EPSILON;
enum { WIDEST_EXPONENT = DBL_MAX_EXP - 3 };
#else
static const double EPSILON = FLT_EPSILON;
enum { WIDEST_EXPONENT = FLT_MAX_EXP - 3 };
#endif

// A cycle that leaves more than this much of the best residual is idle. So many in a row are final.
static const double LEAST_GAIN = 1 - 1e-6;
enum { MOST_IDLE_CYCLES = 3 };

enum { RUNNING = -1, CONVERGED, OUT_OF_ITERATIONS, BROKE_DOWN, STAGNATED, INDEFINITE, NOT_FINITE };
enum { UNCHECKED, ITERATING, ENDED };

typedef struct {
  int64_t status, iterations;
  int64_t exponent; // that the residual was scaled by
  int64_t most_iterations, atol_exponent, has_start;
  int64_t stage, step; // of the cycle
  int64_t verdict;     // the status, if this cycle has not helped
  int64_t idle_cycles, best_exponent;
} counters;

typedef struct {
  scalar residual, rtol, atol; // the first and the last without their exponents
  scalar rho, next_rho, alpha, omega;
  double best, goal;
} scalars;

// The small arrays of GMRES. The vectors of the basis are stored with `norms` of at most about 1.
// Row j of the square starts with column j of the rotated Hessenberg
// matrix, and goes on with the dot products of basis vector j with the later ones.
typedef struct {
  scalar *cosines, *sines, *rotated, *factors, *norms, *dots, *square;
} arnoldi;

enum { PLAIN_SCALARS = 16 };

typedef struct {
  workspace w;
  counters *c;
  scalars *s;
  arnoldi a;
} solver;

static bool is_finite(scalar z) { return isfinite((real)creal(z)) && isfinite((real)cimag(z)); }

static int exponent_of(double largest) {
  return largest && isfinite(largest) ? pc_clamp(ilogb(largest), -WIDEST_EXPONENT, WIDEST_EXPONENT)
                                      : 0;
}

static void end_cycle(const solver *v, int verdict) {
  v->c->stage = ENDED, v->c->verdict = verdict;
}

static void count_step(const solver *v) { v->c->step++, v->c->iterations++; }

// Ends the cycle if its own residual is small enough, or has grown past all use.
static bool goes_on(const solver *v, double residual) {
  if (residual <= v->s->goal)
    end_cycle(v, STAGNATED);
  else if (!(residual * EPSILON < creal(v->s->residual)))
    end_cycle(v, BROKE_DOWN);
  return v->c->stage == ITERATING;
}

static void cg_step(const solver *v) {
  scalars *s = v->s;
  scalar sums[2];
  if (v->w.params->preconditioner == FACTORED) {
    solve_factors(&v->w);
    s->next_rho = weighted_square(&v->w);
  }
  const double rho = creal(s->next_rho);
  turn(&v->w, rho / creal(s->rho), 0, &(multiplication){Q, P, P, 1, Q, sums});
  const double curvature = creal(sums[0]), alpha = rho / curvature;
  if (rho <= 0 || curvature <= 0)
    return end_cycle(v, INDEFINITE);
  if (!is_finite(alpha) || !is_finite(curvature))
    return end_cycle(v, BROKE_DOWN);
  advance(&v->w, alpha, P, Q, Z, sums, NULL);
  s->rho = rho, s->next_rho = sums[1];
  count_step(v);
  goes_on(v, sqrt(creal(sums[0])));
}

static void bicgstab_step(const solver *v) {
  scalars *s = v->s;
  scalar sums[2], halfway[2];
  turn(&v->w, s->next_rho / s->rho * (s->alpha / s->omega), s->omega,
       &(multiplication){Q, Z, SHADOW, 1, Q, sums});
  s->rho = s->next_rho, s->alpha = s->rho / sums[0];
  if (!is_finite(s->alpha) || !is_finite(sums[0]))
    return end_cycle(v, BROKE_DOWN);
  advance(&v->w, s->alpha, Z, Q, R, halfway, &(multiplication){T, Z, T, 1, R, sums});
  count_step(v);
  if (!goes_on(v, sqrt(creal(halfway[0]))))
    return;
  s->omega = sums[1] / creal(sums[0]);
  if (!is_finite(s->omega) || s->omega == 0)
    return end_cycle(v, BROKE_DOWN);
  advance(&v->w, s->omega, Z, T, SHADOW, sums, NULL);
  s->next_rho = sums[1];
  const double residual = sqrt(creal(sums[0]));
  if (goes_on(v, residual) && cabs(s->next_rho) <= EPSILON * EPSILON * residual)
    end_cycle(v, BROKE_DOWN);
}

// The product of vector j of the basis, with the dot products that orthogonalise it.
static multiplication arnoldi_product(const solver *v, int64_t j) {
  return (multiplication){R + j + 1, Z, R, j + 2, R + j, v->a.dots};
}

// Modified Gram-Schmidt in one sweep: the dot products between the basis vectors say what each
// projection would have lost to the earlier ones. Gives the length of what is left. The same sweep
// makes the next step's product.
static double orthogonalise(const solver *v, scalar *column) {
  const arnoldi *a = &v->a;
  const int64_t j = v->c->step, size = v->w.params->restart;
  const double own = creal(a->norms[j]), whole = sqrt(creal(a->dots[2 * j + 2]));
  for (int64_t i = 0; i <= j; i++)
    column[i] = a->dots[2 * i] / (creal(a->norms[i]) * own);
  for (int64_t i = 0; i <= j; i++) {
    if (i < j)
      a->square[i * size + j] = conj(a->dots[2 * i + 1]) / (creal(a->norms[i]) * own);
    for (int64_t later = i + 1; later <= j; later++)
      column[later] -= a->square[i * size + later] * column[i];
    a->factors[i] = -column[i] * (own / creal(a->norms[i]));
  }
  const real scale = whole ? 1 / whole : 1;
  const multiplication next = arnoldi_product(v, j + 1);
  a->norms[j + 1] =
      combine(&v->w, R + j + 1, a->factors, j + 1, scale, j + 1 < size ? &next : NULL);
  return creal(a->norms[j + 1]) / (scale * own);
}

static void gmres_step(const solver *v) {
  const arnoldi *a = &v->a;
  const int64_t j = v->c->step, size = v->w.params->restart;
  scalar *column = a->square + j * size;
  if (!j) {
    const multiplication first = arnoldi_product(v, 0);
    multiply(&v->w, &first);
  }
  const double noise = EPSILON * sqrt(creal(a->dots[2 * j + 2])) / creal(a->norms[j]);
  const double length = orthogonalise(v, column);
  for (int64_t i = 0; i < j; i++) {
    const scalar upper = column[i], lower = column[i + 1];
    column[i] = conj(a->cosines[i]) * upper + a->sines[i] * lower;
    column[i + 1] = a->cosines[i] * lower - a->sines[i] * upper;
  }
  const double diagonal = hypot(cabs(column[j]), length);
  if (!(diagonal > noise && isfinite(diagonal)))
    return end_cycle(v, BROKE_DOWN);
  a->cosines[j] = column[j] / diagonal, a->sines[j] = length / diagonal, column[j] = diagonal;
  a->rotated[j + 1] = -a->sines[j] * a->rotated[j];
  a->rotated[j] *= conj(a->cosines[j]);
  count_step(v);
  if (goes_on(v, cabs(a->rotated[j + 1])) && (j + 1 == size || length <= noise))
    end_cycle(v, STAGNATED);
}

static void apply_correction(const solver *v) {
  const arnoldi *a = &v->a;
  const bool is_gmres = v->w.params->method == GMRES;
  if (is_gmres) {
    for (int64_t j = v->c->step - 1; j >= 0; j--) {
      const scalar *column = a->square + j * v->w.params->restart;
      a->rotated[j] /= creal(column[j]);
      for (int64_t i = 0; i < j; i++)
        a->rotated[i] -= column[i] * a->rotated[j];
      a->factors[j] = a->rotated[j] / creal(a->norms[j]);
    }
    combine(&v->w, D, a->factors, v->c->step, 1, NULL);
    solve_factors(&v->w);
  }
  correct(&v->w, is_gmres ? Z : D, v->c->exponent - v->w.params->exponents[0]);
}

static int status_after_cycle(const solver *v, double residual, double goal) {
  counters *c = v->c;
  if (!isfinite(residual))
    return NOT_FINITE;
  if (residual <= goal)
    return CONVERGED;
  if (c->verdict == INDEFINITE || (c->verdict == BROKE_DOWN && !c->step))
    return c->verdict;
  if (c->iterations >= c->most_iterations)
    return OUT_OF_ITERATIONS;
  if (c->stage == UNCHECKED ||
      ldexp(residual, c->exponent - c->best_exponent) < LEAST_GAIN * v->s->best)
    v->s->best = residual, c->best_exponent = c->exponent, c->idle_cycles = 0;
  else if (++c->idle_cycles == MOST_IDLE_CYCLES)
    return c->verdict;
  return RUNNING;
}

static void check(const solver *v) {
  counters *c = v->c;
  scalars *s = v->s;
  double largest[2];
  scalar sums[3];
  find_residual(&v->w, c->stage == UNCHECKED && !c->has_start, largest);
  const int b_exponent = exponent_of(largest[1]);
  c->exponent = exponent_of(largest[0]);
  start_cycle(&v->w, ldexp(1, -c->exponent), ldexp(1, -b_exponent), sums);
  if (sums[2] == 0) { // b is zero, so x is too, whatever the start
    memset(v->w.job.out[X]->data, 0, pc_size(v->w.job.out[X]) * v->w.parts * sizeof(real));
    sums[0] = 0;
  }
  const double residual = sqrt(creal(sums[0]));
  const double goal = fmax(ldexp(creal(s->rtol) * sqrt(creal(sums[2])), b_exponent - c->exponent),
                           ldexp(creal(s->atol), c->atol_exponent - c->exponent));
  c->status = status_after_cycle(v, residual, goal);
  // After a near miss, a cycle aims past the goal, or it would end at once and miss again.
  s->goal = fmax(fmin(goal, residual / 2), residual * EPSILON);
  s->residual = residual;
  s->rho = s->alpha = s->omega = 1, s->next_rho = sums[v->w.params->method == CG];
  v->a.rotated[0] = v->a.norms[0] = residual;
  c->stage = ITERATING, c->step = 0;
}

static solver open_solver(const pc_job *job) {
  const krylov_params *p = job->params;
  const pc_view *work = job->out[WORK];
  const int parts = work->itemsize / sizeof(real);
  const int64_t stride = work->shape[1] * parts, line = PC_ALIGNMENT / sizeof(real);
  const int64_t size = p->restart + 1;
  scalar *small = (scalar *)job->out[SCALARS]->data + PLAIN_SCALARS;
  solver v = {{*job, p, parts, pc_round_up(job->out[X]->shape[0] * parts, line), stride,
               (real *)(work->data + -(uintptr_t)work->data % PC_ALIGNMENT), job->scratch},
              (counters *)job->out[PROGRESS]->data,
              (scalars *)job->out[SCALARS]->data,
              {small, small + size, small + 2 * size, small + 3 * size, small + 4 * size,
               small + 5 * size, small + 7 * size}};
  v.w.job.threads = pc_min(job->threads, p->most_threads);
  return v;
}

PC_FUNCTION(krylov, const pc_job *job, const pc_window *window) {
  (void)window;
  const solver v = open_solver(job);
  const int64_t method = v.w.params->method;
  if (v.c->stage == UNCHECKED)
    check(&v);
  for (int64_t done = 0; done < v.w.params->steps && v.c->status == RUNNING; done++) {
    method == CG ? cg_step(&v) : method == BICGSTAB ? bicgstab_step(&v) : gmres_step(&v);
    if (v.c->stage == ITERATING && v.c->iterations >= v.c->most_iterations)
      end_cycle(&v, STAGNATED);
    if (v.c->stage == ENDED) {
      apply_correction(&v);
      check(&v);
    }
  }
}

// The triangular solves use the same scratch between the sweeps.
static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = partials_size(job);
  for (int chunks = FACTORS + 2; chunks < job->inputs; chunks += 3)
    needs->scratch = pc_max(needs->scratch, job->in[chunks]->shape[0]);
}

static const pc_field fields[] = {PC_FIELD(krylov_params, method),
                                  PC_FIELD(krylov_params, preconditioner),
                                  PC_FIELD(krylov_params, restart),
                                  PC_FIELD(krylov_params, steps),
                                  PC_FIELD(krylov_params, most_threads),
                                  PC_FIELD(krylov_params, conjugated),
                                  PC_FIELD(krylov_params, exponents),
                                  PC_FIELD(krylov_params, reach),
                                  {0}};

PC_KERNELS({"krylov" PC_STRING(PC_TYPE), krylov, NULL, fields, sizeof(krylov_params), prepare});
