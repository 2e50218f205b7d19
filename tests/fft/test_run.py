"""`run fft`: how files become integers, what is reported and drawn, and what is refused."""

import sys
from pathlib import Path

import numpy as np
import pytest
import sigmf
import soundfile

import systolith
from systolith.files import signals
from systolith.files.spectra import Spectra

RNG = np.random.default_rng(0)
PARTS = RNG.integers(-20000, 20000, (40, 2))
BYTES = RNG.integers(40, 216, (40, 2)).astype(np.uint8)
SAMPLES = PARTS @ [1, 1j]


@pytest.fixture
def files(cli):
    np.save("complex.npy", SAMPLES)
    np.save("float.npy", SAMPLES / 2**20)
    np.savetxt("pairs.csv", PARTS, fmt="%d", delimiter=",", header="I,Q", comments="")
    BYTES.tofile("x.cu8")
    for name in ("x.cs16", "x.bin", "x.sigmf-data"):
        PARTS.astype("<i2").tofile(name)
    (PARTS / 32768).astype("<f4").tofile("x.cf32")
    np.sign(PARTS).astype("<f4").tofile("qpsk.cf32")
    soundfile.write("mono.wav", PARTS[:, 0].astype(np.int16), 8000)
    soundfile.write("deep.wav", PARTS[:, 0] / 32768, 8000, "PCM_24")
    soundfile.write("stereo.wav", PARTS.astype(np.int16), 8000)
    recording = sigmf.SigMFFile(data_file="x.sigmf-data", global_info={"core:datatype": "ci16_le"})
    recording.add_capture(0, {"core:frequency": 1e8})
    recording.add_capture(24, {"core:frequency": 1e8})
    recording.tofile("x.sigmf-meta")
    return cli


@pytest.mark.parametrize(
    "source, integers, note",
    [
        ("complex.npy", SAMPLES, "complex128, unchanged"),
        ("float.npy", SAMPLES, "times 1048576, exact"),
        ("complex.npy --gain 0.25", np.rint(SAMPLES / 4), "times 0.25, rounded"),
        ("pairs.csv", SAMPLES, "I/Q pairs"),
        ("x.cu8", (BYTES - 127.5) @ [256, 256j], "cu8 less 127.5, times 256, exact"),
        ("x.cs16", SAMPLES, "cs16, unchanged"),
        ("x.bin --format cs16", SAMPLES, "cs16, unchanged"),
        ("x.cf32", SAMPLES, "cf32, times 32768, exact"),
        ("qpsk.cf32", np.sign(PARTS) @ [16384, 16384j], "cf32, times 16384, exact"),
        ("mono.wav", PARTS[:, 0], "WAV PCM_16, unchanged"),
        ("deep.wav", PARTS[:, 0], "WAV PCM_24, times 0.00390625"),
        ("stereo.wav --channel 1", PARTS[:, 1], "channel 1"),
        ("stereo.wav --channel iq", SAMPLES, "channel iq"),
        ("x.sigmf-meta", SAMPLES, "SigMF ci16_le, unchanged"),
    ],
)
def test_each_format_gives_its_samples_and_keeps_its_tail(files, source, integers, note):
    report = files(f"run fft {source} --points 16 --on model -o y.npy --json").json
    assert note in report["samples"] and (report["frames"], report["zeros_added"]) == (3, 8)
    assert np.abs(np.load("y.npy") - np.fft.fft(np.pad(integers, (0, 8)).reshape(3, 16)) / 16).max() < 1.5
    assert report["sqnr_db"] > 60


@pytest.mark.parametrize("name, dtype, low, high", [("x.cu8", "u1", 0, 255), ("x.cf32", "<f4", -0.999, 0.999)])
def test_converted_samples_cannot_saturate(cli, name, dtype, low, high):
    corners = np.exp(2j * np.pi * (np.arange(16) + 0.5) / 16).view(float)
    np.where(corners < 0, low, high).astype(dtype).tofile(name)
    report = cli(f"run fft {name} --points 16 --on model --json").json
    assert report["overflow_frames"] == 0 and report["max_error_lsb"] < 1.5
    assert cli(f"run fft {name} --points 16 --on model --json --gain", 2 * report["gain"]).json["overflow_frames"] == 1


def test_frames_give_the_points_and_choose_their_direction(cli):
    frames = SAMPLES.reshape(5, 8)
    bins = systolith.run("fft", frames, on="model", switchable=True, directions="fi", output="y.csv")
    assert np.abs(bins[::2] - np.fft.fft(frames[::2]) / 8).max() < 1
    assert np.abs(bins[1::2] - np.fft.ifft(frames[1::2])).max() < 1
    assert np.array_equal(np.loadtxt("y.csv", int, delimiter=",") @ [1, 1j], bins.ravel())


@pytest.mark.parametrize("view", ["spectrum", "spectrogram"])
def test_a_tone_is_drawn_at_its_frequency(cli, view, monkeypatch):
    drawn, draw = [], getattr(Spectra, f"_{view}")
    monkeypatch.setattr(Spectra, f"_{view}", lambda self, figure: drawn.append(figure) or draw(self, figure))
    np.save("tone.npy", 0.5 * np.exp(-2j * np.pi * 3 * np.arange(64) / 16))
    cli(f"run fft tone.npy --points 16 --order reversed --on model --rate 160 --view {view} --plot p.png")
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    axes = drawn[0].axes[0]
    if view == "spectrum":
        hertz, power = axes.lines[1].get_data()
    else:
        hertz, power = np.linspace(*axes.images[0].get_extent()[2:], 33)[1::2], axes.images[0].get_array()[:, 0]
    assert hertz[np.argmax(power)] == pytest.approx(-30)


@pytest.mark.parametrize(
    "source, words",
    [
        ("complex.npy --bits 12", ["outside int12", "--bits 16", "--gain 0.0625"]),
        ("float.npy --gain 1e308", ["outside int16", "--gain"]),
        ("float.npy --gain 0", ["--gain", "positive"]),
        ("nan.npy", ["sample 1", "nan"]),
        ("frames.npy", ["frames of 10", "flatten"]),
        ("cube.npy", ["shape (2, 4, 5)"]),
        ("x.bin", ["--format cu8"]),
        ("odd.cs16", ["middle of a cs16 sample"]),
        ("empty.cu8", ["no samples"]),
        ("huge.cu8", ["past the limit"]),
        ("stereo.wav", ["2 channels", "--channel 0|1|iq"]),
        ("x.cu8 --channel 0", ["no channels"]),
        ("bad.wav", ["cannot read", "WAV"]),
        ("bad.sigmf-meta", ["cannot read", "SigMF"]),
        ("bad.sigmf", ["cannot read", "SigMF"]),
        ("x.cu8 --directions fi", ["--switchable"]),
        ("x.cu8 --plot p.bmp", [".png"]),
    ],
)
def test_bad_input_is_refused_and_the_output_kept(files, source, words):
    np.save("nan.npy", [0, np.nan])
    np.save("frames.npy", SAMPLES.reshape(4, 10))
    np.save("cube.npy", SAMPLES.reshape(2, 4, 5))
    for name in ("odd.cs16", "bad.wav", "bad.sigmf-meta", "bad.sigmf", "y.npy"):
        Path(name).write_text("hello")
    Path("empty.cu8").touch()
    with Path("huge.cu8").open("wb") as file:
        file.truncate(2 * signals.MAX_SAMPLES + 2)
    files(f"run fft {source} --on model -o y.npy").refused(*words)
    assert Path("y.npy").read_text() == "hello"


@pytest.mark.parametrize(
    "module, source, extra",
    [
        ("soundfile", "mono.wav", "signals"),
        ("sigmf", "x.sigmf-meta", "signals"),
        ("matplotlib.figure", "x.cu8", "plot"),
    ],
)
def test_a_missing_library_names_its_extra(files, monkeypatch, module, source, extra):
    monkeypatch.setitem(sys.modules, module, None)
    files(f"run fft {source} --plot p.png").refused(f"systolith[{extra}]")
