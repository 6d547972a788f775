"""The three-way merge of a spec's text."""

import pytest

from genlore_web.editor.merge import merge_texts


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        ("a b c", "a B c", "a B c"),
        ("a B c", "a b c", "a B c"),
        ("A b c", "a B c", "A B c"),
        ("x y a b c", "a c", "x y a c"),
        ("a b c d", "a b C", "a b C d"),
        ("A b c d", "a b c d", "A b c d"),
        ("A b c d", "a b c e", "A b c d e"),
        ("a x c", "a y c", "a y c"),
        ("a c", "a B c", "a B c"),
    ],
)
def test_both_changes_are_kept_unless_they_conflict(earlier, later, expected):
    texts = (text.replace(" ", "\n") for text in ("a b c", earlier, later))
    assert merge_texts(*texts).split("\n") == expected.split()
