"""Read delimited text (CSV and its variants), detecting the charset and the delimiter."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from genlore_core.errors import InputError, SourceLocation
from genlore_core.tables.inference.number_parsing import is_number
from genlore_core.tables.inference.raw_columns import RowBlock
from genlore_core.tables.readers.deferred_rows import DeferredRows
from genlore_core.tables.sources import FileSource
from genlore_core.tables.table import Table

_BLOCK_CHARACTERS = 1 << 17
"""The size of a chunk, which is small enough for its cells to stay in the CPU cache."""
_MAX_LINE_LENGTH = 1 << 22
_SEP_DIRECTIVE = re.compile(r'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)
_CHARSET_HINT = "save it as UTF-8 CSV, or give the table a `charset`, such as cp1251, gb18030 or utf-16-le"
_UNUSUAL_IN_WESTERN_TEXT = re.compile(r"[£¥¯³¹¾ÐÝÞðýþæ]\w|\w[£¥¯³¹¾¿ÐÝÞðýþæ]")
_DELIMITER_BY_NAME = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DELIMITER_SAMPLE_LINES = 300
"""The number of leading lines that delimiter detection examines."""
_MAX_CHARSET_NOISE = 0.6
"""The limit on charset-normalizer's `chaos` for cp1252. Its own, 0.2, rejects a short line with a `€`."""


class TextReader:
    """Decodes a file incrementally, in chunks that end at a line boundary."""

    def __init__(self, source: FileSource, charset: str | None) -> None:
        self.name = source.name
        self.line_number = 1
        """The number of the next line."""
        self._charset = charset or _detect_charset(source)
        self.assumed_charset = (
            None if charset or self._charset.startswith(("utf", "ascii")) else self._charset
        )
        """The detected charset if it is not Unicode, and may therefore be wrong. Otherwise None."""
        try:
            self._stream = io.TextIOWrapper(io.BytesIO(source.data), self._charset)
        except (LookupError, ValueError):
            raise InputError(f'unknown charset "{charset}"; try utf-8, cp1251 or gb18030', charset) from None
        self.lookahead = self._read_chunk(_BLOCK_CHARACTERS).lstrip("\ufeff")
        """The next chunk, which is decoded but not yet consumed."""

    def iterate_chunks(self) -> Iterator[str]:
        while chunk := self.lookahead or self._read_chunk(_BLOCK_CHARACTERS):
            self.lookahead = ""
            yield chunk

    def read_all(self) -> str:
        return "".join(self.iterate_chunks())

    def iterate_lines(self) -> Iterator[str]:
        """Iterate over the lines after the last chunk that `iterate_chunks` yielded."""
        return iter(lambda: self._read_chunk(0), "")

    def _read_chunk(self, size: int) -> str:
        try:
            text = self._stream.read(size) + self._stream.readline(_MAX_LINE_LENGTH)
        except UnicodeError:
            message = (
                f"this is not {self._charset} text; give the table the right `charset`, or save it as UTF-8"
            )
            raise InputError(message, SourceLocation(self.name)) from None
        if "\0" in text:
            line = self.line_number + text.count("\n", 0, text.index("\0"))
            raise InputError(
                f"this line has a NUL character, so it is damaged or not text; {_CHARSET_HINT}",
                SourceLocation(self.name, line),
            )
        return text


def _detect_charset(source: FileSource) -> str:
    from charset_normalizer import from_bytes

    # Valid UTF-8 is hardly ever accidental, but a finite `threshold` or `best()` can reject it.
    matches = from_bytes(source.data, threshold=math.inf, cp_isolation=["utf_8", "utf_16", "cp1252"])
    match = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos >= _MAX_CHARSET_NOISE):
        message = "this is neither a workbook nor text in UTF-8, UTF-16 or Windows Western"
        raise InputError(f"{message}; {_CHARSET_HINT}", SourceLocation(source.name))
    return match.encoding


def describe_assumed_charset(charset: str, table: Table) -> str:
    """Return the note for a non-Unicode file. It quotes the cell most likely to be decoded wrongly."""
    labels = chain(*(column.labels for column in table.columns.values()), table.columns)
    affected = list(islice((label for label in labels if not label.isascii()), 1000))
    example = next(filter(_UNUSUAL_IN_WESTERN_TEXT.search, affected), next(iter(affected), ""))
    result = f', which gives "{example[:80]}"' if example else ""
    return (
        f"{table.name}: the file is not Unicode, so it was read as {charset} (Windows Western){result}. "
        "If that is wrong, give the table a `charset`, such as cp1250 (Central European) or cp1254 (Turkish)."
    )


def read_declared_delimiter(text: TextReader, option: str | None) -> str | None:
    """Return the delimiter from the spec's `option` or Excel's `sep=;` line, and consume that line."""
    if directive := _SEP_DIRECTIVE.match(text.lookahead):
        text.lookahead, text.line_number = text.lookahead[directive.end() :], 2
    if option is not None:
        delimiter: str | None = _DELIMITER_BY_NAME.get(option, option)
    else:
        delimiter = directive[1] if directive else None
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InputError(
            "`delimiter` must be one character other than a quote, or `tab` or `space`, "
            f"got {delimiter[:20]!r}",
            option,
        )
    return delimiter


def detect_delimiter(sample: str, file: str) -> str:
    """Return the delimiter that splits most lines consistently, or a newline if there is one column."""
    lines = [
        line
        for line in sample.split("\n", _DELIMITER_SAMPLE_LINES)[:_DELIMITER_SAMPLE_LINES]
        if line.strip() and not line.startswith("#")
    ]
    # Ties go to the rarer character: a comma may be a decimal mark, and a tab can be nothing else.
    best = max("\t;|,", key=lambda delimiter: _score_delimiter(lines, delimiter))
    if _score_delimiter(lines, best) and not _is_list_of_names(lines):
        return best
    words = [line.split() for line in lines]
    is_aligned = len({len(row) for row in words}) == 1 and len(words) > 1 and len(words[0]) > 1
    if is_aligned and not file.lower().endswith((".csv", ".csv.gz")):
        return " " if any(all(map(is_number, column[1:])) for column in zip(*words, strict=True)) else "\n"
    return "\n"


def _score_delimiter(lines: list[str], delimiter: str) -> float:
    """Return the fraction of `lines` that `delimiter` splits, plus the fraction with the modal width.

    If it splits few lines, the score is 1 if it splits the first line and 0 otherwise.
    """
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        rows = [line.split(delimiter) for line in lines]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if widths.total() * 2 < len(rows) and (len(rows) > 8 or len(rows[-1]) < 2 or widths.total() < 2):
        return len(rows[0]) > 1
    return (widths.total() + max(widths.values())) / len(rows) if widths else 0


def _is_list_of_names(lines: list[str]) -> bool:
    """Whether `lines` are a single header above unquoted names of the form `Last, First`."""
    return (
        len(lines) > 1
        and re.fullmatch(r"(\w+ )?(names?|students?)", lines[0].strip(), re.IGNORECASE) is not None
        and all(re.fullmatch(r"[^,;\t\d]+(, [^,;\t\d]+)?", line) for line in lines[1:])
    )


def read_blocks(text: TextReader, delimiter: str, may_defer: bool = False) -> Iterator[RowBlock]:
    """Yield the rows of each chunk. Chunks without quotes are split directly, which is faster.

    With `may_defer`, a chunk that pyarrow would split into the same cells is left unsplit.
    """
    for chunk in text.iterate_chunks():
        if may_defer and _can_defer(chunk, delimiter):
            rows = DeferredRows(chunk, delimiter)
            yield RowBlock(rows, range(text.line_number, text.line_number + len(rows)))
            text.line_number += len(rows)
            continue
        lines = chunk.removesuffix("\n").split("\n")
        if len(lines[-1]) >= _MAX_LINE_LENGTH:
            message = f"this line exceeds the limit of {_MAX_LINE_LENGTH:,} characters"
            raise InputError(message, SourceLocation(text.name, text.line_number + len(lines) - 1))
        if '"' in chunk:
            yield _parse_quoted_block(text, lines, delimiter)
        else:
            separator = None if delimiter == " " else delimiter
            yield RowBlock(
                [line.split(separator) for line in lines],
                range(text.line_number, text.line_number + len(lines)),
            )
            text.line_number += len(lines)


def _can_defer(chunk: str, delimiter: str) -> bool:
    if not chunk.endswith("\n") or chunk.startswith("\ufeff") or len(chunk) >= _MAX_LINE_LENGTH:
        return False
    if '"' not in chunk:
        return True
    from genlore_core.tables.readers.arrow.text_columns import has_simple_quotes

    step = csv.field_size_limit() // 2
    has_short_lines = all(chunk.find("\n", start, start + step) >= 0 for start in range(0, len(chunk), step))
    return has_short_lines and has_simple_quotes(chunk, delimiter)


def _parse_quoted_block(text: TextReader, lines: list[str], delimiter: str) -> RowBlock:
    """Parse `lines` with the `csv` module, reading further lines if they end inside a quoted cell."""
    lines = [(line.strip() if delimiter == " " else line) + "\n" for line in lines]
    delimiter = delimiter.replace("\n", "\0")
    reader = csv.reader(
        chain(lines, text.iterate_lines()), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows, start_lines = [], []
    while (start := reader.line_num) < len(lines):
        try:
            rows.append(next(reader))
        except csv.Error:
            if reader.line_num > start + 1 or lines[start].count('"') % 2 or len(lines[start]) > 100_000:
                raise InputError(
                    'a quote opens here and does not close at the end of a cell; close it, or write it as ""',
                    SourceLocation(text.name, text.line_number + start),
                ) from None
            # Text after a closing quote, as in "a" ,b. It spans only one line, so parse it leniently.
            rows += islice(csv.reader([lines[start]], delimiter=delimiter, skipinitialspace=True), 1)
        start_lines.append(text.line_number + start)
    text.line_number += reader.line_num
    return RowBlock(rows, start_lines)
