"""A metric of your own: the percentage of sentences that equal some reference.

gecflow score out.txt --plugin exact_match.py --metric exact-match --source test.src --refs test.ref0 test.ref1
"""

from gecflow.metrics.scorer import METRICS, ReferenceScorer


@METRICS.register("exact-match")
class ExactMatch(ReferenceScorer):  # The base class says what the metric needs: here, references.
    title = "Exact match"

    def count(self, index, output):
        """The numbers of one sentence. They are stored, and summed over the test set and over each resample."""
        return [output in self.references[index], 1]

    @staticmethod
    def score(totals):
        """The score from those sums."""
        matches, sentences = totals
        return 100 * matches / sentences
