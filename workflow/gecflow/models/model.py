"""Loading a checkpoint for inference."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import torch

from gecflow.errors import GecflowError
from gecflow.files import sha256_of
from gecflow.models.devices import check_int8, resolve_device, resolve_precision
from gecflow.models.fairseq.checkpoint import FairseqCheckpoint
from gecflow.models.family import GreedyOutput, Weights
from gecflow.models.forcing import force
from gecflow.models.loading.checkpoint import Checkpoint
from gecflow.models.model_files import is_fairseq
from gecflow.models.network.architecture import Architecture
from gecflow.models.network.base import Network, Sentences
from gecflow.models.network.kernels import pack_weights
from gecflow.models.network.transformer import Transformer
from gecflow.models.subwords.prompt import Prompt, given_prompt
from gecflow.models.subwords.prompted_vocabulary import PromptedVocabulary
from gecflow.models.subwords.vocabulary import Vocabulary
from gecflow.text.pair import Pair

# A context of 128,000 tokens is no reason to try a line of that length, whose attention would not fit in memory.
_LONGEST_PROMPT = 4096


@dataclass
class Model:
    name: str
    network: Network
    vocabulary: Vocabulary
    weight_files: list[Path]
    revision: str | None = None  # the commit, for a model from Hugging Face
    merge_settings: list[str] = field(default_factory=list)  # how strongly an adapter changes its base
    precision: str = "float32"

    @cached_property
    def fingerprint(self) -> str:
        """Identifies what decides a datastore's keys: the weights and the prompt."""
        prompt = self.vocabulary.prompt
        text = prompt.template if prompt.suffix else prompt.prefix
        parts = [*map(sha256_of, self.weight_files), *self.merge_settings, text]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()

    @cached_property
    def tokenizer_fingerprint(self) -> str:
        """Identifies how text becomes token numbers, however the tokenizer's file is formatted or was saved."""
        return self.vocabulary.fingerprint()

    @property
    def prompt(self) -> Prompt:
        return self.vocabulary.prompt

    @property
    def max_tokens(self) -> int:
        """The longest source, with its prompt, or target, in subwords."""
        architecture = self.network.architecture
        if architecture.is_decoder_only:  # the source and the target share one context
            return min(architecture.max_positions // 2, _LONGEST_PROMPT)
        return architecture.max_positions - len(self.vocabulary.start) + 1

    def encode(self, pair: Pair) -> tuple[list[int], list[int]]:
        """The subwords that it reads, with its prompt, and those that it is to write."""
        return self.vocabulary.encode_source(pair.source), self.vocabulary.encode_target(pair.target)

    def log_probs(self, pairs: Iterable[tuple[str, str]]) -> list[float]:
        """The log-probability of each target given its source, summed over its subwords and its end token."""
        encoded = [self.encode(Pair(*pair)) for pair in pairs]
        if (longest := max((len(side) for pair in encoded for side in pair), default=0)) > self.max_tokens:
            raise GecflowError(f"{self.name}: a text has {longest} subwords, and the model reads {self.max_tokens}")
        sources, targets = ([pair[side] for pair in encoded] for side in (0, 1))
        return [float(one.log_probs.sum()) for one in force(self.network, self.vocabulary.start, sources, targets)]


def load_model(
    name: str | Path,
    *,
    prefix: str | None = None,
    prompt: str | None = None,
    revision: str | None = None,
    adapter_base: str | Path | None = None,
    device: str = "cpu",
    precision: str = "float32",
) -> Model:
    """Load a model or a peft adapter, from a folder or by its Hugging Face name, or a fairseq checkpoint.

    `prompt` is a template with {source}, and `prefix` is short for one that ends there. `revision` is a commit,
    tag or branch on Hugging Face. An adapter is applied to `adapter_base`, or else to the model that it names.
    """
    place, dtype, given = resolve_device(device), resolve_precision(precision), given_prompt(prefix, prompt)
    if precision == "int8":
        check_int8(place)
    is_fairseqs = is_fairseq(name) and not adapter_base
    checkpoint = FairseqCheckpoint(name, revision) if is_fairseqs else Checkpoint(name, revision, adapter_base)
    if reason := checkpoint.unusable_precisions.get(precision):
        raise GecflowError(f"{name}: {reason}")
    vocabulary = checkpoint.vocabulary(given)
    if isinstance(checkpoint, Checkpoint) and isinstance(vocabulary, PromptedVocabulary):
        network = _decoder_only(checkpoint, vocabulary, place, precision)
    else:
        network = _encoder_decoder(str(name), checkpoint, place, dtype)
    network.requires_grad_(False)
    vocabulary.start = checkpoint.observed_start(vocabulary, partial(_write_greedily, network))
    if precision == "int8":
        from gecflow.models.int8.conversion import convert_to_int8  # imports Numba

        convert_to_int8(network)
    else:
        pack_weights(network)
    files, settings = checkpoint.weight_files, checkpoint.merge_settings
    model = Model(str(name), network, vocabulary, files, checkpoint.revision, settings, precision)
    if (length := len(vocabulary.encode_source(""))) >= model.max_tokens:
        raise GecflowError(f"{name}: the prompt has {length} subwords, and the model reads only {model.max_tokens}")
    return model


def _decoder_only(
    checkpoint: Checkpoint, vocabulary: PromptedVocabulary, device: torch.device, precision: str
) -> Network:
    from gecflow.models.loading.backbone import merged_backbone  # transformers and peft take seconds to import
    from gecflow.models.network.decoder_only import DecoderOnly

    dtype = resolve_precision(precision)
    backbone = merged_backbone(checkpoint, dtype).requires_grad_(False).eval().to(device)
    for key in dict(backbone.named_parameters()):
        _require_finite(checkpoint.name, key, backbone.get_parameter(key), dtype == torch.float16)
    network = DecoderOnly(checkpoint.name, checkpoint.architecture, backbone, vocabulary.frame)
    if precision == "int8" and (part := network.part_without_int8()):
        raise GecflowError(f"{checkpoint.name}: not supported in int8: its {part}; use float32 or bfloat16")
    if network.copy_head:
        network.copy_head.load_state_dict(checkpoint.copy_head_weights() or {})
        network.copy_head.to(device, dtype)
    return network


def _encoder_decoder(
    name: str, checkpoint: Checkpoint | FairseqCheckpoint, device: torch.device, dtype: torch.dtype
) -> Network:
    architecture = checkpoint.architecture
    assert isinstance(architecture, Architecture)
    with torch.device("meta"):
        network = Transformer(architecture)
    if isinstance(checkpoint, Checkpoint) and checkpoint.base:
        from gecflow.models.loading.backbone import merged_backbone

        backbone = merged_backbone(checkpoint, dtype)
        merged = backbone.state_dict()
        backbone.to("meta")  # which lets go of its tensors, so that each is freed once it is converted
        weights = checkpoint.convert(merged)
        del merged
    else:
        weights = checkpoint.convert()
    weights.setdefault("output.bias", torch.zeros(architecture.vocabulary))
    _check_shapes(name, weights, network)
    network.load_state_dict(_moved(name, weights, device, dtype), assign=True)
    return network


def _check_shapes(name: str, weights: Weights, network: Network) -> None:
    if (rows := len(weights["decoder.embeddings"])) != (size := network.architecture.vocabulary):
        raise GecflowError(f"{name}: the config gives a vocabulary of {size} tokens, but the weights have {rows}")
    expected = network.state_dict()
    if strays := sorted(weights.keys() ^ expected.keys()):
        raise GecflowError(f"{name}: the weights and the config disagree on whether there is a {strays[0]}")
    for key, tensor in expected.items():
        if weights[key].shape != tensor.shape:
            shapes = f"{list(weights[key].shape)} in the weights, but {list(tensor.shape)} by the config"
            raise GecflowError(f"{name}: {key} is {shapes}")


def _moved(name: str, weights: Weights, device: torch.device, dtype: torch.dtype) -> Weights:
    """Empties `weights` as it goes, so that the model is never in memory twice."""
    moved, copies = {}, dict[tuple[int, torch.Size], torch.Tensor]()  # tied matrices stay one copy
    for key in list(weights):
        tensor = weights.pop(key)
        if (place := (tensor.data_ptr(), tensor.shape)) not in copies:
            copies[place] = tensor.to(device, dtype)
            _require_finite(name, key, copies[place], dtype == torch.float16)
        moved[key] = copies[place]
    return moved


def _require_finite(name: str, key: str, weight: torch.Tensor, is_float16: bool) -> None:
    lowest, highest = weight.aminmax() if weight.numel() else torch.zeros(2)
    # Minus infinity in the output's bias is a way to ban a token.
    if not (highest.isfinite() and (lowest.isfinite() or key == "output.bias")):
        cause = "it may overflow float16" if is_float16 else "its training may have diverged"
        raise GecflowError(f"{name}: the model's numbers are not finite, in {key}; {cause}")


@torch.inference_mode()
def _write_greedily(network: Network, sources: Sentences, start: int, end: int, most_tokens: int) -> list[GreedyOutput]:
    """The plainest decoding, with which a family can try a model while it is being loaded."""
    encoded, cache = network.encode(sources), network.new_cache(len(sources) * most_tokens)
    sentences = torch.arange(len(sources), device=network.device)
    slots = torch.arange(len(sources) * most_tokens, device=network.device).view(len(sources), most_tokens)
    tokens, probabilities = torch.full_like(slots, end), torch.zeros_like(slots, dtype=torch.float32)
    last = torch.full_like(sentences, start)
    for depth in range(most_tokens):
        final, _ = network.step(encoded, cache, sentences, last, torch.full_like(last, depth), slots[:, : depth + 1])
        best, last = network.predict(encoded, sentences, final)[0].max(1)
        tokens[:, depth], probabilities[:, depth] = last, best.exp()
    outputs = []
    for row, chances in zip(tokens.tolist(), probabilities, strict=True):
        length = row.index(end) + 1 if end in row else most_tokens
        outputs.append(GreedyOutput(row[:length], float(chances[:length].mean())))
    return outputs
