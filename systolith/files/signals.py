"""Sampled signals from arrays, WAV, SigMF and raw I/Q files."""

from __future__ import annotations

import os
import re
import tarfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from systolith.files.arrays import existing_file, read_array
from systolith.hdl.errors import SystolithError
from systolith.sim.beats import Array
from systolith.toolchain.extras import import_extra

MAX_SAMPLES = 1 << 25

_RAW = {"cu8": "u1", "cs8": "i1", "cs16": "<i2", "cf32": "<f4"}
_ARRAYS = (".npy", ".csv", ".tsv", ".txt")
_SIGMF = (".sigmf", ".sigmf-meta", ".sigmf-data")


@dataclass(frozen=True, kw_only=True)
class Signal:
    samples: Array
    """Real or complex, with zero in the middle of the range: one run, or (frames, points)."""
    source: str
    """What was read, in words."""
    bits: int | None = None
    """The width of a fixed-point recording, whose full scale is then `2**(bits - 1)`."""
    literal: bool = False
    """Whether whole numbers stand for themselves, as in an array, and not for a recording's full scale."""
    rate: float | None = None
    centre: float = 0
    """The frequency, in hertz, that was tuned to 0."""


def read_signal(source: Any, label: str, *, format: str, channel: str | None) -> Signal:
    """`source` is an array or a path. `format` names a raw format, or is `auto` to go by the file's suffix."""
    path = existing_file(source) if isinstance(source, str | os.PathLike) else None
    suffix = ".npy" if path is None else path.suffix.lower() if format == "auto" else f".{format}"
    if path is None or suffix in _ARRAYS:
        signal = _array(source, label)
    elif suffix[1:] in _RAW:
        signal = _raw(path, suffix[1:], label)
    elif suffix == ".wav" or suffix in _SIGMF:
        return _one_channel((_wav if suffix == ".wav" else _sigmf)(path, label), label, channel)
    else:
        raise SystolithError(
            f"cannot tell the format of {path}: give .npy, .csv, .wav or SigMF, or use --format {'|'.join(_RAW)}"
        )
    if channel is not None:
        raise SystolithError(f"{label} has no channels to choose from: leave out --channel")
    return signal


def _check_count(count: int, label: str) -> None:
    if count == 0:
        raise SystolithError(f"{label} holds no samples")
    if count > MAX_SAMPLES:
        raise SystolithError(f"{label} has {count} samples, past the limit of {MAX_SAMPLES}: split it")


def _paired(parts: Array) -> Array:
    """(..., 2) real numbers as complex ones."""
    return np.ascontiguousarray(parts, float).view(complex)[..., 0]


def _array(source: Any, label: str) -> Signal:
    array = read_array(source, label)
    if array.dtype.kind not in "iufcb":
        raise SystolithError(f"{label} holds {array.dtype.name} values: give real or complex numbers")
    pairs = array.ndim > 1 and array.shape[-1] == 2 and array.dtype.kind != "c"
    _check_count(array.size >> pairs, label)
    if array.ndim - pairs not in (1, 2):
        raise SystolithError(f"{label} has shape {array.shape}: give one run of samples, or (frames, points)")
    samples = _paired(array) if pairs else array
    return Signal(
        samples=samples.ravel() if samples.shape[-1] == 1 else samples,
        source=array.dtype.name + " I/Q pairs" * pairs,
        literal=True,
    )


def _raw(path: Path, format: str, label: str) -> Signal:
    dtype = np.dtype(_RAW[format])
    count, spare = divmod(path.stat().st_size, 2 * dtype.itemsize)
    if spare:
        raise SystolithError(f"{label} ends in the middle of a {format} sample: check --format, or trim the file")
    _check_count(count, label)
    middle = 127.5 if format == "cu8" else 0
    return Signal(
        samples=_paired(np.fromfile(path, dtype).reshape(-1, 2) - middle),
        source=format + f" less {middle}" * bool(middle),
        bits=None if dtype.kind == "f" else 8 * dtype.itemsize,
    )


def _wav(path: Path, label: str) -> Signal:
    soundfile = import_extra("soundfile", "signals", "reading WAV")
    try:
        with soundfile.SoundFile(path) as file:
            _check_count(file.frames, label)
            samples, subtype, rate = file.read(file.frames, always_2d=True), file.subtype, file.samplerate
    except soundfile.LibsndfileError as error:
        raise SystolithError(f"cannot read {path} as WAV ({error.error_string}): export it again as PCM") from error
    bits = int(pcm[1]) if (pcm := re.fullmatch(r"PCM_\D?(\d+)", subtype)) else None
    return Signal(samples=np.ldexp(samples, (bits or 1) - 1), source=f"WAV {subtype}", bits=bits, rate=rate)


def _sigmf(path: Path, label: str) -> Signal:
    sigmf = import_extra("sigmf", "signals", "reading SigMF")
    try:
        recording = sigmf.fromfile(path)
        _check_count(recording.sample_count, label)
        datatype, captures = recording.get_global_field("core:datatype"), recording.get_captures()
        runs = [recording.read_samples_in_capture(i) for i in range(len(captures))] or [recording.read_samples()]
    except (sigmf.error.SigMFError, tarfile.TarError, ValueError, LookupError, TypeError) as error:
        raise SystolithError(f"cannot read {path} as SigMF ({error}): check it with sigmf_validate") from error
    kind, width = re.findall(r"([fiu])(\d+)", datatype)[0]
    bits, samples = None if kind == "f" else int(width), np.concatenate(runs)
    centres = {capture.get("core:frequency", 0) for capture in captures}
    return Signal(
        samples=samples.reshape(len(samples), -1) * np.float64(2) ** ((bits or 1) - 1),
        source=f"SigMF {datatype}" + " read as float32" * (int(width) > 16 and (kind, width) != ("f", "32")),
        bits=bits,
        rate=recording.get_global_field("core:sample_rate"),
        centre=centres.pop() if len(centres) == 1 else 0,
    )


def _one_channel(signal: Signal, label: str, channel: str | None) -> Signal:
    """From (samples, channels)."""
    count = signal.samples.shape[1]
    choices = [*map(str, range(count)), *["iq"] * (count == 2 and not np.iscomplexobj(signal.samples))]
    chosen = "0" if channel is None and count == 1 else str(channel)
    if chosen not in choices:
        raise SystolithError(f"{label} has {count} channel{'s' * (count > 1)}: use --channel {'|'.join(choices)}")
    samples = _paired(signal.samples) if chosen == "iq" else signal.samples[:, int(chosen)]
    return replace(signal, samples=samples, source=signal.source + f", channel {chosen}" * (count > 1))
