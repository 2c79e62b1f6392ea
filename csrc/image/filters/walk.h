// How a small filter takes a band: down one column of vectors after another, so that what it made
// of the rows above stays in registers.
#pragma once

#include "image/filters/lanes.h"

enum { MOST_KEPT = 16, MOST_RESULTS = 4 };

// One step down a column.
typedef struct {
  const char *source, *second; // the second row is for filters that halve
  int64_t channels, row, column;
  char *out[2];
  vint kept[MOST_KEPT];
  vint results[MOST_RESULTS]; // the first output's, then the second's
} walker;

// What one step reads, keeps and makes.
typedef struct {
  int elements;     // of a column's output rows
  int source_bytes; // from one column to the next
  int kept;         // vectors
  int vectors;      // of results, for each output
  int outputs;
  bool halves;     // it reads two source rows
  bool long_steps; // so much work that unrolling the loop over rows gains nothing
} column;

// The shape of a step that makes one vector of bytes from one vector of bytes.
PC_INLINE column byte_column(int kept, bool long_steps) {
  return (column){VECTOR_BYTES, VECTOR_BYTES, kept,
                  .vectors = 1, .outputs = 1, .long_steps = long_steps};
}

// The same for `vectors` of any lanes, each of which keeps `kept`.
PC_INLINE column lanes_column(pc_dtype lanes, int vectors, int kept) {
  return (column){vectors * VECTOR_BYTES / lane_size(lanes), vectors * VECTOR_BYTES, vectors * kept,
                  vectors, .outputs = 1};
}

// Updates `kept` and sets `results`. It must be PC_INLINE, for the walker to stay in registers.
typedef void column_step(walker *at, const void *context);

#if defined(PC_AVX512) || defined(PC_NEON)
enum { REGISTERS = 32 };
#else
enum { REGISTERS = 16 };
#endif

// Narrow vectors go in pairs where the registers allow it. That halves a step's overhead, and
// stores that follow each other into one cache line are merged.
PC_INLINE int vectors_keeping(int kept) { return VECTOR_BYTES < 64 && kept <= 4 ? 2 : 1; }

// A loop that is fully unrolled. That needs a constant count, which it has only where PC_INLINE is
// forced.
#if defined(PC_SCALAR) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNROLLED(index, count) for (int index = 0; index < (count); index++)
#else
#define UNROLLED(index, count)                                                                     \
  _Pragma("GCC unroll 16") for (int index = 0; index < (count); index++)
#endif

PC_INLINE void start_column(const stencil_band *band, column shape, walker *at) {
  const char *state = band->state + at->column * shape.kept * VECTOR_BYTES;
  UNROLLED (k, shape.kept)
    at->kept[k] = band->pushed ? v_load(state + k * VECTOR_BYTES) : v_zero();
  UNROLLED (k, shape.outputs)
    at->out[k] = band->out[k] + at->column * shape.vectors * VECTOR_BYTES;
  at->row = 0;
}

PC_INLINE void take_step(const stencil_band *band, column shape, walker *at, column_step *step,
                         const void *context) {
  at->source = band->sources[at->row << shape.halves] + at->column * shape.source_bytes;
  fetch((uintptr_t)at->source, band->source_ahead, shape.source_bytes);
  if (shape.halves) {
    at->second = band->sources[2 * at->row + 1] + at->column * shape.source_bytes;
    fetch((uintptr_t)at->second, band->source_ahead, shape.source_bytes);
  }
  step(at, context);
  UNROLLED (k, shape.outputs) {
    fetch((uintptr_t)at->out[k], band->out_ahead[k], shape.vectors * VECTOR_BYTES);
    UNROLLED (v, shape.vectors)
      v_store(at->out[k] + v * VECTOR_BYTES, at->results[k * shape.vectors + v]);
    at->out[k] += band->out_stride[k];
  }
  at->row++;
}

PC_INLINE void end_column(const stencil_band *band, column shape, const walker *at) {
  UNROLLED (k, shape.kept)
    v_store(band->state + (at->column * shape.kept + k) * VECTOR_BYTES, at->kept[k]);
}

// Calls `step` for each row of each column. Steps go in twos, so that kept vectors can swap
// registers without moves.
PC_INLINE void walk(const stencil_band *given, column shape, column_step *step,
                    const void *context) {
  const stencil_band band = *given; // a copy, which no store of results can change
  walker at;
  at.channels = band.channels;
  for (at.column = 0; at.column * shape.elements < band.count; at.column++) {
    start_column(&band, shape, &at);
    while (at.row + 1 < band.rows && !shape.long_steps) {
      take_step(&band, shape, &at, step, context);
      take_step(&band, shape, &at, step, context);
    }
    while (at.row < band.rows)
      take_step(&band, shape, &at, step, context);
    end_column(&band, shape, &at);
  }
}

// The part of a band from output element `start`, with its results sent to the rows of `work`.
// `source_size` and `state_size` are bytes for each output element.
PC_INLINE stencil_band into_work(const stencil_band *band, const char *sources[], int64_t start,
                                 int step, int source_size, int state_size, char *work,
                                 int64_t stride) {
  stencil_band part = *band;
  for (int64_t r = 0; r < step * band->rows; r++)
    sources[r] = band->sources[r] + start * source_size;
  part.sources = sources;
  part.state += start * state_size;
  part.out[0] = work, part.out_stride[0] = stride, part.out_ahead[0] = 0;
  return part;
}

// Lists the last `size` values, oldest first, and keeps all but that one.
PC_INLINE void remember(vint line[], vint kept[], int size, vint newest) {
  for (int k = 0; k < size; k++)
    line[k] = k < size - 1 ? kept[k] : newest;
  for (int k = 0; k < size - 1; k++)
    kept[k] = line[k + 1];
}

// Adding each value to the one before, `times` over, weighs a column by binomial coefficients.
PC_INLINE vint add_neighbours(pc_dtype lanes, vint kept[], int times, vint value) {
  for (int k = 0; k < times; k++) {
    const vint before = kept[k];
    kept[k] = value;
    value = lanes_add(lanes, value, before);
  }
  return value;
}
