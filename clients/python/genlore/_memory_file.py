"""A file that exists only in memory."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class MemoryFile:
    """A table file or a spec file as bytes, such as an upload. `name` gives its format, and is not opened."""

    name: str
    data: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name
