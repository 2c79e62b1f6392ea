"""Tensors, nodes and operations: what definitions and back ends build on."""
