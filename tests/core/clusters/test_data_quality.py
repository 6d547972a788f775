"""Empty cells, identifiers, and data in which the count or any structure is doubtful."""

import numpy as np
import pytest

from tests.core.clusters.helpers import (
    SHORT_SEARCH,
    build_columns,
    generate_blobs,
    get_labels,
    solve_clustering,
)


def has_note(result, text):
    return any(text in note for note in result.notes)


def test_rows_with_empty_cells_join_their_own_cluster():
    points = generate_blobs(1, 400, 4, 4)
    points[np.arange(200), np.random.default_rng(0).integers(4, size=200)] = np.nan
    result = solve_clustering(points, 4, search=SHORT_SEARCH)
    labels = get_labels(result).reshape(-1, 4)
    assert len(set(labels[0])) == 4 and (labels == labels[0]).all()
    assert has_note(result, "Empty cells were estimated")


def test_identifier_is_no_default_feature():
    columns = build_columns(generate_blobs(1, 60, 2, 3)) | {"customer_id": 1000.0 * np.arange(60)}
    result = solve_clustering(columns, 3, search=SHORT_SEARCH)
    assert list(result.solution.groups[0].values) == ["x0", "x1"]
    assert has_note(result, '"customer_id"')


@pytest.mark.parametrize(("count", "expected"), [([2, 3], "end"), ([6, 8], "start"), ([2, 7], None)])
def test_count_at_an_end_of_its_range_is_noted(count, expected):
    centres = 30 * np.eye(5)[np.arange(200) % 5]
    result = solve_clustering(
        centres + np.random.default_rng(0).normal(size=(200, 5)), count, search=SHORT_SEARCH
    )
    ends = [end for end in ("start", "end") if has_note(result, f"the {end} of the range")]
    assert ends == [expected] * bool(expected)


@pytest.mark.parametrize(("row_count", "dimensions"), [(100, 2), (600, 1), (600, 2), (600, 8)])
def test_absence_of_structure_is_noted(row_count, dimensions):
    rng = np.random.default_rng(row_count + dimensions)
    uniform, normal = rng.random((row_count, dimensions)), rng.normal(size=(row_count, dimensions))
    separated = normal + 7 * (np.arange(row_count) % 3)[:, None] * np.eye(dimensions)[0]
    results = [solve_clustering(points, 3, search=SHORT_SEARCH) for points in (uniform, normal, separated)]
    assert [has_note(result, "no clear structure") for result in results] == [True, True, False]
