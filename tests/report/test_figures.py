from pathlib import Path

from gecflow.results.figures import panels, store_colours, styles
from gecflow.study.plan.plan import Plan


def drawn(stem, labels):
    with panels(stem, 1, len(labels), (4.8, 3.6)) as axes:
        for panel, label in zip(axes.flat, labels, strict=True):
            panel.plot([0, 1], [0, 1], label=label)
    return axes[0, 0].figure


def names(legend):
    return [text.get_text() for text in legend.get_texts()]


def test_panels_with_the_same_labels_share_a_legend_that_covers_none_of_them(tmp_path):
    figure = drawn(tmp_path / "figure", ["plain", "plain"])
    (legend,) = figure.legends
    assert names(legend) == ["plain"] and not any(panel.get_legend() for panel in figure.axes)
    assert not any(legend.get_window_extent().overlaps(panel.get_tightbbox()) for panel in figure.axes)


def test_a_store_has_a_colour_of_its_own_whatever_else_a_figure_shows(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    study = Plan(Path("config/open.yaml")).study
    alone, beside = (
        [one["color"] for one in styles(study, stores)]
        for stores in (["synthetic-1k"], [None, "authentic", "synthetic-256k"])
    )
    assert alone[0] == beside[2] != beside[1] and beside[0] not in store_colours(study).values()


def test_panels_that_use_a_colour_for_different_things_keep_their_own_legends(tmp_path):
    figure = drawn(tmp_path / "figure", ["authentic", "synthetic"])
    assert not figure.legends
    assert [names(panel.get_legend()) for panel in figure.axes] == [["authentic"], ["synthetic"]]
