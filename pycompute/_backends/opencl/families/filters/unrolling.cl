// UNROLL is 0 for a device that is slow to build long kernels.
#define PRAGMA(text) _Pragma(#text)
#define UNROLL_BY(count) PRAGMA(unroll count)
#if UNROLL
#define UNROLL_WHOLE PRAGMA(unroll)
#define UNROLL_ROWS UNROLL_BY(UNROLL)
#else
#define UNROLL_WHOLE UNROLL_BY(1)
#define UNROLL_ROWS UNROLL_BY(1)
#endif
