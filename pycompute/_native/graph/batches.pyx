# Nodes that are repeated for each item of a batch. Kernels and launchers only ever see one item.

cdef str OF_EACH = "_of_each"  # ends the name of its primitive, so that no rewrite mistakes it
# In nanoseconds. Threads take whole items, unless one is worth sharing out.
cdef double LEAST_FORKING_ITEM_COST = 200_000


cdef Tensor item_of(Tensor batch):
    cdef Tensor item = Tensor(batch.shape[1:], batch.dtype, batch.name)
    item.on_device, item.layout, item.readers = batch.on_device, batch.layout, []
    return item


cdef tuple shifted_axes(Read read, bint may_cut_items):
    """What `local` would declare. Only two axes have a reach, so the third must need none."""
    cdef list axes = [0]
    cdef Span span
    for own, axis in enumerate(read.axes or () if may_cut_items else ()):
        span = read.columns
        is_plain = not span.size or span.size == span.step == span.per == 1
        axes.append(None if axis is None or own == 1 and not is_plain else axis + (axis >= 0))
    return tuple(axes)


cdef int repeat_for_batch(Node node, dict batches, int64_t count) except -1:
    """`batches` has the batch of each tensor that is an item, and gains the node's outputs."""
    cdef Read read, own
    cdef Tensor tensor
    cdef int index
    cdef bint may_cut_items = all([each.tensor in batches or not each.axes for each in node.reads])
    node.batched_reads = 0
    for index, read in enumerate(node.reads):
        if read.tensor in batches:
            own = Read(batches[read.tensor], same_span, read.rows, read.layout, read.in_place)
            own.axes, own.granules = shifted_axes(read, may_cut_items), (1, *read.granules)
            node.batched_reads |= 1 << index
        else:
            own = Read(read.tensor, whole_span, whole_span, read.layout)
        node.reads[index] = own
    for tensor in node.outputs:
        if tensor not in batches:
            batches[tensor] = Tensor((count, *tensor.shape), tensor.dtype)
            (<Tensor>batches[tensor]).layout = tensor.layout
    node.outputs = tuple([batches[tensor] for tensor in node.outputs])
    node.forks = node.forks and node.cost > LEAST_FORKING_ITEM_COST
    node.cuts, node.cost = (1, *(node.cuts or ())), node.cost * count
    node.primitive += OF_EACH
    return 0


cdef dict focus_on_item(Node node):
    """Undoes `repeat_for_batch`, and returns what that needs to do it again."""
    cdef dict batches = {}
    cdef Read read
    cdef int index
    for index, read in enumerate(node.reads):
        if node.batched_reads >> index & 1:
            item = item_of(read.tensor)
            batches[item] = read.tensor
            node.reads[index] = Read(item, read.columns, whole_span, read.layout, read.in_place)
    node.cost, node.cuts = node.cost / max(node.first().shape[0], 1), node.cuts[1:]
    items = tuple([item_of(tensor) for tensor in node.outputs])
    batches.update(zip(items, node.outputs))
    node.outputs, node.primitive = items, node.item_primitive
    return batches


def for_each_item(function, batches):
    """Defines `function(*items)` for each item of batches of one length, and stacks results."""
    cdef list nodes = current_template().nodes
    cdef Py_ssize_t first = len(nodes)
    cdef dict known = {item_of(batch): batch for batch in batches}
    cdef Node node
    results = function(*known)
    for node in nodes[first:]:
        if any([read.tensor in known for read in node.reads]):
            repeat_for_batch(node, known, len(batches[0]))
    return map_leaves(known.__getitem__, results)
