// Short cuts past the tiles of lanes.h, for tiny dense matrices that follow each other. A group
// goes from array to array in registers, with the arithmetic of a tile.
//
// Each returns how many matrices it did. It leaves to the tiles any other layout, a last partial
// group, and everything from the first group in which a matrix fails.
#pragma once

#include "dense/batch.h"

typedef int64_t short_cut(const pc_job *job, const batch_run *run);

short_cut cholesky_tiny PC_SYMBOL(cholesky_tiny);
short_cut det_tiny PC_SYMBOL(det_tiny);
short_cut inv_tiny PC_SYMBOL(inv_tiny);
short_cut lu_tiny PC_SYMBOL(lu_tiny);
short_cut solve_tiny PC_SYMBOL(solve_tiny);
short_cut solve_lu_tiny PC_SYMBOL(solve_lu_tiny);
short_cut solve_cholesky_tiny PC_SYMBOL(solve_cholesky_tiny);
short_cut solve_triangular_tiny PC_SYMBOL(solve_triangular_tiny);
