"""The system that is scored is the system that is named: tuned settings, seeds, ensembles, prose, and plug-ins."""

import json
import logging
import lzma
import shutil
from pathlib import Path
from statistics import fmean, stdev

import pytest

from gecflow import __version__
from gecflow.cli.main import main
from gecflow.decoding.decoder import Decoder
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.errors import GecflowError
from gecflow.study.plan import artifact_jobs, code
from gecflow.study.plan.plan import Plan
from tests.workflow.jobs import CONFIG, due, jobs_run, run_study
from tests.workflow.studies import EXAMPLES, make_study, read_table

SOURCES = ["He do n't go to school , does he ?", "She has two cat .", "They is late ."]
REFERENCES = ["He does n't go to school , does he ?", "She has two cats .", "They are late ."]
OPENING = """
name: study
threads: 1
resamples: 200
corpora:
  mine: {format: parallel, files: [test.src, test.ref]}
sets:
  dev: {corpus: demo-dev, sentences: [0, 4], role: dev, metrics: gleu}
  test: {corpus: mine, metrics: gleu, dev: dev}
datasets:
  pairs: {corpora: demo-train, pairs: 30}
datastores:
  store: {data: pairs}
"""
GIVEN = "models: {tiny: {base: tiny base}}\n"
TRAINED = """models: {tiny: {base: tiny base, data: pairs, recipe: {steps: 1}}}
experiments: {main: {models: tiny, sets: test}}"""


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = make_study(tmp_path_factory.mktemp("systems") / "study", OPENING)
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
    (folder / "test.src").write_text("\n".join(SOURCES))
    (folder / "test.ref").write_text("\n".join(REFERENCES))
    return folder


@pytest.fixture(autouse=True)
def folder(template, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "study"))


def run(rest, opening=OPENING):
    CONFIG.write_text(opening + rest)
    return run_study(leave_out=("page", "track", "figure", "quote"))


def settings(plan, experiment, set_name="test"):
    record = json.loads(plan.layout.record("decoded", experiment, "tiny", set_name).read_text())
    return {name: system["setting"] for name, system in record["systems"].items()}


def output(plan, experiment, model, system="plain"):
    return (plan.layout.outputs(experiment, model, "test") / f"{system}.txt").read_text().splitlines()


def test_a_tuned_system_keeps_all_that_it_won_with_and_takes_its_own_experiments_keys():
    plan = run(
        GIVEN
        + """experiments:
  tune: {models: tiny, sets: dev, datastores: store, decoding: {k: 3, beam: 2}, grid: {temperature: [1, 2]}}
  main: {models: tiny, sets: test, datastores: store, tuned_by: tune, decoding: {beam: 3}}
  precision-recall: {models: tiny, sets: dev, decoding: {length_penalty: 2}, methods: {bias: {keep_bias: [1, 2]}}}
  new-methods: {models: tiny, sets: test, tuned_by: precision-recall, decoding: {beam: 3}}
"""
    )
    tuned, bias = settings(plan, "main")["store-tuned"], settings(plan, "new-methods")["bias-tuned"]
    assert (tuned["k"], tuned["beam"], tuned["temperature"] < 3) == (3, 3, True)
    assert (bias["length_penalty"], bias["beam"], bias["keep_bias"] > 0) == (2, 3, True)


def test_local_and_global_search_have_a_strength_each():
    experiment = "{models: tiny, sets: test, sizes: 3, decoding: {strength: 4}, global_strength: 0.2}"
    CONFIG.write_text(f"{OPENING}{GIVEN.replace('tiny base', '.')}experiments: {{diversity: {experiment}}}")
    strengths = {one.name: one.setting.strength for one in Plan(CONFIG).study.foreseen_systems("diversity", "tiny")}
    assert (strengths["local-n3"], strengths["global-n3"]) == (4, 0.2)


def test_a_grid_decoded_in_two_runs_is_the_grid_decoded_in_one():
    experiment = GIVEN + "experiments: {main: {models: tiny, sets: test, datastores: store, lambdas: [0.5, 0.9]}}"
    run(experiment.replace(", 0.9", ""))
    plan = run(experiment)
    systems = settings(plan, "main")
    extended = {name: output(plan, "main", "tiny", name) for name in systems}
    shutil.rmtree("results")
    run(experiment)
    assert extended == {name: output(plan, "main", "tiny", name) for name in systems}
    assert len(set(map(tuple, extended.values()))) > 1


def test_a_model_of_prose_reads_prose_and_is_scored_on_the_sets_tokens(monkeypatch):
    prose = {
        "He don't go to school, does he?": "He doesn't go to school, does he?",
        "She has two cat.": "She has two cats.",
        "They is late.": "They are late.",
    }
    monkeypatch.setattr(Decoder, "decode", lambda _, sources, __: [[[Hypothesis(prose[one], 0.0)]] for one in sources])
    plan = run("models: {tiny: {base: tiny base, reads: prose}}\nexperiments: {main: {models: tiny, sets: test}}")
    assert output(plan, "main", "tiny") == REFERENCES


def test_each_seed_is_trained_and_decoded_and_the_table_has_their_mean_and_their_vote(capsys):
    study = """models:
  tiny: {base: tiny base, data: pairs, recipe: {steps: 40, learning_rate: 0.01, freeze_embeddings: false}}
experiments: {main: {models: tiny, sets: [dev, test]}}"""
    opening = OPENING.replace("role: dev, metrics: gleu", "role: dev, metrics: green")  # GLEU would be 0 for each
    (alone, _) = run(study, opening).study.results("main").scores
    shutil.rmtree("results")
    plan = run(
        "seeds: [0, 1, 2]\nensembles: {all: {of: tiny, min_votes: 2}}\n" + study[:-2] + ", systems: all}}", opening
    )
    mean = plan.study.results("main").scores[0]
    assert mean.by_seed[0] == alone.summary["score"] and len(set(mean.by_seed)) == 3
    row = read_table(Path(), "study", "main")[0]
    assert [float(row["Score"]), float(row["SD"])] == pytest.approx(
        [fmean(mean.by_seed), stdev(mean.by_seed)], abs=1e-5
    )
    files = [plan.layout.outputs("main", name, "test") / "plain.txt" for name in ("tiny", "tiny@seed1", "tiny@seed2")]
    capsys.readouterr()
    assert main(["combine", "--source", "test.src", "--min-votes", "2", *map(str, files)]) == 0
    assert output(plan, "main", "all") == capsys.readouterr().out.splitlines()


def test_the_three_example_plug_ins_serve_one_study(capsys):
    plan = run(
        GIVEN
        + """plugins: [exact_match.py, new_word_penalty.py, beam_width.py]
outputs: {theirs: {test: test.ref}}
experiments:
  tune: {models: tiny, sets: dev, grid: {new_word_penalty: [0.001, 100]}}
  main: {models: tiny, sets: test, tuned_by: tune, systems: theirs}
  beam-width: {models: tiny, sets: test, widths: [1, 3]}
""",
        OPENING.replace("mine, metrics: gleu", "mine, metrics: exact-match").replace("gleu", "df"),
    )
    low, high = (result.summary["score"] for result in plan.study.results("tune").scores[1:])
    assert low != high and settings(plan, "main")["tuned"]["new_word_penalty"] == (100 if high > low else 0.001)
    row = read_table(Path(), "study", "main")[-1]
    assert (row["Model"], row["Metric"], row["Score"], row["Δ"]) == ("theirs", "Exact match", "100.0", "100.0")
    assert "| Model | Set | beam 1 | beam 3 |" in Path("results/study/tables/beam-width.md").read_text()
    table = Path("results/study/tables/main.md").read_text()
    assert "| tiny, new\\_word\\_penalty tuned on dev |" in table and "kNN" not in table


def test_a_fault_in_a_plug_in_names_its_file_and_line(capsys):
    plugin = Path("beam_width.py")
    lines = plugin.read_text().replace("for width in self.widths", "for width in self.wdths").splitlines()
    plugin.write_text("\n".join(lines))
    line = next(number for number, text in enumerate(lines, 1) if "wdths" in text)
    with pytest.raises(GecflowError, match=f"^beam_width.py:{line}: AttributeError"):
        CONFIG.write_text(
            OPENING + GIVEN + "plugins: beam_width.py\nexperiments: {beam-width: {models: tiny, sets: dev}}"
        )
        Plan(CONFIG)


def test_a_new_version_of_a_library_outdates_the_jobs_that_use_it_until_it_is_accepted(monkeypatch):
    plan = run(TRAINED)
    version = code._version
    monkeypatch.setattr(code, "_version", lambda name: "99" if name == "torch" else version(name))
    reasons = due()
    assert reasons["train/tiny"] == "changed: the version of torch" and "set/test" not in reasons
    assert "earlier code" not in plan.layout.summary.read_text()
    assert main(["upgrade"]) == 0
    assert {job.split("/")[0] for job in jobs_run()} == {"score", "compare", "table", "overview"}
    assert f"earlier code ran: gecflow {__version__} (train, decode)" in plan.layout.summary.read_text()


def test_a_new_revision_on_hugging_face_outdates_what_the_old_one_decoded(monkeypatch):
    for commit in ("old", "new"):
        shutil.copytree("tiny base", commit)
    cached = {"owner/model": Path("old")}
    monkeypatch.setattr(artifact_jobs, "cached_folder", lambda name, revision: cached[name])
    monkeypatch.setattr(Plan, "model_source", lambda plan, name: "old")
    run("models: {hub: {base: owner/model}}\nexperiments: {main: {models: hub, sets: test}}")
    for folder, reason in ((None, None), (Path("new"), "changed: the base model")):
        cached["owner/model"] = folder
        assert due().get("decode/main/hub/test/0") == reason


def test_weights_that_someone_put_in_a_trained_models_place_are_kept():
    weights = run(TRAINED).layout.model("tiny") / "model.safetensors"
    trained = weights.read_bytes()
    weights.write_bytes(b"the only copy")
    assert {job.split("/")[0] for job in jobs_run()} <= {"train", "overview"}
    assert weights.read_bytes() == trained
    assert [path.read_bytes() for path in Path("set-aside").rglob("*.safetensors")] == [b"the only copy"]


def test_a_model_that_leaves_the_study_is_set_aside_and_comes_back_without_training():
    plan = run(TRAINED)
    run("outputs: {theirs: {test: test.ref}}\nexperiments: {main: {systems: theirs, sets: test}}")
    assert not [path for path in plan.layout.root.rglob("*") if "tiny" in path.name]
    CONFIG.write_text(OPENING + TRAINED)
    assert {job.split("/")[0] for job in jobs_run()} == {"download", "set", "score", "compare", "table", "overview"}


def test_weights_that_were_set_aside_are_kept_when_others_have_taken_their_place():
    weights = run(TRAINED).layout.model("tiny") / "model.safetensors"
    shutil.copytree("results", "saved")
    run("outputs: {theirs: {test: test.ref}}\nexperiments: {main: {systems: theirs, sets: test}}")
    (aside,) = Path("set-aside").rglob(weights.name)
    aside.write_bytes(b"the only copy")
    shutil.copytree("saved", "results", dirs_exist_ok=True)
    run("outputs: {theirs: {test: test.ref}}\nexperiments: {main: {systems: theirs, sets: test}}")
    run(TRAINED)
    assert [path.read_bytes() for path in Path("set-aside").rglob(weights.name)] == [b"the only copy"]


def test_an_edited_config_of_a_local_model_gives_new_keys_and_a_new_lambda_is_decoded_alone(caplog):
    study = GIVEN + "experiments: {main: {models: tiny, sets: test, datastores: store, lambdas: [0.5]}}"
    keys = run(study).layout.keys("tiny", "pairs", "0-end") / "keys.f16"
    before, config = keys.read_bytes(), Path("tiny base/config.json")
    caplog.set_level(logging.INFO, "gecflow")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"layer_norm_epsilon": 0.5}))
    run(study)
    assert keys.read_bytes() != before and "decoding 2 of 2 settings" in caplog.text
    run(study.replace("[0.5]", "[0.5, 0.9]"))
    assert "decoding 1 of 3 settings" in caplog.text


def test_a_new_set_that_drops_no_pair_trains_and_decodes_nothing_again():
    run(TRAINED)
    CONFIG.write_text((OPENING + TRAINED).replace("\nsets:\n", "\nsets:\n  added: {corpus: mine, metrics: gleu}\n"))
    assert due()["train/tiny"] == "only if dataset/pairs gives another result"
    assert jobs_run() == {"set/added", "dataset/pairs", "overview"}


def test_a_pair_that_holds_a_test_sentence_beside_another_is_dropped():
    Path("pairs.tsv").write_text(
        "I is here .\tI am here .\nIt rain . She has two cat .\tIt rains . She has two cats .\n"
    )
    opening = OPENING.replace("corpora: demo-train", "corpora: own").replace(
        "corpora:\n", "corpora:\n  own: {format: pairs, files: [pairs.tsv]}\n"
    )
    plan = run(TRAINED, opening)
    assert plan.layout.pairs("pairs").read_text() == "I is here .\tI am here .\n"
    assert read_table(Path(), "study", "data-use")[0]["Dropped"] == "1"


@pytest.mark.parametrize("reads", ["tokens", "prose"])
def test_correct_with_tokenized_text_gives_a_studys_output(reads, capsys):
    recipe = "{steps: 30, learning_rate: 0.01}"
    model = f"models: {{tiny: {{base: tiny base, data: pairs, reads: {reads}, recipe: {recipe}}}}}"
    plan = run(model + "\nexperiments: {main: {models: tiny, sets: dev, datastores: store, lambdas: [0.6]}}")
    store = ["--datastore", str(plan.layout.datastore("tiny", "store")), "--lambda", "0.6"]
    for system, flags in (("plain", []), ("store-lambda0.6", store)):
        capsys.readouterr()
        command = ["correct", str(plan.layout.source("dev")), "--tokenized", "--reads", reads]
        assert main([*command, "--model", str(plan.layout.model("tiny")), *flags]) == 0
        assert capsys.readouterr().out == (plan.layout.outputs("main", "tiny", "dev") / f"{system}.txt").read_text()


def test_no_absolute_path_of_the_config_reaches_git(tmp_path):
    outside = tmp_path / "private place"
    shutil.copytree("tiny base", outside / "base")
    (outside / "out.txt").write_text("\n".join([SOURCES[0].replace(" ?", "?"), *SOURCES[1:]]))
    shutil.copy("exact_match.py", outside)
    for name in ("test.src", "test.ref"):
        shutil.copy(name, outside)
    study = f"""plugins: {outside}/exact_match.py
portable: true
models: {{tiny: {{base: {outside}/base, data: pairs, recipe: {{steps: 1, lora: {{}}}}}}}}
outputs: {{theirs: {{test: {outside}/out.txt}}}}
experiments: {{main: {{models: tiny, sets: test, systems: theirs}}}}"""
    opening = OPENING.replace("[test.src, test.ref]", f"[{outside}/test.src, {outside}/test.ref]")
    layout = run(study, opening.replace("mine, metrics: gleu", "mine, metrics: [exact-match, gleu]")).layout
    assert "out.txt" in layout.summary.read_text()
    for path in filter(layout.is_in_git, filter(Path.is_file, layout.root.rglob("*"))):
        text = (lzma.decompress if path.suffix == ".xz" else bytes)(path.read_bytes()).decode(errors="replace")
        assert "private place" not in text and str(tmp_path) not in text, path
