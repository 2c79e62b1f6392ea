// The loops of the iterative solvers. Each sweep does all the updates and dot products that can
// share one visit to the vectors. Sums are made in fixed blocks, which are added in order.
#pragma once

#include <complex.h>

#include "simd/real.h"

typedef double complex scalar;

// pycompute/_ops/sparse/krylov.py has the same orders.
enum { VALUES, INDICES, POINTERS, B, WEIGHTS, SLICES, SOURCES = SLICES + 3, FACTORS }; // inputs
enum { X, WORK, PROGRESS, SCALARS };                                                   // outputs
enum { CG, BICGSTAB, GMRES };
enum { UNPRECONDITIONED, JACOBI, FACTORED };

typedef struct {
  int64_t method, preconditioner, restart;
  int64_t steps; // the most iterations of this run
  int64_t most_threads;
  int64_t reach;                       // how far from the diagonal an entry can be
  int64_t conjugated[3], exponents[3]; // of the matrix, and of each factor
} krylov_params;

// The vectors in WORK, which are padded with zeros. Z is the preconditioned one, and D the
// correction of x. The basis of GMRES starts at R.
enum { Z, D, R, P, Q, T, SHADOW };

typedef struct {
  pc_job job;
  const krylov_params *params;
  int parts;
  int64_t reals, stride; // in a vector with its padding, and between two
  real *work;
  scalar *partials;
} workspace;

PC_INLINE real *vector_of(const workspace *w, int64_t index) { return w->work + index * w->stride; }

// The scratch that `partials` needs, in bytes.
int64_t partials_size(const pc_job *job) PC_SYMBOL(partials_size);

// R = b - a @ x. Gives the largest parts of R and of b.
void find_residual(const workspace *w, bool x_is_zero, double largest[2]) PC_SYMBOL(find_residual);

// Scales R, and starts the other vectors from it. The sums are R·R, R·Z, and b·b after its scale.
void start_cycle(const workspace *w, real scale, real b_scale, scalar sums[3])
    PC_SYMBOL(start_cycle);

// x += vector * 2^exponent.
void correct(const workspace *w, int vector, int exponent) PC_SYMBOL(correct);

// Z = the factors' inverse times Z, if there are any.
void solve_factors(const workspace *w) PC_SYMBOL(solve_factors);

// to = a @ from, where Z first goes through any factors. For each of `count` vectors v from `first`
// on, the sums are v·to and v·other. A sweep that is given one as `then` makes it on its way.
typedef struct {
  int64_t to, from, first, count, other;
  scalar *sums;
} multiplication;

void multiply(const workspace *w, const multiplication *p) PC_SYMBOL(sweep_multiply);

// R·Z.
scalar weighted_square(const workspace *w) PC_SYMBOL(weighted_square);

// P = Z + beta * P for CG. Otherwise P = R + beta * (P - omega * Q), and Z follows it.
void turn(const workspace *w, scalar beta, scalar omega, const multiplication *then)
    PC_SYMBOL(sweep_turn);

// D += length * along, R -= length * image, and Z follows R. The sums are R·R and other·R.
void advance(const workspace *w, scalar length, int along, int image, int other, scalar sums[2],
             const multiplication *then) PC_SYMBOL(sweep_advance);

// Adds the first `count` vectors of the basis, with their factors, to another, and scales that.
// Z follows it. Gives its norm.
double combine(const workspace *w, int64_t to, const scalar *factors, int64_t count, real scale,
               const multiplication *then) PC_SYMBOL(sweep_combine);
