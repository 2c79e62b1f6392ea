#include "nn/activate.h"

void activate_row(activation function, const float *from, float *to, int64_t count) {
  const bounds b = bounds_of(function);
  for (int64_t i = 0; i < count; i++)
    to[i] = from[i] < b.low ? b.low : from[i] > b.high ? b.high : from[i];
}
