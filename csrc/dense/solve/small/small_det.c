// Determinants across the batch.
//
// Build: 32-byte vectors, no scheduling
#include "dense/solve/determinant.h"
#include "dense/solve/pivots.h"
#include "dense/solve/small/small_steps.h"
#include "simd/real.h"

enum { A, RESULT };

// The product of a lane's pivots, where the plain one will not do.
static real careful_product(const tile *t, int64_t group, int lane, real sign) {
  const real *diagonal = (const real *)entry(t->square, group, 0, 0) + lane;
  const int64_t order = t->square.rows, step = (order + 1) * REAL_LANES;
  const int64_t status = ((const real *)&t->status.data[group])[lane];
  if (!status)
    return sign * product_in_range(diagonal, step, order);
  const matrix a = matrix_of(t->job, A, t->data[A] + t->offsets[A][group * REAL_LANES + lane]);
  return failed_determinant(a, diagonal[(status - 1) * step]);
}

static void det_tile(const tile *t) {
  load_stack(t, t->square, A, part_of(t, A));
  factor_lu(t);
  for (int64_t g = 0; g < t->groups; g++) {
    vreal product = REAL(splat)(1), sign = product;
    vint is_plain = i32_splat(-1);
    for (int64_t k = 0; k < t->square.rows; k++) {
      const vint stays = REAL(eq)(*entry(t->pivots, g, k, 0), REAL(splat)(k));
      sign = REAL(select)(stays, sign, REAL(sub)(VZERO, sign));
      product = REAL(mul)(product, *entry(t->square, g, k, k));
      is_plain = v_and(is_plain, is_normal(product));
    }
    real results[REAL_LANES], signs[REAL_LANES];
    REAL(store)(results, REAL(select)(is_plain, REAL(mul)(product, sign), VZERO));
    REAL(store)(signs, sign);
    for (int lane = 0; lane < REAL_LANES; lane++)
      *(real *)(t->data[RESULT] + t->offsets[RESULT][g * REAL_LANES + lane]) =
          results[lane] != 0 ? results[lane] : careful_product(t, g, lane, signs[lane]);
  }
}

PC_FUNCTION(det_small, const pc_job *job, const pc_window *window) {
  run_tiles(job, window, solver_plan(job), det_tiny, det_tile);
}

PC_KERNELS(DENSE_KERNEL(det_small, prepare_solver));
