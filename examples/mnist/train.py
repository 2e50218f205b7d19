"""Trains the example's network on MNIST's training set, quantises it, and writes model.onnx.

Needs PyTorch and Systolith's `models` extra. MNIST is by Y. LeCun, C. Cortes and C. Burges.
"""

from __future__ import annotations

import argparse
import io
import sys
import urllib.request
from pathlib import Path

import numpy as np
import onnx
import platformdirs
import torch
from training import Digits, train

from systolith import SystolithError
from systolith.files.output import check_writable, write_files
from systolith.network import accuracy, first_tensor, load_network, read_labels
from systolith.network.calibrate import MOST_SAMPLES, quantise_onnx
from systolith.network.inputs import read_samples
from systolith.sim.beats import Array
from systolith.sim.network.model import run_tensors

MIRROR = "https://ossci-datasets.s3.amazonaws.com/mnist/"
FILES = [f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k") for kind in ("images-idx3", "labels-idx1")]
LAYERS = ("conv1", "pool1", "conv2", "pool2", "dense1", "dense2", "dense3")


def download() -> Path:
    folder = platformdirs.user_cache_path("systolith") / "mnist"
    for name in FILES:
        if not (folder / name).exists():
            print(f"downloading {MIRROR}{name}", flush=True)
            try:
                with urllib.request.urlopen(MIRROR + name, timeout=60) as response:
                    write_files({folder / name: response.read()})
            except OSError as error:
                raise SystolithError(f"cannot download {name} ({error}): give MNIST's folder with --data") from error
    return folder


def read(images: Path, labels: Path) -> tuple[Array, Array]:
    pixels = read_samples(images, (1, 28, 28))
    return pixels / np.float32(255), read_labels(labels, len(pixels))


def export(model: Digits, samples: Array, path: Path) -> None:
    content, free = io.BytesIO(), {"image": {0: "batch"}, "scores": {0: "batch"}}
    example = (torch.zeros(1, 1, 28, 28),)
    torch.onnx.export(
        model, example, content, input_names=["image"], output_names=["scores"], dynamic_axes=free, dynamo=False
    )
    exported = onnx.load_from_string(content.getvalue())
    layers = (node for node in exported.graph.node if node.op_type in ("Conv", "MaxPool", "Gemm"))
    for node, name in zip(layers, LAYERS, strict=True):
        node.name = name
    path.parent.mkdir(parents=True, exist_ok=True)
    quantise_onnx(exported, samples[:MOST_SAMPLES], path)


def report(path: Path, images: Array, labels: Array) -> None:
    network = load_network(path)
    tensors = run_tensors(network, first_tensor(network, images))
    print(f"{path}: {accuracy(tensors[network.output.tensor], labels):.2%} of the test set right in the golden model")
    for layer in network.layers:
        source = layer.inputs[0]
        print(
            f"  {layer.name}: {np.mean(tensors[source] == network.tensors[source].zero_point):.1%} of inputs are zero"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with MNIST's four .gz files (default: download them)")
    parser.add_argument("--epochs", type=int, default=60)
    parser.add_argument("-o", "--output", type=Path, default=Path(__file__).with_name("model.onnx"))
    arguments = parser.parse_args()
    if arguments.epochs < 1:
        raise SystolithError(f"--epochs is {arguments.epochs}: give 1 or more")
    check_writable(arguments.output)
    folder = arguments.data or download()
    paths = [folder / name for name in FILES]
    (images, labels), test_set = read(*paths[:2]), read(*paths[2:])
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    export(train(torch.tensor(images), torch.tensor(labels), epochs=arguments.epochs), images, arguments.output)
    report(arguments.output, *test_set)


if __name__ == "__main__":
    try:
        main()
    except SystolithError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
