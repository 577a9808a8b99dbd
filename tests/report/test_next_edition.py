"""What is committed of the open study's next edition, against its config."""

from pathlib import Path

import pytest

from gecflow.report.cells import cells_of
from gecflow.study.plan import Plan
from gecflow.study.units import must_score_again


@pytest.fixture
def plan(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    return Plan(Path("config/open-next.yaml"))


def stages(plan, model):
    specs = (plan.study.models[name] for name in plan.study.lineage(model))
    return [(spec.base, spec.revision, spec.prefix, spec.recipe, plan.study.datasets[spec.data]) for spec in specs]


def test_the_strong_model_has_the_recipe_with_the_best_mean_on_dev(plan):
    recipes = Plan(Path("config/recipes.yaml"))
    totals = dict.fromkeys(recipes.study.models, 0)
    for cell in cells_of(recipes, "keep-bias").values():
        assert recipes.study.sets[cell.set] == plan.study.sets[cell.set] and plan.study.sets[cell.set].role == "dev"
        totals[cell.model] += max(map(cell.score, cell.systems))
    assert stages(plan, "flan") == stages(recipes, max(totals, key=totals.get))


def test_no_committed_unit_is_outdated(plan):
    cells = [(name, *cell) for name in plan.study.experiments for cell in plan.cells(name)]
    committed = [cell for cell in cells if plan.layout.record("decoded", *cell).is_file()]
    assert committed and [cell for cell in committed if must_score_again(plan, *cell)] == []
