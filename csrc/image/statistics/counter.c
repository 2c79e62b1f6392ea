// Stores are the limit, and equal neighbours wait for each other's. So a stretch of only one or two
// values is counted in vectors, and otherwise:
//
// Bytes take turns among several tables. Where there are many and they vary, they are counted two
// at a time, in a spare table of all pairs. Its counters are bytes, so that it mostly stays cached.
// Words take turns with a spare table only where they repeat, since two crowd the cache.
#include "image/statistics/counter.h"

#include "image/statistics/keys.h"

enum {
  BYTE_LEVELS = 256,
  WORD_LEVELS = 65536,
  BYTE_TABLES = 8,
  BYTE_SPACING = BYTE_LEVELS + 16, // keeps the same level of two tables from being 4 KB apart
  WORD_SPACING = WORD_LEVELS + 272,
  RUN_BYTES = 128,
  SAMPLES = 8,                  // vectors that judge a stretch
  LEAST_JUDGED_BYTES = 1024,    // of a stretch
  LEAST_SPARE_BYTES = 96 << 10, // to pay for clearing and folding the spare table
};

PC_INLINE int64_t counts_bytes(int size) {
  return sizeof(uint32_t) * (size == 1 ? BYTE_TABLES * BYTE_SPACING : WORD_SPACING);
}

PC_INLINE int64_t spare_bytes(int size) {
  return size == 1 ? BYTE_LEVELS * BYTE_LEVELS : WORD_LEVELS * sizeof(uint32_t);
}

PC_INLINE int level_at(const uint8_t *value, int size) {
  return size == 1 ? *value : *(const uint16_t *)value;
}

PC_INLINE key_kind kind_of(int size) { return size == 1 ? U8_KEYS : I16_KEYS; }

PC_INLINE bool is_flat(const uint8_t *run, int size) {
  const vint first = keys_splat(level_at(run, size), kind_of(size));
  vint differences = v_zero();
  for (int at = 0; at < RUN_BYTES; at += VECTOR_BYTES)
    differences = v_or(differences, v_xor(v_load(run + at), first));
  return !v_any(differences);
}

// Counts the leading runs that hold only two values, as a mask does. Returns where they end.
PC_INLINE const uint8_t *count_two_values(const uint8_t *start, const uint8_t *end,
                                          uint32_t *counts, int size) {
  const key_kind kind = kind_of(size);
  const int first = level_at(start, size);
  int second = first;
  const uint8_t *run = start;
  vint firsts = v_zero(); // in bytes
  while (end - run >= RUN_BYTES) {
    vint known = i32_splat(-1), tied = v_zero();
    for (int at = 0; at < RUN_BYTES; at += VECTOR_BYTES) {
      const vint values = v_load_once(run + at);
      const vint is_first = keys_eq(values, keys_splat(first, kind), kind);
      known = v_and(known, v_or(is_first, keys_eq(values, keys_splat(second, kind), kind)));
      tied = u8_sub(tied, is_first);
    }
    if (!v_any(v_not(known))) {
      firsts = i32_add(firsts, u8_sum_fours(tied));
      run += RUN_BYTES;
    } else if (second == first) {
      for (const uint8_t *value = run; second == first; value += size)
        second = level_at(value, size);
    } else {
      break;
    }
  }
  counts[first] += i32_total(firsts) / size;
  counts[second] += (run - start - i32_total(firsts)) / size;
  return run;
}

// Whether words, or pairs of bytes, often equal those nearby.
PC_INLINE bool repeats_often(const uint8_t *start, int64_t bytes, int size) {
  enum { SAME_CHANNEL = 12 }; // values apart, in 1 to 4 channels
  vint repeats = v_zero();
  for (int k = 0; k < SAMPLES; k++) {
    const uint8_t *sample = start + k * (bytes / SAMPLES & -2);
    vint same = i16_eq(v_load(sample), v_load(sample + SAME_CHANNEL * size));
    if (size == 2)
      same = v_or(same, i16_eq(v_load(sample), v_load(sample + size)));
    repeats = u8_sub(repeats, same);
  }
  return u8_total(repeats) >= SAMPLES * VECTOR_BYTES / (size == 1 ? 2 : 12);
}

// One load for several values leaves the memory unit to the counters.
PC_INLINE void count_bytes_singly(const uint8_t *run, uint32_t *counts) {
#pragma GCC unroll 32
  for (int at = 0; at < RUN_BYTES; at += 4) {
    uint32_t four;
    memcpy(&four, run + at, sizeof four);
    for (int k = 0; k < 4; k++)
      counts[(at + k) % BYTE_TABLES * BYTE_SPACING + (four >> 8 * k & 255)]++;
  }
}

// Takes turns among places far apart, whose pairs are less often the same. `pairs` count modulo
// 256, with the rest in `counts`.
PC_INLINE void count_bytes_in_pairs(const uint8_t *run, uint32_t *counts, uint8_t *pairs) {
  enum { PLACES = 4, SPACING = RUN_BYTES / PLACES };
  for (int at = 0; at < SPACING; at += 8) {
    uint64_t eight[PLACES];
    for (int place = 0; place < PLACES; place++)
      memcpy(&eight[place], run + place * SPACING + at, 8);
#pragma GCC unroll 16
    for (int k = 0; k < 4 * PLACES; k++) {
      const uint16_t pair = eight[k % PLACES] >> 16 * (k / PLACES);
      if (__builtin_expect(++pairs[pair] == 0, 0)) {
        counts[pair % BYTE_LEVELS] += 256;
        counts[BYTE_SPACING + pair / BYTE_LEVELS] += 256;
      }
    }
  }
}

PC_INLINE void count_words(const uint8_t *run, uint32_t *even, uint32_t *odd) {
#pragma GCC unroll 8
  for (int at = 0; at < RUN_BYTES; at += 4) {
    uint32_t two;
    memcpy(&two, run + at, sizeof two);
    even[two & 65535]++;
    odd[two >> 16]++;
  }
}

PC_INLINE void count_stretch(counter *into, const uint8_t *start, int64_t bytes, int size) {
  uint32_t *counts = into->counts;
  void *spare = into->spare;
  const uint8_t *end = start + bytes, *run = count_two_values(start, end, counts, size);
  const bool with_spare = (into->has_spare || into->to_come >= LEAST_SPARE_BYTES) &&
                          end - run >= LEAST_JUDGED_BYTES &&
                          repeats_often(run, end - run, size) == (size == 2);
  if (with_spare && !into->has_spare)
    memset(spare, 0, spare_bytes(size));
  into->has_spare |= with_spare;
  into->to_come -= bytes;
  for (; end - run >= RUN_BYTES; run += RUN_BYTES)
    if (is_flat(run, size))
      counts[level_at(run, size)] += RUN_BYTES / size;
    else if (size == 2)
      count_words(run, counts, with_spare ? spare : counts);
    else if (with_spare)
      count_bytes_in_pairs(run, counts, spare);
    else
      count_bytes_singly(run, counts);
  for (; run < end; run += size)
    counts[level_at(run, size)]++;
}

PC_FUNCTION(fold_bytes, counter *done) {
  uint32_t *counts = done->counts;
  for (int second = 0; done->has_spare && second < BYTE_LEVELS; second++) {
    vint total = v_zero();
    for (int first = 0; first < BYTE_LEVELS; first += I32_LANES) {
      const vint pairs = i32_load_u8((uint8_t *)done->spare + second * BYTE_LEVELS + first);
      v_store(counts + first, i32_add(v_load(counts + first), pairs));
      total = i32_add(total, pairs);
    }
    counts[BYTE_SPACING + second] += i32_total(total);
  }
  for (int level = 0; level < BYTE_LEVELS; level += I32_LANES) {
    vint sum = v_zero();
    for (int k = 0; k < BYTE_TABLES; k++)
      sum = i32_add(sum, v_load(counts + k * BYTE_SPACING + level));
    v_store(counts + level, sum);
  }
}

PC_FUNCTION(fold_words, uint32_t *counts, const uint32_t *spare) {
  for (int level = 0; level < WORD_LEVELS; level += I32_LANES)
    v_store(counts + level, i32_add(v_load(counts + level), v_load(spare + level)));
}

int64_t counter_bytes(int size, int64_t count) {
  return counts_bytes(size) + (count * size >= LEAST_SPARE_BYTES ? spare_bytes(size) : 0);
}

counter open_counter(int size, int64_t count, void *memory) {
  memset(memory, 0, counts_bytes(size));
  return (counter){size, count * size, memory, (uint8_t *)memory + counts_bytes(size)};
}

void count_levels(counter *into, const void *values, int64_t count) {
  if (into->size == 1)
    count_stretch(into, values, count, 1);
  else
    count_stretch(into, values, 2 * count, 2);
}

uint32_t *close_counter(counter *done) {
  if (done->size == 1)
    fold_bytes(done);
  else if (done->has_spare)
    fold_words(done->counts, done->spare);
  return done->counts;
}
