// Moving consecutive bytes between memory and registers, in the widest words that their address
// allows. A GPU moves four times as much through uint4 as through vload16 on bytes.

// `count` elements, which may be indexed as `lanes` or moved as `words`.
#define PACK(type, count)                                                                          \
  union {                                                                                          \
    type lanes[count];                                                                             \
    uint words[((count) * sizeof(type) + 3) / 4];                                                  \
  }

// The bytes of `low` from `shift` bits on, and then those of `high`.
INLINE uint funnel(uint low, uint high, uint shift) { return upsample(high, low) >> shift; }

// `bytes` is a constant multiple of 4. If p is not, the aligned words around the ends are read
// whole, so up to three bytes on each side must belong to the buffer too.
INLINE void load_words(uint *words, global const void *p, const int bytes) {
  const uint skew = (size_t)p & 15;
  if (bytes % 16 == 0 && !skew) {
    UNROLLED_FOR (int k = 0; k < bytes / 16; k++) {
      const uint4 v = ((global const uint4 *)p)[k];
      words[4 * k] = v.x, words[4 * k + 1] = v.y, words[4 * k + 2] = v.z, words[4 * k + 3] = v.w;
    }
  } else if (bytes % 16 == 8 && !(skew & 7)) {
    UNROLLED_FOR (int k = 0; k < bytes / 8; k++) {
      const uint2 v = ((global const uint2 *)p)[k];
      words[2 * k] = v.x, words[2 * k + 1] = v.y;
    }
  } else if (!(skew & 3)) {
    UNROLLED_FOR (int k = 0; k < bytes / 4; k++)
      words[k] = ((global const uint *)p)[k];
  } else {
    global const uint *aligned = (global const uint *)((global const char *)p - (skew & 3));
    UNROLLED_FOR (int k = 0; k < bytes / 4; k++)
      words[k] = funnel(aligned[k], aligned[k + 1], 8 * (skew & 3));
  }
}

// The aligned words around 16 bytes, which start `shift` bits into them.
typedef struct {
  uint4 words;
  uint last, shift;
} fetched_chunk;

// It reads what `load_words` would, but neither branches nor waits, so several can be under way.
INLINE fetched_chunk fetch_chunk(global const void *p, const bool is_aligned) {
  if (is_aligned)
    return (fetched_chunk){*(global const uint4 *)p, 0, 0};
  const uint skew = (size_t)p & 3;
  global const uint *aligned = (global const uint *)((global const char *)p - skew);
  return (fetched_chunk){vload4(0, aligned), aligned[skew ? 4 : 3], 8 * skew};
}

INLINE uint4 chunk_of(fetched_chunk c) {
  return (uint4)(funnel(c.words.x, c.words.y, c.shift), funnel(c.words.y, c.words.z, c.shift),
                 funnel(c.words.z, c.words.w, c.shift), funnel(c.words.w, c.last, c.shift));
}

// `bytes` is a constant multiple of 4. Nothing else is written.
INLINE void store_words(global void *p, const uint *words, const int bytes) {
  const uint skew = (size_t)p & 15;
  if (bytes % 16 == 0 && !skew) {
    UNROLLED_FOR (int k = 0; k < bytes / 16; k++)
      ((global uint4 *)p)[k] =
          (uint4)(words[4 * k], words[4 * k + 1], words[4 * k + 2], words[4 * k + 3]);
  } else if (bytes % 16 == 8 && !(skew & 7)) {
    UNROLLED_FOR (int k = 0; k < bytes / 8; k++)
      ((global uint2 *)p)[k] = (uint2)(words[2 * k], words[2 * k + 1]);
  } else if (!(skew & 3)) {
    UNROLLED_FOR (int k = 0; k < bytes / 4; k++)
      ((global uint *)p)[k] = words[k];
  } else {
    const uint head = -skew & 3;
    global uchar *start = p;
    UNROLLED_FOR (int k = 0; k < 4; k++) {
      if (k < head)
        start[k] = words[0] >> 8 * k;
      else
        start[bytes - 4 + k] = words[bytes / 4 - 1] >> 8 * k;
    }
    UNROLLED_FOR (int k = 0; k < bytes / 4 - 1; k++)
      ((global uint *)(start + head))[k] = funnel(words[k], words[k + 1], 8 * head);
  }
}
