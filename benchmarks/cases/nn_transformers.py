from functools import partial
from typing import Any

import torch

import pycompute as pc
from benchmarks.matrices import normal
from benchmarks.onnx_peer import node_peer
from benchmarks.workload import Size, Workload, benchmark

functional = torch.nn.functional
TOKENS = [(128, 384), (197, 768), (15_000, 384)]
HEADS = [(6, 1500, 1500, 64), (12, 197, 197, 64), (12, 128, 128, 32), (12, 16, 16, 32)]


@benchmark("layer_norm", TOKENS, operation=pc.layer_norm, node="LayerNormalization")
@benchmark("rms_norm", TOKENS[1:2], operation=pc.rms_norm, node="SimplifiedLayerNormalization")
def norm(size: Size, operation: Any, node: str) -> Workload:
    x, weight = normal("f4", *size), normal("f4", size[-1])
    theirs = getattr(functional, operation.__name__)
    peer = partial(theirs, torch.from_numpy(x), size[-1:], torch.from_numpy(weight), eps=1e-5)
    peers = {"torch": peer, "onnxruntime": node_peer(node, [x], [weight], epsilon=1e-5)}
    return Workload(operation, (x, weight), peers, tolerance=1e-4)


@benchmark("attention", [*HEADS, (12, 1, 1024, 64)], causal=False)
@benchmark("attention, causal", [(12, 512, 512, 64)], causal=True)
def attention(size: Size, causal: bool) -> Workload:
    heads, queries, keys, width = size
    args = [normal("f4", 1, heads, n, width, seed=i) for i, n in enumerate((queries, keys, keys))]
    tensors = map(torch.from_numpy, args)
    peer = partial(functional.scaled_dot_product_attention, *tensors, is_causal=causal)
    options, flops = {"causal": causal}, (2 if causal else 4) * heads * queries * keys * width
    return Workload(
        pc.attention, tuple(args), {"torch": peer}, options, tolerance=1e-4, flops=flops
    )
