"""A plug-in's metric with fractional counts. The statistics of fb7f967/ were counted by this very file."""

from gecflow.metrics.scorer import METRICS, ReferenceScorer


@METRICS.register("word-share")
class WordShare(ReferenceScorer):
    def count(self, index, output):
        words = output.split()
        return [sum(word in self.references[index][0].split() for word in words) / len(words), 1]

    @staticmethod
    def score(totals):
        return 100 * totals[0] / totals[1]
