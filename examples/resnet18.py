"""Classify a photo with ResNet-18, as one pipeline on the CPU or an OpenCL device.

It needs pillow, safetensors and huggingface_hub.
"""

import argparse
import json
import timeit
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from safetensors import SafetensorError
from safetensors.numpy import load_file

import pycompute as pc

MODEL = "timm/resnet18.a1_in1k"
LABELS = "microsoft/resnet-50"  # whose configuration names ImageNet's classes
MEAN, DEVIATION = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])

Weights = Mapping[str, np.ndarray]


def load_weights(model: str = MODEL) -> Weights:
    """From a safetensors file, or by name from Hugging Face."""
    try:
        is_local = Path(model).is_file()
        return load_file(model if is_local else hf_hub_download(model, "model.safetensors"))
    except (OSError, ValueError, SafetensorError) as error:
        raise SystemExit(f"cannot load {model}: {error}") from None


def prepare(pixels: np.ndarray) -> np.ndarray:
    """A batch of one, cropped and scaled as in training."""
    square = ImageOps.fit(Image.fromarray(pixels), (224, 224), Image.Resampling.BICUBIC, 0.025)
    return ((np.float32(square) / 255 - MEAN) / DEVIATION)[None]


def fold(weights: Weights, convolution: str, norm: str) -> tuple[np.ndarray, np.ndarray]:
    """The channels-last filters and the bias that do a batch norm's work too."""
    scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
    filters = weights[f"{convolution}.weight"].transpose(0, 2, 3, 1) * scale[:, None, None, None]
    return filters, weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale


def make_resnet(weights: Weights, place: Callable[[np.ndarray], Any] = np.asarray) -> Any:
    """A pipeline from images to logits. `place` puts an array where the images will be."""

    def constants(*arrays: np.ndarray) -> list[Any]:
        return [pc.constant(place(np.ascontiguousarray(each, np.float32))) for each in arrays]

    names = [key.removesuffix(".weight") for key, value in weights.items() if value.ndim == 4]
    layers = {
        name: constants(
            *fold(weights, name, name.replace("conv", "bn").replace("sample.0", "sample.1"))
        )
        for name in names
    }
    head = constants(weights["fc.weight"], weights["fc.bias"])

    def block(x: Any, name: str) -> Any:
        shortcut = layers.get(f"{name}.downsample.0")
        stride = 2 if shortcut else 1
        y = pc.conv2d(x, *layers[f"{name}.conv1"], stride=stride, padding=1, activation="relu")
        residual = pc.conv2d(x, *shortcut, stride=2) if shortcut else x
        return pc.conv2d(y, *layers[f"{name}.conv2"], residual, padding=1, activation="relu")

    @pc.pipeline
    def resnet18(images: Any) -> Any:
        x = pc.conv2d(images, *layers["conv1"], stride=2, padding=3, activation="relu")
        x = pc.pool(x, "max", size=3, stride=2, padding=1)
        for stage in range(1, 5):
            x = block(block(x, f"layer{stage}.0"), f"layer{stage}.1")
        return pc.fully_connected(pc.reshape(pc.pool(x, "average"), (len(x), x.shape[3])), *head)

    return resnet18


def classify(weights: Weights, images: np.ndarray, on_device: bool) -> tuple[np.ndarray, float]:
    """The logits, and the seconds that a run takes."""
    if not on_device:
        kernel = make_resnet(weights).configure(images)
        return kernel.out, min(timeit.repeat(kernel.run, number=1, repeat=5))
    import pyopencl
    from pyopencl.array import to_device

    queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
    kernel = make_resnet(weights, lambda array: to_device(queue, array)).configure(
        to_device(queue, images)
    )
    seconds = min(timeit.repeat(lambda: kernel.run().wait(), number=1, repeat=2))
    return kernel.out.get(), seconds


def class_names() -> dict[str, str]:
    try:
        return json.loads(Path(hf_hub_download(LABELS, "config.json")).read_text())["id2label"]
    except OSError:  # a local model should work without a network
        return {}


def main() -> None:
    from photos import PHOTO, read_photo

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, default=PHOTO, help="a photo")
    parser.add_argument(
        "--model", default=MODEL, help="a name on Hugging Face, or a safetensors file"
    )
    parser.add_argument("--device", action="store_true", help="run on the OpenCL device")
    arguments = parser.parse_args()
    images, weights = prepare(read_photo(arguments.image)), load_weights(arguments.model)
    try:
        logits, seconds = classify(weights, images, arguments.device)
    except KeyError as error:
        raise SystemExit(f"{arguments.model} is not a ResNet-18: it has no {error}") from None
    chances, names = pc.softmax(logits[0]), class_names()
    for index in np.argsort(-chances)[:5]:
        print(f"{chances[index]:6.1%}  {names.get(str(index), f'class {index}')}")
    print(f"{seconds * 1e3:.1f} ms for each image")


if __name__ == "__main__":
    main()
