// The driver for large separable filters that may go down the columns first. Neighbouring output
// rows then share the loads of their source rows, and little or nothing is kept from one band to
// the next.
#pragma once

#include "image/filters/stencil.h"

enum {
  // A band starts at a multiple of this row, so that the order of a sum never depends on a window.
  TWO_PASS_ROWS = 8,
  DOWN_BYTES = 4 * VECTOR_BYTES,   // the least that `down` gets
  ACROSS_BYTES = 4 * VECTOR_BYTES, // and `across`
};

// `down` makes TWO_PASS_ROWS rows of `work` from `bytes` of each of height + TWO_PASS_ROWS - 1
// `rows`. With a `work_size`, its elements are twice as wide as theirs.
struct two_pass_band {
  const pc_job *job;
  const char *const *rows;
  char *work;
  int64_t stride, bytes, height;
  char *state;    // one more row; with a `state_size`, it stays for the band below
  bool continues; // the band above has left its state
};

struct two_pass_line {
  const pc_job *job;
  const char *source; // a result of `down`, with its borders
  char *spare;        // as long
  char *out;
  int64_t bytes, pixel, width; // of the output, of a pixel of `source`, and of the filter in pixels
  uintptr_t next_source, next_out; // the same place in the next band, maybe outside the arrays
};

int64_t two_pass_scratch(const pc_job *job, const stencil *filter) PC_SYMBOL(two_pass_scratch);
void two_pass_apply(const pc_job *job, const pc_window *window, const stencil *filter)
    PC_SYMBOL(two_pass_apply);

#define DOWN_FILTER(name) PC_FUNCTION(name, const two_pass_band *restrict band)
#define ACROSS_FILTER(name) PC_FUNCTION(name, const two_pass_line *restrict line)
#define BY_TWO_PASSES(name, ...) {.down = name##_down, .across = name##_across, __VA_ARGS__}
