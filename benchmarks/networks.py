"""Networks on the engine's RTL: exactness, accuracy, and cycles for a batch of one."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import systolith
from benchmarks.measure import DATA, show
from systolith.boards.devices import find_device
from systolith.network.inputs import read_samples
from systolith.verbs.build import params_on

_EXAMPLE = Path(__file__).parents[1] / "examples" / "mnist" / "model.onnx"
_IMAGES, _LABELS = (DATA / "mnist" / f"t10k-{part}-ubyte.gz" for part in ("images-idx3", "labels-idx1"))

# What each model was trained on, as a gain and an offset on pixels from 0 to 255.
_ONNX = {"mnist-8": (1, 0), "mnist-12-int8": (1, 0), "lenet_fyh620": (1 / 255 / 0.3081, -0.1307 / 0.3081)}


def _against_tflite_micro(path: Path, **engine: Any) -> list[object]:
    vectors = np.load(path.with_suffix(".vectors.npz"))
    outputs = systolith.infer(path, vectors["inputs"], **engine)
    wrong = np.count_nonzero(outputs.ravel() != vectors["outputs"].ravel())
    return [path.stem, len(outputs), wrong, f"{outputs.report['cycles_per_inference']:,.0f}"]


def _on_the_icebreaker() -> Iterator[list[object]]:
    engine, path = params_on(find_device("ice40-up5k"), "engine", {}), DATA / "tflite" / "kws_ref_model.tflite"
    yield _against_tflite_micro(path, **engine.changed())
    images = read_samples(_IMAGES, (1, 28, 28))[:100] / 255
    report = systolith.infer(_EXAMPLE, images, **engine.changed()).report
    yield ["The MNIST example", len(images), "", f"{report['cycles_per_inference']:,.0f}"]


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
    header = ["Model", "Inputs", "Bytes unlike TFLite Micro's", "Cycles"]
    show("Networks: TFLite models", header, map(_against_tflite_micro, sorted((DATA / "tflite").glob("*.tflite"))))
    show("Networks: the iCEBreaker's engine", header, _on_the_icebreaker())
    show("Networks: MNIST", ["Model", "Accuracy on 10,000 images", "Cycles", "Without zero skipping"], _mnist())
