"""Compiling expressions over all groups into an `IncrementalEvaluator`."""

from collections.abc import Sequence

import numpy as np

from genlore_core.formula.compiler import compile_program
from genlore_core.formula.expr import Expr, Op, add_all, list_inputs, variable
from genlore_core.formula.linear import to_linear_form
from genlore_core.groups.garbage_collection import pause_gc
from genlore_core.groups.local_search.kernel_data import BATCH_SIZE, LANE_COUNT, IncrementalEvaluator
from genlore_core.groups.local_search.pool_program import PoolProgram
from genlore_core.groups.local_search.problem_data import KernelModel, list_nested_inputs
from genlore_core.groups.model.accumulators import (
    MaxAggregate,
    Parameter,
    PoolMax,
    PoolSum,
    PoolValue,
    SumAggregate,
    get_operand,
)
from genlore_core.memory import track_arrays

_GroupAggregate = SumAggregate | MaxAggregate | PoolSum | PoolMax


def _split_group_sum(expr: Expr, factor: Expr | float = 1.0) -> tuple[Expr, Expr]:
    """Split `factor * expr` into an expression to sum over the groups, and the remainder."""
    offset, coefficients = to_linear_form(expr)
    group_terms, other_terms = [], []
    for operand, coefficient in coefficients.items():
        if _is_sum_aggregate(operand):
            group_terms.append(coefficient * operand.value.group_value)
        else:
            other_terms.append(coefficient * operand)
    per_group, remainder = add_all(group_terms), add_all([*other_terms, offset] if offset else other_terms)
    return (per_group if per_group.equals(0) else per_group * factor), (
        remainder if remainder.equals(0) else remainder * factor
    )


@pause_gc()
def build_weighted_sum(terms: Sequence[tuple[Expr, Expr | float]]) -> Expr:
    """Sum `expression * factor` over `terms`, fusing their linear sums over groups into one.

    Each sum that is eliminated makes move evaluation faster.
    """
    split_terms = [_split_group_sum(expr, factor) for expr, factor in terms]
    per_group, remainder = (
        add_all(per_group for per_group, _ in split_terms),
        add_all(remainder for _, remainder in split_terms if not remainder.equals(0)),
    )
    return remainder if per_group.equals(0) else variable(SumAggregate(per_group)) + remainder


def _is_sum_aggregate(operand: Expr) -> bool:
    return operand.op is Op.INPUT and isinstance(operand.value, SumAggregate)


class EvaluatorFactory:
    """Compiles expressions once, and creates an evaluator for each thread.

    Args:
        model: The accumulators that the expressions read.
        results: Expressions over all groups.
        group_exprs: Expressions whose value is stored for each group.
    """

    @pause_gc()
    def __init__(self, model: KernelModel, results: Sequence[Expr], group_exprs: Sequence[Expr] = ()) -> None:
        self.model = model
        keys = list_nested_inputs(*results, *group_exprs)
        sum_aggregates = [key for key in keys if isinstance(key, SumAggregate)]
        self.aggregates: list[SumAggregate | MaxAggregate] = [
            *sum_aggregates,
            *(key for key in keys if isinstance(key, MaxAggregate)),
        ]
        self.sum_count = len(sum_aggregates)
        self._output_count = len(self.aggregates) + len(group_exprs)
        self._pool_program = pools = PoolProgram(keys, model.structure.extended_group_count)
        outputs = [
            *(key.group_value for key in self.aggregates),
            *group_exprs,
            *(key.group_value for key in pools.aggregates),
        ]
        self.pass_count = 1 + _get_aggregate_depth(*outputs)
        self.has_exact_deltas = self.pass_count == 1 or not any(
            _get_aggregate_depth(key.group_value)
            for key in list_nested_inputs(*results)
            if isinstance(key, _GroupAggregate)
        )
        """False if a group formula reads an aggregate, which move evaluation holds constant."""
        parameters = [key for key in keys if isinstance(key, Parameter)]
        group_inputs = [*model.accumulators, *(self.aggregates if self.pass_count > 1 else ())]
        self._first_pool_value = len(group_inputs)
        group_inputs += [*map(PoolValue, pools.totals), *parameters]
        global_inputs = [
            *self.aggregates,
            *model.cross_round_totals,
            *pools.totals,
            *model.markets,
            *parameters,
        ]
        self.group_program = compile_program(outputs, group_inputs)
        self.global_program = compile_program(results, global_inputs)
        offsets = len(group_inputs) - len(parameters), len(global_inputs) - len(parameters)
        self.parameter_registers = {
            parameter: (offsets[0] + i, offsets[1] + i) for i, parameter in enumerate(parameters)
        }
        is_sum_over_groups = all(
            _is_sum_aggregate(operand) or all(isinstance(key, Parameter) for key in list_inputs(operand))
            for result in results
            for operand in to_linear_form(result).coefficients
        )
        self.is_separable = is_sum_over_groups and not (model.cross_round_totals or model.markets)

    def create_evaluator(self) -> IncrementalEvaluator:
        structure, aggregate_count = self.model.structure, len(self.aggregates)
        values = np.zeros((structure.round_count * structure.extended_group_count + 1, self._output_count))
        group_outputs, pool_operands = np.split(self.group_program.outputs, [self._output_count])
        first_pool_total = aggregate_count + len(self.model.cross_round_totals)
        track_arrays(values, "the search's workspace")[-1] = -np.inf
        return IncrementalEvaluator(
            group_code=self.group_program.code,
            group_registers=self.group_program.allocate_registers(LANE_COUNT),
            group_outputs=group_outputs,
            sum_count=self.sum_count,
            aggregate_count=aggregate_count,
            global_code=self.global_program.code,
            global_registers=self.global_program.allocate_registers(BATCH_SIZE),
            global_outputs=self.global_program.outputs,
            pass_count=self.pass_count,
            is_separable=self.is_separable,
            group_values=values,
            aggregate_values=np.zeros(
                first_pool_total + len(self._pool_program.totals) + len(self.model.markets)
            ),
            top_groups=np.zeros((aggregate_count - self.sum_count, 3), np.uint32),
            results=np.zeros(len(self.global_program.outputs)),
            pools=self._pool_program.create_evaluator(
                pool_operands, self._first_pool_value, first_pool_total
            ),
        )

    def set_parameter(self, evaluator: IncrementalEvaluator, parameter: Parameter, value: float) -> None:
        """Set a run-time parameter of `evaluator`. A parameter that no expression reads is ignored."""
        if registers := self.parameter_registers.get(parameter):
            evaluator.group_registers[registers[0]] = evaluator.global_registers[registers[1]] = value


def _get_aggregate_depth(*roots: Expr) -> int:
    """Return the number of passes over the groups that must precede the evaluation of `roots`."""
    keys = list_inputs(*roots)
    inner = [key.group_value for key in keys if isinstance(key, _GroupAggregate)]
    pooled = [
        operand for key in keys if not isinstance(key, _GroupAggregate) and (operand := get_operand(key))
    ]
    return max(
        1 + _get_aggregate_depth(*inner) if inner else 0, _get_aggregate_depth(*pooled) if pooled else 0
    )
