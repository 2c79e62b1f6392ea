// The float32 drivers of gemm and gemv, for files that are compiled without a type.
#pragma once

#pragma push_macro("PC_TYPE")
#undef PC_TYPE
#define PC_TYPE _f32
#include "dense/gemm/gemm_batch.h"
#include "dense/gemm/gemm_micro.h"
#include "dense/reduce/rows.h"
#pragma pop_macro("PC_TYPE")
