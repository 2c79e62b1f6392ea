// The colour driver. A work-item reads PIXELS by ROWS pixels from each plane of the source, and the
// including file turns them into those of the target's planes.
//
// INn and OUTn are the bytes that two pixels take in plane n, or 0 without one. If a side is
// HALVED, its planes after the first have one row for every two rows of pixels.
//
// Results pass through local memory, so that the ACROSS work-items of a row store neighbouring
// aligned uint4, however wide a pixel is and wherever the row starts.
#include "clipped.cl"

#define ROWS (IN_HALVED || OUT_HALVED ? 2 : 1)
#define BYTES(pair, pixels) ((pair) * (pixels) >> 1)
// An ODD image ends in a pixel that has chroma of its own.
#define HELD(pair, pixels, halved) BYTES(pair, (pixels) + ((pixels) & (ODD && (halved))))
#define MOST_WORDS (PIXELS * (IN0 > 32 || OUT0 > 32 ? 8 : 4))

typedef struct {
  uint words[4][ROWS][MOST_WORDS]; // by plane and row; a target's start as 0
  int inside; // how many of a source's pixels across are in the image, if it is ODD
} block;

INLINE void put_byte(uint *words, const int k, uint value) { words[k / 4] |= value << 8 * (k % 4); }

// A plane's y axis is the parity of a row, and its z axis counts pairs of rows.
#define PLANE_ROW(t, y) AT3(uchar, t, 0, (y) & 1, (y) >> 1)

// The work-items of a row copy `bytes` together.
INLINE void write_row(global uchar *to, local const uint4 *from, int bytes, const int most) {
  const int lane = get_local_id(0), head = min((int)(-(size_t)to & 15), bytes);
  const int whole = (bytes - head) / 16;
  UNROLLED_FOR (int first = 0; first < most / 16; first += ACROSS) {
    const int k = first + lane;
    if (k < whole && !head) {
      ((global uint4 *)to)[k] = from[k];
    } else if (k < whole) {
      local const uint *w = (local const uint *)(from + k) + head / 4;
      const uint shift = 8 * (head % 4), last = shift ? w[4] : 0;
      ((global uint4 *)(to + head))[k] =
          (uint4)(funnel(w[0], w[1], shift), funnel(w[1], w[2], shift), funnel(w[2], w[3], shift),
                  funnel(w[3], last, shift));
    }
  }
  for (int k = lane; k < bytes - 16 * whole; k += ACROSS) {
    const int at = k < head ? k : k + 16 * whole;
    to[at] = ((local const uchar *)from)[at];
  }
}

INLINE void stage_words(local uint4 *row, const uint *words, const int bytes) {
  const int lane = get_local_id(0);
  if (bytes % 16)
    UNROLLED_FOR (int k = 0; k < bytes / 4; k++)
      ((local uint *)row)[lane * (bytes / 4) + k] = words[k];
  else
    UNROLLED_FOR (int k = 0; k < bytes / 16; k++)
      row[lane * (bytes / 16) + k] = vload4(k, words);
}

#define ROWS_OF(n, halved) ((n) && (halved) ? 1 : ROWS)
#define READ_PLANE(n)                                                                              \
  UNROLLED_FOR (int row = 0; row < (IN##n ? ROWS_OF(n, IN_HALVED) : 0); row++)                     \
  load_clipped(source.words[n][row],                                                               \
               PLANE_ROW(in##n, min(y + row, bottom - 1) >> (n && IN_HALVED)), BYTES(IN##n, x),    \
               HELD(IN##n, width, n &&IN_HALVED), BYTES(IN##n, PIXELS))

#define SPAN(n) BYTES(OUT##n, PIXELS *ACROSS)
#define STAGE(n) local uint4 staged##n[DOWN][ROWS_OF(n, OUT_HALVED)][SPAN(n) / 16 + 1]
#define FOR_TARGET_ROWS(n)                                                                         \
  UNROLLED_FOR (int row = 0; row < (OUT##n ? ROWS_OF(n, OUT_HALVED) : 0); row++)
#define STAGE_PLANE(n)                                                                             \
  FOR_TARGET_ROWS(n)                                                                               \
  stage_words(staged##n[get_local_id(1)][row], target.words[n][row], BYTES(OUT##n, PIXELS))
#define WRITE_PLANE(n)                                                                             \
  FOR_TARGET_ROWS(n)                                                                               \
  if (y + row >= top && y + row < bottom)                                                          \
  write_row(PLANE_ROW(out##n, (y + row) >> (n && OUT_HALVED)) + BYTES(OUT##n, left),               \
            staged##n[get_local_id(1)][row], HELD(OUT##n, count, n && OUT_HALVED), SPAN(n))

// The kernel's own numbers, and what it does with a block.
typedef struct {
  int of[12];
} numbers;
INLINE void transform(block *target, const block *source, const numbers *given);

// The planes start at the window's first column, and at the image's first row.
kernel GROUP(ACROSS, DOWN, 1) void walk_planes(TENSOR3(in0), TENSOR3(in1), TENSOR3(in2),
                                               TENSOR3(in3), TENSOR3(out0), TENSOR3(out1),
                                               TENSOR3(out2), long width, long top, long bottom,
                                               int n0, int n1, int n2, int n3, int n4, int n5,
                                               int n6, int n7, int n8, int n9, int n10, int n11) {
  STAGE(0);
  STAGE(1);
  STAGE(2);
  const long x = get_global_id(0) * PIXELS, y = (top & -ROWS) + get_global_id(1) * ROWS;
  if (x < width && y < bottom) {
    const numbers given = {{n0, n1, n2, n3, n4, n5, n6, n7, n8, n9, n10, n11}};
    block source, target = {{{{0}}}};
    source.inside = ODD ? min(width - x, (long)PIXELS) : PIXELS;
    READ_PLANE(0);
    READ_PLANE(1);
    READ_PLANE(2);
    READ_PLANE(3);
    transform(&target, &source, &given);
    STAGE_PLANE(0);
    STAGE_PLANE(1);
    STAGE_PLANE(2);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const long left = get_group_id(0) * (PIXELS * ACROSS);
  const int count = min(width - left, (long)PIXELS * ACROSS);
  WRITE_PLANE(0);
  WRITE_PLANE(1);
  WRITE_PLANE(2);
}
