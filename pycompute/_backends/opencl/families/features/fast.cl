// FAST 9 of 16, as maps of strengths. csrc/image/features/fast.c explains them.

enum { RADIUS = 3, CIRCLE = 16 };

#define MAPS TENSOR2(src), TENSOR2(out), long width, long height, long threshold

INLINE bool has_circle(long x, long y, long width, long height) {
  return min(x, y) >= RADIUS && min(width - x, height - y) > RADIUS;
}

// The least pixel of the brightest arc.
INLINE int best_arc(const int *circle) {
  int threes[CIRCLE], best = 0;
  UNROLLED_FOR (int i = 0; i < CIRCLE; i++)
    threes[i] = min(circle[i], min(circle[(i + 1) % CIRCLE], circle[(i + 2) % CIRCLE]));
  UNROLLED_FOR (int i = 0; i < CIRCLE; i++)
    best = max(best, min(threes[i], min(threes[(i + 3) % CIRCLE], threes[(i + 6) % CIRCLE])));
  return best;
}

INLINE int strength_of(global const uchar *centre, long stride, int threshold) {
  const int across[CIRCLE] = {0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1}, own = *centre;
  if (max(abs(centre[RADIUS] - own), abs(centre[-RADIUS] - own)) <= threshold)
    return 0;
  int circle[CIRCLE], inverted[CIRCLE];
  UNROLLED_FOR (int i = 0; i < CIRCLE; i++) {
    circle[i] = centre[across[(i + 4) % CIRCLE] * stride + across[i]];
    inverted[i] = circle[i] ^ 255;
  }
  const int strength = max(best_arc(circle) - own, best_arc(inverted) - (own ^ 255));
  return strength > threshold ? strength : 0;
}

kernel void fast_strengths(MAPS) {
  const long x = get_global_id(0), y = get_global_id(1);
  if (x < width && y < height)
    ROW(uchar, out, y)
  [x] = has_circle(x, y, width, height)
            ? strength_of(ROW(uchar, src, y) + x, src_stride_y, threshold)
            : 0;
}

kernel void fast_peaks(MAPS) {
  const long x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height)
    return;
  const int own = ROW(uchar, src, y)[x]; // 0 near the edges
  int most = threshold;
  if (own)
    UNROLLED_FOR (int i = 0; i < 9; i++)
      if (i != 4)
        most = max(most, (int)ROW(uchar, src, y + i / 3 - 1)[x + i % 3 - 1]);
  ROW(uchar, out, y)[x] = own > most ? own : 0;
}
