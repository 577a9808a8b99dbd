"""fairseq checkpoints for tests: random ones in the 2019 layout, and `fairseq-generate` as an oracle."""

import math
import re
import shutil
import sys
from argparse import Namespace
from collections import OrderedDict
from contextlib import ExitStack
from types import ModuleType
from unittest.mock import patch

import torch

from gecflow.files import write_lines
from gecflow.models.fairseq.environment import run_fairseq
from gecflow.models.fairseq.preprocessing import CODES, LANGUAGES, SUBWORD_FILES
from gecflow.models.fairseq.subwords import Segmenter


def random_2019_weights(source_rows, target_rows, width=16, pre_norm=False):
    """One layer a side, with the names and shapes of fairseq's commit 3658fa3."""
    shapes = {"encoder.embed_tokens.weight": (source_rows, width), "decoder.embed_tokens.weight": (target_rows, width)}
    shapes |= {"decoder.embed_out": (target_rows, width)}
    linears = {f"{side}.layers.0.fc{n}.": (width, width) for side in ("encoder", "decoder") for n in (1, 2)}
    for attention in ("encoder.layers.0.self_attn", "decoder.layers.0.self_attn", "decoder.layers.0.encoder_attn"):
        linears |= {f"{attention}.in_proj_": (3 * width, width), f"{attention}.out_proj.": (width, width)}
    norms = [f"encoder.layers.0.layer_norms.{n}." for n in (0, 1)]
    norms += [f"decoder.layers.0.{name}_layer_norm." for name in ("self_attn", "encoder_attn", "final")]
    norms += ["encoder.layer_norm.", "decoder.layer_norm."] if pre_norm else []
    for name, shape in (linears | dict.fromkeys(norms, (width,))).items():
        shapes |= {f"{name}weight": shape, f"{name}bias": shape[:1]}
    generator = torch.Generator().manual_seed(0)
    weights = {name: 0.5 * torch.randn(shape, generator=generator) for name, shape in shapes.items()}
    buffers = ("version", "embed_positions._float_tensor")
    return weights | {f"{side}.{name}": torch.tensor([2.0]) for side in ("encoder", "decoder") for name in buffers}


def save_2019(path, weights, **flags):
    """In torch's old file format, with the meter objects that fairseq pickled then."""
    flags = {"arch": "transformer_vaswani_wmt_en_de_big", "task": "translation", "decoder_attention_heads": 2} | flags
    meters = ModuleType("fairseq.meters")
    meters.AverageMeter = type("AverageMeter", (), {"__module__": meters.__name__})
    meter = meters.AverageMeter()
    meter.count = 3
    state = {"args": Namespace(**flags), "model": OrderedDict(weights), "extra_state": {"train_meters": {"x": meter}}}
    state["optimizer_history"] = [{"lr_scheduler_state": {"best": None}}]  # fairseq itself opens none without it
    with ExitStack() as stack:
        stack.enter_context(patch.dict(sys.modules, {"fairseq": ModuleType("fairseq"), meters.__name__: meters}))
        torch.save(state, path, _use_new_zipfile_serialization=False)


def in_2019_layout(current):
    weights = {}
    for name, tensor in current.items():
        if ".q_proj." in name:
            parts = [current[name.replace(".q_proj.", f".{letter}_proj.")] for letter in "qkv"]
            weights[name.replace(".q_proj.", ".in_proj_")] = torch.cat(parts)
        elif name.startswith("encoder.layers") and "layer_norm" in name:
            weights[
                name.replace("self_attn_layer_norm", "layer_norms.0").replace("final_layer_norm", "layer_norms.1")
            ] = tensor
        elif not re.search(r"\.[kv]_proj\.", name):
            weights[name.replace("output_projection.weight", "embed_out")] = tensor
    return weights


def generate(model, sentences, scratch, *flags):
    """For each sentence `fairseq-generate`'s hypotheses, as text and score in nats, and its own clock's seconds."""
    segment = Segmenter(model / CODES)
    write_lines(scratch / "test.src-trg.src", (" ".join(segment(sentence)) for sentence in sentences))
    for name in SUBWORD_FILES:
        shutil.copyfile(model / name, scratch / name)
    arguments = [scratch, *LANGUAGES, f"--path={model / 'model.pt'}", "--dataset-impl=raw", "--remove-bpe", "--cpu"]
    lists, seconds = [[] for _ in sentences], None
    for line in run_fairseq("generate", [*arguments, *flags]):
        if line.startswith("H-"):
            number, bits, text = line[2:].split("\t")
            lists[int(number)].append((" ".join(text.split()), float(bits) * math.log(2)))
        elif clocked := re.search(r"Translated .* in ([\d.]+)s", line):
            seconds = float(clocked[1])
    return lists, seconds
