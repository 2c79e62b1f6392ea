// Copies for an output that is written from its start to its end.
#pragma once

#include "nn/partial.h"
#include "platform/vendor.h"

enum { LINE_BYTES = 64, AHEAD_BYTES = 1024 };

PC_INLINE void copy_line(char *to, const char *from) {
  for (int i = 0; i < LINE_BYTES; i += VECTOR_BYTES)
    v_store(to + i, v_load(from + i));
}

// The string instruction in memcpy spares reading the old output on Intel's processors, but crawls
// on AMD's at some distances between the two arrays.
PC_INLINE bool suits_memcpy(int64_t bytes) { return bytes >= 16 * AHEAD_BYTES && pc_is_intel(); }

// A long run has its stores aligned. A short one prefetches the output that follows it, except on
// AMD's processors, which that slows.
PC_INLINE void append_run(char *to, const char *from, int64_t bytes) {
  if (suits_memcpy(bytes)) {
    memcpy(to, from, bytes);
    return;
  }
  int64_t at = 0;
  if (bytes > AHEAD_BYTES) {
    v_store(to, v_load(from));
    at = bytes_to_boundary(to);
  }
  if (bytes > AHEAD_BYTES || pc_is_amd())
    for (; at + LINE_BYTES <= bytes; at += LINE_BYTES)
      copy_line(to + at, from + at);
  for (; at + LINE_BYTES <= bytes; at += LINE_BYTES) {
    __builtin_prefetch(to + at + AHEAD_BYTES, 1);
    __builtin_prefetch(from + at + AHEAD_BYTES / 2);
    copy_line(to + at, from + at);
  }
  if (at < bytes)
    copy_run(to + at, from + at, bytes - at);
}
