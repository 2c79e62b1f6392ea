#include <fenv.h>
#include <string.h>

#include "runtime/pass.h"
#include "runtime/reach.h"
#include "runtime/scratch.h"
#include "runtime/strips.h"

static const pc_view *shape_of(const pc_program *program, int slot) {
  return &program->slots[slot].view;
}

// A job whose temporaries, and all operands unless given, have shapes but no data.
static void make_dry_job(pc_job *job, const pc_program *program, const pc_pass *pass,
                         const pc_view *const *operands) {
  const pc_view *views[program->slot_count];
  for (int slot = 0; slot < program->slot_count; slot++)
    views[slot] =
        operands && slot < program->operand_count ? operands[slot] : shape_of(program, slot);
  pc_make_job(job, pass, views, NULL);
}

void pc_prepare(pc_program *program) {
  for (pc_pass *pass = program->passes; pass < program->passes + program->pass_count; pass++) {
    if (pass->kernel->prepare) {
      pc_job job;
      make_dry_job(&job, program, pass, NULL);
      pass->kernel->prepare(&job, &pass->needs);
    }
    program->scratch = pc_max(program->scratch, pc_pass_scratch(pass));
  }
  for (pc_stage *stage = program->stages; stage < program->stages + program->stage_count; stage++)
    if (stage->count > 1)
      program->scratch = pc_max(program->scratch, pc_prepare_strips(program, stage));
}

void pc_pack(const pc_program *program, int pass, const pc_view *const *operands, void *packed) {
  pc_job job;
  make_dry_job(&job, program, &program->passes[pass], operands);
  // What is packed outlives this thread's flush-to-zero.
  fenv_t mode;
  fegetenv(&mode);
  fesetenv(FE_DFL_ENV);
  program->passes[pass].kernel->pack(&job, packed);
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
    run.temporaries[slot] = *shape_of(program, slot);
    run.temporaries[slot].data = memory + frame_size(program) + program->slots[slot].offset;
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

static bool execute_passes(const pc_program *program, const pc_view *const *operands,
                           const void *const *packed, const pc_window *window) {
  const int64_t shared = frame_size(program) + program->temporaries;
  char *memory = pc_thread_scratch(shared + program->scratch);
  if (!memory)
    return false;
  const frame run = open_frame(program, operands, memory);
  find_windows(program, &run, window);
  for (const pc_stage *stage = program->stages; stage < program->stages + program->stage_count;
       stage++) {
    const int64_t index = stage->passes - program->passes;
    if (stage->count > 1) {
      pc_run_strips(program, stage, run.views, run.windows, packed, memory + shared);
    } else if (!window || !pc_box_is_empty(pc_box_of(&run.windows[index]))) {
      pc_job job;
      pc_make_job(&job, stage->passes, run.views, packed ? packed[index] : NULL);
      pc_run_pass(stage->passes, &job, &run.windows[index], memory + shared);
    }
  }
  return true;
}

bool pc_execute(const pc_program *program, const pc_view *const *operands,
                const void *const *packed, const pc_window *window) {
  if (program->pass_count != 1 || program->slot_count != program->operand_count)
    return execute_passes(program, operands, packed, window);
  char *scratch = NULL;
  if (program->scratch && !(scratch = pc_thread_scratch(program->scratch)))
    return false;
  pc_job job;
  pc_window own;
  pc_make_job(&job, program->passes, operands, packed ? packed[0] : NULL);
  follow_window(&own, program, program->passes, window);
  pc_run_pass(program->passes, &job, &own, scratch);
  return true;
}
