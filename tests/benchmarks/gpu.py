"""gecflow against transformers on a GPU, in bfloat16, with random weights and random words: `make test-gpu`."""

import argparse
import math
import os
import random
import statistics
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, BartConfig, LlamaConfig, PreTrainedTokenizerFast

from gecflow import Datastore, Decoder, Pair, Setting, build_datastore, load_model
from gecflow.datastore.index_options import IndexOptions
from gecflow.datastore.shard import Shard, write_shard
from tests.benchmarks.baselines import Transformers
from tests.benchmarks.table import RUNS, Row, measure, table
from tests.benchmarks.timing import timed

SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]
PLAIN = Setting(beam=5, stop="fairseq")
GRID = [Setting(beam=5, stop="fairseq", datastore="store", lambda_=tenths / 10) for tenths in range(1, 11)]


class Shape(NamedTuple):
    vocabulary: int
    width: int
    feed_forward: int
    heads: int
    layers: int


class Sizes(NamedTuple):
    transformer: Shape
    llama: Shape
    sentences: int
    usual_words: int
    stored_pairs: int  # in the store that is searched
    keyed_pairs: int  # whose keys are timed
    runs: int


# Transformer-big, and Llama 3.2's smallest model.
REAL = Sizes(Shape(32_000, 1024, 4096, 16, 6), Shape(128_256, 2048, 8192, 32, 16), 512, 20, 4000, 20_000, RUNS)
TINY = Sizes(Shape(40, 16, 24, 2, 1), Shape(40, 16, 24, 4, 1), 2, 1, 10, 10, 1)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.gpu", description=__doc__)
    parser.parse_args()
    if not torch.cuda.is_available():
        parser.exit(1, "PyTorch sees no GPU, so there is nothing to measure\n")
    os.environ["TQDM_DISABLE"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        print(*report(REAL, Path(scratch)), sep="\n")


def report(sizes, scratch):
    started, sources = time.monotonic(), sentences(sizes, sizes.sentences, seed=0)
    big = on_gpu(save_transformer(scratch / "big", sizes.transformer))
    llama = on_gpu(save_llama(scratch / "llama", sizes.llama), prompt="w0 w1 w2 w3 {source} w4")
    exact = IndexOptions(exact_limit=10**9)
    build_datastore(big, pairs(sizes, sizes.stored_pairs, seed=1), scratch / "store", exact)
    rows = [
        compare("Beam 5", "Transformer-big", big, sources, [PLAIN]),
        compare("Beam 5", "1B Llama", llama, sources, [PLAIN]),
        compare("Ten values of λ", "Transformer-big", big, sources, GRID, Datastore(scratch / "store", big)),
    ]
    runs = measure(rows, sizes.runs)
    keyed = pairs(sizes, sizes.keyed_pairs, seed=2)
    seconds = statistics.median(timed(write_shard, big, keyed, scratch / "keys").seconds for _ in range(sizes.runs))
    return [
        f"{torch.cuda.get_device_name()}, torch {torch.__version__}. {len(sources)} sentences.",
        f"Medians of {sizes.runs} runs, with the least and the most. {time.monotonic() - started:.0f} s in all.\n",
        *table(rows, runs),
        f"\nKeys, Transformer-big: {Shard(scratch / 'keys').entries / seconds:,.0f} entries a second, written to disk.",
    ]


def compare(work, name, model, sources, settings, store=None):
    """Both sides end with text on the host, so the clock needs no further wait for the GPU."""
    decoder = Decoder(model, {"store": store} if store else {}, show_progress=False, warn_of_cut_offs=False)
    rival = Transformers(model.name, model)

    def ours(texts):
        results = list(decoder.decode(texts, settings))
        return [result[position][0].text for position in range(len(settings)) for result in results]

    def theirs(texts, batch_size, settings):
        return [text for setting in settings for text in rival.decode(texts, batch_size, setting, store)]

    ours(sources[:1])  # the first call loads CUDA's kernels, and the store
    theirs(sources[:1], 1, settings[:1])
    size = fastest_batch_size(partial(theirs, sources, settings=settings[:1]), len(sources))
    sides = (lambda _: timed(theirs, sources, size, settings)), (lambda _: timed(ours, sources))
    return Row(name, "bfloat16", work, f"transformers, {size} a batch", *sides)


def fastest_batch_size(work, size):
    """A GPU likes large batches. So start with all sentences, and halve until they fit and halving gains no more."""
    seconds = {}
    while size:
        with suppress(torch.OutOfMemoryError):
            seconds[size] = timed(work, size).seconds
            if seconds[size] > min(seconds.values()):
                break
        size //= 2
    return min(seconds, key=seconds.get)


def sentences(sizes, count, seed):
    """Their lengths are spread about as those of learners' sentences are."""
    generator, words = random.Random(seed), range(sizes.transformer.vocabulary - len(SPECIALS))
    lengths = (min(100, math.ceil(sizes.usual_words * generator.lognormvariate(0, 0.5))) for _ in range(count))
    return [" ".join(f"w{word}" for word in generator.choices(words, k=length)) for length in lengths]


def pairs(sizes, count, seed):
    return [Pair(sentence, sentence) for sentence in sentences(sizes, count, seed)]


def on_gpu(folder, **options):
    return load_model(folder, device="cuda", precision="bfloat16", **options)


def save_transformer(folder, shape):
    sizes = {"layers": shape.layers, "attention_heads": shape.heads, "ffn_dim": shape.feed_forward}
    both = {f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in sizes.items()}
    config = BartConfig(vocab_size=shape.vocabulary, d_model=shape.width, activation_function="relu", **both)
    return save(folder, AutoModelForSeq2SeqLM, config)


def save_llama(folder, shape):
    config = LlamaConfig(
        vocab_size=shape.vocabulary,
        hidden_size=shape.width,
        intermediate_size=shape.feed_forward,
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.heads,
        num_key_value_heads=shape.heads // 4,
        tie_word_embeddings=True,
        eos_token_id=SPECIALS.index("</s>"),
    )
    return save(folder, AutoModelForCausalLM, config)


def save(folder, kind, config):
    torch.manual_seed(0)
    kind.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    words = [*SPECIALS, *(f"w{number}" for number in range(config.vocab_size - len(SPECIALS)))]
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(SPECIALS)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return folder


if __name__ == "__main__":
    main()
