"""For each config key, a change to every_key.yaml and a job that must then run again.

A key that is added to a study needs a line here.
"""

from typing import NamedTuple


class Change(NamedTuple):
    place: str  # the keys that lead to the value, with dots between them
    value: object
    reruns: str | None  # the start of a job's name, or None if no result depends on the key
    given: dict = {}  # what the study needs besides, by place, for the key to have an effect  # noqa: RUF012


def each(section, place, reruns, given=None, **values):
    return {f"{section}.{key}": Change(f"{place}{key}", value, reruns, given or {}) for key, value in values.items()}


def of_kind(section, kind, keys, reruns="decode", given=None, **values):
    """Changes to an experiment that only they need."""
    given = {"experiments.extra": {"kind": kind, "models": "tiny", "sets": "dev", **keys}} | (given or {})
    return each(section, "experiments.extra.", f"{reruns}/extra", given, **values)


TRAIN, DECODE = "train/tiny", "decode/main"
SCRATCH = {"models.tiny": {"scratch": {}, "data": "authentic", "recipe": {"steps": 1}}}
FAIRSEQ = {"models.tiny": {"data": "authentic", "fairseq": {"options": {"arch": "transformer", "max-update": 1}}}}
ON_DISK = {"datastores.synthetic.index": {"on_disk": True}}
HIDDEN = {"sets.hidden": {"corpus": "hidden", "dev": "dev"}, "experiments.main.sets": ["test", "hidden"]}
HIDDEN |= {"outputs.theirs.hidden": "theirs.txt"}
SECOND_DEV = {"sets.again": {"corpus": "more", "role": "dev"}, "experiments.tune.sets": ["dev", "again"]}
FETCHED = {"corpora.learners.files": [{"path": "pairs.csv", "url": "http://127.0.0.1/a.zip", "sha256": "0" * 64}]}
ARCHIVED = {"corpora.learners.files": [FETCHED["corpora.learners.files"][0] | {"archive_member": "a.csv"}]}
SERVED = {"experiments.beam-width.models": "tiny", "models.given.server": {"url": "http://127.0.0.1/v1"}}
FITTING = {"experiments.main.decoding.fit_on": "authentic"}
PRUNED = {"datastores.synthetic": {"prunes": "authentic", "pruning": {}}}
STORE = {"datastore": "authentic"}
GRIDS = {"methods": {"knn": {"k": [1, 2]}}, **STORE}
TUNED = {
    "experiments.one": {"kind": "precision-recall", "models": "tiny", "sets": "dev", "methods": {"a": {"vote": 1}}}
}
TUNED |= {"experiments.two": TUNED["experiments.one"]}

CHANGES = {
    **each("Materials", "", "overview", about="A study.", caveats=["It is small."], papers=True),
    **each("Materials", "", "table/main", labels={"tiny": "Tiny"}),
    **each("Materials", "", TRAIN, seed=1, seeds=[0, 1]),
    **each("Materials", "", "keys/tiny", precision="bfloat16", pairs_per_key_shard=4),
    **each("Materials", "", "score/main/theirs", retokenize="theirs", unwrap="theirs", as_is="theirs"),
    **each("Materials", "", "score/main/tiny", portable=True),
    **each("Materials", "", "compare", resamples=30),
    # Another device or number of threads changes rounding alone, as another machine does.
    **each("Materials", "", None, threads=2, device="cuda", max_grid_points=5),
    **each("Part", "sets.test.", "set/test", sentences=[0, 2], corpus="more"),
    **each("EvaluationSet", "sets.test.", "set/test", more_references=None),
    **each("EvaluationSet", "sets.test.", "score/main", role="dev", metrics=["exact-match", "gleu", "df"],
           given={"experiments.tune.sets": "dev", "experiments.main.tuned_by": None}),
    **each("EvaluationSet", "sets.test.", DECODE, shards=2),
    **each("EvaluationSet", "sets.test.", DECODE, SECOND_DEV, dev="again"),
    **each("EvaluationSet", "sets.hidden.", "compare/main", HIDDEN, scores={"tiny": {"plain": 1}}),
    **each("Corpus", "corpora.test.", "set/test", files=["test.ref", "test.src"], tokenized=False),
    **each("Corpus", "corpora.test.", "set/test", merge_repeats=True, headers="#.*"),
    **each("Corpus", "corpora.test.", DECODE, language="de", tokens="characters"),
    **each("Corpus", "corpora.hidden.", "set/hidden", HIDDEN | {"corpora.hidden.files": ["dev.m2"]}, format="m2"),
    **each("Corpus", "corpora.dev.", "set/dev", annotators=1),
    **each("Corpus", "corpora.dev.", "score/models", reextract=True),
    **each("Corpus", "corpora.learners.", "dataset/authentic", columns=["target", "source"]),
    **each("Corpus", "corpora.learners.", "overview", description="Essays.", terms="Free.", citation="None.", size=4),
    **each("Corpus", "corpora.learners.", "page", shareable=True),
    **each("Corpus", "corpora.learners.", "dataset/authentic", no_change="No errors"),
    **each("Corpus", "corpora.learners.", "download", ask_at="Ask its owner."),
    **each("CorpusFile", "corpora.learners.files.0.", "download", FETCHED, path="other.csv", sha256="1" * 64),
    # A checksum says what the file is, wherever it comes from, so only the pages are written again.
    **each("CorpusFile", "corpora.learners.files.0.", "overview", ARCHIVED, url="http://127.0.0.1/b.zip"),
    **each("CorpusFile", "corpora.learners.files.0.", "overview", ARCHIVED, archive_member="b.csv",
           archive_sha256="1" * 64),
    **each("CorpusFile", "corpora.test.files.0.", "download",
           {"corpora.test.files": [{"path": "demo/dev.src"}, "test.ref"]},
           packaged=True),
    **each("Dataset", "datasets.authentic.", "dataset/authentic", corpora="demo-train", references="all", pairs=3),
    **each("Dataset", "datasets.authentic.", "dataset/authentic", make="denoise", synthetic=True),
    **each("Dataset", "datasets.synthetic.", "dataset/synthetic", {"datasets.b": {"corpora": "demo-train"}}, like="b"),
    **each("Dataset", "datasets.synthetic.", "dataset/synthetic", tags="M:DET"),
    **each("ModelSpec", "models.tiny.", TRAIN, base="other base", data="synthetic", seeds=[0, 1], prompt="a {source}"),
    **each("ModelSpec", "models.given.", "decode/models", prefix="fix: ", reads="prose", writes="prose"),
    **each("ModelSpec", "models.given.", "decode/models", adapter_base="other base"),
    **each("ModelSpec", "models.given.", "decode/models", {"models.given.base": "owner/model"}, revision="abc"),
    **each("ModelSpec", "models.given.", "decode/models", {"models.given": {"download": "pretlarge-sse"}},
           download="pretlarge-sse-pretrained"),
    **each("ModelSpec", "models.tiny.", TRAIN, continues="other",
           given={"models.other": {"base": "other base"}, "models.tiny.base": None, "models.tiny.continues": "given"}),
    **each("Server", "models.given.server.", "decode/models", SERVED, url="http://127.0.0.1/v2", options={"top_k": 1}),
    **each("Server", "models.given.server.", "overview", SERVED, key_variable="KEY", parallel=1, retries=0),
    **each("Recipe", "models.tiny.recipe.", TRAIN, steps=4, batch_size=2, gradient_accumulation=2, learning_rate=0.1,
           gradient_checkpointing=True, warmup_share=0.5, dropout=0.1, freeze_embeddings=False, mixed_precision=True,
           unchanged_share=0.5, max_words=5, edit_weight=2, copy_head=False, copy_head_learning_rate=0.1,
           gate_loss_weight=1, held_gate=0.9),
    **each("Lora", "models.tiny.recipe.lora.", TRAIN, {"models.tiny.recipe.lora": {}}, int8_base=True),
    **each("Lora", "models.tiny.recipe.lora.", TRAIN, {"models.tiny.recipe.lora": {}}, rank=2, alpha=3, dropout=0.1,
           targets=["q"]),
    **each("Scratch", "models.tiny.scratch.", TRAIN, SCRATCH, layers=1, decoder_layers=1, width=16, feed_forward=16,
           heads=2, vocabulary=300),
    **each("FairseqRecipe", "models.tiny.fairseq.", "fairseq-train", FAIRSEQ, merges=10, joined_dictionary=False,
           options={"arch": "transformer", "max-update": 2}),
    **each("DatastoreSpec", "datastores.synthetic.", "datastore/tiny/synthetic", data="authentic", pairs=4),
    **each("DatastoreSpec", "datastores.targeted.", "extract-targeted", per_tag=2, tags="R:VERB:SVA"),
    **each("DatastoreSpec", "datastores.joined.", "datastore/tiny/joined", join=["targeted", "authentic"]),
    **each("DatastoreSpec", "datastores.synthetic.", "datastore/tiny/synthetic", PRUNED, prunes="joined"),
    **each("Pruning", "datastores.synthetic.pruning.", "datastore/tiny/synthetic", PRUNED, by="merging", neighbours=1,
           keep=0.5),
    **each("IndexOptions", "datastores.synthetic.index.", "datastore/tiny/synthetic", exact_limit=0, lists=2,
           subspaces=2, opq=False, nprobe=1, rerank=20, on_disk=True),
    **each("IndexOptions", "datastores.synthetic.index.", "train-index", ON_DISK, training_shards=1, keep_keys=False),
    **each("Ensemble", "ensembles.vote.", "score/models/vote", of="theirs", min_votes=2),
    **each("Kind", "experiments.models.", "compare/models", models=["given", "tiny"], systems="theirs",
           baseline="vote"),
    **each("Kind", "experiments.models.", "table/models", kind="main", caption="Ours"),
    **each("Kind", "experiments.targeted-mix.", "decode/targeted-mix",
           {"seeds": [0, 1], "experiments.targeted-mix.seeds": [0]}, seeds=[0, 1]),
    **each("Kind", "experiments.beam-width.", "decode/beam-width", sets=["dev", "test"], reuses="models"),
    **each("Setting", "experiments.main.decoding.", DECODE, beam=2, nbest=2, length_penalty=2, stop="fairseq", k=2,
           temperature=1, retrieval="action", edit_weight=2, lambda_by="distance", examples="search", search="global",
           strength=1, beta=0.5, groups=5, keep_bias=1, skip_from=0.9, spell=True, vote=0.5, new_word_penalty=1),
    **each("Setting", "experiments.main.decoding.", DECODE, mbr=True, seed=1, sample_temperature=0.5, top_p=0.5,
           shots=1, examples_by="random", example_seed=1),
    **each("Setting", "experiments.main.decoding.", DECODE, {"models.tiny.prompt": "{examples} a {source}"},
           example_pairs="authentic"),
    **each("Setting", "experiments.main.decoding.", "fit/tiny", FITTING, adaptive=True, rescoring=True,
           rescoring_control=True),
    **each("Setting", "experiments.main.decoding.", "fit/tiny", FITTING | {"experiments.main.decoding.adaptive": True},
           fit_on="synthetic"),
    **of_kind("Setting", "finetune-vs-knn", {"models": ["tiny", "given"], **STORE}, **{"decoding.lambda": 0.1}),
    **each("KindWithStores", "experiments.main.", DECODE, datastores="authentic"),
    **each("Main", "experiments.main.", DECODE, lambdas=[0.1], tuned_by=None),
    **each("Tune", "experiments.tune.", DECODE, grid={"lambda": [0.9, 0.2]}, metric="gleu"),
    **each("BeamWidth", "experiments.beam-width.", "decode/beam-width", widths=[2, 1]),
    **of_kind("Lengths", "lengths", {}, "table", up_to=[5]),
    **of_kind("Lambda", "lambda", {"datastores": "authentic"}, lambdas=[0.3]),
    **of_kind("Targeted", "targeted", {"datastore": "targeted"}, datastore="other",
              given={"datastores.other": {"data": "authentic", "per_tag": 2}}),
    **of_kind("FinetuneVsKnn", "finetune-vs-knn", {"models": ["tiny", "given"], **STORE}, models=["given", "tiny"],
              datastore="joined"),
    **of_kind("ExampleMatch", "example-match", {"datastores": "authentic"}, methods={"knn": {"k": 1}}),
    **of_kind("Diversity", "diversity", {}, sizes=2, global_strength=0.1, samples=True, datastore="joined"),
    **of_kind("Diversity", "diversity", STORE, tuned_by="tune"),
    **of_kind("PrecisionRecall", "precision-recall", GRIDS, methods={"knn": {"k": [2, 1]}}, datastore="joined"),
    **of_kind("NewMethods", "new-methods", {"tuned_by": "one"}, given=TUNED, tuned_by="two", datastore="joined"),
    **of_kind("Winners", "winners", {"tuned_by": "one", "among": {"a": "a"}}, given=TUNED, tuned_by="two",
              among={"b": "a"}),
}  # fmt: skip
CHANGES["Setting.lambda"] = CHANGES.pop("Setting.decoding.lambda")

DECIDED_OTHERWISE = {
    "Materials.name": "another name is another folder",
    "Materials.plugins": "the files that it names are changed as input files",
    "Materials.outputs": "likewise",
    "Setting.datastore": "refused in a study, where experiments name their stores",
}
