"""Train a small network on scikit-learn's digits, with one pipeline for each step."""

import argparse
import time
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

import pycompute as pc

PIXELS, HIDDEN, DIGITS = 64, 128, 10
BATCH, HELD_OUT = 32, 360
RATE = 0.2


@pc.pipeline
def step(x: Any, wanted: Any, w1: Any, b1: Any, w2: Any, b2: Any) -> tuple[Any, ...]:
    """The parameters after one step of gradient descent on the cross entropy."""
    sums = pc.fully_connected(x, w1)
    hidden = pc.activation(pc.add(sums, b1), "relu")
    errors = pc.subtract(pc.softmax(pc.fully_connected(hidden, w2, b2)), wanted)

    for_hidden, for_w2, for_b2 = pc.fully_connected_gradient(errors, hidden, w2)
    for_sums, for_b1 = pc.activation_gradient(for_hidden, sums, "relu", b1)
    _, for_w1, _ = pc.fully_connected_gradient(for_sums, x, w1)
    return tuple(
        pc.subtract(old, pc.multiply(slope, RATE / BATCH))
        for old, slope in zip((w1, b1, w2, b2), (for_w1, for_b1, for_w2, for_b2), strict=True)
    )


def classify(x: Any, w1: Any, b1: Any, w2: Any, b2: Any) -> Any:
    hidden = pc.fully_connected(x, w1, b1, activation="relu")
    return pc.reduce(pc.fully_connected(hidden, w2, b2), "argmax")


def new_layer(rng: np.random.Generator, inputs: int, outputs: int) -> tuple[Any, Any]:
    weights = rng.standard_normal((outputs, inputs), np.float32) * (2 / inputs) ** 0.5
    return weights, np.zeros(outputs, np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=30, help="passes over the training digits")
    parser.add_argument("--seed", type=int, default=0, help="of the split and the first weights")
    arguments = parser.parse_args()
    if arguments.epochs < 1 or arguments.seed < 0:
        parser.error("--epochs must be at least 1, and --seed at least 0")
    rng = np.random.default_rng(arguments.seed)
    pixels, labels = load_digits(return_X_y=True)
    images, wanted = (pixels / 16).astype(np.float32), np.eye(DIGITS, dtype=np.float32)[labels]
    held_out, training = np.split(rng.permutation(len(images)), [HELD_OUT])
    parameters = (*new_layer(rng, PIXELS, HIDDEN), *new_layer(rng, HIDDEN, DIGITS))

    batches, start = len(training) // BATCH, time.perf_counter()
    for _ in range(arguments.epochs):
        for batch in rng.permutation(training)[: batches * BATCH].reshape(batches, BATCH):
            parameters = step(images[batch], wanted[batch], *parameters)
    print(f"{arguments.epochs * batches} steps in {time.perf_counter() - start:.2f} s")
    for name, chosen in (("training", training), ("held-out", held_out)):
        right = classify(images[chosen], *parameters) == labels[chosen]
        print(f"{right.mean():.1%} of {len(chosen)} {name} digits are right")


if __name__ == "__main__":
    main()
