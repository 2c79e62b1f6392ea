// The cells of csrc/nn/recurrent.c. A group takes one direction of one sequence through all steps.
// GATES is 1, 3 for a GRU or 4 for an LSTM.

#include "nn/activate.cl"

enum { THRESHOLDED_RELU = -1 };

// A function is its code, a and b.
INLINE float apply(float4 function, float x) {
  return (int)function.x == THRESHOLDED_RELU ? (x < function.y ? 0 : x)
                                             : activate_as(function.x, x, function.y, function.z);
}

INLINE float dot_of(global const float *a, global const float *b, long count) {
  float4 sums = 0;
  long i = 0;
  for (; i + 4 <= count; i += 4)
    sums = fma(vload4(0, a + i), vload4(0, b + i), sums);
  for (; i < count; i++)
    sums.x = fma(a[i], b[i], sums.x);
  return sums.x + sums.y + sums.z + sums.w;
}

#define EACH(i, count) for (long i = get_local_id(0); i < (count); i += get_local_size(0))
#define OPEN(which, x) apply(*AT2(float4, functions, which, direction), between(x, -clip, clip))

kernel void recurrent(TENSOR4(sums), TENSOR3(weights), TENSOR3(states), TENSOR1(lengths),
                      TENSOR2(extra), TENSOR2(functions), TENSOR4(outputs), TENSOR3(last),
                      TENSOR3(work), long steps, long n, long reverse, long couples_gates,
                      long resets_after, float clip) {
  const long sequence = get_global_id(1), direction = get_global_id(2);
  const long length = clamp(*AT1(long, lengths, sequence), 0L, steps);
  global float *hidden = AT3(float, last, 0, sequence, direction), *memory = hidden + n;
  global float *gates = AT3(float, work, 0, sequence, direction);
  global const float *own = ROW(float, extra, direction);
  EACH(i, GATES == 4 ? 2 * n : n)
  hidden[i] = length ? *AT3(float, states, i, sequence, direction) : 0;
  for (long time = length; time < steps; time++)
    EACH(i, n)
  *AT4(float, outputs, i, direction, sequence, time) = 0;
  for (long step = 0; step < length; step++) {
    const long time = reverse || direction ? length - 1 - step : step;
    global const float *given = AT4(float, sums, 0, direction, sequence, time);
    barrier(CLK_GLOBAL_MEM_FENCE);
    EACH(i, GATES == 3 && !resets_after ? 2 * n : GATES * n) {
      const float product = dot_of(AT3(float, weights, 0, i, direction), hidden, n);
      if (GATES != 3)
        gates[i] = given[i] + product;
      else if (i >= 2 * n)
        gates[i] = own[i - 2 * n] + product;
      else
        gates[i] = OPEN(0, given[i] + product) * (i >= n && !resets_after ? hidden[i - n] : 1);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    EACH(i, n) {
#if GATES == 4
      float cell = memory[i];
      const float input = OPEN(0, gates[i] + (HAS_EXTRA ? own[i] * cell : 0));
      const float forget = OPEN(0, gates[2 * n + i] + (HAS_EXTRA ? own[2 * n + i] * cell : 0));
      memory[i] = cell =
          (couples_gates ? 1 - input : forget) * cell + input * OPEN(1, gates[3 * n + i]);
      const float output = OPEN(0, gates[n + i] + (HAS_EXTRA ? own[n + i] * cell : 0));
      const float result = output * apply(*AT2(float4, functions, 2, direction), cell);
#elif GATES == 3
      const float recalled =
          resets_after ? gates[n + i] * gates[2 * n + i]
                       : dot_of(AT3(float, weights, 0, 2 * n + i, direction), gates + n, n);
      const float result =
          (1 - gates[i]) * OPEN(1, given[2 * n + i] + recalled) + gates[i] * hidden[i];
#else
      const float result = OPEN(0, gates[i]);
#endif
      *AT4(float, outputs, i, direction, sequence, time) = hidden[i] = result;
    }
  }
}
