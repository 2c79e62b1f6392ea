// The source of a filter: rows of pixels with interleaved channels, and a border around them.
// Columns count elements, not pixels.
#include "borders.cl"

typedef struct {
  global const char *start;
  long stride, height, width;
  int border;
  PIXEL outside;
} image;

#define IMAGE(t) TENSOR2(t), long t##_height, long t##_width, int border, PIXEL border_value
#define IMAGE_OF(t) {START(char, t), t##_stride_y, t##_height, t##_width, border, border_value}

// The part of the output to write.
#define WINDOW long top, long bottom, long left, long right

// A row or column of -1 stands for the border value.
INLINE long source_row(image src, long y) { return border_index(y, src.height, src.border); }

INLINE long source_column(image src, long x, int channels) {
  if ((ulong)x < (ulong)(src.width * channels))
    return x;
  const long pixel = (x < 0 ? x - channels + 1 : x) / channels;
  const long inside = border_index(pixel, src.width, src.border);
  return inside < 0 ? -1 : x + (inside - pixel) * channels;
}

INLINE global const PIXEL *row_of(image src, long row) {
  return (global const PIXEL *)(src.start + row * src.stride);
}

INLINE PIXEL element_of(image src, long row, long column) {
  return (row | column) < 0 ? src.outside : row_of(src, row)[column];
}
