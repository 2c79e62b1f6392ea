// Each element of the table finds the updates of its entry, which are sorted by place and then by
// their own order. So repeated places have one outcome, and one out of range touches nothing.
#include "indexing/combine.cl"

// `order` has pairs of a place and the index of its update.
kernel void scatter_entries(TENSOR2(table), TENSOR1(order), TENSOR2(updates), TENSOR2(out),
                            long width, long length, long count) {
  const long x = get_global_id(0) % width, y = get_global_id(0) / width;
  if (y >= length)
    return;
  long low = 0, high = count;
  while (low < high) {
    const long middle = (low + high) / 2;
    if (AT1(ulong2, order, middle)->x < y)
      low = middle + 1;
    else
      high = middle;
  }
  T value = *AT2(T, table, x, y);
  for (; low < count && AT1(ulong2, order, low)->x == y; low++)
    value = combined(value, *AT2(T, updates, x, (long)AT1(ulong2, order, low)->y));
  *AT2(T, out, x, y) = value;
}
