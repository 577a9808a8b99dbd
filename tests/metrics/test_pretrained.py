"""The metrics that load a model, on tiny random ones, against plain loops that share no code with them."""

import json
from collections import Counter

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import BertConfig, BertForMaskedLM, GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

from gecflow.cli.main import main
from gecflow.errors import GecflowError
from gecflow.files import write_lines
from gecflow.memo import Memo
from gecflow.metrics.gold import Gold
from gecflow.metrics.pretrained import Loaded
from gecflow.metrics.pt_errant import PtErrantScorer
from gecflow.metrics.scribendi import ScribendiScorer
from gecflow.text.edits import Edit
from gecflow.text.language import Language
from gecflow.text.m2 import M2Sentence

# Neutral edits need no parser, and these are plain to see.
GERMAN = Language("de")
SOURCES = ["wir sehen ein hund im garten laufen", "der katze schlafen heute", "es regnet heute", "wir laufen"]
OUTPUT = ["wir sehen einen hund im garten", "die katze schlafen heute", "es regnet heute", "der hund schläft"]
# By sentence and annotator: the reference, and the source with each of its edits alone.
GOLD = [
    [("wir sehen einen hund im garten laufen", {Edit(2, 3, "einen"): "wir sehen einen hund im garten laufen"})],
    [
        ("der katze schläft heute", {Edit(2, 3, "schläft"): "der katze schläft heute"}),
        (
            "die katze schläft heute",
            {Edit(0, 1, "die"): "die katze schlafen heute", Edit(2, 3, "schläft"): "der katze schläft heute"},
        ),
    ],
    [("es regnet", {Edit(2, 3, ""): "es regnet"})],
]
PROPOSED = [
    {Edit(2, 3, "einen"): "wir sehen einen hund im garten laufen", Edit(6, 7, ""): "wir sehen ein hund im garten"},
    {Edit(0, 1, "die"): "die katze schlafen heute"},
    {},
]
NUMBERS = {word: at for at, word in enumerate(["<s>", "</s>", *sorted(set(" ".join(SOURCES + OUTPUT).split()))])}


def save(network, folder):
    tokenizer = Tokenizer(models.WordLevel(NUMBERS, "</s>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 1)])
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>").save_pretrained(folder)
    network.save_pretrained(folder)
    return str(folder), network.eval()


@pytest.fixture(scope="module")
def gpt(tmp_path_factory):
    torch.manual_seed(0)
    config = GPT2Config(vocab_size=len(NUMBERS), n_embd=8, n_layer=1, n_head=2, n_positions=16, initializer_range=0.5)
    return save(GPT2LMHeadModel(config), tmp_path_factory.mktemp("gpt"))


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 8}
    config = BertConfig(vocab_size=len(NUMBERS), initializer_range=0.5, **sizes)
    return save(BertForMaskedLM(config), tmp_path_factory.mktemp("bert"))


@pytest.fixture
def source(tmp_path):
    write_lines(tmp_path / "source.txt", SOURCES)
    return tmp_path / "source.txt"


@pytest.fixture
def gold(source):
    edits = ({who: list(own) for who, (_, own) in enumerate(annotators)} for annotators in GOLD)
    return Gold(source, list(map(M2Sentence, SOURCES, edits)), "extracted", GERMAN)


def loss(network, sentence):
    tokens = torch.tensor([[0, *map(NUMBERS.get, sentence.split())]])
    return network(tokens, labels=tokens).loss.item()


def bert_score(network, sentence, reference):
    one, other = (
        network(torch.tensor([[0, *map(NUMBERS.get, text.split()), 1]]), output_hidden_states=True).hidden_states[2][0]
        for text in (sentence, reference)
    )
    precision, recall = (
        sum(max(torch.cosine_similarity(word, any_token, dim=0).item() for any_token in far) for word in near[1:-1])
        / (len(near) - 2)
        for near, far in ((one, other), (other, one))
    )
    return 2 * precision * recall / (precision + recall)


def test_scribendi_rewards_a_likelier_sentence_that_stays_like_its_source(gpt, source, tmp_path):
    folder, network = gpt
    # The last is like its source by sorted words alone.
    sources, outputs = [*SOURCES, "katze hund"], [*OUTPUT, "hund katze"]
    verdicts = []
    for before, after in ((sources, outputs), (outputs, sources)):
        write_lines(source, before)
        gains = [1 if loss(network, new) < loss(network, old) else -1 for old, new in zip(before, after, strict=True)]
        statistics = ScribendiScorer(source, folder).statistics(after, check=False)
        verdicts.append([gains[0], gains[1], 0, -1, gains[4]])
        assert statistics.counts[:, 0].tolist() == verdicts[-1]
        assert statistics.summary() == {"score": 20 * sum(verdicts[-1]), "sum": sum(verdicts[-1])}
    assert [one + other for one, other in zip(*verdicts, strict=True)] == [0, 0, 0, -2, 0]


def test_pt_errant_weighs_each_edit_by_its_change_in_bert_score(bert, gold):
    folder, network = bert
    expected = []
    for text, annotators, proposed in zip(SOURCES, GOLD, PROPOSED, strict=False):
        reference, wanted = annotators[-1]  # Only the second annotator has the system's edit.
        weights = {
            edit: abs(bert_score(network, edited, reference) - bert_score(network, text, reference))
            for edit, edited in (proposed | wanted).items()
        }
        kinds = proposed.keys() & wanted, proposed.keys() - wanted, wanted.keys() - proposed
        expected += [sum(map(weights.get, edits)) for edits in kinds]
    statistics = PtErrantScorer(gold, model=folder, layer=2).statistics(OUTPUT[:3])
    assert statistics.counts.ravel().tolist() == pytest.approx(expected, abs=1e-5)
    assert statistics.annotators.tolist() == [0, 1, 0] and statistics.settings["layer"] == "2"


def test_what_systems_share_is_computed_once_also_in_another_process(gpt, bert, source, gold, tmp_path, monkeypatch):
    read, run = Counter(), Loaded.run

    def counting(self, sentences, output):
        read.update(map(tuple, sentences))
        return run(self, sentences, output)

    monkeypatch.setattr(Loaded, "run", counting)
    for make in (lambda: ScribendiScorer(source, gpt[0]), lambda: PtErrantScorer(gold, model=bert[0], layer=2)):
        for is_first in (True, False):
            read.clear()
            scorer = make()
            scorer.memo = Memo(tmp_path / scorer.metric)
            outputs = OUTPUT if is_first else [OUTPUT[0], *SOURCES[1:]]
            shared = scorer.statistics(outputs[: len(scorer.sources)], check=False)
            assert bool(read) == is_first
        assert shared.counts == pytest.approx(make().statistics(outputs[: len(scorer.sources)]).counts, abs=1e-5)


def test_the_command_needs_only_the_source_and_signs_with_the_weights(gpt, source, tmp_path, capsys):
    signatures = set()
    for scale in (1, 2):
        network = GPT2LMHeadModel.from_pretrained(gpt[0])
        network.transformer.wpe.weight.data *= scale
        folder, _ = save(network, tmp_path / "own")
        flags = ["--metric", "scribendi", "--source", str(source), "--model", folder, "--json"]
        assert main(["score", str(source), *flags]) == 0
        signatures.add(json.loads(capsys.readouterr().out)["signature"])
    assert len(signatures) == 2 and all(one.startswith("scribendi|threshold:0.8|pretrained:own@") for one in signatures)


def test_a_model_that_cannot_do_the_work_is_refused(gpt, bert, source, gold):
    with pytest.raises(GecflowError, match="gpt2 knows English alone"):
        ScribendiScorer(source, language=GERMAN)
    with pytest.raises(GecflowError, match="bert-base-uncased knows English alone"):
        PtErrantScorer(gold)
    with pytest.raises(GecflowError, match="gives no perplexity"):
        ScribendiScorer(source, bert[0]).statistics(OUTPUT, check=False)
    with pytest.raises(GecflowError, match=r"lacks weights .* encoder\.layer\.3"):
        PtErrantScorer(gold, model=bert[0], layer=4).statistics(OUTPUT[:3])
    write_lines(source, ["es regnet " * 10])
    with pytest.raises(GecflowError, match="21 subwords is too long"):
        ScribendiScorer(source, gpt[0]).statistics(["es regnet " * 9], check=False)
