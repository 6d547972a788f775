"""Edits of a spec's text, held against the service's own parser."""

import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genlore import InvalidInput
from genlore_core.spec.document import read_document
from genlore_web.editor.document import append_value, parse_document, remove_value, set_value

BLOCK_SPEC = """\
# top
name: 班级😀  # name
data:
  students:
    file: "a.csv"   # 12 rows
    missing: [no, 010, 12:30,]
    read: {free: {as: list}, other: }
    where: >
      gpa > 1
      and age > 2

encoding:
  size:
  - 4 # smallest
  - 6
fitness:   # goals
  - balance: gpa  # even
    weight: 3
  # between - them
  -
    apart: 'it''s'
  - {similar: []}
constraints:   # none
  # - apart: conflicts"""
JSON_SPEC = '{\n "name": "x",\n "fitness": [\n  {"balance": ["a", "b"]}\n ],\n "search": {}\n}'
TEXTS = st.sampled_from(["no", "010", "null", "", "a: b", "x #y", "- z", "*a", "a, b", " 欧"]) | st.text(
    max_size=8
)
VALUES = TEXTS | st.lists(TEXTS, max_size=3) | st.dictionaries(st.sampled_from(["p", "q: r"]), TEXTS)


def list_entries(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from list_entries(child, (*path, key))


def get_entry(value, path):
    return get_entry(value[path[0]], path[1:]) if path else value


def normalize_empty(value):
    """A block collection with no entries is null."""
    if isinstance(value, dict):
        return {key: normalize_empty(child) for key, child in value.items()} or None
    return (list(map(normalize_empty, value)) or None) if isinstance(value, list) else value


@settings(max_examples=400)
@given(st.sampled_from([BLOCK_SPEC, JSON_SPEC]), st.data())
def test_edits_equal_those_of_the_parsed_value(text, data):
    for _ in range(3):
        expected = copy.deepcopy(parse_document(text).to_value())
        assert expected == read_document(text, "spec")
        path, target = data.draw(st.sampled_from(list(list_entries(expected))))
        action, value = data.draw(st.sampled_from(["add", "set", "remove"])), data.draw(VALUES)
        if not path or (action == "add" and isinstance(target, dict | list)):
            key = len(target) if isinstance(target, list) else "new"
            text = set_value(text, (*path, key), value)
            target.append(value) if isinstance(target, list) else target.update(new=value)
        elif action == "remove":
            text = remove_value(text, path)
            del get_entry(expected, path[:-1])[path[-1]]
        else:
            text = set_value(text, path, value)
            get_entry(expected, path[:-1])[path[-1]] = value
        assert normalize_empty(read_document(text, "spec")) == normalize_empty(expected), text


@pytest.mark.parametrize(
    ("edit", "arguments", "old", "new"),
    [
        (set_value, [("fitness", 0, "balance"), "no"], "gpa  # even", "no  # even"),
        (set_value, [("encoding", "size"), ["4", "5"]], "- 6", "- 5"),
        (set_value, [("collection",), "c"], "name: 班", "collection: c\nname: 班"),
        (set_value, [("search", "seed"), "1"], "conflicts", "conflicts\n\nsearch:\n  seed: 1\n"),
        (append_value, [("constraints",), {"pin": "p"}], "# none\n", "# none\n  - pin: p\n"),
        (append_value, [("name",), "b"], "班级😀", '["班级\\U0001F600", b]'),
        (remove_value, [("fitness", 0)], "  - balance: gpa  # even\n    weight: 3\n", ""),
        (remove_value, [("fitness", 1)], "  -\n    apart: 'it''s'\n", ""),
        (remove_value, [("search", "seed")], "", ""),
    ],
)
def test_an_edit_changes_no_other_character(edit, arguments, old, new):
    assert edit(BLOCK_SPEC, *arguments) == BLOCK_SPEC.replace(old, new)


def test_anchors_survive_and_aliases_are_not_expanded():
    text = "a: &size 4\nb: *size\nc: &map {d: 1}\ne: *map\n"
    assert read_document(set_value(text, ("a",), "5"), "spec")["b"] == "5"
    with pytest.raises(InvalidInput, match="only in the YAML"):
        set_value(text, ("e", "d"), "2")


@pytest.mark.parametrize("text", ["", "a: [", "a: 1\na: 2", "[" * 100_000, "a: 1\n---\nb: 2"], ids=len)
def test_invalid_text_is_not_edited(text):
    with pytest.raises(InvalidInput, match="Correct the spec's YAML"):
        set_value(text, ("a",), "1")
