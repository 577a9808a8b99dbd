"""The files of a fairseq model: a checkpoint, with its dictionaries and BPE codes beside it."""

from collections.abc import Mapping, Sequence
from glob import escape
from pathlib import Path
from typing import ClassVar

from gecflow.errors import GecflowError
from gecflow.models.conversion import Weights
from gecflow.models.fairseq.conversion import convert_fairseq
from gecflow.models.fairseq.pickles import flags_of, read_state
from gecflow.models.fairseq.subwords import END, PAD, DictionarySubwords, Segmenter
from gecflow.models.network.base import Network
from gecflow.models.subwords.prompt import Prompt
from gecflow.models.subwords.vocabulary import Vocabulary

_CHECKPOINTS = ("model.pt", "checkpoint_best.pt", "checkpoint_last.pt", "*.pt")
_CODES = ("bpecodes", "code", "codes", "*.codes", "codes.*", "bpe_code*")


def is_fairseq(name: str | Path) -> bool:
    path = Path(name)
    if path.is_dir():
        return not (path / "config.json").exists() and any(path.glob("*.pt"))
    return path.suffix == ".pt"


class FairseqCheckpoint:
    """Given as a `.pt` file or as its folder. It offers `load_model` what a Hugging Face `Checkpoint` does."""

    unusable_precisions: ClassVar[Mapping[str, str]] = {}
    merge_settings: ClassVar[list[str]] = []
    revision = None

    def __init__(self, name: str | Path, revision: str | None = None) -> None:
        if revision is not None:
            raise GecflowError(f"{name}: is a fairseq model, and only a model on Hugging Face has a revision")
        file = _find(Path(name), _CHECKPOINTS, "checkpoint") if Path(name).is_dir() else Path(name)
        state = read_state(file)
        self._flags = flags_of(state)
        self._dictionaries = [self._dictionary(file.parent, side) for side in ("source", "target")]
        self._codes = _find(file.parent, _CODES, "BPE codes")
        # These decide a datastore's keys as much as the weights do.
        self.weight_files = [file, *self._dictionaries, self._codes]
        try:
            self.architecture, self._weights = convert_fairseq(self._flags, state["model"])
        except KeyError as error:
            raise GecflowError(f"{name}: the checkpoint lacks {error}") from None
        except ValueError as error:
            raise GecflowError(f"{name}: not supported: {error}") from None

    def convert(self) -> Weights:
        return self._weights

    def observed_start(self, network: Network, vocabulary: Vocabulary) -> list[int]:
        return vocabulary.start

    def vocabulary(self, prompt: Prompt | None = None) -> Vocabulary:
        segment = Segmenter(self._codes)
        source, target = (
            DictionarySubwords(path, segment, len(self._weights[f"{side}.embeddings"]))
            for path, side in zip(self._dictionaries, ("encoder", "decoder"), strict=True)
        )
        return Vocabulary(source, target, prompt=prompt or Prompt(), opening=[], start=[END], end=END, pad=PAD)

    def _dictionary(self, folder: Path, side: str) -> Path:
        languages = [self._flags.get(f"{side}_lang"), *(["src"] if side == "source" else ["trg", "tgt"])]
        names = [f"dict.{escape(language)}{rest}.txt" for language in languages if language for rest in ("", "*")]
        return _find(folder, list(dict.fromkeys([*names, "dict.txt"])), f"{side} dictionary")


def _find(folder: Path, patterns: Sequence[str], what: str) -> Path:
    for pattern in patterns:
        found = sorted(path for path in folder.glob(pattern) if path.is_file() and not path.name.startswith("."))
        if len(found) > 1:
            raise GecflowError(f"{folder}: {found[0].name} and {found[1].name} could both be the {what}")
        if found:
            return found[0]
    raise GecflowError(f"{folder}: found no {what}; expected one of {', '.join(patterns)}")
