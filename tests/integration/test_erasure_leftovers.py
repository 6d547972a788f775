"""Erasure of headers, keys and labels, of a reused id, and the search that reports what is left."""

import random
import string

import pytest
import yaml

from tests.helpers.service import capture_error, check_database_integrity, query_database

STOP = {"stop": {"generations": 1}}
CLASSMATES = [
    ("ab1002", "Bo Berg"),
    ("ab1003", "Cy Cole"),
    ("ab1004", "Di Dunn"),
    ("ab1005", "Ed Eng"),
    ("ab1006", "Flo Fry"),
]
PEOPLE = [("zq7741", "Xanthippe Quillfeather"), *CLASSMATES]
TRACES = ["zq7741", "xanthippe", "quillfeather"]


def find_traces(kb, traces=TRACES):
    data = b"".join(path.read_bytes() for path in (kb, kb.with_name(f"{kb.name}-wal")) if path.exists())
    return [trace for trace in traces if trace.lower().encode() in data.lower()]


def build_rows(people=PEOPLE, headers=()):
    return [
        {"id": id, "name": name, "gpa": 2 + index * 7 % 5 / 2}
        | {header: (index * (offset + 1)) % 5 + 1 for offset, header in enumerate(headers)}
        for index, (id, name) in enumerate(people)
    ]


def build_spec(rows, **sections):
    return {
        "collection": "c",
        "data": {"students": {"rows": rows}},
        "encoding": {"type": "groups", "size": 2},
        "fitness": [{"balance": "gpa"}],
        "search": STOP,
    } | sections


def get_stored_spec(client, run):
    return yaml.safe_load(client.get_run(run, full=True).spec.text)


def get_headers(kb):
    return [
        name for (name,) in query_database(kb, "SELECT name FROM dataset_columns ORDER BY dataset, position")
    ]


def list_members(client, run):
    return sorted(member for members in client.get_run(run).groups.values() for member in members)


def list_leftovers(report):
    return [(left.table, left.column, list(left.runs)) for left in report.leftovers]


@pytest.mark.parametrize(
    "template", ["Rate [{name}]", "{name}", "{id}", "rate_{id}", "{name} ({id}) - effort", "Rate [{first}]"]
)
def test_column_about_the_person_is_removed(client, kb, template):
    headers = [template.format(id=id, name=name, first=name.split()[0]) for id, name in PEOPLE]
    run = client.optimize(build_spec(build_rows(headers=headers)))
    report = client.erase("zq7741", "c", confirm=True)
    assert (find_traces(kb), list_leftovers(report), report.datasets[0].columns_removed) == ([], [], 1)
    assert get_headers(kb) == ["id", "name", "gpa", *headers[1:]]
    assert list_members(client, client.repair(run)) == [id for id, _ in CLASSMATES]


def test_question_that_mentions_the_person_keeps_its_answers(client, kb):
    header = "Hours per week (ask Xanthippe Quillfeather)"
    rows = build_rows(headers=[header])
    run = client.optimize(build_spec(rows, fitness=[{"balance": header}]))
    client.erase("zq7741", "c", confirm=True)
    stored_rows = get_stored_spec(client, run)["data"]["students"]["rows"]
    assert [row["Hours per week (ask [erased])"] for row in stored_rows] == [row[header] for row in rows[1:]]
    assert (find_traces(kb), client.repair(run).state) == ([], "succeeded")


def test_terms_that_use_a_removed_column_are_removed(client, kb):
    headers = ["Rate [Xanthippe Quillfeather]", "Rate [Bo Berg]"]
    spec = build_spec(
        None,
        data={"students": {"rows": build_rows(headers=headers), "read": {"rating": headers[0]}}},
        let={"doubled": "rating * 2"},
        fitness=[{"balance": ["gpa", "rating"]}, {"balance": "doubled"}, {"balance": headers[1]}],
        constraints=[{"require": f'mean(col("{headers[0]}")) > 0'}],
    )
    run = client.optimize(spec)
    client.erase("zq7741", "c", confirm=True)
    assert get_stored_spec(client, run)["fitness"] == [{"balance": ["gpa"]}, {"balance": headers[1]}]
    figure_names = {figure.name for group in client.get_run(run).grouping.groups for figure in group.figures}
    assert figure_names == {"gpa", headers[1]}
    assert (find_traces(kb), client.repair(run).state) == ([], "succeeded")


def test_short_id_removes_its_matrix_column_and_nothing_else(client, kb):
    people = [(str(number), name) for number, (_, name) in enumerate(PEOPLE, 1)]
    kept_headers = ["Quiz [1]", "Quiz [2]", "q1", "Test (1)"]
    rows = build_rows(people, [*kept_headers, *"123456"])
    sections = {"name": "week 1 (1)", "let": {"label": '"1"'}, "fitness": [{"balance": "Test (1)"}]}
    run = client.optimize(build_spec(rows, **sections), request_id="request-1")
    report = client.erase("1", "c", confirm=True)
    assert (list_leftovers(report), get_headers(kb)) == ([], ["id", "name", "gpa", *kept_headers, *"23456"])
    assert sections.items() <= get_stored_spec(client, run).items()
    assert query_database(kb, "SELECT name, request_id, request_fingerprint FROM runs") == [
        ("week 1 (1)", "request-1", None)
    ]


def test_id_that_equals_a_threshold_leaves_the_formula(client):
    rows = build_rows(enumerate([name for _, name in PEOPLE], 1000), ["fee"])
    constraints = [{"require": "sum(fee) <= 1000"}, {"require": "count(fee == 1000) * 1000 < 1"}]
    run = client.optimize(build_spec(rows, constraints=constraints))
    assert list_leftovers(client.erase("1000", "c", confirm=True)) == []
    assert get_stored_spec(client, run)["constraints"] == constraints


def test_id_that_is_also_a_column_name_leaves_the_column(client, kb):
    rows = build_rows([("mark", "Xanthippe Quillfeather"), *CLASSMATES], ["mark"])
    fitness = [{"balance": "mark"}, {"maximize": "total(mean(mark))"}]
    run = client.optimize(build_spec(rows, fitness=fitness))
    assert list_leftovers(client.erase("mark", "c", confirm=True)) == []
    assert (get_stored_spec(client, run)["fitness"], find_traces(kb)) == (fitness, [])
    assert list_members(client, client.repair(run)) == [id for id, _ in CLASSMATES]


def test_nickname_in_the_same_key_of_a_join_is_removed_from_answers(client, kb):
    replies = [{"Who": "Zozo", "Remark": ""}, {"Who": "Bo Berg", "Remark": "I sat with Zozo"}]
    join = {"rows": replies, "by": {"name": "Who"}, "same": {"Zozo": "zq7741"}}
    client.optimize(build_spec(None, data={"students": {"rows": build_rows(), "join": join}}))
    client.erase("zq7741", "c", confirm=True)
    assert find_traces(kb, ["Zozo", "I sat with [erased]"]) == ["I sat with [erased]"]


def test_imported_group_names_stay_distinct(client, kb):
    rows = [
        {"id": id, "name": name, "group": f"Team {PEOPLE[i // 3 * 3][1]}"}
        for i, (id, name) in enumerate(PEOPLE)
    ]
    run = client.import_grouping(rows, "c")
    client.erase("zq7741", "c", confirm=True)
    client.erase("ab1004", "c", confirm=True)
    assert client.get_run(run).groups == {
        "Team [erased]": ["ab1002", "ab1003"],
        "Team [erased2]": ["ab1005", "ab1006"],
    }
    assert find_traces(kb, [*TRACES, "dunn"]) == []


def test_name_that_no_table_has_can_be_erased_by_itself(client, kb):
    client.import_grouping([{"id": id, "group": "Team Xanthippe Quillfeather"} for id, _ in PEOPLE], "c")
    report = client.erase("zq7741", "c", confirm=True)
    assert (report.name_known, list_leftovers(report)) == (False, [("groups", "name", ["1"])])
    assert client.erase("Xanthippe Quillfeather", "c", confirm=True).found
    assert find_traces(kb) == []


@pytest.mark.parametrize("template", ["Team {}", "Gruppe {}", "{}"])
def test_numbered_group_is_not_reported_when_the_name_is_unknown(client, template):
    rows = [{"id": id, "group": template.format(index // 3)} for index, (id, _) in enumerate(PEOPLE)]
    client.import_grouping(rows, "c")
    assert list_leftovers(client.erase("zq7741", "c", confirm=True)) == []


@pytest.mark.parametrize(("id", "traces"), [("zq7741", TRACES), ("ab1004", ['"Di"', "Dunn"])])
def test_rules_on_first_and_last_name_columns_are_removed(client, kb, id, traces):
    rows = [
        {"id": id, "First name": name.split()[0], "Last name": name.split()[1], "tutor": "ab"[index % 2]}
        for index, (id, name) in enumerate(PEOPLE[:4])
    ]
    client.mine_rules(
        {
            "collection": "c",
            "data": {"students": {"rows": rows}},
            "encoding": {"type": "rules", "keep": "all"},
        }
    )
    report = client.erase(id, "c", confirm=True)
    assert (find_traces(kb, traces), list_leftovers(report)) == ([], [])
    assert report.rules_removed and find_traces(kb, ['== "Berg"']) == ['== "Berg"']


@pytest.mark.parametrize("name", ["Quillfeather2026", "TeamQuillfeather"])
def test_surname_joined_to_other_text_is_removed_from_a_label(client, kb, name):
    client.import_grouping([{"id": id, "name": name, "group": "A"} for id, name in PEOPLE], "c", name=name)
    client.erase("zq7741", "c", confirm=True)
    assert find_traces(kb) == []


def test_numeric_id_is_removed_from_an_id_column_and_reported_elsewhere(client, kb):
    ids = [20260001 + index for index in range(4)]
    rows = [{"id": id, "gpa": id % 3, "mentor": ids[0], "fee": ids[0] * (id % 2)} for id in ids]
    client.optimize(build_spec(None, data={"students": {}}), data={"students": rows})
    [leftover] = client.erase(ids[0], "c", confirm=True).leftovers
    assert (leftover.table, leftover.column, '"fee"' in leftover.reason) == (
        "dataset_columns",
        "arrays",
        True,
    )


def test_declared_name_columns_identify_the_person(client, kb):
    rows = [
        {"id": id, "etunimi": name.split()[0], "sukunimi": name.split()[1], "gpa": 3} for id, name in PEOPLE
    ]
    rows[1]["remark"] = "not with xanthippe quillfeather"
    client.optimize(build_spec(None, data={"students": {"rows": rows, "name": ["etunimi", "sukunimi"]}}))
    assert "Xanthippe Quillfeather" in client.erase("zq7741", "c", confirm=True).known_as
    assert find_traces(kb) == []


def test_search_covers_tables_and_columns_that_erasure_does_not_know(client, kb, genlore):
    run = client.optimize(build_spec(build_rows()))
    other = client.optimize(build_spec(build_rows(CLASSMATES), collection="other"))
    query_database(kb, "CREATE TABLE remarks (run INTEGER REFERENCES runs, body TEXT, attachment BLOB)")
    query_database(
        kb, "INSERT INTO remarks VALUES (?, ?, ?)", run.id, '["ask\\nzq7741"]', b"\0Xanthippe Quillfeather"
    )
    query_database(kb, "INSERT INTO remarks VALUES (?, 'zq7741', NULL)", other.id)
    expected = [("remarks", "body", [run.id]), ("remarks", "attachment", [run.id])]
    assert list_leftovers(client.erase("zq7741", "c", confirm=False)) == expected
    finished = genlore("erase", "zq7741", "--collection", "c", "--yes")
    assert finished.out.startswith("Partly erased") and "attachment" in finished.out
    assert finished.status == 4


def test_lone_name_is_removed_from_a_column_of_people_and_reported_elsewhere(client, kb):
    rows = build_rows()
    rows[1] |= {"partner": "xanthippe; Cy", "street": "Quillfeather Road"}
    run = client.optimize(build_spec(None, data={"students": {}}), data={"students": rows})
    report = client.erase("zq7741", "c", confirm=True)
    assert list_leftovers(report) == [("dataset_columns", "facts", [run.id])]
    assert (report.leftovers[0].dataset, find_traces(kb)) == (report.datasets[0].new_id, ["quillfeather"])


def test_collection_name_is_reported_once(client):
    client.optimize(build_spec(build_rows(), collection="zq7741"))
    assert ("collections", "name", []) in list_leftovers(client.erase("zq7741", "zq7741", confirm=True))


def store_two_courses(client):
    """Two populations with the ids 1 to 4, one spec text and one pair table."""
    courses = [["Ann Abel", "Bo Berg", "Cy Cole", "Di Dunn"], ["Ed Eng", "Flo Fry", "Gus Gray", "Hal Hart"]]
    data = {"students": {}, "conflicts": {"rows": [{"a": 1, "b": 2}, {"a": 3, "b": 4}]}}
    constraints = [{"apart": "conflicts"}, {"pin": {"1": "Group 1"}}]
    spec = build_spec(None, data=data, encoding={"type": "groups", "count": 2}, constraints=constraints)
    return [client.optimize(spec, data={"students": build_rows(enumerate(names, 1))}) for names in courses]


def test_reused_id_is_refused_and_a_name_erases_one_person(client, kb):
    math, art = store_two_courses(client)
    status, message = capture_error(client.erase, "1", "c", confirm=True)
    assert status == "FAILED_PRECONDITION" and '"Ann Abel" (run 1), "Ed Eng" (run 2)' in message
    assert query_database(kb, "SELECT count(*) FROM erasures") == [(0,)]

    art_before = client.get_run(art, full=True).message
    report = client.erase("Ann Abel", "c", confirm=True)
    assert (list(report.unreplayable_runs), list_leftovers(report)) == ([math.id], [])
    assert (find_traces(kb, ["Ann Abel", "Ed Eng"]), list_members(client, math)) == (
        ["Ed Eng"],
        ["2", "3", "4"],
    )
    assert client.get_run(art, full=True).message == art_before
    assert "exactly" in client.replay(art).explanation
    assert client.repair(math).state == "succeeded" and check_database_integrity(kb)


def test_reused_id_in_a_run_without_names_is_reported(client):
    store_two_courses(client)
    imported = client.import_grouping([{"id": number, "group": number % 2} for number in range(1, 5)], "c")
    assert list_leftovers(client.erase("Ann Abel", "c", confirm=True)) == [
        ("member_blocks", "items", [imported.id])
    ]
    assert list_members(client, imported) == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("new_name", "has_email"), [("Xanthippe Quilfeather", False), ("Xanthippe Ravensworth", True)]
)
def test_changed_name_is_one_person(client, kb, new_name, has_email):
    for name in ("Xanthippe Quillfeather", new_name):
        rows = build_rows([("zq7741", name), *CLASSMATES])
        client.optimize(
            build_spec([row | ({"email": f"{row['id']}@a.example"} if has_email else {}) for row in rows])
        )
    client.erase("zq7741", "c", confirm=True)
    assert find_traces(kb, [*TRACES, new_name.split()[1]]) == []


def test_upload_without_names_does_not_make_an_id_ambiguous(client):
    client.optimize(build_spec(build_rows(enumerate([name for _, name in PEOPLE], 901))))
    client.upload([{"user_id": 901, "mark": 3}, {"user_id": 902, "mark": 4}], "c")
    report = client.erase("901", "c", confirm=True)
    assert [dataset.rows_removed for dataset in report.datasets] == [1, 1]


def test_namesakes_are_told_apart_by_id(client):
    run = client.optimize(build_spec(build_rows([("1", "Sam Okonde"), ("2", "Sam Okonde"), *CLASSMATES[:4]])))
    assert (
        '"Sam Okonde (1)" (run 1), "Sam Okonde (2)"'
        in capture_error(client.erase, "Sam Okonde", "c", confirm=True)[1]
    )
    assert list_leftovers(client.erase("Sam Okonde (2)", "c", confirm=True)) == []
    assert list_members(client, run)[:2] == ["1", "ab1002"]


@pytest.mark.parametrize("seed", range(6))
def test_no_byte_of_a_randomly_planted_identity_is_left(client, kb, tmp_path, seed):
    generator = random.Random(seed)
    first, last, nickname, login, alias = (
        "".join(generator.choices(string.ascii_lowercase, k=9)) for _ in range(5)
    )
    id = generator.choice(["zq774193", "90417736", "x-774193"])
    name, email, home_email = f"{first} {last}".title(), f"{login}@a.example", f"{alias}@home.example"
    traces = [first, last, nickname, login, alias, id]

    def plant_identity(template="{}"):
        forms = [id, name, email, name.upper(), f"{last}, {first}".title(), f"{first}_{last}"]
        return template.format(generator.choice(forms))

    def plant_in_key():
        form = generator.choice([id, f"{first}_{last}", f"{first}-{last}", f"{first}{last}".title()])
        return generator.choice(["{}", "for-{}", "{}_v2", "x.{}.y", "{}(1)"]).format(form)

    people = [(id, name), *CLASSMATES]
    generator.shuffle(people)
    rows = build_rows(
        people, [plant_identity("Rate [{}]"), "Rate [Bo Berg]", plant_identity("Hours (ask {} first)")]
    )
    for index, row in enumerate(rows):
        row["email"] = email if row["id"] == id else f"p{index}@a.example"
        row["tutor"] = name if index % 2 else "Dr Other"
        row["remark"] = plant_identity("I worked with {} before")
    classmate = next(row for row in rows if row["id"] != id)
    form_file = f"{plant_in_key()}.csv"
    (tmp_path / form_file).write_text(
        f"Who,Friends\n{nickname},Bo Berg\nCy Cole,{home_email}\nDi Dunn,{name}\nEd Eng,{nickname}\n"
    )
    students = {
        "rows": rows,
        "join": {"file": form_file, "by": {"name": "Who"}, "same": {nickname: id}},
        "read": {"friends": {"from": "Friends", "as": "people", "same": {home_email: id}}},
    }
    rooms = [{"name": plant_identity("Team {}")}, {"name": "North"}, {"name": "South"}]
    groups_spec = build_spec(
        None,
        name=plant_identity("teams for {}"),
        data={"students": students, "rooms": {"rows": rooms}},
        encoding={"type": "groups", "groups": "rooms", "size": [1, 2]},
        let={"special": f'email == "{email}"'},
        fitness=[{"balance": ["gpa", "special"]}, {"each_gets": "friends"}],
        constraints=[{"pin": {id: "North"}}],
    )
    spec_path = tmp_path / f"{plant_in_key()}.yaml"
    spec_path.write_text(plant_identity("# asked by {}\n") + yaml.safe_dump(groups_spec, sort_keys=False))
    grouping = client.publish(client.optimize(spec_path, request_id=f"1{plant_in_key()}"))
    imported_rows = [{"id": row["id"], "group": rooms[index % 3]["name"]} for index, row in enumerate(rows)]
    stops = [
        {"id": a} | {b: abs(i - j) for j, (b, _) in enumerate(people)} for i, (a, _) in enumerate(people)
    ]
    rules = {"type": "rules", "keep": "all", "max_conditions": 1}
    runs = [
        grouping,
        client.repair(
            grouping, overrides=[f"constraints.0.pin.{id}=South"], request_id=plant_identity("retry {}")
        ),
        client.score(grouping, imported_rows, request_id=f"score-{plant_in_key()}"),
        client.import_grouping(imported_rows, "c", name=plant_identity()),
        client.optimize(
            build_spec(
                rows,
                name=plant_identity(),
                encoding={"type": "clusters", "count": 2, "features": list(classmate)[2:5]},
                fitness=[],
            )
        ),
        client.mine_rules(
            build_spec(rows, encoding=rules, fitness=[], constraints=[{"require": "confidence >= 1"}])
        ),
        client.optimize(
            build_spec(stops, encoding={"type": "permutation"}, fitness=[{"minimize": "tour(students)"}])
        ),
        client.run_experiment(
            {
                "collection": "c",
                "name": plant_identity("trial of {}"),
                "specs": [
                    {
                        "name": plant_identity("case {}"),
                        "spec": build_spec(rows, constraints=[{"pin": {id: "Group 1"}}]),
                    }
                ],
                "seeds": 2,
                "grid": {f"constraints.0.pin.{id}": ["Group 1", "Group 2"]},
                "variants": {plant_identity("as {} said"): {}, "plain": {}},
            }
        ),
    ]
    client.upload([{"id": id, plant_identity("Mark by {}"): 3}, {"id": "ab1002"}], "c")
    client.backup(tmp_path / f"{plant_in_key()}.db")
    assert find_traces(kb, traces) == traces

    report = client.erase(generator.choice([id, email, name]), "c", confirm=True)
    assert (list_leftovers(report), len(report.backups)) == ([], 1)
    assert find_traces(kb, traces) == [] and check_database_integrity(kb)
    for run in runs:
        assert client.get_run(run, full=True).state in ("succeeded", "infeasible")
        assert client.export(run, format="csv") and client.export(run, format="html")
    assert list_members(client, client.repair(grouping, stored=True)) == [id for id, _ in CLASSMATES]
