// An instruction is one loop over a tile of elements, which lies in an array or in the first cache.
// It suits a function that needs the registers for itself. The light ones are steps (step.h).
#pragma once

#include "simd/splat.h"

enum {
  ARGUMENTS = 2,
  BLOCK = VECTOR_BYTES, // a tile has at least this many elements
  UNIFORM_BYTES = BLOCK * sizeof(double),
};

typedef struct {
  char *out; // never an argument's memory
  const char *in[ARGUMENTS];
  int64_t moves[ARGUMENTS]; // all ones, or 0 for UNIFORM_BYTES of equal elements
  int64_t count;
} tile;

typedef void instruction(const tile *at);

#define INSTRUCTION(name) PC_FUNCTION(name, const tile *at)

// The lowering finds an instruction as it does a kernel, by name.
#define NAMED(name, function) {"instruction_" name, NULL, (const void *)function}
#define LISTED(function) NAMED(#function, function)

// Counts `start` up to `last`, which need not be a multiple of `length`: the last two may overlap.
#define FOR_EACH_START(start, last, length)                                                        \
  for (int64_t start = 0, final = (last); start >= 0;                                              \
       start = start < final ? pc_min(start + (length), final) : -1)

// Where one block of each operand lies.
typedef struct {
  char *out;
  const char *a, *b;
} block;

// Calls `body` for each block. The sizes are those of an element of the result and of an argument.
PC_INLINE void each_block(const tile *at, int out_size, int size, void body(block)) {
  const tile own = *at;
  FOR_EACH_START(start, own.count - BLOCK, BLOCK) {
    body((block){own.out + start * out_size, own.in[0] + (start * size & own.moves[0]),
                 own.in[1] + (start * size & own.moves[1])});
  }
}

// Defines an instruction whose operands have one size. `value` is made from the vints `a` and `b`.
#define LANEWISE(name, size, value)                                                                \
  PC_INLINE void name##_block(block here) {                                                        \
    for (int k = 0; k < (int)(size) * VECTOR_BYTES; k += VECTOR_BYTES) {                           \
      const vint a = v_load(here.a + k), b = v_load(here.b + k);                                   \
      (void)b;                                                                                     \
      v_store(here.out + k, (value));                                                              \
    }                                                                                              \
  }                                                                                                \
  INSTRUCTION(name) { each_block(at, size, size, name##_block); }

// Defines an instruction for which no ISA has lanes. `value` is made from the elements `a` and `b`.
#define ONE_BY_ONE(name, to, from, value)                                                          \
  PC_INLINE void name##_block(block here) {                                                        \
    for (int k = 0; k < BLOCK; k++) {                                                              \
      const from a = ((const from *)here.a)[k], b = ((const from *)here.b)[k];                     \
      (void)b;                                                                                     \
      ((to *)here.out)[k] = (value);                                                               \
    }                                                                                              \
  }                                                                                                \
  INSTRUCTION(name) { each_block(at, sizeof(to), sizeof(from), name##_block); }

// The same for elements of 8 bytes, except that blocks in which the vint `is_rare` has no bit set
// take the vint `usual`. Those two are made from the vints `a` and `b`.
#define RARELY_ONE_BY_ONE(name, to, from, value, is_rare, usual)                                   \
  ONE_BY_ONE(name##_rare, to, from, value)                                                         \
  PC_INLINE void name##_block(block here) {                                                        \
    vint rare = v_zero();                                                                          \
    for (int k = 0; k < 8 * VECTOR_BYTES; k += VECTOR_BYTES) {                                     \
      const vint a = v_load(here.a + k), b = v_load(here.b + k);                                   \
      (void)b;                                                                                     \
      rare = v_or(rare, is_rare), v_store(here.out + k, usual);                                    \
    }                                                                                              \
    if (v_any(rare))                                                                               \
      name##_rare(&(tile){here.out, {here.a, here.b}, .count = BLOCK});                            \
  }                                                                                                \
  INSTRUCTION(name) { each_block(at, 8, 8, name##_block); }
