// How the drivers give a filter pixels of a type that it was not written for.
#pragma once

#include "image/filters/lanes.h"

PC_INLINE bool widens(const pc_job *job, const stencil *filter) {
  return filter->reads && filter->reads != job->in[0]->dtype;
}

PC_INLINE bool narrows(const pc_job *job, const stencil *filter) {
  return filter->writes && filter->writes != job->out[0]->dtype;
}

// The bytes of an element as the filter sees it.
PC_INLINE int read_size(const pc_job *job, const stencil *filter) {
  return filter->reads ? lane_size(filter->reads) : job->in[0]->itemsize;
}

PC_INLINE int written_size(const pc_job *job, const stencil *filter) {
  return filter->writes ? lane_size(filter->writes) : job->out[0]->itemsize;
}

void widen_row(char *to, pc_dtype lanes, const char *from, pc_dtype pixels, int64_t count)
    PC_SYMBOL(widen_row);

// Ties between integers round up. It may overwrite `from`, up to the end of its last vector.
void narrow_row(char *to, pc_dtype pixels, char *from, pc_dtype lanes, int64_t count)
    PC_SYMBOL(narrow_row);
