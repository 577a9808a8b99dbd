"""From the claims' comparisons to verdicts."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gecflow.experiments import KINDS
from gecflow.metrics.bootstrap import LEVEL, Comparison, holm, resamples_for
from gecflow.metrics.seeds import tested
from gecflow.results.claims import Claim, Contrast, Evidence
from gecflow.results.score_tables import method_note
from gecflow.results.table import PValue, Row, Table
from gecflow.study.config.schema import Study

SUPPORTED, CONTRADICTED, INCONCLUSIVE = "supported", "contradicted", "inconclusive"
MIXED, NOT_TESTABLE = "mixed", "not testable"
NOT_COUNTED = "not counted"

_RULE = (
    "A comparison on a test set is for or against a claim if p < 0.05 after Holm's adjustment, and otherwise open. A "
    "claim is supported if some are for it and none against, and contradicted in the opposite case."
)
_METHOD = (
    "A positive effect favours the claim. A comparison names its baseline, and decides if p < 0.05 after Holm's "
    "adjustment within its claim. Low to High is the 95% interval, which is not adjusted."
)


class _Tested(NamedTuple):
    contrast: Contrast
    test: Comparison
    p_holm: float

    @property
    def verdict(self) -> str:
        return INCONCLUSIVE if self.p_holm >= LEVEL else SUPPORTED if self.test.delta > 0 else CONTRADICTED


class _Judged(NamedTuple):
    """One comparison, or several that must hold jointly."""

    model: str
    set: str
    what: str
    verdict: str


def claim_verdict(verdicts: Iterable[str]) -> str:
    found = set(verdicts)
    if decided := found - {INCONCLUSIVE}:
        return decided.pop() if len(decided) == 1 else MIXED
    return INCONCLUSIVE if found else NOT_TESTABLE


def claims_of(study: Study) -> list[Claim]:
    """The papers' if the study asks for them, the kNN paper's first; then those of the plug-in kinds that it uses."""
    papers = {claim for name, kind in KINDS.items() if not KINDS.plugin_of(name) for claim in kind.claims}
    used = [claim for spec in study.experiments.values() for claim in spec.claims]
    in_order = sorted(papers, key=lambda claim: (not claim.number.startswith("K"), claim.number))
    return (in_order if study.papers else []) + [claim for claim in dict.fromkeys(used) if claim not in papers]


def claim_tables(study: Study, evidence: Evidence) -> list[Table]:
    """Each claim's verdict first, and each comparison's last."""
    summary, details = [], []
    if not (claims := claims_of(study)):
        return [Table("The papers' claims", [], "They are judged in a study that sets papers: true.")]
    for claim in claims:
        comparisons = _tested(_contrasts(study, evidence, claim))
        summary.append(_verdict_row(claim, comparisons))
        details += [_comparison_row(claim, comparison) for comparison in comparisons]
    models = {row["Model"] for row in details}
    cells = [cell for results in evidence.results.values() for cell in results.cells if cell.model in models]
    method = f"{_METHOD} {method_note(study, cells)}" if cells else _METHOD
    scope = f"Verdicts hold for this study's models, data sizes and seeds, and not beyond. {_RULE}"
    title = "The papers' claims" if study.papers else "Claims"
    kinds = dict.fromkeys(type(spec) for spec in study.experiments.values())
    judged = (kind for kind in kinds if not set(claims).isdisjoint(kind.claims))
    further = [table for kind in judged for table in kind.behind_claims(evidence) if table.rows]
    return [Table(title, summary, scope, in_csv=False), *further, Table("Every comparison", details, method)]


def _contrasts(study: Study, evidence: Evidence, claim: Claim) -> list[Contrast]:
    """Those on test sets. If there are none, those on dev sets are shown and not counted."""
    found = list(claim.contrasts(evidence))
    # With fewer resamples even the smallest p-value would not be significant once it is adjusted.
    if study.resamples < (needed := resamples_for(len(found), LEVEL)):
        found = list(claim.contrasts(study.model_copy(update={"resamples": needed}).evidence()))
    on_test = [one for one in found if study.sets[one.set].role == "test"]
    return on_test or [one._replace(aside=one.aside or "comparisons on dev sets") for one in found]


def _tested(contrasts: list[Contrast]) -> list[_Tested]:
    """The counted ones are one family for Holm's adjustment, and so are those set aside for the same reason."""
    families: dict[str, list[Contrast]] = {"": []}
    for contrast in contrasts:
        families.setdefault(contrast.aside, []).append(contrast)
    comparisons: list[_Tested] = []
    for family in families.values():
        tests = [tested(contrast.values) for contrast in family]
        comparisons += map(_Tested, family, tests, holm([test.p_value for test in tests]))
    return comparisons


def _comparison_row(claim: Claim, comparison: _Tested) -> Row:
    contrast, test, p_holm = comparison
    row: Row = {"Claim": claim.number, "Model": contrast.model, "Set": contrast.set, "Comparison": contrast.what}
    row |= {"Effect": test.delta, "Low": test.ci[0], "High": test.ci[1], "p (Holm)": PValue(p_holm)}
    return row | {"Verdict": f"{comparison.verdict}, {NOT_COUNTED}" if contrast.aside else comparison.verdict}


def _verdict_row(claim: Claim, comparisons: list[_Tested]) -> Row:
    contrasts = [one.contrast for one in comparisons]
    counted = list(_judge(comparisons))
    verdicts = Counter(one.verdict for one in counted)
    verdict = claim_verdict(verdicts)
    notes = [] if contrasts else [f"It needs {claim.needs}, on a test set."]
    notes += [_what_separates(counted)] if verdict == MIXED else []
    if joint := [one for one in comparisons if one.contrast.jointly and not one.contrast.aside]:
        failing = [f"{one.contrast.what} on {one.contrast.set}" for one in joint if one.verdict == CONTRADICTED]
        notes.append("Its comparisons on a set must all hold, and count as one.")
        notes += [f"Against it: {'; '.join(failing)}."] if verdict == CONTRADICTED else []
    notes += dict.fromkeys(one.context for one in contrasts if one.context and not one.aside)
    if reasons := dict.fromkeys(one.aside for one in contrasts if one.aside):
        notes.append(f"Not counted: {'; '.join(reasons)}.")
    row: Row = {"Claim": claim.number, "Statement": claim.statement, "Verdict": verdict}
    row |= {"For": verdicts[SUPPORTED], "Against": verdicts[CONTRADICTED], "Open": verdicts[INCONCLUSIVE]}
    return row | {"Note": " ".join(notes)}


def _judge(comparisons: list[_Tested]) -> Iterator[_Judged]:
    """Those that count."""
    groups: dict[tuple[str, str, str], set[str]] = {}
    for one in comparisons:
        if not (contrast := one.contrast).aside:
            groups.setdefault((contrast.model, contrast.set, contrast.jointly or contrast.what), set()).add(one.verdict)
    for key, verdicts in groups.items():
        yield _Judged(*key, next(worst for worst in (CONTRADICTED, INCONCLUSIVE, SUPPORTED) if worst in verdicts))


def _what_separates(comparisons: list[_Judged]) -> str:
    """By the coarsest description under which none is both for and against the claim."""
    in_favour, against = ([one for one in comparisons if one.verdict == side] for side in (SUPPORTED, CONTRADICTED))
    for form in ("on {set}", "for {model}", "for {model} on {set}"):
        holds, fails = _described(in_favour, form), _described(against, form)
        if set(holds).isdisjoint(fails):
            return f"It holds {' and '.join(holds)}, and fails {' and '.join(fails)}."
    # Single comparisons have long names, so only the side with fewer is named.
    verb, fewer = ("fails", against) if len(against) <= len(in_favour) else ("holds", in_favour)
    return f"It {verb} only {' and '.join(_described(fewer, 'on {set} in {what}'))}."


def _described(comparisons: list[_Judged], form: str) -> list[str]:
    return list(dict.fromkeys(form.format(**one._asdict()) for one in comparisons))
