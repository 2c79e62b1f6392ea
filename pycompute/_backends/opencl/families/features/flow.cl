// One level of Lucas-Kanade tracking, with a group of ITEMS for each point and a window of HEIGHT
// by WIDTH. The arithmetic is that of csrc/image/features/flow.c.
#include "borders.cl"

#define FRACTION_BITS 5
#define MARGIN 3
#define PITCH (WIDTH + MARGIN)
#define PATCH ((HEIGHT + MARGIN) * PITCH)
#define ARRAYS 4
#define NOWHERE (-(1 << 30))
#define LEAST_SWING 0.01f
#define TEAM (ITEMS < 8 ? ITEMS : 8) // the items that add up the others' sums

#if SPILLS
#define SHARED global
#else
#define SHARED local
#endif

#define SHARE(i, count) for (int i = get_local_id(0); i < (count); i += ITEMS)

INLINE void meet(void) {
#if ITEMS > 1
  barrier(SPILLS ? CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE);
#endif
}

// Gives every item the group's totals of `count` sums.
INLINE void add_up(const long *own, int count, local long *sums, float *totals) {
  const int item = get_local_id(0);
  local long *teams = sums + 3 * ITEMS;
  for (int k = 0; k < count; k++)
    sums[k * ITEMS + item] = own[k];
  meet();
  SHARE(i, count * TEAM) {
    long sum = 0;
    for (int j = 0; j < ITEMS; j += TEAM)
      sum += sums[i / TEAM * ITEMS + i % TEAM + j];
    teams[i] = sum;
  }
  meet();
  for (int k = 0; k < count; k++) {
    long sum = 0;
    for (int j = 0; j < TEAM; j++)
      sum += teams[k * TEAM + j];
    totals[k] = sum;
  }
}

INLINE int mul_q15(int a, int b) { return (a * b + 16384) >> 15; }
INLINE int scharr(int outer_sum, int middle) {
  return mul_q15(outer_sum, 3 << 10) + mul_q15(middle, 10 << 10);
}

INLINE int4 bilinear_at(float2 corner) {
  const float2 fraction = (corner - floor(corner)) * 32768;
  const int x = fraction.x, y = fraction.y, both = mul_q15(x, y);
  return (int4)(x + y - both - 32768, both - x, both - y, -both);
}

INLINE int interpolate(SHARED const short *at, int4 weights) {
  return mul_q15(at[0], weights.x) + mul_q15(at[1], weights.y) + mul_q15(at[PITCH], weights.z) +
         mul_q15(at[PITCH + 1], weights.w);
}

INLINE void gather(global const uchar *image, long stride, int2 size, int2 origin,
                   SHARED short *patch) {
  if (origin.x >= 0 && origin.y >= 0 && origin.x + PITCH <= size.x &&
      origin.y + HEIGHT + MARGIN <= size.y) {
    global const uchar *first = image + origin.y * stride + origin.x;
    SHARE(i, PATCH) { patch[i] = first[i / PITCH * stride + i % PITCH] << FRACTION_BITS; }
  } else {
    SHARE(i, PATCH) {
      const long y = border_index(origin.y + i / PITCH, size.y, REFLECT101);
      const long x = border_index(origin.x + i % PITCH, size.x, REFLECT101);
      patch[i] = image[y * stride + x] << FRACTION_BITS;
    }
  }
  meet();
}

INLINE bool touches(int2 size, float2 corner) {
  return corner.x >= -WIDTH && corner.x < size.x && corner.y >= -HEIGHT && corner.y < size.y;
}

// Where pixel i of the window is in a patch.
INLINE int place(int i) { return i + i / WIDTH * MARGIN; }

// Takes the window's gradients, and adds this item's share of their products to `own`.
INLINE void take_gradients(SHARED const short *pixels, int2 size, int2 cell, SHARED short *gx,
                           SHARED short *gy, long *own) {
  SHARE(i, HEIGHT * WIDTH) {
    SHARED const short *above = pixels + place(i), *row = above + PITCH, *below = row + PITCH;
    const bool inside = (uint)(cell.x + i % WIDTH) < size.x && (uint)(cell.y + i / WIDTH) < size.y;
    const int falling = below[2] - above[0], rising = above[2] - below[0];
    const int x = inside ? scharr(falling + rising, row[2] - row[0]) : 0;
    const int y = inside ? scharr(falling - rising, below[1] - above[1]) : 0;
    gx[i] = x, gy[i] = y;
    own[0] += x * x, own[1] += x * y, own[2] += y * y;
  }
}

kernel GROUP(ITEMS, 1, 1) void track(TENSOR2(previous), TENSOR2(current), long height, long width,
                                     long full_height, long full_width, TENSOR2(points),
                                     TENSOR2(guesses), TENSOR2(ends), TENSOR1(found),
                                     TENSOR1(error), TENSOR1(spilled), TENSOR1(total),
                                     long first_row, long count, long level, long iterations,
                                     float least, float settled) {
  local long sums[3 * (ITEMS + TEAM)];
#if SPILLS
  global short *patch = START(short, spilled) + get_group_id(0) * ARRAYS * PATCH;
#else
  local short patch[ARRAYS * PATCH];
#endif
  SHARED short *pixels = patch + PATCH, *gx = pixels + PATCH, *gy = gx + PATCH;
  const int2 size = (int2)((int)width, (int)height);
  const float2 middle = (float2)(WIDTH - 1, HEIGHT - 1) * 0.5f;
  const float grow = 1 << level, shrink = ldexp(1.f, -(int)level);

  for (long index = get_group_id(0); index < count; index += get_num_groups(0)) {
    const float2 start = vload2(0, ROW(float, points, index));
    float2 corner = vload2(0, ROW(float, guesses, index)) * shrink - middle;
    bool found = start.x >= 0 && start.x < full_width && start.y >= 0 && start.y < full_height;
#if IS_LIST
    found &= first_row + index < *START(long, total);
#endif
    float products[3] = {0, 0, 0}, totals[3] = {0, 0, 0};
    if (found) {
      const float2 first = start * shrink - middle;
      const int2 cell = convert_int2(floor(first));
      const int4 weights = bilinear_at(first);
      gather(START(uchar, previous), previous_stride_y, size, cell - 1, patch);
      SHARE(i, PATCH - PITCH - 1) { pixels[i] = interpolate(patch + i, weights); }
      meet();
      long own[3] = {0, 0, 0};
      take_gradients(pixels, size, cell, gx, gy, own);
      add_up(own, 3, sums, products);
    }
    const float xx = products[0], xy = products[1], yy = products[2];
    const float inverse = 1 / (xx * yy - xy * xy);
    found = found && xx > least && (xx - least) * (yy - least) > xy * xy;

    // On level 0, one more turn after the search measures the error.
    int2 origin = NOWHERE;
    float2 last = INFINITY;
    bool ended = iterations == 0;
    for (int turn = 1; found && (found = touches(size, corner)) && !(ended && level); turn++) {
      const int2 cell = convert_int2(floor(corner));
      if ((uint)(cell.x - origin.x) >= MARGIN || (uint)(cell.y - origin.y) >= MARGIN) {
        origin = cell - 1;
        gather(START(uchar, current), current_stride_y, size, origin, patch);
      }
      SHARED const short *sought = patch + (cell.y - origin.y) * PITCH + (cell.x - origin.x);
      const int4 weights = bilinear_at(corner);
      long own[2] = {0, 0};
      SHARE(i, HEIGHT * WIDTH) {
        const int change = interpolate(sought + place(i), weights) - pixels[place(i) + PITCH + 1];
        own[0] += ended ? (int)abs(change) : change * gx[i];
        own[1] += change * gy[i];
      }
      add_up(own, 2, sums, totals);
      if (ended)
        break;
      const float2 move =
          (float2)(xy * totals[1] - yy * totals[0], xy * totals[0] - xx * totals[1]) * inverse;
      const bool small = move.x * move.x + move.y * move.y <= settled;
      const bool swings =
          !small && fabs(move.x + last.x) < LEAST_SWING && fabs(move.y + last.y) < LEAST_SWING;
      corner += move * (swings ? 0.5f : 1.f);
      last = move;
      ended = small || swings || turn == iterations;
    }

    const float2 end = (corner + middle) * grow;
    found &= end.x >= 0 && end.x <= full_width - 1 && end.y >= 0 && end.y <= full_height - 1;
    if (get_local_id(0) == 0) {
      vstore2(found || level ? end : start, 0, ROW(float, ends, index));
      if (level == 0) {
        *AT1(uchar, found, index) = found;
        *AT1(float, error, index) = found ? totals[0] / (HEIGHT * WIDTH << FRACTION_BITS) : 0;
      }
    }
  }
}
