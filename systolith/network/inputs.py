"""Reading samples and labels: .npy, IDX (gzipped or not), tables, pictures and folders of pictures."""

from __future__ import annotations

import gzip
import math
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from systolith.files.arrays import check_integers, existing_file, label_of, read_array
from systolith.hdl.errors import SystolithError
from systolith.sim.beats import Array
from systolith.toolchain.extras import needs_extra
from systolith.toolchain.progress import log

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".pbm")


def _read_idx(path: Path) -> Array:
    content = path.read_bytes()
    try:
        content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
        if content[:2] != b"\0\0":
            raise SystolithError(f"{path} is gzipped, but not IDX: unpack it first")
        dtype, rank = np.dtype(_IDX_TYPES[content[2]]), content[3]
        shape = np.frombuffer(content, ">u4", rank, offset=4).tolist()
        return np.frombuffer(content, dtype, offset=4 + 4 * rank).reshape(shape).astype(dtype.newbyteorder("="))
    except (EOFError, gzip.BadGzipFile, zlib.error, LookupError, ValueError) as error:
        raise SystolithError(f"{path} is cut short, or is not an IDX file: copy it again") from error


def _read_numbers(source: Any, role: str) -> Array:
    if isinstance(source, str | os.PathLike):
        path = existing_file(source)
        with path.open("rb") as file:
            if file.read(2) in (b"\x1f\x8b", b"\0\0"):
                return _read_idx(path)
    return read_array(source, role)


def _picture_files(source: Any) -> list[Path]:
    names = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(name, str | os.PathLike) for name in names):
        return []
    paths = [Path(name) for name in names]
    if len(paths) == 1 and paths[0].is_dir():
        found = sorted(path for path in paths[0].iterdir() if path.suffix.lower() in _PICTURES)
        if not found:
            raise SystolithError(f"the folder {paths[0]} holds no pictures: name a file, or a folder of pictures")
        return found
    return paths if len(paths) > 1 or any(path.suffix.lower() in _PICTURES for path in paths) else []


def _picture_shape(shape: tuple[int, ...]) -> tuple[int, int, int]:
    """The height, width and colours of the picture that a model's input is."""
    match [length for length in shape if length > 1]:
        case [height, width, 3] | [3, height, width]:
            return height, width, 3
        case [height, width]:
            return height, width, 1
        case [size] if math.isqrt(size) ** 2 == size:
            return math.isqrt(size), math.isqrt(size), 1
    raise SystolithError(f"the model's input, {shape}, is not a grey or RGB picture: give a .npy file")


def _read_pictures(paths: list[Path], shape: tuple[int, ...]) -> Array:
    with needs_extra("models", "reading pictures"):
        from PIL import Image, ImageOps

    height, width, colours = _picture_shape(shape)
    pictures, resized = [], 0
    for path in map(existing_file, paths):
        try:
            with Image.open(path) as opened:
                picture = ImageOps.exif_transpose(opened)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise SystolithError(f"cannot read {path} as a picture: save it again, as PNG or JPEG") from error
        if picture.mode == "F":
            raise SystolithError(f"{path} has floating-point pixels, whose range is unknown: give a .npy file")
        if picture.mode.startswith("I"):  # 16 bits, which Pillow would clip to 8
            picture = Image.fromarray(np.rint(np.asarray(picture) / 257).clip(0, 255).astype(np.uint8))
        on_white = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
        resized += picture.size != (width, height)
        pictures.append(np.asarray(on_white.convert("RGB" if colours == 3 else "L").resize((width, height))))
    if resized:
        log.info("resized %d of %d pictures to %dx%d", resized, len(paths), width, height)
    return np.stack(pictures)


def _arranged(data: Array, shape: tuple[int, ...], label: str) -> Array:
    """Axes of length 1 may come and go, either side may be flat, and channels may be first or last."""
    wanted, size = [length for length in shape if length > 1], math.prod(shape)
    for batch in (data, data[None]) if data.ndim else (data[None],):
        given = [length for length in batch.shape[1:] if length > 1]
        if given == wanted or (math.prod(given) == size and 1 in (len(given), len(wanted))):
            return batch.reshape(-1, *shape)
        for start, end, where in ((3, 1, "first"), (1, 3, "last")) if len(given) == 3 else ():
            moved = np.moveaxis(batch.reshape(-1, *given), start, end)
            if list(moved.shape[1:]) == wanted:
                log.info("%s: moved the channels %s, where the model has them", label, where)
                return moved.reshape(-1, *shape)
    raise SystolithError(f"{label} has the shape {data.shape}: give one sample of {shape}, or a batch of them")


def read_samples(source: Any, shape: tuple[int, ...], role: str = "the input") -> Array:
    """A batch, (N, *shape), in the type that it came in. Pictures are uint8."""
    label, pictures = label_of(source, role), _picture_files(source)
    data = _read_pictures(pictures, shape) if pictures else _read_numbers(source, role)
    if data.size == 0:
        raise SystolithError(f"{label} is empty: its shape is {data.shape}")
    if data.dtype.kind not in "iuf":
        raise SystolithError(f"{label} holds {data.dtype.name} values: give integers or floats")
    if not np.isfinite(data).all():
        raise SystolithError(f"{label} holds NaN or infinity: give finite numbers")
    return _arranged(data, shape, label)


def read_labels(source: Any, count: int) -> Array:
    """One class number for each of `count` samples. One-hot rows are taken too."""
    label, data = label_of(source, "the labels"), _read_numbers(source, "the labels")
    check_integers(data, label)
    if data.ndim == 2 and data.size > count == len(data) and np.isin(data, (0, 1)).all() and (data.sum(1) == 1).all():
        data = data.argmax(1)
    if data.size != count:
        raise SystolithError(f"{label} has {data.size} values for {count} samples: give one for each")
    return data.ravel().astype(np.int64)
