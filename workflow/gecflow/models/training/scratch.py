"""A randomly initialised Transformer, saved as a BART checkpoint so that it trains and loads like any other."""

from collections.abc import Iterable
from pathlib import Path

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import BartConfig, BartForConditionalGeneration

from gecflow.errors import GecflowError
from gecflow.models.recipe import Scratch
from gecflow.text.pair import Pair


def save_untrained(scratch: Scratch, pairs: Iterable[Pair], folder: Path, seed: int) -> None:
    if scratch.width % scratch.heads:
        raise GecflowError(f"a width of {scratch.width} cannot be divided among {scratch.heads} heads")
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(
        (pair.target for pair in pairs),
        vocab_size=scratch.vocabulary,
        special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"],
        show_progress=False,
    )
    config = BartConfig(
        vocab_size=tokenizer.get_vocab_size(),
        d_model=scratch.width,
        activation_function="relu",
        scale_embedding=True,
        encoder_layers=scratch.layers,
        decoder_layers=scratch.decoder_layers or scratch.layers,
        encoder_ffn_dim=scratch.feed_forward,
        decoder_ffn_dim=scratch.feed_forward,
        encoder_attention_heads=scratch.heads,
        decoder_attention_heads=scratch.heads,
    )
    torch.manual_seed(seed)
    BartForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
