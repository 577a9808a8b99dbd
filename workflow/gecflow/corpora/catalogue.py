"""What a corpus is made of, where its files come from and on what terms."""

import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, field_validator, model_validator

from gecflow.errors import GecflowError
from gecflow.files import iter_lines
from gecflow.text.language import Language, Tokens
from gecflow.yaml_files import read_yaml

CorpusFormat = Literal[
    "m2",
    "m2_annotators",
    "parallel",
    "pairs",
    "tsv",  # the same as pairs
    "essays",
    "source_only",
    "text",
    "wikisplit",
    "onestop",
    "wikiextractor",
    "c4_200m",
    "c4_200m_edits",
    "fairseq_model",
]
CLEAN_TEXT_FORMATS = ("text", "wikisplit", "onestop", "wikiextractor")
# The layouts and the noise of particular English corpora.
_ENGLISH_FORMATS = ("wikisplit", "onestop", "wikiextractor", "c4_200m", "c4_200m_edits")
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
_MOST_SHARDS = 10_000
# A study folder keeps its own copy of the catalogue, and copies from before `reextract` lack the key for CoNLL.
_CONLL_CHECKSUMS = (
    "064f2d8afb8c552f01f814226223c751e789c748185e9cfa825e99be125c58e4",
    "07771f4653844f2732e1d93a5711181995ff2ae0828016a276ad1e7335c96085",
    "630c8d86e21b3f319f39b549e92e98e8ddc5381cb5b1b03f3356325b5570ff55",
)
# How the `terms` of an open corpus begin, and what those of a restricted one say. The terms decide, and not a key of
# their own, since a study folder keeps its copy of the catalogue for ever and every copy has them.
_OPEN_TERMS = ("MIT", "CC BY", "CC0", "Distributed freely", "Public release", "Citation requested")
_RESTRICTED_TERMS = "not to be passed on"


class CorpusFile(BaseModel):
    """One file. A bare string in YAML stands for a file with only a path."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    path: str = Field(min_length=1, description="Where your own file is, or a fetched one's place under data/.")
    url: Annotated[str, Field(pattern=r"^https?://")] | None = Field(
        default=None, description="Where it, or its archive, is downloaded from."
    )
    sha256: Sha256 | None = Field(default=None, description="The checksum of the file itself, and not of its archive.")
    archive_member: str | None = Field(default=None, description="Its name in a zip or tar archive.")
    archive_sha256: Sha256 | None = Field(default=None, description="The archive's checksum.")
    packaged: bool = Field(default=False, description="It ships inside gecflow, as the demo's files do.")

    @property
    def is_fetchable(self) -> bool:
        return self.packaged or self.url is not None

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_path(cls, value: Any) -> Any:
        return {"path": str(value)} if isinstance(value, str | Path) else value

    @model_validator(mode="after")
    def _stay_in_data_folder(self) -> Self:
        path = PurePosixPath(self.path)
        if self.is_fetchable and (path.is_absolute() or ".." in path.parts):
            raise ValueError(f"{self.path} is fetched, so its path must lie inside the data folder")
        return self


class Corpus(BaseModel):
    """A catalogued corpus, or a user's own, for which `format` and `files` are enough."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: CorpusFormat = Field(description="How its files are laid out.")
    files: list[CorpusFile] = Field(min_length=1, description="Paths, or entries that say where to fetch each file.")
    language: str = Field(default="en", pattern="^[a-z]{2,3}$", description="Its ISO 639 code, such as de or zh.")
    tokens: Tokens | None = Field(
        default=None,
        description="What counts as a token. By default words, but characters in a language without spaces.",
    )
    tokenized: bool = Field(
        default=True, description="With false, `parallel`, `pairs` and `source_only` files are tokenised when read."
    )
    annotators: int | None = Field(
        default=None,
        ge=1,
        description="For M2 files: how many annotators saw every sentence, so that one with no line found no error.",
    )
    headers: re.Pattern[str] | None = Field(
        default=None, description="A regular expression for the lines that head a document, and are no sentences."
    )
    columns: list[str | int] | None = Field(
        default=None,
        min_length=2,
        description="For a table: the source's column and then the references', by name or by number from 1.",
    )
    no_change: str | None = Field(
        default=None,
        description="What stands in place of a reference where the source is correct, such as `No errors`.",
    )
    merge_repeats: bool = Field(
        default=False, description="Rows with the same source are one sentence with several references."
    )
    reextract: bool | None = Field(
        default=None,
        description="For M2 files whose spans are not ERRANT's: have ERRANT score against edits that it extracts anew.",
    )
    size: int | None = Field(default=None, gt=0, description="About how many sentences it has, for estimates alone.")
    description: str = Field(default="", description="What it holds.")
    terms: str = Field(default="", description="Its licence.")
    citation: str = Field(default="", description="Who made it.")
    ask_at: str | None = Field(default=None, description="How to get files that need an agreement or a login.")
    shareable: bool | None = Field(
        default=None,
        description="Whether its text may go to a server or into git. By default only an open, published corpus's may.",
    )

    @property
    def written_in(self) -> Language:
        return Language(self.language, self.tokens)

    @property
    def is_published(self) -> bool:
        """Whether gecflow can fetch all of it."""
        return all(file.is_fetchable for file in self.files)

    @property
    def is_restricted(self) -> bool:
        """Whether its owners forbid passing it on, or hand it out only after an agreement or a login."""
        return _RESTRICTED_TERMS in self.terms or self.ask_at is not None

    @property
    def may_be_shared(self) -> bool:
        """Whether its text may go to a server or, as edits, into git."""
        if self.shareable is not None:
            return self.shareable
        return self.is_published and self.terms.startswith(_OPEN_TERMS) and not self.is_restricted

    @property
    def has_references(self) -> bool:
        return self.format not in (*CLEAN_TEXT_FORMATS, "source_only", "fairseq_model")

    @property
    def has_own_edits(self) -> bool:
        return self.format in ("m2", "m2_annotators")

    @property
    def needs_reextraction(self) -> bool:
        """Whether ERRANT's gold is extracted from the corrected sentences. If not, it is the M2 file's own edits."""
        if not (self.has_own_edits and self.written_in.is_english):
            return True
        if self.reextract is None:
            return any(file.sha256 in _CONLL_CHECKSUMS for file in self.files)
        return self.reextract

    def is_header(self, source: str) -> bool:
        return bool(self.headers and self.headers.fullmatch(source))

    def reading_options(self) -> dict[str, Any]:
        """All that decides the sentences, apart from the files' bytes and names, for the signature of a job."""
        # Later keys count only where they are set, so that a release with a new key reruns nothing.
        later = self.model_dump(include={"columns", "merge_repeats", "no_change", "headers"}, exclude_defaults=True)
        return self.model_dump(include={"format", "tokenized", "annotators"}) | later | self.written_in.settings

    @field_validator("files", mode="before")
    @classmethod
    def _expand_shards(cls, files: Any) -> Any:
        return [shard for entry in files for shard in _shards_of(entry)] if isinstance(files, list) else files

    @model_validator(mode="after")
    def _check_keys_against_format(self) -> Self:
        if self.format == "parallel" and len(self.files) < 2:
            raise ValueError("format parallel needs the source file and then at least one reference file")
        if self.format == "c4_200m_edits" and len(self.files) % 2:
            raise ValueError("format c4_200m_edits needs the edit shards and then as many target sentence shards")
        if self.format == "essays" and len(self.files) > 2:
            raise ValueError("format essays needs a file of texts and one of corrections, or one table with both")
        is_table = self.format in ("pairs", "tsv") or (self.format == "essays" and len(self.files) == 1)
        if self.columns and not is_table:
            raise ValueError("columns belongs to tables, as in format pairs")
        if self.no_change is not None and not (is_table or self.format == "parallel"):
            raise ValueError("no_change belongs to tables and to format parallel")
        if self.merge_repeats and self.format not in ("pairs", "tsv", "parallel"):
            raise ValueError("merge_repeats belongs to the formats pairs and parallel")
        if self.reextract is False and not self.has_own_edits:
            raise ValueError(f"reextract cannot be false, since format {self.format} keeps no edits of its own")
        if self.reextract is False and not self.written_in.is_english:
            raise ValueError("reextract cannot be false, since outside English the edits are always extracted anew")
        if self.format in _ENGLISH_FORMATS and not self.written_in.is_english:
            raise ValueError(f"format {self.format} is for English words; use format text or pairs")
        return self


def load_catalogue(path: Path) -> dict[str, Corpus]:
    try:
        return TypeAdapter(dict[str, Corpus]).validate_python(read_yaml(path))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'top level'}: {fault['msg']}" for fault in error.errors())
        raise GecflowError(f"{path}: {'; '.join(faults)}") from None


def _shards_of(entry: Any) -> list[Any]:
    """An entry with `shards: [first, last]` stands for one file per number, with a digit in place of each of `##`."""
    if not isinstance(entry, dict) or "shards" not in entry:
        return [entry]
    match entry["shards"]:
        case [int(first), int(last)] if last - first < _MOST_SHARDS:
            fields = {key: value for key, value in entry.items() if key not in ("shards", "checksums")}
            shards = [
                {key: _numbered(value, number) for key, value in fields.items()} for number in range(first, last + 1)
            ]
            return _with_checksums(shards, entry["checksums"]) if "checksums" in entry else shards
    raise ValueError(f"shards must be [first, last], and stand for at most {_MOST_SHARDS:,} files")


def _numbered(value: Any, number: int) -> Any:
    return re.sub("#{2,}", lambda run: str(number).zfill(len(run[0])), value) if isinstance(value, str) else value


def _with_checksums(shards: list[dict[str, Any]], name: Any) -> list[dict[str, Any]]:
    """Long lists of checksums ship in the package, as `sha256sum` prints them, to keep the catalogue readable."""
    lists = {path.stem: path for path in (Path(__file__).parent / "checksums").iterdir()}
    if name not in list(lists):
        raise ValueError(f"checksums must be one of gecflow's own lists: {', '.join(lists)}")
    checksums = {path: checksum for checksum, path in map(str.split, iter_lines(lists[name]))}
    if unlisted := [shard.get("path") for shard in shards if shard.get("path") not in checksums]:
        raise ValueError(f"the checksums {name} lack {unlisted[0]}")
    return [shard | {"sha256": checksums[shard["path"]]} for shard in shards]
