"""The functions that a model defines for itself."""

from collections.abc import Iterable, Iterator

import onnx
import onnx.inliner

from pycompute.onnx._reading.errors import malformed
from pycompute.onnx._reading.nodes import depth_first

MOST_NODES = 1_000_000  # once each call is replaced by its function
MOST_CALL_DEPTH = 100


def _calls(nodes: Iterable[onnx.NodeProto]) -> Iterator[str]:
    for node in nodes:
        yield f"{node.domain}.{node.op_type}.{node.overload}"
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _calls(attribute.g.node)


def expanded(model: onnx.ModelProto) -> onnx.GraphProto:
    """The main graph, without calls. The inliner would follow a cycle, or a chain that doubles."""
    if not model.functions:
        return model.graph
    bodies = {f"{e.domain}.{e.name}.{e.overload}": (*_calls(e.node),) for e in model.functions}
    if len(bodies) < len(model.functions):
        raise malformed("two of its functions have the same name")
    bodies[""] = (*_calls(model.graph.node),)
    sizes: dict[str, int] = {}
    depths: dict[str, int] = {}
    for (name,) in depth_first([""], {each: [each] for each in bodies}, lambda e: bodies[e[0]]):
        sizes[name] = 1 + sum([sizes.get(each, 1) for each in bodies[name]])
        depths[name] = 1 + max([depths.get(each, 0) for each in bodies[name]], default=0)
        if sizes[name] > MOST_NODES or depths[name] > MOST_CALL_DEPTH:
            raise ValueError(
                f"the model's functions come to over {MOST_NODES} nodes, or are over"
                f" {MOST_CALL_DEPTH} calls deep"
            )
    try:
        return onnx.inliner.inline_local_functions(model).graph
    except (RuntimeError, ValueError, onnx.checker.ValidationError) as error:
        raise malformed(f"its functions cannot be expanded: {error}") from None
