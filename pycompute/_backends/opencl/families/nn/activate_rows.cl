// An activation in place, after a product. Without `adds_bias`, `bias` is any array.

#include "nn/activate.cl"

kernel void activate_rows(TENSOR3(out), TENSOR3(bias), long adds_bias, long columns, long rows,
                          long count, float a, float b) {
  const long id = get_global_id(0), line = id / columns;
  if (id >= count)
    return;
  const long column = id % columns, row = line % rows, matrix = line / rows;
  global float *value = AT3(float, out, column, row, matrix);
  *value = activate(adds_bias ? *value + *AT3(float, bias, column, row, matrix) : *value, a, b);
}
