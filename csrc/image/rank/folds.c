// Build: no scheduling
#include "image/rank/folds.h"

#include "image/filters/walk.h"

enum { BLOCK_VECTORS = 4, BLOCK_BYTES = BLOCK_VECTORS * VECTOR_BYTES };

typedef enum { START, FOLD, FINISH } phase;

typedef struct {
  char *target;
  const char *keys; // may be NULL
  const char *const *sources;
  int64_t count, bytes;
  upcoming next;
} operands;

PC_INLINE vint as_keys(order by, phase when, vint source) {
  return when == START ? keys_of(by, source) : source;
}

PC_INLINE void fold_vectors(order by, phase when, operands given, int64_t at, int vectors) {
  vint best[BLOCK_VECTORS];
  if (when == FINISH) {
    fetch(given.next.source, at, vectors * VECTOR_BYTES);
    fetch(given.next.out, at, vectors * VECTOR_BYTES);
  }
  if (given.keys)
    UNROLLED (v, vectors)
      best[v] = v_load(given.keys + at + v * VECTOR_BYTES);
  else
    UNROLLED (v, vectors)
      best[v] = as_keys(by, when, v_load(given.sources[0] + at + v * VECTOR_BYTES));
  for (int64_t k = !given.keys; k < given.count; k++)
    UNROLLED (v, vectors) {
      const vint source = v_load(given.sources[k] + at + v * VECTOR_BYTES);
      best[v] = winning_keys(by, best[v], as_keys(by, when, source));
    }
  UNROLLED (v, vectors)
    v_store(given.target + at + v * VECTOR_BYTES,
            when == FINISH ? pixels_of(by, best[v]) : best[v]);
}

// Lines shorter than a vector are rare, so one slow function serves every order.
static __attribute__((noinline)) void fold_short(order by, phase when, operands given) {
  vint best = losing_keys(by), source = v_zero();
  if (given.keys)
    copy_short(&best, given.keys, given.bytes);
  for (int64_t k = 0; k < given.count; k++) {
    copy_short(&source, given.sources[k], given.bytes);
    best = winning_keys(by, best, as_keys(by, when, source));
  }
  best = when == FINISH ? pixels_of(by, best) : best;
  copy_short(given.target, &best, given.bytes);
}

// With a constant count, the sources' addresses stay in registers.
PC_INLINE void fold_few(order by, phase when, operands given, int count) {
  const char *sources[4];
  UNROLLED (k, count)
    sources[k] = given.sources[k];
  given.sources = sources, given.count = count;
  OVERLAPPING_STEPS (at, given.bytes, BLOCK_BYTES)
    fold_vectors(by, when, given, at, BLOCK_VECTORS);
}

// Steps may overlap, since taking a source twice changes no extreme.
PC_INLINE void fold_line(order by, phase when, operands given) {
  if (given.bytes >= BLOCK_BYTES && when != START && given.count == 3)
    fold_few(by, when, given, 3);
  else if (given.bytes >= BLOCK_BYTES && when != START && given.count == 4)
    fold_few(by, when, given, 4);
  else if (given.bytes >= BLOCK_BYTES)
    OVERLAPPING_STEPS (at, given.bytes, BLOCK_BYTES)
      fold_vectors(by, when, given, at, BLOCK_VECTORS);
  else if (given.bytes >= VECTOR_BYTES)
    OVERLAPPING_STEPS (at, given.bytes, VECTOR_BYTES)
      fold_vectors(by, when, given, at, 1);
  else
    fold_short(by, when, given);
}

PC_INLINE void spread_lines(order by, char *lines, int64_t stride, const char *shared,
                            const char *const *restrict rows, int64_t bytes) {
  enum { LAST = GROUP_ROWS - 1 };
  OVERLAPPING_STEPS (at, bytes, VECTOR_BYTES) {
    vint best[GROUP_ROWS], below;
    best[LAST] = v_load(shared + at);
    UNROLLED (k, LAST)
      best[LAST - 1 - k] =
          winning_keys(by, best[LAST - k], keys_of(by, v_load(rows[LAST - 1 - k] + at)));
    UNROLLED (k, LAST) {
      const vint keys = keys_of(by, v_load(rows[LAST + k] + at));
      below = k ? winning_keys(by, below, keys) : keys;
      best[k + 1] = winning_keys(by, best[k + 1], below);
    }
    UNROLLED (r, GROUP_ROWS)
      v_store(lines + r * stride + at, best[r]);
  }
  for (int r = 0; r < GROUP_ROWS && bytes < VECTOR_BYTES; r++)
    fold_short(by, START, (operands){lines + r * stride, shared, rows + r, LAST, bytes});
}

#define DEFINE_FOLDS(name, type, end)                                                              \
  PC_FUNCTION(start_##name, char *target, const char *keys, const char *const rows[],              \
              int64_t count, int64_t bytes) {                                                      \
    fold_line((order){type, end}, START, (operands){target, keys, rows, count, bytes});            \
  }                                                                                                \
  PC_FUNCTION(fold_##name, char *target, const char *const keys[], int64_t count, int64_t bytes) { \
    fold_line((order){type, end}, FOLD, (operands){target, NULL, keys, count, bytes});             \
  }                                                                                                \
  PC_FUNCTION(finish_##name, char *target, const char *const keys[], int64_t count, int64_t bytes, \
              upcoming next) {                                                                     \
    fold_line((order){type, end}, FINISH, (operands){target, NULL, keys, count, bytes, next});     \
  }                                                                                                \
  PC_FUNCTION(spread_##name, char *lines, int64_t stride, const char *shared,                      \
              const char *const rows[], int64_t bytes) {                                           \
    spread_lines((order){type, end}, lines, stride, shared, rows, bytes);                          \
  }
#define DEFINE_BOTH(suffix, type)                                                                  \
  DEFINE_FOLDS(least_##suffix, type, LEAST) DEFINE_FOLDS(greatest_##suffix, type, GREATEST)
FOR_EACH_TYPE(DEFINE_BOTH)

#define FOLDS(name, type, end)                                                                     \
  [end] = {{type, end}, start_##name, fold_##name, finish_##name, spread_##name}
#define LIST_BOTH(suffix, type)                                                                    \
  [type] = {FOLDS(least_##suffix, type, LEAST), FOLDS(greatest_##suffix, type, GREATEST)},

const folds *folds_for(pc_dtype type, extreme end) {
  static const folds ALL[][2] = {FOR_EACH_TYPE(LIST_BOTH)};
  return &ALL[type][end];
}
