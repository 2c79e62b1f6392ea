// The interpreter: it brings a tile of each input within reach, and runs the instructions on it.
#pragma once

#include "expression/space.h"

enum {
  MOST_INSTRUCTIONS = 256,
  MOST_NUMBERS = 48,
  MOST_SLOTS = 96,
  // The registers: the operands, then the numbers, then the slots.
  FIRST_OUTPUT = PC_MAX_OPERANDS,
  FIRST_NUMBER = OPERANDS,
  FIRST_SLOT = FIRST_NUMBER + MOST_NUMBERS,
  REGISTERS = FIRST_SLOT + MOST_SLOTS,
  SLOT_BYTES = (TILE + BLOCK) * sizeof(double) +
      PC_ALIGNMENT, // the last keeps slots from sharing cache sets
};

// pycompute/_backends/cpu/expressions.py writes these.
typedef struct {
  int64_t count;
  int64_t instructions[MOST_INSTRUCTIONS]; // their addresses
  int64_t registers[MOST_INSTRUCTIONS];    // a byte for the result, and one for each argument
  int64_t slots, number_count;
  double numbers[MOST_NUMBERS];
  int64_t number_types[MOST_NUMBERS];
  int64_t has_place;
  int64_t tile; // its most elements, which fit a slot
  int64_t ndim, shape[PC_MAX_DIMS];
  // For a reduction:
  int64_t result;        // the register that has the values to combine
  int64_t reduced;       // a bit for each axis of the shape
  int64_t keeps_axes;    // the output still has those, with length 1
  int64_t combine, fold; // instructions
} expression;

typedef struct {
  const expression *code;
  operand_set used;
  char *data[OPERANDS]; // of the first element of the window
  spread spreads[OPERANDS];
  char *buffers[OPERANDS];
  const space *tiled;
  const char *held[OPERANDS]; // what each buffer was filled from
  int64_t full_count;         // of a tile that is not at an end
  int inputs, outputs;
  char *registers[REGISTERS];
  int64_t moves[REGISTERS];
} machine;

int64_t machine_bytes(const pc_job *job) PC_SYMBOL(machine_bytes);

// Sorts the window's axes into those that are kept and those that are reduced.
void open_machine(machine *m, const pc_job *job, const pc_window *window, space *kept,
                  space *reduced) PC_SYMBOL(open_machine);

// Lays out the registers in `memory`, for tiles of this space.
void ready_machine(machine *m, const space *tiled, char *memory) PC_SYMBOL(ready_machine);

// Computes the tile whose operands start at these offsets from their data. With `spares_outputs`,
// results go only to their registers.
void run_tile(machine *m, const int64_t offsets[OPERANDS], int64_t count, bool spares_outputs)
    PC_SYMBOL(run_tile);

// Puts values in an output, unless they were made there.
void store_tile(const machine *m, int operand, int64_t offset, char *values, int64_t count)
    PC_SYMBOL(store_tile);
