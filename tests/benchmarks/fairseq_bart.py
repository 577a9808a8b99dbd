"""A BART model as a fairseq checkpoint, so that `fairseq-generate` can be timed on a real model and real sentences.

Each subword is spelled as one private-use character, which BPE leaves whole.
"""

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from gecflow.files import write_lines
from gecflow.models.fairseq.preprocessing import CODES, SUBWORD_FILES
from tests.benchmarks.timing import Timed
from tests.fairseq_models import generate, save_2019

FIRST_CHARACTER = 0xF0000
SPECIALS = 4


class FairseqBart:
    def __init__(self, source, folder):
        self.folder, self.tokenizer = folder, AutoTokenizer.from_pretrained(source)
        network = AutoModelForSeq2SeqLM.from_pretrained(source)
        config, weights = network.config, network.model.state_dict()
        # BART writes <s> first, which a fairseq dictionary cannot spell, so it moves to the end as an ordinary word.
        table = weights.pop("shared.weight")
        self.opening = len(table)
        table = torch.cat([torch.zeros_like(table[:1]), table[1:], table[:1]])
        weights["decoder.output_projection.weight"] = table
        flags = {"arch": "transformer", "activation_fn": "gelu", "source_lang": "src", "target_lang": "trg"}
        flags |= dict.fromkeys(("share_all_embeddings", "layernorm_embedding", "no_scale_embedding"), True)
        for side in ("encoder", "decoder"):
            weights |= {f"{side}.embed_tokens.weight": table, f"{side}.version": torch.tensor([3.0])}
            sizes = {"layers": config.encoder_layers, "attention_heads": config.encoder_attention_heads}
            sizes |= {"embed_dim": config.d_model, "ffn_embed_dim": config.encoder_ffn_dim, "learned_pos": True}
            flags |= {f"{side}_{name}": size for name, size in sizes.items()}
        (folder / "scratch").mkdir(parents=True)
        save_2019(folder / "model.pt", weights, **flags)
        write_lines(folder / CODES, ["#version: 0.2", "a b"])
        for name in SUBWORD_FILES[1:]:
            write_lines(folder / name, (f"{chr(FIRST_CHARACTER + token)} 1" for token in range(SPECIALS, len(table))))

    def timed_decode(self, sources, setting, batch_size):
        """By fairseq's own clock, which leaves out starting, loading, batching and printing."""
        flags = [f"--beam={setting.beam}", f"--batch-size={batch_size}", "--required-batch-size-multiple=1"]
        flags += ["--max-len-a=1.5", "--max-len-b=10", "--num-workers=0"]
        lists, seconds = generate(self.folder, list(map(self._spell, sources)), self.folder / "scratch", *flags)
        return Timed(seconds, None, [self._read(found[0][0]) for found in lists])

    def _spell(self, text):
        tokens = [self.opening, *self.tokenizer.encode(text, add_special_tokens=False)]
        return " ".join(chr(FIRST_CHARACTER + token) for token in tokens)

    def _read(self, spelled):
        tokens = [ord(character) - FIRST_CHARACTER for character in spelled]
        return " ".join(self.tokenizer.decode([token for token in tokens if 0 < token < self.opening]).split())
