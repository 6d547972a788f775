"""The console's group board, in Chromium: from the drop of a card to the painted result."""

import random
from collections.abc import Iterator
from statistics import median
from typing import Any

from benchmarks.harness import BenchmarkRunner, Row
from genlore import MemoryFile, Run
from tests.helpers.browser import find_chromium, launch_browser
from tests.helpers.console import open_console_page, start_console, visit_page

_TARGET_MILLISECONDS = 150
_DRAG_COUNT = 20
_SPEC = b"""
data:
  students:
    file: roster.csv
    join: [{file: survey.csv, by: email}]
    read: {friends: {as: people}}
encoding: {type: groups, size: 4}
fitness: [balance: gpa, diverse: major, each_gets: friends]
constraints: [never_alone: gender == "F"]
"""
# The grid's revision changes after the side panel's. A task queued from the next frame runs after the paint.
_MEASURE_SCRIPT = """() => { window.latency = new Promise(resolve => {
    addEventListener("pointerup", drop => new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - drop.timeStamp)));
    }).observe(document.querySelector(".board-grid"), {attributeFilter: ["data-revision"]}), {once: true});
}); }"""


def run_suite(runner: BenchmarkRunner) -> Iterator[Row]:
    with (
        start_console(runner.scratch, "--kb", str(runner.client.kb_path)) as console,
        launch_browser(find_chromium()) as browser,
    ):
        for person_count, has_target in ((1000, True), (2000, False)):
            run = _create_run(runner, person_count)
            with open_console_page(browser, console) as page:
                visit_page(page, f"/runs/{run.id}/board")
                times = [_measure_swap(page, index) for index in range(_DRAG_COUNT)]
            yield Row(
                f"Board: a dragged swap among {person_count:,} people, from drop to updated screen",
                f"{_TARGET_MILLISECONDS} ms" * has_target,
                f"median {median(times):.0f} ms, slowest {max(times):.0f} ms",
                median(times) <= _TARGET_MILLISECONDS if has_target else None,
            )


def _create_run(runner: BenchmarkRunner, person_count: int) -> Run:
    """Group a roster with a joined survey, in which each person names three friends."""
    rng = random.Random(0)
    names = [
        " ".join("".join(rng.choices("abdeiklmnorstu", k=7)).title() for _ in range(2))
        for _ in range(person_count)
    ]
    roster = ["id,name,email,gender,gpa,major"] + [
        f"s{index},{name},s{index}@uni.test,{rng.choice('FM')},{2 + rng.random():.2f},{rng.choice('ABCD')}"
        for index, name in enumerate(names)
    ]
    survey = ["email,friends"] + [
        f"s{index}@uni.test,{'; '.join(rng.sample(names, 3))}" for index in range(person_count)
    ]
    data = {
        key: MemoryFile("table.csv", "\n".join(lines).encode())
        for key, lines in (("students", roster), ("survey.csv", survey))
    }
    spec = MemoryFile(f"board-{person_count}.yaml", _SPEC)
    return runner.client.watch(runner.client.start(spec, data=data, seed=1, seconds=1))


def _measure_swap(page: Any, index: int) -> float:
    """Drag a card onto one of the next group, and return the milliseconds from the drop."""
    source, target = (
        page.locator(".board-group").nth(number).locator(".board-card").nth(index % 4) for number in (0, 1)
    )
    page.evaluate(_MEASURE_SCRIPT)
    source.hover()
    page.mouse.down()
    target.hover()
    page.mouse.up()
    return float(page.evaluate("window.latency"))
