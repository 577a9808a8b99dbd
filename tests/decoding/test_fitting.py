"""Methods that learn: what they are given, what they learn, and when they are fitted again."""

import logging
from pathlib import Path

import numpy as np
import pytest
import torch
from pydantic import ValidationError

from gecflow import Corrector, Datastore, Decoder, GecflowError, Pair, Setting, build_datastore, load_model, load_plugin
from gecflow.cli.main import main
from gecflow.decoding.fitting import fit_method, load_weights, save_weights
from gecflow.decoding.method import Fit, Loaded, Method
from gecflow.decoding.methods import combiners
from gecflow.results.names import describe
from tests.datastore.test_store import random_pairs
from tests.decoding.reference import dense_distribution, distinct_best, fairseq_beam
from tests.decoding.test_decoder import STORED, assert_same, assert_same_lists, make_tiny
from tests.tiny import WORDS, dense_pass, save_tiny

EXAMPLE = Path(__file__).parents[2] / "docs/examples/near_match.py"
HELD_OUT = [pair for pair in random_pairs(30, seed=5) if pair.source not in {one.source for one in STORED}]
SOURCES = [pair.source for pair in random_pairs(6, seed=9)]
LEARNERS = [
    {"adaptive": True, "datastore": "big"},
    {"rescoring": True, "datastore": "big"},
    {"rescoring_control": True},
]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return make_tiny(tmp_path_factory.mktemp("tiny"), "bart")


@pytest.fixture(autouse=True)
def _short_fits(monkeypatch):
    monkeypatch.setattr(combiners, "_UPDATES", 80)
    monkeypatch.setattr(combiners, "_LEARNING_RATE", 0.05)


def stored_keys(tiny):
    encoded = list(map(tiny.model.encode, STORED))
    keys = [dense_pass(tiny.reference, source, [*tiny.vocabulary.start, *target[:-1]])[1] for source, target in encoded]
    keys = [own[len(tiny.vocabulary.start) - 1 :] for own in keys]
    return np.concatenate(keys), np.concatenate([target for _, target in encoded])


@pytest.mark.parametrize("family", ["bart", "t5", "llama"])
def test_a_texts_score_is_that_of_transformers(tmp_path, family):
    reference = save_tiny(tmp_path, family)
    model, expected = load_model(tmp_path, prompt="a {source} b"), []
    for source, target in map(model.encode, HELD_OUT):
        logits, _ = dense_pass(reference, source, [*model.vocabulary.start, *target[:-1]])
        expected.append(logits[-len(target) :].log_softmax(1)[range(len(target)), target].sum().item())
    assert model.log_probs(HELD_OUT) == pytest.approx(expected, abs=1e-3)
    assert model.log_probs([]) == []
    with pytest.raises(GecflowError, match="subwords"):
        model.log_probs([("a", "a " * 9000)])


def test_the_steps_to_fit_on_are_teacher_forced_and_stay_valid(tiny):
    seen = []

    class Watcher(Method):
        watch: bool = False
        needs_datastore = needs_keys = True

        def fit(self, fitting):
            seen.extend(fitting.steps())
            return {}

        def rescore(self, step):
            return step.scores

    fit_method(Fit("knn", Watcher(datastore="big", k=3)), Loaded(tiny.model, tiny.stores["big"]), HELD_OUT)
    (keys, _), written = stored_keys(tiny), []
    for step, targets in seen:
        for row, (source, prefix) in enumerate(zip(step.sources, step.prefixes.tolist(), strict=True)):
            written.append((source, (*prefix, targets[row])))
            logits, own = dense_pass(
                tiny.reference, tiny.vocabulary.encode_source(source), [*tiny.vocabulary.start, *prefix]
            )
            offered = step.scores[row] > -np.inf
            expected = logits[-1].log_softmax(0).numpy()[step.tokens[row, offered]]
            assert step.scores[row, offered] == pytest.approx(expected, abs=1e-3)
            assert step.keys[row] == pytest.approx(own[-1].numpy(), abs=1e-3)
            nearest = np.sort(((keys - own[-1].numpy()) ** 2).sum(1))[:3]
            assert step.neighbours.distances[row] == pytest.approx(nearest, abs=0.05)
    targets = [(pair.source, tiny.vocabulary.encode_target(pair.target)) for pair in HELD_OUT]
    assert sorted(written) == sorted((source, tuple(own[: n + 1])) for source, own in targets for n in range(len(own)))


def test_the_manuals_example_equals_a_dense_search(tiny):
    load_plugin(EXAMPLE)
    keys, values = stored_keys(tiny)

    def nearest(source, prefix):
        inputs = tiny.vocabulary.encode_source(source), [*tiny.vocabulary.start, *prefix]
        distances = ((keys - dense_pass(tiny.reference, *inputs)[1][-1].numpy()) ** 2).sum(1)
        return values[distances.argmin()], distances.min()

    targets = [(pair.source, tiny.vocabulary.encode_target(pair.target)) for pair in HELD_OUT]
    found = [(token, *nearest(source, own[:n])) for source, own in targets for n, token in enumerate(own)]
    limit = np.median([distance for token, value, distance in found if token == value])
    setting = Setting(datastore="big", near_bonus=3, fit_on="held-out", beam=3, nbest=3, stop="fairseq")
    decoder = Decoder(tiny.model, tiny.stores, datasets={"held-out": HELD_OUT}, length_ratio=0, length_slack=5)
    lists = list(decoder.decode(SOURCES, [setting, Setting(beam=3, nbest=3, stop="fairseq")]))
    assert any(own[0].text != plain[0].text for own, plain in lists)
    for source, (own, _) in zip(SOURCES, lists, strict=True):
        model = dense_distribution(tiny.reference, tiny.vocabulary, source)

        def scores(prefix, source=source, model=model):
            value, distance = nearest(source, prefix)
            return model(prefix) + 3 * (distance < limit) * (np.arange(len(model(prefix))) == value)

        assert_same(own, distinct_best(fairseq_beam(scores, tiny.vocabulary, 5, 3), tiny.vocabulary, 3))


def test_a_fitted_output_does_not_depend_on_its_pass_and_survives_a_file(tiny, tmp_path):
    variants = [{}, {"keep_bias": 1}, {"skip_from": 0.3, "beam": 2}]
    settings = [Setting(fit_on="pairs", **keys, **more) for keys in LEARNERS for more in variants]
    settings.append(Setting(fit_on="pairs", rescoring=True, datastore="small"))  # which has fewer entries than k
    settings.append(Setting(fit_on="pairs", adaptive=True, datastore="small"))
    together = list(Decoder(tiny.model, tiny.stores, datasets={"pairs": HELD_OUT}).decode(SOURCES, settings))
    weights = {}
    for fit in {fit for setting in settings for fit in setting.fits}:
        loaded = Loaded(tiny.model, tiny.stores.get(fit.method.datastore))
        save_weights(fit_method(fit, loaded, HELD_OUT), tmp_path / fit.title)
        weights[fit] = load_weights(tmp_path / fit.title)
    assert len(weights) == 5
    decoder = Decoder(tiny.model, tiny.stores, weights=weights)
    for place, setting in enumerate(settings):
        alone = [next(decoder.decode([source], [setting]))[0] for source in SOURCES[:3]]
        assert_same_lists(alone, [lists[place] for lists in together[:3]])
    (tmp_path / "cut").write_bytes((tmp_path / fit.title).read_bytes()[:-3])
    with pytest.raises(GecflowError, match="damaged"):
        load_weights(tmp_path / "cut")


@pytest.mark.parametrize("method", ["adaptive", "rescoring"])
def test_a_combiner_learns_to_trust_a_good_store_and_to_ignore_a_bad_one(tmp_path, method):
    """Every target is "k j i", which the random model never writes. The bad store has other targets."""
    tiny = make_tiny(tmp_path, "t5")  # whose keys go by the last token more than by the source
    sources = [f"{first} {second}" for first in WORDS[:6] for second in WORDS[:6]]
    stored, to_fit, to_test = sources[::3], sources[1::3], sources[2::3]
    for name, target in {"good": "k j i", "bad": "l l"}.items():
        build_datastore(tiny.model, [Pair(source, target) for source in stored], tmp_path / name)
    stores = {name: Datastore(tmp_path / name, tiny.model) for name in ("good", "bad")}
    decoder = Decoder(tiny.model, stores, datasets={"pairs": [Pair(source, "k j i") for source in to_fit]})
    settings = [Setting(), Setting(datastore="bad", lambda_=0.9, k=4)]
    settings += [Setting(datastore=name, fit_on="pairs", k=4, **{method: True}) for name in stores]
    plain, fixed, good, bad = (
        [one[0].text for one in own] for own in zip(*decoder.decode(to_test, settings), strict=True)
    )
    assert plain.count("k j i") == 0 and good.count("k j i") >= 9
    assert fixed.count("l l") >= 6 and bad.count("l l") == 0


def test_the_control_learns_to_keep_the_source_without_a_store(tiny):
    decoder = Decoder(tiny.model, datasets={"pairs": [Pair(pair.source, pair.source) for pair in HELD_OUT]})
    with torch.inference_mode():
        lists = list(decoder.decode(SOURCES, [Setting(), Setting(rescoring_control=True, fit_on="pairs")]))
    assert [own[0].text for _, own in lists] == SOURCES != [plain[0].text for plain, _ in lists]


@pytest.mark.parametrize("method", ["adaptive", "rescoring"])
def test_where_the_store_is_skipped_the_model_decides_alone(tiny, method):
    decoder = Decoder(tiny.model, tiny.stores, datasets={"pairs": HELD_OUT})
    skipping = Setting(datastore="big", fit_on="pairs", skip_from=1e-30, **{method: True})
    assert_same_lists(*zip(*decoder.decode(SOURCES, [skipping, Setting()]), strict=True))


def test_only_what_decides_a_fit_makes_another():
    def fits(**keys):
        return Setting(**{"rescoring": True, "datastore": "a", "fit_on": "b"} | keys).fits

    assert fits() == fits(keep_bias=1, skip_from=0.9, beam=2, examples="search")
    assert len({fits(**keys)[0].title for keys in ({}, {"k": 4}, {"datastore": "b"}, {"fit_on": "a"})}) == 4
    assert (
        Setting(rescoring_control=True, fit_on="b", datastore="a").fits
        == Setting(rescoring_control=True, fit_on="b").fits
    )
    setting = Setting(rescoring=True, datastore="a", fit_on="b")
    assert describe(setting) == "kNN with a, rescoring, fit_on=b" and "lambda" not in setting.effective()
    assert "`rescoring` replaces" in setting.idle_keys(["lambda"])["lambda"]
    assert Setting(fit_on="b").idle_keys(["fit_on"])
    with pytest.raises(ValidationError, match="needs `fit_on`"):
        fits(fit_on=None)


def test_pairs_that_are_stored_trained_on_or_too_long_are_not_fitted_on(tiny, caplog):
    (fit,), loaded = Setting(adaptive=True, datastore="big", fit_on="p").fits, Loaded(tiny.model, tiny.stores["big"])
    clean = fit_method(fit, loaded, HELD_OUT[2:])
    with caplog.at_level(logging.WARNING):
        mixed = fit_method(fit, loaded, [*STORED[:3], Pair("a " * 9000, "a"), *HELD_OUT], trained_on=HELD_OUT[:2])
    assert "left out 6 pairs" in caplog.text and all(np.array_equal(clean[name], mixed[name]) for name in clean)
    with pytest.raises(GecflowError, match="p: has no pair to fit on"):
        fit_method(fit, loaded, STORED)


@pytest.mark.parametrize("result", ["None", "{'a': np.nan}", "{'a': 'text'}", "{1: 1}"])
def test_a_fit_that_gives_no_numbers_is_refused(tiny, tmp_path, result):
    (tmp_path / "mine.py").write_text(
        EXAMPLE.read_text().replace('{"limit": np.median(np.concatenate(right))}', result)
    )
    load_plugin(tmp_path / "mine.py")
    decoder = Decoder(tiny.model, tiny.stores, datasets={"pairs": HELD_OUT})
    with pytest.raises(GecflowError, match=r"'near-match' of .*`fit`"):
        list(decoder.decode(SOURCES, [Setting(datastore="big", near_bonus=1, fit_on="pairs")]))


def test_correct_fits_on_a_pair_file(tiny, tmp_path, capsys):
    pairs, text = tmp_path / "pairs.tsv", tmp_path / "in.txt"
    pairs.write_text("source\ttarget\n" + "".join(f"{source}\t{source}\n" for source, _ in HELD_OUT))
    text.write_text("\n".join(SOURCES) + "\n")
    setting = Setting(rescoring=True, fit_on=str(pairs), datastore=str(tiny.stores["big"].folder))
    assert [one.correction for one in Corrector(tiny.model, setting, tokenized=True).correct_lines(SOURCES)] == SOURCES
    command = ["correct", str(text), "--tokenized", "--model", tiny.model.name, "--rescoring"]
    assert main([*command, "--datastore", setting.datastore, "--fit-on", str(pairs)]) == 0
    assert capsys.readouterr().out.splitlines() == SOURCES
    assert main([*command, "--datastore", setting.datastore]) == 1
    assert "fit" in capsys.readouterr().err
