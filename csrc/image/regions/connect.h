// Which region each run of a mask belongs to. A piece is what is connected within one band.
// Runs, pieces and regions count from 0, in the order of their first pixels.
#pragma once

#include "image/regions/bit_mask.h"

typedef struct {
  bit_mask mask;
  bool corners_connect;
  int32_t *piece_of_run; // counted from the first piece of its band
  int32_t *region_of_piece;
  int32_t regions;
  int32_t first_piece[MOST_BANDS + 1]; // for each band; and at last, how many in all
} connections;

// A kernel's own tasks may ask for more scratch afterwards.
void prepare_to_connect(const pc_job *job, pc_needs *needs) PC_SYMBOL(prepare_to_connect);

// False if memory ran out. Either way, `free_connections` must follow.
bool connect_runs(connections *found, const pc_job *job, int connectivity) PC_SYMBOL(connect_runs);
void free_connections(connections *found) PC_SYMBOL(free_connections);
