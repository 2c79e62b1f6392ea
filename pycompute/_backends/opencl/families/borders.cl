// The place inside an image that each border mode reads for a place outside it.

// The index inside [0, length) that any index stands for, or -1 for the border value.
INLINE long border_index(long index, long length, int border) {
  if ((ulong)index < (ulong)length)
    return index;
  if (border == CONSTANT)
    return -1;
  if (border == REPLICATE || length == 1)
    return index < 0 ? 0 : length - 1;
  if (border == WRAP)
    return index < 0 ? length - 1 - ~index % length : index % length;
  const long repeats_edge = border == REFLECT, period = 2 * (length - 1 + repeats_edge);
  index = abs(index) - (index < 0) * repeats_edge; // Oclgrind lacks what a choice would become
  if (index >= period)
    index %= period;
  return index < length ? index : period - repeats_edge - index;
}
