"""The usual ways to decode, each with sentences sorted by length and a batch size to tune."""

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, GenerationConfig, LogitsProcessor

from gecflow.batching import chunks
from gecflow.models.loading.backbone import merged_backbone
from gecflow.models.loading.checkpoint import Checkpoint


def in_sorted_batches(items, size, run, key=len):
    order = sorted(range(len(items)), key=lambda index: key(items[index]))
    results = [result for batch in chunks(order, size) for result in run([items[index] for index in batch])]
    return [result for _, result in sorted(zip(order, results, strict=True), key=lambda pair: pair[0])]


def length_limit(subwords):
    return int(1.5 * subwords) + 11


def texts_of(tokenizer, rows):
    """Still tokenised. By default T5's tokenizer would join punctuation to its word."""
    texts = tokenizer.batch_decode(rows, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    return [" ".join(text.split()) for text in texts]


class KnnProcessor(LogitsProcessor):
    def __init__(self, baseline, store, setting):
        self.baseline, self.store, self.setting = baseline, store, setting

    def __call__(self, input_ids, scores):
        found = self.store.search(self.baseline.keys[:, -1], self.setting.k)
        weights = torch.from_numpy(-found.distances / self.setting.temperature).softmax(-1).to(scores.device)
        values = torch.from_numpy(found.values).clamp(min=0).to(scores.device)
        share = self.setting.lambda_
        return scores.exp().mul_(1 - share).scatter_add_(1, values, share * weights).log_()


class Transformers:
    """For BART or T5. `ours` is the same model in gecflow, which gives its prompt, first tokens and device."""

    def __init__(self, folder, ours):
        self.tokenizer, self.vocabulary = AutoTokenizer.from_pretrained(folder), ours.vocabulary
        network = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=ours.network.dtype)
        self.network, decoder = network.to(ours.network.device).eval(), network.get_decoder()
        is_bart = hasattr(decoder, "layers")
        feed_forward = decoder.layers[-1].fc1 if is_bart else decoder.block[-1].layer[-1].DenseReluDense
        feed_forward.register_forward_pre_hook(self._keep_keys)

    def _keep_keys(self, _, inputs):
        self.keys = inputs[0]

    def _padded(self, rows):
        return self.tokenizer.pad({"input_ids": rows}, return_tensors="pt").to(self.network.device)

    def _encode(self, sources):
        return self._padded(list(map(self.vocabulary.encode_source, sources)))

    def _subwords(self, text):
        return len(self.tokenizer.tokenize(text))

    @torch.inference_mode()
    def decode(self, sources, batch_size, setting, store=None):
        def run(batch):
            inputs = self._encode(batch)
            outputs = self.network.generate(
                **inputs,
                decoder_input_ids=torch.tensor([self.vocabulary.start] * len(batch), device=self.network.device),
                generation_config=GenerationConfig(
                    num_beams=setting.beam, max_new_tokens=length_limit(max(map(self._subwords, batch)))
                ),
                logits_processor=[KnnProcessor(self, store, setting)] if setting.datastore else [],
            )
            return texts_of(self.tokenizer, outputs)

        return in_sorted_batches(sources, batch_size, run, self._subwords)


class TransformersAfterPrompt:
    """For a decoder-only model or an adapter of one. It stops where gecflow does, at an end token or a line break."""

    def __init__(self, folder, ours):
        self.vocabulary, self.network = ours.vocabulary, merged_backbone(Checkpoint(folder), ours.network.dtype).eval()
        self.network.to(ours.network.device).get_decoder().layers[-1].mlp.register_forward_pre_hook(self._keep_keys)
        self.ends = [token for tokens in self.vocabulary._line_breaks for token in tokens.tolist()]

    _keep_keys = Transformers._keep_keys

    @torch.inference_mode()
    def decode(self, sources, batch_size, setting, store=None):
        vocabulary = self.vocabulary

        def run(batch):
            prompts = [torch.tensor(vocabulary.encode_source(source), device=self.network.device) for source in batch]
            padding = {"batch_first": True, "padding_side": "left"}
            tokens = pad_sequence(prompts, padding_value=vocabulary.pad, **padding)
            limits = [length_limit(len(vocabulary.encode_target(source)) - 1) for source in batch]
            outputs = self.network.generate(
                input_ids=tokens,
                attention_mask=pad_sequence(list(map(torch.ones_like, prompts)), **padding),
                generation_config=GenerationConfig(
                    num_beams=setting.beam,
                    min_new_tokens=1,
                    max_new_tokens=max(limits),
                    eos_token_id=self.ends,
                    pad_token_id=vocabulary.pad,
                ),
                logits_processor=[KnnProcessor(self, store, setting)] if setting.datastore else [],
            )
            written = outputs[:, tokens.shape[1] :].tolist()
            return [vocabulary.decode(row[: limit - 1]) for row, limit in zip(written, limits, strict=True)]

        return in_sorted_batches(sources, batch_size, run)


class CTranslate2:
    def __init__(self, folder, ours, scratch, compute_type):
        import ctranslate2

        if not scratch.exists():
            ctranslate2.converters.TransformersConverter(str(folder)).convert(str(scratch))
        self.tokenizer, self.vocabulary = AutoTokenizer.from_pretrained(folder), ours.vocabulary
        self.translator = ctranslate2.Translator(
            str(scratch), ours.network.device.type, compute_type=compute_type, intra_threads=torch.get_num_threads()
        )

    def decode(self, sources, setting, batch_size):
        names = self.tokenizer.convert_ids_to_tokens
        opening = names(self.vocabulary.start[1:])  # CTranslate2 supplies the very first token itself

        def run(batch):
            results = self.translator.translate_batch(
                batch,
                target_prefix=[opening] * len(batch) if opening else None,
                beam_size=setting.beam,
                max_decoding_length=length_limit(max(map(len, batch))),
            )
            numbers = [self.tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
            return texts_of(self.tokenizer, numbers)

        return in_sorted_batches([names(self.vocabulary.encode_source(source)) for source in sources], batch_size, run)
