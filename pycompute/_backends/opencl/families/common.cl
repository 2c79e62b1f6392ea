// What every kernel starts with.

// Fusing a multiply and an add would change results between devices; fma() is explicit.
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR _Pragma("unroll") for
#define ROLLED_FOR _Pragma("unroll 1") for
#define GROUP(x, y, z) __attribute__((reqd_work_group_size(x, y, z)))
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#define CONVERT(type, suffix) PASTE(PASTE(convert_, type), suffix)

// The arguments that add_tensor_argument sets. x is the fastest axis, and all count bytes.
#define AXIS(t, a) long t##_stride_##a, long t##_step_##a
#define TENSOR1(t) global char *t##_data, AXIS(t, x), long t##_offset
#define TENSOR2(t) global char *t##_data, AXIS(t, x), AXIS(t, y), long t##_offset
#define TENSOR3(t) global char *t##_data, AXIS(t, x), AXIS(t, y), AXIS(t, z), long t##_offset
#define TENSOR4(t)                                                                                 \
  global char *t##_data, AXIS(t, x), AXIS(t, y), AXIS(t, z), AXIS(t, w), long t##_offset

// The address of an element, or of the start of a row (whose elements may then be indexed).
#define START(type, t) ((global type *)(t##_data + t##_offset))
#define AT1(type, t, x) ((global type *)(t##_data + t##_offset + (x) * t##_stride_x))
#define ROW(type, t, y) ((global type *)(t##_data + t##_offset + (y) * t##_stride_y))
#define AT2(type, t, x, y) ((global type *)(ROW(char, t, y) + (x) * t##_stride_x))
#define AT3(type, t, x, y, z) ((global type *)(AT2(char, t, x, y) + (z) * t##_stride_z))
#define AT4(type, t, x, y, z, w) ((global type *)(AT3(char, t, x, y, z) + (w) * t##_stride_w))

// A tensor of one number may come by value: its data is null, and its offset holds the number.
#define NUMBER_OF(type, t)                                                                         \
  (((union {                                                                                       \
     long bytes;                                                                                   \
     type number;                                                                                  \
   }){t##_offset})                                                                                 \
       .number)
#define ELEMENT_OR_NUMBER(type, t, address) (t##_data ? *(address) : NUMBER_OF(type, t))

// In the order of pycompute.RoundingPolicy and pycompute.BorderMode.
enum { TO_ZERO, FLOOR, NEAREST_UP, NEAREST_EVEN };
enum { REFLECT101, REPLICATE, CONSTANT, REFLECT, WRAP };
