"""Decoding with a model on this machine: from readings to batches that it can take, and back to hypotheses."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gecflow.decoding.hooks import Resources
from gecflow.decoding.hypothesis import BySetting, Reading
from gecflow.decoding.prefix_tree import Sentence
from gecflow.decoding.replies import local_answers
from gecflow.decoding.search import search_batch
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import Shortcuts
from gecflow.models.batch_sizes import run_in_batches, tokens_that_fit
from gecflow.models.model import Model

log = logging.getLogger(__name__)

TOKENS_PER_BATCH = {"cpu": 4096, "cuda": 32768}


@dataclass
class LocalSearch:
    model: Model
    resources: Resources
    shortcuts: Shortcuts
    length_ratio: float
    length_slack: int
    rows_computed: int = 0

    def fitted(self, reading: Reading) -> Reading:
        """Without the first examples, if the model cannot read them all."""
        while reading.shown and len(self.model.vocabulary.encode_source(*reading)) > self.model.max_tokens:
            reading = reading._replace(shown=reading.shown[1:])
        return reading

    def run(self, readings: Sequence[Reading], searches: Sequence[Setting]) -> Iterator[dict[Reading, BySetting]]:
        """The results for the readings that are not too long for the model, in batches of similar length."""
        # More settings need smaller batches. They share most prefixes, so the rows of a step grow only with about the
        # square root of the sum of their beams.
        crowding = max(1.0, math.sqrt(sum(setting.beam for setting in searches) / 10))
        network = self.model.network
        # A source token has its own keys and values, and the tree keeps a few slots for it, more in a crowded pass.
        budget = tokens_that_fit(network, int(TOKENS_PER_BATCH[network.device.type] / crowding), 1 + 3 * crowding**2)
        prepared = {reading: sentence for reading in readings if (sentence := self._prepare(reading))}
        readable = list(prepared)

        def search(batch: list[int]) -> dict[Reading, BySetting]:
            own = [readable[position] for position in batch]
            results, rows = search_batch(
                self.model, self.resources, [prepared[one] for one in own], searches, self.shortcuts
            )
            self.rows_computed += rows
            return {
                reading: [local_answers(self.model.vocabulary, reading.text, hypotheses) for hypotheses in lists]
                for reading, lists in zip(own, results, strict=True)
            }

        for _, results in run_in_batches(network, search, [len(prepared[one].source) for one in readable], budget):
            yield results

    def _prepare(self, reading: Reading) -> Sentence | None:
        vocabulary, most, text = self.model.vocabulary, self.model.max_tokens, reading.text
        source, copy = vocabulary.encode_source(*reading), vocabulary.encode_target(text)[:-1]
        if len(source) > most:
            log.warning("left unchanged, as its %d subwords exceed the model's %d:\n%.60s…", len(source), most, text)
            return None
        limit = int(self.length_ratio * len(copy)) + self.length_slack + vocabulary.chat_slack
        return Sentence(text, source, copy, min(limit, most - 1))
