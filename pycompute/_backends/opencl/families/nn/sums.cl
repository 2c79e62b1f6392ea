// Kahan's sum, whose error does not grow with the number of terms: x is the sum, y what it lost.
INLINE float2 plus(float2 sum, float term) {
  const float corrected = term + sum.y, total = sum.x + corrected;
  return (float2)(total, isfinite(total) ? corrected - (total - sum.x) : 0);
}
