"""A plan in words, for printing a kernel."""

from pycompute._core.plan import Pass, Plan


def _size(count: int) -> str:
    return f"{count / 2**20:.1f} MiB" if count >= 2**20 else f"{-(-count // 2**10)} KiB"


def _describe_pass(plan: Plan, step: Pass) -> str:
    slots = [plan.slots[index] for index in step.outputs]
    results = ", ".join(f"{slot.dtype}{list(slot.shape)}" for slot in slots)
    final = any(index < plan.operand_count for index in step.outputs)
    place = "in strips" if step.in_strips else "out" if final else "a whole temporary"
    return f"{step.kernel} -> {results}, {place}"


def describe(plan: Plan, scratch: int) -> str:
    lines = []
    for stage in plan.stages:
        steps = [_describe_pass(plan, plan.passes[index]) for index in stage]
        lines += ["fused:", *(f"  {step}" for step in steps)] if len(steps) > 1 else steps
    temporaries = _size(plan.temporary_bytes)
    lines.append(f"scratch: {_size(scratch)} for each thread, and {temporaries} of temporaries")
    return "".join(f"\n  {line}" for line in lines)
