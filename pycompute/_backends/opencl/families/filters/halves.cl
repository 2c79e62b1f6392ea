// OpenCL computes nothing in float16, so such a PIXEL or OUT is held as its bits.

#if PIXEL_FLOAT && PIXEL_SIZE == 2
INLINE float value_of(ushort bits) { return vload_half(0, (const half *)&bits); }
#else
#define value_of(pixel) (pixel)
#endif

#if OUT_FLOAT && OUT_SIZE == 2
INLINE ushort float_result(float value) {
  ushort bits;
  vstore_half_rte(value, 0, (half *)&bits);
  return bits;
}
#else
#define float_result(value) (value)
#endif
