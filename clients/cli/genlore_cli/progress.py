"""Following a run with a live progress bar. Ctrl-C stops the search and keeps the best so far."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from genlore import Client, Run
from genlore_api.formatting import format_count, format_number
from genlore_api.v1.runs_pb2 import Progress
from genlore_cli.output import print_warning

COMPILING_NOTICE = "Compiling the search for this machine. This happens once, and takes up to half a minute."


def follow_run(client: Client, run: Run, seconds: float | None) -> Run:
    try:
        with _show_progress_bar(seconds) as update_bar:
            return client.watch(run, update_bar)
    except KeyboardInterrupt:
        print_warning("Stopping, and keeping the best so far.")
        return client.cancel(run)


@contextmanager
def _show_progress_bar(seconds: float | None) -> Iterator[Callable[[Progress], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bar

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    bar = Bar(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    task = bar.add_task("starting", total=seconds)
    pending_notices = [COMPILING_NOTICE]

    def update_bar(progress: Progress) -> None:
        if progress.compiling:
            bar.update(task, description="compiling")
            if pending_notices:
                print_warning(pending_notices.pop())
            return
        state = "" if progress.feasible else ", constraints not yet met"
        evaluations = format_count(progress.evaluations, "evaluation")
        description = f"best {format_number(progress.score)} after {evaluations}{state}"
        bar.update(task, completed=progress.seconds, description=description)

    with bar:
        yield update_bar
