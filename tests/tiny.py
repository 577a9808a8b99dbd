"""Tiny random models, and a slow dense reference for them that shares no code with the decoder."""

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    BartConfig,
    BartForConditionalGeneration,
    MT5Config,
    MT5ForConditionalGeneration,
    PreTrainedTokenizerFast,
    T5Config,
    T5ForConditionalGeneration,
)

from gecflow.models.model_files import COPY_HEAD_FILE
from gecflow.models.network.copy_head import CopyHead

WORDS = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"]
DECODER_ONLY = ["llama", "mistral"]
CHAT = (
    "{% for message in messages %}<turn>{{ message.role[0] }}\n{{ message.content }}<over>\n{% endfor %}"
    "{% if add_generation_prompt %}<turn>a\n{% endif %}"
)


def save_tiny(folder, family="bart", words=WORDS, seed=0, copy_head=False, tokenizer=None, **settings):
    """Save a checkpoint whose every word is one token, and return its transformers model.

    `settings` go into a decoder-only model's config.
    """
    specials = ["<s>", "<pad>", "</s>", "<unk>"] if "t5" not in family else ["<pad>", "</s>", "<unk>"]
    if tokenizer is None:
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
    elif family == "mt5":
        sizes = {"d_model": 16, "d_kv": 4, "d_ff": 24, "num_layers": 2, "num_heads": 3}
        network = MT5ForConditionalGeneration(MT5Config(vocab_size=size, **sizes))
        network.lm_head.weight = torch.nn.Parameter(torch.randn_like(network.lm_head.weight))  # as the published ones
    elif "t5" not in family:
        sizes = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "max_position_embeddings": 256}
        sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.3, "eos_token_id": 2}
        sizes |= {"pad_token_id": None}
        network = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, vocab_size=size, **sizes | settings))
        for name, parameter in network.named_parameters():
            if name.endswith(("bias", "norm.weight")):  # which start out all alike
                parameter.data += 0.3 * torch.randn_like(parameter)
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


def letter_tokenizer():
    """Byte-level, as Llama 3's is: it opens a text with <s>, and has subwords with a space or a line break."""
    specials = ["<s>", "<turn>", "</s>", "<over>"]
    merges = [("Ġ", letter) for letter in "abcd"] + [(".", "Ċ"), ("Ċ", "Ċ")]
    subwords = [*specials, *"abcduX.:ĠĊ", *map("".join, merges)]
    tokenizer = Tokenizer(models.BPE({subword: i for i, subword in enumerate(subwords)}, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    tokenizer.add_special_tokens(specials)
    return tokenizer


@torch.no_grad()
def dense_pass(network, source, decoder_input):
    """transformers' logits, and what a hook sees entering the last decoder layer's feed-forward matrix."""
    decoder = network.get_decoder()
    layers = next(getattr(decoder, name) for name in ("layers", "h", "block") if hasattr(decoder, name))
    last = layers[-1].layer[-1] if hasattr(decoder, "block") else layers[-1]
    entry = next(getattr(last, name) for name in ("fc1", "DenseReluDense", "mlp") if hasattr(last, name))
    keys = []
    hook = entry.register_forward_pre_hook(lambda _, inputs: keys.append(inputs[0][0]))
    if network.config.is_encoder_decoder:
        logits = network(input_ids=torch.tensor([source]), decoder_input_ids=torch.tensor([decoder_input])).logits[0]
    else:  # the first input stands for the prompt's last token
        logits = network(input_ids=torch.tensor([[*source, *decoder_input[1:]]])).logits[0]
    hook.remove()
    return logits[-len(decoder_input) :], keys[0][-len(decoder_input) :]
