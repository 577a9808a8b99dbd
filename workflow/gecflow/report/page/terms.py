"""The words that the report explains, under each section that uses them."""

import re
from collections.abc import Iterable

from gecflow.metrics.scorer import METRICS
from gecflow.results.table import Table

# Each term with the pattern that shows it to be in use, and its meaning. A metric's class has its own.
_TERMS = {
    "Plain search": (r"\bplain\b", "Beam search on the model's own probabilities, with no datastore or other method."),
    "λ": (
        r"λ|\blambda\b",
        "The weight of examples retrieved from a datastore (kNN) against the model's own prediction. At 0 the model "
        "decides alone.",
    ),
    "F0.5": (r"F0\.5", "The mean of precision (P) and recall (R) of the edits that counts precision twice as much."),
    "TP, FP, FN": (r"\b[TF]P\b", "Right edits, wrong edits, and gold edits that were missed."),
    "Δ": (
        "Δ",
        "A system's score less its baseline's. Its interval is that of one test alone, and stars allow for all.",
    ),
    "Holm": ("Holm", "An adjustment of p-values for the number of tests that are made together."),
    "G-score": ("G-score", "The set's own metric, on the best output of each n-best list."),
    "Global search": (r"\bglobal\b", "Beam search in which groups of hypotheses avoid each other's words."),
    "Local search": (r"\blocal\b", "Beam search that varies its outputs only where the model would correct."),
    "α": ("α", "The model's estimate, at each step, that it should copy the source."),
    "K1, D1, …": (
        r"\b[KD]\d\b",
        "Our numbers for the claims of the kNN paper (K; Vasselli and Watanabe 2023) and of the paper on diverse local "
        "beam search (D; Hotate, Kaneko and Komachi 2020).",
    ),
}


def terms_in(tables: Iterable[Table]) -> dict[str, str]:
    text = "\n".join(cell for table in tables for row in [[table.title, table.note], *table.texts()] for cell in row)
    metrics = {one.title: one.meaning for one in METRICS.values() if one.meaning and one.title in text}
    return metrics | {term: meaning for term, (pattern, meaning) in _TERMS.items() if re.search(pattern, text)}
