import re

from tests.benchmarks import host
from tests.benchmarks.gpu import TINY, report


def test_the_gpu_benchmark_runs_at_tiny_sizes(cuda, tmp_path):
    text = "\n".join(report(TINY, tmp_path))
    assert len(re.findall(r"\| \d+\.\d\d× \| \d+\.\d% \|", text)) == 3
    assert re.search(r"Keys, Transformer-big: [1-9][\d,]* entries a second", text)


def test_the_hosts_benchmark_has_settings_that_share_most_prefixes_but_not_all():
    plain, grid = (float(row.split("|")[2]) for row in list(host.report(sentences=4, runs=1))[2:])
    assert plain < grid < 4 * plain
