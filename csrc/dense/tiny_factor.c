// LU and Cholesky of tiny matrices.
#include "dense/tiny_steps.h"
#include "simd/real.h"

enum { A, FACTORS, PIVOTS };

PC_INLINE void factor_lower(vreal *a, int order, const char *squares) {
  UNROLLED
    for (int k = 0; k < order; k++) {
      fetch_for_step(squares, order, k);
      UNROLLED
        for (int i = k; i < order; i++) {
          UNROLLED
            for (int d = 0; d < k; d++)
              a[i * order + k] = less_product(a[i * order + k], a[i * order + d], a[k * order + d]);
        }
      a[k * order + k] = REAL(sqrt)(a[k * order + k]);
      const vreal scale = REAL(div)(REAL(splat)(1), a[k * order + k]);
      UNROLLED
        for (int i = k + 1; i < order; i++)
          a[i * order + k] = REAL(mul)(a[i * order + k], scale), a[k * order + i] = VZERO;
    }
}

PC_INLINE int64_t factor_groups(batch_run run, bool has_pivots, int order) {
  const int size = order * order;
  int64_t done = 0;
  for (; done + REAL_LANES <= run.count; done += REAL_LANES) {
    vreal a[MOST_CHOLESKY_ORDER * MOST_CHOLESKY_ORDER];
    vint pivots[MOST_TINY_ORDER];
    char *from = run.data[A] + done * size * sizeof(real);
    char *to = run.data[FACTORS] + done * size * sizeof(real);
    move_group(a, from, size, LOAD_TO_FACTOR);
    if (has_pivots)
      factor_with_pivots(a, pivots, order, from);
    else
      factor_lower(a, order, from);
    if (any_pivot_fails(a, order, !has_pivots))
      break;
    move_group(a, to, size, STORE);
    if (has_pivots)
      move_pivots(pivots, run.data[PIVOTS] + done * order * sizeof(int32_t), order, STORE);
  }
  return done;
}

static int64_t factor_definite(const batch_run *run, int64_t order) {
  RETURN_FOR_TINY_ORDER(order, factor_groups, *run, false)
  return order == 7   ? factor_groups(*run, false, 7)
         : order == 8 ? factor_groups(*run, false, 8)
                      : 0;
}

static int64_t factor_general(const batch_run *run, int64_t order) {
  RETURN_FOR_TINY_ORDER(order, factor_groups, *run, true)
  return 0;
}

int64_t cholesky_tiny(const pc_job *job, const batch_run *run) {
  if (((const dense_params *)job->params)->upper || !has_no_gaps(job, run, A) ||
      !has_no_gaps(job, run, FACTORS))
    return 0;
  return report_success(run, FACTORS + 1, factor_definite(run, matrix_of(job, A, NULL).rows));
}

int64_t lu_tiny(const pc_job *job, const batch_run *run) {
  if (!has_no_gaps(job, run, A) || !has_no_gaps(job, run, FACTORS) ||
      !are_plain_pivots(job, run, PIVOTS))
    return 0;
  return report_success(run, PIVOTS + 1, factor_general(run, matrix_of(job, A, NULL).rows));
}
