// Fills a part of a border, whose first pixel stands for (left, top) of the source. A work-item
// copies one of a pixel's `words`, which have the type T.
#include "borders.cl"

kernel void fill_border(TENSOR2(src), TENSOR1(value), TENSOR2(out), long left, long top,
                        long columns, long rows, long width, long height, int words, int border) {
  const long at = get_global_id(0), row = get_global_id(1);
  if (at >= columns * words || row >= rows)
    return;
  const long x = border_index(left + at / words, width, border);
  const long y = border_index(top + row, height, border);
  const int word = at % words;
  global T *result = ROW(T, out, row) + at;
  if ((x | y) < 0)
    *result = ELEMENT_OR_NUMBER(T, value, START(T, value) + word);
  else
    *result = ROW(T, src, y)[x * words + word];
}
