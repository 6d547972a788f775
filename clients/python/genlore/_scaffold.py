"""Generating a first spec from a roster."""

import os
from pathlib import Path

from genlore._memory_file import MemoryFile
from genlore._runs import RunsMixin
from genlore._tables import TableOptions, build_file_message, is_in_memory, load_content
from genlore.errors import InvalidInput, validate_integer
from genlore_api.v1.inputs_pb2 import File
from genlore_api.v1.starter_pb2 import DraftSpecRequest

PathLike = str | os.PathLike[str]


class ScaffoldMixin(RunsMixin):
    def draft_spec(
        self,
        roster: PathLike | MemoryFile,
        survey: PathLike | MemoryFile | None = None,
        *,
        name: str = "",
        size: int = 4,
        folder: PathLike = ".",
        table: str = "",
        survey_table: str = "",
    ) -> str:
        """A commented spec for grouping the roster. Its paths are right if it is saved in `folder`.

        `table` and `survey_table` name the tables to read from SQLite files that have several.
        """
        validate_integer("size", size, minimum=1)

        def load_file(path: PathLike | MemoryFile, table_name: str) -> File:
            if is_in_memory(path):
                raise InvalidInput(f"a drafted spec names files, so pass a path, not a {type(path).__name__}")
            content = load_content(path, lambda: TableOptions(keys={"table": table_name}))
            if not isinstance(path, MemoryFile):
                content.name = Path(os.path.relpath(Path(path).resolve(), Path(folder).resolve())).as_posix()
            return build_file_message(content)

        request = DraftSpecRequest(
            roster=load_file(roster, table),
            survey=load_file(survey, survey_table) if survey else None,
            roster_table=table,
            survey_table=survey_table,
            name=name,
            size=size,
        )
        text: str = self._call_unary(self.solver.DraftSpec, request).text
        return text
