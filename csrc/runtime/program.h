// A program, with its kernels looked up for one ISA. Passes name their arrays by slot: a run's
// operands come first, then the temporaries, and then the views, each after its base.
#pragma once

#include "kernel.h"

enum { PC_MOST_ENDINGS = 4 }; // passes in the ending of one

// Output index i reads `size` indices from (i * step + offset) / per. Size 0 reads the whole axis.
typedef struct {
  int64_t size, step, offset, per;
  bool reflects; // whether an index beyond an edge may stand for any but the nearest inside
} pc_span;

typedef struct {
  const pc_kernel *kernel;
  int64_t params; // where they start among the run's
  int inputs, outputs;
  int in[PC_MAX_OPERANDS], out[PC_MAX_OPERANDS];
  pc_span reach[PC_MAX_OPERANDS][2]; // for each input, along rows and columns
  int64_t steps[PC_MAX_DIMS];        // where the window may be cut
  double cost;                       // nanoseconds on one core for the whole window
  bool forks;
  int batched_inputs;     // a bit for each; if any, the kernel runs on each item of them and the
                          // outputs
  bool in_strips;         // its outputs exist only as strips, in each thread's scratch
  int64_t strip_rows;     // the most that one of those holds
  bool has_ending;        // the next pass runs on each block that this one finishes
  int64_t ending_scratch; // where it starts in a task's, after the kernel's own
  pc_needs needs;
} pc_pass;

// One pass, one with its ending, or several that are fused in strips.
typedef struct {
  pc_pass *passes;
  int count;
  int64_t strips;
  int64_t kernel_scratch; // where it starts, after the strips
} pc_stage;

// Which elements of its base a view has.
typedef struct {
  int64_t reshapes;            // all, in their order; the rest is then unused
  int8_t axes[PC_MAX_DIMS];    // for each of its axes, the base's that it walks along, or -1
  int64_t steps[PC_MAX_DIMS];  // for each of its axes
  int64_t starts[PC_MAX_DIMS]; // for each of the base's
} pc_cut;

typedef struct {
  pc_view view;        // dense, and without data
  int64_t offset;      // of a temporary in the run's shared memory, or of a strip in scratch
  const pc_pass *copy; // that hands a strip on to an output, if any; set by pc_prepare
  const pc_cut *cut;   // NULL unless it is a view
  int base;            // of a view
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

// All that differs between runs of a program.
typedef struct {
  const pc_view *const *operands;
  const char *params;          // of all passes
  const void *const *packed;   // one for each pass, or NULL
  const pc_window *window;     // a legal one of the first output, or NULL for all of it
  int (*is_interrupted)(void); // asked between long stages, on the calling thread
  double *stage_seconds;       // gets each stage's time, unless it is NULL
} pc_run;

typedef enum { PC_DONE, PC_NO_MEMORY, PC_NO_EXTRA_MEMORY, PC_INTERRUPTED } pc_outcome;

// Asks each kernel what it needs, and lays out the strips. False if memory ran out.
bool pc_prepare(pc_program *program, const char *params);

// Lets a pass pack its constant inputs.
void pc_pack(const pc_program *program, int pass, const pc_run *run, void *packed);

// Sets the part that each pass must make, for another back end. False if memory ran out.
bool pc_find_windows(const pc_program *program, const pc_window *window, pc_window *windows);

// If memory runs out, nothing is written; if extra memory does, nothing by that pass or later.
pc_outcome pc_execute(const pc_program *program, const pc_run *run);

// Sets a view's strides, given its shape and its base's strides. Returns its offset in bytes.
int64_t pc_cut_strides(pc_view *view, const pc_cut *cut, const pc_view *base);
