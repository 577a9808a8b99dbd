"""From the claims' comparisons to verdicts."""

from collections import Counter
from collections.abc import Iterable

from gecflow.metrics.bootstrap import Comparison
from gecflow.report.claims import CLAIMS, Evidence
from gecflow.report.table import Table
from gecflow.study.plan import Plan

SUPPORTED, CONTRADICTED, INCONCLUSIVE = "supported", "contradicted", "inconclusive"


def comparison_verdict(low: float, high: float) -> str:
    return SUPPORTED if low > 0 else CONTRADICTED if high < 0 else INCONCLUSIVE


def claim_verdict(verdicts: Iterable[str]) -> str:
    found = set(verdicts)
    decided = found - {INCONCLUSIVE}
    return decided.pop() if len(decided) == 1 else INCONCLUSIVE if found else "not tested"


def claim_tables(plan: Plan) -> list[Table]:
    """Each claim's verdict, and each comparison's."""
    evidence, study, summary, details = Evidence(plan), plan.study, [], []
    for number, (claim, contrasts_of) in CLAIMS.items():
        contrasts = list(contrasts_of(evidence))
        on_test = [contrast for contrast in contrasts if study.sets[contrast.set].role == "test"]
        verdicts: Counter[str] = Counter()
        for contrast in on_test or contrasts:
            test = Comparison.from_resamples(contrast.values[0], contrast.values[1:])
            verdicts[verdict := comparison_verdict(*test.ci)] += 1
            row = {"Claim": number, "Model": contrast.model, "Set": contrast.set, "Comparison": contrast.what}
            details.append(row | {"Effect": test.delta, "Low": test.ci[0], "High": test.ci[1], "Verdict": verdict})
        sets = "test" if on_test else "dev" if contrasts else ""
        counts = {"For": verdicts[SUPPORTED], "Against": verdicts[CONTRADICTED], "Open": verdicts[INCONCLUSIVE]}
        summary.append(
            {"Claim": number, "Statement": claim, "Verdict": claim_verdict(verdicts), "Sets": sets, **counts}
        )
    scope = (
        f"Verdicts hold for this study's models, data sizes and seed ({study.seed}), and not beyond. A claim is "
        "supported if some comparison supports it and none contradicts it. Dev sets count only if no test set was run."
    )
    method = (
        "A positive effect favours the claim. A comparison decides if its 95% interval, Low to High, excludes zero."
    )
    return [Table("The papers' claims", summary, scope, in_csv=False), Table("Every comparison", details, method)]
