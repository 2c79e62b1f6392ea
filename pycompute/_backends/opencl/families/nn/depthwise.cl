// Depthwise convolution. Without `has_bias`, `bias` is any array, and likewise `residual`.

#include "nn/activate.cl"
#include "nn/channels.cl"

kernel void depthwise_conv2d(ITEM_PARAMETERS, TENSOR4(in), TENSOR3(weights), TENSOR1(bias),
                             TENSOR4(residual), long in_height, long in_width, GEOMETRY_PARAMETERS,
                             long left, long has_bias, long has_residual, float a, float b) {
  FIND_ITEM;
  VECTOR(float) sum = 0;
  if (has_bias)
    sum = *(global VECTOR(float) *)AT1(float, bias, c);
  for (long i = 0, v = y * stride_y - pad_top; i < size_y; i++, v += dilation_y)
    for (long j = 0, u = (left + x) * stride_x - pad_left; j < size_x; j++, u += dilation_x)
      if (v >= 0 && v < in_height && u >= 0 && u < in_width)
        sum = fma(CHANNELS(in, n, v, u, c), *(global VECTOR(float) *)AT3(float, weights, c, j, i),
                  sum);
  if (has_residual)
    sum += CHANNELS(residual, n, row, x, c);
#if LANES == 1
  sum = activate(sum, a, b);
#else
  sum = (float4)(activate(sum.x, a, b), activate(sum.y, a, b), activate(sum.z, a, b),
                 activate(sum.w, a, b));
#endif
  CHANNELS(out, n, row, x, c) = sum;
}
