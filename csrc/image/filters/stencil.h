// The stencil driver. It feeds a filter the source rows from top to bottom, with their borders, and
// keeps whatever the filter made of the earlier ones. Pixels may have any size. A constant border
// is the job's last input: one pixel of the image's type.
#pragma once

#include "image/image.h"
#include "simd/simd.h"

enum {
  STENCIL_BLOCK = VECTOR_BYTES, // a filter makes a multiple of this many pixels
  STENCIL_BAND = 16,            // and at most this many rows at a time
};

typedef struct {
  int64_t height, width; // anchored at half of each
  int64_t border, rounding;
  double divisor;
  double offset; // the level of a threshold that is merged into the filter
} stencil_params;

// The same columns of several rows. Each output row takes in one more source row, or two if the
// filter halves. The rows that only fill the filter's state, above the window, write their results
// to a dummy.
typedef struct {
  const char *const *sources; // each holds count * step + (width - 1) * channels elements
  char *out[2];
  int64_t out_stride[2];
  int64_t rows, count; // of output elements
  int64_t channels, height, width;
  int64_t pushed; // how many rows came before these
  char *state;    // what the filter keeps from one band to the next
  // Bytes to the place that is worth fetching now, which may be outside the arrays.
  int64_t source_ahead, out_ahead[2];
  const void *context;
} stencil_band;

// A piece of one source row.
typedef struct {
  const char *source; // holds count + (width - 1) * channels elements
  char *const *ring;  // `height` rows, oldest first; the last is the one to fill
  int64_t at;         // where the piece starts in them, in elements
  char *out;          // NULL unless this source row completes an output row
  int64_t count;      // of output elements
  int64_t channels, height, width;
  int64_t pushed; // how many rows came before this one
  char *totals;   // one more row, which does not turn with the ring
  char *work;     // free for the function's own use
  const void *context;
  uintptr_t next_source, next_out; // the same piece of the next row, maybe outside the arrays
} stencil_row;

typedef struct two_pass_band two_pass_band;
typedef struct two_pass_line two_pass_line;

// Tap k of a separable filter for one of its outputs, down (axis 0) or across.
typedef double separable_tap(const pc_job *job, int output, int axis, int64_t k);

// A small filter takes bands. A large one takes rows, or two passes (two_pass.h).
typedef struct {
  void (*band)(const stencil_band *band);
  int state_size; // bytes for each output element
  int side;       // the only height and width that it serves, or 0
  bool halves;    // the step between output pixels is 2
  void (*row)(const stencil_row *row);
  int ring_size, work_size; // bytes for each element
  void (*down)(const two_pass_band *band);
  void (*across)(const two_pass_line *line);
  separable_tap *tap; // of a filter of floats whose sums may overflow (wide.h)
  // If they are set, the driver widens the source to this type, and narrows the results from that.
  pc_dtype reads, writes;
} stencil;

#define BY_BANDS(function, ...) {.band = function, __VA_ARGS__}
#define BY_ROWS(function, ...) {.row = function, __VA_ARGS__}
#define IN_LANES(lanes) .reads = lanes, .writes = lanes

extern const pc_field stencil_fields[] PC_SYMBOL(stencil_fields);

int64_t stencil_scratch(const pc_job *job, const stencil *filter) PC_SYMBOL(stencil_scratch);
void stencil_apply(const pc_job *job, const pc_window *window, const stencil *filter,
                   const void *context, char *scratch) PC_SYMBOL(stencil_apply);

// For a kernel whose variant lists stencils: it takes the first that serves the size. The
// filter's context is the job.
void stencil_prepare(const pc_job *job, pc_needs *needs) PC_SYMBOL(stencil_prepare);
void stencil_run(const pc_job *job, const pc_window *window) PC_SYMBOL(stencil_run);

#define BAND_FILTER(name) PC_FUNCTION(name, const stencil_band *restrict band)
#define ROW_FILTER(name) PC_FUNCTION(name, const stencil_row *restrict row)

#define STENCIL_KERNEL(name, ...)                                                                  \
  {#name,                                                                                          \
   stencil_run,                                                                                    \
   (const stencil[]){__VA_ARGS__},                                                                 \
   stencil_fields,                                                                                 \
   sizeof(stencil_params),                                                                         \
   stencil_prepare}

// A kernel that is one band filter.
#define BAND_KERNEL(name, ...) STENCIL_KERNEL(name, BY_BANDS(name, __VA_ARGS__))

PC_INLINE void *take_scratch(char **scratch, int64_t bytes) {
  *scratch += bytes;
  return *scratch - bytes;
}

// Element i of the piece in ring row k, for elements of `size` bytes.
PC_INLINE char *ring_at(const stencil_row *row, int64_t k, int64_t i, int size) {
  return row->ring[k] + (row->at + i) * size;
}

// Prefetches `bytes` at `next + offset`. A filter calls it as it goes, so that its arithmetic hides
// the wait for the next rows.
PC_INLINE void fetch(uintptr_t next, int64_t offset, int bytes) {
  for (int line = 0; line < bytes; line += 64)
    __builtin_prefetch((const void *)(next + offset + line), 0, 2);
}

// Walks i over at least `step` elements. The last step overlaps the one before it.
#define OVERLAPPING_STEPS(i, count, step)                                                          \
  for (int64_t i = 0, i##_last = (count) - (step); i <= i##_last;                                  \
       i = i < i##_last ? pc_min(i + (step), i##_last) : INT64_MAX)
