import re

from tests.benchmarks.gpu import TINY, report


def test_the_gpu_benchmark_runs_at_tiny_sizes(cuda, tmp_path):
    text = "\n".join(report(TINY, tmp_path))
    assert len(re.findall(r"\| \d+\.\d\d× \| \d+\.\d% \|", text)) == 3
    assert re.search(r"Keys, Transformer-big: [1-9][\d,]* entries a second", text)
