// Layer normalisation along the x axis, or RMS normalisation without CENTRES. A team takes a line,
// which it finds in the cache after the first pass.
#include "nn/sums.cl"
#include "nn/teams.cl"

#define EACH_ELEMENT _Pragma("unroll 4") for (long x = MEMBER; x < count; x += TEAM)

// `least` is the root of epsilon.
kernel GROUP(TEAM *LINES, 1, 1) void normalise(TENSOR3(source), TENSOR3(out), TENSOR1(weight),
                                               long has_weight, TENSOR1(bias), long has_bias,
                                               long length, long lines, float least) {
  local float shared[4][TEAM * LINES];
  const long z = get_global_id(1), y = get_group_id(0) * LINES + get_local_id(0) / TEAM;
  const long count = y < lines ? length : 0;
  global const float *line = AT3(float, source, 0, y, z);
  float peak = least;
  EACH_ELEMENT { peak = fmax(peak, fabs(line[x])); }
  // A power of two that keeps the squares in range.
  const float lift = ldexp(1.0f, -clamp(ilogb(over_team(peak, true, shared[0])), -126, 126));
  // Distances from the first element give a pivot near the mean, and those from it the rest.
  float pivot = 0, rest = 0;
  float2 sum = 0, squares = 0;
  if (CENTRES) {
    pivot = count ? line[0] * lift : 0;
    EACH_ELEMENT { sum = plus(sum, line[x] * lift - pivot); }
    pivot += over_team(sum.x, false, shared[1]) / length;
    sum = 0;
  }
  EACH_ELEMENT {
    const float distance = line[x] * lift - pivot;
    sum = plus(sum, distance);
    squares = plus(squares, distance * distance);
  }
  if (CENTRES)
    rest = over_team(sum.x, false, shared[2]) / length;
  const float variance = over_team(squares.x, false, shared[3]) / length - rest * rest;
  const float epsilon = least > 0 ? fmax((least * lift) * (least * lift), FLT_MIN) : 0;
  const float factor = rsqrt((variance < 0 ? 0 : variance) + epsilon);
  EACH_ELEMENT {
    float result = (line[x] * lift - pivot - rest) * factor;
    if (has_weight)
      result *= *AT1(float, weight, x);
    *AT3(float, out, x, y, z) = has_bias ? result + *AT1(float, bias, x) : result;
  }
}
