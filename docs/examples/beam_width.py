"""A kind of experiment: does a wider beam give better corrections?

A study has `plugins: beam_width.py` and the experiment `beam-width: {models: MODEL, sets: SET, widths: [1, 5]}`.
"""

from pydantic import Field, PositiveInt

from gecflow.experiments import KINDS, Kind, System, Table


@KINDS.register("beam-width")
class BeamWidth(Kind):
    # Each field is a config key. `models`, `sets` and `decoding` come with the base class.
    widths: list[PositiveInt] = Field(default=[1, 5], min_length=1, description="The first is the baseline.")

    def systems(self, model, findings):
        """What to decode. gecflow scores each system, and tests it against its baseline."""
        for width in self.widths:
            yield System(f"beam{width}", f"beam {width}", self.setting(beam=width), baseline=f"beam{self.widths[0]}")

    def tables(self, results):
        """A cell holds the statistics of one model on one set."""
        rows = [
            {"Model": cell.model, "Set": cell.set} | {cell.label(name): cell.score(name) for name in cell.systems}
            for cell in results.cells
        ]
        return [Table("Score by beam width", rows)]
