# Playing a recording's tape, to make the graph of its piece.

# The tape is words. Each entry starts with its tag and its length.
cdef enum:
    INPUT_ENTRY = 1, STEP_ENTRY, VIEW_ENTRY, OUTPUT_ENTRY, REMARK_ENTRY


cdef Graph graph_of(Recording recording, list steps):
    """For an observer, it lists what each step became."""
    cdef list values = []
    cdef Call call = recording.call
    cdef Graph graph = Graph(Formula(call.registers.used >> 3))
    cdef const int64_t *word = <int64_t *>call.key.data
    cdef const double *registers = <double *>call.registers.data
    cdef int tag, length, index, first_register = 0
    cdef Template template
    cdef Tensor tensor
    entries, lines = iter(recording.entries), iter(recording.lines or ())
    while <char *>word < call.key.data + call.key.used:
        tag, length = word[0] & 255, word[0] >> 11
        if tag == INPUT_ENTRY:
            name = next(entries)
            tensor = tensor_for(call.operand(len(graph.inputs)), name or "an own array")
            tensor.captured = name is None
            graph.inputs.append(tensor)
            values.append(tensor)
        elif tag == VIEW_ENTRY:
            values.append(view_tensor(values[word[1]], next(entries)))
        elif tag == STEP_ENTRY:
            template, first_node = next(entries), len(graph.nodes)
            inputs = [values[word[index]] for index in range(2, length + 1)]
            outputs = graph.add_step(template, inputs, first_register, registers)
            first_register += template.formula.inputs + template.formula.count
            values += outputs
            if recording.lines is not None:
                own_lines = frozenset([next(lines)])
                for node in graph.nodes[first_node:]:
                    (<Node>node).lines = own_lines
            if recording.observer is not None:
                steps.append((inputs, outputs, graph.nodes[first_node:], template.captured))
        elif tag == OUTPUT_ENTRY:
            graph.outputs.append(values[word[1]])
        word += 1 + length
    return graph
