"""A program that follows the user docs of release fb7f967 still works. Additions break nothing."""

import pkgutil
import re
from pathlib import Path

import pytest

from gecflow.cli.main import main
from gecflow.study.plan.plan import Plan
from tests.released.signatures import parameters_of

CALLS = """
gecflow:load_model(name, *, prefix=None, prompt=None, revision=None, device='cpu', precision='float32')
gecflow:Pair(source, target)
gecflow:iter_pairs(path, columns=None, *, tokenize=False, quiet=False)
gecflow:build_datastore(model, pairs, out, options=None, seed=0)
gecflow:Datastore(folder, model)
gecflow:Corrector(model, setting=None, datastore=None, tokenized=False, *, reads_prose=False)
gecflow:Corrector.correct(line)
gecflow:Corrector.correct_lines(lines, lines_per_batch=256)
gecflow:Decoder(model, datastores=None, *, shortcuts=None, length_ratio=1.5, length_slack=10, show_progress=True, \
warn_of_cut_offs=True)
gecflow:Decoder.decode(sources, settings)
gecflow:M2Scorer(gold_path, beta=0.5, max_unchanged_words=2, ignore_whitespace_casing=False)
gecflow:ErrantScorer(gold_path, beta=0.5, reextract=False, annotator=None)
gecflow:GleuScorer(source_path, reference_paths)
gecflow:CoverageScorer(source_path, reference_paths, ignore_case_punctuation=False)
gecflow:DfScorer(source_path, reference_paths)
gecflow:paired_bootstrap(base, system, resamples=10000, seed=0, quantity='score')
gecflow:load_plugin(path)
gecflow.decoding.ensemble:combine(sources, outputs, min_votes)
"""
NAMES = {
    "gecflow": "GecflowError Setting Datastore.locate",
    "gecflow.datastore.index_options": "IndexOptions",
    "gecflow.decoding.method": "METHODS Method.read Method.propose Method.rescore Method.prefer Method.rerank "
    "Method.group_count Method.order Method.candidate_count",
    "gecflow.decoding.shortcuts": "EXACT_SEARCH NO_SHORTCUTS",
    "gecflow.decoding.step": "Candidates Floats Step",
    "gecflow.experiments": "KINDS System Table panels tested Kind.systems Kind.tables Kind.draw Kind.faults "
    "Kind.own_metrics Kind.analyse Kind.claims",
    "gecflow.metrics.scorer": "METRICS ReferenceScorer EditScorer NbestScorer",
    "gecflow.metrics.statistics": "save_statistics load_statistics",
    "gecflow.models.families.llama": "Llama.has_biases",
    "gecflow.models.family": "FAMILIES Family.architecture Family.convert Family.special_tokens",
    "gecflow.synthesis.corrupter": "corrupt iter_corruptions",
    "gecflow.synthesis.noise": "add_noise",
    "gecflow.synthesis.profile": "learn_profile save_profile load_profile",
    "gecflow.synthesis.tags": "ERRANT_TAGS",
    "gecflow.synthesis.targeted": "extract_targeted",
}
MODEL_FLAGS = "model revision prompt prefix device precision plugin"
SCORING_FLAGS = (
    "metric gold source refs retokenize json plugin ignore-case-punctuation beta reextract max-unchanged-words "
    "ignore-whitespace-casing"
)
FLAGS = {
    "annotate": "source refs",
    "build": f"{MODEL_FLAGS} pairs columns tokenize out exact-limit rerank on-disk",
    "combine": "source min-votes",
    "compare": f"{SCORING_FLAGS} resamples seed",
    "correct": f"{MODEL_FLAGS} tokenized reads explain json beam nbest length-penalty stop datastore lambda k "
    "temperature retrieval edit-weight lambda-by examples keep-bias vote spell search strength beta groups",
    "dashboard": "port",
    "doctor": "config",
    "dvc": "help",
    "init": "help",
    "reference": "plugin",
    "restore": "source system",
    "score": f"{SCORING_FLAGS} by",
    "stage": "config",
    "upgrade": "help",
}


@pytest.mark.parametrize(("name", "parameters"), re.findall(r"(.+?)\((.*)\)", CALLS))
def test_a_documented_call_still_fits(name, parameters):
    documented, current = parameters.split(", "), parameters_of(name)
    positional = documented[: [*documented, "*"].index("*")]
    assert current[: len(positional)] == positional and set(documented) - {"*"} <= set(current)
    assert [new for new in current if new not in documented and "=" not in new and not new.startswith("*")] == []


@pytest.mark.parametrize("module", NAMES)
def test_the_documented_names_are_where_they_were(module):
    for name in NAMES[module].split():
        pkgutil.resolve_name(f"{module}:{name}")


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_has_its_documented_flags(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert set(FLAGS[command].split()) <= set(re.findall(r"(?m)^  (?:-h, )?--([\w-]+)", capsys.readouterr().out))


def test_a_config_with_the_rarer_keys_is_planned():
    plan = Plan(Path(__file__).with_name("every_key.yaml"))
    assert plan.used_models() == ["copy"] and len(plan.study.experiments) == 13
