"""The peak memory of training flan-t5-large with an adapter: `python -m tests.benchmarks.adapter_memory`."""

import resource
import tempfile
from pathlib import Path

from gecflow.corpora.pair_files import iter_pairs
from gecflow.models.recipe import Lora, Recipe
from gecflow.models.training.loop import train
from gecflow.text.pair import write_pairs
from tests.benchmarks import inputs

RECIPE = Recipe(steps=2, batch_size=8, learning_rate=1e-3, lora=Lora(rank=16))


def main():
    """On the longest pairs that the recipe takes, which decide the peak."""
    words = {pair: max(len(side.split()) for side in pair) for pair in iter_pairs(inputs.learner_pairs(), quiet=True)}
    taken = [pair for pair, count in words.items() if count <= RECIPE.max_words and pair.source != pair.target]
    with tempfile.TemporaryDirectory() as folder:
        pairs, adapter = Path(folder, "pairs.tsv"), Path(folder, "adapter")
        write_pairs(pairs, sorted(taken, key=words.get)[-RECIPE.batch_size :])
        train("google/flan-t5-large", pairs, adapter, RECIPE, prefix="Fix the grammar: ")
        stored = sum(path.stat().st_size for path in adapter.iterdir())
    print(
        f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB; stored {stored / 1e6:.0f} MB"
    )


if __name__ == "__main__":
    main()
