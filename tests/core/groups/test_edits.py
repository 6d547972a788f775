import pytest

from genlore_core.errors import InputError
from genlore_core.groups.edits import apply_moves
from genlore_core.results.groupings import Group, Grouping, Move, Unplaced

GROUPING = Grouping([Group("A", ["a", "b"], roles={"a": "lead"}), Group("B", ["c"])], [Unplaced("d")])


def test_moves_apply_in_order():
    moves = [Move("a", "A", "B"), Move("d", "", "C"), Move("b", "A", ""), Move("c", "", "C")]
    assert apply_moves(GROUPING, moves) == Grouping(
        [Group("B", ["c", "a"], roles={"a": "lead"}), Group("C", ["d", "c"])], [Unplaced("b")]
    )


@pytest.mark.parametrize(
    ("move", "message"),
    [
        (Move("x", "", "A"), 'the id "x", which is not in the grouping'),
        (Move("a", "B", "A"), '"a" cannot leave "B"'),
        (Move("a", "", "A"), '"a" cannot join "A"'),
        (Move("a", "A", "B", 2), "round must be from 0 to 0, got 2"),
    ],
)
def test_invalid_moves_are_refused(move, message):
    with pytest.raises(InputError, match=message):
        apply_moves(GROUPING, [move])
