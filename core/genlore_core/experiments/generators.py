"""Random instance generators, and the default spec for each generator type."""

from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import numpy as np

from genlore_core.errors import InputError
from genlore_core.kernels.arrays import Array, Ints
from genlore_core.memory import reserve_memory
from genlore_core.spec import experiments as models
from genlore_core.spec.experiments import Generator

Columns: TypeAlias = dict[str, Array]

# Parameters of the generated distributions. Changing one changes the instance that a seed produces.
_MAX_CITY_COORDINATE = 1000
_GPA_MEAN = 3
_GPA_STD = 0.5
_GPA_RANGE = (1, 4)
_MOTIVATION_LEVEL_COUNT = 3
_MAX_VISIT_COUNT = 20

_BYTES_PER_CELL = 80


def build_default_spec(generator: Generator) -> dict[str, Any]:
    """Build the spec for an entry that has neither `file` nor `spec`."""

    def build_spec(
        tables: Sequence[str], encoding: dict[str, Any], *fitness: dict[str, str]
    ) -> dict[str, Any]:
        return {"data": dict.fromkeys(tables), "encoding": encoding, "fitness": fitness}

    match generator:
        case models.Students():
            terms = {"balance": "gpa"}, {"each_gets": "friends"}
            return build_spec(["students", "friends"], {"type": "groups", "size": 4}, *terms)
        case models.Points():
            encoding = {"type": "clusters", "count": generator.clusters, "scale": "none"}
            return build_spec(["points"], encoding, {"minimize": "sse"})
        case models.PlantedRules():
            encoding = {"type": "rules", "then": 'outcome == "yes"', "keep": generator.rules}
            return build_spec(
                ["rows"], encoding | {"max_conditions": generator.conditions}, {"maximize": "leverage"}
            )
        case models.RandomSat():
            search_settings = {"search": {"stop": {"target": 0}}}
            return (
                build_spec(["clauses"], {"type": "binary"}, {"minimize": "unsatisfied(clauses)"})
                | search_settings
            )
        case models.NkLandscape():
            return build_spec(["genes"], {"type": "binary"}, {"maximize": "landscape(genes)"})
    return build_spec(["cities"], {"type": "permutation"}, {"minimize": "tour(cities)"})


def generate_tables(generator: Generator, seed: int, table_names: Collection[str]) -> dict[str, Columns]:
    """Generate an instance, and return those of its tables that are in `table_names`."""
    # The second element makes this stream independent of the search's, which uses the same seed.
    rng = np.random.default_rng([seed if generator.instance is None else generator.instance, 1])
    match generator:
        case models.Students():
            tables = _generate_students(generator, rng, "visits" in table_names)
        case models.Points():
            tables = {"points": _generate_points(generator, rng)}
        case models.PlantedRules():
            tables = {"rows": _generate_planted_rules(generator, rng)}
        case models.RandomSat():
            tables = {"clauses": _generate_clauses(generator, rng)}
        case models.NkLandscape():
            tables = {"genes": _generate_nk_landscape(generator, rng)}
        case models.RandomCities():
            x, y = rng.uniform(0, _MAX_CITY_COORDINATE, (2, generator.count)).round(1)
            tables = {"cities": {"x": x, "y": y}}
    if not tables.keys() & table_names:
        raise InputError(f"the spec's `data` must include a generated table: {', '.join(tables)}", generator)
    return {name: columns for name, columns in tables.items() if name in table_names}


def _check_cell_count(cell_count: int, generator: Generator) -> None:
    if cell_count > models.MAX_GENERATED_CELLS:
        raise InputError(
            f"{cell_count:,} generated cells exceed the limit of {models.MAX_GENERATED_CELLS:,}", generator
        )
    reserve_memory(_BYTES_PER_CELL * cell_count, "the generated tables")


def _check_maximum(generator: Generator, key: str, maximum: int, reason: str) -> None:
    value = getattr(generator, key)
    if value > maximum:
        raise InputError(
            f"{key} must be at most {maximum} ({reason}), got {value}", generator.get_key_location(key)
        )


def _sample_distinct(rng: np.random.Generator, row_count: int, count: int, population_size: int) -> Ints:
    """Sample `count` distinct integers below `population_size` per row, by Floyd's algorithm."""
    samples = np.empty((row_count, count), np.int64)
    for column, max_value in enumerate(range(population_size - count, population_size)):
        draw = rng.integers(max_value + 1, size=row_count)
        samples[:, column] = np.where((samples[:, :column] == draw[:, None]).any(axis=1), max_value, draw)
    return samples


def _sample_other_ids(rng: np.random.Generator, n: int, count: int) -> Ints:
    """Sample `count` distinct other ids for each id from 1 to `n`."""
    return (np.arange(n)[:, None] + 1 + _sample_distinct(rng, n, count, n - 1)) % n + 1


def _generate_students(
    generator: models.Students, rng: np.random.Generator, include_visits: bool
) -> dict[str, Columns]:
    n, ids = generator.count, np.arange(1, generator.count + 1)
    _check_maximum(generator, "friends", n - 1, "the number of other students")
    if include_visits:
        _check_cell_count(3 * n * n, generator)
    tables: dict[str, Columns] = {
        "students": {
            "id": ids,
            "gpa": rng.normal(_GPA_MEAN, _GPA_STD, n).clip(*_GPA_RANGE).round(2),
            "gender": rng.choice(["F", "M"], n),
            "motivation": rng.integers(_MOTIVATION_LEVEL_COUNT, size=n),
        },
        "friends": {
            "from": ids.repeat(generator.friends),
            "to": _sample_other_ids(rng, n, generator.friends).ravel(),
        },
    }
    visitor, visited = np.nonzero(~np.eye(n if include_visits else 0, dtype=np.bool_))
    counts = rng.integers(_MAX_VISIT_COUNT + 1, size=len(visitor))
    return tables | {"visits": {"from": visitor + 1, "to": visited + 1, "weight": counts}}


def _generate_points(generator: models.Points, rng: np.random.Generator) -> Columns:
    _check_maximum(generator, "clusters", generator.count, "the number of points")
    _check_cell_count(generator.count * generator.dimensions, generator)
    centres = rng.random((generator.clusters, generator.dimensions))
    points = rng.normal(centres[np.arange(generator.count) % generator.clusters], generator.spread)
    return {f"x{number}": column for number, column in enumerate(points.T, 1)}


def _generate_planted_rules(generator: models.PlantedRules, rng: np.random.Generator) -> Columns:
    _check_maximum(generator, "conditions", generator.columns, "the number of columns")
    _check_cell_count(generator.rows * generator.columns, generator)
    codes = rng.integers(generator.values, size=(generator.rows, generator.columns))
    is_covered = np.zeros(generator.rows, np.bool_)
    for columns in _sample_distinct(rng, generator.rules, generator.conditions, generator.columns):
        is_covered |= (codes[:, columns] == rng.integers(generator.values, size=len(columns))).all(axis=1)
    labels = np.array([f"v{value + 1}" for value in range(generator.values)])
    outcome = np.where(is_covered ^ (rng.random(generator.rows) < generator.noise), "yes", "no")
    return {f"c{number}": labels[column] for number, column in enumerate(codes.T, 1)} | {"outcome": outcome}


def _generate_clauses(generator: models.RandomSat, rng: np.random.Generator) -> Columns:
    count, width = max(1, round(generator.ratio * generator.variables)), generator.width
    _check_maximum(generator, "width", generator.variables, "the number of variables")
    _check_cell_count(3 * count * width, generator)
    variables = _sample_distinct(rng, count, width, generator.variables)
    # Each bit of a pattern says whether a literal agrees with the hidden assignment.
    patterns = rng.integers(generator.planted, 2**width, (count, 1))
    signs = (patterns >> np.arange(width) & 1) == rng.integers(2, size=generator.variables)[variables]
    return {
        "clause": np.arange(1, count + 1).repeat(width),
        "literal": np.where(signs, variables + 1, -variables - 1).ravel(),
        "variables": np.full(count * width, generator.variables),
    }


def _generate_nk_landscape(generator: models.NkLandscape, rng: np.random.Generator) -> Columns:
    _check_maximum(generator, "k", generator.n - 1, "the number of other genes")
    _check_cell_count(generator.n * 2 ** (generator.k + 1), generator)
    links = {
        f"link{number}": column
        for number, column in enumerate(_sample_other_ids(rng, generator.n, generator.k).T, 1)
    }
    return links | {
        f"f{pattern}": rng.random(generator.n).round(4) for pattern in range(2 ** (generator.k + 1))
    }
