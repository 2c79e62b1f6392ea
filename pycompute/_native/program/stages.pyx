# Grouping nodes into stages, inside which results are handed on strip by strip.

cdef enum:
    # A smaller result stays in the cache anyway, and a shorter one makes too few strips.
    LEAST_FUSED_BYTES = 128 << 10
    LEAST_FUSED_ROWS = 16
    # A small result is worth strips too if it sums up the rows of an array this large, which its
    # readers are likely to read again.
    LEAST_REREAD_BYTES = 2 << 20
    # Each band of a stage computes its halo again. These rows are always worth it, and so is
    # this share of the height.
    FREE_HALO = 10
    HEIGHT_PER_HALO = 64
    # Strips get lower as a stage grows, and each stencil starts afresh in each strip. Past a few
    # nodes, one row of all results together must leave room for strips that are tall enough.
    FREE_STAGE_NODES = 6
    MOST_STAGE_ROW_BYTES = 48 << 10
    # A chain of more stencils than this has whole temporaries anyway, so strips save it no memory.
    # They save it time only if its results are too large for the last cache.
    MOST_SHORT_CHAIN_STENCILS = 5
    LEAST_UNCACHED_BYTES = 12 << 20


@cython.final
cdef class Stage:
    cdef list nodes
    cdef int64_t row_bytes  # of the results that are handed on in strips
    cdef bint is_ordered


cdef bint works_by_rows(Node node) except -1:
    cdef Tensor tensor
    if node.forks or not node.cuts or node.is_ending or node.ending is not None:
        return False
    for tensor in node.outputs:
        if not tensor.size or not tensor.ndim or tensor.shape[0] != node.first().shape[0]:
            return False
    return True


cdef int64_t halo_behind(Node reader, Read read, bint is_alone) except? -1:
    """How many more rows of its input a strip of the reader needs, or -1 if they are not near."""
    cdef Span rows = read.rows
    cdef Tensor tensor = read.tensor
    cdef int64_t step
    if not rows.size or not works_by_rows(reader):
        return -1
    cdef int64_t halo = (reader.halo * rows.step + rows.per - 1) // rows.per + rows.size - 1
    while tensor.base is not None:
        if not tensor.ndim:
            return -1
        if tensor.view.cut.reshapes:
            if tensor.shape[0] != tensor.base.shape[0]:
                return -1
        else:
            step = tensor.view.cut.steps[0]
            if tensor.view.cut.axes[0] != 0 or step < 1:
                return -1
            halo *= step
            if not is_alone:  # the other readers may be as far away as the view is shorter
                halo += max(tensor.base.shape[0] - tensor.shape[0] * step, 0)
        tensor = tensor.base
    return halo


cdef int join_readers(Node node, list readers) except -1:
    """Puts the node in one stage with its readers, where that pays."""
    cdef Node reader
    cdef Read read
    cdef Stage stage
    cdef Tensor tensor
    cdef int64_t halo = 0, behind, nbytes = 0, members = 1
    cdef list stages = []
    for tensor in node.outputs:
        nbytes += tensor.nbytes
        if tensor.is_output:
            return 0
    if nbytes < LEAST_FUSED_BYTES and node.source_bytes < LEAST_REREAD_BYTES:
        return 0
    if not works_by_rows(node):
        return 0
    cdef int64_t height = node.first().shape[0]
    cdef int64_t row_bytes = nbytes // height
    cdef bint is_chained = False
    cdef bint is_in_long_chain = (
        node.stencils_before + node.stencils_after > MOST_SHORT_CHAIN_STENCILS
        and nbytes < LEAST_UNCACHED_BYTES
    )
    for reader, read in readers:
        behind = halo_behind(reader, read, len(readers) == 1)
        if behind < 0 or reader.depth != node.depth - 1:
            return 0
        if is_in_long_chain and read.rows.size > 1:
            return 0
        halo, is_chained = max(halo, behind), is_chained or reader.halo
        if reader.stage not in stages:
            stages.append(reader.stage)
            row_bytes += reader.stage.row_bytes
            members += len(reader.stage.nodes)
    if height < LEAST_FUSED_ROWS or members > FREE_STAGE_NODES and row_bytes > MOST_STAGE_ROW_BYTES:
        return 0
    # One tall stencil may read strips, since keeping its input whole would cost more.
    if halo > max(FREE_HALO, height // (HEIGHT_PER_HALO if is_chained else LEAST_FUSED_ROWS)):
        return 0
    node.in_strips, node.halo, node.depth = True, halo, node.depth - 1
    node.stage.row_bytes = row_bytes
    for stage in stages:
        for reader in stage.nodes:
            reader.stage = node.stage
        node.stage.nodes += stage.nodes
    return 0


cdef list readers_of(Node node):
    if len(node.outputs) == 1:
        return node.first().readers
    return [each for tensor in node.outputs for each in (<Tensor>tensor).readers]


cdef int64_t source_bytes_of(Node node) except -1:
    cdef Read read
    cdef Node producer
    cdef int64_t most = 0
    for read in node.reads:
        if read.rows.size == read.rows.step == read.rows.per == 1:
            producer = read.tensor.producer
            most = max(most, read.tensor.nbytes, 0 if producer is None else producer.source_bytes)
    return most


def index_of(Node node):
    return node.index


cdef list make_stages(list nodes, bint fused):
    """Lists of nodes, in an order that needs about the memory that the steps would."""
    cdef Node node, reader
    cdef Read read
    cdef int index
    if len(nodes) == 1 or not fused:
        return [[node] for node in nodes]
    attach_endings(nodes)
    for node in nodes:
        node.source_bytes = source_bytes_of(node)
        for reader, read in readers_of(node):
            reader.stencils_before = max(
                reader.stencils_before, node.stencils_before + (read.rows.size > 1)
            )
    # A node's depth counts the stages that must follow it, and only equal depths share a stage. So
    # no stage can come to depend on itself.
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        node.index, node.stage, readers = index, Stage.__new__(Stage), readers_of(node)
        node.stage.nodes = [node]
        for reader, read in readers:
            node.depth = max(node.depth, reader.depth + 1)
            node.stencils_after = max(
                node.stencils_after, reader.stencils_after + (read.rows.size > 1)
            )
        if node.ending is None:
            join_readers(node, readers)
        else:
            node.stage, node.depth = node.ending.stage, node.ending.depth
            node.stage.nodes.append(node)
    cdef list ordered = []
    for node in nodes:
        if not node.in_strips:
            order_stages(node.stage, ordered)
    for node in nodes:
        node.stage = None
    return ordered


cdef int order_stages(Stage last, list ordered) except -1:
    """Adds a stage, after those that it reads from."""
    cdef list pending = [last]
    cdef Stage stage
    cdef Node node, producer
    cdef Py_ssize_t waiting
    while pending:
        waiting = len(pending)
        stage = pending[waiting - 1]
        for node in () if stage.is_ordered else stage.nodes:
            for read in node.reads:
                producer = (<Read>read).tensor.root().producer
                if producer is not None and producer.stage is not stage:
                    if not producer.stage.is_ordered:
                        pending.append(producer.stage)
        if len(pending) == waiting:
            pending.pop()
            if not stage.is_ordered:
                stage.is_ordered = True
                ordered.append(sorted(stage.nodes, key=index_of))
    return 0
