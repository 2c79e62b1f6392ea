// The element-wise driver. It broadcasts, merges axes, converts operands to and from the types that
// a row function works in, and pads tails, so that a row function is one plain loop. A row function
// may be built with narrower vectors than the driver.
#pragma once

#include "elementwise/rounding.h"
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

PC_INLINE bool is_unscaled(const map_params *params) {
  return params->scale == 1 && params->offset == 0;
}

PC_INLINE bool is_nearest(const map_params *params) {
  return params->rounding == PC_NEAREST_EVEN && !params->wrap;
}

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
  void (*from_bytes)(
      const map_row *row); // optional, for two uint8 inputs, in place of widening them
} map_variant;

// Unlike PC_SYMBOL, the same in a file that is built for each float type.
#define MAP_SYMBOL(name)                                                                           \
  __asm__(PC_STRING(__USER_LABEL_PREFIX__) PC_STRING(PC_JOIN(name, , PC_ISA)))

extern const pc_field map_fields[] MAP_SYMBOL(map_fields);

void map_run(const pc_job *job, const pc_window *window) MAP_SYMBOL(map_run);

// For a kernel that picks its variant as it runs.
void map_as(const pc_job *job, const pc_window *window, const map_variant *variant)
    MAP_SYMBOL(map_as);

// x * scale + offset between any two types.
void convert_row(const map_row *row) MAP_SYMBOL(convert_row);

#define MAP_ROW(name) PC_FUNCTION(name, const map_row *row)

#define MAP_KERNEL(name, ...)                                                                      \
  {#name, map_run, &(const map_variant){name, __VA_ARGS__}, map_fields, sizeof(map_params)}

// An entry of PC_KERNELS for each type. The further arguments go to the int16 entry only.
#define MAP_KERNELS_FOR_EACH_TYPE(name, ...)                                                       \
  MAP_KERNEL(name##_u8, PC_U8, PC_U8), MAP_KERNEL(name##_u16, PC_U16, PC_U16),                     \
      MAP_KERNEL(name##_i16, PC_I16, PC_I16, __VA_ARGS__), MAP_KERNEL(name##_i32, PC_I32, PC_I32), \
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

// Vector k of the step. The compiler would repeat a plain load for each use, which costs much
// where it straddles two lines.
PC_INLINE vint map_load(const map_row *at, int input, int k) {
  vint value = v_load(at->in[input] + k * VECTOR_BYTES);
#if defined(PC_AVX2) || defined(PC_AVX512)
  __asm__("" : "+v"(value));
#endif
  return value;
}

PC_INLINE vf32 map_load_f32(const map_row *at, int input, int k) {
  return f32_from_bits(map_load(at, input, k));
}

// Stores vector k of the step.
PC_INLINE void map_store(const map_row *at, int k, vint value) {
  if (__builtin_expect(at->streams, 0))
    v_stream(at->out + k * VECTOR_BYTES, value);
  else
    v_store(at->out + k * VECTOR_BYTES, value);
}

// A shuffle chooses among REACH bytes, which must fill a vector when they are doubled.
#if VECTOR_BYTES == 64
enum { REACH = 64 };
PC_INLINE vint shuffle_from(const char *p, vint index) {
#ifdef __AVX512VBMI__
  return X86(permutexvar_epi8)(index, v_load(p));
#else // fetch the pair that holds each byte, and then its half
  const vint even = X86(permutexvar_epi16)(u16_shr(index, 1), v_load(p));
  const vint odd = X86(permutexvar_epi16)(u16_shr(index, 9), v_load(p));
  const vint pairs = X86(set4_epi32)(0x0E0E0C0C, 0x0A0A0808, 0x06060404, 0x02020000);
  const vint halves = v_or(pairs, v_and(index, u8_splat(1)));
  return X86(mask_shuffle_epi8)(u8_lookup(even, halves), 0xAAAAAAAAAAAAAAAA, odd, halves);
#endif
}
#else
enum { REACH = 16 };
PC_INLINE vint shuffle_from(const char *p, vint index) { return u8_lookup(v_load_block(p), index); }
#endif

// Walks `at` along the row. A step covers at most one block.
#define MAP_STEPS(at, in_bytes, out_bytes)                                                         \
  for (map_row at = map_start(row); at.out < at.end; map_advance(&at, in_bytes, out_bytes))

#define MAP_VECTORS(at) _Pragma("GCC unroll 2") MAP_STEPS (at, VECTOR_BYTES, VECTOR_BYTES)

PC_INLINE void map_integers(const map_row *row, vint word(vint, vint)) {
  MAP_VECTORS (at)
    map_store(&at, 0, word(map_load(&at, 0, 0), map_load(&at, 1, 0)));
}

PC_INLINE void map_widened(const map_row *row, vint word(vint, vint)) {
  MAP_STEPS (at, VECTOR_BYTES, 2 * VECTOR_BYTES)
    for (int k = 0; k < 2; k++)
      map_store(&at, k,
                word(i16_load_u8(at.in[0] + k * I16_LANES), i16_load_u8(at.in[1] + k * I16_LANES)));
}

// Several vectors at once hide the latency of a long word.
PC_INLINE void map_f32(const map_row *row, vf32 word(vf32, vf32)) {
  MAP_STEPS (at, 4 * VECTOR_BYTES, 4 * VECTOR_BYTES) {
    vf32 results[4];
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++)
      results[k] = word(map_load_f32(&at, 0, k), map_load_f32(&at, 1, k));
    for (int k = 0; k < 4; k++)
      map_store(&at, k, f32_bits(results[k]));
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
