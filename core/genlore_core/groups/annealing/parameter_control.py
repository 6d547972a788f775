"""Adaptive parameter control, in the sense of Eiben, Hinterding and Michalewicz (1999).

The controller samples each offspring's `AnnealingParams`, and adapts its distributions to the results.
"""

from dataclasses import dataclass, replace

import numpy as np

from genlore_core.groups.annealing.annealer import AnnealingParams, AnnealingResult
from genlore_core.groups.annealing.temperature import COOLING, TemperatureCalibrator
from genlore_core.groups.annealing.thresholds import ObjectiveScales, ThresholdTarget
from genlore_core.groups.objective import Objective
from genlore_core.kernels.arrays import Bools, Floats


@dataclass(frozen=True)
class LogUniform:
    """A distribution whose logarithm is uniform."""

    low: float
    high: float

    def sample_value(self, rng: np.random.Generator) -> float:
        return float(self.low * (self.high / self.low) ** rng.random())


@dataclass(frozen=True)
class AcceptanceRateParams:
    """The distribution of a run's initial acceptance rate, which determines its initial temperature.

    Attributes:
        max_rate: The upper limit for a large problem.
        small_problem_size: With fewer item-rounds than this, the limit increases in inverse proportion,
            because each move is a larger fraction of the neighbourhood.
        max_small_problem_factor: The limit on that increase.
        cooccurrence_divisor: Divides `max_rate` if the objective counts co-occurrences. A swap then changes
            many pairs in two groups, so few swaps are worth accepting.
        cooling_moves_per_item: With fewer moves per item-round than this, the limit decreases
            quadratically, because the run has too little time to cool.
        exploration_divisor: An exploring run samples from the limit divided by this up to the limit.
        exploitation_divisor: Other runs sample from the limit divided by this up to the exploring range.
        fixed_threshold_rate: The distribution for a run that has a threshold target.
    """

    max_rate: float = 0.025
    small_problem_size: int = 300
    max_small_problem_factor: float = 8
    cooccurrence_divisor: float = 8
    cooling_moves_per_item: int = 300
    exploration_divisor: float = 4
    exploitation_divisor: float = 12
    fixed_threshold_rate: LogUniform = LogUniform(0.0005, 0.004)


@dataclass(frozen=True)
class PenaltyParams:
    """How constraints are penalised. Weights are in typical deltas.

    Attributes:
        increase_factor: Multiplies the weight of a constraint that a run's result violates.
        decrease_factor: Multiplies the weight of a constraint that it satisfies.
        min_weight: The lower bound, and the initial weight.
        max_weight: The upper bound.
        noise: The distribution of a factor on all weights of one run.
        feasibility_only_probability: How often a run ignores fitness while no solution is feasible.
        feasibility_only_weight: The distribution of each weight in such a run.
        relax_sizes_probability: How often a run treats optional groups' minimum sizes as a penalty.
    """

    increase_factor: float = 2.0
    decrease_factor: float = 0.7
    min_weight: float = 0.3
    max_weight: float = 100.0
    noise: LogUniform = LogUniform(0.7, 1.4)
    feasibility_only_probability: float = 0.5
    feasibility_only_weight: LogUniform = LogUniform(0.5, 2)
    relax_sizes_probability: float = 0.75


@dataclass(frozen=True)
class SurrogateParams:
    """How the max surrogates are configured.

    Attributes:
        coarse_probability: The initial probability of a threshold target, and of a concave penalty, if the
            group values lie on a coarse grid.
        fine_probability: The same for other group values.
        learning_rate: The step of both probabilities toward a bound after a new best solution.
        target_probability_bounds: The bounds on the probability of a threshold target.
        concave_probability_bounds: The bounds on the probability of a concave penalty.
        linear_weight: The distribution of `surrogate_weight` with a linear penalty.
        concave_weight: The same with a concave penalty.
        initial_offset: The first threshold offset, in standard deviations.
        offset_noise: The distribution of a factor on the offset of one run.
        offset_increase_factor: Applied when a run reaches its target with a new best solution.
        offset_decrease_factor: Applied when a run misses a target in the current direction.
        offset_bounds: The bounds on the offset's magnitude.
    """

    coarse_probability: float = 0.8
    fine_probability: float = 0.3
    learning_rate: float = 0.15
    target_probability_bounds: tuple[float, float] = (0.15, 0.9)
    concave_probability_bounds: tuple[float, float] = (0.05, 0.95)
    linear_weight: LogUniform = LogUniform(0.15, 1)
    concave_weight: LogUniform = LogUniform(0.15, 0.5)
    initial_offset: float = 0.5
    offset_noise: LogUniform = LogUniform(0.4, 1.6)
    offset_increase_factor: float = 1.3
    offset_decrease_factor: float = 0.8
    offset_bounds: tuple[float, float] = (0.03, 1)


@dataclass(frozen=True)
class GuidanceParams:
    """How often a run uses step surrogates and request bonuses, where the objective has them, and how much.

    Attributes:
        initial_probability: Of each. It adapts like the probabilities of `SurrogateParams`.
        probability_bounds: The bounds on that probability.
        smoothing: The distribution of `AnnealingParams.smoothing`.
        penalty_factor: That of a factor on the initial penalty weights of such a run. A surrogate's slope
            is small, and leads across a constraint only while that is cheap to violate.
        bonus_step: That of `AnnealingParams.bonus_step`.
        bonus_decay: That of `AnnealingParams.bonus_decay`.
        bonus_penalty_factor: Multiplies the penalty weights of a run with bonuses, which compete with them.
    """

    initial_probability: float = 0.7
    probability_bounds: tuple[float, float] = (0.2, 0.85)
    smoothing: LogUniform = LogUniform(0.8, 1)
    penalty_factor: LogUniform = LogUniform(0.02, 0.7)
    bonus_step: LogUniform = LogUniform(0.01, 0.03)
    bonus_decay: LogUniform = LogUniform(0.0005, 0.003)
    bonus_penalty_factor: float = 3.0


_GUIDANCE = GuidanceParams()
_RATES = AcceptanceRateParams()
_PENALTIES = PenaltyParams()
_SURROGATES = SurrogateParams()


def update_penalty_weights(weights: Floats, is_violated: Bools, params: PenaltyParams) -> Floats:
    """Increase the weight of each violated constraint and decrease the others."""
    factors = np.where(is_violated, params.increase_factor, params.decrease_factor)
    return np.clip(weights * factors, params.min_weight, params.max_weight)


def _update_probability(probability: float, was_used: bool, bounds: tuple[float, float]) -> float:
    """Move an option's probability toward its upper bound if the best run used it, else toward the lower."""
    lower, upper = bounds
    return probability + _SURROGATES.learning_rate * ((upper if was_used else lower) - probability)


class ParameterController:
    """Samples annealing parameters, and learns from the results. It is used on one thread."""

    def __init__(self, objective: Objective, scales: ObjectiveScales) -> None:
        structure = objective.model.structure
        self.item_round_count = structure.round_count * structure.item_count
        if objective.model.cooccurrences:
            self.max_acceptance_rate = _RATES.max_rate / _RATES.cooccurrence_divisor
        else:
            factor = np.clip(
                _RATES.small_problem_size / self.item_round_count, 1, _RATES.max_small_problem_factor
            )
            self.max_acceptance_rate = _RATES.max_rate * float(factor)
        self.has_max_surrogates = bool(scales.group_values)
        self.can_relax_sizes = objective.underfill_weight is not None
        self.calibrator = TemperatureCalibrator()
        self.penalty_weights = np.full(len(objective.constraint_violations), _PENALTIES.min_weight)
        probability = (
            _SURROGATES.coarse_probability if scales.has_coarse_values else _SURROGATES.fine_probability
        )
        self.target_probability = probability
        self.concave_probability = probability
        self.threshold_offset = _SURROGATES.initial_offset
        self.smoothing_probability = _GUIDANCE.initial_probability * bool(objective.smoother.step_count)
        self.bonus_probability = _GUIDANCE.initial_probability * bool(objective.request_value)

    def sample_params(
        self, move_count: int, is_exploring: bool, is_feasible: bool, rng: np.random.Generator
    ) -> AnnealingParams:
        """Sample the parameters of one run.

        Args:
            move_count: The run's budget.
            is_exploring: Whether to start at a higher temperature, and without calibration.
            is_feasible: Whether the best solution so far satisfies the constraints.
            rng: The random generator.
        """
        cooling_ratio = min(move_count / self.item_round_count / _RATES.cooling_moves_per_item, 1)
        max_rate = max(self.max_acceptance_rate * cooling_ratio**2, COOLING.final_acceptance_rate)
        if is_exploring:
            rates = LogUniform(max_rate / _RATES.exploration_divisor, max_rate)
        else:
            rates = LogUniform(max_rate / _RATES.exploitation_divisor, max_rate / _RATES.exploration_divisor)
        params = AnnealingParams(
            move_count,
            acceptance_rate=rates.sample_value(rng),
            penalty_weights=self.penalty_weights * _PENALTIES.noise.sample_value(rng),
            relax_sizes=self.can_relax_sizes and rng.random() < _PENALTIES.relax_sizes_probability,
        )
        if not is_feasible and rng.random() < _PENALTIES.feasibility_only_probability:
            weights = [_PENALTIES.feasibility_only_weight.sample_value(rng) for _ in self.penalty_weights]
            params = replace(params, is_feasibility_only=True, penalty_weights=np.array(weights))
        params = self._sample_guidance(params, rng)
        if self.has_max_surrogates:
            return self._sample_surrogate_params(params, max_rate, is_exploring, rng)
        if self.calibrator.is_calibrated and not (
            is_exploring or params.is_feasibility_only or params.smoothing
        ):
            return replace(params, calibrator=self.calibrator)
        return params

    def _sample_guidance(self, params: AnnealingParams, rng: np.random.Generator) -> AnnealingParams:
        if self.smoothing_probability and rng.random() < self.smoothing_probability:
            weights = params.penalty_weights * _GUIDANCE.penalty_factor.sample_value(rng)
            params = replace(params, smoothing=_GUIDANCE.smoothing.sample_value(rng), penalty_weights=weights)
        if self.bonus_probability and rng.random() < self.bonus_probability:
            step, decay = _GUIDANCE.bonus_step.sample_value(rng), _GUIDANCE.bonus_decay.sample_value(rng)
            weights = params.penalty_weights * _GUIDANCE.bonus_penalty_factor
            params = replace(params, bonus_step=step, bonus_decay=decay, penalty_weights=weights)
        return params

    def _sample_surrogate_params(
        self, params: AnnealingParams, max_rate: float, is_exploring: bool, rng: np.random.Generator
    ) -> AnnealingParams:
        is_concave = rng.random() < self.concave_probability
        weights = _SURROGATES.concave_weight if is_concave else _SURROGATES.linear_weight
        params = replace(params, use_concave_penalty=is_concave, surrogate_weight=weights.sample_value(rng))
        if rng.random() >= self.target_probability:
            return params
        contraction = 1 if rng.random() < self.concave_probability else rng.random()
        offset = self.threshold_offset * _SURROGATES.offset_noise.sample_value(rng)
        if is_exploring:
            offset *= rng.choice([-1, 0, 1])
        acceptance_rate = min(_RATES.fixed_threshold_rate.sample_value(rng), max_rate)
        return replace(
            params, threshold_target=ThresholdTarget(contraction, offset), acceptance_rate=acceptance_rate
        )

    def update_from_result(self, params: AnnealingParams, result: AnnealingResult, is_new_best: bool) -> None:
        """Adapt to one run. `is_new_best` is whether it produced the search's new best solution."""
        if result.temperature_samples:
            self.calibrator.add_samples(result.temperature_samples)
        if not (params.is_feasibility_only or params.smoothing):
            self.penalty_weights = update_penalty_weights(
                self.penalty_weights, result.is_violated, _PENALTIES
            )
        target = params.threshold_target
        if is_new_best:
            self.target_probability = _update_probability(
                self.target_probability, target is not None, _SURROGATES.target_probability_bounds
            )
            self.concave_probability = _update_probability(
                self.concave_probability, params.use_concave_penalty, _SURROGATES.concave_probability_bounds
            )
            bounds = _GUIDANCE.probability_bounds
            if self.smoothing_probability:
                self.smoothing_probability = _update_probability(
                    self.smoothing_probability, params.smoothing > 0, bounds
                )
            if self.bonus_probability:
                self.bonus_probability = _update_probability(
                    self.bonus_probability, params.bonus_step > 0, bounds
                )
        if target and target.offset:
            self._update_threshold_offset(target.offset, result.is_target_reached, is_new_best)

    def _update_threshold_offset(self, run_offset: float, is_target_reached: bool, is_new_best: bool) -> None:
        magnitude, direction = abs(self.threshold_offset), np.sign(self.threshold_offset)
        if is_target_reached and is_new_best:
            magnitude *= _SURROGATES.offset_increase_factor
            direction = np.sign(run_offset)
        elif not is_target_reached and np.sign(run_offset) == direction:
            magnitude *= _SURROGATES.offset_decrease_factor
        self.threshold_offset = float(direction * np.clip(magnitude, *_SURROGATES.offset_bounds))
