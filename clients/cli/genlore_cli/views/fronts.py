"""A Pareto front, as a table with a row for each solution."""

from collections.abc import Sequence

from genlore import Run
from genlore_api.formatting import format_objective_values
from genlore_api.v1.runs_pb2 import FrontSolution
from genlore_cli.output import print_line, print_table


def print_front(run: Run) -> None:
    """Print each term's value and, where the solutions are compared by another figure, that too."""
    front = run.front
    term_rows = [[term for term in solution.terms if term.weight] for solution in front]
    header: list[str] = []
    columns: list[Sequence[object]] = []
    legend = []
    for index, (term, unit) in enumerate(zip(term_rows[0], run.front_units, strict=True)):
        texts = _align_right(
            format_objective_values([solution.values[index] for solution in front]), term.label
        )
        header.append(term.label)
        columns.append(texts)
        legend += [f"  {term.label}: {unit}"] if unit else []
        if unit != term.unit:
            header.append("(value)")
            columns.append([terms[index].value for terms in term_rows])
            legend[-1] += f" (value: {term.unit})"
    rows = [
        [solution.solution, *cells, solution.score, solution.run, _format_remark(solution, run)]
        for solution, *cells in zip(front, *columns, strict=True)
    ]
    print_table(["Solution", *header, "Score", "Run", ""], rows)
    for line in legend:
        print_line(line)
    print_line(f"`genlore show {run.id} --solution N` shows one. Other commands take --solution too.")


def _align_right(texts: Sequence[str], heading: str) -> list[str]:
    width = max(map(len, [heading, *texts]))
    return [text.rjust(width) for text in texts]


def _format_remark(solution: FrontSolution, run: Run) -> str:
    remarks = {"best score": solution.score == run.score, "published": solution.published}
    return ", ".join(text for text, applies in remarks.items() if applies)
