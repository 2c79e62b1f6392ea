from functools import partial
from typing import Any

import numpy as np
import torch

import pycompute as pc
from benchmarks.matrices import normal
from benchmarks.onnx_peer import node_peer
from benchmarks.workload import Size, Workload, benchmark

aten, functional = torch.ops.aten, torch.nn.functional
MAPS = [(1, 56, 56, 64)]
MATRICES = [(256, 1024)]
ALL_MAPS = [*MAPS, (1, 8, 8, 16), (10, 56, 56, 64)]
ALL_MATRICES = [*MATRICES, (8, 64), (2560, 1024)]


def arrays(count: int, *shape: int) -> list[np.ndarray]:
    return [normal("f4", *shape, seed=seed) for seed in range(count)]


def channels_last(x: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(x).permute(0, 3, 1, 2)


def layer(operation: Any, args: Any, peers: Any, **more: Any) -> Workload:
    return Workload(operation, args, peers, tolerance=1e-3, **more)


@benchmark("relu", MAPS, name_and_peer=("relu", partial(torch.clamp_min, min=0)))
@benchmark("sigmoid", ALL_MAPS, name_and_peer=("sigmoid", torch.sigmoid))
@benchmark("tanh", MAPS, name_and_peer=("tanh", torch.tanh))
@benchmark("gelu", MAPS, name_and_peer=("gelu", aten.gelu.out))
def activation(size: Size, name_and_peer: tuple[str, Any]) -> Workload:
    (x, out), (name, peer) = arrays(2, *size), name_and_peer
    peers = {
        "torch": partial(peer, torch.from_numpy(x), out=torch.from_numpy(out)),
        "onnxruntime": node_peer(name.title(), [x]),
    }
    return layer(pc.activation, (x, name), peers, out=out)


@benchmark("softmax", [(100_000, 16), (256, 1000), (8, 10), (2560, 1000)])
def softmax(size: Size) -> Workload:
    x, out = arrays(2, *size)
    peers = {
        "torch": partial(torch.softmax, torch.from_numpy(x), -1, out=torch.from_numpy(out)),
        "onnxruntime": node_peer("Softmax", [x]),
    }
    return layer(pc.softmax, (x,), peers, out=out)


@benchmark("activation, PReLU", MAPS)
def prelu(size: Size) -> Workload:
    x, slopes = normal("f4", *size), normal("f4", size[-1])
    rows = torch.from_numpy(x).reshape(-1, size[-1])
    peers = {"torch": lambda: functional.prelu(rows, torch.from_numpy(slopes)).view(size)}
    return layer(pc.activation, (x, pc.Activation("leaky_relu", slopes)), peers)


@benchmark("l2_normalize", ALL_MATRICES)
def l2_normalize(size: Size) -> Workload:
    x, out = arrays(2, *size)
    peers = {
        "torch": partial(functional.normalize, torch.from_numpy(x), out=torch.from_numpy(out)),
        "onnxruntime": node_peer("LpNormalization", [x]),
    }
    return layer(pc.l2_normalize, (x,), peers, out=out)


def channels_first(x: np.ndarray) -> np.ndarray:
    return x.transpose(0, 3, 1, 2).copy()


def agrees_channels_first(ours: np.ndarray, theirs: Any) -> bool:
    return np.allclose(channels_first(ours), np.asarray(theirs), atol=1e-3)


@benchmark("batch_norm", ALL_MAPS)
def batch_norm(size: Size) -> Workload:
    x, numbers = normal("f4", *size), [abs(each) + 1 for each in arrays(4, size[-1])]
    args = channels_last(x), *map(torch.from_numpy, numbers[2:] + numbers[:2]), False, 0, 1e-5
    out = dict(zip(("out", "save_mean", "save_invstd"), aten.native_batch_norm(*args), strict=True))
    peers = {
        "torch": lambda: aten.native_batch_norm.out(*args, **out)[0],
        "onnxruntime": node_peer(
            "BatchNormalization", [channels_first(x)], numbers[2:] + numbers[:2]
        ),
    }
    return layer(pc.batch_norm, (x, *numbers), peers, agree=agrees_channels_first)


@benchmark("local_response_norm", ALL_MAPS)
def local_response_norm(size: Size) -> Workload:
    x = normal("f4", *size)
    peers = {
        "torch": partial(functional.local_response_norm, channels_last(x), 5),
        "onnxruntime": node_peer("LRN", [channels_first(x)], size=5),
    }
    return layer(pc.local_response_norm, (x,), peers, agree=agrees_channels_first)


@benchmark("activation_gradient, relu", ALL_MATRICES, function="relu")
@benchmark("activation_gradient, gelu", MATRICES, function="gelu")
def activation_gradient(size: Size, function: str) -> Workload:
    args = arrays(3, *size)
    gradient, x, out = map(torch.from_numpy, args)
    sums = torch.empty(size[1])

    def peer() -> tuple[torch.Tensor, torch.Tensor]:
        if function == "relu":
            aten.threshold_backward.grad_input(gradient, x, 0, grad_input=out)
        else:
            aten.gelu_backward.grad_input(gradient, x, grad_input=out)
        return out, torch.sum(out, 0, out=sums)

    return layer(pc.activation_gradient, (*args[:2], function), {"torch": peer})


@benchmark("softmax_gradient", ALL_MATRICES)
def softmax_gradient(size: Size) -> Workload:
    gradient, x, out = arrays(3, *size)
    args = gradient, pc.softmax(x)
    backward = partial(aten._softmax_backward_data.out, grad_input=torch.from_numpy(out))
    peer = partial(backward, *map(torch.from_numpy, args), -1, torch.float32)
    return layer(pc.softmax_gradient, args, {"torch": peer}, out=out)


@benchmark("batch_norm_gradient", ALL_MATRICES)
def batch_norm_gradient(size: Size) -> Workload:
    gradient, x = arrays(2, *size)
    args = gradient, x, x.mean(0), x.var(0), normal("f4", size[-1])
    *both, mean, variance, gamma = map(torch.from_numpy, args)
    saved = mean, (variance + 1e-5).rsqrt()
    peer = partial(
        aten.native_batch_norm_backward, *both, gamma, None, None, *saved, True, 1e-5, [True] * 3
    )
    return layer(pc.batch_norm_gradient, args, {"torch": peer})
