// Area resizing by large factors: rows are summed down, and the sums across. Bytes are summed
// exactly with whole weights, and floats with a compensation for what rounding loses.
#include "range.cl"

// From n to m pixels, the length that source pixel k shares with output pixel i, out of n.
INLINE int overlap(long k, long i, long n, long m) {
  return min((k + 1) * m, (i + 1) * n) - max(k * m, i * n);
}

#define FOR_TAPS(k, i, n, m) for (long k = (i) * (n) / (m); k * (m) < ((i) + 1) * (n); k++)

#if T_FLOAT
typedef float partial;

// Whole pixels weigh `scale`.
INLINE float scaled_mean(global const char *line, long stride, long first, long i, long n, long m,
                         float scale) {
  const float unit = min(m, n);
  float sum = 0, lost = 0;
  FOR_TAPS(k, i, n, m) {
    const float value = *(global const float *)(line + (k - first) * stride);
    const float term = value * (overlap(k, i, n, m) / unit * scale) - lost, next = sum + term;
    lost = isfinite(next) ? (next - sum) - term : 0;
    sum = next;
  }
  return sum / (n / unit);
}

// Output pixel i of a line that starts at pixel `first`, with `stride` in bytes. Weights that add
// up to 1 would make small pixels underflow, so only a sum that overflows gets small ones.
INLINE float mean_of(global const char *line, long stride, long first, long i, long n, long m) {
  const float mean = scaled_mean(line, stride, first, i, n, m, 1);
  return isfinite(mean)
             ? mean
             : scaled_back(scaled_mean(line, stride, first, i, n, m, 0x1p-26f), 0x1p26f, 8);
}
#else
typedef uint partial;
#endif

// `src` starts at the first column that is needed, and `sums` at the output's row `top`.
kernel void sum_down(TENSOR2(src), TENSOR2(sums), long length, long top, long rows, long n,
                     long m) {
  const long at = get_global_id(0), row = get_global_id(1);
  if (at >= length || row >= rows)
    return;
#if T_FLOAT
  const float sum =
      mean_of((global const char *)(START(T, src) + at), src_stride_y, 0, top + row, n, m);
#else
  uint sum = 0;
  FOR_TAPS(k, top + row, n, m) sum += ROW(T, src, k)[at] * (uint)overlap(k, top + row, n, m);
#endif
  ROW(partial, sums, row)[at] = sum;
}

// `sums` starts at the source's column `first`, and `out` at the output's column `left`.
kernel void sum_across(TENSOR2(sums), TENSOR2(out), long length, long rows, long first, long left,
                       int channels, long n, long m, long area) {
  const long at = get_global_id(0), row = get_global_id(1), x = left + at / channels;
  if (at >= length || row >= rows)
    return;
  global const partial *line = ROW(partial, sums, row) + at % channels;
#if T_FLOAT
  ROW(T, out, row)[at] = mean_of((global const char *)line, 4 * channels, first, x, n, m);
#else
  ulong sum = 0;
  FOR_TAPS(k, x, n, m) sum += (ulong)line[(k - first) * channels] * overlap(k, x, n, m);
  ROW(T, out, row)[at] = (2 * sum + area) / (2 * area);
#endif
}
