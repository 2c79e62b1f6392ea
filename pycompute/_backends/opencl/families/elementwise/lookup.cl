// table[x]. An entry is `words` dense WORDs, and an item takes EACH elements, a launch apart.

kernel void lookup(TENSOR2(x), TENSOR2(out), TENSOR1(table), long width, long height, long words) {
  const long row = get_global_id(1);
  if (row >= height)
    return;
  UNROLLED_FOR (int k = 0; k < EACH; k++) {
    const long column = get_global_id(0) + k * get_global_size(0);
    if (column >= width)
      return;
    global const WORD *entry = AT1(WORD, table, *AT2(INDEX, x, column, row));
    global WORD *result = AT2(WORD, out, column, row);
    for (long word = 0; word < (ONE_WORD ? 1 : words); word++)
      result[word] = entry[word];
  }
}
