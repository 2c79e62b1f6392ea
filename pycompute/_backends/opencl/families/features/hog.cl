// Histograms of oriented gradients, and the scores of a linear detector.

enum { L2HYS, L1, L2 }; // in the order of pycompute.BlockNorm

#define BINS_AT_ONCE 9

// For an index that is at most one outside.
INLINE int reflected(int index, int length) {
  return index < 0 ? length > 1 : index < length ? index : max(length - 2, 0);
}

// In half turns, within 1e-6, for the gradient mirrored into the upper half plane.
INLINE float upper_angle(float gx, float gy) {
  const float width = fabs(gx), height = fabs(gy);
  const float t = fmin(width, height) / fmax(fmax(width, height), 1e-6f), square = t * t;
  float sum = fma(fma(-0.01172120f, square, 0.05265332f), square, -0.11643287f);
  sum = fma(fma(fma(sum, square, 0.19354346f), square, -0.33262347f), square, 0.99997726f);
  const float octant = sum * t * M_1_PI_F, acute = height > width ? 0.5f - octant : octant;
  return gx < 0 ? 1 - acute : acute;
}

// Each pixel's gradient as its length, and its angle in bins from the middle of bin 0. The votes
// are [row][column in the cell][cell], so that neighbouring cells read neighbouring words.
kernel void vote(TENSOR2(src), long src_height, long src_width, TENSOR1(roots), TENSOR3(votes),
                 long left, long top, long width, long height, long cell, long bins,
                 float half_turn) {
  const int i = get_global_id(0), j = get_global_id(1), x = left + i, y = top + j;
  if (i >= width || j >= height)
    return;
  global const float *root = START(float, roots);
  global const uchar *row = ROW(uchar, src, y);
  const float gx = root[row[reflected(x + 1, src_width)]] - root[row[reflected(x - 1, src_width)]];
  const float gy = root[ROW(uchar, src, reflected(y + 1, src_height))[x]] -
                   root[ROW(uchar, src, reflected(y - 1, src_height))[x]];
  const float upper = upper_angle(gx, gy) * half_turn, turn = (int)bins;
  const float place = (gy < 0 ? turn - upper : upper) - 0.5f;
  const uint owner = (uint)i / (uint)cell;
  *AT3(float2, votes, 2 * owner, i - owner * cell, j) =
      (float2)(sqrt(fma(gx, gx, gy * gy)), place < 0 ? place + turn : place);
}

// The first pixel of a block at or past the middle of a cell.
INLINE int middle(int index, int cell, int side) {
  return min(max(index * cell + cell / 2, 0), side);
}

// A work-item sums one cell of one block, with its bins in registers.
kernel void sum_cells(TENSOR3(votes), TENSOR2(weights), TENSOR3(out), long columns, long rows,
                      long cell_size, long block_size, long bin_count) {
  const int cell = cell_size, block = block_size, bins = bin_count, side = cell * block;
  const long item = get_global_id(0), x = item % columns, y = get_global_id(1);
  if (item >= columns * block * block || y >= rows)
    return;
  const int which = item / columns, across = which / block, down = which % block;
  const int left = middle(across - 1, cell, side), right = middle(across + 1, cell, side);
  const int top = middle(down - 1, cell, side), bottom = middle(down + 1, cell, side);
  global float *histogram = AT3(float, out, which *bins, x, y);
  float wrapped = 0; // what follows the last bin belongs to the first
  for (int first = 0; first < bins; first += BINS_AT_ONCE) {
    float sums[BINS_AT_ONCE] = {0};
    for (int j = left; j < right; j++) {
      global const char *at = AT3(char, votes, 2 * (x + j / cell), j % cell, y * cell + top);
      const float column_weight = ROW(float, weights, across)[j];
      for (int i = top; i < bottom; i++, at += votes_stride_z) {
        const float2 own = *(global const float2 *)at;
        const float length = own.x * (column_weight * ROW(float, weights, down)[i]);
        UNROLLED_FOR (int k = 0; k < BINS_AT_ONCE; k++) {
          sums[k] = fma(length, fmax(1 - fabs(own.y - (first + k)), 0.f), sums[k]);
        }
        if (!first)
          wrapped = fma(length, fmax(own.y - (bins - 1), 0.f), wrapped);
      }
    }
    UNROLLED_FOR (int k = 0; k < BINS_AT_ONCE; k++) {
      if (first + k < bins)
        histogram[first + k] = first + k ? sums[k] : sums[k] + wrapped;
    }
  }
}

kernel void normalise(TENSOR3(out), long columns, long rows, long count, long norm) {
  const long x = get_global_id(0), y = get_global_id(1);
  if (x >= columns || y >= rows)
    return;
  global float *values = AT3(float, out, 0, x, y);
  float sum = 0, scale = 1, most = INFINITY;
  if (norm == L2HYS) {
    for (int k = 0; k < count; k++)
      sum = fma(values[k], values[k], sum);
    scale = 1 / (sqrt(sum) + 0.1f * count), most = 0.2f, sum = 0;
  }
  for (int k = 0; k < count; k++) {
    const float value = fmin(values[k] * scale, most);
    sum = fma(value, norm == L1 ? 1 : value, sum);
  }
  const float last_scale = 1 / ((norm == L1 ? sum : sqrt(sum)) + 1e-3f);
  for (int k = 0; k < count; k++)
    values[k] = fmin(values[k] * scale, most) * last_scale;
}

// [row][value][column], so that neighbouring windows read neighbouring words.
kernel void to_planes(TENSOR3(blocks), TENSOR3(planes), long rows, long columns, long values) {
  const long x = get_global_id(0), y = get_global_id(1);
  if (x >= columns || y >= rows)
    return;
  for (long v = 0; v < values; v++)
    *AT3(float, planes, x, v, y) = AT3(float, blocks, 0, x, y)[v];
}

kernel void score(TENSOR3(planes), TENSOR3(weights), long height, long width, long values,
                  TENSOR1(bias), TENSOR2(out), long rows, long columns) {
  const long x = get_global_id(0), y = get_global_id(1);
  if (x >= columns || y >= rows)
    return;
  float total = ELEMENT_OR_NUMBER(float, bias, START(float, bias));
  for (long i = 0; i < height; i++) {
    float sum = 0;
    for (long j = 0; j < width; j++) {
      global const float *w = AT3(float, weights, 0, j, i);
      global const char *at = AT3(char, planes, x + j, 0, y + i);
      for (long v = 0; v < values; v++, at += planes_stride_y)
        sum = fma(*(global const float *)at, w[v], sum);
    }
    total += sum;
  }
  ROW(float, out, y)[x] = total;
}
