#include "runtime/lagging.h"

#include <string.h>

#include "runtime/crowding.h"
#include "runtime/pass.h"
#include "runtime/pool.h"
#include "runtime/scratch.h"
#include "runtime/tapering.h"

// A band makes its strips in two buffers in turn. Its neighbours read the output's rows at its two
// ends, so what it has made for those is held until all bands are done.
enum { STRIP_BYTES = 64 << 10, BANDS_PER_THREAD = 4, MOST_SLOTS = 64 };
enum { FEWEST_STRIPS = 3 }; // that a band has room for, with its ends

typedef struct {
  const pc_view *temporary;
  pc_job make, copy; // which lack the temporary
  const pc_kernel *maker, *copier;
  int64_t ways, each;           // threads that the bands are cut for, and bands for each
  int64_t strip_rows, end_rows; // a strip has up to twice as many
  int64_t strip_size, end_size; // of their buffers
  char *ends;
} work;

typedef struct {
  int64_t start, stop;
  char *buffer;
} strip;

typedef struct {
  intptr_t low, high;
} extent;

static extent first_row_of(const pc_view *view) {
  extent row = {(intptr_t)view->data, (intptr_t)view->data + view->itemsize};
  for (int axis = 1; axis < view->ndim; axis++) {
    const int64_t across = (view->shape[axis] - 1) * view->stride[axis];
    *(across < 0 ? &row.low : &row.high) += across;
  }
  return row;
}

static extent all_of(const pc_view *view) {
  extent all = first_row_of(view);
  const int64_t down = view->ndim ? (view->shape[0] - 1) * view->stride[0] : 0;
  *(down < 0 ? &all.low : &all.high) += down;
  return all;
}

// How many rows apart a row of the result and the output's rows that it reads may be.
static int64_t rows_apart(const pc_view *in, pc_span rows, const pc_view *out) {
  const extent read = all_of(in), written = all_of(out);
  if (read.high <= written.low || written.high <= read.low)
    return 0;
  const bool is_by_row = rows.size == 1 && rows.step == 1 && rows.per == 1 && !rows.offset;
  if (!is_by_row || !in->ndim || in->stride[0] != out->stride[0])
    return out->shape[0];
  const extent ours = first_row_of(in), theirs = first_row_of(out);
  const int64_t bytes = pc_max(ours.high - theirs.low, theirs.high - ours.low);
  return (bytes - 1) / pc_max(out->stride[0], -out->stride[0]);
}

static bool is_pass_and_copy(const pc_program *program) {
  if (program->pass_count != 2 || program->stage_count != 2 || program->slot_count > MOST_SLOTS)
    return false;
  const pc_pass *make = &program->passes[0], *copy = &program->passes[1];
  return program->slot_count == program->operand_count + 1 && make->outputs == 1 &&
         make->out[0] == program->operand_count && copy->in[0] == make->out[0] && !make->forks &&
         make->steps[0] == 1 && !strcmp(copy->kernel->name, "copy");
}

static void run_on_strip(const work *all, strip rows, bool copies, void *scratch) {
  if (rows.start == rows.stop)
    return;
  pc_window window;
  pc_whole_window(&window, all->temporary);
  window.start[0] = rows.start, window.stop[0] = rows.stop;
  pc_view buffer = *all->temporary;
  buffer.first_row = rows.start, buffer.data = rows.buffer;
  pc_job job = copies ? all->copy : all->make;
  *(copies ? job.in : job.out) = &buffer;
  job.scratch = (char *)scratch + 2 * all->strip_size;
  (copies ? all->copier : all->maker)->run(&job, &window);
}

static strip end_of(const work *all, int64_t band, bool is_last) {
  const int64_t height = all->temporary->shape[0];
  const int64_t start =
      pc_tapered_share(height, band + is_last, all->ways, all->each) - is_last * all->end_rows;
  return (strip){start, start + all->end_rows, all->ends + (2 * band + is_last) * all->end_size};
}

static void run_band(void *context, int64_t band, void *scratch) {
  const work *all = context;
  const strip first = end_of(all, band, false), last = end_of(all, band, true);
  const int64_t rows = last.start - first.stop, strips = rows / all->strip_rows;
  run_on_strip(all, first, false, scratch);
  strip before = {first.stop, first.stop};
  for (int64_t k = 0; k <= strips; k++) {
    const strip own = k == strips ? last
                                  : (strip){before.stop, first.stop + pc_share(rows, k + 1, strips),
                                            (char *)scratch + k % 2 * all->strip_size};
    run_on_strip(all, own, false, scratch);
    run_on_strip(all, before, true, scratch);
    before = own;
  }
}

static void finish_band(void *context, int64_t band, void *scratch) {
  run_on_strip(context, end_of(context, band, false), true, scratch);
  run_on_strip(context, end_of(context, band, true), true, scratch);
}

// False if the bands would be too short.
static bool count_bands(work *all, int threads) {
  const int64_t height = all->temporary->shape[0];
  const int64_t most = height / (FEWEST_STRIPS * all->strip_rows);
  if (most < threads)
    return false;
  all->ways = threads, all->each = threads > 1 ? BANDS_PER_THREAD : 1;
  while (pc_tapered_parts(threads, all->each) > most)
    all->each--;
  return true;
}

// A job with its operands. The temporary's slot has no view.
static pc_job job_of(const pc_program *program, int index, const pc_run *run) {
  const pc_view *views[MOST_SLOTS];
  memcpy(views, run->operands, program->operand_count * sizeof(pc_view *));
  views[program->operand_count] = NULL;
  pc_job job;
  pc_make_job(&job, program, index, run, views);
  return job;
}

bool pc_run_lagging(const pc_program *program, const pc_run *run) {
  if (run->window || !is_pass_and_copy(program) || program->temporaries < 2 * STRIP_BYTES)
    return false;
  const pc_pass *make = &program->passes[0];
  work all = {&program->slots[make->out[0]].view, job_of(program, 0, run), job_of(program, 1, run),
              make->kernel, program->passes[1].kernel};
  const int64_t height = all.temporary->shape[0], row_size = all.temporary->stride[0];
  for (int i = 0; i < make->inputs && height > 1; i++)
    all.end_rows =
        pc_max(all.end_rows, rows_apart(all.make.in[i], make->reach[i][0], all.copy.out[0]));
  all.strip_rows = pc_max(pc_max(STRIP_BYTES / row_size, 1), all.end_rows);
  const int threads = pc_threads_for(make->cost);
  if (!count_bands(&all, pc_threads_worth_a_halo(threads)))
    return false;
  all.strip_size = pc_round_up(2 * all.strip_rows * row_size, PC_ALIGNMENT);
  all.end_size = pc_round_up(all.end_rows * row_size, PC_ALIGNMENT);
  const int64_t bands = all.ways * all.each, shared = 2 * bands * all.end_size;
  const int64_t own = 2 * all.strip_size + program->scratch;
  if (!(all.ends = pc_thread_scratch(shared + own)))
    return false;
  pc_pool_run(threads, bands, run_band, &all, all.ends + shared, own);
  if (all.end_rows)
    pc_pool_run(threads, bands, finish_band, &all, all.ends + shared, own);
  return true;
}
