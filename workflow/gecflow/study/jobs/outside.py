"""The outputs of the systems that no model of the study decodes: users' files, and votes among systems."""

from pathlib import Path

from gecflow.decoding.ensemble import combine
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.files import read_lines, sha256_of
from gecflow.metrics.gold import Gold
from gecflow.metrics.line_checks import Remedies
from gecflow.metrics.outputs import Handling, read_hypotheses, read_proposed_edits
from gecflow.results.materials.seeds import owner_of
from gecflow.results.records import shown_path
from gecflow.results.systems import PLAIN, OutputFile, Vote, outside_system
from gecflow.study.config.ensembles import Voter, choosing_set, voters_of
from gecflow.study.jobs.decoded import Decoded
from gecflow.study.jobs.scorers import merit, open_scorer, statistics_of
from gecflow.study.plan.plan import Plan
from gecflow.text.m2 import M2Sentence, is_m2


def read_output_file(plan: Plan, run: str, set_name: str) -> Decoded:
    path = plan.output_file(run, set_name)
    return _as_decoded(
        "output file", _read(plan, Voter(path, owner_of(run)), set_name), OutputFile(shown_path(path)), [path]
    )


def own_edits(plan: Plan, run: str, set_name: str) -> list[M2Sentence] | None:
    """For a system that is given as an M2 file. A metric of edits takes these in place of the corrected text."""
    if owner_of(run) in plan.study.outputs and is_m2(path := plan.output_file(run, set_name)):
        return Gold.read(path, language=plan.study.language_of(set_name)).sentences
    return None


def hold_vote(plan: Plan, ensemble: str, set_name: str) -> Decoded:
    spec, dev = plan.study.ensembles[ensemble], choosing_set(plan.study, ensemble, set_name)
    min_votes = _best_on_dev(plan, ensemble, dev) if dev else spec.min_votes[0]
    voters = voters_of(plan.study, ensemble, set_name)
    files = [voter.text for voter in voters]
    lines = combine(
        read_lines(plan.layout.source(set_name)),
        [_read(plan, voter, set_name) for voter in voters],
        min_votes,
        check=False,
    )
    # One label for all sets, whose dev sets may choose differently.
    label = f"vote of {len(files)}, " + ("min_votes tuned on dev" if dev else f"min_votes={min_votes}")
    return _as_decoded(label, lines, Vote(", ".join(spec.of), min_votes), files)


def _best_on_dev(plan: Plan, ensemble: str, dev: str) -> int:
    """Of equals, the first wins."""
    sources, scorer = read_lines(plan.layout.source(dev)), open_scorer(plan, plan.study.sets[dev].metrics[0], dev)
    outputs = [_read(plan, voter, dev) for voter in voters_of(plan.study, ensemble, dev)]

    def merit_of(min_votes: int) -> float:
        return merit(statistics_of(scorer, [[line] for line in combine(sources, outputs, min_votes, check=False)]))

    return max(plan.study.ensembles[ensemble].min_votes, key=merit_of)


def _read(plan: Plan, system: Voter, set_name: str) -> list[str]:
    source, study, path, name = plan.layout.source(set_name), plan.study, system.text, system.name
    if system.decoded_in:  # the study has checked it
        return read_lines(path)
    sources, language = read_lines(source), plan.study.language_of(set_name)
    if is_m2(path):
        return [sentence.corrected() for sentence in read_proposed_edits(path, sources, source, language)]
    remedies = Remedies(f"`as_is: {name}` in the config", f"`retokenize: {name}`", f"`unwrap: {name}`")
    is_prose, is_wrapped, as_is = (name in (names or []) for names in (study.retokenize, study.unwrap, study.as_is))
    handling = Handling(is_prose, is_wrapped, as_is, remedies)
    return read_hypotheses(path, sources, source, handling, language)


def _as_decoded(label: str, lines: list[str], origin: OutputFile | Vote, files: list[Path]) -> Decoded:
    return Decoded(
        systems={PLAIN: outside_system(label, origin)},
        hypotheses={PLAIN: [[Hypothesis(line, 0.0)] for line in lines]},
        costs={},
        facts={"inputs": {"files": list(map(sha256_of, files))}},
    )
