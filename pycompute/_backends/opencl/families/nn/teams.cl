// A group has LINES teams of TEAM work-items, and each team takes a line. With SIDE_BY_SIDE,
// neighbouring work-items take neighbouring lines.

#define MEMBER (SIDE_BY_SIDE ? get_local_id(0) / LINES : get_local_id(0) % TEAM)
#define SHUFFLED (NVIDIA && !SIDE_BY_SIDE ? (TEAM < 32 ? TEAM : 32) : 1)

INLINE float joined(float a, float b, bool is_peak) { return is_peak ? fmax(a, b) : a + b; }

// Every member gets the same result.
INLINE float over_team(float value, bool is_peak, local float *shared) {
#if NVIDIA
  UNROLLED_FOR (int gap = 1; gap < SHUFFLED; gap *= 2) {
    float other;
    __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(other) : "f"(value), "r"(gap));
    value = joined(value, other, is_peak);
  }
#endif
  if (TEAM == SHUFFLED)
    return value;
  const int step = SIDE_BY_SIDE ? LINES : 1, first = get_local_id(0) - MEMBER * step;
  shared[get_local_id(0)] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  value = shared[first];
  for (int other = SHUFFLED; other < TEAM; other += SHUFFLED)
    value = joined(value, shared[first + other * step], is_peak);
  return value;
}
