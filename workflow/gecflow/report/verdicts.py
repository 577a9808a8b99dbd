"""From the claims' comparisons to verdicts."""

from collections import Counter
from collections.abc import Iterable

from gecflow.report.claims import Claim, Evidence
from gecflow.report.kind import Kind
from gecflow.report.results import tested
from gecflow.report.table import Table
from gecflow.study.experiments import KINDS
from gecflow.study.plan import Plan
from gecflow.study.seeds import runs_of

SUPPORTED, CONTRADICTED, INCONCLUSIVE = "supported", "contradicted", "inconclusive"


def comparison_verdict(low: float, high: float) -> str:
    return SUPPORTED if low > 0 else CONTRADICTED if high < 0 else INCONCLUSIVE


def claim_verdict(verdicts: Iterable[str]) -> str:
    found = set(verdicts)
    decided = found - {INCONCLUSIVE}
    return decided.pop() if len(decided) == 1 else INCONCLUSIVE if found else "not tested"


def claims_of(plan: Plan) -> list[Claim]:
    """The papers' if the study asks for them, the kNN paper's first; then those of the plug-in kinds that it uses."""
    kinds = {name: kind for name, kind in KINDS.items() if issubclass(kind, Kind)}
    papers = {claim for name, kind in kinds.items() if not KINDS.plugin_of(name) for claim in kind.claims}
    used = [claim for spec in plan.study.experiments.values() for claim in kinds[spec.kind].claims]
    in_order = sorted(papers, key=lambda claim: (not claim.number.startswith("K"), claim.number))
    return (in_order if plan.study.papers else []) + [claim for claim in dict.fromkeys(used) if claim not in papers]


def claim_tables(plan: Plan) -> list[Table]:
    """Each claim's verdict, and each comparison's."""
    evidence, study, summary, details = Evidence(plan), plan.study, [], []
    if not (claims := claims_of(plan)):
        return [Table("The papers' claims", [], "They are judged in a study that sets papers: true.")]
    for number, claim, contrasts_of in claims:
        contrasts = list(contrasts_of(evidence))
        on_test = [contrast for contrast in contrasts if study.sets[contrast.set].role == "test"]
        verdicts: Counter[str] = Counter()
        for contrast in on_test or contrasts:
            test = tested(contrast.values)
            verdicts[verdict := comparison_verdict(*test.ci)] += 1
            row = {"Claim": number, "Model": contrast.model, "Set": contrast.set, "Comparison": contrast.what}
            details.append(row | {"Effect": test.delta, "Low": test.ci[0], "High": test.ci[1], "Verdict": verdict})
        sets = "test" if on_test else "dev" if contrasts else ""
        counts = {"For": verdicts[SUPPORTED], "Against": verdicts[CONTRADICTED], "Open": verdicts[INCONCLUSIVE]}
        summary.append(
            {"Claim": number, "Statement": claim, "Verdict": claim_verdict(verdicts), "Sets": sets, **counts}
        )
    seeds = "seeds" if any(len(runs_of(study, name)) > 1 for name in study.models) else f"seed ({study.seed})"
    scope = (
        f"Verdicts hold for this study's models, data sizes and {seeds}, and not beyond. A claim is "
        "supported if some comparison supports it and none contradicts it. Dev sets count only if no test set was run."
    )
    method = (
        "A positive effect favours the claim. A comparison decides if its 95% interval, Low to High, excludes zero."
    )
    title = "The papers' claims" if study.papers else "Claims"
    return [Table(title, summary, scope, in_csv=False), Table("Every comparison", details, method)]
