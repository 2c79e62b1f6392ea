#include "runtime/reach.h"

static int64_t length_of(const pc_view *view, int axis) {
  return axis < view->ndim ? view->shape[axis] : 1;
}

static int64_t divide_down(int64_t a, int64_t b) { return a / b - (a % b < 0); }

static pc_box enclose(pc_box a, pc_box b) {
  if (pc_box_is_empty(a) || pc_box_is_empty(b))
    return pc_box_is_empty(a) ? b : a;
  for (int axis = 0; axis < 2; axis++) {
    a.start[axis] = pc_min(a.start[axis], b.start[axis]);
    a.stop[axis] = pc_max(a.stop[axis], b.stop[axis]);
  }
  return a;
}

pc_box pc_box_of(const pc_window *window) {
  pc_box box = {{0, 0}, {1, 1}};
  for (int axis = 0; axis < pc_min(window->ndim, 2); axis++) {
    box.start[axis] = window->start[axis];
    box.stop[axis] = window->stop[axis];
  }
  return box;
}

void pc_fit_window(pc_window *window, pc_box box) {
  for (int axis = 0; axis < pc_min(window->ndim, 2); axis++) {
    window->start[axis] = box.start[axis];
    window->stop[axis] = box.stop[axis];
  }
}

pc_box pc_box_to_make(const pc_program *program, const pc_pass *pass, const pc_box *wanted) {
  pc_box box = {0};
  for (int i = 0; i < pass->outputs; i++)
    box = enclose(box, wanted[pass->out[i]]);
  if (pc_box_is_empty(box))
    return box;
  const pc_view *first = &program->slots[pass->out[0]].view;
  for (int axis = 0; axis < 2; axis++) {
    const int64_t length = length_of(first, axis);
    const int64_t step = axis < first->ndim ? pass->steps[axis] : 1;
    box.start[axis] = step >= length ? 0 : box.start[axis] / step * step;
    box.stop[axis] = pc_min(pc_round_up(box.stop[axis], step), length);
  }
  return box;
}

static pc_box box_read(const pc_span reach[2], pc_box box, const pc_view *input) {
  for (int axis = 0; axis < 2; axis++) {
    const pc_span span = reach[axis];
    const int64_t length = length_of(input, axis);
    int64_t start = 0, stop = length;
    if (span.size) {
      start = divide_down(box.start[axis] * span.step + span.offset, span.per);
      stop = divide_down((box.stop[axis] - 1) * span.step + span.offset, span.per) + span.size;
    }
    box.start[axis] = pc_max(pc_min(start, span.reflects ? 2 * length - 1 - stop : length - 1), 0);
    box.stop[axis] = pc_min(pc_max(stop, span.reflects ? 1 - start : 1), length);
  }
  return box;
}

// The box of a base that holds a box of its view.
static pc_box box_behind(pc_box box, const pc_slot *view, const pc_view *base) {
  const pc_cut *cut = view->cut;
  pc_box behind = {{0, 0}, {length_of(base, 0), length_of(base, 1)}};
  if (cut->reshapes) {
    if (length_of(&view->view, 0) == behind.stop[0])
      behind.start[0] = box.start[0], behind.stop[0] = box.stop[0];
    return behind;
  }
  for (int axis = 0; axis < pc_min(base->ndim, 2); axis++) {
    int64_t first = 0, last = 0;
    for (int own = 0; own < view->view.ndim; own++)
      if (cut->axes[own] == axis) {
        first = cut->steps[own] * (own < 2 ? box.start[own] : 0);
        last = cut->steps[own] * ((own < 2 ? box.stop[own] : view->view.shape[own]) - 1);
      }
    behind.start[axis] = cut->starts[axis] + pc_min(first, last);
    behind.stop[axis] = cut->starts[axis] + pc_max(first, last) + 1;
  }
  return behind;
}

void pc_want_inputs(const pc_program *program, const pc_pass *pass, pc_box box, pc_box *wanted) {
  if (pc_box_is_empty(box))
    return;
  for (int i = 0; i < pass->inputs; i++) {
    const pc_slot *slot = &program->slots[pass->in[i]];
    if (pass->in[i] < program->operand_count || (slot->cut && !pc_size(&slot->view)))
      continue;
    pc_box read = box_read(pass->reach[i], box, &slot->view);
    for (; slot->cut && !pc_box_is_empty(read); slot = &program->slots[slot->base])
      read = box_behind(read, slot, &program->slots[slot->base].view);
    wanted[slot - program->slots] = enclose(wanted[slot - program->slots], read);
  }
}
