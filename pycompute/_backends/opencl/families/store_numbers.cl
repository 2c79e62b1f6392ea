// Writes the first `count` bytes of its argument, for kernels that read varying numbers from
// memory.

typedef struct {
  uchar bytes[BYTES];
} block;

kernel void store_numbers(TENSOR1(out), block numbers, long count) {
  if (get_global_id(0) < count)
    START(uchar, out)[get_global_id(0)] = numbers.bytes[get_global_id(0)];
}
