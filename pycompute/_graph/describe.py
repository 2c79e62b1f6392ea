"""A program in words, for printing a kernel."""

from pycompute._pycompute import Node, Program, kernel_name


def _size(count: int) -> str:
    return f"{count / 2**20:.1f} MiB" if count >= 2**20 else f"{-(-count // 2**10)} KiB"


def _describe_pass(program: Program, node: Node) -> str:
    results = ", ".join(f"{tensor.dtype}{list(tensor.shape)}" for tensor in node.outputs)
    final = any(tensor.slot < program.operand_count for tensor in node.outputs)
    place = "in strips" if node.in_strips else "out" if final else "a whole temporary"
    if node.ending:
        shared = node.outputs[0] is node.ending.outputs[0]
        place = "ended in place" if shared else f"{place}, ended by blocks"
    return f"{kernel_name(node.kernel or node.primitive, node.dtype)} -> {results}, {place}"


def describe(program: Program) -> str:
    lines = []
    for stage in program.stages:
        passes = [_describe_pass(program, node) for node in stage]
        lines += ["fused:", *(f"  {each}" for each in passes)] if len(passes) > 1 else passes
    scratch, temporaries = _size(program.scratch_bytes), _size(program.temporary_bytes)
    lines.append(f"scratch: {scratch} for each thread, and {temporaries} of temporaries")
    return "".join(f"\n  {line}" for line in lines)
