"""The group board, in a browser."""

import uuid
from contextlib import suppress

import pytest
from playwright.sync_api import Error, expect

from genlore import MemoryFile
from tests.helpers.console import download_file, follow_link, upload_file, visit_page, wait_until_ready

MARKUP = "<img src=x onerror=alert(1)> {{ 1 + 1 }}"
NAMES = ["Ada Berg", "Ben Castro", "Cléo Dang", "Dev Eze", "Emil Gupta", "Fay Ito", "王小明", MARKUP]


def build_roster(names=NAMES):
    rows = [f"s{i},{name},s{i}@example.org,{i * i},{'ab'[i % 2]},code" for i, name in enumerate(names)]
    return "\n".join(["id,name,email,mark,site,skills", *rows])


def create_run(remote, encoding=None, **keys):
    spec = {
        "name": "teams",
        "collection": f"board-{uuid.uuid4()}",
        "data": {
            "people": {"file": "people.csv", "read": {"skills": {"as": "list"}}},
            "rooms": {"rows": [{"name": name, "min": 0, "max": 8} for name in ("North", "South", "West")]},
        },
        "encoding": {"type": "groups", **(encoding or {"size": 2})},
        "fitness": [{"balance": "mark"}],
    } | keys
    return remote.optimize(spec, data={"people": MemoryFile("people.csv", build_roster().encode())}, seed=1)


def find_group(page, name):
    return page.get_by_role("group", name=name, exact=True)


def find_card(parent, item):
    return parent.locator(f".board-card[data-id={item}]")


def find_button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def drag_card(page, card, target):
    card.hover()
    page.mouse.down()
    target.hover(force=True)
    page.mouse.up()


def get_run_id(page):
    return page.url.split("/runs/")[1].split("/")[0]


@pytest.fixture
def run(remote):
    return create_run(remote)


def test_a_swap_is_evaluated_undone_kept_over_a_reload_and_saved(page, remote, run):
    first, second = run.groups["Group 1"][0], run.groups["Group 2"][0]
    visit_page(page, f"/runs/{run.id}/board")
    expect(find_card(page, "s7")).to_contain_text(MARKUP)
    expect(find_card(page, "s3")).to_have_accessible_name("Dev Eze, mark 9")
    drag_card(page, find_card(page, first), find_card(page, second))
    moved_card = find_card(find_group(page, "Group 2"), first)
    expect(moved_card).to_be_visible()
    expect(page.locator(".board-term", has_text="balance: mark")).to_contain_text("worse")
    page.keyboard.press("Control+z")
    expect(find_card(find_group(page, "Group 1"), first)).to_be_visible()

    visit_page(page, page.url)
    find_button(page, "Redo").click()
    expect(moved_card).to_be_visible()
    visit_page(page, page.url)
    expect(moved_card).to_be_visible()
    assert len(remote.list_versions(run)) == 1

    follow_link(page, find_button(page, "Save version"))
    saved = remote.get_run(get_run_id(page))
    assert saved.parent == run.id
    assert first in saved.groups["Group 2"]
    follow_link(page, page.get_by_role("link", name="See who moved"))
    expect(page.get_by_role("region", name="Who moved").locator("tbody tr")).to_have_count(2)
    expect(page.get_by_role("region", name="Terms")).to_contain_text("worse")


def test_a_move_by_keyboard_breaks_the_sizes_and_publishing_is_refused(page, remote, run):
    item = run.groups["Group 1"][0]
    visit_page(page, f"/runs/{run.id}/board")
    find_button(page, "Optimise the rest").focus()
    for key in ("Tab", "ArrowDown", "Space", "ArrowRight", "ArrowUp", "Space"):
        page.keyboard.press(key)
    expect(find_card(find_group(page, "Group 2"), item)).to_be_focused()
    expect(page.get_by_role("alert")).to_contain_text("Broken: sizes")
    page.get_by_role("checkbox", name="Only broken").click()
    expect(page.locator(".board-group:visible")).to_have_count(2)

    follow_link(page, page.get_by_role("link", name="Publish and download"))
    follow_link(page, find_button(page, "Save them"))
    find_button(page, "Publish").click()
    expect(page.get_by_role("alert")).to_contain_text("breaks constraints")
    page.get_by_role("checkbox").click()
    follow_link(page, find_button(page, "Publish"))
    assert remote.get_run(get_run_id(page)).grouping.published


def test_a_drag_by_touch_moves_into_an_empty_named_group(tablet_page, remote):
    page, run = tablet_page, create_run(remote, {"groups": "rooms"}, fitness=[{"maximize": "highest(size)"}])
    [empty_name, _] = {"North", "South", "West"} - run.groups.keys()
    visit_page(page, f"/runs/{run.id}/board")
    session = page.context.new_cdp_session(page)
    start, end = (
        [{"x": box["x"] + box["width"] / 2, "y": box["y"] + 15}]
        for box in (
            find_card(page, "s0").locator("[data-icon=handle]").bounding_box(),
            find_group(page, empty_name).bounding_box(),
        )
    )
    for event_type, points in (("touchStart", start), ("touchMove", end), ("touchEnd", [])):
        session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})
    expect(find_card(find_group(page, empty_name), "s0")).to_be_visible()


def test_locks_block_moves_and_survive_optimising_the_rest(page, remote, run):
    (a, _), (b, _), (c, _), (d, _) = run.groups.values()
    swaps = [(a, "1", "2"), (b, "2", "1"), (c, "3", "4"), (d, "4", "3")]
    edited = remote.save_moves(run, [(item, f"Group {old}", f"Group {new}") for item, old, new in swaps])
    visit_page(page, f"/runs/{edited.id}/board")
    page.get_by_title("Lock Group 1").click()
    find_card(page, a).click()
    find_button(page, "Lock").click()
    expect(find_button(page, "Unlock")).to_be_visible()
    drag_card(page, find_card(page, c), find_card(page, b))
    expect(page.get_by_role("alert")).to_contain_text("Group 1 is locked")

    follow_link(page, find_button(page, "Optimise the rest"))
    result = remote.get_run(get_run_id(page))
    assert result.groups["Group 1"] == edited.groups["Group 1"]
    assert a in result.groups["Group 2"]
    assert result.score > edited.score
    expect(page.get_by_title("Unlock Group 1")).to_be_visible()


def build_marks(indexes):
    return "id,mark\n" + "".join(f"s{i},{i**1.5}\n" for i in indexes)


def create_slow_run(remote):
    """Return a run whose spec searches for ten minutes."""
    spec = {
        "collection": f"board-{uuid.uuid4()}",
        "data": {"people": "people.csv"},
        "encoding": {"type": "groups", "size": 4},
        "fitness": [{"balance": "mark"}],
        "search": {"stop": {"seconds": 600}},
    }
    data = {"people": MemoryFile("people.csv", build_marks(range(120)).encode())}
    return remote.optimize(spec, data=data, seconds=0.1)


def test_a_stopped_search_leaves_the_board_editable(page, remote):
    run = create_slow_run(remote)
    visit_page(page, f"/runs/{run.id}/board")
    find_button(page, "Optimise the rest").click()
    page.get_by_title("Lock Group 1", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("A new version is being made")
    visit_page(page, page.url)
    find_button(page, "Stop").click()
    expect(find_button(page, "Stop")).to_be_hidden()
    page.get_by_title("Lock Group 1", exact=True).click()
    expect(page.get_by_title("Unlock Group 1")).to_be_visible()


def test_search_then_ask_why_and_apply_an_alternative(page, remote, run):
    visit_page(page, f"/runs/{run.id}/board")
    page.get_by_label("Search").fill("cleo, 小明")
    expect(page.locator(".board-match")).to_have_count(2)
    expect(page.locator(".board-group:visible")).to_have_count(2)
    find_card(page, "s2").click()
    find_button(page, "Why here?").click()
    expect(page.get_by_role("dialog")).to_contain_text("Why is Cléo Dang here?")
    find_button(page, "Apply").first.click()
    expect(
        find_card(find_group(page, remote.explain(run, "s2").alternatives[0].target), "s2")
    ).to_be_visible()


def test_a_move_changes_only_its_round_and_can_unplace(page, remote):
    encoding = {"size": [2, 4], "count": 2, "rounds": 2, "unplaced": "allow"}
    run = create_run(remote, encoding, constraints=[{"roles": "skills", "required": ["code"]}])
    visit_page(page, f"/runs/{run.id}/board?round=2")
    expect(page.locator(".board-card mark")).to_have_count(2)
    find_card(page, "s0").click()
    find_button(page, "Move…").click()
    page.get_by_label("Move to a group").click()
    page.get_by_role("option", name="Not placed").click()
    expect(find_card(find_group(page, "Not placed"), "s0")).to_be_visible()
    follow_link(page, find_button(page, "Save version"))
    assert page.url.endswith("?round=2")
    assert [(item.id, item.round) for item in remote.get_run(get_run_id(page)).grouping.unplaced] == [
        ("s0", 2)
    ]


def test_sections_and_several_groups_for_each_person(page, remote):
    run = create_run(remote, {"size": 2, "split_by": "site", "groups_per_item": 2})
    own_names = [name for name, members in run.groups.items() if "s0" in members]
    visit_page(page, f"/runs/{run.id}/board")
    card = find_card(find_group(page, own_names[0]), "s0")
    drag_card(page, card, find_group(page, own_names[1]).locator(".board-title"))
    expect(page.get_by_role("alert")).to_contain_text("already a member")
    drag_card(page, card, find_group(page, "b - Group 1").locator(".board-title"))
    expect(page.get_by_role("alert").filter(has_text="split_by: site")).to_contain_text("Ada Berg")


def test_an_imported_grouping_is_edited_and_an_edit_outlasts_a_lost_connection(page, remote):
    rows = [{"id": f"s{i}", "name": name, "group": f"Team {i // 4}"} for i, name in enumerate(NAMES)]
    run = remote.import_grouping(rows, f"board-{uuid.uuid4()}")
    visit_page(page, f"/runs/{run.id}/board")
    drag_card(page, find_card(page, "s0"), find_card(page, "s4"))
    expect(find_card(find_group(page, "Team 1"), "s0")).to_be_visible()
    page.evaluate("window.socket.io.engine.close()")
    page.wait_for_function("window.socket.connected")
    wait_until_ready(page)
    follow_link(page, find_button(page, "Save version"))
    assert "Ada Berg" in remote.get_run(get_run_id(page)).named_groups["Team 1"]


def test_a_repair_from_a_new_roster_lists_who_changed(page, run):
    visit_page(page, f"/runs/{run.id}/board/repair")
    upload_file(
        page, "The new roster", "week3.csv", build_roster().replace("s0,Ada Berg,s0", "s9,Nia Park,s9")
    )
    expect(page.get_by_text("week3.csv").last).to_be_visible()
    visit_page(page, page.url)
    follow_link(page, find_button(page, "Repair"))
    expect(page.get_by_role("row", name="Ada Berg")).to_contain_text("left")
    expect(page.get_by_role("row", name="Nia Park")).to_contain_text("joined")


def test_a_long_repair_warns_of_locks_shows_progress_and_can_be_stopped(page, remote):
    run = create_slow_run(remote)
    visit_page(page, f"/runs/{run.id}/board")
    page.get_by_title("Lock Group 1", exact=True).click()
    expect(page.get_by_title("Unlock Group 1")).to_be_visible()
    follow_link(page, page.get_by_role("link", name="New roster"))
    expect(page.get_by_text("locks do not apply to a repair")).to_be_visible()
    upload_file(page, "The new roster", "week3.csv", build_marks(range(60, 180)))
    expect(page.locator(".q-chip", has_text="week3.csv")).to_be_visible()
    page.get_by_label("Moves allowed").fill("100")
    follow_link(page, find_button(page, "Repair"))
    expect(page.get_by_text("Evaluations")).to_be_visible()
    follow_link(page, find_button(page, "Stop and keep the best"))
    expect(page.get_by_role("region", name="Who moved")).to_be_visible()
    repaired = remote.get_run(get_run_id(page))
    assert (repaired.parent, repaired.stop_reason) == (run.id, "cancelled")


def test_an_erasure_by_another_program_discards_the_board_draft(page, remote, run):
    visit_page(page, f"/runs/{run.id}/board")
    find_card(page, "s0").click()
    find_button(page, "Lock").click()
    expect(page.get_by_text("Locked Ada Berg.")).to_be_visible()
    page.goto("about:blank")  # the console's timer could otherwise reload it during the next navigation
    remote.erase("s0", run.collection, confirm=True)
    visit_page(page, f"/runs/{run.id}/board")
    expect(find_card(page, "s1")).to_be_visible()
    assert "Ada Berg" not in page.content()


def test_a_roster_dropped_before_an_erasure_by_another_program_is_not_stored(page, remote, run):
    visit_page(page, f"/runs/{run.id}/board/repair")
    upload_file(page, "The new roster", "week3.csv", build_roster())
    expect(page.locator(".q-chip", has_text="week3.csv")).to_be_visible()
    button = find_button(page, "Repair").element_handle()
    with page.expect_navigation():
        remote.erase("s0", run.collection, confirm=True)
        with suppress(Error):  # the console's timer may have reloaded the page already
            button.dispatch_event("click")
    wait_until_ready(page)
    expect(page.locator(".q-chip")).to_have_count(0)
    assert [stored.id for stored in remote.list_runs(run.collection)] == [run.id]


def test_downloads_equal_the_exports(page, remote, run):
    visit_page(page, f"/runs/{run.id}/board/share")
    assert download_file(page, page.get_by_role("button", name="CSV"))[1] == remote.export(run, format="csv")
    assert b"Ada Berg" in download_file(page, find_button(page, "Report (HTML)"))[1]
    for label, format, options in (
        ("Canvas", "canvas", {}),
        ("Moodle: Upload users", "moodle", {"course": "BIO1"}),
        ("Names by group", "names", {}),
    ):
        page.get_by_label("Format").click()
        page.get_by_role("option", name=label).click()
        for value in options.values():
            page.get_by_label("Short name of the course").fill(value)
        expected = remote.export(run, format=format, on_note=str, **options)
        assert download_file(page, find_button(page, "Download")) == (
            f"teams-{run.id}-{format}.csv",
            expected,
        )
