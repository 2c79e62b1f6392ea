#include "expression/machine.h"

enum { NUMBER_BYTES = BLOCK * 8, OPERAND_BYTES = SLOT_BYTES + TILE * sizeof(int64_t) };

int64_t machine_bytes(const pc_job *job) {
  const expression *code = job->params;
  return (job->inputs + job->outputs + 1) * OPERAND_BYTES + code->number_count * NUMBER_BYTES +
         code->slots * SLOT_BYTES;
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

PC_INLINE vint splat_element(const char *value, int itemsize) {
  switch (itemsize) {
  case 1:
    return u8_splat(*value);
  case 2:
    return i16_splat(*(const int16_t *)value);
  case 4:
    return i32_splat(*(const int32_t *)value);
  default:
    return f64_bits(f64_splat(*(const double *)value));
  }
}

// It writes whole vectors.
static void repeat_element(char *target, const char *value, int itemsize, int64_t count) {
  const vint lanes = splat_element(value, itemsize);
  for (int64_t at = 0; at < count * itemsize; at += VECTOR_BYTES)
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
  repeat_element(target, (const char *)&value, SIZES[type], BLOCK);
}

void ready_machine(machine *m, const space *tiled, char *memory) {
  const expression *code = m->code;
  m->full_count = tiled->inner * pc_min(tiled->part, tiled->axes[tiled->whole].length);
  for (int k = 0; k < m->used.count; k++, memory += OPERAND_BYTES) {
    const int operand = m->used.index[k];
    spread how = spread_of(tiled, operand, m->used.itemsize[operand]);
    if (how == UNIFORM && code->combine && operand == code->result)
      how = SCATTERED; // only instructions can take one block for a whole tile
    m->spreads[operand] = how;
    m->buffers[operand] = m->registers[operand] = memory;
    m->offsets[operand] = (int64_t *)(memory + SLOT_BYTES);
    m->moves[operand] = how == UNIFORM && (operand < FIRST_OUTPUT || operand == PLACE) ? 0 : -1;
    m->held[operand] = NULL;
    if (how == SCATTERED && operand != PLACE)
      list_offsets(tiled, operand, m->offsets[operand]);
  }
  for (int k = 0; k < code->number_count; k++, memory += NUMBER_BYTES) {
    set_number(memory, code->number_types[k], code->numbers[k]);
    m->registers[FIRST_NUMBER + k] = memory, m->moves[FIRST_NUMBER + k] = 0;
  }
  for (int k = 0; k < code->slots; k++, memory += SLOT_BYTES)
    m->registers[FIRST_SLOT + k] = memory, m->moves[FIRST_SLOT + k] = -1;
}

#define MOVE_EACH(name, statement)                                                                 \
  PC_INLINE void name##_sized(char *dense, char *data, const int64_t *offsets, int64_t count,      \
                              int size) {                                                          \
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < count; k++) statement;                         \
  }                                                                                                \
  PC_FUNCTION(name, char *dense, char *data, const int64_t *offsets, int64_t count, int size) {    \
    if (size == 1)                                                                                 \
      name##_sized(dense, data, offsets, count, 1);                                                \
    else if (size == 2)                                                                            \
      name##_sized(dense, data, offsets, count, 2);                                                \
    else if (size == 4)                                                                            \
      name##_sized(dense, data, offsets, count, 4);                                                \
    else                                                                                           \
      name##_sized(dense, data, offsets, count, 8);                                                \
  }
MOVE_EACH(gather, memcpy(dense + k * size, data + offsets[k], size))
MOVE_EACH(scatter, memcpy(data + offsets[k], dense + k * size, size))

// What pads a tile to whole blocks is set, so that it is never a slow subnormal.
static void load_input(machine *m, int k, char *data, int64_t count) {
  const int size = m->used.itemsize[k];
  char *buffer = m->buffers[k];
  if (m->spreads[k] == DENSE && count % BLOCK == 0) {
    m->registers[k] = data;
    return;
  }
  m->registers[k] = buffer;
  if (m->spreads[k] == UNIFORM) {
    repeat_element(buffer, data, size, BLOCK);
  } else if (m->held[k] != data) {
    repeat_element(buffer + (count & -BLOCK) * size, data, size, BLOCK);
    if (m->spreads[k] == DENSE)
      copy_short(buffer, data, count * size);
    else
      gather(buffer, data, m->offsets[k], count, size);
    m->held[k] = count == m->full_count ? data : NULL;
  }
}

static void load_place(machine *m, int64_t first, int64_t count) {
  int32_t *places = (int32_t *)m->buffers[PLACE];
  if (m->spreads[PLACE] == UNIFORM)
    repeat_element((char *)places, (char *)&(int32_t){first}, sizeof(int32_t), BLOCK);
  else // the reduced axes are counted in order, so a tile's places follow each other
    for (int64_t k = 0; k < count; k += I32_LANES) {
      static const int32_t FIRST[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
      v_store(places + k, i32_add(v_load(FIRST), i32_splat(first + k)));
    }
}

void run_tile(machine *m, const int64_t offsets[OPERANDS], int64_t count) {
  const expression *code = m->code;
  for (int k = 0; k < m->inputs; k++)
    load_input(m, k, m->data[k] + offsets[k], count);
  if (code->has_place)
    load_place(m, offsets[PLACE], count);
  for (int k = FIRST_OUTPUT; k < FIRST_OUTPUT + m->outputs && !code->combine; k++)
    m->registers[k] =
        m->spreads[k] == DENSE && count % BLOCK == 0 ? m->data[k] + offsets[k] : m->buffers[k];
  tile at = {.count = pc_round_up(count, BLOCK)};
  for (int step = 0; step < code->count; step++) {
    const uint8_t *registers = (const uint8_t *)&code->registers[step];
    at.out = m->registers[registers[0]];
    for (int k = 0; k < ARGUMENTS; k++)
      at.in[k] = m->registers[registers[1 + k]], at.moves[k] = m->moves[registers[1 + k]];
    ((instruction *)code->instructions[step])(&at);
  }
}

void store_tile(const machine *m, int output, int64_t offset, const char *values, int64_t count) {
  const int k = FIRST_OUTPUT + output;
  char *target = m->data[k] + offset;
  if (values == target)
    return;
  if (m->spreads[k] == SCATTERED)
    scatter((char *)values, target, m->offsets[k], count, m->used.itemsize[k]);
  else
    memcpy(target, values, count * m->used.itemsize[k]);
}
