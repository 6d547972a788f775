"""Collections, runs of every kind, reports, provenance and erasure."""

import json

import pytest
from playwright.sync_api import expect

from genlore import Client, ConstraintsNotMet, MemoryFile
from tests.helpers.commands import SPECS, start_server
from tests.helpers.console import (
    choose_option,
    download_file,
    follow_link,
    get_table_rows,
    open_console_page,
    start_console,
    visit_page,
    wait_until_ready,
)

MARKUP = "<img src=x onerror=alert(1)>`${1}`{{7*7}}</script>"
COLLECTION = "二〇二七年春季学期/工程设计 & <b>class</b>"
NAMES = [
    "欧阳娜娜",
    MARKUP,
    "Maximiliana Wolfeschlegelsteinhausenbergerdorff",
    "Quentin Zebrowski",
    "Ann Abel",
    "Ed Eng",
]
SEARCH = {"seed": 1, "stop": {"generations": 3}}
ENDLESS_SPEC = {
    "name": "endless",
    "encoding": {"type": "real", "length": 50, "bounds": [-5, 5]},
    "fitness": [{"minimize": "sum(sin(x * 9) + x**2)"}],
}


def build_spec(collection, **sections):
    rows = [{"id": f"s{index:04}", "name": name, "gpa": index} for index, name in enumerate(NAMES)]
    spec = {"name": "teams", "collection": collection, "data": {"people": {"rows": rows}}, "search": SEARCH}
    return spec | {"encoding": {"type": "groups", "size": 2}, "fitness": [{"balance": "gpa"}]} | sections


@pytest.fixture(scope="module")
def run(server):
    with Client(server.address) as client:
        return client.publish(client.optimize(build_spec(COLLECTION)))


def test_a_collection_leads_to_a_run_and_its_downloads(page, remote, run):
    visit_page(page, "/")
    follow_link(page, page.get_by_role("link", name=COLLECTION))
    assert get_table_rows(page, "Published groupings")[0][1:3] == ["3", "6"]
    follow_link(page, page.get_by_role("region", name="Runs").get_by_role("link", name=f"Run {run.id}:"))
    assert [row[2] for row in get_table_rows(page, "Groups")] == list(
        map(", ".join, run.named_groups.values())
    )
    assert get_table_rows(page, "Terms")[0][0] == "balance: gpa"
    expect(page.get_by_text("Proved: no result has a better score.")).to_be_visible()
    expect(page.locator("img")).to_have_count(0)
    page.get_by_role("button", name="Download").click()
    download = download_file(page, page.get_by_text("CSV", exact=True))
    assert download == (f"teams-{run.id}.csv", remote.export(run, format="csv"))


def test_a_report_is_sandboxed(page, run):
    visit_page(page, f"/runs/{run.id}")
    page.get_by_role("link", name="Report").click()
    expect(page.get_by_text("Quentin Zebrowski").first).to_be_visible()
    assert page.evaluate("window.origin") == "null"


def test_provenance_is_shown_and_downloaded(page, remote, run):
    visit_page(page, f"/runs/{run.id}/provenance")
    assert {row[1] for row in get_table_rows(page, f"Sources of Run {run.id}")} >= {"spec"}
    _, data = download_file(page, page.get_by_role("button", name="Download PROV-JSON"))
    assert json.loads(data) == remote.prov_json(run)


def test_runs_are_filtered_by_state_and_show_their_broken_constraints(tablet_page, remote):
    page = tablet_page
    remote.optimize(build_spec("states"))
    with pytest.raises(ConstraintsNotMet) as raised:
        remote.optimize(build_spec("states", constraints=[{"require": "mean(gpa) >= 4"}]))
    visit_page(page, "/runs?collection=states")
    assert [row[2] for row in get_table_rows(page, "Runs")] == ["infeasible", "succeeded"]
    choose_option(page, "State", "infeasible")
    follow_link(page, page.get_by_role("button", name="Apply"))
    assert page.url.endswith("/runs?collection=states&state=infeasible")
    assert len(get_table_rows(page, "Runs")) == 1
    follow_link(page, page.get_by_role("link", name=f"Run {raised.value.run.id}:"))
    assert "not met" in [row[1] for row in get_table_rows(page, "Constraints")]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_front_leads_to_its_solutions(page, remote):
    front = remote.optimize(SPECS / "trade-off.yaml", seed=1, overrides={"search.stop.generations": 5})
    visit_page(page, f"/runs/{front.id}")
    assert len(get_table_rows(page, "Trade-offs")) == len(front.front)
    follow_link(page, page.get_by_role("link", name="Solution 1", exact=True))
    expect(page.get_by_role("link", name="Open the board")).to_have_attribute(
        "href", f"/runs/{front.front[0].run}/board"
    )


def test_clusters_vectors_and_experiments_show_their_results(page, remote):
    clusters = remote.optimize(SPECS / "customers.yaml", seed=1, overrides={"encoding.count": 3})
    visit_page(page, f"/runs/{clusters.id}")
    assert [row[0] for row in get_table_rows(page, "Clusters")] == list(clusters.groups)
    experiment = remote.run_experiment(SPECS / "experiments/weights.yaml", seeds=1)
    visit_page(page, f"/runs/{experiment.id}")
    assert len(get_table_rows(page, "Variants")) == len(experiment.experiment.cells)
    follow_link(page, page.get_by_role("region", name="Variants").get_by_role("link").first)
    vector = remote.get_run(experiment.experiment.cells[0].best_run)
    assert [int(row[1]) for row in get_table_rows(page, "Values")] == vector.values[:50]


def test_an_unfinished_run_offers_its_progress_and_no_report(page, remote):
    run = remote.start(ENDLESS_SPEC, seconds=600, threads=1)
    try:
        visit_page(page, f"/runs/{run.id}")
        expect(page.get_by_role("link", name="Watch or stop")).to_be_visible()
        expect(page.get_by_role("link", name="Report")).to_have_count(0)
    finally:
        remote.cancel(run)
    visit_page(page, f"/runs/{run.id}")
    expect(page.get_by_text("This run was stopped early.")).to_be_visible()


@pytest.mark.parametrize(
    "path", ["/runs/987654", "/rules/987654", "/collections?name=none", "/no-such-page", "/runs?page=x"]
)
def test_a_bad_url_has_an_error_and_a_way_back(page, path):
    visit_page(page, path)
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.get_by_role("link", name="Back to the collections")).to_be_visible()


def test_an_erasure_needs_a_confirmation_and_clears_the_console(page, remote):
    run = remote.optimize(build_spec("erasure"))
    run_page, draft_page = page.context.new_page(), page.context.new_page()
    visit_page(run_page, f"/runs/{run.id}")
    expect(run_page.get_by_role("region", name="Groups")).to_contain_text("Zebrowski")
    visit_page(draft_page, "/rules/add?collection=erasure")
    draft_page.get_by_role("textbox", name="Rules").fill("Zebrowski")

    visit_page(page, "/erase?collection=erasure")
    field = page.get_by_label("Id, email or full name")
    field.fill("Nobody Known")
    field.press("Enter")
    expect(page.get_by_text('Nothing in "erasure" names Nobody Known')).to_be_visible()
    field.fill("s0003")
    field.press("Enter")
    expect(page.get_by_text("Quentin Zebrowski")).to_be_visible()
    field.fill("s0004")  # the previewed person is erased, whatever the field says now
    page.get_by_role("button", name="Erase permanently").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert "s0003" in remote.get_run(run).names

    page.get_by_role("button", name="Erase permanently").click()
    with run_page.expect_navigation(), draft_page.expect_navigation():
        page.get_by_role("button", name="Erase", exact=True).click()
    expect(page.get_by_text("The person was erased.")).to_be_visible()
    assert set(remote.get_run(run).names) == set(run.names) - {"s0003"}
    wait_until_ready(run_page)
    assert "Ann Abel" in run_page.content() and "Zebrowski" not in run_page.content() + page.content()
    expect(draft_page.get_by_role("textbox", name="Rules")).to_have_value("")


def test_runs_that_a_dead_server_left_are_shown_as_interrupted(browser, tmp_path):
    with start_server(tmp_path / "genlore.db") as server, Client(server.address) as client:
        run = client.start(ENDLESS_SPEC, seconds=600, threads=1)
    with start_console(tmp_path) as console, open_console_page(browser, console) as page:
        visit_page(page, "/runs")
        assert get_table_rows(page, "Runs")[0][3] == "interrupted"
        follow_link(page, page.get_by_role("link", name=f"Run {run.id}:"))
        expect(page.get_by_text("Its process ended before it did.")).to_be_visible()


def test_a_failed_run_shows_its_error(page, remote):
    overrides = {"collection": "failed", "constraints": [], "encoding.max_conditions": 12}
    baskets = MemoryFile("baskets.csv", (",".join(f"item{index}" for index in range(60)) + "\n").encode() * 3)
    run = remote.watch(
        remote.start(
            SPECS / "rules/baskets.yaml", data={"baskets": baskets}, overrides=overrides, seconds=0.01
        )
    )
    assert run.state == "failed"
    visit_page(page, f"/runs/{run.id}")
    expect(page.get_by_role("status").filter(has_text="This run failed.")).to_contain_text(run.error)
