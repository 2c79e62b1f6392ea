# Keeping templates and programs, so that a call like an earlier one only runs.

cdef enum:
    MOST_VARIANTS = 256  # of one key
    # A cache has two generations, each within these bounds.
    GENERATION_ENTRIES = 1024
    GENERATION_BYTES = 16 << 20


cdef class Variant:
    """Something that was made for given numbers, and holds for all that its formula accepts."""

    cdef readonly Formula formula
    cdef Py_ssize_t weight  # about the bytes that it keeps alive


@cython.final
cdef class Variants:
    cdef Variant recent
    cdef list members
    cdef Py_ssize_t weight
    cdef list named_in_key  # objects whose addresses the key holds

    def __cinit__(self):
        self.members = []

    cdef inline Variant find(self, Buffer *registers):
        """The one that accepts the numbers, whose results are then added to `registers`."""
        cdef Variant variant = self.recent
        if variant is None or variant.formula.extend_registers(registers):
            return variant
        return self.search(registers)

    cdef Variant search(self, Buffer *registers):
        cdef Variant variant
        for variant in self.members:
            if variant.formula.extend_registers(registers):
                self.recent = variant
                return variant
        return None

    cdef int add(self, Variant variant) except -1:
        while self.members and (
            len(self.members) >= MOST_VARIANTS or self.weight > GENERATION_BYTES
        ):
            self.weight -= (<Variant>self.members.pop(0)).weight
        self.members.append(variant)
        self.recent = variant
        self.weight += variant.weight
        return 0


@cython.final
cdef class Cache:
    """When the young generation is full it becomes the old one, and what is used again returns."""

    cdef dict young, old
    cdef Py_ssize_t weight  # of the young

    def __cinit__(self):
        self.young, self.old = {}, {}

    cdef Variants entry(self, bytes key):
        cdef Variants found = self.young.get(key)
        if found is None:
            found = self.old.pop(key, None)
            if found is None:
                found = Variants.__new__(Variants)
            self.count(found.weight + len(key))
            self.young[key] = found
        return found

    cdef int count(self, Py_ssize_t weight) except -1:
        if len(self.young) >= GENERATION_ENTRIES or self.weight + weight > GENERATION_BYTES:
            self.young, self.old, self.weight = {}, self.young, 0
        self.weight += weight
        return 0


cdef Cache shared_cache = Cache()
