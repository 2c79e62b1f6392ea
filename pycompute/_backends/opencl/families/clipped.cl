// Reading a pack of bytes that may stick out of its row.
#include "packs.cl"

// `bytes` from byte `at` of a row that has `length`. Those beyond its end are 0.
INLINE void load_clipped(uint *words, global const uchar *row, long at, long length,
                         const int bytes) {
  global const uchar *p = row + at;
  const int margin = (size_t)p & 3 ? 3 : 0; // for the whole words that load_words reads
  if (at >= margin && at + bytes + margin <= length) {
    load_words(words, p, bytes);
    return;
  }
  const int inside = min(length - at, (long)bytes);
  UNROLLED_FOR (int k = 0; k < bytes / 4; k++) {
    uint word = 0;
    UNROLLED_FOR (int byte = 0; byte < 4; byte++)
      if (4 * k + byte < inside)
        word |= (uint)p[4 * k + byte] << 8 * byte;
    words[k] = word;
  }
}

INLINE int byte_of(const uint *words, const int k) { return words[k / 4] >> 8 * (k % 4) & 255; }
