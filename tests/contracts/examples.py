"""An example of every term type, in each section that allows it."""

from tests.core.groups.factories import CONSTRAINTS, FITNESS_TERMS, FORMULAS, STABLE_CONSTRAINT

FITNESS_EXAMPLES = [
    *(term for term, _ in FITNESS_TERMS),
    *({"maximize": formula} for formula in FORMULAS),
    {"minimize": "spread(sum(score))"},
    {"prefer": ["first", "second"], "criterion": "generous"},
    {"meet": "rounds"},
    {"no_repeats": "rounds"},
    {"no_repeats": "groups"},
    {"pin": {"p0": "Group 2"}},
]
CONSTRAINT_EXAMPLES = [
    *(term for term, _ in CONSTRAINTS),
    STABLE_CONSTRAINT,
    {"meet": "rounds"},
    {"no_repeats": "rounds"},
    {"no_repeats": "groups"},
]
