// Moving elements of the type PIXEL to and from floats. Integers are rounded to even and saturate.

#if PIXEL_FLOAT && PIXEL_SIZE == 2
#define LOAD_PIXEL(type, p, i) ((type)vload_half(i, (global const half *)(p)))
#define STORE_PIXEL(p, i, x) vstore_half_rte(x, i, (global half *)(p))
#elif PIXEL_FLOAT
#define LOAD_PIXEL(type, p, i) ((type)(p)[i])
#define STORE_PIXEL(p, i, x) ((p)[i] = (x))
#else
#define LOAD_PIXEL(type, p, i) ((type)(p)[i])
#define STORE_PIXEL(p, i, x) ((p)[i] = CONVERT(PIXEL, _sat_rte)(x))
#endif
