# Keeping arrays read-only until the steps that were recorded have read them.
#
# A write that goes round the traced array is then an error, and not a wrong answer.

cdef object count_threads = _thread._count


@cython.no_gc
cdef class ArrayLocks:
    cdef list locked  # those that were writeable before, or None

    @cython.final
    cdef int lock(self, array) except -1:
        """Its bases too, unless other threads may have a right to other parts of those."""
        cdef ArrayFields *fields
        while isinstance(array, ndarray) and array_fields_known:
            fields = <ArrayFields *><void *>array
            if fields.flags & ARRAY_WRITEABLE:
                if self.locked is None:
                    self.locked = []
                self.locked.append(array)
                fields.flags &= ~ARRAY_WRITEABLE
            if not fields.base or count_threads():
                break
            array = <object>fields.base
        return 0

    @cython.final
    cdef inline int unlock(self) except -1:
        if self.locked is not None:
            for array in self.locked:
                (<ArrayFields *><void *>array).flags |= ARRAY_WRITEABLE
            self.locked = None
        return 0

    @cython.final
    cdef bint has_locked(self, array) except -1:
        return any([each is array for each in self.locked or ()])
