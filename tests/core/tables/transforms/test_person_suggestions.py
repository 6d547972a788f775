import pytest

from genlore_core.errors import DiagnosticCollector, InputError
from genlore_core.formula.scope import Definitions
from genlore_core.spec.data import TableSpec
from genlore_core.tables.parse import parse_table
from genlore_core.tables.sources import FileSource
from genlore_core.tables.transforms.person_suggestions import get_person_row
from genlore_core.tables.transforms.transform import transform_table

ROSTER = """id,name,email
s01,Ada Abbot,aabbot@uni.example
s02,Ben Birch,s1002@uni.example
s03,Mary Jones,mary.jones@uni.example
s04,Sam Okonde,sam1@uni.example
s05,Sam Okonde,sam2@uni.example
"""


def load_table(text, options=None, replies=""):
    parsed = (
        {"replies.csv": parse_table("replies.csv", FileSource("replies.csv", replies.encode()))}
        if replies
        else {}
    )
    table = parse_table("students", FileSource("roster.csv", text.encode()))
    definitions = Definitions({}, DiagnosticCollector())
    return transform_table(table, TableSpec.model_validate(options or {}), parsed, definitions, None)


def join_reply(email, name="", **options):
    replies = f"email,name,answer\nmary.jones@uni.example,,1\n{email},{name},2\n"
    return load_table(ROSTER, {"join": {"file": "replies.csv", "by": "email", **options}}, replies)


@pytest.mark.parametrize(
    ("email", "name", "expected"),
    [
        ("aabbot@home.example", "", "Ada Abbot (s01)"),
        ("aabbott@uni.example", "", "Ada Abbot (s01)"),
        ("ben.birch@home.example", "", "Ben Birch (s02)"),
        ("aabbot2@home.example", "Ben Brich", "Ben Birch (s02)"),
        ("private@home.example", "Mary Jones", "Mary Jones (s03)"),
        ("s1003@uni.example", "", None),  # the next id is another person's
        ("mark.jones@uni.example", "", None),  # Mary Jones has replied
        ("aabbot@home.example", "Zed Young", None),
        ("x@home.example", "Ben Abbot", None),
    ],
)
def test_suggestion_for_unmatched_reply(email, name, expected):
    [note] = [note for note in join_reply(email, name).notes if "left out" in note]
    assert note.partition("did you mean ")[2] == (f"{expected}?" if expected else "")


@pytest.mark.parametrize("target", ["s02", "birch, ben", "S1002@uni.example"])
def test_same_takes_an_id_a_name_or_an_email(target):
    table = join_reply("x@home.example", same={"x@home.example": target})
    assert table.columns["answer"].to_texts() == ["", "2", "1", "", ""]


def test_same_rejects_a_shared_name():
    with pytest.raises(InputError, match=r"ambiguous: it could be Sam Okonde \(s04\), Sam Okonde \(s05\)"):
        join_reply("x@home.example", same={"x@home.example": "Sam Okonde"})


def test_unknown_person_gets_a_suggestion():
    with pytest.raises(InputError, match=r"did you mean Ben Birch \(s02\)"):
        get_person_row(load_table(ROSTER), "Ben")


def test_latest_keeps_one_row_for_each_id():
    text = (
        "time,id,x\n2026-09-03 10:00,a,1\n2026-09-01 10:00,A,2\n2026-09-01 10:00,b,3\n2026-09-02 10:00,b,4\n"
    )
    assert load_table(text, {"latest": "time"}).columns["x"].to_texts() == ["1", "4"]
