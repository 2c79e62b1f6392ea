// Build: 32-byte vectors
#include "elementwise/map.h"

MAP_ROW(bitwise_and) { map_integers(row, v_and); }
MAP_ROW(bitwise_or) { map_integers(row, v_or); }
MAP_ROW(bitwise_xor) { map_integers(row, v_xor); }

MAP_ROW(bitwise_not) {
  MAP_VECTORS (at)
    map_store(&at, 0, v_not(v_load(at.in[0])));
}

// Bits have no type, so one row function serves whichever the output has.
static void run_in_output_type(const pc_job *job, const pc_window *window) {
  const map_variant *untyped = job->variant;
  map_as(job, window, &(map_variant){untyped->function, job->out[0]->dtype, job->out[0]->dtype});
}

#define BITWISE_KERNEL(name)                                                                       \
  {#name, run_in_output_type, &(const map_variant){name}, map_fields, sizeof(map_params)}

PC_KERNELS(BITWISE_KERNEL(bitwise_and), BITWISE_KERNEL(bitwise_or), BITWISE_KERNEL(bitwise_xor),
           BITWISE_KERNEL(bitwise_not));
