// The Harris response, rounded in the same order as on the CPU. SIZE is that of the Sobel filter.
// With SLIDES, a block's sums are exact down its columns, and its columns are added in fours.
#include "borders.cl"

#define RADIUS (SIZE / 2)

constant int SMOOTHING[3][7] = {{1, 2, 1}, {1, 4, 6, 4, 1}, {1, 6, 15, 20, 15, 6, 1}};
constant int SLOPE[3][7] = {{-1, 0, 1}, {-1, -2, 0, 2, 1}, {-1, -4, -5, 0, 5, 4, 1}};

#if SIZE == 7
#define GRADIENT int2
#else
#define GRADIENT short2
#endif

INLINE int reflected(int index, int length) {
  return (uint)index < (uint)length ? index : border_index(index, length, REFLECT101);
}

// Each work-item goes down ROWS rows of one column of the box whose corner is (left, top).
kernel void gradients(TENSOR2(src), long width, long height, TENSOR2(dst), long left, long top,
                      long columns, long rows) {
  const int x = get_global_id(0), first = get_global_id(1) * ROWS;
  if (x >= columns || first >= rows)
    return;
  int taps[SIZE];
  UNROLLED_FOR (int i = 0; i < SIZE; i++)
    taps[i] = reflected(left + x + i - RADIUS, width);
  int2 across[ROWS + SIZE - 1];
  UNROLLED_FOR (int y = 0; y < ROWS + SIZE - 1; y++) {
    const global uchar *row = ROW(uchar, src, reflected(top + first + y - RADIUS, height));
    across[y] = 0;
    UNROLLED_FOR (int i = 0; i < SIZE; i++) {
      across[y] += row[taps[i]] * (int2)(SLOPE[RADIUS - 1][i], SMOOTHING[RADIUS - 1][i]);
    }
  }
  UNROLLED_FOR (int y = 0; y < ROWS; y++) {
    int2 sum = 0;
    UNROLLED_FOR (int i = 0; i < SIZE; i++) {
      sum += across[y + i] * (int2)(SMOOTHING[RADIUS - 1][i], SLOPE[RADIUS - 1][i]);
    }
    if (first + y < rows)
      ROW(GRADIENT, dst, first + y)[x] = CONVERT(GRADIENT, )(sum);
  }
}

// `column` is where the gradient of the image's first row would be.
INLINE float4 sum_down(const global char *column, long stride, int first, int height, int block) {
#if SLIDES
  long4 sum = 0;
#else
  float4 sum = 0;
#endif
  for (int i = 0; i < block; i++) {
    const GRADIENT pair =
        *(const global GRADIENT *)(column + reflected(first + i, height) * stride);
#if SLIDES
    const long2 g = convert_long2(pair);
#else
    const float2 g = convert_float2(pair);
#endif
    sum += g.xxyy * g.xyyy;
  }
  return convert_float4(sum);
}

// A group makes `span` pixels of one row of `dst`, whose corner is at (x0, y0) in the image.
kernel GROUP(ITEMS, 1, 1) void respond(TENSOR2(slopes), long left, long top, long width,
                                       long height, TENSOR2(dst), long x0, long y0, long columns,
                                       int span, int block, float k, float scale) {
  local float4 sums[LINE];
  const uint spans = ((uint)columns + span - 1) / span, group = get_group_id(0);
  const int y = group / spans, first = group % spans * span;
  const int count = min(span, (int)columns - first);
  for (int i = get_local_id(0); i < count + block - 1; i += ITEMS) {
    const int x = reflected(x0 + first + i - block / 2, width);
    sums[i] = sum_down((const global char *)(ROW(GRADIENT, slopes, -top) + (x - left)),
                       slopes_stride_y, y0 + y - block / 2, height, block);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int x = get_local_id(0); x < count; x += ITEMS) {
    float4 m = 0;
    int i = x;
    for (; SLIDES && i + 4 <= x + block; i += 4)
      m += (sums[i] + sums[i + 1]) + (sums[i + 2] + sums[i + 3]);
    for (; i < x + block; i++)
      m += sums[i];
    const float trace = m.x + m.z;
    ROW(float, dst, y)[first + x] = (m.x * m.z - m.y * m.y - k * trace * trace) * scale;
  }
}
