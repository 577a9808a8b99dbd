"""Where a study's files lie."""

from dataclasses import dataclass
from pathlib import Path

from gecflow import RULES
from gecflow.corpora.catalogue import Corpus
from gecflow.manifest import MANIFEST
from gecflow.results.records import read_record

# Where the shipped configs and profiles lie.
TEMPLATE_ROOT = RULES.parents[1]
DATA = Path("data")
RESULTS = Path("results")
# Where files go that are in the way, and that may be costly or somebody's only copy.
SET_ASIDE = Path("set-aside")
MLFLOW_DATABASE = Path("mlflow.db")
OVERVIEW_TABLES = ("data-use", "datastore-sizes", "claims")
TABLE_SUFFIXES = ("md", "csv", "tex")
FIGURE_SUFFIXES = ("png", "pdf")


def corpus_paths(corpus: Corpus) -> list[Path]:
    """Catalogued files lie under data/, and a user's own where they are."""
    return [DATA / file.path if file.is_fetchable or corpus.ask_at else Path(file.path) for file in corpus.files]


@dataclass(frozen=True)
class Layout:
    """`artifacts/` holds text and weights, for DVC. The rest is free of both, for git."""

    study: str

    @property
    def root(self) -> Path:
        return RESULTS / self.study

    @property
    def artifacts(self) -> Path:
        return self.root / "artifacts"

    def set(self, name: str) -> Path:
        return self.artifacts / "sets" / name

    def source(self, set_name: str) -> Path:
        return self.set(set_name) / "source.txt"

    def references(self, set_name: str, with_more: bool = False) -> list[Path]:
        """Of a set that has been made: its corpus's own, and if asked for those of `more_references`."""
        count = read_record(self.set(set_name) / MANIFEST)["references" if with_more else "own"]
        return [self.set(set_name) / f"reference{number}.txt" for number in range(count)]

    def errant_gold(self, name: str) -> Path:
        return self.artifacts / "errant-gold" / f"{name}.m2"

    def pairs(self, dataset: str) -> Path:
        return self.artifacts / "datasets" / f"{dataset}.tsv"

    def profile(self, dataset: str) -> Path:
        return self.artifacts / "error-profiles" / f"{dataset}.json"

    def targeted_pairs(self, store: str) -> Path:
        return self.artifacts / "targeted" / store

    def model(self, name: str) -> Path:
        return self.artifacts / "models" / name

    def segmented(self, model: str) -> Path:
        return self.artifacts / "fairseq" / model / "bpe"

    def binarised(self, model: str) -> Path:
        return self.artifacts / "fairseq" / model / "binary"

    def keys(self, model: str, dataset: str, span: str) -> Path:
        return self.artifacts / "keys" / model / dataset / span

    def trained_index(self, model: str, store: str) -> Path:
        return self.artifacts / "index-parts" / model / store / "trained.faiss"

    def index_part(self, model: str, store: str, span: str) -> Path:
        return self.artifacts / "index-parts" / model / store / f"{span}.lists"

    def datastore(self, model: str, store: str) -> Path:
        return self.artifacts / "datastores" / model / store

    def fitted(self, model: str, title: str) -> Path:
        return self.artifacts / "fitted" / model / f"{title}.safetensors"

    def decoded(self, experiment: str, model: str, set_name: str, shard: int | str) -> Path:
        return self.artifacts / "decoded" / experiment / model / set_name / f"{shard}.json.gz"

    def replies(self, model: str) -> Path:
        """All that a server has answered. It is no job's file, so none removes it."""
        return self.artifacts / "replies" / f"{model}.jsonl"

    def outputs(self, experiment: str, model: str, set_name: str) -> Path:
        return self.artifacts / "outputs" / experiment / model / set_name

    def quotations(self, experiment: str) -> Path:
        """Like `table` and `figure`, without its suffix."""
        return self.artifacts / "quotations" / experiment

    @property
    def page(self) -> Path:
        return self.artifacts / "report.html"

    @property
    def stamps(self) -> Path:
        return self.root / "stamps"

    @property
    def file_lists(self) -> Path:
        return self.artifacts / "file-lists"

    @property
    def runs(self) -> Path:
        """Each call of Snakemake has a folder here while it lasts."""
        return Path(".snakemake", "gecflow", "runs", self.study)

    def log(self, job: str) -> Path:
        return Path("logs", self.study, f"{job}.log")

    def is_in_git(self, path: Path) -> bool:
        return path.is_relative_to(self.root) and not path.is_relative_to(self.artifacts)

    def lock(self, *names: str) -> Path:
        return Path(".snakemake", "gecflow-locks", self.study, f"{'/'.join(names)}.lock")

    def record(self, kind: str, *names: str) -> Path:
        """Text-free facts about a dataset, a model, a datastore or a decoded set."""
        return self.root / "statistics" / kind / f"{'/'.join(names)}.json"

    def statistics(self, experiment: str, model: str, set_name: str) -> Path:
        return self.root / "statistics" / "decoded" / experiment / model / f"{set_name}.counts.xz"

    def edits(self, experiment: str, model: str, set_name: str) -> Path:
        return self.root / "edits" / experiment / model / f"{set_name}.json.xz"

    @property
    def summary(self) -> Path:
        return self.root / "README.md"

    @property
    def dvc_metrics(self) -> Path:
        return self.root / "metrics.json"

    @property
    def dvc_plots(self) -> Path:
        return self.root / "plots.csv"

    def table(self, name: str) -> Path:
        return self.root / "tables" / name

    def figure(self, name: str) -> Path:
        return self.root / "figures" / name


def with_suffixes(stem: Path, suffixes: tuple[str, ...]) -> list[Path]:
    return [stem.with_name(f"{stem.name}.{suffix}") for suffix in suffixes]
