// Local response normalisation.

// x / (bias + scale·sum·2^exponent)^beta, with the exponents kept apart.
INLINE float far_response(float x, float sum, int exponent, float scale, float beta, float bias) {
  int of_x, of_scale, of_bias;
  x = frexp(x, &of_x), scale = frexp(scale, &of_scale), bias = frexp(bias, &of_bias);
  exponent += of_scale;
  const int common = bias == 0 ? exponent : scale == 0 ? of_bias : max(exponent, of_bias);
  const float base = ldexp(scale * sum, exponent - common) + ldexp(bias, of_bias - common);
  const float power = -beta * log2(base),
              whole = rint(clamp(power - beta * common, -512.0f, 512.0f));
  return ldexp(x * exp2(fma(-beta, (float)common, -whole) + power), of_x + (int)whole);
}

// `from` holds whole images, and `to` their rows from `top` on.
kernel void local_response_norm(TENSOR4(from), TENSOR4(to), long height, long width, long channels,
                                long top, long rows, long up, long left, long back, long down,
                                long right, long forth, float scale, float beta, float bias) {
  const long i = get_global_id(0), y = top + get_global_id(1), n = get_global_id(2);
  if (i >= width * channels || y >= top + rows)
    return;
  const long x = i / channels, c = i - x * channels;
#define EACH_NEIGHBOUR                                                                             \
  for (long v = max(y - up, 0L); v <= min(y + down, height - 1); v++)                              \
    for (long u = max(x - left, 0L); u <= min(x + right, width - 1); u++)                          \
      for (long k = max(c - back, 0L); k <= min(c + forth, channels - 1); k++)
#define NEIGHBOUR AT4(float, from, 0, u, v, n)[k]
  float sum = 0;
  EACH_NEIGHBOUR { sum = fma(NEIGHBOUR, NEIGHBOUR, sum); }
  const float own = AT4(float, from, 0, x, y, n)[c], base = fma(sum, scale, bias),
              root = rsqrt(base);
  const float factor = beta == 0.75f ? root * sqrt(root) : beta == 0 ? 1 : exp(-beta * log(base));
  float result = own * factor;
  if (beta != 0 && !(isnormal(factor) && base > 0x1p-100f * fmax(fabs(scale), 1.0f))) {
    float peak = 0;
    EACH_NEIGHBOUR { peak = fmax(peak, fabs(NEIGHBOUR)); }
    if (peak > 0 && isfinite(peak)) {
      const int exponent = ilogb(peak);
      sum = 0;
      EACH_NEIGHBOUR { sum += ldexp(NEIGHBOUR, -exponent) * ldexp(NEIGHBOUR, -exponent); }
      result = far_response(own, sum, 2 * exponent, scale, beta, bias);
    }
  }
  AT4(float, to, 0, x, y - top, n)[c] = result;
}
