"""Look at a PNG file's chunks, without decoding any."""

import struct

SIGNATURE = b"\x89PNG\r\n\x1a\n"
END = b"IEND\xaeB`\x82"
# Places in the file, whose header is always its first chunk.
SIZE = 16
DEPTH = 24  # the colour type follows
SECOND_CHUNK = 33
FRAME = 12  # a chunk's length, name and checksum
PLAIN_CHUNKS = (b"IDAT", b"pHYs", b"tIME")
TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")


def size(data: bytes) -> tuple[int, int]:
    """The width and the height."""
    return struct.unpack_from(">II", data, SIZE)


def is_plain(data: bytes) -> bool:
    """Whole, 8-bit grey or RGB, and nothing but pixels."""
    is_whole = data.startswith(SIGNATURE) and data.endswith(END)
    if not is_whole or data[DEPTH : DEPTH + 2] not in (b"\x08\0", b"\x08\2"):
        return False
    at = SECOND_CHUNK
    while data[at + 4 : at + 8] in PLAIN_CHUNKS:
        at += FRAME + int.from_bytes(data[at : at + 4])
    return at == len(data) - FRAME


def is_deep(data: bytes) -> bool:
    """Whether it has 16 bits."""
    return data[DEPTH] == 16


def without_text(data: bytes) -> bytes:
    """The same file, less its notes."""
    kept = [data[:SECOND_CHUNK]]
    at = SECOND_CHUNK
    while at < len(data):
        chunk = data[at : at + FRAME + int.from_bytes(data[at : at + 4])]
        if chunk[4:8] not in TEXT_CHUNKS:
            kept.append(chunk)
        at += len(chunk)
    return b"".join(kept)
