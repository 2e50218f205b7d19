"""Networks on the default engine's RTL: exactness, accuracy, and cycles for a batch of one."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import systolith
from benchmarks.measure import DATA, show
from systolith.network.inputs import read_samples

_EXAMPLE = Path(__file__).parents[1] / "examples" / "mnist" / "model.onnx"
_IMAGES, _LABELS = (DATA / "mnist" / f"t10k-{part}-ubyte.gz" for part in ("images-idx3", "labels-idx1"))

# What each model was trained on, as a gain and an offset on pixels from 0 to 255.
_ONNX = {"mnist-8": (1, 0), "mnist-12-int8": (1, 0), "lenet_fyh620": (1 / 255 / 0.3081, -0.1307 / 0.3081)}


def _tflite() -> Iterator[list[object]]:
    for path in sorted((DATA / "tflite").glob("*.tflite")):
        vectors = np.load(path.with_suffix(".vectors.npz"))
        outputs = systolith.infer(path, vectors["inputs"])
        wrong = np.count_nonzero(outputs.ravel() != vectors["outputs"].ravel())
        yield [path.stem, len(outputs), wrong, f"{outputs.report['cycles_per_inference']:,.0f}"]


def _mnist() -> Iterator[list[object]]:
    images = read_samples(_IMAGES, (1, 28, 28)).astype(np.float32)
    training = read_samples(DATA / "mnist" / "train-images-idx3-ubyte.gz", (1, 28, 28))[:1000].astype(np.float32)
    accuracy = systolith.infer(_EXAMPLE, images / 255, labels=_LABELS).report["accuracy"]
    runs = (systolith.infer(_EXAMPLE, images[:100] / 255, zero_skip=on).report for on in (True, False))
    yield ["The example", f"{accuracy:.2%} (RTL)", *(f"{run['cycles_per_inference']:,.0f}" for run in runs)]
    for name, (gain, offset) in _ONNX.items():
        path, x, calibrate = DATA / "onnx" / f"{name}.onnx", images * gain + offset, training * gain + offset
        accuracy = systolith.infer(path, x, calibrate=calibrate, labels=_LABELS, on="model").report["accuracy"]
        runs = (systolith.infer(path, x[:10], calibrate=calibrate, zero_skip=on).report for on in (True, False))
        yield [name, f"{accuracy:.2%} (golden model)", *(f"{run['cycles_per_inference']:,.0f}" for run in runs)]


def main() -> None:
    if not DATA.exists():
        print(f"Networks: left out, because there is no {DATA}")
        return
    show("Networks: TFLite models", ["Model", "Inputs", "Bytes unlike TFLite Micro's", "Cycles"], _tflite())
    show("Networks: MNIST", ["Model", "Accuracy on 10,000 images", "Cycles", "Without zero skipping"], _mnist())
