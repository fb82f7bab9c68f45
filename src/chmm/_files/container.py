"""The bytes of a file: a prefix, a description in JSON, arrays, and a checksum."""

import hashlib
import json
import math
import os
import stat
import struct
from typing import Any

import numpy as np

from chmm import _checks
from chmm._files.atomic import replace_with
from chmm._files.values import field
from chmm._typing import Array

MAGIC = b"\x89CHMM\r\n\x1a"
VERSION = 1
PREFIX = struct.Struct("<8sQQQ")  # the magic, the version, and the bytes of JSON and of arrays
DIGEST_SIZE = 32
TYPES = {"float64": "<f8", "int64": "<i8"}


class Arrays:
    """A file's arrays, which its description refers to by number."""

    def __init__(self, arrays: list[Array] | None = None) -> None:
        self.held = dict(enumerate(arrays or []))

    def add(self, array: Array) -> int:
        kind = TYPES["float64" if array.dtype.kind == "f" else "int64"]
        self.held[len(self.held)] = np.asarray(array, dtype=kind, order="C")
        return len(self.held) - 1

    def take(self, number: Any) -> Array:
        """Each can be taken once, so that a small file cannot describe a huge model."""
        if type(number) is not int or number not in self.held:
            raise ValueError(f"array {number!r:.40} is absent, or is used twice")
        return self.held.pop(number)


def write(path: str, model: dict[str, Any], arrays: Arrays) -> None:
    table = [{"type": array.dtype.name, "shape": array.shape} for array in arrays.held.values()]
    text = json.dumps({"model": model, "arrays": table}, ensure_ascii=False, allow_nan=False)
    header = text.encode("utf-8", "surrogatepass")
    header += b" " * (-len(header) % 8)
    data = [array.reshape(-1).view(np.uint8).data for array in arrays.held.values()]
    parts: list[Any] = [
        PREFIX.pack(MAGIC, VERSION, len(header), sum(map(len, data))),
        header,
        *data,
    ]
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    replace_with(path, [*parts, digest.digest()])


def read(path: str) -> tuple[dict[str, Any], Arrays]:
    # Opening a pipe would wait for a writer.
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise ValueError("it is not a regular file")
    with open(path, "rb") as file:
        prefix = file.read(PREFIX.size)
        n_header, n_data = _sizes(prefix, os.fstat(file.fileno()).st_size)
        header = file.read(n_header)
        if not header.startswith(b"{"):
            raise ValueError("it is damaged: it has no description")
        data, expected = file.read(n_data), file.read(DIGEST_SIZE)
    digest = hashlib.sha256(prefix + header)
    digest.update(data)
    if digest.digest() != expected:
        raise ValueError("it is damaged: its checksum does not match")
    document = json.loads(header.decode("utf-8", "surrogatepass"))
    return field(document, "model", dict), Arrays(_arrays(field(document, "arrays", list), data))


def _sizes(prefix: bytes, actual: int) -> tuple[int, int]:
    if not prefix or not MAGIC.startswith(prefix[: len(MAGIC)]):
        raise ValueError("it is not a saved chmm model" if prefix else "it is empty")
    if len(prefix) < PREFIX.size:
        raise ValueError(f"it is truncated, at {len(prefix)} bytes")
    _, version, n_header, n_data = PREFIX.unpack(prefix)
    if version > VERSION:
        raise ValueError(
            f"it has format version {version}, but this release reads up to {VERSION}; upgrade chmm"
        )
    if version < 1:
        raise ValueError("it is damaged: there is no format version 0")
    if (stated := PREFIX.size + n_header + n_data + DIGEST_SIZE) != actual:
        fault = "truncated or damaged" if actual < stated else "damaged"
        raise ValueError(f"it is {fault}: it has {actual:,} bytes, but should have {stated:,}")
    if 2 * actual > _checks.physical_memory():
        raise ValueError(f"it has {actual:,} bytes, which is too large for this machine's memory")
    return n_header, n_data


def _arrays(table: list[Any], data: bytes) -> list[Array]:
    arrays, offset = [], 0
    for entry in table:
        kind, shape = field(entry, "type", str), field(entry, "shape", list)
        whole = all(type(size) is int and 0 <= size <= len(data) for size in shape)
        if kind not in TYPES or len(shape) > 8 or not whole:
            raise ValueError(f"it describes an impossible array: {entry!r:.80}")
        count = math.prod(shape)
        if offset + 8 * count > len(data):
            raise ValueError(f"its data is too short for an array of shape {shape}")
        arrays.append(np.frombuffer(data, TYPES[kind], count, offset).reshape(shape))
        offset += 8 * count
    if offset != len(data):
        raise ValueError("it has data that belongs to no array")
    return arrays
