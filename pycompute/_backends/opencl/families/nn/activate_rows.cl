// An activation in place, after a product.

#include "nn/activate.cl"

kernel void activate_rows(TENSOR3(out), long columns, long rows, long count, float a, float b) {
  const long id = get_global_id(0), line = id / columns;
  if (id >= count)
    return;
  global float *value = AT3(float, out, id % columns, line % rows, line / rows);
  *value = activate(*value, a, b);
}
