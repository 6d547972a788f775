"""Remove a person from a stored spec, so that it remains valid for `repair` and `score`."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml

from genlore_core.errors import InputError
from genlore_core.spec.data import SourceSpec
from genlore_core.spec.document import apply_override, read_document
from genlore_core.spec.loading import SpecText
from genlore_core.tables.erasure.erase import erase_from_table
from genlore_core.tables.erasure.identifiers import make_name_key
from genlore_core.tables.loading import parse_table
from genlore_server.erasure.person import Person
from genlore_server.erasure.references import ColumnChanges, prune_references

_QUANTITY_KEYS = (
    "evaluations",
    "generations",
    "seconds",
    "target",
    "weight",
    "priority",
    "within",
    "seed",
    "low",
    "high",
)
_COMMENT = re.compile(r"(?:^|\s)#.*")


class _Dumper(yaml.SafeDumper):
    """Quotes only the scalars that would be read as null, since a spec reads every other as text."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [resolver for resolver in resolvers if resolver[0].endswith(":null")]
        for first, resolvers in yaml.SafeDumper.yaml_implicit_resolvers.items()
    }


def erase_from_spec(
    spec: SpecText, person: Person, collection: str, new_ids: Mapping[str, str], columns: ColumnChanges
) -> SpecText:
    """Return `spec` itself if it never mentions the person, and otherwise a redacted copy.

    The copy has the overrides merged into it, and has no comments.

    Args:
        spec: The stored spec.
        person: The person to erase.
        collection: The collection's name, which the copy sets explicitly.
        new_ids: The new id of each dataset that changed, by its old id.
        columns: The columns that the erasure renamed or removed.
    """
    pruner = _Pruner(person, new_ids, columns)
    document = read_document(spec.text, spec.file)
    pruned = pruner.prune_node(document)
    labels = [spec.file, " ".join(comment.strip("# \n") for comment in _COMMENT.findall(spec.text))]
    mentions_person = (
        pruned != document
        or any(person.scrub_text(text) != text for text in (spec.text, *spec.overrides))
        or any(person.scrub_label(text) != text for text in labels)
    )
    for assignment in spec.overrides:
        with suppress(InputError):
            apply_override(document, assignment)
        mentions_person |= pruner.prune_node(document) != document
    pruned = pruner.prune_node(prune_references(document, columns, person.is_mentioned_in))
    if not mentions_person and pruned == document:
        return spec
    pruned["collection"] = collection  # it may have come from a name that is now scrubbed
    text = yaml.dump(pruned, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None)
    return SpecText(text, spec.file)


class _Pruner:
    """Removes and redacts mentions of the person in a parsed spec document."""

    def __init__(self, person: Person, new_ids: Mapping[str, str], columns: ColumnChanges) -> None:
        self.person = person
        self.new_ids = new_ids
        self.columns = columns

    def prune_node(self, node: Any, key: str = "") -> Any:
        if isinstance(node, dict):
            retained = {
                name: value for name, value in node.items() if not self._is_person_entry(key, name, value)
            }
            return {
                self._scrub_scalar(str(name)): self.prune_node(value, name.rpartition(".")[2])
                for name, value in retained.items()
            }
        if key == "rows" and isinstance(node, list) and node and all(isinstance(row, dict) for row in node):
            return self._prune_inline_rows(node)
        if isinstance(node, list):
            is_theirs = self.person.is_mentioned_in if key == "ignore" else lambda entry: False
            return [self.prune_node(entry, key) for entry in node if not is_theirs(str(entry))]
        if node is None or key in ("type", "algorithm", "collection"):
            return node and str(node)
        if str(node).isdecimal() and node in self.person.identity.ids and key not in _QUANTITY_KEYS:
            return "-1"
        return self.new_ids.get(node) or self._scrub_scalar(str(node), is_label=key in ("name", "file"))

    def _scrub_scalar(self, text: str, is_label: bool = False) -> str:
        """Redact a scalar. A column name changes only as its header did."""
        scrub = self.person.scrub_label if is_label else self.person.scrub_text
        return self.columns.get_new_name(text) or scrub(text)

    def _is_person_entry(self, key: str, name: str, value: Any) -> bool:
        maps_to_person = (
            key == "same"
            and isinstance(value, str)
            and (self.person.matches_id(value) or self.person.is_mentioned_in(value))
        )
        is_pinned_to_person = key == "pin" and make_name_key(str(value)) in self.person.identity.names
        return (
            maps_to_person
            or is_pinned_to_person
            or (
                key in ("pin", "same") and (self.person.matches_id(name) or self.person.is_mentioned_in(name))
            )
        )

    def _prune_inline_rows(self, rows: list[dict[str, Any]]) -> Any:
        """Apply the same erasure to inline rows as to the dataset that was parsed from them."""
        try:
            table = parse_table("rows", None, SourceSpec(rows=rows))
        except InputError:  # an override replaced these rows, so they were never parsed
            return [
                {self.person.scrub_text(name): self.prune_node(cell) for name, cell in row.items()}
                for row in rows
            ]
        if (erased := erase_from_table(table, self.person.identity).table) is table:
            return _convert_to_plain_yaml(rows)
        cells = [
            column.to_lists() if column.has_lists else column.to_texts() for column in erased.columns.values()
        ]
        return [
            dict(zip(map(str, erased.columns), _convert_to_plain_yaml(row), strict=True))
            for row in zip(*cells, strict=True)
        ]


def _convert_to_plain_yaml(node: Any) -> Any:
    """Convert to built-in dicts, lists and strings, which `yaml.SafeDumper` can write."""
    if isinstance(node, dict):
        return {str(name): _convert_to_plain_yaml(value) for name, value in node.items()}
    if isinstance(node, list | tuple):
        return [_convert_to_plain_yaml(entry) for entry in node]
    return None if node is None else str(node)
