"""From stored bytes to lines of text, in the encoding that the export declares."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, compress, count, islice
from typing import IO, TYPE_CHECKING

from aggregator import limits
from aggregator.errors import BadExport

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BOM = "\ufeff"

_BLOCK_BYTES = 128 * 1024
_ESTIMATE_BYTES = limits.MIB
_GZIP_MAGIC = b"\x1f\x8b"


class _Guarded(io.RawIOBase):
    """Watches the time and the length of a line, a block at a time, so that rows pay nothing for it."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile, deadline: limits.Deadline) -> None:
        self._stream = stream
        self._deadline = deadline
        self._unbroken = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        self._deadline.check()
        view = memoryview(buffer)
        block = self._stream.read(len(view))
        self._unbroken = 0 if b"\n" in block or b"\r" in block else self._unbroken + len(block)
        if self._unbroken > limits.LINE_BYTES:
            raise OverflowError
        view[: len(block)] = block
        return len(block)


def estimate_size(start: bytes, stored_size: int) -> int:
    """The size of the text: for gzip, supposing that the rest is packed as tightly as the start.

    The size in gzip's trailer will not do. It wraps at 4 GiB, and counts only the last of several members.
    """
    if not start.startswith(_GZIP_MAGIC):
        return stored_size
    inflater = zlib.decompressobj(wbits=31)
    try:
        inflated = len(inflater.decompress(start, _ESTIMATE_BYTES))
    except zlib.error:
        return stored_size  # `read_lines` will say what is wrong
    unread = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    return stored_size * inflated // (len(start) - len(unread))


@contextmanager
def read_lines(stream: IO[bytes], encoding: str, deadline: limits.Deadline) -> Iterator[Iterator[str]]:
    """Lines with their ends, without a byte order mark."""
    blocks = io.BufferedReader(_Guarded(stream, deadline), _BLOCK_BYTES)
    if blocks.peek().startswith(_GZIP_MAGIC):
        blocks = io.BufferedReader(_Guarded(gzip.GzipFile(fileobj=blocks), deadline), _BLOCK_BYTES)
    # `compress` takes a number for each line, so an error knows its line, and no Python runs between two lines.
    numbers = count(1)
    lines = compress(io.TextIOWrapper(blocks, encoding, newline=""), numbers)
    try:
        yield chain([first.lstrip(BOM) for first in islice(lines, 1)], lines)
    except UnicodeError as error:
        raise _undecodable(error, next(numbers), encoding) from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BadExport(
            f"the gzip data is cut short or damaged, at line {next(numbers)} or later ({error}). Write the file again."
        ) from error
    except OverflowError as error:
        raise BadExport(
            f"line {next(numbers)} is longer than {limits.LINE_BYTES:,} bytes. Write one record a line."
        ) from error


def _undecodable(error: UnicodeError, line: int, encoding: str) -> BadExport:
    problem = str(error)
    if isinstance(error, UnicodeDecodeError):  # it holds a block, which starts within `line`
        line += len(re.findall(r"\r\n?|\n", error.object[: error.start].decode(error.encoding, "replace")))
        problem = f"bytes {error.object[error.start : error.end].hex(' ')}"
    return BadExport(
        f"line {line} is not {encoding} ({problem}). Save it as CSV in {encoding}, or declare its `encoding`: utf-8 "
        "for Excel's CSV UTF-8, cp932 or cp1252 for its Japanese or Western CSV, utf-16 for its Unicode Text."
    )
