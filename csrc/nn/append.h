// Copies for an output that is written from its start to its end.
#pragma once

#include "nn/partial.h"

// Asks for the lines that it will write next. It avoids memcpy, whose string instruction crawls on
// some processors at some distances between the two arrays.
PC_INLINE void append_run(char *to, const char *from, int64_t bytes) {
  enum { LINE_BYTES = 64, AHEAD_BYTES = 1024 };
  int64_t at = 0;
  for (; at + LINE_BYTES <= bytes; at += LINE_BYTES) {
    __builtin_prefetch(to + at + AHEAD_BYTES, 1);
    for (int i = 0; i < LINE_BYTES; i += VECTOR_BYTES)
      v_store(to + at + i, v_load(from + at + i));
  }
  if (at < bytes)
    copy_run(to + at, from + at, bytes - at);
}
