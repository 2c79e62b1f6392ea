// Drivers widen a row, run one kernel on it, and narrow the result.
#pragma once

#include "kernel.h"

// Between bool, uint8, uint16, int16, int32, float16, float32 and float64. Integers are rounded to
// even and saturate, with 0 for NaN. A bool is 0 or 1, and float64 reaches float16 through float32.
// The two rows do not overlap. Files of any vector width may call it.
void convert_pixels(void *to, pc_dtype to_type, const void *from, pc_dtype from_type,
                    int64_t count) __asm__(PC_STRING(__USER_LABEL_PREFIX__)
                                               PC_STRING(PC_JOIN(convert_pixels, , PC_ISA)));
