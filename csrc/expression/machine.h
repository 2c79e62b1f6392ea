// The interpreter: it brings a tile of each input within reach, and runs the code on it.
#pragma once

#include "expression/space.h"
#include "expression/step.h"

enum {
  MOST_ENTRIES = 640,
  MOST_NUMBERS = 48,
  // The registers: the operands, then the numbers, then the slots. A slot holds a tile for a later
  // routine. After those come the spills, each of which holds one running value within a chain.
  FIRST_OUTPUT = PC_MAX_OPERANDS,
  FIRST_NUMBER = OPERANDS,
  FIRST_SLOT = FIRST_NUMBER + MOST_NUMBERS,
  NO_REGISTER = 0xFFFF,
  SLOT_BYTES = TILE_BYTES + 5 * PC_ALIGNMENT, // the rest keeps slots from sharing cache sets
};

// An instruction, or a step of a chain.
typedef struct {
  uint16_t out, in[ARGUMENTS]; // registers
  uint8_t lane;                // the bytes of a running value's element, or 0 for an instruction
  uint8_t is_last;             // of its routine
} entry;

// pycompute/_backends/cpu/expressions writes these.
typedef struct {
  int64_t count;
  int64_t functions[MOST_ENTRIES]; // the address of an instruction, or of a step's versions
  int64_t entries[MOST_ENTRIES];
  int64_t slots, spills, number_count;
  int64_t narrowest; // lane of any chain, in bytes
  double numbers[MOST_NUMBERS];
  int64_t number_types[MOST_NUMBERS];
  int64_t has_place;
  int64_t only_copies; // its one input, which has its shape
  int64_t tile;        // its most elements, which fit a slot
  int64_t ndim, shape[PC_MAX_DIMS];
  // For a reduction:
  int64_t result;        // the register that has the values to combine
  int64_t reduced;       // a bit for each axis of the shape
  int64_t keeps_axes;    // the output still has those, with length 1
  int64_t combine, fold; // their addresses
} expression;

// What runs over a whole tile: a chain of steps, or one instruction.
typedef struct {
  const step *chain;
  int lane;
  int entry;
} routine;

// A step's pointer that follows an operand from tile to tile.
typedef struct {
  char **start;
  int64_t operand;
} patch;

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
  // A bit for each operand. These outputs have an input's memory, and the second kind are made
  // before that input's last use.
  uint64_t in_place, made_early;
  char *tiles[OPERANDS]; // where each operand's tile is now
  char *numbers, *slots, *spills;
  const routine *routines, *routines_end;
  const patch *patches, *patches_end;
} machine;

// A shorter tile is padded in buffers.
PC_INLINE int64_t least_tile(const expression *code) { return RUNNING_BYTES / code->narrowest; }

stream register_stream(const machine *m, int index) PC_SYMBOL(register_stream);

int64_t machine_bytes(const pc_job *job) PC_SYMBOL(machine_bytes);

// Sorts the window's axes into those that are kept and those that are reduced.
void open_machine(machine *m, const pc_job *job, const pc_window *window, space *kept,
                  space *reduced) PC_SYMBOL(open_machine);

// Lays out the registers in `memory`, for tiles of this space.
void ready_machine(machine *m, const space *tiled, char *memory) PC_SYMBOL(ready_machine);

// Computes the tile whose operands start at these offsets from their data. A reduction's values are
// then in its `result` register.
void run_tile(machine *m, const int64_t offsets[OPERANDS], int64_t count) PC_SYMBOL(run_tile);

// Puts values in an output.
void store_tile(const machine *m, int operand, int64_t offset, char *values, int64_t count)
    PC_SYMBOL(store_tile);
