# Memory that Cython manages by hand, where Python's containers would cost more than the call.

cdef struct Buffer:
    char *data
    Py_ssize_t used, capacity


cdef void *allocate_zeros(size_t count, size_t size) except NULL:
    cdef void *memory = calloc(count or 1, size or 1)
    if not memory:
        raise MemoryError
    return memory


cdef int grow(Buffer *buffer, Py_ssize_t size) except -1:
    cdef char *data = <char *>realloc(buffer.data, 2 * size + 256)
    if not data:
        raise MemoryError
    buffer.data, buffer.capacity = data, 2 * size + 256
    return 0


cdef inline char *extend(Buffer *buffer, Py_ssize_t size) except NULL:
    """Where to write `size` more bytes. Earlier ones may move."""
    if buffer.used + size >= buffer.capacity:
        grow(buffer, buffer.used + size)
    buffer.used += size
    return buffer.data + buffer.used - size


cdef inline int append_word(Buffer *buffer, int64_t word) except -1:
    memcpy(extend(buffer, sizeof(word)), &word, sizeof(word))
    return 0


cdef inline int append_bytes(Buffer *buffer, const void *data, Py_ssize_t size) except -1:
    if size:  # or `data` may be NULL
        memcpy(extend(buffer, size), data, size)
    return 0


cdef inline int append_text(Buffer *buffer, text) except -1:
    """Padded to whole words, after its length."""
    cdef Py_ssize_t size
    cdef const char *characters = PyUnicode_AsUTF8AndSize(text, &size)
    cdef int64_t *words = <int64_t *>extend(buffer, 16 + (size & ~7))
    words[0], words[1 + (size >> 3)] = size, 0
    memcpy(words + 1, characters, size)
    return 0


cdef inline bytes bytes_of(const Buffer *buffer):
    return PyBytes_FromStringAndSize(buffer.data, buffer.used)


cdef inline bint have_same_bytes(const Buffer *a, const Buffer *b) noexcept:
    return a.used == b.used and (not a.used or memcmp(a.data, b.data, a.used) == 0)
