from pathlib import Path

import pytest

from gecflow.errors import GecflowError
from gecflow.experiments import KINDS
from gecflow.results.systems import Findings
from gecflow.study.config.ensembles import voters_of
from gecflow.study.config.loading import load_study
from gecflow.study.plan.plan import Plan

ROOT = Path(__file__).parents[2]
DEMO = (ROOT / "config/config.yaml").read_text()
HUGE_GRID = str({key: list(range(1, 41)) for key in ("k", "temperature", "beam")})
PAPER = (ROOT / "config/paper.yaml").read_text()


@pytest.fixture(autouse=True)
def in_repository(monkeypatch):
    monkeypatch.chdir(ROOT)


def changed(tmp_path, old, new, config=DEMO):
    assert old in config
    (tmp_path / "study.yaml").write_text(config.replace(old, new, 1))
    return tmp_path / "study.yaml"


@pytest.mark.parametrize("path", sorted(set(ROOT.glob("config/*.yaml")) - {ROOT / "config/corpora.yaml"}), ids=str)
def test_each_shipped_study_loads_and_the_full_ones_have_the_papers_experiments(path):
    study = load_study(path)
    kinds = {experiment.kind for experiment in study.experiments.values()}
    if study.papers or study.name == "demo":
        assert kinds >= KINDS.keys() - {"models", "error-types", "lengths", "settings", "winners"}
    else:
        assert kinds & {"main", "precision-recall", "settings"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("datastores:\n  authentic", "datastroes:\n  authentic", "datastroes: unknown key; .* 'datastores'"),
        ("steps: 25", "stpes: 25", "models.pretrained.recipe.stpes: unknown key; .* 'steps'"),
        ("beam: 5,", "bean: 5,", "experiments.tune-local.decoding.bean: unknown key; .* 'beam'"),
        ("corpora: demo-train", "corpora: [{corpus: demo-train, sentence: [0, 9]}]", "0.sentence: .* 'sentences'"),
        ("corpus: demo-test", "corpus: demo-tset", "sets.test: unknown corpus 'demo-tset'; .* 'demo-test'"),
        ("models: finetuned", "models: finetune", "tune-knn.models: unknown model 'finetune'; .* 'finetuned'"),
        ("datastore: targeted", "datastore: targetted", "unknown datastore 'targetted'; .* 'targeted'"),
        ("  lambda:\n", "  lamda:\n", "experiments.lamda.kind: unknown kind 'lamda'; .* 'lambda'"),
        ("lambdas: [0.5]", "lambdas: [1.5]", "experiments.main.lambdas.0: .* less than or equal to 1, not 1.5"),
        ("lambdas: [0.5]", "lambdas: [0.5, 0.5]", "0.5 is listed twice"),
        ("{temperature: [1, 10, 100]}", "{lambda: [-1]}", "tune-knn.grid.lambda: .* greater than or equal to 0"),
        ("{temperature: [1, 10, 100]}", "{temp: [1]}", "unknown setting 'temp'; .* 'temperature'"),
        ("name: demo", "name: ../demo", "name: '../demo' is unsafe as a file name"),
        ("  synthetic-120: {", "  my store: {", "'my store' is unsafe as a file name"),
        ('"R:PREP", "R:VERB', '"R:PERP", "R:VERB', "'R:PERP' is not an ERRANT tag; .* 'R:PREP'"),
        ("    sets: dev", "    sets: test", "test is a test set, and settings are chosen only on"),
        (", dev: dev}", "}", "tuned_by: test needs `dev:`"),
        ("lambdas: [0.5]", "seeds: [7]", "experiments.main.seeds: .* has no seed 7, only 0"),
        ("steps: 25", "steps: 25, mixed_precision: true, lora: {int8_base: true}", "give only one of them"),
        ("copy_head: true", "copy_head: false", "local search needs a copy head"),
        ("continues: pretrained", "continues: finetuned", "are made from one another"),
        ("datastore: targeted", "datastore: authentic", "a targeted experiment takes a `per_tag` store"),
        ("threads: 2", "threads: 2\nthreads: 3", r"study.yaml:5: not valid YAML: the key 'threads' stands twice"),
        ("corpora: demo-train", "corpora: demo-text", "demo-text has no corrections"),
        ("{keep_bias:", "{keepbias:", "methods.keep-bias: unknown setting 'keepbias'; .* 'keep_bias'"),
        ("vote: [0.3,", "vote: [30,", "precision-recall.methods.vote: .* less than or equal to 1"),
        ("    datastore: authentic\n    methods:", "    methods:", "methods.edit-aware.retrieval: needs `datastore`"),
        ("tuned_by: precision-recall", "tuned_by: tune-knn", "must name a precision-recall experiment"),
        ("    lambdas: [0.5]", "    reuses: lamda", "main.reuses: unknown experiment 'lamda'; .* 'lambda'"),
        ("    lambdas: [0.5]", "    reuses: main", "experiments: main → main are made from one another"),
        ("    like: authentic\n", "", "needs `like`"),
        ("    datastores: authentic\n    grid:", "    grid:", "grid.temperature: needs `datastore`, and has no effect"),
        ("decoding: {search: local, beam", "decoding: {beam", "grid.strength: needs .*, and has no effect"),
        ("{temperature: [1, 10, 100]}", "{nbest: [1, 2]}", "grid.nbest: has no effect on m2"),
        ("{temperature: [1, 10, 100]}", HUGE_GRID, "has 64,000 points, .* set `max_grid_points: 64000`"),
        ("    lambdas: [0.5]", "    baseline: finetund", "main.baseline: unknown system 'finetund'; .* 'finetuned'"),
        ("    lambdas: [0.5]", "    systems: theirs", "main.systems: unknown output or ensemble 'theirs'"),
        ("continues: pretrained", "continues: pretrained\n    prompt: 'Fix:'", "a prompt must hold {source} once"),
        ("threads: 2", "plugins: absent.py", "absent.py: no such plug-in file"),
    ],
)
def test_a_mistake_is_named_with_its_key(tmp_path, old, new, message):
    with pytest.raises(GecflowError, match=message):
        load_study(changed(tmp_path, old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{download: pretlarge-sse}", "{download: pretlarge-see}", "unknown checkpoint .* 'pretlarge-sse'"),
        ("merges: 8000", "merge: 8000", "eb-gec-base.fairseq.merge: unknown key; .* 'merges'"),
        ("max-epoch: 1\n", "save_dir: here\n", "c4-pretrained.fairseq.options: save-dir cannot be set"),
        ("max-update: 10800, ", "", "give max-update or max-epoch"),
        ("arch: transformer\n", "arch: lstm\n", "c4-pretrained.fairseq.options: not supported: --arch lstm"),
        ("encoder-layers: 6", "encoder-normalize-before: true", "differing from --decoder-normalize-before"),
        ("continues: c4-pretrained", "continues: pretlarge-sse", "only a model that it trained in this study"),
        ("continues: copy-pretrained", "continues: eb-gec-base", "a `recipe` cannot train a fairseq model"),
        ("on_disk: true, ", "", "synthetic-2m.index: .* need `on_disk: true`"),
        ("on_disk: true", "ondisk: true", "index.ondisk: unknown key; .* 'on_disk'"),
    ],
)
def test_a_mistake_about_fairseq_or_a_store_on_disk_is_named(tmp_path, old, new, message):
    with pytest.raises(GecflowError, match=message):
        load_study(changed(tmp_path, old, new, PAPER))


@pytest.mark.parametrize("form", ["[{0}, {0}, {0}]", "{{<<: [{0}, {0}, {0}]}}", "{{? {0} : a, b: {0}, c: {0}}}"])
def test_nested_aliases_are_refused_before_they_are_expanded(tmp_path, form):
    levels = [f"l{level}: &l{level} " + form.format(f"*l{level - 1}") for level in range(1, 40)]
    (tmp_path / "study.yaml").write_text("\n".join(["l0: &l0 {a: b}", *levels, "name: *l39"]))
    with pytest.raises(GecflowError, match=r"study.yaml:\d+: .*aliases.* more than 1,000,000 characters"):
        load_study(tmp_path / "study.yaml")


@pytest.mark.parametrize(("text", "message"), [("&a [*a]", "aliases"), ("[" * 400, "nested too deeply")])
def test_a_value_without_end_is_refused(tmp_path, text, message):
    with pytest.raises(GecflowError, match=message):
        load_study(changed(tmp_path, "threads: 2", f"threads: {text}"))


def test_an_ordinary_alias_stands_for_its_value(tmp_path):
    assert load_study(changed(tmp_path, "threads: 2", "threads: &three 3\nseed: *three")).seed == 3


def test_a_file_saved_on_windows_and_a_rate_without_a_point_read_the_same(tmp_path):
    (tmp_path / "study.yaml").write_bytes(
        b"\xef\xbb\xbf" + DEMO.replace("7.0e-4", "7e-4").replace("\n", "\r\n").encode()
    )
    assert load_study(tmp_path / "study.yaml") == load_study(ROOT / "config/config.yaml")


def test_nested_stores_are_cut_into_the_same_shards(tmp_path):
    plan = Plan(changed(tmp_path, "threads: 2", "pairs_per_key_shard: 200"))
    assert plan.key_spans("synthetic-120") == ["0-120"]
    assert plan.key_spans("synthetic-480") == ["0-120", "120-200", "200-400", "400-480"]
    assert plan.key_spans("authentic") == ["0-end"]


def test_each_system_is_tested_against_the_right_baseline():
    experiments = load_study(ROOT / "config/config.yaml").experiments

    def baselines(name, model="finetuned"):
        return {one.name: (one.baseline_model, one.baseline) for one in experiments[name].systems(model, Findings())}

    assert baselines("targeted-mix")["authentic-targeted-lambda0.5"] == (None, "authentic-lambda0.5")
    assert baselines("finetune-vs-knn", "pretrained")["authentic-lambda0.5"] == ("finetuned", "plain")
    assert baselines("diversity")["local-n10"] == (None, "plain-n10")


def test_a_model_votes_with_all_its_seeds_though_the_first_experiment_has_only_one(tmp_path):
    (tmp_path / "study.yaml").write_text("""
        name: votes
        seeds: [0, 1, 2]
        sets: {test: {corpus: demo-test, metrics: m2}}
        datasets: {pairs: {corpora: demo-train}}
        models: {ours: {base: a, data: pairs, recipe: {steps: 1}}}
        ensembles: {vote: {of: ours, min_votes: 2}}
        experiments:
          first: {kind: main, models: ours, sets: test, seeds: 0}
          main: {models: ours, systems: vote, sets: test}
    """)
    voters = voters_of(load_study(tmp_path / "study.yaml"), "vote", "test")
    assert [voter.text.parents[1].name for voter in voters] == ["ours", "ours@seed1", "ours@seed2"]


def test_the_best_new_method_is_never_the_papers_own():
    experiment = load_study(ROOT / "config/config.yaml").experiments["new-methods"]
    ranked = {"knn": {"datastore": "authentic", "lambda": 0.1}, "voting": {"vote": 0.3}, "bias": {"keep_bias": 1}}
    systems = {one.name: one for one in experiment.systems("finetuned", Findings(tuned=ranked))}
    assert (systems["best-on-dev"].setting.vote, systems["best-on-dev"].baseline) == (0.3, "authentic-lambda0.5")
    only_knn = experiment.systems("finetuned", Findings(tuned={"knn": ranked["knn"]}))
    assert [one.name for one in only_knn] == ["plain", "authentic-lambda0.5", "knn-tuned"]


def test_one_block_of_a_corpus_may_stand_for_a_list(tmp_path):
    block = "{corpus: demo-train, sentences: [0, 9]}"
    alone, listed = (load_study(changed(tmp_path, "demo-train", text)) for text in (block, f"[{block}]"))
    assert alone == listed and alone.datasets["authentic"].corpora[0].sentences == (0, 9)
