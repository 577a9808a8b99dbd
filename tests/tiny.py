"""Tiny random models, and a slow dense reference for them that shares no code with the decoder."""

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    BartConfig,
    BartForConditionalGeneration,
    PreTrainedTokenizerFast,
    T5Config,
    T5ForConditionalGeneration,
)

from gecflow.models.copy_head import COPY_HEAD_FILE, CopyHead

WORDS = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"]


def save_tiny(folder, family="bart", words=WORDS, seed=0, copy_head=False):
    """Save a checkpoint whose every word is one token, and return its transformers model."""
    specials = ["<s>", "<pad>", "</s>", "<unk>"] if family == "bart" else ["<pad>", "</s>", "<unk>"]
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate([*specials, *words])}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(specials)
    size = tokenizer.get_vocab_size()
    torch.manual_seed(seed)
    if family == "bart":
        sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 24}
        both = {f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in sizes.items()}
        config = BartConfig(vocab_size=size, d_model=16, init_std=0.4, max_position_embeddings=64, **both)
        network = BartForConditionalGeneration(config)
        network.final_logits_bias.normal_(std=0.3)
    else:
        feed_forward = "gated-gelu" if family == "gated-t5" else "relu"
        sizes = {"d_model": 16, "d_kv": 4, "d_ff": 24, "num_layers": 2, "num_heads": 3}
        config = T5Config(vocab_size=size, feed_forward_proj=feed_forward, decoder_start_token_id=0, **sizes)
        network = T5ForConditionalGeneration(config)
    network.save_pretrained(folder)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    if copy_head:
        head = CopyHead(16)
        torch.nn.init.normal_(head.gate.weight, std=0.5)
        save_file(head.state_dict(), folder / COPY_HEAD_FILE)
    return network.eval()


@torch.no_grad()
def dense_pass(network, source, decoder_input):
    """transformers' logits, and what a hook sees entering the last decoder layer's feed-forward matrix."""
    decoder = network.get_decoder()
    entry = decoder.layers[-1].fc1 if hasattr(decoder, "layers") else decoder.block[-1].layer[-1].DenseReluDense
    keys = []
    hook = entry.register_forward_pre_hook(lambda _, inputs: keys.append(inputs[0][0]))
    logits = network(input_ids=torch.tensor([source]), decoder_input_ids=torch.tensor([decoder_input])).logits[0]
    hook.remove()
    return logits, keys[0]
