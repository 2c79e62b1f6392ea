// Local response normalisation. `from` holds whole images, and `to` their rows from `top` on.
kernel void local_response_norm(TENSOR4(from), TENSOR4(to), long height, long width, long channels,
                                long top, long rows, long up, long left, long back, long down,
                                long right, long forth, float scale, float beta, float bias) {
  const long i = get_global_id(0), y = top + get_global_id(1), n = get_global_id(2);
  if (i >= width * channels || y >= top + rows)
    return;
  const long x = i / channels, c = i - x * channels;
  float sum = 0;
  for (long v = max(y - up, 0L); v <= min(y + down, height - 1); v++)
    for (long u = max(x - left, 0L); u <= min(x + right, width - 1); u++)
      for (long k = max(c - back, 0L); k <= min(c + forth, channels - 1); k++) {
        const float neighbour = AT4(float, from, 0, u, v, n)[k];
        sum = fma(neighbour, neighbour, sum);
      }
  const float base = fma(sum, scale, bias), root = rsqrt(base);
  const float factor = beta == 0.75f ? root * sqrt(root) : beta == 0 ? 1 : exp(-beta * log(base));
  AT4(float, to, 0, x, y - top, n)[c] = AT4(float, from, 0, x, y, n)[c] * factor;
}
