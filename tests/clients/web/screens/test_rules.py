"""Listing, deciding about, adding, rechecking and applying rules."""

import pytest
from playwright.sync_api import expect

from tests.helpers.commands import SPECS
from tests.helpers.console import (
    choose_option,
    download_file,
    follow_link,
    get_table_rows,
    upload_file,
    visit_page,
    wait_until_ready,
)

SPRING = SPECS / "data/term-spring.csv"


@pytest.fixture
def run(remote, request):
    return remote.mine_rules(SPECS / "at-risk.yaml", seed=1, overrides={"collection": request.node.name})


def test_rules_are_filtered_sorted_and_paged_through_the_url(page, remote):
    overrides = {"collection": "paging", "constraints": [{"require": "support >= 0.02"}]}
    remote.mine_rules(SPECS / "rules/baskets.yaml", overrides=overrides)
    selection = {"collection": "paging", "where": "confidence >= 0.3", "order_by": "confidence asc"}
    expected_rules = list(map(str, remote.list_rules(**selection)))
    visit_page(page, "/rules?collection=paging")
    choose_option(page, "Sort by", "Lowest confidence")
    page.get_by_label("Measures").fill("confidence >= 0.3")
    with page.expect_navigation():
        page.get_by_label("Measures").press("Enter")
    wait_until_ready(page)
    assert [row[0] for row in get_table_rows(page, "Rules")] == expected_rules[:50]
    follow_link(page, page.get_by_role("link", name="Next page"))
    visit_page(page, page.url)
    assert [row[0] for row in get_table_rows(page, "Rules")] == expected_rules[50:100]
    page.get_by_role("button", name="Download").click()
    _, data = download_file(page, page.get_by_text("CSV", exact=True))
    assert data == remote.export_rules(**selection)
    assert len(data.splitlines()) == len(expected_rules) + 1

    visit_page(page, "/rules?collection=paging&where=lif+>+2")
    expect(page.get_by_role("alert")).to_contain_text('did you mean "lift"')
    expect(page.get_by_label("Measures")).to_have_value("lif > 2")
    visit_page(page, "/rules?collection=paging&where=confidence+>+2")
    expect(page.get_by_text("No rules match")).to_be_visible()


def test_a_recheck_adds_to_the_history_and_decisions_keep_their_reasons(page, remote, run):
    rule = run.rules[0]
    visit_page(page, f"/rules?collection={run.collection}")
    follow_link(page, page.get_by_role("link", name="Recheck"))
    upload_file(page, "Drop a table", "wrong.csv", "a,b\n1,2\n")
    expect(page.get_by_role("alert")).to_be_visible()
    with page.expect_navigation():
        upload_file(page, "Drop a table", SPRING.name, SPRING.read_bytes())
    wait_until_ready(page)
    follow_link(page, page.get_by_role("link", name=str(rule), exact=True))
    estimates = [measurement.estimate for measurement in remote.get_rule_history(rule).measurements]
    assert len(estimates) == 2
    assert [row[5] for row in get_table_rows(page, "Measurements")] == [
        f"{e.low:.1%} to {e.high:.1%}" for e in estimates
    ]
    expect(page.get_by_role("img", name="A chart").locator("svg")).to_contain_text(f"Run {run.id}")

    for button, reason in (("Reject", "<b>too</b> 粗糙"), ("Approve", "agreed")):
        page.get_by_label("Reason").fill(reason)
        follow_link(page, page.get_by_role("button", name=button))
    expected_decisions = [("rejected", "<b>too</b> 粗糙"), ("approved", "agreed")]
    assert [
        (entry.action, entry.reason) for entry in remote.get_rule_history(rule).decisions
    ] == expected_decisions
    assert [(row[1], row[3]) for row in get_table_rows(page, "Decisions")] == expected_decisions[::-1]


def test_a_typed_rule_survives_its_error_and_a_reload(page, remote, run):
    text = "if quizzes <= 2 then fails\nif comute >= 80 then fails"
    visit_page(page, f"/rules/add?collection={run.collection}")
    field = page.get_by_role("textbox", name="Rules")
    field.fill(text)
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_role("alert")).to_contain_text('did you mean "commute"')
    visit_page(page, page.url)
    expect(field).to_have_value(text)
    field.fill(text.replace("comute", "commute"))
    follow_link(page, page.get_by_role("button", name="Add"))
    assert "if commute >= 80 then fails" in map(str, remote.list_rules(collection=run.collection))
    assert len(get_table_rows(page, "Rules")) == 2


def test_predictions_are_those_of_the_client(page, remote, run, tmp_path):
    remote.write_predictions(run, SPRING, tmp_path / "expected.csv")
    visit_page(page, f"/rules?run={run.id}")
    follow_link(page, page.get_by_role("link", name="Predict"))
    for _ in range(2):  # the same file can be dropped again
        with page.expect_download() as download:
            upload_file(page, "Drop a table", SPRING.name, SPRING.read_bytes())
        expect(page.get_by_text("A rule matched")).to_be_visible()
        assert download.value.suggested_filename == "term-spring-predictions.csv"
        assert download.value.path().read_bytes() == (tmp_path / "expected.csv").read_bytes()


def test_an_edit_made_without_a_connection_is_kept(page):
    visit_page(page, "/rules/add?collection=offline")
    page.evaluate("() => { socket.io.reconnection(false); socket.io.engine.close(); }")
    expect(page.get_by_text("Connection lost")).to_be_visible()
    page.get_by_role("textbox", name="Rules").fill("if a == 1 then")
    page.evaluate("() => { socket.connect(); }")
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_role("alert")).to_contain_text("line:1:")
    visit_page(page, page.url)
    expect(page.get_by_role("textbox", name="Rules")).to_have_value("if a == 1 then")
