# Keeping templates and programs, so that a call like an earlier one only runs.

cdef enum:
    MOST_VARIANTS = 256  # of one key
    # A shelf has two generations, each within these bounds.
    REGULAR_ENTRIES = 1024
    NEW_ENTRIES = 24
    GENERATION_BYTES = 16 << 20
    KEYS_SEEN = 1 << 14

cdef Py_hash_t seen_keys[KEYS_SEEN]  # the hashes of keys that came lately


@cython.no_gc
cdef class Variant:
    """Something that was made for given numbers, and holds for all that its formula accepts."""

    cdef readonly Formula formula
    cdef Py_ssize_t weight  # about the bytes that it keeps alive


@cython.final
@cython.no_gc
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
                _replaced, self.recent = self.recent, variant
                return variant
        return None

    cdef int add(self, Variant variant) except -1:
        while self.members and (
            len(self.members) >= MOST_VARIANTS or self.weight > GENERATION_BYTES
        ):
            self.weight -= (<Variant>self.members.pop(0)).weight
        self.members.append(variant)
        _replaced, self.recent = self.recent, variant
        self.weight += variant.weight
        return 0


@cython.final
cdef class Shelf:
    """When its young generation is full, that becomes the old one, and the old one goes."""

    cdef dict young, old
    cdef Py_ssize_t capacity, weight  # of the young

    def __cinit__(self, capacity):
        self.young, self.old, self.capacity = {}, {}, capacity

    cdef int add(self, bytes key, Variants entry) except -1:
        self.count(entry.weight + len(key))
        self.young[key] = entry
        return 0

    cdef int count(self, Py_ssize_t weight) except -1:
        if len(self.young) >= self.capacity or self.weight + weight > GENERATION_BYTES:
            _dropped, self.old, self.young, self.weight = self.old, self.young, {}, 0
        self.weight += weight
        return 0


@cython.final
cdef class Cache:
    """A key is kept for long only once it has come twice.

    So shapes that never return push nothing out, and their memory is used again while it is warm.
    """

    cdef Shelf regular, new
    cdef bint is_latest_new  # whether the last entry found is on that shelf

    def __cinit__(self):
        self.regular, self.new = Shelf(REGULAR_ENTRIES), Shelf(NEW_ENTRIES)

    cdef inline Shelf latest(self):
        return self.new if self.is_latest_new else self.regular

    cdef Variants entry(self, bytes key):
        cdef Variants found = self.regular.young.get(key)
        cdef Py_hash_t code
        self.is_latest_new = False
        if found is not None:
            return found
        found = self.regular.old.pop(key, None) or self.new.young.pop(key, None)
        found = found or self.new.old.pop(key, None)
        if found is None:
            found = Variants.__new__(Variants)
            code = hash(key)
            if seen_keys[code & (KEYS_SEEN - 1)] != code:
                seen_keys[code & (KEYS_SEEN - 1)], self.is_latest_new = code, True
        self.latest().add(key, found)
        return found

    cdef inline int count(self, Py_ssize_t weight) except -1:
        """Of something that was just added to an entry."""
        return self.latest().count(weight)


cdef Cache shared_cache = Cache()
