// The element-wise driver. It broadcasts, merges axes, converts operands to and from the types
// that a row function works in, and pads tails, so that a row function is one plain loop.
#pragma once

#include "rounding.h"
#include "simd/simd.h"

enum {
  MAP_INPUTS = 3,
  MAP_BLOCK = VECTOR_BYTES, // a row function gets a positive multiple of this many elements
};

typedef struct {
  int64_t wrap;
  int64_t rounding;
  int64_t shift;
  double scale, offset;
} map_params;

typedef struct {
  const char *in[MAP_INPUTS];
  int64_t moves[MAP_INPUTS]; // all ones, or 0 for an input that is one block of equal elements
  char *out, *end;
  const map_params *params;
  pc_dtype from, to;
  bool streams;      // `out` is aligned, and too large to keep in the cache
  const void *table; // the variant's
} map_row;

typedef struct {
  void (*function)(const map_row *row);
  pc_dtype from, to;
  bool unscaled; // the function leaves the scale to the conversion of its results
  const void *table;
} map_variant;

extern const pc_field map_fields[] PC_SYMBOL(map_fields);

void map_run(const pc_job *job, const pc_window *window) PC_SYMBOL(map_run);

// For a kernel that picks its variant as it runs.
void map_as(const pc_job *job, const pc_window *window, const map_variant *variant)
    PC_SYMBOL(map_as);

// x * scale + offset between any two types.
void convert_row(const map_row *row) PC_SYMBOL(convert_row);

#define MAP_ROW(name) PC_FUNCTION(name, const map_row *row)

#define MAP_KERNEL(name, ...)                                                                      \
  {#name, map_run, &(const map_variant){name, __VA_ARGS__}, map_fields, sizeof(map_params)}

#define MAP_KERNELS_FOR_EACH_TYPE(name)                                                            \
  MAP_KERNEL(name##_u8, PC_U8, PC_U8), MAP_KERNEL(name##_u16, PC_U16, PC_U16),                     \
      MAP_KERNEL(name##_i16, PC_I16, PC_I16), MAP_KERNEL(name##_i32, PC_I32, PC_I32),              \
      MAP_KERNEL(name##_f32, PC_F32, PC_F32), MAP_KERNEL(name##_f64, PC_F64, PC_F64)

// Field by field: a copy of the whole would wait for the caller's stores to reach the cache.
PC_INLINE map_row map_start(const map_row *row) {
  return (map_row){{row->in[0], row->in[1], row->in[2]},
                   {row->moves[0], row->moves[1], row->moves[2]},
                   row->out,
                   row->end,
                   .streams = row->streams};
}

PC_INLINE void map_advance(map_row *at, int in_bytes, int out_bytes) {
  at->in[0] += in_bytes & at->moves[0];
  at->in[1] += in_bytes & at->moves[1];
  at->in[2] += in_bytes & at->moves[2];
  at->out += out_bytes;
}

// Stores vector k of the step.
PC_INLINE void map_store(const map_row *at, int k, vint value) {
  if (__builtin_expect(at->streams, 0))
    v_stream(at->out + k * VECTOR_BYTES, value);
  else
    v_store(at->out + k * VECTOR_BYTES, value);
}

// Walks `at` along the row. A step covers at most one block.
#define MAP_STEPS(at, in_bytes, out_bytes)                                                         \
  for (map_row at = map_start(row); at.out < at.end; map_advance(&at, in_bytes, out_bytes))

#define MAP_VECTORS(at) _Pragma("GCC unroll 2") MAP_STEPS (at, VECTOR_BYTES, VECTOR_BYTES)

PC_INLINE void map_integers(const map_row *row, vint word(vint, vint)) {
  MAP_VECTORS (at)
    map_store(&at, 0, word(v_load(at.in[0]), v_load(at.in[1])));
}

PC_INLINE void map_f32(const map_row *row, vf32 word(vf32, vf32)) {
  MAP_STEPS (at, 2 * VECTOR_BYTES, 2 * VECTOR_BYTES) {
    const vf32 first = word(f32_load(at.in[0]), f32_load(at.in[1]));
    const vf32 second = word(f32_load(at.in[0] + VECTOR_BYTES), f32_load(at.in[1] + VECTOR_BYTES));
    map_store(&at, 0, f32_bits(first));
    map_store(&at, 1, f32_bits(second));
  }
}

PC_INLINE void map_f64(const map_row *row, vf64 word(vf64, vf64)) {
  MAP_VECTORS (at)
    map_store(&at, 0, f64_bits(word(f64_load(at.in[0]), f64_load(at.in[1]))));
}

// The caller's overflow policy picks the word.
PC_INLINE void map_overflowing(const map_row *row, vint wrap(vint, vint),
                               vint saturate(vint, vint)) {
  if (row->params->wrap)
    map_integers(row, wrap);
  else
    map_integers(row, saturate);
}
