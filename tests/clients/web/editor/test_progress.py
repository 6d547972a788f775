"""The live progress of a run."""

import random
import re

from playwright.sync_api import expect

from tests.helpers.console import visit_page


def test_a_run_is_watched_across_a_reload_and_stopped_with_its_best_result(page, remote):
    rng = random.Random(1)
    rows = [{"id": index, "gpa": rng.random(), "age": rng.random()} for index in range(200)]
    spec = {
        "collection": "progress",
        "data": {"people": {"rows": rows}},
        "encoding": {"type": "groups", "size": 4},
        "fitness": [{"balance": "gpa"}, {"similar": "age"}],
    }
    run = remote.start(spec, seconds=900, threads=1)
    try:
        for _ in range(2):
            visit_page(page, f"/runs/{run.id}/progress")
            expect(page.get_by_text("Best score")).to_be_visible()
            expect(page.get_by_role("img", name="The best score over time")).to_be_visible()
        page.get_by_role("button", name="Stop and keep the best").click()
        page.wait_for_url(re.compile(f"/runs/{run.id}/board"))
        stopped = remote.get_run(run)
        assert (stopped.state, len(stopped.groups)) == ("cancelled", 50)
    finally:
        remote.cancel(run)


def test_an_ended_run_of_another_kind_leads_to_its_page(page, remote):
    spec = {"collection": "progress", "encoding": {"type": "binary", "length": 4}}
    run = remote.optimize(spec | {"fitness": [{"maximize": "sum(x)"}]})
    page.goto(f"/runs/{run.id}/progress")
    page.wait_for_url(re.compile(f"/runs/{run.id}$"))
