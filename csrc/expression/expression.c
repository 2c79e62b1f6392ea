// The kernel of element-wise expressions, and of their reductions.
//
// A reduction runs the combining instruction on whole tiles. Its tiles lie along the kept axes if
// that leaves long runs; otherwise they lie along the reduced ones, and each is then halved down to
// one element. Either way the order depends on neither the window nor the threads.
#include "expression/machine.h"

enum {
  TILES_PER_PART = 32,       // that are added in turn; longer sums would lose accuracy
  SHORTEST_HALVED_RUN = 48,  // halving a tile costs as much as gathering this many elements
  FEWEST_KEPT_ELEMENTS = 16, // that are worth a tile of their own
  SUM_BYTES = 2 * SLOT_BYTES,
};

static void combine(const expression *code, char *out, const char *a, const char *b, int64_t count) {
  ((instruction *)code->combine)(&(tile){out, {a, b, a}, {-1, -1, -1}, pc_round_up(count, BLOCK)});
}

PC_FUNCTION(map_tiles, machine *m, space *kept, char *memory) {
  cut_into_tiles(kept);
  ready_machine(m, kept, memory);
  cursor at;
  seek_tile(&at, kept, &m->used, 0);
  for (int64_t left = kept->tiles; left > 0; left--, next_tile(&at, kept, &m->used)) {
    const int64_t count = tile_elements(&at, kept);
    run_tile(m, at.offset, count);
    for (int k = 0; k < m->outputs; k++)
      store_tile(m, k, at.offset[FIRST_OUTPUT + k], m->registers[FIRST_OUTPUT + k], count);
  }
}

// One element at a time, for the loop that is not cut into tiles.
static void cut_into_elements(space *s) {
  cut_into_tiles(s);
  s->whole = 0, s->inner = s->part = s->tiles = 1, s->parts = s->axes[0].length;
  for (int d = 0; d < s->depth; d++)
    s->tiles *= s->axes[d].length;
}

static void add_offsets(int64_t *sum, const operand_set *used, const int64_t *a, const int64_t *b) {
  for (int k = 0; k < used->count; k++)
    sum[used->index[k]] = a[used->index[k]] + b[used->index[k]];
}

PC_FUNCTION(reduce_across_tiles, machine *m, space *kept, space *reduced, char *memory) {
  const expression *code = m->code;
  const int size = m->used.itemsize[FIRST_OUTPUT];
  cut_into_tiles(kept), cut_into_elements(reduced);
  ready_machine(m, kept, memory + SUM_BYTES);
  char *sum = memory;
  cursor outer, inner;
  seek_tile(&outer, kept, &m->used, 0), seek_tile(&inner, reduced, &m->used, 0);
  for (int64_t left = kept->tiles; left > 0; left--, next_tile(&outer, kept, &m->used)) {
    const int64_t count = tile_elements(&outer, kept);
    for (int64_t k = 0; k < reduced->tiles; k++, next_tile(&inner, reduced, &m->used)) {
      int64_t offsets[OPERANDS];
      add_offsets(offsets, &m->used, outer.offset, inner.offset);
      run_tile(m, offsets, count);
      if (k)
        combine(code, sum, sum, m->registers[code->result], count);
      else
        memcpy(sum, m->registers[code->result], pc_round_up(count, BLOCK) * size);
    }
    store_tile(m, 0, outer.offset[FIRST_OUTPUT], sum, count);
  }
}

// A running result, of which the first `filled` elements count.
typedef struct {
  char *values;
  int64_t filled;
  int size;
} accumulator;

static void accumulate(const expression *code, accumulator *sum, const char *values, int64_t count) {
  const int64_t whole = pc_min(count, sum->filled) & -BLOCK, rest = count - whole;
  if (whole)
    combine(code, sum->values, sum->values, values, whole);
  char *target = sum->values + whole * sum->size;
  values += whole * sum->size;
  const int64_t shared = pc_min(count, sum->filled) - whole;
  if (shared) { // the elements beyond the shorter of the two must stay as they are
    _Alignas(PC_ALIGNMENT) char mixed[BLOCK * 8];
    combine(code, mixed, target, values, shared);
    copy_short(target, mixed, shared * sum->size);
  }
  if (rest > shared)
    memcpy(target + shared * sum->size, values + shared * sum->size, (rest - shared) * sum->size);
  sum->filled = pc_max(sum->filled, count);
}

// Leaves the result in the first element. Lanes past the count hold junk, which nothing reads.
static void halve(const expression *code, accumulator *sum) {
  const int size = sum->size;
  for (int64_t count = sum->filled; count > 1;) {
    const int64_t half = count / 2;
    int64_t middle;
    memcpy(&middle, sum->values + half * size, sizeof middle);
    combine(code, sum->values, sum->values, sum->values + (count - half) * size, half);
    if (count % 2)
      memcpy(sum->values + half * size, &middle, sizeof middle);
    count -= half;
  }
}

typedef struct {
  const machine *opened;
  const space *reduced;
  const int64_t *offsets; // of the kept element
  char *parts;            // the result of each
} parted_sum;

static void sum_part(machine *m, const parted_sum *all, int64_t part, char *memory) {
  const space *reduced = all->reduced;
  accumulator sum = {memory, 0, m->used.itemsize[FIRST_OUTPUT]};
  cursor at;
  seek_tile(&at, reduced, &m->used, part * TILES_PER_PART);
  const int64_t tiles = pc_min(reduced->tiles - part * TILES_PER_PART, TILES_PER_PART);
  for (int64_t k = 0; k < tiles; k++, next_tile(&at, reduced, &m->used)) {
    int64_t offsets[OPERANDS];
    const int64_t count = tile_elements(&at, reduced);
    add_offsets(offsets, &m->used, all->offsets, at.offset);
    run_tile(m, offsets, count);
    accumulate(m->code, &sum, m->registers[m->code->result], count);
  }
  halve(m->code, &sum);
  copy_short(all->parts + part * sum.size, sum.values, sum.size);
}

static int64_t count_parts(const space *reduced) {
  return pc_divide_up(reduced->tiles, TILES_PER_PART);
}

enum { PARTS_PER_TASK = 8 };

static void sum_parts(void *context, int64_t task, void *scratch) {
  const parted_sum *all = context;
  machine own = *all->opened;
  ready_machine(&own, all->reduced, (char *)scratch + SUM_BYTES);
  const int64_t stop = pc_min((task + 1) * PARTS_PER_TASK, count_parts(all->reduced));
  for (int64_t part = task * PARTS_PER_TASK; part < stop; part++)
    sum_part(&own, all, part, scratch);
}

PC_FUNCTION(reduce_along_tiles, const pc_job *job, machine *m, space *kept, space *reduced) {
  char *memory = job->scratch;
  cut_into_elements(kept), cut_into_tiles(reduced);
  ready_machine(m, reduced, memory + SUM_BYTES);
  const int size = m->used.itemsize[FIRST_OUTPUT];
  const int64_t parts = count_parts(reduced);
  cursor at;
  seek_tile(&at, kept, &m->used, 0);
  parted_sum all = {m, reduced, at.offset, memory + SUM_BYTES + machine_bytes(job)};
  for (int64_t left = kept->tiles; left > 0; left--, next_tile(&at, kept, &m->used)) {
    if (job->threads > 1 && parts > PARTS_PER_TASK)
      pc_fork(job, pc_divide_up(parts, PARTS_PER_TASK), sum_parts, &all);
    else
      for (int64_t part = 0; part < parts; part++)
        sum_part(m, &all, part, memory);
    halve(m->code, &(accumulator){all.parts, parts, size});
    copy_short(m->data[FIRST_OUTPUT] + at.offset[FIRST_OUTPUT], all.parts, size);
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
  return run >= SHORTEST_HALVED_RUN || count_elements(code, false) < FEWEST_KEPT_ELEMENTS;
}

static void run(const pc_job *job, const pc_window *window) {
  const expression *code = job->params;
  machine m;
  space kept, reduced;
  open_machine(&m, job, window, &kept, &reduced);
  if (!code->combine)
    map_tiles(&m, &kept, job->scratch);
  else if (tiles_lie_along_reduced_axes(code))
    reduce_along_tiles(job, &m, &kept, &reduced);
  else
    reduce_across_tiles(&m, &kept, &reduced, job->scratch);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const expression *code = job->params;
  needs->scratch = machine_bytes(job);
  if (!code->combine)
    return;
  needs->task_scratch = needs->scratch += SUM_BYTES;
  // However the axes merge, every other tile has at least this many elements.
  const int64_t tiles = 2 * count_elements(code, true) / (LONGEST_GATHERED_ROW + 1) + 1;
  needs->scratch += (tiles / TILES_PER_PART + 1 + 2 * BLOCK) * sizeof(double);
}

static const pc_field FIELDS[] = {
    PC_FIELD(expression, count),        PC_FIELD(expression, instructions),
    PC_FIELD(expression, registers),    PC_FIELD(expression, slots),
    PC_FIELD(expression, number_count), PC_VARYING_FIELD(expression, numbers),
    PC_FIELD(expression, number_types), PC_FIELD(expression, result),
    PC_FIELD(expression, has_place),    PC_FIELD(expression, ndim),
    PC_FIELD(expression, shape),        PC_FIELD(expression, reduced),
    PC_FIELD(expression, keeps_axes),   PC_FIELD(expression, combine),
    {0},
};

PC_KERNELS({"expression", run, NULL, FIELDS, sizeof(expression), prepare});
