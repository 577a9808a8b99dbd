"""One file for each kind of experiment. A plug-in adds another in the same way, with the names below."""

# Importing a kind's file registers it.
from gecflow.experiments import (  # noqa: F401
    diversity,
    error_types,
    example_match,
    finetune_vs_knn,
    lambda_sweep,
    lengths,
    main,
    models,
    new_methods,
    precision_recall,
    targeted,
    targeted_mix,
    tune,
    winners,
)
from gecflow.experiments.shared import KINDS
from gecflow.metrics.seeds import tested
from gecflow.results.claims import Claim, Contrast
from gecflow.results.comparisons import Results
from gecflow.results.figures import panels
from gecflow.results.kind import Kind
from gecflow.results.systems import PLAIN, System
from gecflow.results.table import Table

__all__ = ["KINDS", "PLAIN", "Claim", "Contrast", "Kind", "Results", "System", "Table", "panels", "tested"]
