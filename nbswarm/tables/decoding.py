"""A text file of any encoding and line ending, as blocks of whole UTF-8 lines."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator

from nbswarm.errors import BadInput, TooLarge
from nbswarm.tables import limits
from nbswarm.tables.names import quoted
from nbswarm.tables.source import Request

_ONE_LINE = (".json", ".json.gz")  # a whole table on one line is normal there


def text_blocks(request: Request) -> Iterator[bytes]:
    """Blocks that each end in a line feed, and hold no carriage return."""
    rest = b""
    pieces = filter(None, _utf8(request))
    piece = next(pieces, b"")
    while piece:
        block, piece = rest + piece, next(pieces, b"")
        if not piece and not block.endswith((b"\n", b"\r")):
            block += b"\n"  # so the last line is in the block that a layout is judged on
        # A final CR waits for the next piece, which may begin with its LF.
        end = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1 if piece else None)) + 1
        block, rest = block[:end], block[end:]
        if len(rest) > limits.MAX_ROW_BYTES and not request.name.lower().endswith(_ONE_LINE):
            raise TooLarge(f"{request.name} has a line of over {limits.MAX_ROW_BYTES >> 20} MiB")
        if block:
            yield _line_feeds(block)


def text_lines(request: Request) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    lines = (line for block in text_blocks(request) for line in block.decode().split("\n")[:-1])
    return ((number, line.strip()) for number, line in enumerate(lines, 1) if line.strip())


def _line_feeds(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def _pieces(request: Request) -> Iterator[bytes]:
    with request.path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        size = 0
        try:
            while piece := stream.read(limits.BLOCK_BYTES if size else limits.FIRST_BLOCK_BYTES):
                size += len(piece)
                limits.check_size(request.name, size)
                yield piece
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise BadInput(f"{request.name} is a damaged or incomplete gzip file") from None


def _utf8(request: Request) -> Iterator[bytes]:
    encoding = request.options.encoding
    pieces = _pieces(request)
    piece = next(pieces, b"")
    # ASCII says nothing about the encoding, so the question waits for the first other byte.
    while encoding is None and piece and piece.isascii() and b"\0" not in piece:
        yield piece
        piece = next(pieces, b"")
    if not piece:
        return
    following = next(pieces, b"")
    encoding = encoding or _detect(request, piece + following[:4096])
    try:
        "".encode(encoding)  # unlike the look-up below, this refuses codecs such as zlib
        decoder = codecs.getincrementaldecoder(encoding)()
        while piece:
            yield decoder.decode(piece, final=not following).removeprefix("\ufeff").encode()
            piece, following = following, next(pieces, b"")
    except LookupError:
        raise BadInput(f"--encoding {quoted(encoding)} is not a known encoding") from None
    except UnicodeError:
        raise BadInput(
            f"{request.name} is not {encoding} text throughout; name its encoding with --encoding"
        ) from None


def _detect(request: Request, data: bytes) -> str:
    import chardet

    if b"\0" not in data and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        # The detector knows prose. Numbers and repeats mislead it, so it gets each word cell once.
        start = re.match(rb"(?:[^\n\x80-\xff]*+\n)*+", data)
        cells = re.split(rb'[,;\t\r\n"]', data[start.end() if start else 0 :][: 1 << 19])
        data = b" ".join(dict.fromkeys(cell for cell in cells if not cell.isascii())) or data
    encoding = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
    )["encoding"]
    if encoding is None:
        raise BadInput(
            f"{request.name} is not text, Excel or Parquet; if it is text, name its --encoding"
        )
    if not encoding.lower().startswith("utf"):
        request.note(f"text was read as {encoding}; if letters look wrong, use --encoding")
    return encoding
