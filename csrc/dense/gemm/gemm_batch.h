// Products for a batch, for kernels whose inputs are a, b and perhaps an addend, and whose
// parameters start with `dense_params`. `whole` has the steps and the method, but no data.
#pragma once

#include "dense/gemm/gemm.h"

void gemm_batch(const pc_job *job, const pc_window *window, product whole) PC_SYMBOL(gemm_batch);
void gemm_batch_prepare(const pc_job *job, product whole, pc_needs *needs)
    PC_SYMBOL(gemm_batch_prepare);
void gemm_batch_pack(const pc_job *job, product whole, real *packed) PC_SYMBOL(gemm_batch_pack);
