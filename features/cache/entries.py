"""The files of the cache: checksummed arrays that are read by mapping them into memory. Nothing is ever unpickled.

An entry is a 16-byte checksum, the length of a header in 8 bytes, the header in JSON, and the arrays, each padded
to 64 bytes. The checksum covers the entry's key and all that follows it.
"""

import json
import math
import mmap
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import xxhash

CHECKSUM_BYTES = 16
LENGTH_BYTES = 8
HEADER_START = CHECKSUM_BYTES + LENGTH_BYTES
ALIGNMENT = 64  # a cache line, and the widest vector register


class Entry(NamedTuple):
    """Some arrays, and notes that JSON can hold."""

    arrays: dict[str, np.ndarray]
    notes: Any = None


def _padded(length: int) -> int:
    return length + -length % ALIGNMENT


def write_entry(file: BinaryIO, key: str, entry: Entry) -> None:
    """Write an entry to an empty file."""
    layout = [(name, array.dtype.str, array.shape) for name, array in entry.arrays.items()]
    header = json.dumps([layout, entry.notes]).encode()
    pieces: list[Any] = [
        len(header).to_bytes(LENGTH_BYTES),
        header.ljust(_padded(HEADER_START + len(header)) - HEADER_START),
    ]
    for array in entry.arrays.values():
        pieces += [np.ascontiguousarray(array).reshape(-1).view(np.uint8), bytes(-array.nbytes % ALIGNMENT)]
    checksum = xxhash.xxh3_128(key.encode())
    for piece in pieces:
        checksum.update(piece)
    file.writelines([checksum.digest(), *pieces])
    file.flush()


def map_entry(file: BinaryIO, key: str | None) -> Entry:
    """Map an entry. Given its key, raise a ValueError unless it is whole and is that key's."""
    data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    if key is not None:
        checksum = xxhash.xxh3_128(key.encode())
        checksum.update(data[CHECKSUM_BYTES:])
        if checksum.digest() != data[:CHECKSUM_BYTES]:
            raise ValueError("The entry is damaged.")
    at = HEADER_START + int.from_bytes(data[CHECKSUM_BYTES:HEADER_START])
    layout, notes = json.loads(bytes(data[HEADER_START:at]))
    arrays = {}
    for name, dtype, shape in layout:
        arrays[name] = np.frombuffer(data, dtype, math.prod(shape), _padded(at)).reshape(shape)
        at = _padded(at) + arrays[name].nbytes
    return Entry(arrays, notes)
