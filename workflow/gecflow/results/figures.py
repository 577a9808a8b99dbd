"""What every figure shares. A kind of experiment draws on the panels that it gets here."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

from gecflow.files import atomic_path
from gecflow.results.layout import FIGURE_SUFFIXES, with_suffixes
from gecflow.results.materials.materials import Materials

# Told apart in every kind of colour blindness (Okabe and Ito).
COLOURS = BLUE, RED, GREEN, PINK, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
# No store gets one of these, so they are for what has none.
_NEUTRAL_COLOURS = "#444444", "#882255", "#999933", "#332288", "#999999"
_MARKERS = "os^vDPX"
_INCHES_PER_CHARACTER = 0.065


def store_colours(study: Materials) -> dict[str, str]:
    """Each store's colour in all of a study's figures. Stores that differ in size alone share one."""
    origins = {name: (spec.data or name, bool(spec.per_tag)) for name, spec in study.datastores.items()}
    colours = dict(zip(dict.fromkeys(origins.values()), cycle(COLOURS)))
    return {name: colours[origin] for name, origin in origins.items()}


def styles(study: Materials, stores: Iterable[str | None]) -> Iterator[dict[str, str]]:
    """A colour and a marker for each of several lines, given the store that each uses, if any."""
    colours, neutral = store_colours(study), cycle(_NEUTRAL_COLOURS if study.datastores else COLOURS + _NEUTRAL_COLOURS)
    for store, marker in zip(stores, cycle(_MARKERS)):
        yield {"color": colours[store] if store else next(neutral), "marker": marker}


@contextmanager
def panels(stem: Path, rows: int, columns: int, panel_size: tuple[float, float], **sharing: Any) -> Iterator[Any]:
    """Yield Matplotlib axes as (rows, columns), and then save them as PNG and PDF. Those left empty are hidden."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(panel_size[0] * columns, panel_size[1] * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **sharing)
    yield axes
    for panel in axes.flat:
        panel.set_visible(panel.has_data() or bool(panel.get_title()))
        panel.set_axisbelow(True)
        panel.grid(axis="y", alpha=0.3)
    _add_legends(figure)
    for path, suffix in zip(with_suffixes(stem, FIGURE_SUFFIXES), FIGURE_SUFFIXES, strict=True):
        with atomic_path(path) as scratch:  # with no date, an unchanged figure is an unchanged file
            figure.savefig(scratch, format=suffix, dpi=130, metadata={"CreationDate": None} if suffix == "pdf" else {})


def _add_legends(figure: Any) -> None:
    """Panels with the same labels share one legend below them, where it can cover no point."""
    labelled = [panel for panel in figure.axes if panel.get_legend_handles_labels()[1]]
    if len({tuple(panel.get_legend_handles_labels()[1]) for panel in labelled}) == 1:
        longest = max(map(len, labelled[0].get_legend_handles_labels()[1]))
        columns = max(1, int(figure.get_figwidth() / (0.8 + longest * _INCHES_PER_CHARACTER)))
        figure.legend(*labelled[0].get_legend_handles_labels(), loc="outside lower center", ncols=columns, fontsize=8)
    else:
        for panel in labelled:
            panel.legend(fontsize=8)


def as_text(name: str) -> str:
    """A user's label, which Matplotlib would otherwise read as a formula between two dollar signs."""
    return name.replace("$", r"\$")


def whole_ticks(axis: Any) -> None:
    axis.get_major_locator().set_params(integer=True)
