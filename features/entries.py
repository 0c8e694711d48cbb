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


class Entry(NamedTuple):
    """Some arrays, and notes that JSON can hold."""

    arrays: dict[str, np.ndarray]
    notes: Any = None


def _padded(length: int) -> int:
    return length + -length % 64


def write_entry(file: BinaryIO, key: str, entry: Entry) -> None:
    """Write an entry to an empty file."""
    layout = [(name, array.dtype.str, array.shape) for name, array in entry.arrays.items()]
    header = json.dumps([layout, entry.notes]).encode()
    pieces: list[Any] = [len(header).to_bytes(8), header.ljust(_padded(24 + len(header)) - 24)]
    for array in entry.arrays.values():
        pieces += [np.ascontiguousarray(array).reshape(-1).view(np.uint8), bytes(-array.nbytes % 64)]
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
        checksum.update(data[16:])
        if checksum.digest() != data[:16]:
            raise ValueError("The entry is damaged.")
    at = 24 + int.from_bytes(data[16:24])
    (layout, notes), arrays = json.loads(bytes(data[24:at])), {}
    for name, dtype, shape in layout:
        arrays[name] = np.frombuffer(data, dtype, math.prod(shape), _padded(at)).reshape(shape)
        at = _padded(at) + arrays[name].nbytes
    return Entry(arrays, notes)
