// Area resizing by large factors: rows are summed down, and the sums across. Bytes are summed
// exactly with whole weights, and floats with a compensation for what rounding loses.

// From n to m pixels, the length that source pixel k shares with output pixel i, out of n.
INLINE int overlap(long k, long i, long n, long m) {
  return min((k + 1) * m, (i + 1) * n) - max(k * m, i * n);
}

#define FOR_TAPS(k, i, n, m) for (long k = (i) * (n) / (m); k * (m) < ((i) + 1) * (n); k++)

#if T_FLOAT
typedef float partial;
typedef struct {
  float value, lost;
} total;

INLINE void add(total *sum, partial value, int weight, long n) {
  const float term = value * ((float)weight / n) - sum->lost, next = sum->value + term;
  sum->lost = isfinite(next) ? (next - sum->value) - term : 0;
  sum->value = next;
}
INLINE T finish(total sum, long area) { return sum.value; }
#else
typedef uint partial;
typedef struct {
  ulong value;
} total;

INLINE void add(total *sum, partial value, uint weight, long n) {
  sum->value += (ulong)value * weight;
}
INLINE T finish(total sum, long area) { return (2 * sum.value + area) / (2 * area); }
#endif

// `src` starts at the first column that is needed, and `sums` at the output's row `top`.
kernel void sum_down(TENSOR2(src), TENSOR2(sums), long length, long top, long rows, long n,
                     long m) {
  const long at = get_global_id(0), row = get_global_id(1);
  if (at >= length || row >= rows)
    return;
  total sum = {0};
  FOR_TAPS(k, top + row, n, m) add(&sum, ROW(T, src, k)[at], overlap(k, top + row, n, m), n);
  ROW(partial, sums, row)[at] = sum.value;
}

// `sums` starts at the source's column `first`, and `out` at the output's column `left`.
kernel void sum_across(TENSOR2(sums), TENSOR2(out), long length, long rows, long first, long left,
                       int channels, long n, long m, long area) {
  const long at = get_global_id(0), row = get_global_id(1), x = left + at / channels;
  if (at >= length || row >= rows)
    return;
  global const partial *line = ROW(partial, sums, row) + at % channels;
  total sum = {0};
  FOR_TAPS(k, x, n, m) add(&sum, line[(k - first) * channels], overlap(k, x, n, m), n);
  ROW(T, out, row)[at] = finish(sum, area);
}
