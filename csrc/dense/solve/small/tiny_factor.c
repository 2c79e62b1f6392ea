// LU and Cholesky of tiny matrices.
//
// Build: no scheduling
#include "dense/solve/small/tiny_steps.h"
#include "simd/real.h"

enum { A, FACTORS, PIVOTS };

// Returns whether all pivots are clear of the entries that they were taken from.
PC_INLINE bool factor_lower(vreal *a, int order, const char *squares) {
  vint clear = i32_splat(-1);
  UNROLLED
    for (int k = 0; k < order; k++) {
      fetch_for_step(squares, order, k);
      const vreal before = REAL(abs)(a[k * order + k]);
      UNROLLED
        for (int i = k; i < order; i++) {
          UNROLLED
            for (int d = 0; d < k; d++)
              a[i * order + k] = less_product(a[i * order + k], a[i * order + d], a[k * order + d]);
        }
      clear = v_and(clear, is_clear_of(a[k * order + k], before, order));
      a[k * order + k] = REAL(sqrt)(a[k * order + k]);
      const vreal scale = REAL(div)(REAL(splat)(1), a[k * order + k]);
      UNROLLED
        for (int i = k + 1; i < order; i++)
          a[i * order + k] = REAL(mul)(a[i * order + k], scale), a[k * order + i] = VZERO;
    }
  return !v_any(v_not(clear));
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
    if (has_pivots ? lu_fails(a, order)
                   : !factor_lower(a, order, from) && examination_fails(a, order, true))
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
