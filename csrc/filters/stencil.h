// The stencil driver. It feeds a row function the source rows from top to bottom, with their
// borders, and keeps a ring of whatever the function made of the earlier ones.
#pragma once

#include "image.h"
#include "simd/simd.h"

enum { STENCIL_BLOCK = VECTOR_BYTES }; // a row function makes a multiple of this many elements

typedef struct {
  int64_t height, width; // anchored at half of each
  int64_t border, rounding;
  double border_value, divisor;
} stencil_params;

// Where the same piece lies in the rows that come next. These may be outside the arrays.
typedef struct {
  uintptr_t source, out[2];
} stencil_next;

// A piece of one source row.
typedef struct {
  const char *source; // holds count * step + (width - 1) * channels elements
  char *const *ring;  // `height` rows, oldest first; the last is the one to fill
  int64_t at;         // where the piece starts in them, in source elements
  int64_t plane;      // bytes between the planes of a ring row
  char *out[2];       // NULL unless this source row completes an output row
  int64_t count;      // of output elements
  int64_t channels, height, width;
  int64_t pushed; // how many rows came before this one
  char *totals;   // one more plane, which does not turn with the ring
  char *work;     // free for the function's own use
  const void *context;
  stencil_next next;
} stencil_row;

typedef struct {
  void (*function)(const stencil_row *row);
  int planes;    // of each ring row
  int ring_size; // bytes for each source element, in a plane
  int work_size; // and in `work`
  bool reuses; // the function reads the oldest ring row before it fills the newest, so they can be
               // one
  bool halves; // the step between output pixels is 2
} stencil;

extern const pc_field stencil_fields[] PC_SYMBOL(stencil_fields);

int64_t stencil_scratch(const pc_job *job, const stencil *filter) PC_SYMBOL(stencil_scratch);
void stencil_apply(const pc_job *job, const pc_window *window, const stencil *filter,
                   const void *context, char *scratch) PC_SYMBOL(stencil_apply);

// For a kernel whose variant is its stencil. The row function's context is the job.
void stencil_prepare(const pc_job *job, pc_needs *needs) PC_SYMBOL(stencil_prepare);
void stencil_run(const pc_job *job, const pc_window *window) PC_SYMBOL(stencil_run);

#define STENCIL_ROW(name) PC_FUNCTION(name, const stencil_row *restrict row)

#define STENCIL_KERNEL(name, ...)                                                                  \
  {#name,                                                                                          \
   stencil_run,                                                                                    \
   &(const stencil){name, __VA_ARGS__},                                                            \
   stencil_fields,                                                                                 \
   sizeof(stencil_params),                                                                         \
   stencil_prepare}

// Element i of the piece in ring row k, for elements of `size` bytes.
PC_INLINE char *ring_at(const stencil_row *row, int64_t k, int plane, int64_t i, int size) {
  return row->ring[k] + plane * row->plane + (row->at + i) * size;
}

// A row function's arithmetic hides the wait for the next rows, if it asks for them as it goes.
PC_INLINE void fetch(uintptr_t next, int64_t offset, int bytes) {
  for (int line = 0; line < bytes; line += 64)
    __builtin_prefetch((const void *)(next + offset + line), 0, 2);
}
