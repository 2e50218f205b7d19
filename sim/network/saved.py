"""A network as the bytes of an .npz file: its arrays, and one JSON document that describes the rest. No pickle."""

from __future__ import annotations

import dataclasses
import io
import json
import tokenize
import types
import typing
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from systolith.hdl.errors import SystolithError
from systolith.sim.beats import Array
from systolith.sim.network.arithmetic import INT32_MAX
from systolith.sim.network.check import check_network
from systolith.sim.network.graph import Network

FORMAT, VERSION = "systolith-network", 1

MAX_UNPACKED_BYTES = 1 << 30

_DOCUMENT = "network.json"


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        key = f"array{len(arrays)}"
        arrays[key] = value
        return key
    if dataclasses.is_dataclass(value):
        return {"kind": type(value).__name__} | _encode(vars(value), arrays)
    if isinstance(value, dict):
        return {key: _encode(item, arrays) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_encode(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(kind: Any, value: Any, arrays: Mapping[str, Array]) -> Any:
    """Builds only what the dataclasses' annotations ask for, so a file chooses no type of its own."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if kind == Array:
        return np.asarray(arrays[value])
    if origin is types.UnionType:
        if type(None) in parts:
            return None if value is None else _decode(parts[0], value, arrays)
        return _decode({part.__name__: part for part in parts}[value["kind"]], value, arrays)
    if origin is tuple:
        parts = parts[:1] * len(value) if parts[-1] is ... else parts
        return tuple(_decode(part, item, arrays) for part, item in zip(parts, value, strict=True))
    if origin is dict:
        return {key: _decode(parts[1], value[key], arrays) for key in value}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{name: _decode(hint, value[name], arrays) for name, hint in typing.get_type_hints(kind).items()})
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise TypeError(f"{value!r} is not {kind}")
    if type(value) is int and not -INT32_MAX <= value <= INT32_MAX:
        raise OverflowError(value)
    return value


def network_bytes(network: Network) -> bytes:
    """The same network always gives the same bytes."""
    arrays: dict[str, Any] = {}
    document = {"format": FORMAT, "version": VERSION, "network": _encode(network, arrays)}
    content = io.BytesIO()
    arrays[_DOCUMENT] = np.frombuffer(json.dumps(document).encode(), np.uint8)
    np.savez_compressed(content, **arrays)
    return content.getvalue()


def network_from_bytes(content: bytes, label: str) -> Network:
    """`label` is what to call the file in a message."""
    try:
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if size > MAX_UNPACKED_BYTES:
            raise SystolithError(f"it unpacks to {size:,} bytes, past the limit of {MAX_UNPACKED_BYTES:,}")
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as arrays:
            document = json.loads(arrays[_DOCUMENT].tobytes()) if _DOCUMENT in arrays else {"format": None}
            if document["format"] != FORMAT:
                raise SystolithError("it is an archive of something else")
            if document["version"] != VERSION:
                raise SystolithError(f"it is in version {document['version']!r} of the format, not {VERSION}")
            network: Network = _decode(Network, document["network"], arrays)
        check_network(network)
        return network
    except SystolithError as error:
        cause = str(error)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError):
        cause = "it is cut short or damaged"
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, SyntaxError, tokenize.TokenError):
        cause = "its description is incomplete or damaged"
    raise SystolithError(f"cannot load {label} as a saved network ({cause}): compile the .tflite or .onnx model again")
