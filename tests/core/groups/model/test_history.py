import pytest

from genlore_core.errors import InputError
from genlore_core.problem import RunInputs
from genlore_core.results.groupings import Group, Grouping
from tests.core.groups.factories import compile_spec, make_people, solve_spec

PAIRINGS = {2: ["02", "13"], 3: ["03", "12"], 4: ["01", "23"]}
# Run 4 is a repair of run 1, so it is the oldest grouping.
RUN_INPUTS = RunInputs(
    history={
        run: Grouping([Group(pair, [f"p{digit}" for digit in pair]) for pair in pairs])
        for run, pairs in PAIRINGS.items()
    },
    history_versions={2: [2], 3: [3], 4: [4, 1]},
)


def build_spec(**options):
    return {
        "data": {"people": make_people(4)},
        "encoding": {"type": "groups", "size": 2},
        "constraints": [{"no_repeats": "published"} | options],
    }


@pytest.mark.parametrize(
    ("options", "repeated_run"), [({"last": 2}, 4), ({"runs": [1, 3]}, 2), ({"runs": [4, 2]}, 3)]
)
def test_only_the_selected_groupings_are_history(options, repeated_run):
    result = solve_spec(build_spec(**options), RUN_INPUTS)
    assert result.feasible
    pairs = sorted("".join(member[1] for member in group.members) for group in result.solution.groups)
    assert pairs == PAIRINGS[repeated_run]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runs": [3, 9]}, "`runs` names 9, .* it has 2, 3, 4"),
        ({"runs": [3], "last": 1}, "not both"),
        ({"no_repeats": "rounds", "last": 1}, "need `no_repeats: published`"),
    ],
)
def test_invalid_selection_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        compile_spec(build_spec(**options), RUN_INPUTS)
