// alpha * a @ x + beta * y. Rows are cut into short segments, each summed in order by a work-item.
// A segment's target is a row of the result, or the complement of a row of the partial sums.
#include "sparse/numbers.cl"

// Unless `is_cut`, each segment is the row of its own number.
#define RESULT_ARGUMENTS                                                                           \
  TENSOR2(out), TENSOR2(y), T alpha, T beta, long adds, TENSOR2(partials), TENSOR1(targets),       \
      long is_cut
#define TARGET_OF(segment) (is_cut ? START(long, targets)[segment] : (segment))
#define DELIVER(sum, column, target)                                                               \
  do {                                                                                             \
    if (target < 0) {                                                                              \
      *AT2(T, partials, column, ~target) = sum;                                                    \
    } else {                                                                                       \
      T result = scaled(sum, alpha);                                                               \
      if (adds)                                                                                    \
        result += scaled(load(AT2(T, y, column, target)), beta);                                   \
      store(AT2(T, out, column, target), result);                                                  \
    }                                                                                              \
  } while (0)

// There are few work-items, so the time goes on waiting for loads, unless they overlap.
#define AT_ONCE (NVIDIA ? 256 / T_SIZE : 2)

INLINE T sum_of_partials(global const char *start, long stride, long first, long end) {
  T sum = 0;
  for (long at = first; at < end; at += AT_ONCE) {
    T partial[AT_ONCE];
    UNROLLED_FOR (int i = 0; i < AT_ONCE; i++)
      partial[i] = *(global const T *)(start + min(at + i, end - 1) * stride);
    UNROLLED_FOR (int i = 0; i < AT_ONCE; i++)
      sum += at + i < end ? partial[i] : (T)0;
  }
  return sum;
}

#ifdef ITEMS

// The matrix is read once, and should not push x out of the caches.
#if NVIDIA && !COMPLEX
INLINE int stream_index(global const int *from) {
  int index;
  __asm__("ld.global.cs.s32 %0, [%1];" : "=r"(index) : "l"(from));
  return index;
}

INLINE T stream_value(global const T *from) {
  T value;
#if T_SIZE == 8
  __asm__("ld.global.cs.f64 %0, [%1];" : "=d"(value) : "l"(from));
#else
  __asm__("ld.global.cs.f32 %0, [%1];" : "=f"(value) : "l"(from));
#endif
  return value;
}
#else
INLINE int stream_index(global const int *from) { return *from; }
INLINE T stream_value(global const T *from) { return *from; }
#endif

// Keeps segments of even lengths from meeting in one bank.
#define SKEWED(at) ((at) + (at) / 32)

// A group takes a block of segments, and makes all its terms at once, whatever their rows.
// `blocks` has the first segment and entry of each, and `starts` only the low bits of entries.
kernel GROUP(WIDTH, 1, 1) void multiply_vector(PRODUCT_ARGUMENTS, RESULT_ARGUMENTS, TENSOR1(starts),
                                               TENSOR2(blocks)) {
  local T terms[SKEWED(WIDTH * ITEMS)];
  const Product product = PRODUCT_WITH(0);
  global const long *block = ROW(long, blocks, get_group_id(0));
  const long first_segment = block[0], first = block[1];
  const int segments = block[2] - first_segment, entries = block[3] - first;
  const int item = get_local_id(0);
  // The first segment's facts are fetched along with the entries, not after the barrier.
  global const ushort *start = START(ushort, starts) + first_segment;
  long target = 0;
  ushort low = 0, high = 0;
  if (item < segments)
    target = TARGET_OF(first_segment + item), low = start[item], high = start[item + 1];

  if (entries) {
    int index[ITEMS];
    T value[ITEMS];
    UNROLLED_FOR (int i = 0; i < ITEMS; i++) {
      const long at = first + min(item + i * WIDTH, entries - 1);
      index[i] = stream_index(product.indices + at);
      value[i] = stream_value(product.values + at);
    }
    UNROLLED_FOR (int i = 0; i < ITEMS; i++)
      value[i] = term(&product, value[i], index[i]);
    UNROLLED_FOR (int i = 0; i < ITEMS; i++)
      terms[SKEWED((uint)item + i * WIDTH)] = value[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int own = item; own < segments; own += WIDTH) {
    if (own != item)
      target = TARGET_OF(first_segment + own), low = start[own], high = start[own + 1];
    const uint end = (ushort)(high - first);
    T sum = 0;
    OVERLAPPED_FOR (uint at = (ushort)(low - first); at < end; at++)
      sum += terms[SKEWED(at)];
    DELIVER(sum, 0, target);
  }
}

// Two rounds of `add_partials` in one, with the same sums. Each of the first groups shares one of
// the `long_segments`. The items of the others take a segment each, unless it is such a one.
kernel GROUP(SEGMENT, 1, 1) void add_in_teams(TENSOR2(earlier), RESULT_ARGUMENTS, TENSOR1(starts),
                                              long segments, TENSOR1(long_segments), long teams) {
  local T sums[SEGMENT];
  const long group = get_group_id(0);
  const int item = get_local_id(0);
  const bool is_shared = group < teams;
  const long own = is_shared ? START(long, long_segments)[group] : (group - teams) * SEGMENT + item;
  const long segment = min(own, segments - 1), target = TARGET_OF(segment);
  const long first = START(long, starts)[segment], end = START(long, starts)[segment + 1];
  const bool works = is_shared || (own < segments && end - first <= SEGMENT);
  const long from = first + (is_shared ? item * SEGMENT : 0);
  T sum =
      sum_of_partials(START(char, earlier), T_SIZE, from, works ? min(from + SEGMENT, end) : from);
  sums[item] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!works || (is_shared && item))
    return;
  if (is_shared)
    OVERLAPPED_FOR (int other = 1; other < SEGMENT; other++)
      sum += sums[other];
  DELIVER(sum, 0, target);
}

#else

// 2^lane_bits neighbours share a segment, and take a column each.
#define SEGMENT_ARGUMENTS TENSOR1(starts), long segments, long columns, long lane_bits
#define FIND_SEGMENT_AND_COLUMN                                                                    \
  const long segment = get_global_id(0) >> lane_bits;                                              \
  const long column = get_global_id(0) + ((get_global_id(1) - segment) << lane_bits);              \
  if (segment >= segments || column >= columns)                                                    \
    return;                                                                                        \
  const long first = START(long, starts)[segment], end = START(long, starts)[segment + 1];         \
  const long target = TARGET_OF(segment)

kernel void multiply_columns(PRODUCT_ARGUMENTS, RESULT_ARGUMENTS, SEGMENT_ARGUMENTS) {
  FIND_SEGMENT_AND_COLUMN;
  const Product product = PRODUCT_WITH(column);
  const T sum = sum_of_terms(&product, first, end, 1);
  DELIVER(sum, column, target);
}

kernel void add_partials(TENSOR2(earlier), RESULT_ARGUMENTS, SEGMENT_ARGUMENTS) {
  FIND_SEGMENT_AND_COLUMN;
  const T sum = sum_of_partials(AT2(char, earlier, column, 0), earlier_stride_y, first, end);
  DELIVER(sum, column, target);
}

#endif
