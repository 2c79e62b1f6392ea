// Copying a table's entries, of any size, in the order of indices that are known to be in range.
#pragma once

#include "simd/simd.h"

enum { LONGEST_SHORT_ENTRY = 256 }; // bytes; memcpy repays its call on longer ones

typedef struct {
  const char *data;
  int64_t size, stride; // of an entry, in bytes
} entries;

PC_INLINE int64_t index_at(const void *indices, int index_size, int64_t i) {
  return index_size == 1   ? ((const uint8_t *)indices)[i]
         : index_size == 2 ? ((const uint16_t *)indices)[i]
                           : ((const uint32_t *)indices)[i];
}

// A gather instruction is no quicker than this load and store, and on many CPUs is slower.
PC_INLINE void copy_dense_entries(char *out, const void *indices, int index_size, int64_t count,
                                  const char *table, int size) {
#pragma GCC unroll 8
  for (int64_t i = 0; i < count; i++)
    memcpy(out + i * size, table + index_at(indices, index_size, i) * size, size);
}

PC_INLINE void copy_entries(char *out, const void *indices, int index_size, int64_t count,
                            entries table) {
  switch (table.stride == table.size ? table.size : 0) {
  case 1:
    return copy_dense_entries(out, indices, index_size, count, table.data, 1);
  case 2:
    return copy_dense_entries(out, indices, index_size, count, table.data, 2);
  case 3:
    return copy_dense_entries(out, indices, index_size, count, table.data, 3);
  case 4:
    return copy_dense_entries(out, indices, index_size, count, table.data, 4);
  case 8:
    return copy_dense_entries(out, indices, index_size, count, table.data, 8);
  case 12:
    return copy_dense_entries(out, indices, index_size, count, table.data, 12);
  }
  for (int64_t i = 0; i < count; i++, out += table.size) {
    const char *entry = table.data + index_at(indices, index_size, i) * table.stride;
    if (table.size <= LONGEST_SHORT_ENTRY)
      copy_short(out, entry, table.size);
    else
      memcpy(out, entry, table.size);
  }
}
