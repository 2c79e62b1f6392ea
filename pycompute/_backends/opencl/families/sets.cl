// Disjoint sets of labels (union-find), which all work-items may merge at once. None waits for
// another. A set's root is its least label, so 0 is a root without being stored.

// Of a word that others may be changing.
INLINE uint load_shared(volatile global uint *word) {
#if NVIDIA
  return *word;
#else
  return atomic_or(word, 0); // OpenCL 1.2 has no atomic load
#endif
}

// A parent is less than its child. Each search shortens the path for the others.
INLINE uint root_of(volatile global uint *parents, uint label) {
  for (uint child = label; label;) {
    const uint parent = load_shared(parents + label);
    if (parent == label)
      break;
    if (child != label)
      atomic_min(parents + child, parent);
    child = label, label = parent;
  }
  return label;
}

// Returns a member of the merged set that is near its root.
INLINE uint merge(volatile global uint *parents, uint a, uint b) {
  while (true) {
    a = root_of(parents, a), b = root_of(parents, b);
    const uint lesser = min(a, b), greater = max(a, b);
    if (a == b || atomic_cmpxchg(parents + greater, greater, lesser) == greater)
      return lesser;
  }
}
