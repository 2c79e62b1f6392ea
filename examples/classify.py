"""From a photo to its class in one pipeline: cropping, resizing, an ONNX model and its softmax.

It needs onnx, pillow and huggingface_hub. The default model is published for torch, so the first
run also needs torch and transformers, to export it.
"""

import argparse
import json
import timeit
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import cached_assets_path, hf_hub_download

import pycompute as pc
import pycompute.onnx

MODEL = "microsoft/resnet-50"
SIDE, KEPT_SHARE = 224, 0.875  # of the photo's shorter side
MEAN, DEVIATION = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


def exported(name: str) -> Path:
    """The ONNX file of a classifier on Hugging Face. It is made once."""
    path = cached_assets_path("pycompute", name) / "model.onnx"
    if not path.exists():
        import torch
        from transformers import AutoModelForImageClassification

        model, partial = AutoModelForImageClassification.from_pretrained(name), path.with_suffix("")
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(model, torch.zeros(1, 3, SIDE, SIDE), partial, dynamo=False)
        partial.rename(path)
    return path


@pc.pipeline
def classify(photo: Any, model: pycompute.onnx.Model) -> Any:
    """The chance of each class, for an RGB photo of any size."""
    side = max(round(min(photo.shape[:2]) * KEPT_SHARE), 1)
    top, left = (photo.shape[0] - side) // 2, (photo.shape[1] - side) // 2
    square = pc.resize(
        photo[top : top + side, left : left + side], (SIDE, SIDE), interpolation="bicubic"
    )
    normalised = (square.astype(np.float32) / 255 - MEAN) / DEVIATION
    return pc.softmax(model(normalised.transpose(2, 0, 1)[None]))[0]


def main() -> None:
    from photos import PHOTO, read_photo

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, default=PHOTO, help="a photo")
    parser.add_argument("--model", default=MODEL, help="a name on Hugging Face, or an ONNX file")
    arguments = parser.parse_args()
    photo, names = read_photo(arguments.image), {}
    try:
        if Path(arguments.model).is_file():
            model = pycompute.onnx.load(arguments.model)
        else:
            config = Path(hf_hub_download(arguments.model, "config.json")).read_text("utf-8")
            model, names = (
                pycompute.onnx.load(exported(arguments.model)),
                json.loads(config)["id2label"],
            )
        chances = classify(photo, model)
    except (OSError, ValueError, TypeError) as error:
        raise SystemExit(f"cannot use {arguments.model}: {error}") from None
    for index in np.argsort(-chances)[:5]:
        print(f"{chances[index]:6.1%}  {names.get(str(index), f'class {index}')}")
    seconds = min(timeit.repeat(lambda: classify(photo, model), number=1, repeat=3))
    print(f"{seconds * 1e3:.1f} ms from the photo to its class")


if __name__ == "__main__":
    main()
