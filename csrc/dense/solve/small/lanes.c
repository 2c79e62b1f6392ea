// Cuts a window into tiles, and keeps the status of their lanes.
//
// Build: 32-byte vectors, no scheduling
#include "dense/solve/small/lanes.h"
#include "simd/real.h"

enum { TILE_BYTES = 12 << 10 };

static int64_t vectors_of(const tile_plan *plan) {
  int64_t vectors = 1; // for the status
  for (int k = 0; k < MOST_STACKS; k++)
    vectors += plan->stacks[k].rows * plan->stacks[k].columns;
  return vectors;
}

static int64_t groups_of(const tile_plan *plan) {
  return pc_clamp(TILE_BYTES / VECTOR_BYTES / vectors_of(plan), pc_max(plan->fewest_groups, 1),
                  MOST_GROUPS);
}

int64_t tile_scratch(tile_plan plan) { return groups_of(&plan) * vectors_of(&plan) * VECTOR_BYTES; }

static void share_scratch(tile *t, const tile_plan *plan, int64_t groups) {
  vreal *next = t->job->scratch;
  for (int k = 0; k < MOST_STACKS; k++) {
    t->stacks[k] = dense_stack(next, plan->stacks[k].rows, plan->stacks[k].columns);
    next = entry(t->stacks[k], groups, 0, 0);
  }
  t->status = dense_stack(next, 1, 1);
}

static void place_lanes(tile *t, const batch *all, int64_t start, int64_t stop) {
  int64_t lane = 0;
  BATCH_RUNS (run, all, start, stop) {
    for (int k = 0; k < all->operands; k++)
      for (int64_t i = 0; i < run.count; i++)
        t->offsets[k][lane + i] = run_data(&run, k, i) - t->data[k];
    lane += run.count;
  }
  for (; lane % REAL_LANES; lane++)
    for (int k = 0; k < all->operands; k++)
      t->offsets[k][lane] = t->offsets[k][lane - 1];
}

void run_tiles(const pc_job *job, const pc_window *window, tile_plan plan, short_cut *tiny,
               void (*work)(const tile *)) {
  batch all;
  open_batch(&all, job, window);
  const int64_t groups = groups_of(&plan), capacity = groups * REAL_LANES;
  tile t;
  t.job = job;
  share_scratch(&t, &plan, groups);
  bool was_even = false;
  for (int64_t start = 0; start < all.count; start += capacity) {
    const batch_run rest = run_at(&all, start, all.count);
    start += tiny ? tiny(job, &rest) : 0;
    if (start == all.count)
      break;
    const int64_t count = pc_min(capacity, all.count - start);
    const batch_run run = run_at(&all, start, start + count);
    const bool even = run.count == count;
    for (int k = 0; k < all.operands; k++) {
      t.repeats[k] = was_even && even && !run.stride[k] && t.data[k] == run.data[k];
      t.data[k] = run.data[k];
      t.spacing[k] = run.count == capacity ? run.stride[k] : 0;
    }
    t.next_squares = run_data(&run, 0, start + count < all.count && even ? count : 0);
    t.factors = job->inputs == 1 ? run.data[1] : NULL;
    if (!was_even || run.count < capacity) // or else the last tile's offsets still hold
      place_lanes(&t, &all, start, start + count);
    t.groups = pc_divide_up(count, REAL_LANES);
    work(&t);
    was_even = even;
  }
}

tile_plan solver_plan(const pc_job *job) {
  const int64_t order = matrix_of(job, 0, NULL).rows;
  int64_t sides = 0;
  if (job->inputs > 1) {
    const matrix b = matrix_of(job, 1, NULL);
    sides = pc_min(b.rows * b.columns, order * MOST_SIDES);
  }
  return (tile_plan){{{order, order}, {order, 1}, {sides, 1}}};
}

void prepare_solver(const pc_job *job, pc_needs *needs) {
  needs->scratch = tile_scratch(solver_plan(job));
}

PC_INLINE void check_entries(const tile *t, int64_t count) {
  const stack a = t->square;
  for (int64_t g = 0; g < t->groups; g++)
    t->status.data[g] = first_failure(a, g, count);
}

void check_diagonal(const tile *t, int64_t count) {
  if (count == 3)
    check_entries(t, 3);
  else if (count == 4)
    check_entries(t, 4);
  else
    check_entries(t, count);
}

void spoil_failures(const tile *t, stack results) {
  for (int64_t g = 0; g < t->groups; g++)
    spoil_lanes(results, g, failed_lanes(t, g));
}
