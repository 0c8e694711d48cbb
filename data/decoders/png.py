"""Look at a PNG file's chunks, without decoding any."""

import struct
from collections.abc import Iterator

SIGNATURE = b"\x89PNG\r\n\x1a\n"
END = b"IEND\xaeB`\x82"
# Places in the file, whose header is always its first chunk.
SIZE = 16
DEPTH = 24  # the colour type follows
FRAME = 12  # a chunk's length, name and checksum
PLAIN_CHUNKS = (b"IHDR", b"IDAT", b"pHYs", b"tIME", b"IEND")
TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")


def _chunks(data: bytes) -> Iterator[tuple[bytes, slice]]:
    """Each chunk's name and place."""
    start = len(SIGNATURE)
    while start < len(data):
        stop = start + FRAME + int.from_bytes(data[start : start + 4])
        yield data[start + 4 : start + 8], slice(start, stop)
        start = stop


def size(data: bytes) -> tuple[int, int]:
    """The width and the height."""
    return struct.unpack_from(">II", data, SIZE)


def is_plain(data: bytes) -> bool:
    """Whole, 8-bit grey or RGB, and nothing but pixels."""
    is_whole = data.startswith(SIGNATURE) and data.endswith(END)
    if not is_whole or data[DEPTH : DEPTH + 2] not in (b"\x08\0", b"\x08\2"):
        return False
    return all(name in PLAIN_CHUNKS and place.stop <= len(data) for name, place in _chunks(data))


def is_deep(data: bytes) -> bool:
    """Whether it has 16 bits."""
    return data[DEPTH] == 16


def without_text(data: bytes) -> bytes:
    """The same file, less its notes."""
    return SIGNATURE + b"".join(data[place] for name, place in _chunks(data) if name not in TEXT_CHUNKS)
