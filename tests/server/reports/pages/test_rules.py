import numpy as np

from genlore_server.reports.pages import rules as rules_page
from tests.helpers.commands import SPECS
from tests.server.reports.helpers import SPECIAL_CHARACTERS, count_pdf_pages


def make_exhaustive_spec(columns=6, **encoding):
    codes = np.random.default_rng(0).integers(2, size=(200, columns))
    rows = [{f"c{j}": ("plain", SPECIAL_CHARACTERS)[code] for j, code in enumerate(row)} for row in codes]
    return {
        "name": "all",
        "data": {"table": {"rows": rows}},
        "encoding": {"type": "rules", "keep": "all", "max_conditions": 2} | encoding,
        "constraints": [{"require": "support >= 0.05"}, {"require": "confidence >= 0.3"}],
    }


def get_column_texts(page, number):
    return page.get_texts(f"#rules tbody td:nth-child({number})")


def test_table_sorts_and_filters_undisplayed_rules_too(client, open_report):
    run = client.mine_rules(make_exhaustive_spec())
    page, rules = open_report(run), {rule.id: rule for rule in run.rules}
    assert len(rules) > 500
    assert get_column_texts(page, 1) == list(rules)[:100]
    assert any(SPECIAL_CHARACTERS in text for text in get_column_texts(page, 2))

    for key in ("lift", "confidence", "support"):
        values = sorted(getattr(rule, key) for rule in rules.values())
        for expected in (values[::-1], values):
            page.click(f"[data-key={key}]")
            assert np.allclose([getattr(rules[id], key) for id in get_column_texts(page, 1)], expected[:100])
    first = rules[get_column_texts(page, 1)[0]]
    assert get_column_texts(page, 4)[0] == f"{first.count} of {first.covered}"

    page.click("#more")
    assert len(get_column_texts(page, 1)) == min(600, len(rules))
    page.fill("#find", "C5")
    assert page.get_texts("#shown") == [
        f"Showing 100 of {sum('c5' in str(r) for r in rules.values())} that match."
    ]
    page.select_option("#verdict", "subsumed")
    assert {rules[id].verdict for id in get_column_texts(page, 1)} == {"subsumed"}
    assert count_pdf_pages(page.render_pdf()) > 1


def test_table_without_javascript_shows_first_rules(client, open_report):
    run = client.mine_rules(make_exhaustive_spec(3))
    with_script = [text.partition("\n")[0] for text in get_column_texts(open_report(run), 2)]
    page = open_report(run, javascript_enabled=False)

    assert get_column_texts(page, 2) == with_script != []
    assert not page.get_texts(".controls")


def test_truncated_table_states_row_limit(client, open_report, monkeypatch):
    monkeypatch.setattr(rules_page, "_MAX_RULES", 30)
    run = client.mine_rules(make_exhaustive_spec(3))
    page = open_report(run)

    assert page.get_texts(".answer")[0].startswith(f"{len(run.rules)} rules")
    assert len(get_column_texts(page, 1)) == 30
    assert "holds the first 30 rules" in page.get_texts("#rules > .aside")[0]


def test_report_of_second_run_shows_verdicts_and_weakened_rules(client, open_report):
    client.mine_rules(SPECS / "at-risk.yaml", seed=1)
    run = client.mine_rules(SPECS / "at-risk.yaml", seed=1, data={"students": SPECS / "data/term-spring.csv"})
    page = open_report(run)

    assert page.get_texts("#rules .verdict") == [rule.verdict for rule in run.rules]
    assert "confirmed" in page.get_texts(".tile .verdict")
    assert len(page.get_texts("#faded tbody tr")) == run.message.rules.faded_count > 0
    assert "campus is “online”" in page.get_texts("#faded")[0]
    assert page.evaluate("document.querySelectorAll('#plot [clip-path] use').length") == len(run.rules)


def test_unmeasured_rule_shows_stated_confidence(client, open_report):
    page = open_report(
        client.add_rules('if absences > 9 then result == "fail" with confidence 0.8', "expert")
    )

    assert get_column_texts(page, 2) == ["If absences is over 9, then result is “fail”"]
    assert get_column_texts(page, 5) == ["80.0% claimed"]


def test_report_without_rules_states_empty_result(client, open_report):
    spec = make_exhaustive_spec(2) | {"constraints": [{"require": "support >= 0.9"}]}
    assert open_report(client.mine_rules(spec)).get_texts(".answer") == ["No rules were found."]


def test_classifier_report_preserves_rule_order(client, open_report):
    run = client.mine_rules(SPECS / "rules/classifier.yaml", seed=1)
    page = open_report(run)

    assert get_column_texts(page, 4) == [f"{rule.fired} rows" for rule in run.rules]
    assert get_column_texts(page, 2)[-1].startswith("Otherwise")
    assert not page.get_texts("#rules button")


def test_report_plots_confidence_over_time_once_for_each_table(client, open_report):
    run = client.mine_rules(SPECS / "at-risk.yaml", seed=1)
    assert not open_report(run).get_texts("#history")
    for _ in range(2):
        recheck = client.recheck_rules(run, SPECS / "data/term-spring.csv")
    page = open_report(recheck)

    assert len(page.get_texts("#history figure")) == len(run.rules)
    assert "campus is “online”" in page.get_texts("#history > p:not(.aside)")[0]
    # Each of the two measurements has a marker and two ends of an interval.
    assert page.evaluate("document.querySelectorAll('#history [clip-path] use').length") == 6 * len(run.rules)
