// Build: 32-byte vectors
#include "expression/space.h"

void add_axis(space *s, const operand_set *used, const axis *outer) {
  if (outer->length == 1)
    return;
  axis *inner = &s->axes[s->depth ? s->depth - 1 : 0];
  bool continues = s->depth > 0;
  for (int k = 0; k < used->count && continues; k++)
    continues = outer->stride[used->index[k]] == inner->stride[used->index[k]] * inner->length;
  if (continues)
    inner->length *= outer->length;
  else
    s->axes[s->depth++] = *outer;
}

int whole_axes(const space *s, int64_t longest_row, int64_t elements) {
  int whole = 0;
  if (s->depth && s->axes[0].length <= longest_row)
    for (int64_t inner = 1;
         whole + 1 < s->depth && (inner *= s->axes[whole].length) <= elements / 2;)
      whole++;
  return whole;
}

void cut_into_tiles(space *s, int whole, int64_t elements) {
  if (s->depth == whole)
    s->axes[s->depth++] = (axis){.length = 1};
  s->whole = whole, s->inner = 1;
  for (int d = 0; d < whole; d++)
    s->inner *= s->axes[d].length;
  s->part = elements / s->inner;
  if (s->part >= LARGEST_BLOCK) // so that a dense operand fills whole blocks
    s->part &= -LARGEST_BLOCK;
  s->tiles = s->parts = pc_divide_up(s->axes[s->whole].length, s->part);
  for (int d = s->whole + 1; d < s->depth; d++)
    s->tiles *= s->axes[d].length;
}

spread spread_of(const space *s, int operand, int itemsize) {
  bool is_dense = true, is_uniform = true;
  int64_t dense = itemsize;
  for (int d = 0; d <= s->whole; dense *= s->axes[d++].length) {
    is_dense &= s->axes[d].stride[operand] == dense;
    is_uniform &= !s->axes[d].stride[operand];
  }
  return is_uniform ? UNIFORM : is_dense ? DENSE : SCATTERED;
}

void seek_tile(cursor *at, const space *s, const operand_set *used, int64_t index) {
  for (int k = 0; k < used->count; k++)
    at->offset[used->index[k]] = 0;
  for (int d = s->whole; d < s->depth; d++) {
    const int64_t count = d == s->whole ? s->parts : s->axes[d].length;
    at->index[d] = index ? index % count * (d == s->whole ? s->part : 1) : 0;
    index = index ? index / count : 0;
    for (int k = 0; k < used->count; k++)
      at->offset[used->index[k]] += at->index[d] * s->axes[d].stride[used->index[k]];
  }
}
