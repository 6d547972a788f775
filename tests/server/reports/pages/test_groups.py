import pytest

from genlore.errors import ConstraintsNotMet
from genlore_api.formatting import format_number
from tests.server.reports.helpers import SPECIAL_CHARACTERS, count_pdf_pages, make_students, make_teams_spec

CARD_MEMBERS_SCRIPT = """Object.fromEntries([...document.querySelectorAll('.card')].map(card =>
    [card.querySelector('h4 bdi').textContent,
     [...card.querySelectorAll('li small')].map(e => e.textContent)]))"""


def test_report_cards_terms_and_unsatisfied_items_match_run(client, open_report):
    run = client.optimize(make_teams_spec(constraints=[{"no_repeats": "published"}]))
    page, (balance, friends) = open_report(run), run.terms

    assert page.get_texts(".answer") == [
        "12 placed in 4 groups of 3. Every constraint is met. 2 missed out on what they asked for."
    ]
    assert page.evaluate(CARD_MEMBERS_SCRIPT) == {
        group.name: list(group.members) for group in run.grouping.groups
    }
    assert page.get_texts(".term h3") == ["Groups alike in gpa", "Everybody with some of their friends"]
    assert page.get_texts(".term .bars > b") == [format_number(balance.value), format_number(friends.value)]
    actual_width, baseline_width = page.evaluate(
        "[...document.querySelectorAll('.bar')].map(e => parseFloat(e.style.width))"
    )[:2]
    assert actual_width / baseline_width == pytest.approx(balance.value / balance.random, abs=1e-3)
    assert page.evaluate(
        "[...document.querySelectorAll('.dots')].map(e => e.querySelectorAll('circle').length)"
    ) == [4, 4]
    assert page.get_texts("#unserved li span small") == list(friends.items)
    assert sorted(page.get_texts(".card li:has(.mark) small")) == list(friends.items)
    assert page.get_texts("#search .y-label") == ["↑ Best score so far"]


def test_report_escapes_user_text(client, open_report):
    rows = [{"id": f"<u>{i}", "name": f"{SPECIAL_CHARACTERS} {i}", SPECIAL_CHARACTERS: i} for i in range(6)]
    data = {"students": {"rows": rows}}
    page = open_report(
        client.optimize(
            make_teams_spec(name=SPECIAL_CHARACTERS, data=data, fitness=[{"balance": [SPECIAL_CHARACTERS]}])
        )
    )

    assert page.get_texts("h1") == [SPECIAL_CHARACTERS]
    assert page.get_texts(".term h3") == [f"Groups alike in {SPECIAL_CHARACTERS}"]
    assert sorted(page.get_texts(".card li")) == [f"{row['name']} {row['id']}" for row in rows]


def test_report_of_infeasible_run_lists_violations_first(client, open_report):
    with pytest.raises(ConstraintsNotMet) as raised:
        client.optimize(make_teams_spec(constraints=[{"each_gets": "friends"}]))
    page, [violation] = open_report(raised.value.run), raised.value.run.constraints

    assert page.get_texts(".answer")[0].endswith("Not every constraint is met.")
    assert violation.detail in page.get_texts("main > :first-child")[0]
    assert page.get_texts(".card.broken h4 bdi") == list(violation.groups) != []
    assert not page.get_texts(".met")


def test_report_with_rounds_shows_cards_and_schedule(client, open_report):
    encoding = {"type": "groups", "size": 3, "rounds": 2}
    run = client.optimize(
        make_teams_spec(9, encoding=encoding, fitness=[], constraints=[{"no_repeats": "rounds"}])
    )
    page = open_report(run)

    assert page.get_texts(".round") == ["Round 1", "Round 2"]
    assert page.get_texts("#itineraries tbody tr:first-child td")[1:] == [
        group.name for group in run.grouping.groups if "s000" in group.members
    ]


def test_report_of_repair_lists_moves_after_parent_is_deleted(client, open_report, genlore, kb):
    parent = client.optimize(make_teams_spec())
    repaired = client.repair(parent, data={"students": make_students(13)[:11] + make_students(13, 12)})
    page = open_report(repaired)

    changes = page.get_texts("#changes tbody tr")
    assert len(changes) == len(repaired.grouping.moves)
    assert any(row.startswith("学生 11 s011") and row.endswith("gone") for row in changes)
    assert "学生 12 s012 new" in page.get_texts(".card li")
    assert f"Run {parent.id}, teams" in page.get_texts("#provenance dl")[0]

    assert genlore("delete", parent.id, "--yes", "--kb", kb).status == 0
    assert "学生 12 s012 new" in open_report(repaired).get_texts(".card li")


def test_report_after_erasure_omits_person(client, genlore, kb):
    run = client.optimize(make_teams_spec())
    assert "学生 3<" in client.export(run, format="html").decode()
    assert genlore("erase", "s003", "--collection", "teams", "--yes", "--kb", kb).status == 0

    page = client.export(run, format="html").decode()
    assert "s003" not in page and "学生 3" not in page and "学生 4" in page


def test_search_box_filters_two_thousand_groups(client, open_report):
    rows = [{"id": f"s{i:04}", "group": f"第{i // 2}组"} for i in range(4000)]
    page = open_report(client.import_grouping(rows, "old"))

    assert page.evaluate("document.querySelectorAll('.card').length") == 2000
    assert "made elsewhere" in page.get_texts(".answer")[0]
    page.fill("#find", "S3999")
    assert page.get_texts(".card h4 bdi") == ["第1999组"]


def test_printed_page_count_grows_with_group_count(client, open_report):
    def count_report_pages(group_count):
        rows = [{"id": f"s{i}", "group": f"g{i // 5}"} for i in range(5 * group_count)]
        return count_pdf_pages(open_report(client.import_grouping(rows, "old")).render_pdf())

    assert count_report_pages(12) == 1
    assert 5 <= count_report_pages(240) <= 8  # about 40 cards per page


def test_report_shows_choice_histogram_and_unassigned_items(client, open_report):
    data = {
        "students": {"rows": [row | {"first": "red", "second": "blue"} for row in make_students(6)]},
        "projects": {"rows": [{"name": "red", "min": 1, "max": 3}, {"name": "blue", "min": 1, "max": 2}]},
    }
    encoding = {"type": "groups", "groups": "projects", "unplaced": "allow"}
    run = client.optimize(
        make_teams_spec(data=data, encoding=encoding, fitness=[{"prefer": ["first", "second"]}])
    )
    page, [unassigned] = open_report(run), run.grouping.unplaced

    assert page.get_texts(".histogram > :nth-child(3n)") == ["3", "2", "1"]
    assert "1 left unplaced." in page.get_texts(".answer")[0]
    assert page.get_texts("#unplaced small") == [unassigned.id]
