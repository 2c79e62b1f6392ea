// The checked CSR arrays that every analysis takes as its first three inputs.
#pragma once

#include <string.h>

#include "kernel.h"

typedef struct {
  const char *values;
  const int32_t *indices;
  const int64_t *pointers;
  int64_t rows;
  int itemsize;
} csr;

PC_INLINE csr csr_of(const pc_job *job) {
  return (csr){job->in[0]->data, (const int32_t *)job->in[1]->data,
               (const int64_t *)job->in[2]->data, job->in[2]->shape[0] - 1, job->in[0]->itemsize};
}

PC_INLINE int64_t row_length(const csr *m, int64_t row) {
  return m->pointers[row + 1] - m->pointers[row];
}

PC_INLINE void copy_value(char *to, const char *from, int itemsize) {
  if (itemsize == 8)
    memcpy(to, from, 8);
  else if (itemsize == 4)
    memcpy(to, from, 4);
  else
    memcpy(to, from, 16);
}

// Where a builder appends to a layout's two streams.
typedef struct {
  char *values;
  int32_t *words;
  int64_t value_count, word_count;
} streams;

// Appends `count` entries of each of some rows, from entry `skipped` on, side by side.
PC_INLINE void append_entries(streams *to, const csr *m, const int32_t *rows, int lanes,
                              int64_t skipped, int64_t count) {
  const int size = m->itemsize;
  for (int lane = 0; lane < lanes; lane++) {
    const int64_t first = m->pointers[rows[lane]] + skipped;
    const int32_t *columns = m->indices + first;
    const char *from = m->values + first * size;
    int32_t *words = to->words + to->word_count + lane;
    char *values = to->values + (to->value_count + lane) * size;
    for (int64_t j = 0; j < count; j++) {
      words[j * lanes] = columns[j];
      copy_value(values + j * lanes * size, from + j * size, size);
    }
  }
  to->word_count += count * lanes;
  to->value_count += count * lanes;
}
