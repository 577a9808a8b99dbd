"""Plug-in methods: their keys in a Setting, and their hooks in a search."""

import logging
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from gecflow.decoding.decoder import Decoder
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.methods.knn import Knn
from gecflow.decoding.search import search_behind
from gecflow.decoding.setting import Setting, decoding_keys
from gecflow.errors import GecflowError
from gecflow.plugins import load_plugin
from tests.decoding.reference import dense_distribution, distinct_best, fairseq_beam
from tests.decoding.test_decoder import assert_same, assert_same_lists, make_tiny
from tests.decoding.test_search import run

EXAMPLE = Path(__file__).parents[2] / "docs/examples/new_word_penalty.py"
SOURCES, LIMIT = ["a b c", "k l j d"], 6
HEADER = """import numpy as np
from dataclasses import replace
from gecflow.decoding.method import METHODS, Method
@METHODS.register("mine")
class Mine(Method):
"""


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return make_tiny(tmp_path_factory.mktemp("tiny"), "bart")


@pytest.fixture
def method(tmp_path):
    def load(*lines, option="mine: float = 0"):
        (tmp_path / "mine.py").write_text(HEADER + "".join(f"    {line}\n" for line in (option, *lines)))
        load_plugin(tmp_path / "mine.py")

    return load


def decode(tiny, *settings, sources=SOURCES):
    """For each setting, each source's hypotheses."""
    decoder = Decoder(tiny.model, tiny.stores, length_ratio=0, length_slack=LIMIT)
    return list(zip(*decoder.decode(sources, settings), strict=True))


def assert_equals_dense_search(tiny, setting, changed):
    """`changed` gives the scores from the source, the prefix and the model's log-probabilities."""
    (lists,) = decode(tiny, setting)
    for source, found in zip(SOURCES, lists, strict=True):
        model = dense_distribution(tiny.reference, tiny.vocabulary, source)

        def scores(prefix, source=source, model=model):
            return changed(source, prefix, model(prefix))

        finished = fairseq_beam(scores, tiny.vocabulary, LIMIT, setting.beam)
        assert_same(found, distinct_best(finished, tiny.vocabulary, setting.nbest))
    assert lists != decode(tiny, Setting(beam=setting.beam, nbest=setting.nbest, stop="fairseq"))[0]


def test_loading_a_plugin_leaves_other_settings_as_they_were():
    def traits():
        setting = Setting(datastore="store", lambda_=0.2, vote=0.5)
        dumps = setting.model_dump(), setting.model_dump(exclude_defaults=True)
        return setting, hash(setting), dumps, setting.effective(), search_behind(setting)

    before = traits()
    load_plugin(EXAMPLE)
    assert traits() == before
    assert {Setting(new_word_penalty=0), Setting()} == {Setting()} and Setting().new_word_penalty == 0


def test_a_plugins_key_is_a_key_like_ours():
    load_plugin(EXAMPLE)
    setting = Setting(new_word_penalty=2)
    assert setting.model_dump(exclude_defaults=True) == {"new_word_penalty": 2.0}
    same = {setting, Setting(**setting.model_dump(by_alias=True)), pickle.loads(pickle.dumps(setting))}
    assert len(same) == 1 and setting not in (Setting(), Setting(new_word_penalty=3))
    assert setting.effective() == Setting().effective() | {"new_word_penalty": 2}
    assert setting.is_beyond_papers and not setting.allows_shortcuts
    assert all(field.description for field in decoding_keys().values()) and "new_word_penalty" in decoding_keys()


@pytest.mark.parametrize(
    ("key", "value", "kind"),
    [
        ("new_word_penalty", -1, "greater_than_equal"),
        ("new_word_penalty", float("nan"), "finite_number"),
        ("new_word", 1, "extra_forbidden"),
    ],
)
def test_a_bad_key_is_pydantics_own_error(key, value, kind):
    load_plugin(EXAMPLE)
    with pytest.raises(ValidationError) as caught:
        Setting(**{key: value})
    assert [(fault["type"], fault["loc"]) for fault in caught.value.errors()] == [(kind, (key,))]


def test_effective_keys_have_the_values_in_force():
    search = {"beam": 4, "nbest": 1, "length_penalty": 1, "stop": "best"}
    assert Setting(beam=4, k=3, beta=2).effective() == search
    diverse = {"search": "global", "strength": 0.7, "groups": 4}
    assert Setting(beam=4, search="global").effective() == search | diverse
    assert Setting(datastore="a").effective().keys() == {*search, "datastore", "k", "examples", *Knn.options()} - {
        "edit_weight"
    }


def test_idle_keys_say_what_they_need(method):
    method("window: int = 3", "def read(self, source): return source")
    keys = ["beam", "lambda", "edit_weight", "strength", "beta", "groups", "mine", "window"]
    assert Setting().idle_keys(keys) == {
        "lambda": "`datastore`",
        "edit_weight": "`datastore`",
        "strength": "`search` global or local",
        "beta": "`search` local",
        "groups": "`search` global",
        "window": "`mine`",
    }
    assert Setting(datastore="a", search="local", mine=1).idle_keys(keys) == {
        "edit_weight": "`retrieval` action or decision",
        "groups": "`search` global",
    }


@pytest.mark.parametrize(
    ("options", "allowed"),
    [({}, True), ({"spell": True}, True), ({"datastore": "a", "lambda": 0}, True)]
    + [({key: value}, False) for key, value in [("datastore", "a"), ("nbest", 2), ("vote", 0.5), ("stop", "fairseq")]]
    + [({"keep_bias": 1}, False), ({"search": "global"}, False)],
)
def test_shortcuts_are_for_the_best_output_under_the_models_own_scores(options, allowed):
    assert Setting(**options).allows_shortcuts == allowed


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("keep_bias: float = 0", "'keep_bias' is taken by the decoding method 'keep-bias'"),
        ("lambda_: float = 0", "'lambda_' is taken by the decoding method 'knn'"),
        ("mine: bool = False; beam: int = 3", "'beam' is taken by gecflow"),
        ("mine: float", "'mine' needs a default"),
        ("mine: float = 0.5", "its default must be 0, False or None"),
        ("mine: list[str] = []", "must be a bool, int, float, str or Literal"),
        ("pass", "needs an option that turns it on"),
        ("mine: float = 0", "has no hook"),
    ],
)
def test_a_method_that_cannot_work_is_refused_with_its_line(method, option, message):
    with pytest.raises(GecflowError, match=rf"mine\.py:4: .*{message}"):
        method("def rescor(self, step): return step.scores", option=option)
    assert "mine" not in decoding_keys()


def test_settings_need_no_torch():
    code = "import sys, gecflow; gecflow.Setting(vote=0.5, spell=True).effective(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "gecflow.decoding.methods.knn" in loaded and not {"torch", "spacy", "faiss"} & set(loaded)


def test_the_example_equals_a_dense_search(tiny):
    def penalised(source, prefix, log_probs):
        texts = [tiny.vocabulary.decode([token]) for token in range(len(log_probs))]
        return log_probs - 1.5 * np.array([text not in ["", *source.split()] for text in texts])

    load_plugin(EXAMPLE)
    assert_equals_dense_search(tiny, Setting(new_word_penalty=1.5, beam=2, nbest=2, stop="fairseq"), penalised)


def test_a_method_can_block_repeats_even_in_a_beam_of_one(tiny, method):
    def blocked(source, prefix, log_probs):
        return np.where(np.isin(range(len(log_probs)), prefix), -np.inf, log_probs)

    method(
        "def rescore(self, step):",
        "    return np.where((step.tokens[:, :, None] == step.prefixes[:, None]).any(2), -np.inf, step.scores)",
    )
    assert_equals_dense_search(tiny, Setting(mine=1, beam=1, stop="fairseq"), blocked)


def test_a_preference_chooses_the_beam_and_stays_out_of_the_score(method):
    method(
        "def prefer(self, step): return self.mine * (step.tokens == 3)",
        "follows_source = property(lambda self: False)",
    )
    table = {"": {"a": 0.5, "b": 0.3, "c": 0.2}}
    assert run(Setting(beam=2, nbest=2, mine=0.3), table) == [("a", np.log(0.5) / 2), ("b", np.log(0.3) / 2)]
    assert run(Setting(beam=2, nbest=2, mine=2), table) == [("a", np.log(0.5) / 2), ("c", np.log(0.2) / 2)]


def test_a_method_can_change_what_the_model_reads(tiny, method):
    method("def read(self, source): return source.replace('a', 'b')")
    ((changed,),) = decode(tiny, Setting(mine=1), sources=["a b c"])
    assert changed == decode(tiny, Setting(), sources=["b b c"])[0][0] != decode(tiny, Setting())[0][0]


def test_a_reranker_gets_its_own_copy_of_the_whole_beam_and_its_order_holds(tiny, method):
    method("def rerank(self, finished): finished.hypotheses.reverse(); return finished.hypotheses")
    brief = {"keep_bias": 20}  # so that none is cut off
    reranked, whole = decode(tiny, Setting(mine=1, nbest=2, **brief), Setting(nbest=5, **brief))
    assert [whole] == decode(tiny, Setting(nbest=5, **brief))
    for found, beam in zip(reranked, whole, strict=True):
        assert [(one.text, one.score) for one in found] == [(one.text, beam[-1].score) for one in beam[:-3:-1]]


def test_a_rerankers_new_text_gets_its_subwords_and_is_not_taken_for_a_source_that_passed_through(tiny, method):
    method("def rerank(self, finished): return [type(finished.hypotheses[0])('d  e', -1)]")
    (((new,),),) = decode(tiny, Setting(mine=1), sources=["a b c"])
    assert new == Hypothesis("d e", -1, tuple(tiny.vocabulary.encode_target("d e")), (-1, -1, -1))
    assert not new.passed_through


def test_a_methods_output_does_not_depend_on_what_shares_its_pass(tiny, method):
    # The reward goes to the least likely candidate, and so shows any change in what a step offers.
    method(
        "candidate_count = 0",
        "def rescore(self, step):",
        "    least = np.where(step.scores > -np.inf, step.scores, np.inf).min(1, keepdims=True)",
        "    return step.scores + 9 * (step.scores == least)",
    )
    grid = [Setting(mine=1, beam=2), Setting(mine=1, beam=2, datastore="big", k=2)]
    together = decode(tiny, *grid, Setting(beam=8, datastore="big"), Setting(keep_bias=1))
    for setting, found in zip(grid, together, strict=False):
        assert_same_lists(found[1:], decode(tiny, setting, sources=SOURCES[1:])[0])


@pytest.mark.parametrize(
    ("hook", "message"),
    [
        ("def rescore(self, step): return step.scores * np.nan", "not finite"),
        ("def rescore(self, step): return step.scores + np.inf", "not finite"),
        ("def rescore(self, step): pass", "`rescore` must return an array shaped as step.scores, not None"),
        ("def prefer(self, step): return step.totals", r"`prefer` must return .* shape \(2, 1\)"),
        ("def propose(self, step): return step.scores", "`propose` must return Candidates"),
        ("def read(self, source): return source.split()", "`read` must return a sentence"),
        ("def rerank(self, finished): return ['a']", "`rerank` must return a list of Hypothesis"),
        ("def rerank(self, finished): return [replace(finished.hypotheses[0], score=np.nan)]", "not finite"),
    ],
)
def test_a_hooks_bad_result_is_an_error_that_names_the_method(tiny, method, hook, message):
    method(hook)
    with pytest.raises(GecflowError, match=rf"the decoding method 'mine' of .*mine\.py: .*{message}"):
        decode(tiny, Setting(mine=1))


def test_a_source_that_comes_back_for_want_of_any_output_is_counted(tiny, method, caplog):
    method("def rescore(self, step): return np.where([['k' in one] for one in step.sources], -np.inf, step.scores)")
    with caplog.at_level(logging.WARNING):
        ((decoded, passed),) = decode(tiny, Setting(mine=1))
    assert decoded[0].tokens and passed == [Hypothesis(SOURCES[1], 0.0)]
    assert "1 of 2 outputs are the source unchanged" in caplog.text
