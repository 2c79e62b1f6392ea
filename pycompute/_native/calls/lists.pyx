# Lists of points as the results of steps. They have spare rows, and a total of the valid ones.

cdef int trim(Template template, list results) except -1:
    cdef Traced traced
    arrays = template.trimmed([(<Traced>traced).array for traced in results])
    for traced, array in zip(results, arrays):
        if array is not traced.array:
            traced.untrimmed = None if template.unlimited else traced.array
            traced.array, traced.operand = array, None
    return 0


cdef int link_totals(Template template, Call call, list results) except -1:
    """Kernels and devices keep a list's spare rows, so what follows from it must know its total."""
    cdef Traced rows, result
    cdef Read read
    cdef int slot
    for index, total in template.lists or ():
        (<Traced>results[index]).total = results[total]
    for slot in range(len(template.inputs)):
        if (<Tensor>template.inputs[slot]).total is None:
            continue
        rows = <Traced>call.given[slot]
        for node in () if template.on_device else template.nodes:
            for read in (<Node>node).reads:
                if read.tensor is template.inputs[slot] and read.rows is not same_span:
                    raise TypeError(
                        "a step reads the whole of a list, whose length is not known while a"
                        " pipeline is configured; call the pipeline, or return the list"
                    )
        for result in results:
            result.total = rows.total if result.shape[:1] == rows.shape[:1] else None
    return 0
