#include "runtime/lagging.h"

#include <string.h>

#include "runtime/pass.h"
#include "runtime/pool.h"
#include "runtime/scratch.h"

// A band holds its first strip, and two others in turn. Its neighbours read the output's rows under
// its first and its last strip, so those two are copied after all bands are done.
enum { STRIP_BYTES = 64 << 10, BUFFERS = 3, FEWEST_STRIPS = 4 }; // for each band
enum { MOST_SLOTS = 64 };

typedef struct {
  const pc_view *temporary;
  pc_job make, copy; // which lack the temporary
  const pc_kernel *maker, *copier;
  int64_t bands, strips; // the latter in each band
  char *buffers;
  int64_t buffer_size;
} work;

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

static void run_on_strip(const work *all, int64_t band, int64_t strip, bool copies, void *scratch) {
  const int64_t height = all->temporary->shape[0], count = all->bands * all->strips;
  pc_window window;
  pc_whole_window(&window, all->temporary);
  window.start[0] = pc_share(height, band * all->strips + strip, count);
  window.stop[0] = pc_share(height, band * all->strips + strip + 1, count);
  pc_view buffer = *all->temporary;
  buffer.first_row = window.start[0];
  buffer.data = all->buffers + (band * BUFFERS + (strip ? 1 + strip % 2 : 0)) * all->buffer_size;
  pc_job job = copies ? all->copy : all->make;
  *(copies ? job.in : job.out) = &buffer;
  job.scratch = scratch;
  (copies ? all->copier : all->maker)->run(&job, &window);
}

static void run_band(void *context, int64_t band, void *scratch) {
  const work *all = context;
  for (int64_t strip = 0; strip < all->strips; strip++) {
    run_on_strip(all, band, strip, false, scratch);
    if (strip > 1)
      run_on_strip(all, band, strip - 1, true, scratch);
  }
}

static void finish_band(void *context, int64_t band, void *scratch) {
  const work *all = context;
  run_on_strip(all, band, 0, true, scratch);
  run_on_strip(all, band, all->strips - 1, true, scratch);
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
  int64_t rows = pc_max(STRIP_BYTES / row_size, 1);
  for (int i = 0; i < make->inputs && height > 1; i++)
    rows = pc_max(rows, rows_apart(all.make.in[i], make->reach[i][0], all.copy.out[0]));
  const int threads = pc_threads_for(make->cost);
  if (height / rows < threads * FEWEST_STRIPS)
    return false;
  all.bands = threads, all.strips = height / rows / threads;
  all.buffer_size = pc_divide_up(height, all.bands * all.strips) * row_size;
  all.buffer_size = pc_round_up(all.buffer_size, PC_ALIGNMENT);
  const int64_t size = all.bands * BUFFERS * all.buffer_size;
  if (!(all.buffers = pc_thread_scratch(size + program->scratch)))
    return false;
  pc_pool_run(threads, all.bands, run_band, &all, all.buffers + size, program->scratch);
  pc_pool_run(threads, all.bands, finish_band, &all, all.buffers + size, program->scratch);
  return true;
}
