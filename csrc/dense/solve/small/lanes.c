// Cuts a window into tiles, and keeps the status of their lanes.
//
// Build: 32-byte vectors, no scheduling
#include "dense/solve/small/lanes.h"
#include "simd/real.h"

enum { TILE_BYTES = 12 << 10 };

typedef struct {
  int64_t order, groups;
  int64_t vectors; // of working memory for one group
} tiling;

static tiling tiling_of(const pc_job *job) {
  const int64_t order = matrix_of(job, 0, NULL).rows;
  int64_t sides = 0;
  if (job->inputs > 1) {
    const matrix b = matrix_of(job, 1, NULL);
    sides = pc_min(b.rows * b.columns, order * MOST_SIDES);
  }
  const int64_t vectors = order * (order + 1) + 1 + sides;
  return (tiling){order, pc_clamp(TILE_BYTES / VECTOR_BYTES / vectors, 1, MOST_GROUPS), vectors};
}

void prepare_tiles(const pc_job *job, pc_needs *needs) {
  const tiling size = tiling_of(job);
  needs->scratch = size.groups * size.vectors * VECTOR_BYTES;
}

static void share_scratch(tile *t, tiling size) {
  t->square = dense_stack(t->job->scratch, size.order, size.order);
  t->pivots = dense_stack(entry(t->square, size.groups, 0, 0), size.order, 1);
  t->status = dense_stack(entry(t->pivots, size.groups, 0, 0), 1, 1);
  t->sides = entry(t->status, size.groups, 0, 0);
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

void run_tiles(const pc_job *job, const pc_window *window, short_cut *tiny,
               void (*work)(const tile *)) {
  batch all;
  open_batch(&all, job, window);
  const tiling size = tiling_of(job);
  const int64_t capacity = size.groups * REAL_LANES;
  tile t;
  t.job = job;
  share_scratch(&t, size);
  bool was_even = false;
  for (int64_t start = 0; start < all.count; start += capacity) {
    const batch_run rest = run_at(&all, start, all.count);
    start += tiny(job, &rest);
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
