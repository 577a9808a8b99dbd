"""The model that a metric judges with: which weights it is, and running it in batches."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gecflow.batching import batches_by_length
from gecflow.errors import GecflowError
from gecflow.files import sha256_of

if TYPE_CHECKING:
    from torch import Tensor

_TOKENS_PER_BATCH = 1024


class Loaded(NamedTuple):
    tokenizer: Any
    network: Any

    def run(self, sentences: Sequence[Sequence[int]], output: str) -> Iterator[tuple[int, "Tensor"]]:
        """Each sentence's position, and one of the network's outputs for it as (tokens, width), the shortest first."""
        import torch

        for batch in batches_by_length(list(map(len, sentences)), _TOKENS_PER_BATCH):
            rows = [torch.tensor(sentences[position]) for position in batch]
            tokens, mask = (
                torch.nn.utils.rnn.pad_sequence(part, batch_first=True).to(self.network.device)
                for part in (rows, list(map(torch.ones_like, rows)))
            )
            with torch.inference_mode():
                outputs = self.network(input_ids=tokens, attention_mask=mask)[output]
            for position, padded in zip(batch, outputs, strict=True):
                yield position, padded[: len(sentences[position])]


@dataclass(frozen=True)
class Pretrained:
    """`name` is a folder or a name on Hugging Face. A cached model stays at its commit, and needs no network."""

    name: str

    def identity(self) -> str:
        """For a signature: the name, with the commit or a hash of the folder's files."""
        if commit := self._commit():
            return f"{self.name}@{commit[:10]}"
        folder = Path(self.name).resolve()
        hashes = [sha256_of(path) for path in sorted(folder.glob("[!.]*")) if path.is_file()]
        return f"{folder.name}@{hashlib.sha256(''.join(hashes).encode()).hexdigest()[:10]}"

    def load(self, auto_class: str, device: str | None = None, **config: Any) -> Loaded:
        """As one of transformers' classes, such as AutoModel, in float32. By default on a GPU if there is one."""
        import torch
        import transformers

        transformers.logging.set_verbosity_error()  # It would list the weights that a metric has no use for.
        transformers.logging.disable_progress_bar()
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(self.name, revision=self._commit())
            network, report = getattr(transformers, auto_class).from_pretrained(
                self.name, revision=self._commit(), dtype=torch.float32, output_loading_info=True, **config
            )
        except (OSError, ValueError) as error:
            raise GecflowError(f"{self.name}: cannot be loaded as {auto_class} ({_first_line(error)})") from None
        # transformers would make them up at random. No metric reads the pooler.
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise GecflowError(f"{self.name}: lacks weights that the metric needs, such as {missing[0]}")
        return Loaded(tokenizer, network.to(device or ("cuda" if torch.cuda.is_available() else "cpu")).eval())

    def _commit(self) -> str | None:
        if Path(self.name).is_dir():
            return None
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            cached = try_to_load_from_cache(self.name, "config.json")
            return Path(cached if isinstance(cached, str) else hf_hub_download(self.name, "config.json")).parent.name
        except (OSError, ValueError) as error:
            raise GecflowError(
                f"{self.name}: not a folder, and not a model that Hugging Face could supply ({_first_line(error)})"
            ) from None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
