// Helpers for making a sum of floats again with smaller terms, after it has overflowed.

// A sum of `terms` products, times `gain`. Rounded taps may add up to a little over 1, which must
// not make a mean infinite.
INLINE float scaled_back(float sum, float gain, int terms) {
  const float largest = FLT_MAX / gain;
  const bool fits = fabs(sum) <= largest * (1 + terms * FLT_EPSILON);
  return (fits ? clamp(sum, -largest, largest) : sum) * gain;
}
