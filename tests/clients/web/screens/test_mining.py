"""From a dropped table to mined rules."""

import re

import pytest
import yaml
from playwright.sync_api import expect

from genlore import MemoryFile
from tests.helpers.commands import SPECS
from tests.helpers.console import choose_option, get_table_rows, upload_file, visit_page, wait_until_ready

TABLE = (
    (SPECS / "data/term-autumn.csv")
    .read_text()
    .replace("grade", "期末 Final score (%)")
    .replace("job", "<b>job</b>")
)


def open_form(page, collection, content):
    visit_page(page, f"/rules/mine?collection={collection}")
    with page.expect_navigation():
        upload_file(page, "Drop a table", "秋季 term.csv", content)
    wait_until_ready(page)


def mine_rules(page, remote):
    page.get_by_role("button", name="Mine", exact=True).click()
    page.wait_for_url(re.compile(r"/runs/\d+$"))
    wait_until_ready(page)
    return remote.get_run(page.url.rpartition("/")[2], full=True)


@pytest.mark.parametrize(
    ("column", "result_kind", "expected_keys"),
    [
        ("期末 Final score (%)", "The strongest rules", {"target": "期末 Final score (%)", "keep": 20}),
        ("<b>job</b>", "An ordered list", {"then": "<b>job</b>", "keep": "classifier"}),
    ],
)
def test_the_form_becomes_a_run_and_survives_a_reload(page, remote, column, result_kind, expected_keys):
    open_form(page, f"mining-{expected_keys['keep']}", TABLE)
    choose_option(page, "Column to predict", column)
    page.get_by_role("radio", name=result_kind).click()
    page.get_by_label("Or a condition").fill("absencs > 3")
    page.get_by_role("button", name="Mine", exact=True).click()
    expect(page.get_by_role("alert")).to_have_text(re.compile('^no column .* did you mean "absences"'))
    visit_page(page, page.url)
    expect(page.get_by_label("Or a condition")).to_have_value("absencs > 3")
    page.get_by_label("Or a condition").fill("")
    run = mine_rules(page, remote)
    assert yaml.safe_load(run.spec.text)["encoding"] == {"type": "rules", **expected_keys}
    assert len(get_table_rows(page, "Rules")) == run.message.rules.rule_count > 0


def test_predictions_are_identified_by_the_id_column(page, remote):
    rows = [f"u{index},{index % 10},{'fail' if index % 10 > 6 else 'pass'}" for index in range(100)]
    content = "\n".join(["student,absences,result", *rows])
    open_form(page, "mining-ids", content)
    expect(page.get_by_role("combobox", name="Id column")).to_have_value("student")
    choose_option(page, "Column to predict", "result")
    run = mine_rules(page, remote)
    response = remote.export_predictions(run, MemoryFile("new.csv", content.encode()), "csv")
    assert response.file.data.decode().splitlines()[1].startswith("u0,pass,")


def test_baskets_are_mined_for_every_rule(tablet_page, remote):
    page = tablet_page
    open_form(page, "mining-baskets", (SPECS / "data/baskets.csv").read_text())
    page.get_by_role("checkbox", name="basket").click()
    page.get_by_role("radio", name="Every rule").click()
    page.get_by_label("Least share of rows").fill("3")
    run = mine_rules(page, remote)
    expected_run = remote.mine_rules(SPECS / "rules/baskets.yaml")
    assert set(map(str, remote.list_rules(run))) == set(map(str, expected_run.rules))


def test_reading_options_apply_and_open_no_file(page, tmp_path):
    (tmp_path / "private.csv").write_text("a,secret\n1,2\n")
    open_form(page, "mining-options", "1,2\n3,4\n5,6\n")
    field = page.get_by_label("Reading options")
    for text, expected_text in (
        ("header: [a, b", "Write the reading options as in"),
        ("header: [a, b], skip: 1", "2 rows."),
        (f"header: [a, b], join: {{file: '{tmp_path}/private.csv', by: a}}", "was not sent"),
    ):
        field.fill(text)
        field.blur()
        expect(page.get_by_text(expected_text)).to_be_visible()
