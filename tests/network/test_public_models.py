"""Models and data that other people made, and the example's model."""

from pathlib import Path

import numpy as np
import pytest

from benchmarks.measure import DATA
from systolith.network import accuracy, first_tensor, load_network, read_labels
from systolith.network.inputs import read_samples
from systolith.sim.network.model import run_tensors
from tests.network.helpers import infer, needs_data
from tests.network.onnx_models import runtime

EXAMPLE = Path(__file__).parents[2] / "examples" / "mnist" / "model.onnx"
TFLITE = ("ad01_int8", "hello_world_int8", "kws_ref_model", "pretrainedResnet_quant", "vww_96_int8")


@pytest.fixture(scope="module")
def mnist():
    """Calibration images from the training set, then the test set's images and labels."""
    training, test = (
        read_samples(DATA / f"mnist/{part}-images-idx3-ubyte.gz", (1, 28, 28)) for part in ("train", "t10k")
    )
    return training[:500], test, read_labels(DATA / "mnist/t10k-labels-idx1-ubyte.gz", len(test))


@needs_data
@pytest.mark.parametrize("model", [*(f"tflite/{name}.tflite" for name in TFLITE), "onnx/kws_ref_model.onnx"])
def test_every_byte_equals_tflite_micros(model):
    vectors = np.load(DATA / "tflite" / f"{Path(model).stem}.vectors.npz")
    np.testing.assert_array_equal(infer(load_network(DATA / model), vectors["inputs"]), vectors["outputs"], strict=True)


@needs_data
@pytest.mark.parametrize(
    ("name", "mean", "deviation"), [("mnist-8", 0, 1), ("mnist-12-int8", 0, 1), ("lenet_fyh620", 33.33, 78.57)]
)
def test_mnist_accuracy_is_onnx_runtimes(name, mean, deviation, mnist):
    (*pixels, labels), path = mnist, DATA / "onnx" / f"{name}.onnx"
    calibration, images = ((x.astype(np.float32) - mean) / deviation for x in pixels)
    ours = accuracy(infer(load_network(path, calibration), images), labels)
    assert ours > 0.97 and abs(ours - accuracy(runtime(path, images), labels)) <= 0.003


@needs_data
def test_float_resnet_classifies_as_onnx_runtime_does():
    path = DATA / "onnx/pretrainedResnet.onnx"
    x = np.load(DATA / "tflite/pretrainedResnet_quant.vectors.npz")["inputs"].transpose(0, 3, 1, 2) + np.float32(128)
    network = load_network(path, x)
    assert len(network.layers) == 14
    assert accuracy(infer(network, x), runtime(path, x).argmax(1)) >= 0.85


def test_the_example_is_the_papers_network():
    network = load_network(EXAMPLE)
    shapes = [tensor.shape for tensor in network.tensors.values()]
    assert shapes == [
        (28, 28, 1),
        (24, 24, 8),
        (12, 12, 8),
        (8, 8, 16),
        (4, 4, 16),
        (1, 1, 128),
        (1, 1, 64),
        (1, 1, 10),
    ]
    assert (network.input.dtype, network.input.shape) == ("float32", (1, 28, 28))


@needs_data
def test_the_example_is_accurate_and_sparse(mnist):
    network, (_, images, labels) = load_network(EXAMPLE), mnist
    tensors = run_tensors(network, first_tensor(network, images), ["pool2", "dense1", "dense3"])
    assert accuracy(tensors.pop("dense3"), labels) >= 0.99
    assert all(np.mean(x == network.tensors[name].zero_point) >= 0.85 for name, x in tensors.items())
