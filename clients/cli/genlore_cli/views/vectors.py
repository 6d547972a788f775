"""A vector, in brief: `--out` and `--json` give all of a long one."""

from typing import Any

from genlore import Client, Run
from genlore_cli.output import format_list, print_line

_MAX_VALUES = 100


def print_solution(client: Client, run: Run) -> None:
    vector = run.message.vector
    values = [f"{value:.7g}" if vector.type == "real" else str(int(value)) for value in vector.values]
    if vector.type == "mixed":
        for name, value in run.variables.items():
            print_line(f"{name} = {value:.7g}" if isinstance(value, float) else f"{name} = {value}")
    elif vector.type == "permutation":
        print_line(f"Order: {format_list(vector.ids or values, _MAX_VALUES)}")
    elif vector.type == "binary" and vector.ids:
        chosen = [id for id, value in zip(vector.ids, vector.values, strict=True) if value]
        print_line(
            f"Chosen ({len(chosen):,} of {len(values):,}): {format_list(chosen, _MAX_VALUES) or 'none'}"
        )
    elif vector.type == "binary":
        more = f" and {len(values) - 10 * _MAX_VALUES:,} more" * (len(values) > 10 * _MAX_VALUES)
        print_line(f"x: {''.join(values[: 10 * _MAX_VALUES])}{more}")
    else:
        named = [f"{id} = {value}" for id, value in zip(vector.ids, values, strict=False)]
        print_line(f"x: {format_list(named or values, _MAX_VALUES)}")


def solution_to_dict(client: Client, run: Run) -> dict[str, Any]:
    vector = run.message.vector
    if vector.type == "mixed":
        return {"type": vector.type, "variables": run.variables, "values": [*run.variables.values()]}
    return {"type": vector.type, "values": run.values} | ({"ids": list(vector.ids)} if vector.ids else {})
