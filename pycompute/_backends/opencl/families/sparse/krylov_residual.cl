// The true residual, from which each cycle of an iterative solve starts.
#include "sparse/krylov_state.cl"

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
