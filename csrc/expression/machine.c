// Build: 32-byte vectors
#include "expression/machine.h"

#include "elementwise/gather.h"

enum {
  OPERAND_BYTES = SLOT_BYTES + (sizeof(repeat_table) / PC_ALIGNMENT + 1) * PC_ALIGNMENT,
};

PC_INLINE repeat_table *table_of(char *buffer) { return (repeat_table *)(buffer + SLOT_BYTES); }

int64_t machine_bytes(const pc_job *job) {
  const expression *code = job->params;
  return (job->inputs + job->outputs + 1) * OPERAND_BYTES + code->number_count * UNIFORM_BYTES +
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

void ready_machine(machine *m, const space *tiled, char *memory) {
  const expression *code = m->code;
  m->tiled = tiled;
  m->full_count = tiled->inner * pc_min(tiled->part, tiled->axes[tiled->whole].length);
  for (int k = 0; k < m->used.count; k++, memory += OPERAND_BYTES) {
    const int operand = m->used.index[k];
    spread how = spread_of(tiled, operand, m->used.itemsize[operand]);
    if (how == UNIFORM && code->combine && operand == code->result)
      how = SCATTERED; // only instructions can take one block for a whole tile
    m->spreads[operand] = how;
    m->buffers[operand] = m->registers[operand] = memory;
    table_of(memory)->copies = 0;
    m->moves[operand] = how == UNIFORM && (operand < FIRST_OUTPUT || operand == PLACE) ? 0 : -1;
    m->held[operand] = NULL;
  }
  for (int k = 0; k < code->number_count; k++, memory += UNIFORM_BYTES) {
    set_number(memory, code->number_types[k], code->numbers[k]);
    m->registers[FIRST_NUMBER + k] = memory, m->moves[FIRST_NUMBER + k] = 0;
  }
  for (int k = 0; k < code->slots; k++, memory += SLOT_BYTES)
    m->registers[FIRST_SLOT + k] = memory, m->moves[FIRST_SLOT + k] = -1;
}

PC_INLINE void move_elements(char *dense, map_tile spaced, bool stores, int size) {
  for (int64_t y = 0; y < spaced.rows; y++) {
    char *element = spaced.data + y * spaced.row_stride;
    for (int64_t x = 0; x < spaced.columns; x++, element += spaced.column_stride, dense += size)
      memcpy(stores ? element : dense, stores ? dense : element, size);
  }
}

PC_INLINE void move_rows(char *dense, map_tile spaced, bool stores, repeat_table *table) {
  const int size = spaced.itemsize;
  if (stores && spaced.column_stride == size)
    scatter_tile(spaced, dense);
  else if (!stores && (spaced.column_stride == size || !spaced.column_stride))
    gather_tile(dense, spaced, table);
  else if (size == 1)
    move_elements(dense, spaced, stores, 1);
  else if (size == 2)
    move_elements(dense, spaced, stores, 2);
  else if (size == 4)
    move_elements(dense, spaced, stores, 4);
  else
    move_elements(dense, spaced, stores, 8);
}

// Copies `count` elements of an operand, on the axes up to `outer`, to or from a dense buffer.
PC_FUNCTION(move_tile, const machine *m, int operand, char *dense, char *data, int64_t count,
            int outer) {
  const axis *axes = m->tiled->axes;
  const int size = m->used.itemsize[operand];
  int64_t inner = 1;
  for (int d = 0; d < outer; d++)
    inner *= axes[d].length;
  if (outer > 1) {
    for (int64_t k = 0; k < count / inner; k++)
      move_tile(m, operand, dense + k * inner * size, data + k * axes[outer].stride[operand], inner,
                outer - 1);
    return;
  }
  const map_tile spaced = {data,
                           outer ? count / inner : 1,
                           outer ? inner : count,
                           axes[outer].stride[operand],
                           axes[0].stride[operand],
                           size};
  if (operand < FIRST_OUTPUT)
    move_rows(dense, spaced, false, table_of(m->buffers[operand]));
  else
    move_rows(dense, spaced, true, NULL);
}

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
    repeat_element(buffer, data, size, UNIFORM_BYTES);
  } else if (m->held[k] != data) {
    repeat_element(buffer + (count & -BLOCK) * size, data, size, BLOCK * size);
    if (m->spreads[k] == DENSE)
      memcpy(buffer, data, count * size);
    else
      move_tile(m, k, buffer, data, count, m->tiled->whole);
    m->held[k] = count == m->full_count ? data : NULL;
  }
}

static void load_place(machine *m, int64_t first, int64_t count) {
  int32_t *places = (int32_t *)m->buffers[PLACE];
  if (m->spreads[PLACE] == UNIFORM)
    repeat_element((char *)places, (char *)&(int32_t){first}, sizeof(int32_t), UNIFORM_BYTES);
  else // the reduced axes are counted in order, so a tile's places follow each other
    for (int64_t k = 0; k < count; k += I32_LANES) {
      static const int32_t FIRST[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
      v_store(places + k, i32_add(v_load(FIRST), i32_splat(first + k)));
    }
}

void run_tile(machine *m, const int64_t offsets[OPERANDS], int64_t count, bool spares_outputs) {
  const expression *code = m->code;
  for (int k = 0; k < m->inputs; k++)
    load_input(m, k, m->data[k] + offsets[k], count);
  if (code->has_place)
    load_place(m, offsets[PLACE], count);
  const bool is_direct = !spares_outputs && count % BLOCK == 0;
  for (int k = FIRST_OUTPUT; k < FIRST_OUTPUT + m->outputs; k++)
    m->registers[k] = is_direct && m->spreads[k] == DENSE ? m->data[k] + offsets[k] : m->buffers[k];
  tile at = {.count = pc_round_up(count, BLOCK)};
  for (int step = 0; step < code->count; step++) {
    const uint8_t *registers = (const uint8_t *)&code->registers[step];
    at.out = m->registers[registers[0]];
    for (int k = 0; k < ARGUMENTS; k++)
      at.in[k] = m->registers[registers[1 + k]], at.moves[k] = m->moves[registers[1 + k]];
    ((instruction *)code->instructions[step])(&at);
  }
}

void store_tile(const machine *m, int operand, int64_t offset, char *values, int64_t count) {
  char *target = m->data[operand] + offset;
  if (m->spreads[operand] == SCATTERED)
    move_tile(m, operand, values, target, count, m->tiled->whole);
  else if (values != target)
    copy_short(target, values, count * m->used.itemsize[operand]);
}
