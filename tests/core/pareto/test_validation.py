import pytest

from genlore_core.errors import InputError
from tests.core.pareto.fronts import compile_spec

BINARY = "encoding: {type: binary, length: 4}"
TWO_TERMS = "fitness: [maximize: 'x[0]', minimize: sum(x)]"
RULES = "data: {t: {rows: [{a: x, b: y}, {a: z, b: w}]}}\nencoding: {type: rules}"


@pytest.mark.parametrize(
    ("sections", "search", "expected"),
    [
        (f"{BINARY}\nfitness: [minimize: sum(x)]", "", "2:.*2 to 20 fitness terms.*got 1"),
        (f"{BINARY}\nfitness: [maximize: 'x[0]', {{minimize: sum(x), weight: 0}}]", "", "2:.*got 1"),
        (f"{BINARY}\n{TWO_TERMS}", "algorithm: simple", "2:.*needs the default algorithm"),
        (f"{BINARY}\n{TWO_TERMS}", "stop: {target: 1}", "3:.*no single score"),
        (f"{BINARY}\n{TWO_TERMS}", "population: 1001", "3:.*at most 1,000"),
        (f"{BINARY}\nfitness: [maximize: 'x[0] + noise()', minimize: sum(x)]", "", "2:.*noise"),
        (f"{BINARY}\nfitness: [maximize: 'x[0]', {{minimize: sum(x), priority: 1}}]", "", "2:.*tiers"),
        (RULES, "", "2:.*does not apply to rules"),
    ],
)
def test_a_contradiction_is_reported_with_its_line(sections, search, expected):
    with pytest.raises(InputError, match=f":{expected}"):
        compile_spec(f"search:\n  pareto: true\n  {search}\n{sections}")
