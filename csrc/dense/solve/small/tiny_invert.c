// Determinants and inverses of tiny matrices.
//
// Build: no scheduling
#include "dense/solve/small/tiny_steps.h"
#include "simd/real.h"

enum { A, RESULT, STATUS };
enum { MOST_ORDER = 4 };

// Returns whether every partial product was a normal number.
PC_INLINE bool store_determinants(char *to, const vreal *a, const vint *pivots, int order) {
  vreal product = REAL(splat)(1);
  vint is_plain = i32_splat(-1);
  UNROLLED
    for (int k = 0; k < order; k++) {
      product = REAL(mul)(product, a[k * order + k]);
      product = choose(name_row(pivots[k], k), product, REAL(sub)(VZERO, product));
      is_plain = v_and(is_plain, is_normal(product));
    }
  move_group(&product, to, 1, STORE);
  return !v_any(v_not(is_plain));
}

PC_INLINE void store_inverses(char *to, const vreal *a, const vint *pivots, int order) {
  vreal inverse[MOST_ORDER * MOST_ORDER], rows[MOST_ORDER], x[MOST_ORDER];
  UNROLLED
    for (int i = 0; i < order; i++)
      rows[i] = REAL(splat)(i);
  apply_pivots(rows, pivots, order, true);
  UNROLLED
    for (int j = 0; j < order; j++) {
      UNROLLED
        for (int i = 0; i < order; i++)
          x[i] = REAL(select)(REAL(eq)(rows[i], REAL(splat)(j)), REAL(splat)(1), VZERO);
      take_sweep(x, a, order, false, false);
      take_sweep(x, a, order, true, true);
      UNROLLED
        for (int i = 0; i < order; i++)
          inverse[i * order + j] = x[i];
    }
  move_group(inverse, to, order * order, STORE);
}

PC_INLINE int64_t take_groups(batch_run run, bool inverts, int order) {
  int64_t done = 0;
  for (; done + REAL_LANES <= run.count; done += REAL_LANES) {
    vreal a[MOST_ORDER * MOST_ORDER];
    vint pivots[MOST_ORDER];
    char *from = run_data(&run, A, done), *to = run_data(&run, RESULT, done);
    move_group(a, from, order * order, LOAD_TO_FACTOR);
    factor_with_pivots(a, pivots, order, from);
    if (lu_fails(a, order))
      break;
    if (inverts)
      store_inverses(to, a, pivots, order);
    else if (!store_determinants(to, a, pivots, order))
      break;
  }
  return done;
}

PC_INLINE int64_t take_run(const pc_job *job, const batch_run *run, bool inverts) {
  if (!has_no_gaps(job, run, A) || !has_no_gaps(job, run, RESULT))
    return 0;
  const int64_t order = matrix_of(job, A, NULL).rows;
  return order == 2   ? take_groups(*run, inverts, 2)
         : order == 3 ? take_groups(*run, inverts, 3)
         : order == 4 ? take_groups(*run, inverts, 4)
                      : 0;
}

int64_t det_tiny(const pc_job *job, const batch_run *run) { return take_run(job, run, false); }

int64_t inv_tiny(const pc_job *job, const batch_run *run) {
  return report_success(run, STATUS, take_run(job, run, true));
}
