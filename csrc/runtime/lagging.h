// A result that replaces the array that it reads, as in `u[1:-1] = u[:-2] + u[2:]`.
//
// Its program makes a whole temporary and copies that back. Where each row reads only nearby rows
// of the output, the copy can instead follow a strip behind, and the temporary stays in the cache.
#pragma once

#include "runtime/program.h"

// Runs the whole program that way. False, with nothing written, if it cannot.
bool pc_run_lagging(const pc_program *program, const pc_run *run);
