// The solvers of tiny systems. Each is a sweep down the lower triangle, a sweep up the upper one,
// or both.
//
// Build: no scheduling
#include "dense/solve/small/tiny_steps.h"
#include "simd/real.h"

enum { A, B, PIVOTS };
enum { MOST_TINY_SIDES = 8 };

typedef enum { SKIPPED, UNIT, DIVIDING } sweep;

typedef struct {
  sweep down, up;
  bool transposes; // the square first
  bool mirrors;    // and then its lower triangle into the upper
  real alpha;
  char *pivots; // or NULL
  // The rest is for `open_systems` to set.
  char *a, *b, *x;
  int64_t count, b_stride, x_stride;
  int64_t sides, row_step, side_step; // of b and x, in elements
  bool has_plain_vectors;             // one side, with no gaps in b and x
} systems;

PC_INLINE void rearrange(vreal *a, int order, bool keeps_lower) {
  UNROLLED
    for (int i = 1; i < order; i++) {
      UNROLLED
        for (int j = 0; j < i; j++) {
          const vreal upper = a[j * order + i];
          a[j * order + i] = a[i * order + j];
          if (!keeps_lower)
            a[i * order + j] = upper;
        }
    }
}

PC_INLINE bool any_out_of_range(const vint *pivots, int order) {
  vint wrong = v_zero();
  UNROLLED
    for (int k = 0; k < order; k++)
      wrong = v_or(wrong, v_xor(pivots[k], u32_min(pivots[k], i32_splat(order - 1))));
  return v_any(v_not(i32_eq(wrong, v_zero())));
}

PC_INLINE void move_sides(const systems *s, vreal *sides, int64_t first, int order, move kind) {
  const bool stores = kind == STORE;
  const int64_t stride = stores ? s->x_stride : s->b_stride;
  char *group = (stores ? s->x : s->b) + first * stride;
  if (s->has_plain_vectors)
    move_group(sides, group, order, kind);
  else
    move_spaced_group(sides, group, stride, order * s->sides, kind);
}

PC_INLINE void solve_side(const systems *s, vreal *side, const vreal *a, const vint *pivots,
                          bool factors, int order) {
  vreal x[MOST_TINY_ORDER];
  UNROLLED
    for (int i = 0; i < order; i++)
      x[i] = side[i * s->row_step];
  if (!factors && s->alpha != 1) {
    UNROLLED
      for (int i = 0; i < order; i++)
        x[i] = REAL(mul)(x[i], REAL(splat)(s->alpha));
  }
  if (factors || s->pivots)
    apply_pivots(x, pivots, order, factors);
  if (factors || s->down)
    take_sweep(x, a, order, false, !factors && s->down == DIVIDING);
  if (factors || s->up)
    take_sweep(x, a, order, true, factors || s->up == DIVIDING);
  UNROLLED
    for (int i = 0; i < order; i++)
      side[i * s->row_step] = x[i];
}

PC_INLINE int64_t solve_groups(systems s, bool factors, int order) {
  const int size = order * order;
  int64_t done = 0;
  for (; done + REAL_LANES <= s.count; done += REAL_LANES) {
    vreal a[MOST_TINY_ORDER * MOST_TINY_ORDER], sides[MOST_TINY_ORDER * MOST_TINY_SIDES];
    vint pivots[MOST_TINY_ORDER] = {0};
    move_sides(&s, sides, done, order, LOAD);
    char *square = s.a + done * size * sizeof(real);
    move_group(a, square, size, factors ? LOAD_TO_FACTOR : LOAD);
    if (factors) {
      factor_with_pivots(a, pivots, order, square);
    } else if (s.pivots) {
      move_pivots(pivots, s.pivots + done * order * sizeof(int32_t), order, LOAD);
      if (any_out_of_range(pivots, order))
        break;
    } else {
      if (s.transposes)
        rearrange(a, order, false);
      if (s.mirrors)
        rearrange(a, order, true);
    }
    if (factors ? lu_fails(a, order)
                : (s.down == DIVIDING || s.up == DIVIDING) && any_fails(a, order))
      break;
    for (int64_t j = 0; j < s.sides; j++)
      solve_side(&s, sides + j * s.side_step, a, pivots, factors, order);
    move_sides(&s, sides, done, order, STORE);
  }
  return done;
}

// Returns the order, or 0 if the layout does not suit.
static int64_t open_systems(systems *s, const pc_job *job, const batch_run *run) {
  const dense_params *params = job->params;
  const int result = job->inputs;
  const int64_t order = matrix_of(job, A, NULL).rows;
  matrix b = matrix_of(job, B, NULL);
  if (!has_no_gaps(job, run, A) || !is_dense(b) || !is_dense(matrix_of(job, result, NULL)))
    return 0;
  if (params->right && params->axes[B] > 1)
    b = transposed(b);
  s->a = run->data[A], s->b = run->data[B], s->x = run->data[result];
  s->count = run->count, s->b_stride = run->stride[B], s->x_stride = run->stride[result];
  s->sides = b.columns, s->row_step = b.row_step, s->side_step = b.column_step;
  s->has_plain_vectors = s->sides == 1 && has_no_gaps(job, run, B) && has_no_gaps(job, run, result);
  const bool fills_quads = order * s->sides >= QUAD_LANES;
  return s->sides <= MOST_TINY_SIDES && (s->has_plain_vectors || fills_quads) ? order : 0;
}

static int64_t solve_with_factors(systems s, const pc_job *job, const batch_run *run) {
  RETURN_FOR_TINY_ORDER(open_systems(&s, job, run), solve_groups, s, false)
  return 0;
}

static int64_t factor_and_solve(systems s, const pc_job *job, const batch_run *run) {
  RETURN_FOR_TINY_ORDER(open_systems(&s, job, run), solve_groups, s, true)
  return 0;
}

int64_t solve_tiny(const pc_job *job, const batch_run *run) {
  return report_success(run, job->inputs + 1, factor_and_solve((systems){0}, job, run));
}

int64_t solve_lu_tiny(const pc_job *job, const batch_run *run) {
  if (((const dense_params *)job->params)->transpose || !are_plain_pivots(job, run, PIVOTS))
    return 0;
  return solve_with_factors((systems){UNIT, DIVIDING, .alpha = 1, .pivots = run->data[PIVOTS]}, job,
                            run);
}

int64_t solve_cholesky_tiny(const pc_job *job, const batch_run *run) {
  const bool upper = ((const dense_params *)job->params)->upper;
  return solve_with_factors(
      (systems){DIVIDING, DIVIDING, .transposes = upper, .mirrors = true, .alpha = 1}, job, run);
}

int64_t solve_triangular_tiny(const pc_job *job, const batch_run *run) {
  const dense_params *params = job->params;
  systems s = {.transposes = params->transpose != params->right, .alpha = params->alpha};
  *(params->upper != s.transposes ? &s.up : &s.down) = params->unit ? UNIT : DIVIDING;
  return solve_with_factors(s, job, run);
}
