// Products too small for tiles, with the same arithmetic. A work-item makes ROWS results of one
// column, and neighbouring items share their loads through the cache.

kernel void gemm_small(TENSOR3(a), TENSOR3(b), TENSOR3(c), TENSOR3(out), uint rows, uint columns,
                       long terms, uint batch, T alpha, T beta) {
  const uint id = get_global_id(0), bands = (rows + ROWS - 1) / ROWS;
  const uint x = id % columns, y = id / columns % bands * ROWS, z = id / columns / bands;
  if (z >= batch)
    return;
  T sums[ROWS] = {0};
  _Pragma("unroll 4") for (long k = 0; k < terms; k++) {
    const T factor = *AT3(T, b, x, k, z);
    UNROLLED_FOR (int i = 0; i < ROWS; i++)
      sums[i] = fma(*AT3(T, a, k, min(y + i, rows - 1), z), factor, sums[i]);
  }
  UNROLLED_FOR (int i = 0; i < ROWS; i++)
    if (y + i < rows) {
      const T scaled = sums[i] * alpha;
      *AT3(T, out, x, y + i, z) = beta != 0 ? fma(*AT3(T, c, x, y + i, z), beta, scaled) : scaled;
    }
}
