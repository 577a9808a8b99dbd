"""Searches over hand-set distributions, small enough to work out in the test."""

from dataclasses import replace
from math import inf, log

import numpy as np
import pytest

from gecflow.decoding.hooks import Resources
from gecflow.decoding.predictions import Predictions
from gecflow.decoding.search import Search
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import NO_SHORTCUTS

SYMBOLS = "$abcd"  # $ is the end token


def run(setting, table, alphas=None, visited=None, **shortcuts):
    """`table` maps a prefix to its next symbols' probabilities; any other prefix ends for certain."""
    predictions, prefixes = Predictions(2 * setting.beam, {}), [] if visited is None else visited
    predictions.grow(100)

    def slot_of(prefix):
        ranked = sorted(table.get(prefix, {"$": 1}).items(), key=lambda item: -item[1])[: 2 * setting.beam]
        missing = 2 * setting.beam - len(ranked)
        tokens = [SYMBOLS.index(symbol) for symbol, _ in ranked] + [0] * missing
        log_probs = [log(probability) for _, probability in ranked] + [-inf] * missing
        slot = len(prefixes)
        predictions.tokens[slot], predictions.log_probs[slot] = tokens, log_probs
        predictions.alpha[slot] = (alphas or {}).get(prefix, 0)
        prefixes.append(prefix)
        return slot

    def render(_, tokens):
        return "".join(SYMBOLS[token] for token in tokens[:-1])

    search = Search(
        [setting], np.array([slot_of("")]), np.array([9]), 0, render, replace(NO_SHORTCUTS, **shortcuts), Resources()
    )
    while any(len(group.slots) for group in search.groups):
        search.advance(predictions)
        for group in search.groups:
            if len(group.slots):
                steps = zip(group.slots, group.last_tokens, strict=True)
                group.slots = np.array([slot_of(prefixes[parent] + SYMBOLS[token]) for parent, token in steps])
    return [(hypothesis.text, pytest.approx(hypothesis.score, abs=1e-5)) for hypothesis in search.results()[setting][0]]


def test_local_search_spends_its_beam_where_the_model_does_not_copy():
    table = {"": {"a": 0.8, "b": 0.2}, "a": {"c": 0.7, "d": 0.3}, "b": {"c": 0.9, "d": 0.1}}
    alphas = {"": 0.25, "a": 1.0, "b": 0.5}  # weights 4α + 1 of 2, 5 and 3
    assert run(Setting(beam=2, nbest=2), table) == [("ac", log(0.8 * 0.7) / 3), ("ad", log(0.8 * 0.3) / 3)]
    assert run(Setting(beam=2, nbest=2, search="local"), table, alphas) == [
        ("ac", (2 * log(0.8) + 5 * log(0.7)) / 3),
        ("bc", (2 * log(0.2) + 3 * log(0.9)) / 3),
    ]


def test_global_search_charges_each_earlier_use_of_a_token():
    # Group 1 takes a. Group 2 finds a at 0.6·exp(−0.7) = 0.30 and takes it too. Group 3 finds it at 0.15, and takes b.
    table = {"": {"a": 0.6, "b": 0.25, "c": 0.15}, "a": {"c": 0.55, "d": 0.45}, "b": {"c": 1}}
    assert run(Setting(beam=3, nbest=3, search="global"), table) == [
        ("ac", log(0.6 * 0.55) / 3),
        ("ad", (log(0.6 * 0.45) - 0.7 - 0.7) / 3),  # a, then the end token, were each used once before
        ("bc", (log(0.25) - 0.7 - 1.4) / 3),  # c once, the end token twice
    ]


def test_no_group_is_lost_when_another_ends_early():
    table = {"": {"a": 0.5, "b": 0.4}, "b": {"b": 1}, "bb": {"b": 1}, "bbb": {"b": 1}}
    found = run(Setting(beam=2, nbest=2, search="global"), table)
    assert found == [("bbbb", log(0.4) / 5), ("a", log(0.5) / 2)]


def test_search_goes_on_while_a_live_hypothesis_is_better():
    table = {prefix: {"a": 0.9, "$": 0.06, "b": 0.04} for prefix in ("a", "aa", "aaa")} | {"": {"a": 1}}
    assert run(Setting(beam=2), table) == [("aaaa", 3 * log(0.9) / 5)]
    assert run(Setting(beam=2, stop="fairseq"), table) == [("aa", log(0.9 * 0.06) / 3)]


def test_an_end_token_outside_the_best_beam_candidates_does_not_finish():
    table = {"": {"a": 1}, "a": {"b": 0.4, "c": 0.35, "$": 0.25}, "ab": {"$": 0.01}, "ac": {"$": 0.01}}
    assert [text for text, _ in run(Setting(beam=2, nbest=2), table)] == ["ab", "ac"]


def test_the_margin_applies_only_when_one_output_is_wanted():
    table = {"": {"a": 0.9, "b": 0.1}, "a": {"$": 0.01}}
    assert run(Setting(beam=2), table, margin=2)[0][0] == "a"
    assert run(Setting(beam=2), table, margin=3)[0][0] == "b"
    assert run(Setting(beam=2, nbest=2), table, margin=2)[0][0] == "b"


@pytest.mark.parametrize("rival", ["b", "bd", ""])  # a replacement, an insertion and a deletion
def test_a_rival_that_has_rejoined_the_leader_costs_nothing_more_and_keeps_its_place(rival):
    tail = "cdcabc"
    table = {"": {"a": 0.9, (rival + tail)[0]: 0.1}}
    for text in ("a" + tail, rival + tail):
        table |= {text[:end]: {text[end]: 1} for end in range(1, len(text))}
    table["acdcab"] = {"c": 0.95, "d": 0.05}  # worse than the rival, so it gets a place only if the rival loses its own
    full, short = [], []
    best = run(Setting(beam=2), table, visited=full)
    assert (
        run(Setting(beam=2), table, visited=short, rejoin_margin=2, rejoin_tokens=2)
        == best
        == [("a" + tail, log(0.9 * 0.95) / 8)]
    )
    assert set(short) < set(full) and rival + tail in set(full) - set(short)
    run(Setting(beam=2), table, visited=(close := []), rejoin_margin=2.5, rejoin_tokens=2)
    assert close == full
