"""The manual's examples run, and its links and lists are whole."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from genlore import Client
from tests.helpers.commands import ROOT, SPECS, read_code_blocks

PAGES = [
    "README.md",
    "docs/rule-history.md",
    "docs/results.md",
    "docs/tiers.md",
    *(
        f"docs/{name}.md"
        for name in ("groups", "sections", "specs", "python", "rules", "clusters", "reports", "trade-offs")
    ),
]


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, genlore):
    shutil.copytree(SPECS, "specs")
    with Path("specs/teams.yaml").open("a") as spec:
        spec.write("search: {seed: 1, stop: {generations: 4}}\n")
    example_count = 0
    for language, text in read_code_blocks(page):
        commands = [shlex.split(line)[2:] for line in text.splitlines() if line.startswith("$ genlore")]
        if language == "yaml" and "encoding" in yaml.safe_load(text):
            Path("specs/shown.yaml").write_text(text)
            commands = [["check", "specs/shown.yaml"]]
        for command in commands:
            result = genlore(*command)
            assert result.status == 0, (command, result.err)
        if language == "python":
            exec(text, {})
        example_count += len(commands) + (language == "python")
    assert example_count >= 2


def test_the_scikit_learn_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SPECS, "specs")
    variables = {}
    for _, text in read_code_blocks("docs/scikit-learn.md"):
        exec(text, variables)
    assert variables["search"].best_score_ > 0.7


def test_the_readme_shows_the_demo_s_spec():
    shown_spec = next(text for language, text in read_code_blocks("README.md") if language == "yaml")
    assert yaml.safe_load(shown_spec) == yaml.safe_load((SPECS / "teams.yaml").read_text())


def test_every_client_method_is_listed():
    page = (ROOT / "docs/python.md").read_text()
    assert [name for name in dir(Client) if name[0] != "_" and not re.search(rf"[`.]{name}\b", page)] == []


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in slugs, (page.name, path, anchor)
