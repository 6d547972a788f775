"""The types of input from which a table is parsed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import TypeAlias

from genlore_core.kernels.arrays import Floats
from genlore_core.tables.table import Table


@dataclass(frozen=True)
class FileSource:
    """A file's content. `name` appears in error messages, and its suffix selects the format."""

    name: str
    data: bytes

    @property
    def suffix(self) -> str:
        """The file name's suffix in lower case, ignoring a final `.gz`."""
        return PurePath(self.name.lower().removesuffix(".gz")).suffix


@dataclass(frozen=True)
class ColumnsSource:
    """Columns sent by a client: float arrays with NaN for missing values, or text whose type is inferred."""

    columns: Mapping[str, Floats | Sequence[str]]


Source: TypeAlias = FileSource | ColumnsSource | Table
