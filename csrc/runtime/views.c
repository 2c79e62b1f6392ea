#include "runtime/views.h"

int64_t pc_cut_strides(pc_view *view, const pc_cut *cut, const pc_view *base) {
  int64_t dense = view->itemsize, offset = 0;
  for (int axis = view->ndim - 1; axis >= 0; axis--) {
    const bool walks = !cut->reshapes && view->shape[axis] > 1;
    view->stride[axis] = walks ? base->stride[cut->axes[axis]] * cut->steps[axis] : dense;
    dense = view->shape[axis] * view->stride[axis];
  }
  for (int axis = 0; axis < base->ndim && !cut->reshapes; axis++)
    offset += cut->starts[axis] * base->stride[axis];
  return offset;
}

void pc_locate_view(pc_view *view, const pc_slot *slot, const pc_view *base) {
  *view = slot->view;
  const int64_t skipped = base->ndim ? base->first_row * base->stride[0] : 0;
  // As integers, since row 0 of a strip lies outside its buffer.
  view->data = (char *)((uintptr_t)base->data + pc_cut_strides(view, slot->cut, base) - skipped);
  view->temporary = base->temporary;
}
