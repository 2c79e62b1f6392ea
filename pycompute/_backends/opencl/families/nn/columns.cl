// im2col and its adjoint. `channels` are the image's.

#include "nn/channels.cl"

kernel void im2col(ITEM_PARAMETERS, TENSOR4(in), long in_height, long in_width, long channels,
                   GEOMETRY_PARAMETERS) {
  FIND_ITEM;
  const long tap = c / channels, i = tap / size_x;
  const long v = y * stride_y - pad_top + i, u = x * stride_x - pad_left + tap - i * size_x;
  VECTOR(float) value = 0;
  if (v >= 0 && v < in_height && u >= 0 && u < in_width)
    value = CHANNELS(in, n, v, u, c - tap * channels);
  CHANNELS(out, n, row, x, c) = value;
}

kernel void col2im(ITEM_PARAMETERS, TENSOR4(in), long in_height, long in_width, long channels,
                   GEOMETRY_PARAMETERS) {
  FIND_ITEM;
  const long v = y + pad_top, u = x + pad_left;
  const long first_x = max(u - size_x + stride_x, 0L) / stride_x;
  VECTOR(float) sum = 0;
  for (long i = max(v - size_y + stride_y, 0L) / stride_y; i < in_height && i * stride_y <= v; i++)
    for (long j = first_x; j < in_width && j * stride_x <= u; j++)
      sum += CHANNELS(in, n, i, j, ((v - i * stride_y) * size_x + u - j * stride_x) * channels + c);
  CHANNELS(out, n, row, x, c) = sum;
}
