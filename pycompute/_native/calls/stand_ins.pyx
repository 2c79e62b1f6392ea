# A call's arguments again, with something else for each array that the walk found.

cdef class StandIns:
    """Follows the tags that a `Call` left. A subclass says what stands for arrays and numbers."""

    cdef Call call
    cdef Py_ssize_t position  # in the tags
    cdef int arrays  # that have been replaced

    cdef for_array(self, str name, Operand operand):
        return None

    cdef for_number(self, value, bint varies):
        return value

    cdef int note_sequence(self, str name, sequence, bint has_arrays) except -1:
        return 0

    cdef replace(self, name, value):
        cdef char tag = self.call.found.data[self.position]
        cdef int before = self.arrays
        self.position += 1
        if tag == ARRAY:
            self.arrays += 1
            return self.for_array(spelt(name), self.call.operand(before))
        if tag == LIST:
            total = self.replace(name, None)
            rows = self.replace(name, value)
            if type(rows) is Tensor:
                rows.total = total
            return rows
        if tag == WRAPPED_NUMBER:
            self.position += 1
            return self.for_number(value, self.call.found.data[self.position - 1] == NUMBER)
        if tag == NUMBER:
            return self.for_number(value, True)
        if tag != SEQUENCE:
            return value
        items = [self.replace((name, index), item) for index, item in enumerate(value)]
        sequence = like(type(value), items)
        self.note_sequence(spelt(name), sequence, self.arrays > before)
        return sequence

    cdef tuple replace_arguments(self, OperationBase operation, tuple args, dict options):
        cdef tuple names = operation.positional_names(len(args))
        cdef Py_ssize_t index
        cdef list replaced = [
            self.replace(names[index] if index < len(names) else "an input", args[index])
            for index in range(len(args))
        ]
        named = {name: self.replace(name, value) for name, value in without_out(options).items()}
        return tuple(replaced), named


cdef str spelt(name):
    """An item's name is a pair, and is put into words only when they are needed."""
    return name if type(name) is str else f"{spelt(name[0])}[{name[1]}]"


@cython.final
cdef class DefinitionArguments(StandIns):
    """Tensors and `Number`s."""

    cdef Template template
    cdef int numbers
    cdef list sequences  # each one with its name, and whether it holds arrays

    cdef for_array(self, str name, Operand operand):
        cdef Tensor tensor = tensor_for(operand, name)
        tensor.source = operand.source
        self.template.inputs.append(tensor)
        return tensor

    cdef for_number(self, value, bint varies):
        if type(value) is Traced:
            value = (<Traced>value).settled()
        if type(value) is ndarray:
            value = value[()]
        if not varies:
            return value
        self.numbers += 1
        plain = float(value) if isinstance(value, (float, np.floating)) else int(value)
        return new_number(self.template.formula, self.numbers - 1, plain, type(value))

    cdef int note_sequence(self, str name, sequence, bint has_arrays) except -1:
        self.sequences.append((sequence, name, has_arrays))
        return 0

    cdef int find_copied_lists(self) except -1:
        """Those whose values the definition made into an array."""
        cdef Template template = self.template
        cdef Tensor tensor
        for node in template.nodes if self.sequences else ():
            for read in (<Node>node).reads:
                tensor = (<Read>read).tensor
                for sequence, name, has_arrays in self.sequences:
                    if tensor.copy_of is sequence:
                        template.reusable &= not has_arrays
                        tensor.copy_of = name
                        if has_arrays or can_change(sequence):
                            template.copied_argument = name
        return 0


cdef bint can_change(value) except -1:
    return isinstance(value, list) or isinstance(value, tuple) and any(
        [can_change(item) for item in value]
    )


cpdef plain_values(value, int depth=PC_MAX_DIMS):
    """Undoes the stand-ins in a list that NumPy is about to copy."""
    if type(value) is float or type(value) is int:
        return value
    if type(value) is Number:
        return pinned(value)
    if isinstance(value, (list, tuple)):
        return [plain_values(item, depth - 1) for item in value] if depth else value
    if type(value) is not Tensor:
        return as_host_array(value)
    cdef Tensor tensor = value
    if tensor.on_device:
        raise TypeError(f"{tensor.name} is on a device, so it cannot be a row of a list")
    return tensor if tensor.source is None else np.asarray(tensor.source)
