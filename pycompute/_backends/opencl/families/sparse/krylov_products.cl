// An iterative solve's product with its matrix, and the dot products that follow it.
#include "sparse/krylov_state.cl"

enum { TERMS = 4 }; // that a work-item makes at a time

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
