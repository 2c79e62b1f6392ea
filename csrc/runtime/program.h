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
  pc_needs needs;
} pc_pass;

typedef struct {
  pc_view view;   // dense, and without data
  int64_t offset; // of a temporary, in the run's shared memory
} pc_slot;

typedef struct {
  pc_pass *passes;
  pc_slot *slots;
  int pass_count, slot_count, operand_count;
  int shared_axes;     // the leading axes that all outputs have in common
  int64_t temporaries; // bytes that the threads of a run share
  int64_t scratch;     // bytes for each thread; set by pc_prepare
} pc_program;

// Asks each kernel what it needs.
void pc_prepare(pc_program *program);

// Lets a pass pack its constant inputs.
void pc_pack(const pc_program *program, int pass, const pc_view *const *operands, void *packed);

// Runs a legal window of the first output, or all of it if NULL. `packed` has one entry for each
// pass, or is NULL. False if memory ran out; nothing is written then.
bool pc_execute(const pc_program *program, const pc_view *const *operands,
                const void *const *packed, const pc_window *window);
