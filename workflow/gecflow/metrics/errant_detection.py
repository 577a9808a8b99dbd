"""ERRANT's detection scores, which ask where an error is and not how it is mended. UNK edits count."""

from gecflow.metrics.errant import ErrantScorer
from gecflow.metrics.scorer import METRICS
from gecflow.text.edits import Edit


@METRICS.register("errant-span-detection")
class SpanDetectionScorer(ErrantScorer):
    """As `errant_compare -ds`."""

    title = "Span detection F0.5"
    meaning = "Counts an edit as right if it has a gold edit's span, whatever it writes there."
    judges_edits = False

    @staticmethod
    def claims(edit: Edit) -> list[tuple[int, int]]:
        return [(edit.start, edit.end)]


@METRICS.register("errant-token-detection")
class TokenDetectionScorer(ErrantScorer):
    """As `errant_compare -dt`."""

    title = "Token detection F0.5"
    meaning = "Counts the source words that are edited, whatever is written in their place."
    judges_edits = False

    @staticmethod
    def claims(edit: Edit) -> range:
        """An insertion marks the token after it."""
        return range(edit.start, max(edit.end, edit.start + 1))
