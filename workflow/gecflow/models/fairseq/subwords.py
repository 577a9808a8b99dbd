"""subword-nmt's BPE (Sennrich, Haddow and Birch 2016) with a fairseq dictionary."""

import io
from collections.abc import Sequence
from pathlib import Path

from subword_nmt.apply_bpe import BPE

from gecflow.errors import GecflowError
from gecflow.files import iter_lines
from gecflow.models.model_files import refuse_lfs_pointer

# fairseq puts four tokens before a dictionary's own.
PAD, END, _UNKNOWN, _SPECIALS = 1, 2, 3, 4
_MOST_CACHED_WORDS = 200_000


class Segmenter:
    def __init__(self, codes: Path) -> None:
        refuse_lfs_pointer(codes)
        lines = "\n".join(iter_lines(codes)).rstrip("\n").split("\n")
        for number, line in enumerate(lines, 1):
            if len(line.strip(" ").split(" ")) != 2:
                raise GecflowError(f"{codes}:{number}: expected two subwords, as in subword-nmt's BPE codes")
        if len(lines) == 1 and lines[0].startswith("#version"):
            raise GecflowError(f"{codes}: has no merges")
        self._bpe = BPE(io.StringIO("\n".join(lines)))

    def __call__(self, text: str) -> list[str]:
        if len(self._bpe.cache) > _MOST_CACHED_WORDS:
            self._bpe.cache.clear()
        return self._bpe.segment_tokens(text.split())


class DictionarySubwords:
    def __init__(self, dictionary: Path, segment: Segmenter, embedding_rows: int) -> None:
        refuse_lfs_pointer(dictionary)
        self._segment, self._subwords = segment, []
        for number, line in enumerate(iter_lines(dictionary), 1):
            subword, _, frequency = line.rstrip().removesuffix(" #fairseq:overwrite").rpartition(" ")
            if frequency.isdigit() and subword:
                self._subwords.append(subword)
            elif line.strip():
                raise GecflowError(f"{dictionary}:{number}: expected a subword, a space and its count")
        if len(self._subwords) != embedding_rows - _SPECIALS:
            wanted = embedding_rows - _SPECIALS
            raise GecflowError(f"{dictionary}: has {len(self._subwords)} subwords, but the checkpoint has {wanted}")
        self._numbers = {subword: number for number, subword in enumerate(self._subwords, _SPECIALS)}

    def encode(self, text: str) -> list[int]:
        return [self._numbers.get(subword, _UNKNOWN) for subword in self._segment(text)]

    def decode(self, tokens: Sequence[int]) -> str:
        subwords = (self._subwords[token - _SPECIALS] for token in tokens if token >= _SPECIALS)
        return "".join(subword[:-2] if subword.endswith("@@") else f"{subword} " for subword in subwords)

    def describe(self) -> list[str]:
        return self._subwords  # the BPE codes are in the model's own fingerprint
