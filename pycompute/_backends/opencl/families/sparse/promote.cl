// Makes the complex T of a number that has PARTS of the type PART.
#include "sparse/numbers.cl"

kernel void promote_to_complex(TENSOR2(in), TENSOR2(out), long columns, long rows) {
  const long column = get_global_id(0), row = get_global_id(1);
  if (column >= columns || row >= rows)
    return;
  global const PART *parts = AT2(PART, in, column, row);
  store(AT2(T, out, column, row), (T)((REAL)parts[0], PARTS == 2 ? (REAL)parts[1] : (REAL)0));
}
