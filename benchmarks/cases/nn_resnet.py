"""ResNet-18 on a photo. Both peers get their batch norms folded, and their own best layouts."""

import io
import warnings
from functools import partial

import torch

from benchmarks.onnx_peer import model_peer
from benchmarks.torch_resnet import ResNet18
from benchmarks.workload import Size, Workload, benchmark
from examples.photos import read_photo
from examples.resnet18 import load_weights, make_resnet, prepare

PRODUCTS = 1.814e9  # of direct convolutions


@benchmark("ResNet-18", [(1, 224, 224)], typical=True)
def resnet(size: Size) -> Workload:
    weights, images = load_weights(), prepare(read_photo())
    model, x, exported = (
        ResNet18(weights),
        torch.from_numpy(images).permute(0, 3, 1, 2),
        io.BytesIO(),
    )
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, (x.contiguous(),), exported, input_names=["x"], dynamo=False)
        frozen = torch.jit.freeze(torch.jit.trace(model.to(memory_format=torch.channels_last), x))
    peers = {
        "onnxruntime": model_peer(exported.getvalue(), {"x": x.contiguous().numpy()}),
        "torch": partial(frozen, x),
    }
    return Workload(make_resnet(weights), (images,), peers, tolerance=1e-3, flops=2 * PRODUCTS)
