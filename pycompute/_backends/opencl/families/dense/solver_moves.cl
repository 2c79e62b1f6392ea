// The start and the end of a blocked factorisation or solve, which works in scratch memory.
#include "dense/solver_actions.cl"

#define FACTORS global
#define WORK global
#define TOGETHER 1
#include "dense/solver_pivots.cl"

#define BURST 4 // loads that wait for memory together

// The factors' rows are dense.
#define FACTORED(matrix)                                                                           \
  {AT3(T, a, 0, 0, matrix), a_stride_y / sizeof(T), order, symmetric, ROW(T, work, matrix)}

// One sweep, with `lanes` work-items for each line. `parts` has a place for each work-item. The
// first marks the small pivots in the last vector, since without any the others are not needed.
kernel void measure_lines(TENSOR3(a), TENSOR2(work), int order, int symmetric, int sweep,
                          uint lanes, uint chunks, local T *parts) {
  local int is_needed;
  const uint item = get_local_id(0), group = get_group_id(0);
  const long matrix = group / chunks;
  const int k = group % chunks * ((uint)get_local_size(0) / lanes) + item / lanes;
  const factored f = FACTORED(matrix);
  global T *marks = f.work + 3 * order;
  if (!item)
    is_needed = sweep == COLUMNS_OF_U;
  barrier(CLK_LOCAL_MEM_FENCE);
  SHARE(j, sweep == COLUMNS_OF_U ? 0 : order) {
    if (marks[j] != 0)
      atomic_or(&is_needed, 1);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const bool works = is_needed && k < order;
  T size = parts[item] = works ? measure_line(f, sweep, k, item % lanes, lanes) : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!works || item % lanes)
    return;
  for (uint lane = 1; lane < lanes; lane++)
    size = symmetric ? size + parts[item + lane] : fmax(size, parts[item + lane]);
  keep_measure(f, sweep, k, size);
  if (sweep == COLUMNS_OF_U)
    marks[k] = k && is_small(LOWER_AT(f, k, k), size, order, symmetric);
}

// A group examines the measured factors of a matrix, from its first small pivot on.
kernel void zero_lost_pivot(TENSOR3(a), TENSOR2(work), int order, int symmetric) {
  local int first;
  const long matrix = get_group_id(0);
  const factored f = FACTORED(matrix);
  if (!get_local_id(0))
    first = order;
  MEET;
  SHARE(k, order) {
    if (k && is_small(LOWER_AT(f, k, k), f.work[order + k], order, symmetric))
      atomic_min(&first, k);
  }
  MEET;
  const int lost = lost_pivot_after(f, first - 1);
  if (lost && !get_local_id(0))
    LOWER_AT(f, lost, lost) = 0;
}

// A group finds the status of a matrix. After a FACTOR that failed, its pivots exchange nothing.
kernel void check(SYSTEMS) {
  local int first;
  const long matrix = get_group_id(0);
  const int item = get_local_id(0), items = get_local_size(0);
  if (!item)
    first = order;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = item; k < order; k += items) {
    const bool wild =
        actions & (EXCHANGE | UNDO) && read_pivot(AT2(char, pivots, k, matrix), order, actions) < 0;
    if (wild || (actions & CHECK && is_bad_pivot(*AT3(T, a, k, k, matrix))))
      atomic_min(&first, k);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = item; k < order && first < order && actions & FACTOR; k += items)
    *AT2(int, pivots, k, matrix) = k;
  if (!item)
    *AT1(int, status, matrix) = first < order ? first + 1 : 0;
}

// x = alpha * b, with `lanes` work-items for each row. With CHECK, a status gives NaN instead.
kernel void move_rows(SYSTEMS, long lanes) {
  const long line = get_global_id(0) / lanes, matrix = line / order;
  const int row = line % order;
  if (matrix >= count)
    return;
  int source = row;
  if (actions & (EXCHANGE | UNDO)) {
#pragma unroll 8
    for (int k = order - 1; k >= 0; k--)
      source = exchanged(source, k, read_pivot(AT2(char, pivots, k, matrix), order, actions));
  }
  const int from = actions & EXCHANGE ? source : row, to = actions & UNDO ? source : row;
  const bool failed = actions & CHECK && *AT1(int, status, matrix);
  ROLLED_FOR (long first = get_global_id(0) % lanes; first < sides; first += BURST * lanes) {
    T burst[BURST];
    UNROLLED_FOR (int k = 0; k < BURST; k++) {
      const long j = first + k * lanes;
      const bool is_read = j < sides && !(actions & CLEAR_UPPER && j > row);
      burst[k] = is_read ? alpha * *AT3(T, b, j, from, matrix) : 0;
    }
    UNROLLED_FOR (int k = 0; k < BURST; k++) {
      if (first + k * lanes < sides)
        *AT3(T, x, first + k * lanes, to, matrix) = failed ? NAN : burst[k];
    }
  }
}
