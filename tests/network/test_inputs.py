import gzip
import logging

import numpy as np
import pytest
from PIL import Image

from systolith.network import accuracy, first_tensor, load_network, read_labels
from systolith.network.inputs import read_samples
from tests.network.helpers import refusal
from tests.network.onnx_models import Graph
from tests.network.tflite_models import Model, conv

PIXELS = np.linspace(0, 255, 2 * 8 * 9).astype(np.uint8).reshape(2, 8, 9)


def idx(array, code=0x08):
    return bytes([0, 0, code, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


@pytest.fixture
def taking(tmp_path):
    """A network whose 8x9 input is quantised as given."""

    def network(scale, zero_point, dtype="int8"):
        m = Model((1, 8, 9, 1), scale, zero_point, dtype)
        conv(m, m.input, (1, 8, 9, 2), (1, 1))
        return load_network(m.write(tmp_path / "m.tflite"))

    return network


def test_formats_give_the_same_samples(tmp_path):
    np.save(tmp_path / "a.npy", PIXELS.reshape(2, 72))
    (tmp_path / "plain").write_bytes(idx(PIXELS))
    (tmp_path / "floats.gz").write_bytes(gzip.compress(idx(PIXELS.astype(">f4"), 0x0D)))
    (tmp_path / "folder").mkdir()
    Image.fromarray(PIXELS[0]).convert("RGB").save(tmp_path / "folder/0.bmp")
    Image.fromarray(PIXELS[1].astype(np.uint16) * 257).save(tmp_path / "folder/1.PNG")
    files = [tmp_path / name for name in ("a.npy", "plain", "floats.gz", "folder")]
    for source in (*files, sorted(files[3].iterdir()), PIXELS.tolist()):
        assert np.array_equal(read_samples(source, (1, 8, 9)), PIXELS[:, None]), source


def test_a_picture_is_resized_and_laid_out_as_the_model_wants(tmp_path):
    Image.new("RGB", (40, 30), (10, 20, 30)).save(tmp_path / "a.png")
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    assert read_samples(tmp_path / "a.png", (3, 5, 6))[0, :, 4, 5].tolist() == [10, 20, 30]
    assert read_samples(tmp_path / "a.png", (5, 6, 3))[0, 4, 5].tolist() == [10, 20, 30]
    assert read_samples(tmp_path / "clear.png", (16,)).tolist() == [[255] * 16]
    assert "not a grey or RGB picture" in refusal(read_samples, tmp_path / "a.png", (640,))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.idx", idx(PIXELS)[:-1], "cut short"),
        ("a.gz", gzip.compress(idx(PIXELS))[:-9], "cut short"),
        ("a.gz", gzip.compress(b"text"), "not IDX"),
        ("a.png", b"\x89PNG\r\n", "as a picture"),
        ("a.wav", b"RIFF....WAVE", "an unknown format"),
    ],
    ids=range(5),
)
def test_damaged_inputs(name, content, words, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert words in refusal(read_samples, tmp_path / name, (8, 9))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (np.ones((9, 8)), "shape (9, 8)"),
        (np.ones((0, 8, 9)), "empty"),
        (PIXELS * np.nan, "NaN"),
        (PIXELS * 1j, "complex"),
    ],
)
def test_unusable_arrays(data, words):
    assert words in refusal(read_samples, data, (8, 9))


def test_integers_of_the_models_type_pass_unchanged(taking):
    signed = (PIXELS.astype(int) - 128)[..., None]
    assert np.array_equal(first_tensor(taking(0.3, 40), signed.astype(np.int8)), signed)
    assert np.array_equal(first_tensor(taking(0.3, 40), signed), signed)
    assert np.array_equal(first_tensor(taking(0.3, 40, "uint8"), PIXELS), signed)


@pytest.mark.parametrize(
    ("scale", "zero_point", "said"), [(1, -128, "raw"), (1 / 255, -128, "unit"), (2 / 255, -1, "signed")]
)
def test_pixels_fill_the_range_that_the_model_was_quantised_for(scale, zero_point, said, taking, caplog):
    with caplog.at_level(logging.INFO, "systolith"):
        levels = first_tensor(taking(scale, zero_point), PIXELS)
    assert abs(levels[..., 0] - (PIXELS - 128.0)).max() <= (said == "signed")
    assert f"--pixels {said}" in caplog.text


def test_pixels_are_not_guessed_for_another_range(taking, tmp_path):
    network = taking(0.0127, -95)
    assert "the model takes -0.419 to 2.82" in refusal(first_tensor, network, PIXELS)
    assert first_tensor(network, PIXELS, pixels="unit").max() == round(1 / 0.0127) - 95
    assert "choose auto" in refusal(first_tensor, network, PIXELS, pixels="grey")
    g = Graph((1, 8, 9))
    g.rounded(g.Conv(g.rounded("x", 1 / 127, 0), g.quantised_weights(1, 1, 1, 1)), 0.1, 0)
    assert "choose --pixels" in refusal(first_tensor, load_network(g.write(tmp_path / "symmetric.onnx")), PIXELS)


def test_halves_round_as_the_format_does(taking, tmp_path):
    g, halves = Graph((1, 8, 9)), np.resize([0.25, 0.75, -0.25], (8, 9))
    g.rounded(g.Conv(g.rounded("x", 0.5, 0), g.quantised_weights(1, 1, 1, 1)), 0.1, 0)
    assert first_tensor(load_network(g.write(tmp_path / "m.onnx")), halves).ravel()[:3].tolist() == [0, 2, 0]
    assert first_tensor(taking(0.5, 0), halves).ravel()[:3].tolist() == [1, 2, -1]


def test_clipping_is_never_silent(taking, caplog):
    network, digit = taking(1 / 255, -128), np.zeros((8, 9))
    digit[3, 2:7] = 200
    assert "most of it would be clipped" in refusal(first_tensor, network, digit)
    first_tensor(network, PIXELS / 255)
    assert not caplog.text
    first_tensor(network, PIXELS / 250)
    assert "2 of its 144 values were clipped" in caplog.text
    first_tensor(taking(1, -128), PIXELS / 255)
    assert "only a few of the 256 levels" in caplog.text


def test_labels_and_accuracy(tmp_path):
    (tmp_path / "labels").write_bytes(idx(np.uint8([2, 0, 1, 1])))
    for source in (tmp_path / "labels", np.eye(3)[[2, 0, 1, 1]]):
        assert accuracy(np.eye(3)[[2, 0, 1, 0]], read_labels(source, 4)) == 0.75
    assert "4 values for 5 samples" in refusal(read_labels, tmp_path / "labels", 5)
    assert "from 0 to 2" in refusal(accuracy, np.eye(3), np.array([1, 2, 3]))
