"""From dropped files to a run: the form, the YAML, unmatched entries and the download."""

import re

import pytest
from playwright.sync_api import expect

from genlore import MemoryFile
from genlore_core.spec.document import read_document
from tests.helpers.console import download_file, follow_link, upload_file, visit_page, wait_until_ready

MARKUP = "<img src=x onerror=alert()>{{x}}"
NAMES = ["Ada Abbot", "Ben Birch", "Cleo Cole", "Dev Dunn", "Eve Eng", "Flo Fox", "Gus Gray", "欧阳娜娜"]
ROSTER = "email,name,gpa,age\n" + "".join(
    f"s{index}@x.org,{name},{2 + index * 0.23:.2f},{18 + index * 5 % 7}\n" for index, name in enumerate(NAMES)
)
SURVEY = f"""Email Address,Your name,Who would you like to work with?
s0@x.org,Ada Abbot,Ben Brich
s1@x.org,Ben Birch,Ada Abbot
private@y.org,Cleo Coles,Dev Dunn
s3@x.org,Dev Dunn,Gus Gray
s4@x.org,Eve Eng,Nana
s5@x.org,Flo Fox,Eve Eng
s6@x.org,Gus Gray,{MARKUP}
s7@x.org,欧阳娜娜,Flo Fox
"""
SPEC = """\
# Our teams
collection: editor-spec
data:
  people: lists/people.csv   # from the office
  codes: {rows: [{a: no, b: 010, c: 12:30}]}
encoding: {type: groups, size: 2}
fitness:
  - balance: gpa   # keep it fair
  # - diverse: age
search: {stop: {generations: 3}}
"""
SEEDED_SPEC = SPEC.replace("3}}", "3}, seed: 1}")


def wait_for_status(page, text):
    expect(page.locator(".editor-status:not([aria-busy])")).to_contain_text(text)


def wait_for_yaml(page, text):
    expect(page.locator(".cm-content")).to_contain_text(text)


def download_spec(page):
    name, content = download_file(page, page.get_by_role("button", name="Download the spec"))
    return name, content.decode()


def replace_yaml(page, text):
    page.locator(".cm-content").click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)


def run_draft(page):
    """Return the run's id, once its board has opened."""
    page.get_by_role("button", name="Run", exact=True).click()
    page.wait_for_url(re.compile(r"/runs/\d+/board"))
    return page.url.split("/")[-2]


def open_spec(page, text):
    visit_page(page, "/drafts/new")
    with page.expect_navigation():
        upload_file(page, "Spec in YAML", "teams.yaml", text)
    wait_until_ready(page)


@pytest.fixture
def draft_page(page):
    open_spec(page, SPEC.replace("\n", "\r\n"))
    wait_for_status(page, "The spec needs lists/people.csv")
    upload_file(page, "lists/people.csv is needed", "people.csv", ROSTER)
    wait_for_status(page, "Ready to run")
    return page


def test_files_become_groups_and_the_download_runs_the_same(page, remote, genlore, tmp_path):
    files = {"editor-roster.csv": ROSTER, "survey.csv": SURVEY}
    visit_page(page, "/drafts/new")
    for label, (name, content) in zip(["Roster", "Survey"], files.items(), strict=True):
        upload_file(page, label, name, content)
        expect(page.locator(".q-chip", has_text=name)).to_be_visible()
        (tmp_path / name).write_text(content, "utf-8")
    visit_page(page, "/drafts/new")
    follow_link(page, page.get_by_role("button", name="Continue"))
    expect(page.get_by_text("students: 8 rows")).to_be_visible()

    def click_action(text, button_name, remaining_count):
        page.get_by_role("group", name=f"Unmatched: {text}").get_by_role("button", name=button_name).click()
        expect(page.get_by_role("heading", name=f"Who is this? ({remaining_count})")).to_be_visible()

    click_action("private@y.org", "It is Cleo Cole", 3)
    click_action("Ben Brich", "It is Ben Birch", 2)
    click_action("<img", "Ignore", 1)
    click_action("Nana", "Choose a person", 1)
    page.get_by_role("combobox", name="Type a name").fill("欧阳")
    page.get_by_role("option", name="欧阳娜娜").click()
    expect(page.get_by_role("heading", name="Who is this?")).to_be_hidden()

    name, text = download_spec(page)
    students = read_document(text, name)["data"]["students"]
    assert students["join"]["same"] == {"private@y.org": "s2@x.org"}
    assert students["read"]["friends"]["same"] == {"Ben Brich": "s1@x.org", "Nana": "s7@x.org"}
    assert students["read"]["friends"]["ignore"] == [MARKUP]
    run = remote.get_run(run_draft(page))
    (tmp_path / name).write_text(text, "utf-8")
    result = genlore("run", name, "--json").json
    assert result["score"] == run.score
    assert result["groups"] == run.groups


def test_the_form_edits_only_its_part_of_the_yaml(draft_page):
    page = draft_page
    page.get_by_label("People in each group: up to").fill("3")
    page.get_by_role("group", name="Goal 1").get_by_label("Weight").fill("2.50")
    page.get_by_role("button", name="Add a constraint").click()
    page.get_by_role("menuitem", name="Never alone").click()
    expect(page.get_by_role("group", name="Constraint 1")).to_contain_text("Fill this in.")
    page.get_by_role("textbox", name="Never alone").fill("age > 20")
    wait_for_yaml(page, "age > 20")
    expected = SEEDED_SPEC.replace("size: 2", "size: [2, 3]").replace("fair\n", "fair\n    weight: 2.50\n")
    page.reload()
    wait_until_ready(page)
    assert download_spec(page) == ("teams.yaml", expected + "\nconstraints:\n  - never_alone: age > 20\n")

    page.get_by_role("button", name="Remove goal 1").click()
    expect(page.get_by_role("group", name="Goal 1")).to_be_hidden()
    assert "fitness:\n  # - diverse: age\n" in download_spec(page)[1]
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_label("Weight")).to_have_value("2.50")


def test_the_form_is_not_redrawn_after_the_status_is_ready(page):
    """A later redraw would drop the first edit."""
    open_spec(page, SPEC)
    wait_for_status(page, "The spec needs lists/people.csv")
    page.evaluate(
        """() => new MutationObserver(() => {
            if (document.querySelector(".editor-status").textContent.includes("Ready to run"))
                window.firstReadyInput ??= document.querySelector(".editor-range input");
        }).observe(document.body, {childList: true, subtree: true})"""
    )
    upload_file(page, "lists/people.csv is needed", "people.csv", ROSTER)
    wait_for_status(page, "Ready to run")
    page.get_by_label("People in each group", exact=True).fill("4")
    wait_for_yaml(page, "size: 4")
    assert page.evaluate("firstReadyInput.isConnected")


def test_the_yaml_updates_the_form_and_errors_appear_in_both(draft_page):
    page = draft_page
    replace_yaml(page, SPEC.replace("size: 2", "count: 010").replace("balance: gpa", "balance: gap"))
    expect(page.get_by_role("textbox", name="Or number of groups", exact=True)).to_have_value("010")
    wait_for_status(page, "Line ")
    replace_yaml(page, SPEC.replace("balance: gpa", "balance: gap"))
    wait_for_status(page, 'Line 8: no column "gap"')
    expect(page.locator(".editor-error-line")).to_contain_text('# keep it fairno column "gap"')
    goal = page.get_by_role("group", name="Goal 1")
    expect(goal.locator(".editor-field").first).to_contain_text('did you mean "gpa"?')

    goal.get_by_role("combobox", name="Balance").press("Backspace")
    goal.get_by_role("combobox", name="Balance").click()
    page.get_by_role("option", name="age").click()
    wait_for_status(page, "Ready to run")
    wait_for_yaml(page, "balance: age   # keep it fair")
    expect(page.locator(".editor-error-line")).to_have_count(0)

    replace_yaml(page, "fitness: [")
    wait_for_status(page, "not valid YAML")
    expect(page.get_by_text("The form returns when the YAML is valid again.")).to_be_visible()


@pytest.mark.parametrize("is_yaml_first", [True, False])
def test_offline_edits_of_the_form_and_the_yaml_are_merged(draft_page, is_yaml_first):
    page = draft_page
    edits = [
        lambda: replace_yaml(page, SEEDED_SPEC.replace("fitness:\n", "fitness:\n  - similar: age\n")),
        lambda: page.get_by_role("group", name="Goal 1").get_by_label("Weight").fill("7"),
    ]
    page.evaluate("() => { socket.io.reconnection(false); socket.io.engine.close(); }")
    expect(page.get_by_text("Connection lost")).to_be_visible()
    for apply_edit in edits if is_yaml_first else reversed(edits):
        apply_edit()
    page.evaluate("() => { socket.connect(); }")
    expect(page.get_by_role("group", name="Goal 2").get_by_label("Weight")).to_have_value("7")
    assert "- similar: age\n  - balance: gpa   # keep it fair\n    weight: 7\n" in download_spec(page)[1]


def test_the_form_follows_an_edit_in_another_tab(draft_page):
    other_page = draft_page.context.new_page()
    visit_page(other_page, draft_page.url)
    draft_page.get_by_label("People in each group", exact=True).fill("4")
    expect(other_page.get_by_label("People in each group", exact=True)).to_have_value("4")


def test_every_term_type_is_offered(draft_page, remote):
    draft_page.get_by_role("button", name="Add a goal").click()
    keys = remote.spec_schema()["$defs"]["Term"]["properties"]
    expect(draft_page.get_by_role("menuitem")).to_have_count(sum("x-options" in key for key in keys.values()))
    draft_page.get_by_role("menuitem", name=re.compile("^Prefer")).click()
    goal = draft_page.get_by_role("group", name="Goal 2")
    goal.get_by_role("button", name="More options").first.click()
    goal.get_by_role("combobox", name="Criterion").click()
    draft_page.get_by_role("option", name="generous").click()
    wait_for_yaml(draft_page, "criterion: generous")


def test_tables_can_be_added_and_replaced(draft_page):
    upload_file(draft_page, "Add another table", "topic list.csv", "name,min,max\nA,1,4\nB,1,4\n")
    expect(draft_page.get_by_text("topic_list: 2 rows")).to_be_visible()
    upload_file(draft_page, "lists/people.csv", "week2.csv", ROSTER + "s9@x.org,Ida Ives,3,20\n")
    expect(draft_page.get_by_text("people: 9 rows")).to_be_visible()
    expected = SEEDED_SPEC.replace("lists/people", "week2").replace(
        "}]}", "}]}\n  topic_list: topic list.csv"
    )
    assert download_spec(draft_page)[1] == expected


def test_a_typed_path_is_not_opened(page, tmp_path):
    path = tmp_path / "secret.csv"
    path.write_text(ROSTER, "utf-8")
    open_spec(page, SPEC.replace("lists/people.csv", str(path)))
    wait_for_status(page, f"The spec needs {path}")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator(".q-notification")).to_contain_text("The spec needs")


def test_a_stored_run_opens_with_its_overrides_and_tables(tablet_page, remote):
    spec, data = MemoryFile("teams.yaml", SPEC.encode()), {"people": MemoryFile("p.csv", ROSTER.encode())}
    overrides = ["encoding.size=4", "data.people.id=email", "fitness.1={similar: age}"]
    run = remote.optimize(spec, data=data, overrides=overrides, seed=7)
    visit_page(tablet_page, f"/runs/{run.id}")
    follow_link(tablet_page, tablet_page.get_by_role("button", name="Edit the spec"))
    wait_for_status(tablet_page, "Ready to run")
    repeated = remote.get_run(run_draft(tablet_page))
    assert repeated.id != run.id
    assert (repeated.seed, repeated.score, repeated.groups) == (7, run.score, run.groups)
