"""Reproducible decoding experiments for grammatical error correction.

The names below are the Python API. Each is imported on first use, so that scoring never waits for torch.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

_PACKAGE = Path(__file__).parent
# The rules, for a study folder's Snakefile to include. They lie inside an installed package, or at a checkout's top.
RULES = (_PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parents[1]) / "rules/study.smk"

if TYPE_CHECKING:
    from gecflow.corpora.pair_files import iter_pairs
    from gecflow.correction.corrector import Corrector
    from gecflow.datastore.build import build_datastore
    from gecflow.datastore.store import Datastore
    from gecflow.decoding.decoder import Decoder
    from gecflow.decoding.setting import Setting
    from gecflow.errors import GecflowError
    from gecflow.metrics.bootstrap import paired_bootstrap
    from gecflow.metrics.errant import ErrantScorer
    from gecflow.metrics.gleu import GleuScorer
    from gecflow.metrics.m2.scorer import M2Scorer
    from gecflow.metrics.nbest import CoverageScorer, DfScorer
    from gecflow.models.model import load_model
    from gecflow.models.served import ServedModel
    from gecflow.plugins import load_plugin
    from gecflow.text.language import Language
    from gecflow.text.pair import Pair

__all__ = [
    "Corrector",
    "CoverageScorer",
    "Datastore",
    "Decoder",
    "DfScorer",
    "ErrantScorer",
    "GecflowError",
    "GleuScorer",
    "Language",
    "M2Scorer",
    "Pair",
    "ServedModel",
    "Setting",
    "build_datastore",
    "iter_pairs",
    "load_model",
    "load_plugin",
    "paired_bootstrap",
]

_MODULES = {
    "Language": "text.language",
    "Pair": "text.pair",
    "iter_pairs": "corpora.pair_files",
    "Corrector": "correction.corrector",
    "build_datastore": "datastore.build",
    "Datastore": "datastore.store",
    "Decoder": "decoding.decoder",
    "Setting": "decoding.setting",
    "GecflowError": "errors",
    "paired_bootstrap": "metrics.bootstrap",
    "ErrantScorer": "metrics.errant",
    "GleuScorer": "metrics.gleu",
    "M2Scorer": "metrics.m2.scorer",
    "CoverageScorer": "metrics.nbest",
    "DfScorer": "metrics.nbest",
    "load_model": "models.model",
    "ServedModel": "models.served",
    "load_plugin": "plugins",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'gecflow' has no attribute {name!r}")
    return getattr(import_module(f"gecflow.{_MODULES[name]}"), name)
