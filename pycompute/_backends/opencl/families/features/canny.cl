// Ridges are marked in `out` as weak or strong. Weak ones that touch are then merged into sets
// (union-find), and a set that touches a strong one is merged into the set STRONG_SET.
#include "sets.cl"

enum { WEAK = 1, STRONG = 255, STRONG_SET = 0 };
enum { LEVEL, UPRIGHT, FALLING, RISING };
enum {
  RADIUS = SIZE / 2,
  GRADIENT_WIDTH = TILE_WIDTH + 2,
  GRADIENT_HEIGHT = TILE_HEIGHT + 2,
  SOURCE_WIDTH = GRADIENT_WIDTH + 2 * RADIUS,
  RUN_ROWS = 8,     // that a work-item filters, down one column
  TAN_22_5 = 13573, // in 15 fractional bits
};

#if SIZE == 3
constant int SMOOTH[] = {1, 2, 1}, DIFFERENCE[] = {-1, 0, 1};
#elif SIZE == 5
constant int SMOOTH[] = {1, 4, 6, 4, 1}, DIFFERENCE[] = {-1, -2, 0, 2, 1};
#else
constant int SMOOTH[] = {1, 6, 15, 20, 15, 6, 1}, DIFFERENCE[] = {-1, -4, -5, 0, 5, 4, 1};
#endif

#define MARKS TENSOR2(out), TENSOR1(parents), long width, long height
#define LABEL(x, y) ((uint)(y) * (uint)width + (uint)(x) + 1)

// The top left pixel of the group's tile.
INLINE int2 tile_corner(int width) {
  const uint across = (width + TILE_WIDTH - 1) / TILE_WIDTH, tile = get_group_id(0);
  return (int2)(tile % across * TILE_WIDTH, tile / across * TILE_HEIGHT);
}

// Shares out the tile's pixels (x, y). `at` counts them in rows of GRADIENT_WIDTH.
#define FOR_EACH_PIXEL(corner)                                                                     \
  for (uint at = get_local_id(0), x, y; at < TILE_HEIGHT * GRADIENT_WIDTH; at += ITEMS)            \
    if (x = corner.x + at % GRADIENT_WIDTH, y = corner.y + at / GRADIENT_WIDTH,                    \
        at % GRADIENT_WIDTH < TILE_WIDTH && x < (uint)width && y < (uint)height)

// Size 7 is divided by 16, and rounded half to even.
INLINE int scaled(int sum) { return SIZE == 7 ? (sum + 7 + (sum >> 4 & 1)) >> 4 : sum; }

INLINE int direction_of(int gx, int gy) {
  const int across = abs(gx), down = abs(gy) << 15, level = across * TAN_22_5;
  return down < level                    ? LEVEL
         : down > level + (across << 16) ? UPRIGHT
         : (gx ^ gy) < 0                 ? RISING
                                         : FALLING;
}

kernel GROUP(ITEMS, 1, 1) void find_ridges(TENSOR2(src), MARKS, int squared, int low, int high) {
  local short2 columns[GRADIENT_HEIGHT][SOURCE_WIDTH];   // smoothed and differenced
  local int gradients[GRADIENT_HEIGHT * GRADIENT_WIDTH]; // the magnitude, and two bits of direction
  const int2 corner = tile_corner(width);

  for (uint at = get_local_id(0); at < GRADIENT_HEIGHT / RUN_ROWS * SOURCE_WIDTH; at += ITEMS) {
    const int column = at % SOURCE_WIDTH, first = at / SOURCE_WIDTH * RUN_ROWS;
    const int x = clamp(corner.x + column - 1 - RADIUS, 0, (int)width - 1);
    int pixels[RUN_ROWS + 2 * RADIUS];
    UNROLLED_FOR (int k = 0; k < RUN_ROWS + 2 * RADIUS; k++)
      pixels[k] = ROW(uchar, src, clamp(corner.y + first + k - 1 - RADIUS, 0, (int)height - 1))[x];
    UNROLLED_FOR (int row = 0; row < RUN_ROWS; row++) {
      int smoothed = 0, differenced = 0;
      UNROLLED_FOR (int k = 0; k < SIZE; k++) {
        smoothed += SMOOTH[k] * pixels[row + k];
        differenced += DIFFERENCE[k] * pixels[row + k];
      }
      columns[first + row][column] = (short2)(smoothed, differenced);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint at = get_local_id(0); at < GRADIENT_HEIGHT * GRADIENT_WIDTH; at += ITEMS) {
    const int column = at % GRADIENT_WIDTH, row = at / GRADIENT_WIDTH;
    int gx = 0, gy = 0;
    UNROLLED_FOR (int k = 0; k < SIZE; k++) {
      const short2 sums = columns[row][column + k];
      gx += DIFFERENCE[k] * sums.x;
      gy += SMOOTH[k] * sums.y;
    }
    gx = scaled(gx), gy = scaled(gy);
    const int magnitude = squared ? gx * gx + gy * gy : (int)(abs(gx) + abs(gy));
    const uint x = corner.x + column - 1, y = corner.y + row - 1;
    gradients[at] = x < (uint)width && y < (uint)height ? magnitude << 2 | direction_of(gx, gy) : 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  FOR_EACH_PIXEL(corner) {
    local const int *here = gradients + at + GRADIENT_WIDTH + 1;
    const int magnitude = *here >> 2, to = *here & 3;
    const int step = to == LEVEL ? 1 : GRADIENT_WIDTH + (to == FALLING) - (to == RISING);
    // A ridge may equal the pixel to its right, or the one below.
    const int rival = max(here[-step] >> 2, (here[step] >> 2) - (to <= UPRIGHT));
    const int mark = magnitude <= max(rival, low) ? 0 : magnitude > high ? STRONG : WEAK;
    ROW(uchar, out, y)[x] = mark;
    if (mark == WEAK)
      START(uint, parents)[LABEL(x, y)] = LABEL(x, y);
  }
}

kernel GROUP(ITEMS, 1, 1) void join_weak(MARKS) {
  const int2 corner = tile_corner(width);
  FOR_EACH_PIXEL(corner) {
    if (ROW(uchar, out, y)[x] != WEAK)
      continue;
    uint earlier = 0; // a bit for each weak neighbour that comes first in raster order
    bool touches_strong = false;
    UNROLLED_FOR (int k = 0; k < 9; k++) {
      const uint u = x + k % 3 - 1, v = y + k / 3 - 1;
      const int mark = u < (uint)width && v < (uint)height ? ROW(uchar, out, v)[u] : 0;
      earlier |= (k < 4 && mark == WEAK) << k;
      touches_strong |= mark == STRONG;
    }
    uint own = LABEL(x, y);
    if (touches_strong)
      own = merge(START(uint, parents), own, STRONG_SET);
    while (earlier) {
      const int k = 31 - clz(earlier);
      own = merge(START(uint, parents), own, LABEL(x + k % 3 - 1, y + k / 3 - 1));
      earlier ^= 1 << k;
    }
  }
}

kernel GROUP(ITEMS, 1, 1) void settle_weak(MARKS) {
  const int2 corner = tile_corner(width);
  FOR_EACH_PIXEL(corner) {
    global uchar *mark = ROW(uchar, out, y) + x;
    if (*mark == WEAK)
      *mark = root_of(START(uint, parents), LABEL(x, y)) == STRONG_SET ? STRONG : 0;
  }
}
