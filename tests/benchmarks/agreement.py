"""A published decoder-only model against transformers: `python -m tests.benchmarks.agreement`."""

from gecflow import Decoder, Setting, load_model
from tests.benchmarks import inputs
from tests.benchmarks.baselines import Transformers
from tests.models.test_model import stepwise
from tests.tiny import dense_pass

SENTENCES, FORCED, GREEDY = 200, 8, Setting(beam=1)


def main():
    model = load_model(inputs.DECODER_ONLY, prompt=inputs.PROMPT)
    usual, vocabulary = Transformers(inputs.DECODER_ONLY, model), model.vocabulary
    records = inputs.records("jfleg-dev")[-SENTENCES:]

    prompts = [vocabulary.encode_source(record.source) for record in records[:FORCED]]
    written = [vocabulary.start + vocabulary.encode_target(record.references[0])[:-1] for record in records[:FORCED]]
    ours = stepwise(model, prompts, written)
    theirs = [dense_pass(usual.network, *sides) for sides in zip(prompts, written, strict=True)]
    for place, name in enumerate(("logits", "keys")):
        gap = max(float((one[place] - other[place]).abs().max()) for one, other in zip(ours, theirs, strict=True))
        print(f"The largest difference of {name}, over {FORCED} sentences: {gap:.1e}", flush=True)

    sources = [record.source for record in records]
    vocabulary.chats, vocabulary.chat_slack = False, 0  # for the whole first line, which is what the baseline gives
    texts = [found[0].text for (found,) in Decoder(model).decode(sources, [GREEDY])]
    expected = usual.decode(sources, 32, GREEDY)
    print(f"The same greedy output: {sum(map(str.__eq__, texts, expected))} of {len(sources)}")


if __name__ == "__main__":
    main()
