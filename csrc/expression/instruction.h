// An instruction is one loop over a tile of elements, which lies in an array or in the first cache.
#pragma once

#include "simd/splat.h"

enum {
  ARGUMENTS = 3,
  BLOCK = VECTOR_BYTES, // a tile has a positive multiple of this many elements
  UNIFORM_BYTES = BLOCK * sizeof(double),
};

typedef struct {
  char *out; // it may be an argument's very own memory, if their elements have one size
  const char *in[ARGUMENTS];
  int64_t moves[ARGUMENTS]; // all ones, or 0 for UNIFORM_BYTES of equal elements
  int64_t count;
} tile;

typedef void instruction(const tile *at);

#define INSTRUCTION(name) PC_FUNCTION(name, const tile *at)

// The lowering finds an instruction as it does a kernel, by name.
#define NAMED(name, function) {"instruction_" name, NULL, (const void *)function}
#define LISTED(function) NAMED(#function, function)

// Where one block of each operand lies.
typedef struct {
  char *out;
  const char *a, *b, *c;
} block;

PC_INLINE block advanced(block from, int blocks, int64_t out, int64_t a, int64_t b, int64_t c) {
  return (block){from.out + blocks * out, from.a + blocks * a, from.b + blocks * b,
                 from.c + blocks * c};
}

// Calls `body` for each block. The sizes are those of an element of the result, of the first
// argument, and of the others.
PC_INLINE void each_block(const tile *at, int out_size, int a_size, int size, void body(block)) {
  block here = {at->out, at->in[0], at->in[1], at->in[2]};
  const int64_t a = BLOCK * a_size & at->moves[0], b = BLOCK * size & at->moves[1],
                c = BLOCK * size & at->moves[2];
  const char *end = here.out + at->count * out_size;
  const int group = out_size + a_size <= 4 ? 4 : 1; // or the loop would cost as much as its body
  for (; group > 1 && here.out + group * BLOCK * out_size <= end;
       here = advanced(here, group, BLOCK * out_size, a, b, c))
#pragma GCC unroll 4
    for (int k = 0; k < group; k++)
      body(advanced(here, k, BLOCK * out_size, BLOCK * a_size, BLOCK * size, BLOCK * size));
  for (; here.out < end; here = advanced(here, 1, BLOCK * out_size, a, b, c))
    body(here);
}

// Defines an instruction whose operands have one size. `value` is a vint, made from the vints
// `a`, `b` and `c`; the compiler drops the loads that it does not use.
#define LANEWISE(name, size, value)                                                                \
  PC_INLINE vint name##_lanes(vint a, vint b, vint c) {                                            \
    (void)a, (void)b, (void)c;                                                                     \
    return (value);                                                                                \
  }                                                                                                \
  PC_INLINE void name##_block(block here) { each_vector(here, size, name##_lanes); }               \
  INSTRUCTION(name) { each_block(at, size, size, size, name##_block); }

// All loads come first, so that the stores need not wait for each other's arguments.
PC_INLINE void each_vector(block here, int size, vint word(vint, vint, vint)) {
  const int group = size < 4 ? size : 4;
#pragma GCC unroll 2
  for (int first = 0; first < size; first += group) {
    vint results[4];
#pragma GCC unroll 4
    for (int k = 0; k < group; k++) {
      const int offset = (first + k) * VECTOR_BYTES;
      results[k] = word(v_load(here.a + offset), v_load(here.b + offset), v_load(here.c + offset));
    }
#pragma GCC unroll 4
    for (int k = 0; k < group; k++)
      v_store(here.out + (first + k) * VECTOR_BYTES, results[k]);
  }
}

PC_INLINE vint moved_down(vint x, int bytes) {
  typedef uint8_t lanes __attribute__((vector_size(VECTOR_BYTES)));
  const lanes order = {0,  1,  2,  3,  4,  5,  6,  7,  8,
                       9,  10, 11, 12, 13, 14, 15,
#if defined(PC_AVX2)
                       16, 17, 18, 19, 20, 21, 22, 23, 24,
                       25, 26, 27, 28, 29, 30, 31
#endif
  };
  lanes all;
  memcpy(&all, &x, VECTOR_BYTES);
  all = __builtin_shuffle(all, order ^ (uint8_t)bytes);
  return v_load(&all);
}

// Lane k of this many bytes takes every element whose index is k modulo the number of lanes, and
// the lanes are then halved down to one. So every ISA adds in the same order.
enum { FOLD_BYTES = 128, FOLD_VECTORS = FOLD_BYTES / VECTOR_BYTES };

PC_INLINE void fold(const tile *at, int size, bool is_sum, vint word(vint, vint, vint)) {
  const char *next = at->in[0], *end = next + at->count * size;
  const vint neutral = is_sum ? v_zero() : splat_element(next, size);
  vint lanes[FOLD_VECTORS];
#pragma GCC unroll 8
  for (int k = 0; k < FOLD_VECTORS; k++)
    lanes[k] = neutral;
  for (; next + FOLD_BYTES <= end; next += FOLD_BYTES)
#pragma GCC unroll 8
    for (int k = 0; k < FOLD_VECTORS; k++)
      lanes[k] = word(lanes[k], v_load(next + k * VECTOR_BYTES), neutral);
  char rest[FOLD_BYTES];
  if (next < end) {
#pragma GCC unroll 8
    for (int k = 0; k < FOLD_VECTORS; k++)
      v_store(rest + k * VECTOR_BYTES, neutral);
    copy_short(rest, next, end - next);
#pragma GCC unroll 8
    for (int k = 0; k < FOLD_VECTORS; k++)
      lanes[k] = word(lanes[k], v_load(rest + k * VECTOR_BYTES), neutral);
  }
#pragma GCC unroll 8
  for (int k = FOLD_VECTORS - 1; k > 0; k--) {
    const int half = k >= 4 ? 4 : k >= 2 ? 2 : 1;
    lanes[k - half] = word(lanes[k - half], lanes[k], neutral);
  }
#pragma GCC unroll 8
  for (int bytes = VECTOR_BYTES / 2; bytes >= size; bytes /= 2)
    lanes[0] = word(lanes[0], moved_down(lanes[0], bytes), neutral);
  memcpy(at->out, &lanes[0], size);
}

// Defines `fold_<name>`, which combines any positive count of elements into one.
#define FOLD(name, size, is_sum)                                                                   \
  INSTRUCTION(fold_##name) { fold(at, size, is_sum, name##_lanes); }

// Defines an instruction for which no ISA has lanes. `value` is made from the elements `a` and `b`.
#define ONE_BY_ONE(name, to, from, value)                                                          \
  PC_INLINE void name##_block(block here) {                                                        \
    for (int k = 0; k < BLOCK; k++) {                                                              \
      const from a = ((const from *)here.a)[k], b = ((const from *)here.b)[k];                     \
      (void)b;                                                                                     \
      ((to *)here.out)[k] = (value);                                                               \
    }                                                                                              \
  }                                                                                                \
  INSTRUCTION(name) { each_block(at, sizeof(to), sizeof(from), sizeof(from), name##_block); }
