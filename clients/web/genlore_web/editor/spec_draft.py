"""A spec that is being edited, with its files."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath, PureWindowsPath

from genlore import InvalidInput, MemoryFile, list_spec_files
from genlore_api.v1.inputs_pb2 import Dataset
from genlore_web.drafts import Draft
from genlore_web.editor.document import KeyPath, Node, parse_document, set_value
from genlore_web.editor.merge import merge_texts

SEED_PATH = ("search", "seed")
_MAX_UNDO_STEPS = 100


@dataclass(kw_only=True)
class SpecDraft(Draft):
    """The text is the only state of the spec. The form shows it, and edits it."""

    file_name: str
    text: str = ""
    root: Node | None = None
    """None unless `text` is a YAML mapping."""
    tables: dict[str, MemoryFile] = field(default_factory=dict)
    """The dropped files, by their paths as the spec writes them."""
    datasets: dict[tuple[str, str, str], Dataset] = field(default_factory=dict)
    """A stored run's tables, by its collection and their key and path. A dropped file takes precedence."""
    undo_texts: list[str] = field(default_factory=list)
    revision: int = 0
    """It increases with each change to the text or the files."""
    layout_revision: int = 0
    """It increases with each change that is not made by one of the form's fields."""
    _edited_path: KeyPath | None = None

    def get_link(self) -> tuple[str, str]:
        return f"The spec {self.file_name}", f"/drafts/{self.id}"

    def set_text(self, text: str, edited_path: KeyPath | None = None) -> None:
        """Replace the text. Consecutive edits of one field, or of the YAML, are one step for `undo_edit`.

        Args:
            edited_path: The path of the form's field that made the change, or () for the YAML editor.
        """
        if text == self.text:
            return
        if edited_path is None or edited_path != self._edited_path:
            self.undo_texts = [*self.undo_texts[1 - _MAX_UNDO_STEPS :], self.text]
        self._store_text(text, edited_path)

    def merge_edit(self, base_text: str, edited_text: str, edited_path: KeyPath | None = None) -> None:
        """Apply an edit of `base_text`, which a lost connection or another tab may have outdated."""
        self.set_text(merge_texts(base_text, self.text, edited_text), edited_path)

    def undo_edit(self) -> None:
        if self.undo_texts:
            self._store_text(self.undo_texts.pop(), None)

    def _store_text(self, text: str, edited_path: KeyPath | None) -> None:
        root = parse_document(text)
        self.text, self._edited_path = text, edited_path
        self.root = root if root and root.kind == "mapping" else None
        self.revision += 1
        self.layout_revision += not edited_path
        if root := self.root:
            self.collection = (
                root.get_text("collection") or root.get_text("name") or PurePath(self.file_name).stem
            )

    def build_spec_file(self) -> MemoryFile:
        return MemoryFile(self.file_name, self.text.encode(errors="replace"))

    def find_sources(self) -> dict[str, tuple[str, MemoryFile | Dataset | None]]:
        """Return each path in the spec, with its content if the draft has it, by its key in `data=`."""
        return {
            key: (path, self.tables.get(path) or self.datasets.get((self.collection, key, path)))
            for key, path in list_spec_files(self.build_spec_file()).items()
        }

    def collect_data(self) -> dict[str, MemoryFile | Dataset]:
        """Return the value for the client's `data=`, or raise InvalidInput if a file is missing."""
        sources = self.find_sources()
        if missing := dict.fromkeys(path for path, content in sources.values() if content is None):
            raise InvalidInput(f"The spec needs {', '.join(missing)}. Drop it in under Files.")
        return {key: content for key, (_, content) in sources.items() if content is not None}

    def add_file(self, file: MemoryFile) -> None:
        """Use `file` for a path that has its name, preferably a missing one, or else add it as a table."""
        sources = [
            source for source in self.find_sources().values() if _get_base_name(source[0]) == file.name
        ]
        if sources:
            self.replace_file(min(sources, key=lambda source: source[1] is not None)[0], file)
            return
        name = "_".join(PurePath(file.name).stem.split()) or "table"
        while self.root and name in self.root.get_children("data"):
            name += "_2"
        self.set_text(set_value(self.text, ("data", name), file.name))
        self.replace_file(file.name, file)

    def replace_file(self, path: str, file: MemoryFile) -> None:
        """Use `file` for `path`. If their names differ, the spec follows, so that it runs beside `file`."""
        if _get_base_name(path) != file.name:
            if any(other == file.name for other, _ in self.find_sources().values()):
                raise InvalidInput(f"The spec already uses {file.name} for another table. Rename the file.")
            text = self.text
            for key_path in _find_file_references(self.root, path):
                text = set_value(text, key_path, file.name)
            self.set_text(text)
            path = file.name
        self.tables[path] = file
        self.revision += 1
        self.layout_revision += 1


def create_draft(file_name: str, text: str, seed: int = 1) -> SpecDraft:
    """Return a draft whose spec has a seed, so that its download gives the same result elsewhere."""
    draft = SpecDraft(file_name=file_name)
    draft.set_text(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    if draft.root and not draft.root.get_text(*SEED_PATH):
        with suppress(InvalidInput):  # `search` is not a mapping, which `check` reports
            draft.set_text(set_value(draft.text, SEED_PATH, str(seed)))
    draft.undo_texts.clear()
    return draft


def _get_base_name(path: str) -> str:
    return PureWindowsPath(path).name  # it splits at both kinds of slash


def _find_file_references(node: Node | None, path: str, key_path: KeyPath = ()) -> Iterator[KeyPath]:
    """Yield the key paths at which the spec names the file `path`."""
    for key, child in node.children.items() if node else ():
        if child.text == path and (key == "file" or key_path in (("data",), ("search",))):
            yield (*key_path, key)
        elif key != "rows":
            yield from _find_file_references(child, path, (*key_path, key))
