"""Edit voting outside a decoder: on a list that is already there, and reading its result."""

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.method import Finished
from gecflow.decoding.methods.voting import Voting
from gecflow.decoding.setting import Setting
from gecflow.models.subwords.vocabulary import Vocabulary
from gecflow.text.annotation import EditAnnotator
from gecflow.text.edits import Edit
from gecflow.text.voting import are_rivals
from gecflow.text.voting import elect as elect


def confidence(edit: Edit, hypothesis: Hypothesis) -> float | None:
    """The least share behind an edit. ERRANT may cut the voted sentence into other spans than it cut the beam's."""
    overlapping = [share for voted, share in hypothesis.votes if are_rivals(edit, voted)]
    return min(overlapping or [share for _, share in hypothesis.votes], default=None)


class Ballot:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._annotator = vocabulary, EditAnnotator(max_parses=2_000, max_pairs=2_000)

    def vote(self, source: str, hypotheses: list[Hypothesis], setting: Setting) -> list[Hypothesis]:
        voting = Voting(vote=setting.vote, length_penalty=setting.length_penalty)
        return voting.rerank(Finished(source, hypotheses, self._vocabulary, self._annotator))[: setting.nbest]
