// A plan, with its kernels looked up for one ISA. Passes name their operands by slot: the
// caller's arrays come first, and temporaries follow.
#pragma once

#include "kernel.h"

// Output index i reads `size` indices from (i * step + offset) / per. Size 0 reads the whole axis.
typedef struct {
  int64_t size, step, offset, per;
} pc_span;

typedef struct {
  const pc_kernel *kernel;
  void *params;
  int inputs, outputs;
  int in[PC_MAX_OPERANDS], out[PC_MAX_OPERANDS];
  pc_span reach[PC_MAX_OPERANDS][2]; // for each input, along rows and columns
  int64_t steps[PC_MAX_DIMS];        // where the window may be cut
  double cost;                       // nanoseconds on one core for the whole window
  bool forks;
  bool in_strips;     // its outputs exist only as strips, in each thread's scratch
  int64_t strip_rows; // the most that one of those holds
  pc_needs needs;
} pc_pass;

// One pass, or several that are fused.
typedef struct {
  pc_pass *passes;
  int count;
  int64_t strips;
  int64_t kernel_scratch; // where it starts, after the strips
} pc_stage;

typedef struct {
  pc_view view;        // dense, and without data
  int64_t offset;      // of a temporary in the run's shared memory, or of a strip in scratch
  const pc_pass *copy; // that hands a strip on to an output, if any; set by pc_prepare
} pc_slot;

typedef struct {
  pc_pass *passes;
  pc_slot *slots;
  pc_stage *stages;
  int pass_count, stage_count, slot_count, operand_count;
  int shared_axes;     // the leading axes that all outputs have in common
  int64_t temporaries; // bytes that the threads of a run share
  int64_t scratch;     // bytes for each thread; set by pc_prepare
} pc_program;

// Asks each kernel what it needs, and lays out the strips.
void pc_prepare(pc_program *program);

// Lets a pass pack its constant inputs.
void pc_pack(const pc_program *program, int pass, const pc_view *const *operands, void *packed);

// Sets the part that each pass must make, for another back end. False if memory ran out.
bool pc_find_windows(const pc_program *program, const pc_window *window, pc_window *windows);

// Runs a legal window of the first output, or all of it if NULL. `packed` has one entry for each
// pass, or is NULL. False if memory ran out; nothing is written then.
bool pc_execute(const pc_program *program, const pc_view *const *operands,
                const void *const *packed, const pc_window *window);
