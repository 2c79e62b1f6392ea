// The stencil driver, for a window of HEIGHT x WIDTH pixels at every STEP-th row and column.
//
// An item walks down ROWS rows of each of the OUTPUTS. The file that includes this one defines:
//   encoded(pixel)                what stands for a pixel
//   across(values, above, taps)   the `partial` result of one row of a window, after the one above
//   down(partials, taps, by, out) the results of a window
//   declines(taps)                whether another kernel does the work for these taps
// and, for float pixels, whose sums may overflow:
//   tap_of(output, i, k, taps)    what weighs the pixel in row i and column k of a window
//   DIVISOR(given)                what divides their sum
// It has TAPS taps, which are converted to VALUE. With TAPS_ACROSS they are a tensor with rows of
// that length, and otherwise they come by value.
#include "filters/image.cl"
#include "filters/wide.cl"

#ifdef TAPS_ACROSS
#define GIVEN_TAPS TENSOR2(given)
// Float taps are multiplied by `gain`, a power of two.
#define GIVEN_TAP(k)                                                                               \
  ((VALUE) * AT2(TAP, given, (k) % TAPS_ACROSS, (k) / TAPS_ACROSS) *                               \
   (VALUE)(PIXEL_FLOAT ? gain : 1))
#else
typedef struct {
  TAP each[TAPS ? TAPS : 1];
} tap_list;
#define GIVEN_TAPS tap_list given
#define GIVEN_TAP(k) given.each[k]
#endif

#define STENCIL_ARGUMENTS                                                                          \
  IMAGE(src), TENSOR2(first), TENSOR2(second), GIVEN_TAPS, float divisor, float reciprocal,        \
      float gain, WINDOW

#if IS_TILED
#include "filters/tiled.cl"
#else
#include "filters/untiled.cl"
#endif
