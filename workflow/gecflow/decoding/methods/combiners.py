"""Small networks that learn how far to trust the neighbours: adaptive kNN-MT (Zheng et al. 2021), and our rescoring.

Each is fitted by cross-entropy on teacher-forced steps, whose features are computed once. Planning a study imports
this file, so torch is imported where it is used.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from gecflow.decoding.method import METHODS, Fitting, Method, Weights
from gecflow.decoding.methods.knn import Votes, interpolate, neighbour_weights, tally_tokens
from gecflow.decoding.step import NO_ENTRY, Booleans, Candidates, Floats, Step, first_columns, is_among
from gecflow.errors import GecflowError

if TYPE_CHECKING:
    from torch import Tensor

_Tensors = Mapping[str, "Tensor"]

_UNITS = 32
_UPDATES, _STEPS_PER_UPDATE, _LEARNING_RATE, _WEIGHT_DECAY = 1000, 256, 0.01, 0.1
# As parts of the usual gap between the nearest neighbour's distance and the farthest's.
_TEMPERATURES = (0.1, 0.4, 1.6)
_LOWEST_LOG_PROB = -15


@METHODS.register("adaptive")
class Adaptive(Method):
    adaptive: bool = Field(default=False, description="Learn λ and the number of neighbours for each step.")

    order = 10
    needs_datastore = True
    replaces = ("knn",)
    candidate_count = 0  # as in the fixed mixture

    def fit(self, fitting: Fitting) -> Weights:
        import torch

        columns = []
        for step, targets in fitting.steps():
            is_target = step.neighbours.values == targets[:, None]
            # Where no neighbour has the target, the model's probability of it is a constant factor.
            own = np.where(is_target, step.neighbours.log_probs, 0).min(1)
            usable = _has_hit(step) & (own > -np.inf)
            columns.append([one[usable] for one in (*self._inputs(step), is_target, np.exp(own))])
        features, distances, counts, is_target, from_model = map(np.concatenate, zip(*columns, strict=True))
        start = _new_network("share", features, 1) | _new_network("sizes", features, len(self._sizes))

        def loss(weights: _Tensors, *batch: "Tensor") -> "Tensor":
            *inputs, is_right, model_probs = batch
            shares, votes = self._mixture({**weights, "gap": torch.tensor(gap)}, *inputs)
            return -torch.lerp(model_probs, (votes * is_right).sum(1), shares[:, 0]).clamp(min=1e-12).log().mean()

        gap, data = _usual_gap(distances), (features, distances, counts, is_target, from_model.astype(np.float64))
        return _minimise(loss, start | {"log_temperature": np.zeros(1)}, *data) | {"gap": np.array(gap)}

    def propose(self, step: Step) -> Candidates:
        import torch

        shared, rows = step.by_prefix()
        mixture = self._mixture(_as_tensors(self.loaded.weights), *map(torch.from_numpy, self._inputs(shared)))
        shares, votes = (one.numpy() * _has_hit(shared)[:, None] for one in mixture)
        tally = tally_tokens(shared, votes)
        scores = interpolate(tally.knn_probs, tally.log_probs, shares)
        return Candidates(tally.tokens[rows], scores[rows], tally.entries[rows])

    @property
    def follows_source(self) -> bool:
        return False

    @property
    def _sizes(self) -> list[int]:
        return sorted({self.k, *(2**power for power in range(self.k.bit_length()))})

    def _inputs(self, step: Step) -> tuple[Floats, Floats, Floats]:
        """The features, which are the distances and the running counts of distinct values, and what weighs a vote."""
        distances, is_new = _distances(step), first_columns(step.neighbours.values) == np.arange(self.k)
        return np.hstack([distances, is_new.cumsum(1)]), distances, step.neighbour_counts.astype(np.float64)

    def _mixture(
        self, weights: _Tensors, features: "Tensor", distances: "Tensor", counts: "Tensor"
    ) -> tuple["Tensor", "Tensor"]:
        """λ [hypotheses, 1], and each neighbour's part of the vote [hypotheses, k]."""
        import torch

        closeness = counts * ((distances[:, :1] - distances) / weights["gap"] / weights["log_temperature"].exp()).exp()
        is_within = torch.arange(self.k) < torch.tensor(self._sizes)[:, None]  # [sizes, k]
        by_size = torch.nn.functional.normalize(closeness[:, None] * is_within, p=1, dim=2)
        votes = (_network("sizes", weights, features).softmax(1)[:, :, None] * by_size).sum(1)
        return _network("share", weights, features).sigmoid(), votes


class _Rescorer(Method):
    """A network adds a term to each candidate's log-probability, and a softmax over the candidates follows."""

    order = 12  # before keep bias, which can then be tuned without fitting again
    candidate_count = 10

    def fit(self, fitting: Fitting) -> Weights:
        steps = list(fitting.steps())
        scales = self._scales([step for step, _ in steps])
        columns = []
        for step, targets in steps:
            offered, features = self._offer(step, scales)
            is_target = (offered.tokens == targets[:, None]) & (offered.scores > -np.inf)
            usable = is_target.any(1)
            columns.append([one[usable] for one in (features, offered.scores, is_target)])
        width = max(scores.shape[1] for _, scores, _ in columns)
        features, scores, is_target = (
            np.concatenate([_widened(part, width, filling) for part in parts])
            for parts, filling in zip(zip(*columns, strict=True), (0, -np.inf, False), strict=True)
        )

        def loss(weights: _Tensors, features: "Tensor", scores: "Tensor", is_target: "Tensor") -> "Tensor":
            return -_rescored(weights, features, scores)[is_target].mean()

        start = _new_network("term", features[scores > -np.inf], 1)
        return _minimise(loss, start, features, scores, is_target) | dict(scales)

    def propose(self, step: Step) -> Candidates:
        import torch

        shared, rows = step.by_prefix()
        offered, features = self._offer(shared, self.loaded.weights)
        scores = _rescored(_as_tensors(self.loaded.weights), *map(torch.from_numpy, (features, offered.scores))).numpy()
        if self.needs_datastore:  # where the store was skipped, the model decides alone
            scores = np.where(_has_hit(shared)[:, None], scores, offered.scores)
        return Candidates(offered.tokens[rows], scores[rows], offered.entries[rows])

    def _scales(self, steps: list[Step]) -> Weights:
        return {}

    def _offer(self, step: Step, scales: Weights) -> tuple[Candidates, Floats]:
        """The candidates with the model's scores, and their features [hypotheses, candidates, features]."""
        return step.candidates, _model_features(step, step.candidates)


@METHODS.register("rescoring")
class Rescoring(_Rescorer):
    rescoring: bool = Field(
        default=False, description="Learn each token's score from the model's, from keeping, and from the neighbours."
    )

    needs_datastore = True
    replaces = ("knn", "adaptive")

    def _scales(self, steps: list[Step]) -> Weights:
        distances = np.concatenate([_distances(step) for step in steps])
        return {"gap": np.array(_usual_gap(distances)), "median": np.array(np.median(distances) or 1.0)}

    def _offer(self, step: Step, scales: Weights) -> tuple[Candidates, Floats]:
        tally = tally_tokens(step, step.neighbour_counts)
        offered = _without_filling(tally)
        distances, edits = _distances(step), step.neighbour_edits[:, :, None]
        votes = np.dstack([neighbour_weights(distances, part * float(scales["gap"])) for part in _TEMPERATURES])
        votes = votes * step.neighbour_counts[:, :, None]  # [hypotheses, k, temperatures]
        votes /= votes.sum(1, keepdims=True).clip(min=np.finfo(np.float64).tiny)
        is_value = offered.tokens[:, :, None] == step.neighbours.values[:, None, :]  # [hypotheses, candidates, k]
        for_token = is_value @ np.dstack([votes, votes * edits])
        relative = distances / scales["median"]
        nearest_own = np.where(is_value, relative[:, None], relative[:, None, -1:]).min(2, keepdims=True)
        of_step = np.hstack([(votes * edits).sum(1), relative[:, :1], relative[:, -1:]])
        parts = [for_token, np.log(for_token + 0.01), nearest_own, _for_each(offered, of_step)]
        return offered, np.dstack([_model_features(step, offered), *parts])


@METHODS.register("rescoring-control")
class RescoringControl(_Rescorer):
    rescoring_control: bool = Field(
        default=False, description="The network of `rescoring` without the neighbours, to show what those add."
    )


# Features


def _has_hit(step: Step) -> Booleans:
    return step.neighbours.entries[:, 0] != NO_ENTRY


def _distances(step: Step) -> Floats:
    """[hypotheses, k]. A missing hit, whose count is 0, lies as far as the last that was found."""
    distances = step.neighbours.distances.astype(np.float64)
    return np.maximum.accumulate(np.where(distances < np.inf, distances, 0), axis=1)


def _usual_gap(distances: Floats) -> float:
    """Distances differ from model to model, so temperatures are measured in this."""
    return float(np.median(distances[:, -1] - distances[:, 0])) or 1.0


def _without_filling(tally: Votes) -> Candidates:
    """Most neighbours repeat a value, so moving the filling to the end saves most columns."""
    is_filling = tally.log_probs == -np.inf
    order = np.argsort(is_filling, axis=1, kind="stable")[:, : (~is_filling).sum(1).max()]
    tokens, log_probs, _, entries = Votes._make(np.take_along_axis(column, order, 1) for column in tally)
    return Candidates(tokens, log_probs, entries)


def _model_features(step: Step, offered: Candidates) -> Floats:
    probs, keeps = np.exp(offered.scores), is_among(offered.tokens, step.keeping_tokens)
    of_step = np.column_stack([probs.max(1), (probs * keeps).sum(1)])
    return np.dstack([offered.scores.clip(min=_LOWEST_LOG_PROB), probs, keeps, _for_each(offered, of_step)])


def _for_each(offered: Candidates, of_step: Floats) -> Floats:
    """From [hypotheses, features] to [hypotheses, candidates, features]."""
    return of_step[:, None].repeat(offered.tokens.shape[1], 1)


def _widened(array: np.ndarray, width: int, filling: Any) -> np.ndarray:
    padding = [(0, 0), (0, width - array.shape[1]), (0, 0)][: array.ndim]
    return np.pad(array, padding, constant_values=filling)


# Networks with one hidden layer. They compute in float64, so that a row's result does not depend on its batch.


def _new_network(name: str, features: Floats, outputs: int) -> dict[str, Floats]:
    """Its last layer is zero, so that fitting starts from the model's own scores, or from λ = 0.5."""
    if not len(features):
        raise GecflowError("no token of the targets to fit on is one that the model or a neighbour offers")
    inputs, random = features.shape[1], np.random.default_rng(0)
    parts = {"fixed_mean": features.mean(0), "fixed_spread": features.std(0) + 1e-3}
    parts |= {"first": random.normal(0, inputs**-0.5, (inputs, _UNITS)), "first_bias": np.zeros(_UNITS)}
    parts |= {"last": np.zeros((_UNITS, outputs)), "last_bias": np.zeros(outputs)}
    return {f"{name}.{part}": array for part, array in parts.items()}


def _network(name: str, weights: _Tensors, features: "Tensor") -> "Tensor":
    standard = (features - weights[f"{name}.fixed_mean"]) / weights[f"{name}.fixed_spread"]
    hidden = (standard @ weights[f"{name}.first"] + weights[f"{name}.first_bias"]).tanh()
    return hidden @ weights[f"{name}.last"] + weights[f"{name}.last_bias"]


def _rescored(weights: _Tensors, features: "Tensor", scores: "Tensor") -> "Tensor":
    is_candidate = scores > -np.inf
    terms = scores.new_zeros(scores.shape).masked_scatter(
        is_candidate, _network("term", weights, features[is_candidate])
    )
    return (scores + terms).log_softmax(1).masked_fill(~is_candidate, -np.inf)


def _as_tensors(weights: Weights) -> dict[str, "Tensor"]:
    import torch

    return {name: torch.tensor(array) for name, array in weights.items()}


def _minimise(loss: Callable[..., "Tensor"], start: Weights, *data: np.ndarray) -> dict[str, np.ndarray]:
    """`loss` gets the weights, and some rows of each array of `data`."""
    import torch

    weights, tensors = _as_tensors(start), list(map(torch.from_numpy, data))
    learned = [weight.requires_grad_() for name, weight in weights.items() if ".fixed_" not in name]
    optimiser = torch.optim.AdamW(learned, _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _UPDATES)
    draws = np.random.default_rng(0).integers(len(data[0]), size=(_UPDATES, _STEPS_PER_UPDATE))
    for rows in torch.from_numpy(draws):
        optimiser.zero_grad()
        loss(weights, *(tensor[rows] for tensor in tensors)).backward()
        optimiser.step()
        schedule.step()
    return {name: weight.detach().numpy() for name, weight in weights.items()}
