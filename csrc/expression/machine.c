// Build: 32-byte vectors
#include "expression/machine.h"

#include "expression/scattered.h"

enum { OPERAND_BYTES = SLOT_BYTES + (sizeof(shuffles) / PC_ALIGNMENT + 1) * PC_ALIGNMENT };

PC_INLINE shuffles *shuffles_of(char *buffer) { return (shuffles *)(buffer + SLOT_BYTES); }

PC_INLINE const entry *entries_of(const expression *code) { return (const entry *)code->entries; }

int64_t machine_bytes(const pc_job *job) {
  const expression *code = job->params;
  const int64_t tables =
      code->count * (2 * sizeof(step) + sizeof(routine) + ARGUMENTS * sizeof(patch));
  return (job->inputs + job->outputs + 1) * OPERAND_BYTES + code->slots * SLOT_BYTES +
         (code->number_count + code->spills) * RUNNING_BYTES + pc_round_up(tables, PC_ALIGNMENT);
}

static void use_operand(machine *m, int operand, char *data, int itemsize) {
  m->used.index[m->used.count++] = operand;
  m->used.itemsize[operand] = itemsize;
  m->data[operand] = data;
}

// `own` is the view's axis for this one of the expression, or negative if it has none.
static void follow_axis(machine *m, axis *next, int operand, const pc_view *view, int own,
                        int64_t start) {
  next->stride[operand] = own < 0 || view->shape[own] == 1 ? 0 : view->stride[own];
  m->data[operand] += (start - (own ? 0 : view->first_row)) * next->stride[operand];
}

void open_machine(machine *m, const pc_job *job, const pc_window *window, space *kept,
                  space *reduced) {
  const expression *code = m->code = job->params;
  m->used.count = kept->depth = reduced->depth = 0;
  m->inputs = job->inputs, m->outputs = job->outputs;
  for (int k = 0; k < job->inputs; k++)
    use_operand(m, k, job->in[k]->data, job->in[k]->itemsize);
  for (int k = 0; k < job->outputs; k++)
    use_operand(m, FIRST_OUTPUT + k, job->out[k]->data, job->out[k]->itemsize);
  if (code->has_place)
    use_operand(m, PLACE, NULL, sizeof(int32_t));
  int64_t places = 1;
  for (int d = code->ndim - 1, out_axis = window->ndim; d >= 0; d--) {
    const bool is_reduced = code->reduced >> d & 1;
    out_axis -= !is_reduced || code->keeps_axes;
    const int64_t start = is_reduced ? 0 : window->start[out_axis];
    axis next;
    next.length = is_reduced ? code->shape[d] : window->stop[out_axis] - start;
    for (int k = 0; k < job->inputs; k++)
      follow_axis(m, &next, k, job->in[k], d - (code->ndim - job->in[k]->ndim), start);
    for (int k = 0; k < job->outputs; k++)
      follow_axis(m, &next, FIRST_OUTPUT + k, job->out[k], is_reduced ? -1 : out_axis, start);
    next.stride[PLACE] = is_reduced ? places : 0;
    places *= is_reduced ? next.length : 1;
    add_axis(is_reduced ? reduced : kept, &m->used, &next);
  }
}

static void repeat_element(char *target, const char *value, int itemsize, int64_t bytes) {
  const vint lanes = splat_element(value, itemsize);
  for (int64_t at = 0; at < bytes; at += VECTOR_BYTES)
    v_store(target + at, lanes);
}

static void set_number(char *target, pc_dtype type, double number) {
  union {
    int64_t whole;
    float single;
    double wide;
  } value;
  if (type == PC_F32)
    value.single = number;
  else if (type == PC_F64)
    value.wide = number;
  else
    value.whole = number; // whose low bytes come first
  static const int8_t SIZES[] = {[PC_BOOL] = 1, [PC_U8] = 1,  [PC_I8] = 1,  [PC_U16] = 2,
                                 [PC_I16] = 2,  [PC_U32] = 4, [PC_I32] = 4, [PC_F32] = 4,
                                 [PC_U64] = 8,  [PC_I64] = 8, [PC_F64] = 8};
  repeat_element(target, (const char *)&value, SIZES[type], UNIFORM_BYTES);
}

PC_INLINE bool is_output(int index) { return index >= FIRST_OUTPUT && index < PLACE; }

PC_INLINE bool is_uniform(const machine *m, int index) {
  return index < FIRST_NUMBER ? !is_output(index) && m->spreads[index] == UNIFORM
                              : index < FIRST_SLOT;
}

stream register_stream(const machine *m, int index) {
  const int slot = index - FIRST_SLOT, spill = slot - m->code->slots;
  if (index == NO_REGISTER)
    return (stream){m->numbers, 0};
  if (index < FIRST_NUMBER)
    return (stream){m->tiles[index], is_uniform(m, index) ? 0 : -1};
  if (slot < 0)
    return (stream){m->numbers + (index - FIRST_NUMBER) * RUNNING_BYTES, 0};
  if (spill < 0)
    return (stream){m->slots + slot * SLOT_BYTES, -1};
  return (stream){m->spills + spill * RUNNING_BYTES, 0};
}

PC_FUNCTION(end_of_chain, const step *here, int64_t offset, RUNNING_PARAMETERS) {
  (void)here, (void)offset, (void)x0, (void)x1, (void)x2, (void)x3, (void)x4, (void)x5, (void)x6,
      (void)x7;
}

static void link_routines(machine *m, char *memory) {
  const expression *code = m->code;
  step *next = (step *)memory;
  routine *routines = (routine *)(next + 2 * code->count);
  patch *patches = (patch *)(routines + code->count);
  m->routines = routines, m->patches = patches;
  for (int k = 0; k < code->count; k++) {
    const entry own = entries_of(code)[k];
    if (!k || entries_of(code)[k - 1].is_last)
      *routines++ = (routine){next, own.lane, k};
    if (!own.lane)
      continue;
    const int a = own.out == NO_REGISTER ? own.in[0] : own.out, b = own.in[1];
    step_function *const *versions = (step_function *const *)code->functions[k];
    *next = (step){versions[is_uniform(m, a) + 2 * is_uniform(m, b)], register_stream(m, a),
                   register_stream(m, b)};
    if (a < FIRST_NUMBER)
      *patches++ = (patch){&next->a.start, a};
    if (b < FIRST_NUMBER)
      *patches++ = (patch){&next->b.start, b};
    next++;
    if (own.is_last)
      next++->run = end_of_chain;
  }
  m->routines_end = routines, m->patches_end = patches;
}

static bool is_read_after(const expression *code, int input, int output) {
  bool is_made = false;
  for (const entry *each = entries_of(code); each < entries_of(code) + code->count; each++) {
    is_made |= each->out == output;
    if (is_made && (each->in[0] == input || each->in[1] == input))
      return true;
  }
  return false;
}

static void find_outputs_in_place(machine *m) {
  m->in_place = m->made_early = 0;
  for (int output = FIRST_OUTPUT; output < FIRST_OUTPUT + m->outputs; output++)
    for (int input = 0; input < m->inputs; input++)
      if (m->data[input] == m->data[output]) {
        m->in_place |= 1ull << output;
        m->made_early |= (uint64_t)is_read_after(m->code, input, output) << output;
      }
}

void ready_machine(machine *m, const space *tiled, char *memory) {
  const expression *code = m->code;
  m->tiled = tiled;
  m->full_count = tiled->inner * pc_min(tiled->part, tiled->axes[tiled->whole].length);
  for (int k = 0; k < m->used.count; k++, memory += OPERAND_BYTES) {
    const int operand = m->used.index[k];
    spread how = spread_of(tiled, operand, m->used.itemsize[operand]);
    if (how == UNIFORM && code->combine && operand == code->result)
      how = SCATTERED; // only routines can take one block for a whole tile
    m->spreads[operand] = how;
    m->buffers[operand] = m->tiles[operand] = memory;
    forget_shuffles(shuffles_of(memory));
    m->held[operand] = NULL;
  }
  m->numbers = memory;
  for (int k = 0; k < code->number_count; k++, memory += RUNNING_BYTES)
    set_number(memory, code->number_types[k], code->numbers[k]);
  m->slots = memory, m->spills = m->slots + code->slots * SLOT_BYTES;
  link_routines(m, m->spills + code->spills * RUNNING_BYTES);
  find_outputs_in_place(m);
}

// What pads a short tile is set, so that it is never a slow subnormal.
static void fill_buffer(machine *m, int k, char *data, int64_t count) {
  const int size = m->used.itemsize[k];
  char *buffer = m->buffers[k];
  if (m->spreads[k] == DENSE)
    memcpy(buffer, data, count * size);
  else
    move_tile(m->tiled, k, size, buffer, data, count, m->tiled->whole, shuffles_of(buffer));
  repeat_element(buffer + count * size, data, size, (least_tile(m->code) - count) * size);
  m->held[k] = count == m->full_count ? data : NULL;
}

static void count_up(int32_t *places, int64_t first, int64_t count) {
  static const int32_t FIRST[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  for (int64_t k = 0; k < count; k += I32_LANES)
    v_store(places + k, i32_add(v_load(FIRST), i32_splat(first + k)));
}

// The reduced axes are counted in order, so places follow each other, or start again in each row.
static void load_place(machine *m, int64_t first, int64_t count) {
  int32_t *places = (int32_t *)m->buffers[PLACE];
  if (m->spreads[PLACE] == UNIFORM) {
    repeat_element((char *)places, (char *)&(int32_t){first}, sizeof(int32_t), UNIFORM_BYTES);
    return;
  }
  const int64_t row = m->tiled->axes[m->tiled->whole].stride[PLACE] ? count : m->tiled->inner;
  for (int64_t k = 0; k < count; k += row)
    count_up(places + k, first, row);
}

PC_INLINE void run_routine(const machine *m, const routine *own, int64_t count) {
  if (own->lane) {
    const step *first = own->chain;
    const vint none = v_zero();
    FOR_EACH_START(offset, pc_max(count * own->lane - RUNNING_BYTES, 0), RUNNING_BYTES) {
      first->run(first, offset, none, none, none, none, none, none, none, none);
    }
    return;
  }
  const entry named = entries_of(m->code)[own->entry];
  const stream a = register_stream(m, named.in[0]), b = register_stream(m, named.in[1]);
  ((instruction *)m->code->functions[own->entry])(&(tile){register_stream(m, named.out).start,
                                                          {a.start, b.start},
                                                          {a.moves, b.moves},
                                                          pc_max(count, BLOCK)});
}

void run_tile(machine *m, const int64_t offsets[OPERANDS], int64_t count) {
  const expression *code = m->code;
  const bool is_short = count * code->narrowest < RUNNING_BYTES;
  for (int k = 0; k < m->inputs; k++) {
    char *data = m->data[k] + offsets[k];
    const bool is_direct = m->spreads[k] == DENSE && !is_short;
    m->tiles[k] = is_direct ? data : m->buffers[k];
    if (m->spreads[k] == UNIFORM)
      repeat_element(m->buffers[k], data, m->used.itemsize[k], UNIFORM_BYTES);
    else if (!is_direct && m->held[k] != data)
      fill_buffer(m, k, data, count);
  }
  if (code->has_place)
    load_place(m, offsets[PLACE], count);
  // The last block of a ragged tile does some elements again, so their inputs must still be there.
  const bool is_ragged = count * code->narrowest % RUNNING_BYTES;
  const uint64_t buffered = is_short ? UINT64_MAX : is_ragged ? m->in_place : m->made_early;
  const int end = FIRST_OUTPUT + (code->combine ? 0 : m->outputs);
  for (int k = FIRST_OUTPUT; k < end; k++)
    m->tiles[k] =
        m->spreads[k] != DENSE || buffered >> k & 1 ? m->buffers[k] : m->data[k] + offsets[k];
  for (const patch *each = m->patches; each < m->patches_end; each++)
    *each->start = m->tiles[each->operand];
  for (const routine *each = m->routines; each < m->routines_end; each++)
    run_routine(m, each, count);
  for (int k = FIRST_OUTPUT; k < end; k++)
    if (m->tiles[k] == m->buffers[k])
      store_tile(m, k, offsets[k], m->tiles[k], count);
}

void store_tile(const machine *m, int operand, int64_t offset, char *values, int64_t count) {
  char *target = m->data[operand] + offset;
  const int size = m->used.itemsize[operand];
  if (m->spreads[operand] == SCATTERED)
    move_tile(m->tiled, operand, size, values, target, count, m->tiled->whole, NULL);
  else
    memcpy(target, values, count * size);
}
