// CG, BiCGSTAB and GMRES, by the scheme of csrc/sparse/krylov/methods.c. Sweeps over the vectors
// leave partial sums, and `decide` makes the next scalars of them. A launch that does not suit the
// stage of the solve does nothing, so the host need not know when a cycle ends.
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
enum { PLAIN_SCALARS = 16, MOST_IDLE_CYCLES = 3, TERMS = 4 };

#if REAL_SIZE == 8
#define EPSILON DBL_EPSILON
#define WIDEST_EXPONENT (DBL_MAX_EXP - 3)
#else
#define EPSILON FLT_EPSILON
#define WIDEST_EXPONENT (FLT_MAX_EXP - 3)
#endif
#define LEAST_GAIN (1 - 1e-6f)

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

// Subtracts a product, and keeps what both operations rounded away.
INLINE void subtract_exactly(T *total, T *lost, REAL value, T unknown) {
  const T product = -value * unknown, next = *total + product, taken = next - *total;
  *lost += (*total - (next - taken)) + (product - taken) + fma((T)(-value), unknown, -product);
  *total = next;
}

#define SUBTRACT_ENTRIES(first, step)                                                              \
  for (long at = first; has_x && at < START(long, pointers)[row + 1]; at += step)                  \
  subtract_entry(&total, &lost, conjugate_if(conjugated, START(T, values)[at]),                    \
                 START(T, x)[START(int, indices)[at]])

INLINE void subtract_entry(T *total, T *lost, T value, T unknown) {
  subtract_exactly(total, lost, real_of(value), unknown);
#if COMPLEX
  subtract_exactly(total, lost, value.y, (T)(-unknown.y, unknown.x));
#endif
}

INLINE bool has_unknowns(const Solver *v) { return v->c->stage != UNCHECKED || v->c->has_start; }

// A group makes one element of R for `find_residual`.
kernel GROUP(WIDTH, 1, 1) void find_long_residuals(SOLVER_ARGUMENTS, MATRIX_ARGUMENTS,
                                                   TENSOR1(rows)) {
  local T totals[WIDTH], losses[WIDTH];
  const Solver v = SOLVER;
  const long row = START(long, rows)[get_group_id(0)], item = get_local_id(0);
  const bool has_x = is_due(&v, RESIDUAL) && has_unknowns(&v);
  T total = 0, lost = 0;
  SUBTRACT_ENTRIES(START(long, pointers)[row] + item, WIDTH);
  totals[item] = total, losses[item] = lost;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item == 0 && is_due(&v, RESIDUAL)) {
    total = START(T, b)[row], lost = 0;
    for (int other = 0; other < WIDTH; other++) {
      subtract_exactly(&total, &lost, -1, totals[other]);
      lost += losses[other];
    }
    VECTOR(R)[row] = total + lost;
  }
}

// R = b - a @ x, in twice the precision, or rounding could pass for a small residual.
kernel GROUP(WIDTH, 1, 1) void find_residual(SOLVER_ARGUMENTS, MATRIX_ARGUMENTS) {
  local T shared[3 * WIDTH];
  const Solver v = SOLVER;
  const long rows = is_due(&v, RESIDUAL) ? order : 0;
  const bool has_x = has_unknowns(&v);
  REAL of_r = 0, of_b = 0;
  for (long row = get_global_id(0); row < rows; row += get_global_size(0)) {
    const long first = START(long, pointers)[row];
    const T side = START(T, b)[row];
    T total = side, lost = 0;
    if (START(long, pointers)[row + 1] - first > LONG_ROW)
      total = VECTOR(R)[row];
    else
      SUBTRACT_ENTRIES(first, 1);
    VECTOR(R)[row] = total + lost;
    of_r = fmax(of_r, largest_part(total + lost)), of_b = fmax(of_b, largest_part(side));
  }
  fold(shared, number(of_r), number(of_b), 0, true);
  DELIVER_SUMS(shared);
}

#define EACH_ELEMENT for (long k = get_global_id(0); k < count; k += get_global_size(0))

kernel GROUP(WIDTH, 1, 1) void sweep(SOLVER_ARGUMENTS, long phase) {
  local T shared[3 * WIDTH];
  const Solver v = SOLVER;
  const long count = is_due(&v, phase) ? order : 0, step = v.c->step;
  global T *z = VECTOR(Z), *d = VECTOR(D), *r = VECTOR(R);
  T first = 0, second = 0, third = 0;
  if (phase == BEGIN) {
    const REAL scale = power_of_two(-v.c->exponent), b_scale = power_of_two(-v.c->b_exponent);
    EACH_ELEMENT {
      const T rest = r[k] * scale, side = START(T, b)[k] * b_scale, eased = WEIGHTED(rest, k);
      r[k] = rest, z[k] = eased, d[k] = 0;
      if (method != GMRES)
        VECTOR(P)[k] = VECTOR(Q)[k] = 0;
      if (method == BICGSTAB)
        VECTOR(SHADOW)[k] = rest;
      if (v.c->is_b_zero)
        START(T, x)[k] = 0;
      first += inner(rest, rest), second += inner(rest, eased), third += inner(side, side);
    }
  } else if (phase == CORRECT) {
    const int exponent = v.c->exponent - matrix_exponent;
    const REAL one = power_of_two(exponent / 2), other = power_of_two(exponent - exponent / 2);
    EACH_ELEMENT START(T, x)[k] += (method == GMRES ? z : d)[k] * one * other;
  } else if (phase == COMBINE) {
    EACH_ELEMENT {
      T sum = 0;
      for (long i = 0; i < step; i++)
        sum += times(v.rotated[i], VECTOR(R + i)[k]);
      z[k] = WEIGHTED(sum, k);
    }
  } else if (phase == WEIGH) {
    EACH_ELEMENT first += inner(r[k], z[k]);
  } else if (phase == TURN && method == CG) {
    const REAL beta = real_of(v.s->next_rho) / real_of(v.s->rho);
    EACH_ELEMENT VECTOR(P)[k] = z[k] + beta * VECTOR(P)[k];
  } else if (phase == TURN) {
    const T omega = v.s->omega,
            beta = times(over(v.s->next_rho, v.s->rho), over(v.s->alpha, omega));
    EACH_ELEMENT {
      const T direction = r[k] + times(beta, VECTOR(P)[k] - times(omega, VECTOR(Q)[k]));
      VECTOR(P)[k] = direction, z[k] = WEIGHTED(direction, k);
    }
  } else if (phase == RESCALE) {
    const REAL scale = 1 / v.s->length;
    EACH_ELEMENT {
      const T unit = VECTOR(R + step)[k] * scale;
      VECTOR(R + step)[k] = unit, z[k] = WEIGHTED(unit, k);
    }
  } else if (phase == ORTHOGONALISE) {
    EACH_ELEMENT {
      T rest = VECTOR(R + step + 1)[k];
      OVERLAPPED_FOR (long i = 0; i <= step; i++)
        rest -= times(v.square[step * restart + i], VECTOR(R + i)[k]);
      VECTOR(R + step + 1)[k] = rest, first += inner(rest, rest);
    }
  } else {
    const bool is_second = phase == SECOND_ADVANCE;
    const T length = is_second ? v.s->omega : v.s->alpha;
    global const T *along = VECTOR(method == CG ? P : Z), *image = VECTOR(is_second ? SECOND_Q : Q);
    EACH_ELEMENT {
      const T rest = r[k] - times(length, image[k]), moved = d[k] + times(length, along[k]);
      const T eased = WEIGHTED(rest, k), other = is_second ? VECTOR(SHADOW)[k] : eased;
      r[k] = rest, d[k] = moved, z[k] = eased;
      first += inner(rest, rest), second += inner(other, rest);
    }
  }
  fold(shared, first, second, third, false);
  DELIVER_SUMS(shared);
}

// A group takes WIDTH rows at a time, and makes their terms side by side, whatever their rows.
// The product goes into two dot products. With `is_made`, it is only fetched.
kernel GROUP(WIDTH, 1, 1) void multiply(SOLVER_ARGUMENTS, long phase, MATRIX_ARGUMENTS, long source,
                                        TENSOR1(made), long is_made) {
  local T shared[TERMS * WIDTH];
  const Solver v = SOLVER;
  const long rows = is_due(&v, phase) ? order : 0;
  const bool is_second = phase == SECOND_PRODUCT;
  const int item = get_local_id(0);
  global const long *starts = START(long, pointers);
  global const T *from = VECTOR(source), *other = VECTOR(method == CG                   ? P
                                                         : is_second || method == GMRES ? R
                                                                                        : SHADOW);
  global T *to = VECTOR(method == GMRES ? R + v.c->step + 1 : is_second ? SECOND_Q : Q);
  T with_other = 0, with_itself = 0;
  long block = get_group_id(0) * WIDTH;
  // Each loop runs at least once, since some compilers mistranslate barriers that may be skipped.
  do {
    const long row = block + item, low = starts[min(row, rows)], high = starts[min(row + 1, rows)];
    long tile = starts[min(block, rows)];
    const long end = is_made ? tile : starts[min(block + WIDTH, rows)];
    T sum = 0;
    do {
      if (tile < end) {
        UNROLLED_FOR (int i = 0; i < TERMS; i++) {
          const long at = min(tile + item + i * WIDTH, end - 1);
          const T value = conjugate_if(conjugated, START(T, values)[at]);
          shared[item + i * WIDTH] = times(value, from[START(int, indices)[at]]);
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      const int stop = clamp(min(high, end) - tile, 0L, (long)TERMS * WIDTH);
      for (int at = clamp(low - tile, 0L, (long)TERMS * WIDTH); at < stop; at++)
        sum += shared[at];
      barrier(CLK_LOCAL_MEM_FENCE);
      tile += TERMS * WIDTH;
    } while (tile < end);
    if (row < rows) {
      sum = is_made ? START(T, made)[row] : sum;
      to[row] = sum, with_other += inner(other[row], sum), with_itself += inner(sum, sum);
    }
    block += get_global_size(0);
  } while (block < rows);
  fold(shared, with_other, with_itself, 0, false);
  DELIVER_SUMS(shared);
}

// The dot products of one vector of the basis with the new product, and with the latest vector.
kernel GROUP(WIDTH, 1, 1) void project(SOLVER_ARGUMENTS) {
  local T shared[3 * WIDTH];
  const Solver v = SOLVER;
  const long i = get_global_id(1), step = v.c->step;
  const long count = is_due(&v, FIRST_PRODUCT) && i <= step ? order : 0;
  T first = 0, second = 0;
  EACH_ELEMENT {
    const T own = VECTOR(R + i)[k];
    first += inner(own, VECTOR(R + step + 1)[k]), second += inner(own, VECTOR(R + step)[k]);
  }
  fold(shared, first, second, 0, false);
  if (get_local_id(0) == 0)
    PARTIAL(2 * i) = shared[0], PARTIAL(2 * i + 1) = shared[WIDTH];
}

kernel GROUP(WIDTH, 1, 1) void add_projections(SOLVER_ARGUMENTS) {
  local T shared[3 * WIDTH];
  const Solver v = SOLVER;
  T sum = 0;
  for (long group = get_local_id(0); group < groups; group += WIDTH)
    sum += ROW(T, partials, get_global_id(1))[group];
  fold(shared, sum, 0, 0, false);
  if (get_local_id(0) == 0)
    v.dots[get_global_id(1)] = shared[0];
}

INLINE void end_cycle(const Solver *v, int verdict) {
  v->c->stage = ENDED, v->c->verdict = verdict;
}

INLINE void count_step(const Solver *v) { v->c->step++, v->c->iterations++; }

INLINE bool goes_on(const Solver *v, REAL residual, bool is_whole_step) {
  if (residual <= v->s->goal || (is_whole_step && v->c->iterations >= v->c->most_iterations))
    end_cycle(v, STAGNATED);
  else if (!(residual * EPSILON < real_of(v->s->residual)))
    end_cycle(v, BROKE_DOWN);
  return v->c->stage == ITERATING;
}

INLINE int exponent_of(REAL largest) {
  const bool has_one = largest != 0 && isfinite(largest);
  return has_one ? clamp(ilogb(largest), -WIDEST_EXPONENT, WIDEST_EXPONENT) : 0;
}

INLINE int status_after_cycle(const Solver *v, REAL residual, REAL goal) {
  global Counters *c = v->c;
  if (!isfinite(residual))
    return NOT_FINITE;
  if (residual <= goal)
    return CONVERGED;
  if (c->verdict == INDEFINITE || (c->verdict == BROKE_DOWN && !c->step))
    return c->verdict;
  if (c->iterations >= c->most_iterations)
    return OUT_OF_ITERATIONS;
  if (c->stage == UNCHECKED ||
      ldexp(residual, (int)(c->exponent - c->best_exponent)) < LEAST_GAIN * v->s->best)
    v->s->best = residual, c->best_exponent = c->exponent, c->idle_cycles = 0;
  else if (++c->idle_cycles == MOST_IDLE_CYCLES)
    return c->verdict;
  return RUNNING;
}

INLINE void begin_cycle(const Solver *v, T squares, T weighted, REAL b_squares) {
  global Counters *c = v->c;
  global Scalars *s = v->s;
  // A maximum passes over NaN, but a sum does not.
  const REAL residual = b_squares == 0 ? 0 : sqrt(real_of(squares));
  const REAL goal =
      fmax(ldexp(real_of(s->rtol) * sqrt(b_squares), (int)(c->b_exponent - c->exponent)),
           ldexp(real_of(s->atol), (int)(c->atol_exponent - c->exponent)));
  c->status = status_after_cycle(v, residual, goal);
  s->goal = fmax(fmin(goal, residual / 2), residual * EPSILON);
  s->length = residual, s->residual = v->rotated[0] = number(residual);
  s->rho = s->alpha = s->omega = number(1), s->next_rho = v->method == CG ? weighted : squares;
  c->stage = ITERATING, c->step = 0;
}

// Makes a column of the Hessenberg matrix of the dot products, as modified Gram-Schmidt would.
INLINE void find_projections(const Solver *v) {
  const long j = v->c->step;
  global T *column = v->square + j * v->restart;
  for (long i = 0; i < j; i++)
    v->square[i * v->restart + j] = conjugate_if(true, v->dots[2 * i + 1]);
  for (long i = 0; i <= j; i++) {
    T projection = v->dots[2 * i];
    for (long earlier = 0; earlier < i; earlier++)
      projection -= times(v->square[earlier * v->restart + i], column[earlier]);
    column[i] = projection;
  }
}

INLINE void rotate_column(const Solver *v, REAL length) {
  const long j = v->c->step;
  global T *column = v->square + j * v->restart;
  REAL squares = 0;
  for (long i = 0; i <= j; i++)
    squares += real_of(inner(column[i], column[i]));
  for (long i = 0; i < j; i++) {
    const T upper = column[i], lower = column[i + 1];
    column[i] = inner(v->cosines[i], upper) + real_of(v->sines[i]) * lower;
    column[i + 1] = times(v->cosines[i], lower) - real_of(v->sines[i]) * upper;
  }
  const REAL diagonal = hypot(magnitude(column[j]), length), noise = EPSILON * sqrt(squares);
  if (!(diagonal > noise && isfinite(diagonal))) {
    end_cycle(v, BROKE_DOWN);
    return;
  }
  v->cosines[j] = column[j] / diagonal, v->sines[j] = number(length / diagonal);
  column[j] = number(diagonal), v->s->length = length;
  v->rotated[j + 1] = -length / diagonal * v->rotated[j];
  v->rotated[j] = inner(v->cosines[j], v->rotated[j]);
  count_step(v);
  if (goes_on(v, magnitude(v->rotated[j + 1]), true) && (j + 1 == v->restart || length <= noise))
    end_cycle(v, STAGNATED);
}

INLINE void solve_rotated(const Solver *v) {
  for (long j = v->c->step - 1; j >= 0; j--) {
    global const T *column = v->square + j * v->restart;
    v->rotated[j] /= real_of(column[j]);
    for (long i = 0; i < j; i++)
      v->rotated[i] -= times(column[i], v->rotated[j]);
  }
}

INLINE void take_decision(const Solver *v, int phase, T first, T second, T third) {
  global Scalars *s = v->s;
  const REAL norm = sqrt(real_of(first));
  if (phase == RESIDUAL) {
    v->c->exponent = exponent_of(real_of(first)), v->c->b_exponent = exponent_of(real_of(second));
    v->c->is_b_zero = real_of(second) == 0;
  } else if (phase == BEGIN) {
    begin_cycle(v, first, second, real_of(third));
  } else if (phase == COMBINE) {
    solve_rotated(v);
  } else if (phase == WEIGH) {
    s->next_rho = first;
  } else if (phase == ORTHOGONALISE) {
    rotate_column(v, norm);
  } else if (phase == FIRST_PRODUCT && v->method == GMRES) {
    find_projections(v);
  } else if (phase == FIRST_PRODUCT) {
    const bool is_cg = v->method == CG;
    s->rho = s->next_rho;
    s->alpha = is_cg ? number(real_of(s->rho) / real_of(first)) : over(s->rho, first);
    if (is_cg && (real_of(s->rho) <= 0 || real_of(first) <= 0))
      end_cycle(v, INDEFINITE);
    else if (!is_finite(s->alpha) || !is_finite(first))
      end_cycle(v, BROKE_DOWN);
  } else if (phase == FIRST_ADVANCE) {
    s->next_rho = second;
    count_step(v);
    goes_on(v, norm, v->method == CG);
  } else if (phase == SECOND_PRODUCT) {
    s->omega = conjugate_if(true, first) / real_of(second);
    if (!is_finite(s->omega) || magnitude(s->omega) == 0)
      end_cycle(v, BROKE_DOWN);
  } else {
    s->next_rho = second;
    if (goes_on(v, norm, true) && magnitude(second) <= EPSILON * EPSILON * norm)
      end_cycle(v, BROKE_DOWN);
  }
}

kernel GROUP(WIDTH, 1, 1) void decide(SOLVER_ARGUMENTS, long phase) {
  local T shared[3 * WIDTH];
  const Solver v = SOLVER;
  T sums[3] = {(T)0, (T)0, (T)0};
  for (long group = get_local_id(0); group < groups; group += WIDTH)
    UNROLLED_FOR (int k = 0; k < 3; k++) {
      const T partial = ROW(T, partials, k)[group];
      sums[k] = phase == RESIDUAL ? fmax(sums[k], partial) : sums[k] + partial;
    }
  fold(shared, sums[0], sums[1], sums[2], phase == RESIDUAL);
  if (get_local_id(0) == 0 && is_due(&v, phase))
    take_decision(&v, phase, shared[0], shared[WIDTH], shared[2 * WIDTH]);
}
