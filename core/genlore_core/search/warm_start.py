"""Starting any algorithm from a given solution."""

from dataclasses import replace
from typing import Any

from genlore_core.kernels.arrays import Array
from genlore_core.search.interface import GeneticAlgorithmConfig, OffspringBatch


def insert_start(config: GeneticAlgorithmConfig[Any], genome: Array | None) -> GeneticAlgorithmConfig[Any]:
    """Return `config` with `genome`, unless that is None, as the first solution of generation 0.

    That solution is always evaluated, so no result ranks below it. The last initializer must only evaluate.
    """
    if genome is None:
        return config

    def copy_start(batch: OffspringBatch[Any], start: int, stop: int) -> None:
        if start == 0:
            batch.offspring.genomes[0] = genome

    *initializers, evaluate = config.initializers
    return replace(config, initializers=[*initializers, copy_start, evaluate])
