"""The usual ways to decode, each with sentences sorted by length and a batch size to tune."""

from functools import partial

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, GenerationConfig, LogitsProcessor

from gecflow.batching import chunks
from gecflow.models.loading.backbone import merged_backbone
from gecflow.models.loading.checkpoint import Checkpoint
from gecflow.models.subwords.stand_ins import restore_words


def in_sorted_batches(items, size, run, key=len):
    order = sorted(range(len(items)), key=lambda index: key(items[index]))
    results = [result for batch in chunks(order, size) for result in run([items[index] for index in batch])]
    return [result for _, result in sorted(zip(order, results, strict=True), key=lambda pair: pair[0])]


def length_limit(subwords):
    """The most tokens before the end token, as in gecflow."""
    return int(1.5 * subwords) + 10


def texts_of(tokenizer, rows):
    """Still tokenised. By default T5's tokenizer would join punctuation to its word."""
    texts = tokenizer.batch_decode(rows, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    return [" ".join(text.split()) for text in texts]


class SameRules(LogitsProcessor):
    """Forbids what gecflow does. On its own, transformers has one length limit for a batch, and cuts off for free."""

    def __init__(self, vocabulary, prompt_length, limits):
        self.vocabulary, self.prompt_length, self.limits = vocabulary, prompt_length, limits

    def __call__(self, input_ids, scores):
        end, length = self.vocabulary.end, input_ids.shape[1] - self.prompt_length
        self.vocabulary.restrict(scores, input_ids[:, -1].cpu().numpy() if length else np.full(len(scores), end))
        if not length:
            scores[:, end] = -torch.inf
        at_limit = np.flatnonzero(self.limits <= length)
        scores[at_limit, :end] = scores[at_limit, end + 1 :] = -torch.inf
        return scores


class KnnProcessor(LogitsProcessor):
    """kNN-GEC's mixture over the whole vocabulary. A token that was forbidden stays so."""

    def __init__(self, baseline, store, setting):
        self.baseline, self.store, self.setting = baseline, store, setting

    def __call__(self, input_ids, scores):
        found = self.store.search(self.baseline.keys[:, -1], self.setting.k)
        weights = torch.from_numpy(-found.distances / self.setting.temperature).softmax(-1).to(scores.device)
        values = torch.from_numpy(found.values).clamp(min=0).to(scores.device)
        share, is_allowed = self.setting.lambda_, scores.gather(1, values) > -torch.inf
        return scores.exp().mul_(1 - share).scatter_add_(1, values, share * weights * is_allowed).log_()


class Transformers:
    """transformers' `generate`. `ours` is the same model in gecflow, which gives its vocabulary, device and precision.

    With `stop: fairseq` both stop a sentence by the same rule. Otherwise transformers keeps its own default.
    """

    def __init__(self, folder, ours):
        self.vocabulary, self.device = ours.vocabulary, ours.network.device
        if ours.network.architecture.is_decoder_only:
            self.network = merged_backbone(Checkpoint(folder), ours.network.dtype)
        else:
            self.network = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=ours.network.dtype)
        self.network.generation_config = GenerationConfig()  # gecflow never reads the checkpoint's own settings
        decoder = self.network.to(self.device).eval().get_decoder()
        last = decoder.layers[-1] if hasattr(decoder, "layers") else decoder.block[-1].layer[-1]
        feed_forward = next(getattr(last, name) for name in ("fc1", "DenseReluDense", "mlp") if hasattr(last, name))
        feed_forward.register_forward_pre_hook(self._keep_keys)

    def _keep_keys(self, _, inputs):
        self.keys = inputs[0]

    def decode(self, sources, batch_size, setting, store=None):
        return in_sorted_batches(sources, batch_size, partial(self._decode_batch, setting, store), self._subwords)

    def _subwords(self, text):
        return len(self.vocabulary.encode_target(text)) - 1

    @torch.inference_mode()
    def _decode_batch(self, setting, store, sources):
        vocabulary, is_seq2seq = self.vocabulary, self.network.config.is_encoder_decoder
        rows = [torch.tensor(vocabulary.encode_source(source), device=self.device) for source in sources]
        padded = partial(pad_sequence, batch_first=True, padding_side="right" if is_seq2seq else "left")
        inputs = {
            "input_ids": padded(rows, padding_value=vocabulary.pad),
            "attention_mask": padded([torch.ones_like(row) for row in rows]),
        }
        if is_seq2seq:
            inputs["decoder_input_ids"] = torch.tensor([vocabulary.start] * len(sources), device=self.device)
        prompt_length = inputs["decoder_input_ids" if is_seq2seq else "input_ids"].shape[1]
        limits = np.repeat([length_limit(self._subwords(source)) for source in sources], setting.beam)
        mixture = [KnnProcessor(self, store, setting)] if setting.datastore else []
        outputs = self.network.generate(
            **inputs,
            generation_config=GenerationConfig(
                num_beams=setting.beam,
                early_stopping=setting.stop == "fairseq",
                max_new_tokens=int(limits.max()) + 1,
                decoder_start_token_id=vocabulary.start[0],
                eos_token_id=vocabulary.end,
                pad_token_id=vocabulary.pad,
            ),
            logits_processor=[SameRules(vocabulary, prompt_length, limits), *mixture],
        )
        texts = map(vocabulary.decode, outputs[:, prompt_length:].tolist())
        return list(map(restore_words, sources, map(vocabulary.spell, sources), texts))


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
                max_decoding_length=length_limit(max(map(len, batch))) + 1,
            )
            numbers = [self.tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
            return texts_of(self.tokenizer, numbers)

        return in_sorted_batches([names(self.vocabulary.encode_source(source)) for source in sources], batch_size, run)
