// The state of an iterative solve, and what all of its kernels share.
#include "sparse/numbers.cl"

enum { CG, BICGSTAB, GMRES };
enum { UNPRECONDITIONED, JACOBI, FACTORED };
enum { Z, D, R, P, Q, SECOND_Q, SHADOW }; // the basis of GMRES starts at R
enum { RUNNING = -1, CONVERGED, OUT_OF_ITERATIONS, BROKE_DOWN, STAGNATED, INDEFINITE, NOT_FINITE };
enum { UNCHECKED, ITERATING, ENDED };
// The phases between cycles come first.
enum {
  RESIDUAL,
  BEGIN,
  CORRECT,
  COMBINE,
  WEIGH,
  TURN,
  FIRST_PRODUCT,
  FIRST_ADVANCE,
  SECOND_PRODUCT,
  SECOND_ADVANCE,
  RESCALE,
  ORTHOGONALISE
};
enum { PLAIN_SCALARS = 16 };

#if REAL_SIZE == 8
#define EPSILON DBL_EPSILON
#define WIDEST_EXPONENT (DBL_MAX_EXP - 3)
#else
#define EPSILON FLT_EPSILON
#define WIDEST_EXPONENT (FLT_MAX_EXP - 3)
#endif

#if COMPLEX
INLINE REAL real_of(T a) { return a.x; }
INLINE T number(REAL a) { return (T)(a, 0); }
INLINE REAL magnitude(T a) { return hypot(a.x, a.y); }
INLINE REAL largest_part(T a) { return fmax(fabs(a.x), fabs(a.y)); }
#else
INLINE REAL real_of(T a) { return a; }
INLINE T number(REAL a) { return a; }
INLINE REAL magnitude(T a) { return fabs(a); }
INLINE REAL largest_part(T a) { return fabs(a); }
#endif

INLINE T inner(T a, T b) { return times(conjugate_if(true, a), b); }
INLINE T over(T a, T b) { return inner(b / magnitude(b), a) / magnitude(b); }
INLINE bool is_finite(T a) { return isfinite(magnitude(a)); }
INLINE REAL power_of_two(int exponent) { return ldexp((REAL)1, exponent); }

typedef struct {
  long status, iterations, exponent, most_iterations, atol_exponent, has_start;
  long stage, step, verdict, idle_cycles, best_exponent, b_exponent, is_b_zero;
} Counters;

typedef struct {
  T residual, rtol, atol, rho, next_rho, alpha, omega;
  REAL best, goal, length;
} Scalars;

typedef struct {
  global Counters *c;
  global Scalars *s;
  global T *cosines, *sines, *rotated, *factors, *dots, *square;
  long method, restart;
} Solver;

#define SOLVER_ARGUMENTS                                                                           \
  TENSOR1(b), TENSOR1(weights), TENSOR1(x), TENSOR2(work), TENSOR1(progress), TENSOR1(scalars),    \
      TENSOR2(partials), long order, long groups, long method, long preconditioner, long restart,  \
      long matrix_exponent
#define MATRIX_ARGUMENTS TENSOR1(values), TENSOR1(indices), TENSOR1(pointers), long conjugated
#define SMALL(index) (START(T, scalars) + PLAIN_SCALARS + (index) * (restart + 1))
#define SOLVER                                                                                     \
  {START(Counters, progress),                                                                      \
   START(Scalars, scalars),                                                                        \
   SMALL(0),                                                                                       \
   SMALL(1),                                                                                       \
   SMALL(2),                                                                                       \
   SMALL(3),                                                                                       \
   SMALL(4),                                                                                       \
   SMALL(6),                                                                                       \
   method,                                                                                         \
   restart}
#define VECTOR(index) ROW(T, work, index)
#define PARTIAL(sum) ROW(T, partials, sum)[get_group_id(0)]
#define WEIGHTED(a, at) (preconditioner == JACOBI ? times(START(T, weights)[at], a) : (a))

INLINE bool is_due(const Solver *v, int phase) {
  const long stage = v->c->stage;
  if (v->c->status != RUNNING)
    return false;
  return phase <= BEGIN ? stage != ITERATING : stage == (phase <= COMBINE ? ENDED : ITERATING);
}

// Leaves each of three values, summed or maximised over the group, in `shared[k * WIDTH]`.
INLINE void fold(local T *shared, T first, T second, T third, bool takes_largest) {
  const int item = get_local_id(0);
  shared[item] = first, shared[WIDTH + item] = second, shared[2 * WIDTH + item] = third;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int reach = WIDTH / 2; reach; reach /= 2) {
    for (int at = item; item < reach && at < 3 * WIDTH; at += WIDTH)
      shared[at] =
          takes_largest ? fmax(shared[at], shared[at + reach]) : shared[at] + shared[at + reach];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

#define DELIVER_SUMS(shared)                                                                       \
  if (get_local_id(0) == 0)                                                                        \
  PARTIAL(0) = shared[0], PARTIAL(1) = shared[WIDTH], PARTIAL(2) = shared[2 * WIDTH]

#define EACH_ELEMENT for (long k = get_global_id(0); k < count; k += get_global_size(0))
