// The scalars of an iterative solve, and when its cycles end.
#include "sparse/krylov_state.cl"

enum { MOST_IDLE_CYCLES = 3 };
#define LEAST_GAIN (1 - 1e-6f)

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
