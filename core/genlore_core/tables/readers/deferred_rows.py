"""Lines of delimited text that are split only on demand, so that pyarrow can split them in bulk instead."""

import csv
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any


class DeferredRows(Sequence[list[str]]):
    """The rows of `text`, in which each row is one line that ends with a newline."""

    def __init__(self, text: str, delimiter: str) -> None:
        self.text, self.delimiter = text, delimiter
        self._row_count = text.count("\n")

    def __len__(self) -> int:
        return self._row_count

    def __iter__(self) -> Iterator[list[str]]:
        lines = self._iterate_lines()
        if '"' in self.text:
            return csv.reader(lines, delimiter=self.delimiter)
        return (line.split(self.delimiter) for line in lines)

    def __getitem__(self, index: Any) -> Any:
        return self._rows[index]

    @cached_property
    def _rows(self) -> list[list[str]]:
        return list(self)

    def _iterate_lines(self) -> Iterator[str]:
        """Yield the lines. The rest is split after the first, which is often the only one needed."""
        end = self.text.index("\n")
        yield self.text[:end]
        yield from self.text[end + 1 :].split("\n")[:-1]
