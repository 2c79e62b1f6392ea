"""Rank sentences by how close their meaning is to a question, with an ONNX model.

It needs onnx, tokenizers and huggingface_hub.
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import pycompute as pc
import pycompute.onnx

MODEL = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 256  # that it was trained on
SENTENCES = [
    "How do I make my program run faster?",
    "Profile first, and then speed up the loop that takes the most time.",
    "The cheetah is the fastest animal on land.",
    "Knead the dough for ten minutes, and leave it to rise.",
    "Vector instructions let code do eight additions at once.",
]


def fetch(model: str, file: str) -> str:
    """From a folder, or by name from Hugging Face."""
    return str(Path(model, file)) if Path(model).is_dir() else hf_hub_download(model, file)


class Encoder:
    def __init__(self, model: str) -> None:
        self.model = pycompute.onnx.load(fetch(model, "onnx/model.onnx"))
        self.tokenizer = Tokenizer.from_file(fetch(model, "tokenizer.json"))
        self.tokenizer.enable_padding()
        self.tokenizer.enable_truncation(MOST_TOKENS)

    @pc.pipeline
    def embed(self, ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """A vector of length 1 for each sentence: the mean of its tokens' vectors."""
        tokens = self.model(input_ids=ids, attention_mask=mask, token_type_ids=np.zeros_like(ids))
        return pc.l2_normalize((tokens * mask[..., None].astype(np.float32)).sum(axis=1))

    def __call__(self, sentences: Sequence[str]) -> np.ndarray:
        batch = self.tokenizer.encode_batch(sentences)
        return self.embed(
            np.int64([e.ids for e in batch]), np.int64([e.attention_mask for e in batch])
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sentences", nargs="*", default=SENTENCES, help="the question, and the others"
    )
    parser.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder")
    arguments = parser.parse_args()
    try:
        encoder = Encoder(arguments.model)
    except (OSError, ValueError) as error:
        raise SystemExit(f"cannot load {arguments.model}: {error}") from None
    start = time.perf_counter()
    vectors = encoder(arguments.sentences)
    seconds, cosines = time.perf_counter() - start, vectors[1:] @ vectors[0]
    print(arguments.sentences[0])
    for index in np.argsort(-cosines):
        print(f"{cosines[index]:6.2f}  {arguments.sentences[1 + index]}")
    print(f"{seconds * 1e3:.0f} ms")


if __name__ == "__main__":
    main()
