// Slots that are slices, transposes or reshapes of other slots.
#pragma once

#include "runtime/program.h"

// Points a view's slot at the memory that its base has now, which may be a strip.
void pc_locate_view(pc_view *view, const pc_slot *slot, const pc_view *base);
