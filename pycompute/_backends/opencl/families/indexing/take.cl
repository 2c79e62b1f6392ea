// NumPy's take. An entry is `words` dense WORDs. The table has no stride along the axes of the
// indices. With ONE_ITEM an item copies a whole entry, and otherwise neighbours share it.

kernel void take(TENSOR3(indices), TENSOR3(out), TENSOR3(table), long width, long height,
                 long depth, long words, long length, long entry_stride) {
  const long item = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  const long x = ONE_ITEM ? item : item / words;
  if (x >= width || y >= height || z >= depth)
    return;
  const long index = *AT3(INDEX, indices, x, y, z);
  // The indices are known to be in range, unless another queue has written them since.
  const long place = clamp(index < 0 ? index + length : index, 0L, length - 1);
  global const WORD *entry = (global WORD *)(AT3(char, table, x, y, z) + place * entry_stride);
  global WORD *result = AT3(WORD, out, x, y, z);
  if (ONE_ITEM)
    for (long word = 0; word < words; word++)
      result[word] = entry[word];
  else
    result[item - x * words] = entry[item - x * words];
}
