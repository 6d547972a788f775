import json

import numpy as np

from genlore_core.errors import DiagnosticCollector
from genlore_core.rules.index.bitmap_index import build_index
from genlore_core.rules.language.columns import parse_definitions
from genlore_core.rules.problem import build_rules_problem
from genlore_core.rules.rule_list.synthetic_rows import decode_levels, encode_levels, generate_rows
from genlore_core.spec.loading import SpecText, load_spec
from tests.core.rules.helpers import build_spec, build_table, generate_noise_rows


def index_rows(rows):
    """Index every column as both a condition and a conclusion."""
    options = load_spec(SpecText(json.dumps(build_spec()))).encoding
    problem = build_rules_problem(build_table(rows), options, parse_definitions({}), DiagnosticCollector())
    return build_index(problem, lambda condition: 2, lambda: None, level_count=32).index


def test_levels_round_trip_through_bitsets():
    rows = generate_noise_rows(300, 1, missing_rate=0.1)
    index = index_rows(rows)
    levels = decode_levels(index, 300)
    assert levels[2].tolist() == [-1 if row["n"] is None else row["n"] for row in rows]
    assert (encode_levels(index, levels) == index.bits).all()


def test_generated_rows_have_one_category_in_column_of_several_features():
    index = index_rows([{"code": f"c{n % 100}", "n": n % 7} for n in range(300)])
    levels = decode_levels(index, 300)
    generated = generate_rows(index, levels, 3000, np.random.default_rng(1))
    assert ((generated[:2] >= 0).sum(axis=0) == 1).all()
    assert len(np.unique(generated, axis=1).T) > 300
