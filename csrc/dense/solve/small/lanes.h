// The across-the-batch driver: each lane of a vector belongs to another matrix.
//
// A group is a vector's worth of matrices, and a tile is a few groups that fit the first cache.
// Kernels take each step for all groups of a tile in turn, which hides the latency of divisions.
#pragma once

#include "dense/matrix.h"
#include "dense/solve/small/tiny.h"
#include "simd/real_lanes.h"

enum {
  MOST_GROUPS = 16,
  MOST_STACKS = 8,
  MOST_SIDES = 16, // right-hand sides that are solved at once
};

// A matrix of vectors for each group. The steps count vectors.
typedef struct {
  vreal *data;
  int64_t rows, columns;
  int64_t row_step, column_step, group_step;
} stack;

typedef struct {
  const pc_job *job;
  int64_t groups;
  // Where each lane's matrix is. Spare lanes repeat the last one, so tails need no other code.
  char *data[DENSE_OPERANDS];
  int64_t offsets[DENSE_OPERANDS][MOST_GROUPS * REAL_LANES];
  int64_t spacing[DENSE_OPERANDS];    // from each lane's matrix to the next, or 0 if that varies
  bool repeats[DENSE_OPERANDS];       // each lane has the matrix that it had in the last tile
  const char *next_squares, *factors; // only to prefetch; a solver has no `factors`
  // Working memory, which lasts from tile to tile. Positions are held as reals.
  union {
    stack stacks[MOST_STACKS];
    struct {
      stack square, pivots, sides; // the names of those in `solver_plan`
    };
  };
  stack status;
} tile;

// The sizes of the dense stacks that a kernel works in. Every tile has a `status` besides.
typedef struct {
  struct {
    int64_t rows, columns;
  } stacks[MOST_STACKS];
  int64_t fewest_groups; // for steps whose latency costs more than leaving the first cache
} tile_plan;

// Calls `work` on each tile of the window that `tiny` leaves, which may be NULL.
void run_tiles(const pc_job *job, const pc_window *window, tile_plan plan, short_cut *tiny,
               void (*work)(const tile *)) PC_SYMBOL(run_tiles);
// The bytes of scratch that it needs.
int64_t tile_scratch(tile_plan plan) PC_SYMBOL(tile_scratch);

// For a square input 0, and any right-hand sides in input 1.
tile_plan solver_plan(const pc_job *job) PC_SYMBOL(solver_plan);
void prepare_solver(const pc_job *job, pc_needs *needs) PC_SYMBOL(prepare_solver);

// Copies a part of each matrix of an operand. `part` comes from `part_of`.
void load_stack(const tile *t, stack to, int operand, matrix part) PC_SYMBOL(load_stack);
void store_stack(const tile *t, stack from, int operand, matrix part) PC_SYMBOL(store_stack);
// Fails the lanes that have a pivot out of range.
void load_pivots(const tile *t, int operand) PC_SYMBOL(load_pivots);
// Writes one column as int32.
void store_positions(const tile *t, stack from, int operand) PC_SYMBOL(store_positions);

// Sets the status to the position, from 1, of the first zero or NaN among `count` of the diagonal.
void check_diagonal(const tile *t, int64_t count) PC_SYMBOL(check_diagonal);
// Gives NaN to the lanes whose status is not 0.
void spoil_failures(const tile *t, stack results) PC_SYMBOL(spoil_failures);

// An operand's matrix in the tile's first lane.
PC_INLINE matrix part_of(const tile *t, int operand) {
  return matrix_of(t->job, operand, t->data[operand]);
}

PC_INLINE vreal *entry(stack s, int64_t group, int64_t row, int64_t column) {
  return s.data + group * s.group_step + row * s.row_step + column * s.column_step;
}

PC_INLINE stack dense_stack(vreal *data, int64_t rows, int64_t columns) {
  return (stack){data, rows, columns, columns, 1, rows * columns};
}

PC_INLINE stack turned(stack s) {
  return (stack){s.data, s.columns, s.rows, s.column_step, s.row_step, s.group_step};
}

// Prefetches as many bytes of a dense operand as one row of a group's square holds. Asking for a
// little at each step keeps the memory busy during the arithmetic.
PC_INLINE void fetch_row(const char *matrices, int64_t order, int64_t group, int64_t row) {
  const uintptr_t bytes = order * VECTOR_BYTES,
                  start = (uintptr_t)matrices + (group * order + row) * bytes;
  for (uintptr_t at = 0; at < bytes; at += 64)
    __builtin_prefetch((const void *)(start + at), 0, 2);
}

// For a step of a factorisation: the next tile's squares, and this one's results.
PC_INLINE void fetch_ahead(const tile *t, int64_t order, int64_t group, int64_t row) {
  fetch_row(t->next_squares, order, group, row);
  if (t->factors)
    fetch_row(t->factors, order, group, row);
}

PC_INLINE vint failed_lanes(const tile *t, int64_t group) {
  return REAL(gt)(t->status.data[group], VZERO);
}

PC_INLINE vreal first_failure(stack a, int64_t group, int64_t count) {
  vreal status = VZERO, position = REAL(splat)(count);
  for (int64_t k = count - 1; k >= 0; k--, position = REAL(sub)(position, REAL(splat)(1)))
    status = REAL(select)(REAL(gt)(REAL(abs)(*entry(a, group, k, k)), VZERO), status, position);
  return status;
}

PC_INLINE void spoil_lanes(stack results, int64_t group, vint lanes) {
  if (__builtin_expect(!v_any(lanes), 1))
    return;
  for (int64_t i = 0; i < results.rows; i++)
    for (int64_t j = 0; j < results.columns; j++) {
      vreal *value = entry(results, group, i, j);
      *value = REAL(select)(lanes, REAL(splat)(__builtin_nan("")), *value);
    }
}

// Rounds each lane to int32. It stores a whole vector, of which the first REAL_LANES integers
// count.
PC_INLINE void store_integers(int32_t to[I32_LANES], vreal a) {
#if defined(PC_FLOAT64)
  v_store(to, i32_round_f64(a, a));
#else
  v_store(to, i32_round_f32(a));
#endif
}
