"""What every registered term type must satisfy. A new one needs an example in `factories.py`."""

import json
import pickle
import subprocess
import sys

import pytest

from genlore_core.errors import InputError
from genlore_core.registry import load_term_types
from genlore_core.spec.loading import SpecText, load_spec
from genlore_core.spec.schema import build_json_schema
from tests.contracts.examples import CONSTRAINT_EXAMPLES, FITNESS_EXAMPLES
from tests.core.groups.factories import ReferenceProblem, solve_spec

TERM_TYPES = load_term_types()

each_term_type = pytest.mark.parametrize("key", TERM_TYPES)


def find_example(examples, key):
    return next(term for term in examples if key in term)


def build_spec(fitness=(), constraints=()):
    spec = ReferenceProblem(1, 6, 2).build_spec({"count": 2}, fitness, constraints)
    return spec | {"search": {"stop": {"generations": 1}}}


@each_term_type
def test_schema_describes_key_and_options(key):
    properties = build_json_schema()["$defs"]["Term"]["properties"]
    assert properties[key]["description"]
    for option in TERM_TYPES[key].list_options():
        assert TERM_TYPES[key].model_fields[option].description
        assert f"With `{key}`" in properties[option]["description"]


@each_term_type
def test_term_survives_pickling(key):
    [term] = load_spec(SpecText(json.dumps(build_spec([find_example(FITNESS_EXAMPLES, key)])))).fitness
    copy = pickle.loads(pickle.dumps(term))
    assert (type(copy), copy.label, copy.location) == (TERM_TYPES[key], term.label, term.location)


@each_term_type
def test_misspelt_key_has_location_and_suggestion(key):
    text = f"encoding: {{type: groups, size: 2}}\nfitness:\n  - {key}x: a"
    with pytest.raises(InputError, match=f'spec:3:5: unknown key "{key}x"; did you mean "{key}"'):
        load_spec(SpecText(text))


@each_term_type
def test_fitness_result_has_term_type_and_argument(key):
    [term] = solve_spec(build_spec([find_example(FITNESS_EXAMPLES, key) | {"weight": 3}])).terms
    assert (term.term_type, term.label, term.weight) == (key, f"{key}: {term.argument}", 3)


@pytest.mark.parametrize("key", [key for key in TERM_TYPES if key not in ("maximize", "minimize")])
def test_constraint_result_has_term_type_and_argument(key):
    [constraint] = solve_spec(build_spec(constraints=[find_example(CONSTRAINT_EXAMPLES, key)])).constraints
    assert (constraint.term_type, constraint.label) == (key, f"{key}: {constraint.argument}")


def test_loading_term_types_does_not_import_numba():
    code = "import sys, genlore_core.registry as r; r.load_term_types(); assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
