// a / b, correctly rounded as the host's is, which OpenCL's own division need not be.
INLINE float quotient(float a, float b) {
  const float guess = a / b;
  return guess + fma(-guess, b, a) / b;
}
