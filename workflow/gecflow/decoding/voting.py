"""Edit voting: an n-best list's edits, pooled by probability."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from gecflow.corpora.annotation import EditAnnotator
from gecflow.corpora.edits import Edit, apply_edits
from gecflow.corpora.pair import Pair
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.setting import Setting
from gecflow.models.vocabulary import Vocabulary


def elect(edit_lists: Sequence[Sequence[Edit]], weights: Sequence[float], threshold: float) -> dict[Edit, float]:
    """The edits whose lists hold at least that share of the weight, with their shares. Of rivals, the stronger wins."""
    support = Counter[Edit]()
    for edits, weight in zip(edit_lists, weights, strict=True):
        support.update({edit._replace(tag=""): weight for edit in edits})
    elected: dict[Edit, float] = {}
    for edit, weight in support.most_common():
        if (share := weight / sum(weights)) >= threshold and not any(are_rivals(edit, other) for other in elected):
            elected[edit] = share
    return elected


def are_rivals(one: Edit, other: Edit) -> bool:
    """They change the same word, insert at the same place, or one inserts inside the other."""
    return one[:2] == other[:2] or (one.start < other.end and other.start < one.end)


def confidence(edit: Edit, hypothesis: Hypothesis) -> float | None:
    """The least share behind an edit. ERRANT may cut the voted sentence into other spans than its voters'."""
    overlapping = [share for voted, share in hypothesis.votes if are_rivals(edit, voted)]
    return min(overlapping or [share for _, share in hypothesis.votes], default=None)


class Ballot:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._annotator = vocabulary, EditAnnotator(max_parses=2_000, max_pairs=2_000)

    def vote(self, source: str, hypotheses: list[Hypothesis], setting: Setting) -> list[Hypothesis]:
        """The voted sentence, with the best hypothesis's score, and then the others as alternatives."""
        voters = [hypothesis for hypothesis in hypotheses if hypothesis.tokens and not hypothesis.cut_off]
        if setting.vote is None or not voters:
            return hypotheses[: setting.nbest]
        totals = np.array([voter.score * len(voter.tokens) ** setting.length_penalty for voter in voters])
        edit_lists = self._annotator.annotate(Pair(source, voter.text) for voter in voters)
        elected = elect(edit_lists, np.exp(totals - totals.max()).tolist(), setting.vote)
        text = " ".join(apply_edits(source.split(), elected))
        tokens = tuple(self._vocabulary.encode_target(text))
        voted = Hypothesis(text, voters[0].score, tokens, _entries(tokens, voters), votes=tuple(elected.items()))
        return [voted, *(other for other in hypotheses if other.text != text)][: setting.nbest]


def _entries(tokens: tuple[int, ...], voters: Sequence[Hypothesis]) -> tuple[int, ...]:
    """Each token's entry is that of the voter which wrote it after the same token, and nearest to this place."""
    written: dict[tuple[int, ...], list[tuple[int, int]]] = {}
    for voter in voters:
        for place, entry in enumerate(voter.entries):
            written.setdefault(voter.tokens[max(place - 1, 0) : place + 1], []).append((place, entry))
    entries = []
    for place in range(len(tokens)):
        found = written.get(tokens[max(place - 1, 0) : place + 1], [(place, -1)])
        entries.append(found[int(np.argmin([abs(other - place) for other, _ in found]))][1])
    return tuple(entries)
