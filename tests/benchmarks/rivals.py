"""The rows that compare gecflow with other tools, each at its best batch size, and with its own other ways.

`ours` comes from `works.process_for`. `fast` is the precision that is set beside float32.
"""

from functools import cache, partial

import transformers

from gecflow.datastore.store import Datastore
from gecflow.decoding.shortcuts import LOSSY_SEARCH
from gecflow.models.model import load_model
from tests.benchmarks.baselines import CTranslate2, Transformers
from tests.benchmarks.fairseq_bart import FairseqBart
from tests.benchmarks.table import Row
from tests.benchmarks.timing import best_batch_size, timed
from tests.benchmarks.works import SETTINGS, corrupted, decode, keys, single_errors

PLAIN, LOSSY, LAMBDAS = "Beam 5", "Beam 5, lossy", "Ten values of λ"
(BEAM,) = SETTINGS["plain"]

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def against_ctranslate2(ours, task, fast, scratch):
    engine = CTranslate2(task.model, load_model(task.model, device=task.device), scratch / "ctranslate2", fast)
    engine.decode(task.sentences[:1], BEAM, 1)
    rival = _at_best_size(f"CTranslate2 in {fast}", partial(timed, engine.decode, task.sentences, BEAM), task.sentences)
    row, plain = partial(Row, task.model.name, fast), ours(decode, fast, "plain")
    yield row(PLAIN, *rival, plain)
    yield row(LOSSY, *rival, ours(decode, fast, "plain", LOSSY_SEARCH))


def against_fairseq(ours, task, scratch):
    generate = partial(FairseqBart(task.model, scratch / "fairseq").timed_decode, task.sentences, BEAM)
    rival = _at_best_size("fairseq-generate", generate, task.sentences)
    return Row(task.model.name, "float32", PLAIN, *rival, ours(decode, "float32", "plain"))


def against_transformers(ours, task, fast):
    model = load_model(task.model, device=task.device)
    usual, store = Transformers(task.model, model), Datastore(task.datastore, model)

    def decoded(settings, size):
        sentences = task.sentences_for(settings)
        texts = (text for one in SETTINGS[settings] for text in usual.decode(sentences, size, one, store))
        return timed(list, texts)

    store.load()
    size = best_batch_size(lambda size: decoded("plain", size).seconds, len(task.sentences))
    side = cache(lambda settings: lambda _: decoded(settings, size))
    for work, rival, settings in ((PLAIN, "transformers", "plain"), (LAMBDAS, "transformers and FAISS", "lambdas")):
        for precision in ("float32", fast):
            sides = side(settings), ours(decode, precision, settings)
            yield Row(task.model.name, precision, work, f"{rival}, batch {size}", *sides, is_slow=work == LAMBDAS)


def on_our_own(ours, task, fast):
    """Work that no other tool does."""
    row = partial(Row, task.model.name, fast)
    for work, settings in (("One kNN setting", "knn"), ("The same, skipping from 0.9", "skipping")):
        yield row(work, "our beam 5", ours(decode, fast, "plain"), ours(decode, fast, settings))
    yield row("Keys", "ours in float32", ours(keys, "float32"), ours(keys, fast))
    yield Row("", "", "Corrupted pairs", "", None, ours(corrupted))
    yield Row("", "", "Single-error pairs", "", None, ours(single_errors))


def _at_best_size(rival, timed_at, items):
    size = best_batch_size(lambda size: timed_at(size).seconds, len(items))
    return f"{rival}, batch {size}", lambda _: timed_at(size)
