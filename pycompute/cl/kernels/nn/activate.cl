// The activation function that the define ACTIVATION names, with the parameters a and b.

// In the order of the planners' Function.
enum { NO_ACTIVATION, RELU, RELU6, CLIP };

INLINE float activate(float x, float a, float b) {
  const float low = ACTIVATION == CLIP ? a : 0, high = ACTIVATION == CLIP    ? b
                                                       : ACTIVATION == RELU6 ? 6
                                                                             : INFINITY;
  return ACTIVATION == NO_ACTIVATION ? x : x < low ? low : x > high ? high : x;
}
