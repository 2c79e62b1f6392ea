#include <fenv.h>
#include <stdlib.h>
#include <string.h>

#include "platform/memory.h"
#include "platform/threads.h"
#include "runtime/batch.h"
#include "runtime/ending.h"
#include "runtime/lagging.h"
#include "runtime/pass.h"
#include "runtime/pool.h"
#include "runtime/reach.h"
#include "runtime/scratch.h"
#include "runtime/strips.h"
#include "runtime/views.h"

// Asking takes Python's lock, so it waits for this much estimated work.
static const double NANOSECONDS_BETWEEN_INTERRUPTS = 10e6;

static const pc_view *shape_of(const pc_program *program, int slot) {
  return &program->slots[slot].view;
}

// A job whose arrays have shapes but no data, except for the operands of a run that has them.
static void make_dry_job(pc_job *job, const pc_program *program, const pc_pass *pass,
                         const pc_run *run) {
  *job = (pc_job){run->params + pass->params, pass->kernel->variant, .inputs = pass->inputs,
                  .outputs = pass->outputs,   .needs = &pass->needs, .threads = 1};
  for (int i = 0; i < pass->inputs; i++) {
    const bool is_given = run->operands && pass->in[i] < program->operand_count;
    job->in[i] = is_given ? run->operands[pass->in[i]] : shape_of(program, pass->in[i]);
  }
  for (int i = 0; i < pass->outputs; i++) {
    const bool is_given = run->operands && pass->out[i] < program->operand_count;
    job->out[i] = is_given ? run->operands[pass->out[i]] : shape_of(program, pass->out[i]);
  }
}

bool pc_prepare(pc_program *program, const char *params) {
  for (pc_pass *pass = program->passes; pass < program->passes + program->pass_count; pass++) {
    if (pass->kernel->prepare) {
      pc_job job;
      make_dry_job(&job, program, pass, &(pc_run){.params = params});
      pc_item item;
      pass->kernel->prepare(pc_job_of_item(&item, pass, &job), &pass->needs);
    }
    program->scratch = pc_max(program->scratch, pc_pass_scratch(pass));
  }
  if (program->stage_count == program->pass_count)
    return true;
  pc_box *wanted = calloc(program->slot_count, sizeof(pc_box));
  if (!wanted)
    return false;
  for (pc_stage *stage = program->stages; stage < program->stages + program->stage_count; stage++)
    if (stage->passes->has_ending)
      program->scratch = pc_max(program->scratch, pc_prepare_ending(stage));
    else if (stage->count > 1)
      program->scratch = pc_max(program->scratch, pc_prepare_strips(program, stage, wanted));
  free(wanted);
  return true;
}

static const double NANOSECONDS_PER_PACKED_BYTE = 0.3;

void pc_pack(const pc_program *program, int pass, const pc_run *run, void *packed) {
  pc_job job;
  make_dry_job(&job, program, &program->passes[pass], run);
  // A kernel may fork here, but its tasks get no scratch.
  const pc_needs needs = {.packed = job.needs->packed, .packing = job.needs->packing};
  job.needs = &needs, job.scratch = packed;
  job.threads = pc_threads_for(needs.packed * NANOSECONDS_PER_PACKED_BYTE);
  // What is packed outlives this thread's flush-to-zero.
  fenv_t mode;
  fegetenv(&mode);
  fesetenv(FE_DFL_ENV);
  pc_item item;
  program->passes[pass].kernel->pack(pc_job_of_item(&item, &program->passes[pass], &job), packed);
  fesetenv(&mode);
}

// The part of a pass's first output that lies behind a window of the program's.
static void follow_window(pc_window *result, const pc_program *program, const pc_pass *pass,
                          const pc_window *window) {
  pc_whole_window(result, shape_of(program, pass->out[0]));
  for (int axis = 0; window && axis < program->shared_axes; axis++) {
    result->start[axis] = window->start[axis];
    result->stop[axis] = window->stop[axis];
  }
}

static bool writes_output(const pc_program *program, const pc_pass *pass) {
  for (int i = 0; i < pass->outputs; i++)
    if (pass->out[i] < program->operand_count)
      return true;
  return false;
}

// The tables of one run, at the start of the caller's scratch.
typedef struct {
  const pc_view **views; // for each slot
  pc_view *temporaries;  // for each slot
  pc_box *wanted;        // for each slot
  pc_window *windows;    // for each pass
} frame;

static int64_t frame_size(const pc_program *program) {
  const int64_t slot = sizeof(pc_view *) + sizeof(pc_view) + sizeof(pc_box);
  return pc_round_up(program->slot_count * slot + program->pass_count * sizeof(pc_window),
                     PC_ALIGNMENT);
}

static frame open_frame(const pc_program *program, const pc_view *const *operands, char *memory) {
  frame run = {.views = (const pc_view **)memory};
  run.temporaries = (pc_view *)(run.views + program->slot_count);
  run.wanted = (pc_box *)(run.temporaries + program->slot_count);
  run.windows = (pc_window *)(run.wanted + program->slot_count);
  memcpy(run.views, operands, program->operand_count * sizeof(pc_view *));
  for (int slot = program->operand_count; slot < program->slot_count; slot++) {
    const pc_slot *own = &program->slots[slot];
    if (own->cut) {
      pc_locate_view(&run.temporaries[slot], own, run.views[own->base]);
    } else {
      run.temporaries[slot] = own->view;
      run.temporaries[slot].data = memory + frame_size(program) + own->offset;
    }
    run.views[slot] = &run.temporaries[slot];
  }
  return run;
}

static void find_windows(const pc_program *program, const frame *run, const pc_window *window) {
  memset(run->wanted, 0, program->slot_count * sizeof(pc_box));
  for (int index = program->pass_count - 1; index >= 0; index--) {
    const pc_pass *pass = &program->passes[index];
    pc_window *own = &run->windows[index];
    if (!window || writes_output(program, pass)) {
      follow_window(own, program, pass, window);
    } else {
      follow_window(own, program, pass, NULL);
      pc_fit_window(own, pc_box_to_make(program, pass, run->wanted));
    }
    if (window)
      pc_want_inputs(program, pass, pc_box_of(own), run->wanted);
  }
}

bool pc_find_windows(const pc_program *program, const pc_window *window, pc_window *windows) {
  const frame run = {.wanted =
                         (pc_box *)pc_thread_scratch((program->slot_count + 1) * sizeof(pc_box)),
                     .windows = windows};
  if (run.wanted)
    find_windows(program, &run, window);
  return run.wanted;
}

// A signal's handler may run other programs, which must not get this one's temporaries.
static bool is_interrupted(const pc_run *run) {
  const pc_arena in_use = pc_swap_thread_scratch((pc_arena){0});
  const bool interrupted = run->is_interrupted();
  pc_release(pc_swap_thread_scratch(in_use).data);
  return interrupted;
}

static pc_outcome execute_stages(const pc_program *program, const pc_run *run) {
  const int64_t shared = frame_size(program) + program->temporaries;
  char *memory = pc_thread_scratch(shared + program->scratch);
  if (!memory)
    return PC_NO_MEMORY;
  const frame tables = open_frame(program, run->operands, memory);
  find_windows(program, &tables, run->window);
  double unasked = 0;
  for (const pc_stage *stage = program->stages; stage < program->stages + program->stage_count;
       stage++) {
    if (unasked > NANOSECONDS_BETWEEN_INTERRUPTS) {
      if (is_interrupted(run))
        return PC_INTERRUPTED;
      unasked = 0;
    }
    for (int k = 0; k < stage->count; k++)
      unasked += stage->passes[k].cost;
    const int64_t index = stage->passes - program->passes;
    const int64_t start = run->stage_seconds ? pc_nanoseconds() : 0;
    if (stage->passes->has_ending) {
      pc_run_with_ending(program, stage, run, tables.views, tables.windows, memory + shared);
    } else if (stage->count > 1) {
      pc_run_strips(program, stage, run, tables.views, tables.windows, memory + shared);
    } else if (!run->window || !pc_box_is_empty(pc_box_of(&tables.windows[index]))) {
      pc_job job;
      pc_make_job(&job, program, index, run, tables.views);
      pc_run_pass(stage->passes, &job, &tables.windows[index], memory + shared);
    }
    if (run->stage_seconds)
      run->stage_seconds[stage - program->stages] = (pc_nanoseconds() - start) * 1e-9;
    if (pc_take_lack_of_extra())
      return PC_NO_EXTRA_MEMORY;
  }
  return PC_DONE;
}

pc_outcome pc_execute(const pc_program *program, const pc_run *run) {
  if (program->pass_count != 1 || program->slot_count != program->operand_count ||
      run->stage_seconds)
    return pc_run_lagging(program, run) ? PC_DONE : execute_stages(program, run);
  char *scratch = NULL;
  if (program->scratch && !(scratch = pc_thread_scratch(program->scratch)))
    return PC_NO_MEMORY;
  pc_job job;
  pc_window own;
  pc_make_job(&job, program, 0, run, run->operands);
  follow_window(&own, program, program->passes, run->window);
  pc_run_pass(program->passes, &job, &own, scratch);
  return pc_take_lack_of_extra() ? PC_NO_EXTRA_MEMORY : PC_DONE;
}
