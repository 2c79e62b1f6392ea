// The kernel of element-wise expressions, and of their reductions.
//
// A reduction's tiles lie along the kept axes if that leaves long runs, and are then combined with
// each other. Otherwise they lie along the reduced axes, and each is folded to one element. Either
// way the order depends on neither the window nor the threads.
// Build: 32-byte vectors
#include "elementwise/copy.h"
#include "expression/fold.h"
#include "expression/machine.h"

enum {
  TILES_PER_PART = 256,      // whose results are folded together, as the share of one task
  SHORTEST_FOLDED_RUN = 24,  // folding a tile costs as much as gathering this many elements
  FEWEST_KEPT_ELEMENTS = 16, // that are worth a tile of their own
  LONGEST_SHARING_ROW = 256, // starting a tile costs as much as repeating this many elements
  SUM_BYTES = 2 * SLOT_BYTES,
};

static void fold_into(const expression *code, char *element, const char *values, int64_t count) {
  ((fold_function *)code->fold)(element, 0, values, 1, count);
}

static char *values_to_reduce(const machine *m) {
  return register_stream(m, m->code->result).start;
}

// Several rows can share a tile without a copy of any.
static bool rows_follow_each_other(const machine *m, const space *s) {
  for (int k = 0; k < m->used.count && s->depth > 1; k++) {
    const int operand = m->used.index[k];
    const int64_t along = s->axes[0].stride[operand], down = s->axes[1].stride[operand];
    if (along && down && down != along * s->axes[0].length)
      return false;
  }
  return true;
}

static void cut_kept_axes(const machine *m, space *kept) {
  const int64_t longest =
      rows_follow_each_other(m, kept) ? LONGEST_SHARING_ROW : least_tile(m->code) - 1;
  cut_into_tiles(kept, whole_axes(kept, longest, m->code->tile), m->code->tile);
}

PC_FUNCTION(map_tiles, machine *m, space *kept, char *memory) {
  cut_kept_axes(m, kept);
  ready_machine(m, kept, memory);
  cursor at;
  seek_tile(&at, kept, &m->used, 0);
  for (int64_t left = kept->tiles; left > 0; left--, next_tile(&at, kept, &m->used))
    run_tile(m, at.offset, tile_elements(&at, kept));
}

// One element at a time, for the loop that is not cut into tiles.
static void cut_into_elements(space *s) { cut_into_tiles(s, 0, 1); }

static void add_offsets(int64_t *sum, const operand_set *used, const int64_t *a, const int64_t *b) {
  for (int k = 0; k < used->count; k++)
    sum[used->index[k]] = a[used->index[k]] + b[used->index[k]];
}

PC_FUNCTION(reduce_across_tiles, machine *m, space *kept, space *reduced, char *memory) {
  const expression *code = m->code;
  const int size = m->used.itemsize[FIRST_OUTPUT];
  cut_kept_axes(m, kept), cut_into_elements(reduced);
  ready_machine(m, kept, memory + SUM_BYTES);
  char *sum = memory, *spare = memory + SLOT_BYTES;
  cursor outer, inner;
  seek_tile(&outer, kept, &m->used, 0), seek_tile(&inner, reduced, &m->used, 0);
  for (int64_t left = kept->tiles; left > 0; left--, next_tile(&outer, kept, &m->used)) {
    const int64_t count = tile_elements(&outer, kept);
    for (int64_t k = 0; k < reduced->tiles; k++, next_tile(&inner, reduced, &m->used)) {
      int64_t offsets[OPERANDS];
      add_offsets(offsets, &m->used, outer.offset, inner.offset);
      run_tile(m, offsets, count);
      char *before = sum;
      sum = spare, spare = before;
      if (k)
        ((instruction *)code->combine)(
            &(tile){sum, {before, values_to_reduce(m)}, {-1, -1}, pc_max(count, BLOCK)});
      else
        memcpy(sum, values_to_reduce(m), pc_max(count, BLOCK) * size);
    }
    store_tile(m, FIRST_OUTPUT, outer.offset[FIRST_OUTPUT], sum, count);
  }
}

typedef struct {
  const machine *opened;
  const space *reduced;
  const int64_t *offsets; // of the kept element
  char *parts;            // the result of each
} parted_sum;

static void sum_part(machine *m, const parted_sum *all, int64_t part, char *sums) {
  const expression *code = m->code;
  const space *reduced = all->reduced;
  const int size = m->used.itemsize[FIRST_OUTPUT];
  cursor at;
  seek_tile(&at, reduced, &m->used, part * TILES_PER_PART);
  const int64_t tiles = pc_min(reduced->tiles - part * TILES_PER_PART, TILES_PER_PART);
  char *result = all->parts + part * size;
  for (int64_t k = 0; k < tiles; k++, next_tile(&at, reduced, &m->used)) {
    int64_t offsets[OPERANDS];
    const int64_t count = tile_elements(&at, reduced);
    add_offsets(offsets, &m->used, all->offsets, at.offset);
    run_tile(m, offsets, count);
    fold_into(code, tiles > 1 ? sums + k * size : result, values_to_reduce(m), count);
  }
  if (tiles > 1)
    fold_into(code, result, sums, tiles);
}

static int64_t count_parts(const space *reduced) {
  return pc_divide_up(reduced->tiles, TILES_PER_PART);
}

static void sum_part_alone(void *context, int64_t part, void *scratch) {
  const parted_sum *all = context;
  machine own = *all->opened;
  ready_machine(&own, all->reduced, (char *)scratch + SUM_BYTES);
  sum_part(&own, all, part, scratch);
}

PC_FUNCTION(reduce_along_tiles, const pc_job *job, machine *m, space *kept, space *reduced) {
  char *memory = job->scratch;
  cut_into_elements(kept);
  cut_into_tiles(reduced, whole_axes(reduced, LONGEST_GATHERED_ROW, m->code->tile), m->code->tile);
  ready_machine(m, reduced, memory + SUM_BYTES);
  const int64_t parts = count_parts(reduced);
  cursor at;
  seek_tile(&at, kept, &m->used, 0);
  parted_sum all = {m, reduced, at.offset};
  for (int64_t left = kept->tiles; left > 0; left--, next_tile(&at, kept, &m->used)) {
    char *result = m->data[FIRST_OUTPUT] + at.offset[FIRST_OUTPUT];
    all.parts = parts > 1 ? memory + SUM_BYTES + machine_bytes(job) : result;
    if (job->threads > 1 && parts > 1)
      pc_fork(job, parts, sum_part_alone, &all);
    else
      for (int64_t part = 0; part < parts; part++)
        sum_part(m, &all, part, memory);
    if (parts > 1)
      fold_into(m->code, result, all.parts, parts);
  }
}

// A tile has all the elements of several results.
PC_FUNCTION(reduce_short_rows, machine *m, const space *kept, space *rows, char *memory) {
  const int whole = rows->depth;
  for (int d = 0; d < kept->depth; d++)
    rows->axes[rows->depth++] = kept->axes[d];
  cut_into_tiles(rows, whole, m->code->tile);
  ready_machine(m, rows, memory);
  cursor at;
  seek_tile(&at, rows, &m->used, 0);
  for (int64_t left = rows->tiles; left > 0; left--, next_tile(&at, rows, &m->used)) {
    const int64_t count = tile_elements(&at, rows);
    run_tile(m, at.offset, count);
    ((fold_function *)m->code->fold)(m->data[FIRST_OUTPUT] + at.offset[FIRST_OUTPUT],
                                     rows->axes[whole].stride[FIRST_OUTPUT], values_to_reduce(m),
                                     count / rows->inner, rows->inner);
  }
}

static int64_t count_elements(const expression *code, bool reduced) {
  int64_t count = 1;
  for (int d = 0; d < code->ndim; d++)
    count *= (code->reduced >> d & 1) == reduced ? code->shape[d] : 1;
  return count;
}

static bool tiles_lie_along_reduced_axes(const expression *code) {
  int64_t run = 1;
  for (int d = code->ndim - 1; d >= 0 && (code->reduced >> d & 1 || code->shape[d] == 1); d--)
    run *= code->shape[d];
  return run >= SHORTEST_FOLDED_RUN || count_elements(code, false) < FEWEST_KEPT_ELEMENTS;
}

static void run(const pc_job *job, const pc_window *window) {
  const expression *code = job->params;
  if (code->only_copies && copies_long_rows(job))
    return copy_window(job, window);
  machine m;
  space kept, reduced;
  open_machine(&m, job, window, &kept, &reduced);
  if (!code->combine)
    map_tiles(&m, &kept, job->scratch);
  else if (!tiles_lie_along_reduced_axes(code))
    reduce_across_tiles(&m, &kept, &reduced, job->scratch);
  else if (count_elements(code, true) <= pc_min(LONGEST_SHARING_ROW, code->tile))
    reduce_short_rows(&m, &kept, &reduced, job->scratch);
  else
    reduce_along_tiles(job, &m, &kept, &reduced);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const expression *code = job->params;
  needs->scratch = machine_bytes(job);
  if (!code->combine)
    return;
  needs->task_scratch = needs->scratch += SUM_BYTES;
  // However the axes merge, every other tile has at least this many elements.
  const int64_t tiles = 2 * count_elements(code, true) / (LONGEST_GATHERED_ROW + 1) + 1;
  needs->scratch += (tiles / TILES_PER_PART + 1) * sizeof(double);
}

static const pc_field FIELDS[] = {
    PC_FIELD(expression, count),        PC_FIELD(expression, functions),
    PC_FIELD(expression, entries),      PC_FIELD(expression, spills),
    PC_FIELD(expression, narrowest),    PC_FIELD(expression, slots),
    PC_FIELD(expression, number_count), PC_VARYING_FIELD(expression, numbers),
    PC_FIELD(expression, number_types), PC_FIELD(expression, result),
    PC_FIELD(expression, has_place),    PC_FIELD(expression, only_copies),
    PC_FIELD(expression, ndim),         PC_FIELD(expression, shape),
    PC_FIELD(expression, reduced),      PC_FIELD(expression, keeps_axes),
    PC_FIELD(expression, combine),      PC_FIELD(expression, fold),
    PC_FIELD(expression, tile),         {0},
};

PC_KERNELS({"expression", run, NULL, FIELDS, sizeof(expression), prepare});
