import re
from pathlib import Path


def pins(name):
    text = (Path(__file__).parents[1] / "envs" / name).read_text()
    return set(re.findall(r"^ +- ([\w-]+)=+(\S+)", text, re.MULTILINE))


def test_the_gpu_environment_differs_from_the_main_one_only_in_torch_and_faiss():
    differing = {name for name, _ in pins("main.yaml") ^ pins("gpu.yaml")}
    assert differing == {"pytorch-cpu", "torch", "faiss-cpu", "faiss-gpu"}
