"""The usual ways to decode and to compute keys, each with sentences sorted by length and a batch size to tune."""

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, GenerationConfig, LogitsProcessor

from gecflow.batching import chunks


def in_sorted_batches(items, size, run, key=len):
    order = sorted(range(len(items)), key=lambda index: key(items[index]))
    results = [result for batch in chunks(order, size) for result in run([items[index] for index in batch])]
    return [result for _, result in sorted(zip(order, results, strict=True), key=lambda pair: pair[0])]


def length_limit(subwords):
    return int(1.5 * subwords) + 11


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
    """For a BART model."""

    def __init__(self, folder, device, dtype):
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.network = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=dtype).to(device).eval()
        self.network.get_decoder().layers[-1].fc1.register_forward_pre_hook(self._keep_keys)
        self.start = [self.network.config.decoder_start_token_id, self.tokenizer.bos_token_id]

    def _keep_keys(self, _, inputs):
        self.keys = inputs[0]

    def _encode(self, texts):
        return self.tokenizer(texts, padding=True, return_tensors="pt").to(self.network.device)

    def _subwords(self, text):
        return len(self.tokenizer.tokenize(text))

    @torch.inference_mode()
    def decode(self, sources, batch_size, setting, store=None):
        def run(batch):
            inputs = self._encode(batch)
            outputs = self.network.generate(
                **inputs,
                decoder_input_ids=torch.tensor([self.start] * len(batch), device=self.network.device),
                generation_config=GenerationConfig(
                    num_beams=setting.beam, max_new_tokens=length_limit(inputs.input_ids.shape[1] - 2)
                ),
                logits_processor=[KnnProcessor(self, store, setting)] if setting.datastore else [],
            )
            return [" ".join(text.split()) for text in self.tokenizer.batch_decode(outputs, skip_special_tokens=True)]

        return in_sorted_batches(sources, batch_size, run, self._subwords)

    @torch.inference_mode()
    def compute_keys(self, pairs, batch_size):
        """Through the inner model, which spares the baseline the vocabulary projection."""

        def run(batch):
            targets = self._encode([pair.target for pair in batch])
            inputs = torch.nn.functional.pad(targets.input_ids[:, :-1], (1, 0), value=self.start[0])
            self.network.model(
                **self._encode([pair.source for pair in batch]), decoder_input_ids=inputs, use_cache=False
            )
            lengths = targets.attention_mask.sum(1)
            return [np.asarray(keys[1:length].half().cpu()) for keys, length in zip(self.keys, lengths, strict=True)]

        return in_sorted_batches(pairs, batch_size, run, lambda pair: self._subwords(pair.target))


class CTranslate2:
    def __init__(self, folder, scratch, device):
        import ctranslate2

        ctranslate2.converters.TransformersConverter(str(folder)).convert(str(scratch), force=True)
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.translator = ctranslate2.Translator(
            str(scratch), device, compute_type="float32", intra_threads=torch.get_num_threads()
        )

    def decode(self, sources, batch_size, setting):
        def run(batch):
            results = self.translator.translate_batch(
                batch,
                target_prefix=[[self.tokenizer.bos_token]] * len(batch),
                beam_size=setting.beam,
                max_decoding_length=length_limit(max(map(len, batch))),
            )
            numbers = [self.tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
            return [" ".join(text.split()) for text in self.tokenizer.batch_decode(numbers, skip_special_tokens=True)]

        tokens = [self.tokenizer.convert_ids_to_tokens(self.tokenizer.encode(source)) for source in sources]
        return in_sorted_batches(tokens, batch_size, run)
