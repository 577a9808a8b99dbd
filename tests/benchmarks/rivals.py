"""The rows that compare gecflow with other tools, each at its best batch size, and with its own other ways."""

from functools import partial

import transformers

from gecflow.datastore.store import Datastore
from gecflow.models.model import load_model
from tests.benchmarks.baselines import CTranslate2, Transformers, TransformersAfterPrompt
from tests.benchmarks.fairseq_bart import FairseqBart
from tests.benchmarks.table import Row
from tests.benchmarks.timing import best_batch_size, timed
from tests.benchmarks.works import SETTINGS

PLAIN = "Plain beam search"


def against_other_tools(ours, task, scratch, arguments):
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    precision, sentences, (beam,) = arguments.precision, task.sentences, SETTINGS["plain"]
    model = load_model(task.model, device=task.device, precision=precision)
    usual, store = Transformers(task.model, model), Datastore(task.datastore, model)
    plain, knn = (ours("decode", precision, settings) for settings in ("plain", "knn"))
    by_transformers = partial(_decoded_by, usual, sentences, store)

    usual.decode(sentences[:1], 1, *SETTINGS["knn"], store)  # loads the index
    size = best_batch_size(lambda size: by_transformers("plain", size).seconds, len(sentences))
    rival = f"transformers, batch {size}"
    yield Row(PLAIN, rival, lambda _: by_transformers("plain", size), plain)
    yield Row("One kNN setting", rival, lambda _: by_transformers("knn", size), knn)
    yield Row("10 values of λ", rival, lambda _: by_transformers("lambdas", size), ours("decode", precision, "lambdas"))
    singly = ours("decode", precision, "greedy", True)
    yield Row("One sentence at a time, greedy", "transformers", lambda _: by_transformers("greedy", 1), singly)
    with_a_hook = partial(timed, usual.compute_keys, task.read_pairs())
    yield _tuned("Datastore keys", "transformers with a hook", with_a_hook, task.pairs, ours("keys", precision))

    for compute_type in (precision, "int8") if task.device == "cpu" else (precision,):
        engine = CTranslate2(task.model, model, scratch / "ctranslate2", compute_type)
        engine.decode(sentences[:1], beam, 1)
        by_engine = partial(timed, engine.decode, sentences, beam)
        yield _tuned(PLAIN, f"CTranslate2 in {compute_type}", by_engine, len(sentences), plain)
    if arguments.fairseq:
        by_fairseq = partial(FairseqBart(task.model, scratch / "fairseq").timed_decode, sentences, beam)
        yield _tuned(PLAIN, "fairseq-generate", by_fairseq, len(sentences), plain)

    yield Row(PLAIN, "ours with no shortcuts", ours("decode", precision, "plain", False, False), plain)
    yield Row("One kNN setting", "our plain search", plain, knn)


def decoder_only_rows(ours, task, precision):
    model = load_model(task.model, device=task.device, precision=precision)
    usual, store = TransformersAfterPrompt(task.model, model), Datastore(task.datastore, model)
    by_transformers = partial(_decoded_by, usual, task.sentences, store)
    size = best_batch_size(lambda size: by_transformers("plain", size).seconds, len(task.sentences))
    for work, settings in ((PLAIN, "plain"), ("10 values of λ", "lambdas")):
        baseline = partial(lambda settings, _: by_transformers(settings, size), settings)
        yield Row(f"{work}, SmolLM2-135M", f"transformers, batch {size}", baseline, ours("decode", precision, settings))


def _decoded_by(usual, sentences, store, settings, size):
    return timed(lambda: [text for one in SETTINGS[settings] for text in usual.decode(sentences, size, one, store)])


def _tuned(work, rival, timed_at, count, ours):
    size = best_batch_size(lambda size: timed_at(size).seconds, count)
    return Row(work, f"{rival}, batch {size}", lambda _: timed_at(size), ours)
