# Letting temporaries share memory when their lifetimes do not meet.

cdef int64_t place_temporaries(list stages) except -1:
    """Sets each one's offset, and returns the bytes that all of them need. Strips take none."""
    cdef Node node
    cdef Tensor tensor
    cdef int64_t size, offset, start, stop, total = 0
    cdef list live = []  # of (start, stop, the stage that last reads it), in memory order
    cdef int now
    for now in range(len(stages)):
        for node in stages[now]:
            node.index = now
    for now in range(len(stages)):
        if live:
            live = [block for block in live if block[2] >= now]
        for node in stages[now]:
            for tensor in node.outputs:
                if node.in_strips or tensor.is_output or shares_output_with_ending(node):
                    continue
                size, offset = (tensor.nbytes + PC_ALIGNMENT - 1) & -PC_ALIGNMENT, 0
                for start, stop, _ in live:
                    if offset + size <= start:
                        break
                    offset = max(offset, stop)
                last = max([now] + [(<Node>reader).index for reader, _ in tensor.readers])
                live.append((offset, offset + size, last))
                live.sort()
                tensor.offset, total = offset, max(total, offset + size)
    return total
