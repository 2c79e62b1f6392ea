// Converts from the arrangement FROM to TO, with the arithmetic of csrc/image/color/matrix.h. The
// kernel's numbers are that matrix's nine weights and three biases.
#include "color/planes.cl"

// In the order of Arrangement in formats.py.
enum { GRAY, RGB, RGBA, PLANAR_444, PACKED_422, PLANAR_422, PLANAR_420, SEMIPLANAR_420 };
#define IS_RGB(a) ((a) == RGB || (a) == RGBA)
#define IS_YUV(a) ((a) >= PLANAR_444)

typedef struct {
  int plane, row, byte;
} place;

// Where channel c of a pixel lies in a block. RGB channels count in memory order.
INLINE place place_of(const int a, const bool swapped, const int c, const int x, const int row) {
  if (a == PACKED_422)
    return (place){0, row, (c ? x / 2 * 4 + 2 * c - 1 : 2 * x) ^ swapped};
  if (IS_RGB(a))
    return (place){0, row, x * (a == RGB ? 3 : 4) + c};
  if (a == PLANAR_444 || !c)
    return (place){c, row, x};
  if (a == SEMIPLANAR_420)
    return (place){1, 0, x / 2 * 2 + ((c - 1) ^ swapped)};
  return (place){c, a == PLANAR_420 ? 0 : row, x / 2};
}

INLINE int channel(const block *source, const int c, const int x, const int row) {
  const place at = place_of(FROM, FROM_SWAPPED, c, x, row);
  return byte_of(source->words[at.plane][at.row], at.byte);
}

// Four times the mean over the pixels that share their chroma in the target, from this one on.
INLINE int shared_sum(const block *source, const int c, const int x, const int row) {
  const int other = row + OUT_HALVED;
  const int first = channel(source, c, x, row) + channel(source, c, x, other);
  const int second = channel(source, c, x + 1, row) + channel(source, c, x + 1, other);
  return first + (x + 1 < source->inside ? second : first);
}

// Weighs a value that has `bits` below its point.
INLINE int product(int value, const int bits, int weight) {
  return (value * weight + ((64 - 128 * weight) << bits)) >> (7 + bits);
}

INLINE int to_byte(int sum) { return clamp(sum >> 6, 0, 255); }

INLINE int mixed(const block *source, const numbers *m, const int c, const int x, const int row,
                 const bool shared) {
  int sum = m->of[9 + c];
  // Chroma comes first, so that neighbours share its sum, and luma weighs the same in R, G and B.
  UNROLLED_FOR (int j = 2; j >= 0; j--) {
    const int weight = m->of[IS_YUV(FROM) && !j ? 0 : 3 * c + j];
    sum += shared ? product(shared_sum(source, j, x, row), 2, weight)
                  : product(channel(source, j, x, row), 0, weight);
  }
  return to_byte(sum);
}

INLINE int converted(const block *source, const numbers *m, const int c, const int x, const int row,
                     const bool shared) {
  if (c == 3)
    return FROM == RGBA ? channel(source, 3, x, row) : 255;
  if (FROM == GRAY && IS_RGB(TO))
    return channel(source, 0, x, row);
  if (FROM == GRAY || TO == GRAY)
    return c ? 128 : to_byte(m->of[9] + product(channel(source, 0, x, row), 0, m->of[0]));
  if (IS_RGB(FROM) && IS_RGB(TO))
    return channel(source, FROM_SWAPPED == TO_SWAPPED ? c : 2 - c, x, row);
  if (IS_YUV(FROM) && IS_YUV(TO))
    return shared ? (shared_sum(source, c, x, row) + 2) >> 2 : channel(source, c, x, row);
  return mixed(source, m, c, x, row, shared);
}

INLINE void transform(block *target, const block *source, const numbers *given) {
  UNROLLED_FOR (int row = 0; row < ROWS; row++)
    UNROLLED_FOR (int x = 0; x < PIXELS; x++)
      UNROLLED_FOR (int c = 0; c < (TO == GRAY ? 1 : TO == RGBA ? 4 : 3); c++) {
        const bool shared = c && TO >= PACKED_422;
        if (shared && (x % 2 || (row && OUT_HALVED)))
          continue;
        const place at = place_of(TO, TO_SWAPPED, c, x, row);
        put_byte(target->words[at.plane][at.row], at.byte,
                 converted(source, given, c, x, row, shared));
      }
}
