// A step does one light function on a running value, which stays in eight vector registers, and
// jumps straight to the next step. A chain of steps takes a tile through, 8 vectors at a time.
#pragma once

#include "expression/instruction.h"

enum { RUNNING_VECTORS = 8, RUNNING_BYTES = RUNNING_VECTORS * VECTOR_BYTES };

// As arguments, the vectors are in registers.
#define RUNNING_PARAMETERS vint x0, vint x1, vint x2, vint x3, vint x4, vint x5, vint x6, vint x7

typedef struct step step;
// `offset` counts the bytes of the running value that came before, in this tile.
typedef void step_function(const step *here, int64_t offset, RUNNING_PARAMETERS);

typedef struct {
  char *start;
  int64_t moves; // all ones, or 0 for the same RUNNING_BYTES at every offset
} stream;

struct step {
  step_function *run;
  stream a, b;
};

// A step's versions. Bit 0 of the index says that `a` has equal elements, and bit 1 that `b` has.
typedef step_function *const step_versions[4];

#define NAMED_STEP(name, function) {"step_" name, NULL, function##_versions}
#define LISTED_STEP(function) NAMED_STEP(#function, function)

#define EACH_VECTOR(k) _Pragma("GCC unroll 8") for (int k = 0; k < RUNNING_VECTORS; k++)

PC_INLINE char *stream_at(stream from, int64_t offset) {
  return from.start + (offset & from.moves);
}

#define STEP_FUNCTION(name, ...)                                                                   \
  PC_FUNCTION(name, const step *here, int64_t offset, RUNNING_PARAMETERS) {                        \
    vint x[RUNNING_VECTORS] = {x0, x1, x2, x3, x4, x5, x6, x7};                                    \
    __VA_ARGS__;                                                                                   \
    here[1].run(here + 1, offset, x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]);                 \
  }

#define VERSIONS(name, plain, equal_a, equal_b, equal_both)                                        \
  static step_versions name##_versions = {plain, equal_a, equal_b, equal_both};

// Defines a step from a statement on the vectors `x`.
#define STEP(name, ...)                                                                            \
  STEP_FUNCTION(name##_step, __VA_ARGS__)                                                          \
  VERSIONS(name, name##_step, name##_step, name##_step, name##_step)

PC_INLINE void each_lane(vint x[], const step *here, int64_t offset, bool equal_a, bool equal_b,
                         vint word(vint, vint, vint)) {
  const char *a = equal_a ? here->a.start : stream_at(here->a, offset);
  const char *b = equal_b ? here->b.start : stream_at(here->b, offset);
  EACH_VECTOR(k) {
    x[k] = word(x[k], v_load(a + !equal_a * k * VECTOR_BYTES),
                v_load(b + !equal_b * k * VECTOR_BYTES));
  }
}

// `value` is made from the vints `x`, `a` and `b`; the compiler drops the loads that it leaves out.
#define LANES_FUNCTION(name, value)                                                                \
  PC_INLINE vint name##_lanes(vint x, vint a, vint b) {                                            \
    (void)x, (void)a, (void)b;                                                                     \
    return (value);                                                                                \
  }

#define LANE_VERSION(name, suffix, equal_a, equal_b)                                               \
  STEP_FUNCTION(name##suffix, each_lane(x, here, offset, equal_a, equal_b, name##_lanes))

// Defines a step that works on each lane by itself.
#define LANE_STEP(name, value)                                                                     \
  LANES_FUNCTION(name, value) STEP(name, each_lane(x, here, offset, false, false, name##_lanes))

// The same for steps that are so quick and common that it pays to load a number only once.
#define QUICK_STEP(name, value)                                                                    \
  LANES_FUNCTION(name, value)                                                                      \
  LANE_VERSION(name, _step, false, false)                                                          \
  LANE_VERSION(name, _number, true, false)                                                         \
  VERSIONS(name, name##_step, name##_number, name##_step, name##_number)

#define QUICK_STEP_OF_TWO(name, value)                                                             \
  LANES_FUNCTION(name, value)                                                                      \
  LANE_VERSION(name, _step, false, false)                                                          \
  LANE_VERSION(name, _number_a, true, false)                                                       \
  LANE_VERSION(name, _number_b, false, true)                                                       \
  LANE_VERSION(name, _numbers, true, true)                                                         \
  VERSIONS(name, name##_step, name##_number_a, name##_number_b, name##_numbers)

// After a step that ends in `_reversed`, the running value was the second argument.
#define REVERSED(KIND, name) KIND(name##_reversed, name##_lanes(a, x, b))

// Two steps of one argument each in one, which saves a jump.
#define PAIR(KIND, name, first, second) KIND(name, second##_lanes(first##_lanes(x, a, a), b, b))
LANES_FUNCTION(load, a)

// Where a step finds elements of `size` bytes, if the running value's have `lane` bytes.
PC_INLINE char *narrow_stream(const step *here, int64_t offset, int size, int lane) {
  return stream_at(here->a, (uint64_t)offset / (lane / size));
}

// Defines a step that loads narrower elements. `body(x, elements)` makes lanes of them.
#define WIDENING(name, size, lane, body, ...)                                                      \
  STEP(name, body(x, narrow_stream(here, offset, size, lane), ##__VA_ARGS__))

// Defines a step that stores the running value as narrower elements, and leaves it as it is.
#define NARROWING WIDENING
