"""From a chat model's replies to hypotheses, whether the model is ours or a server's."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.models.subwords.stand_ins import restore_words
from gecflow.models.subwords.vocabulary import Vocabulary
from gecflow.text.answers import NoAnswer, Reply, answer_in


def answers(source: str, as_asked: str, replied: Iterable[tuple[Hypothesis, Reply]]) -> list[Hypothesis]:
    """Give each hypothesis the corrected sentence in its reply, or else the source. Equal ones become the first.

    `as_asked` is the source with the stand-ins that the model read.
    """
    distinct: dict[str, Hypothesis] = {}
    for hypothesis, reply in replied:
        answer = (
            None
            if reply.fault == NoAnswer.REFUSED
            else answer_in(reply.text, as_asked, reply.fault == NoAnswer.CUT_OFF)
        )
        fault = None if answer else reply.fault or (NoAnswer.UNRELATED if reply.text.strip() else NoAnswer.EMPTY)
        text = restore_words(source, as_asked, answer) if answer else source
        first = distinct.get(text) or replace(hypothesis, text=text, cut_off=False, count=0)
        replies = first.replies + (reply._replace(fault=fault),) * hypothesis.count
        distinct[text] = replace(first, count=first.count + hypothesis.count, replies=replies)
    return list(distinct.values())


def local_answers(vocabulary: Vocabulary, source: str, hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """For a model that writes nothing but the correction, the hypotheses as they are."""
    if not vocabulary.chats:
        return hypotheses
    replies = (
        Reply(vocabulary.as_written(one.tokens), NoAnswer.CUT_OFF if one.cut_off else None) for one in hypotheses
    )
    return answers(source, vocabulary.spell(source), zip(hypotheses, replies, strict=True))


def unanswered(faults: Counter[NoAnswer | None]) -> str | None:
    """A warning, from the number of replies with each fault and with none."""
    causes = ", ".join(f"{faults[fault]} {fault}" for fault in NoAnswer if faults[fault])
    counts = f"{faults.total() - faults[None]} of {faults.total()}"
    return f"{counts} replies gave no correction, and count as keeping the sentence ({causes})" if causes else None
