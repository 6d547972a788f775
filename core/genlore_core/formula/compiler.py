"""Lowers expression graphs to instructions for the register machine in `interpreter`."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from genlore_core.formula.expr import Expr, Op, sort_topologically
from genlore_core.kernels.arrays import Floats, Ints, allocate_aligned


@dataclass(frozen=True)
class Program:
    code: Ints
    """One row for each instruction: the opcode, the result register and three operand registers."""
    outputs: Ints
    """The register that holds each output after a run."""
    constants: dict[int, float | Floats]
    register_count: int

    def allocate_registers(self, batch_size: int) -> Floats:
        """Return a register file with the constants loaded. The caller writes input i to row i."""
        registers = allocate_aligned(self.register_count * batch_size).reshape(
            self.register_count, batch_size
        )
        for register, value in self.constants.items():
            registers[register] = value
        return registers


def compile_program(outputs: Sequence[Expr], inputs: Sequence[Hashable]) -> Program:
    """Compile with value numbering, so that equal subexpressions are computed once, and reuse registers.

    Args:
        outputs: The expressions to compute.
        inputs: The keys of their inputs, in register order. Input registers are never overwritten.
    """
    value_numbers: dict[Expr, int] = {}
    numbers_by_key: dict[Hashable, int] = {(Op.INPUT, key): index for index, key in enumerate(inputs)}
    registers = {index: index for index in range(len(inputs))}
    constants: dict[int, float | Floats] = {}
    instructions: list[tuple[Op, int, tuple[int, ...]]] = []
    for node in sort_topologically(outputs):
        operands = tuple(map(value_numbers.__getitem__, node.args))
        if not (operands or node.is_constant):
            value_numbers[node] = numbers_by_key[Op.INPUT, node.value]
            continue
        key = (node.op, operands or np.asarray(node.value).tobytes())
        if key not in numbers_by_key:
            numbers_by_key[key] = number = len(registers) + len(instructions)
            if not operands:
                registers[number] = len(registers)
                constants[registers[number]] = node.value
            else:
                instructions.append((node.op, number, operands))
        value_numbers[node] = numbers_by_key[key]

    register_count = len(registers)
    reserved = {*registers, *(value_numbers[output] for output in outputs)}
    last_use = {operand: number for _, number, operands in instructions for operand in operands}
    free_registers: list[int] = []
    code: list[int] = []
    for op, number, operands in instructions:
        # Allocate before freeing the operands: a result that aliases an operand is not vectorised.
        registers[number] = free_registers.pop() if free_registers else register_count
        register_count += registers[number] == register_count
        first, second, third = (operands * 3)[:3]
        code += op, registers[number], registers[first], registers[second], registers[third]
        for used in set(operands) - reserved:
            if last_use[used] == number:
                free_registers.append(registers[used])
    return Program(
        np.fromiter(code, np.uint32).reshape(-1, 5),
        np.array([registers[value_numbers[output]] for output in outputs], np.uint32),
        constants,
        register_count,
    )
