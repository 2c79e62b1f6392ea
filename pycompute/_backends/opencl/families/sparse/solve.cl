// Solves a @ x = alpha * b, a batch at a time: up to WIDTH rows of one level. A row of up to
// SHORT_ROW entries is summed by one work-item, a row of up to TEAM_ROW by TEAM work-items, and a
// longer one by the whole group. Without HAS_LONG_ROWS, all rows are short.
#include "sparse/numbers.cl"

typedef struct {
  global const long *pointers;
  global const T *diagonal;
  global const char *b;
  long b_stride;
  T alpha;
} System;

INLINE void finish_row(const Product *p, const System *s, int row, T sum) {
  const T rest = scaled(load((global const T *)(s->b + row * s->b_stride)), s->alpha) - sum;
#if COMPLEX
  const T solved = times(rest, conjugate_if(p->conjugated, s->diagonal[row])); // it is inverted
#else
  const T solved = rest / s->diagonal[row];
#endif
  store((global T *)(p->x + row * p->x_stride), solved);
}

// Each group solves `count` batches in turn, for one column.
kernel GROUP(WIDTH, 1, 1) void solve_batches(PRODUCT_ARGUMENTS, TENSOR1(diagonal),
                                             TENSOR1(pointers), TENSOR1(order), TENSOR2(b), T alpha,
                                             TENSOR1(batches), long count) {
  const long column = get_global_id(1);
  const Product product = PRODUCT_WITH(column);
  const System system = {START(long, pointers), START(T, diagonal), AT2(char, b, column, 0),
                         b_stride_y, alpha};
  global const long *starts = START(long, batches) + get_group_id(0) * count;
  const int item = get_local_id(0);
#if HAS_LONG_ROWS
  // Rows for teams wait at the front, and those for the whole group at the back.
  local int waiting[WIDTH], for_teams, for_group;
  local T sums[WIDTH];
#endif

  for (long batch = 0; batch < count; batch++) {
#if HAS_LONG_ROWS
    if (item == 0)
      for_teams = for_group = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (starts[batch] + item < starts[batch + 1]) {
      const int row = START(int, order)[starts[batch] + item];
      const long first = system.pointers[row], end = system.pointers[row + 1];
      if (!HAS_LONG_ROWS || end - first <= SHORT_ROW)
        finish_row(&product, &system, row, sum_of_terms(&product, first, end, 1));
#if HAS_LONG_ROWS
      else if (end - first <= TEAM_ROW)
        waiting[atomic_inc(&for_teams)] = row;
      else
        waiting[WIDTH - 1 - atomic_inc(&for_group)] = row;
#endif
    }
#if HAS_LONG_ROWS
    barrier(CLK_LOCAL_MEM_FENCE);
    // One round at least, since some compilers mistranslate barriers that may be skipped.
    const int teams = WIDTH / TEAM, rounds = for_group + (for_teams + teams - 1) / teams;
    int round = 0;
    do {
      const bool together = round < for_group;
      const int lanes = together ? WIDTH : TEAM, lane = item & (lanes - 1);
      const int place = together ? WIDTH - 1 - round : (round - for_group) * teams + item / TEAM;
      const int row = together || place < for_teams ? waiting[place] : -1;
      if (row >= 0)
        sums[item] =
            sum_of_terms(&product, system.pointers[row] + lane, system.pointers[row + 1], lanes);
      barrier(CLK_LOCAL_MEM_FENCE);
      if (row >= 0 && lane == 0) {
        T sum = 0;
        OVERLAPPED_FOR (int other = 0; other < lanes; other++)
          sum += sums[item + other];
        finish_row(&product, &system, row, sum);
      }
      barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    } while (++round < rounds);
#else
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
  }
}
