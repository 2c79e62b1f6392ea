// The source of a filter: rows of pixels with interleaved channels, and a border around them.
// Columns count elements, not pixels.
#include "borders.cl"
#include "filters/halves.cl"

// With COLOURS, a constant border has a value for each of that many channels.
#if COLOURS
typedef global const PIXEL *border_pixel;
#define BORDER_PIXEL TENSOR1(colour)
#define GIVEN_BORDER_PIXEL START(PIXEL, colour)
#else
typedef PIXEL border_pixel;
#define BORDER_PIXEL PIXEL border_value
#define GIVEN_BORDER_PIXEL border_value
#endif

typedef struct {
  global const char *start;
  long stride, height, width;
  int border;
  border_pixel outside;
} image;

#define IMAGE(t) TENSOR2(t), long t##_height, long t##_width, int border, BORDER_PIXEL
#define IMAGE_OF(t)                                                                                \
  {START(char, t), t##_stride_y, t##_height, t##_width, border, GIVEN_BORDER_PIXEL}

// The part of the output to write.
#define WINDOW long top, long bottom, long left, long right

// A negative row or column lies in a constant border. Such a column is its channel's complement.
INLINE long source_row(image src, long y) { return border_index(y, src.height, src.border); }

INLINE long source_column(image src, long x, int channels) {
  if ((ulong)x < (ulong)(src.width * channels))
    return x;
  const long pixel = (x < 0 ? x - channels + 1 : x) / channels;
  const long inside = border_index(pixel, src.width, src.border);
  return inside < 0 ? ~(x - pixel * channels) : x + (inside - pixel) * channels;
}

INLINE global const PIXEL *row_of(image src, long row) {
  return (global const PIXEL *)(src.start + row * src.stride);
}

INLINE PIXEL element_of(image src, long row, long column) {
#if COLOURS
  return (row | column) < 0 ? src.outside[column < 0 ? ~column : column % COLOURS]
                            : row_of(src, row)[column];
#else
  return (row | column) < 0 ? src.outside : row_of(src, row)[column];
#endif
}
