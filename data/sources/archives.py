"""Unpack a zip or tar archive into a scratch folder. Only plain files are made, so nothing can lead out of it."""

import lzma
import os
import shutil
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath
from typing import IO

from ..support import scratch
from ..support.errors import DataError, listing
from ..support.progress import log, status
from ..support.sizes import format_size
from .walk import DEEPEST

ENDINGS = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz", ".tar.zst", ".tzst")
MOST_BYTES = 50 * 10**9  # unpacked
MOST_MEMBERS = 2 * 10**6
# Images hardly compress, so a far larger ratio than this is a trap. Blank ones do, so any archive may give this much.
MOST_GROWTH = 100
ALWAYS_ALLOWED = 10**9
LONGEST_LINK = 4096  # bytes
DAMAGE: tuple[type[Exception], ...] = (
    zipfile.BadZipFile,
    tarfile.TarError,
    EOFError,
    OSError,
    zlib.error,
    lzma.LZMAError,
)
with suppress(ImportError):  # Python may be built without Zstandard
    from compression.zstd import ZstdError

    DAMAGE += (ZstdError,)


def unpacked(path: str) -> str:
    """Where a path lies once any archive in it has been unpacked, as in "pets.zip" or "pets.zip/labels.csv"."""
    for part in Path(path), *Path(path).parents:
        if part.name.lower().endswith(ENDINGS) and part.is_file():
            return os.path.normpath(os.path.join(_unpack(str(part)), Path(path).relative_to(part)))
    return path


def check_unpacked_size(archive: str, size: int, n_members: int) -> None:
    """Raise if this is more than an archive may hold."""
    limit = min(MOST_BYTES, max(ALWAYS_ALLOWED, MOST_GROWTH * os.path.getsize(archive)))
    if size > limit or n_members > MOST_MEMBERS:
        raise DataError(
            f"{archive} unpacks to more than the limit for an archive of its size, which is {format_size(limit)} in "
            f"{MOST_MEMBERS:,} files. If you trust it, unpack it yourself, and pass what it holds."
        )


@contextmanager
def blaming(archive: str) -> Iterator[None]:
    """Inside the block, whatever a damaged archive raises becomes one error that names it."""
    try:
        yield
    except DAMAGE as error:
        if getattr(error, "errno", None):  # the system's, and not a decompressor's
            raise DataError(f"{archive} cannot be unpacked: {error}.") from None
        cause = str(error).splitlines()[0].rstrip(":") if str(error) else "it ends too soon"
        raise DataError(f"{archive} is cut short or damaged ({cause}). Download or pack it again.") from None
    except RuntimeError, NotImplementedError:
        raise DataError(f"{archive} has a password, or an unusual compression. Unpack it yourself.") from None


def _unpack(archive: str) -> str:
    folder = _Folder(archive)
    try:
        with status("Unpacking"), blaming(archive):
            (_unzip if archive.lower().endswith(".zip") else _untar)(archive, folder)
            folder.make_links()
    except BaseException:
        scratch.remove(folder.path, os.getpid())
        raise
    return folder.path


def _unzip(archive: str, folder: _Folder) -> None:
    try:
        opened = zipfile.ZipFile(archive, metadata_encoding="utf-8")  # which macOS and Linux write, without saying so
    except UnicodeDecodeError:
        opened = zipfile.ZipFile(archive)
    with opened:
        members = opened.infolist()
        folder.expect(sum(member.file_size for member in members), len(members))
        for member in members:
            with opened.open(member) as content:
                if stat.S_ISLNK(member.external_attr >> 16):
                    folder.link(member.filename, os.fsdecode(content.read(LONGEST_LINK)), is_symbolic=True)
                elif not member.filename.endswith(("/", "\\")):
                    folder.write(member.filename, content)


def _untar(archive: str, folder: _Folder) -> None:
    with tarfile.open(archive) as opened:
        for member in opened:
            folder.expect(member.size, 1)
            if member.islnk() or member.issym():
                folder.link(member.name, member.linkname, member.issym())
            elif member.isfile() and (content := opened.extractfile(member)):
                folder.write(member.name, content)
        # tarfile stops in silence at a header that is cut short or damaged. A whole archive ends with blank blocks.
        stream = opened.fileobj
        assert stream is not None
        stream.seek(opened.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError
        stream.read(2 * tarfile.RECORDSIZE)  # a compressed stream's checksum is tested at its end


class _Folder:
    """The scratch folder for one archive."""

    def __init__(self, archive: str) -> None:
        self._archive = archive
        self.path = scratch.new_folder(archive)
        self._free = shutil.disk_usage(self.path).free
        self._size = 0
        self._n_members = 0
        self._made: set[str] = set()
        self._links: dict[str, str] = {}

    def expect(self, size: int, n_members: int) -> None:
        """Raise, before they are written, if these are too much."""
        self._size += size
        self._n_members += n_members
        check_unpacked_size(self._archive, self._size, self._n_members)
        if self._size > self._free:
            raise DataError(
                f"{self._archive} does not fit in the {format_size(self._free)} that are free in "
                f"{tempfile.gettempdir()}. Set TMPDIR to a folder with more room."
            )

    def _place(self, name: str) -> str:
        """Where a member goes. Its folder is made."""
        parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
        if ".." in parts or not 0 < len(parts) <= DEEPEST or (os.name == "nt" and PureWindowsPath(*parts).drive):
            raise DataError(f"{self._archive} holds {name!r}, which would lie outside it or too deep. Pack it again.")
        path = os.path.join(self.path, *parts)
        if (parent := os.path.dirname(path)) not in self._made:
            os.makedirs(parent, exist_ok=True)
            self._made.add(parent)
        return path

    def write(self, name: str, content: IO[bytes]) -> None:
        """Make one file."""
        try:
            with open(self._place(name), "xb") as file:
                shutil.copyfileobj(content, file)
        except FileExistsError:
            raise DataError(f"{self._archive} holds {name!r} twice. Pack it again with one.") from None

    def link(self, name: str, target: str, is_symbolic: bool) -> None:
        """Note a link, to be made once all the files are there."""
        path = self._place(name)
        self._links[path] = os.path.normpath(os.path.join(os.path.dirname(path) if is_symbolic else self.path, target))

    def make_links(self) -> None:
        """Give each link to one of the archive's own files that file's content."""
        others = []
        for path, target in self._links.items():
            if target.startswith(self.path + os.sep) and os.path.isfile(target):
                os.link(target, path)
            else:
                others.append(path)
        if others:
            log.warning(f"Links that lead to no file of their archive are left out: {listing(others, 3)}.")
