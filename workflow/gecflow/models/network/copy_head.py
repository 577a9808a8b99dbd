"""The copy mechanism of Zhao et al. (2019), shared by training and decoding."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class CopyHead(nn.Module):
    """One attention head from the last decoder state over the source's states, and a gate α on its output.

    α always weighs copying: p = (1 − α)·p_generate + α·p_copy.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)
        self.gate = nn.Linear(width, 1)
        # A pre-trained decoder's state resembles the encoder's state of the token that it is about to write.
        nn.init.eye_(self.query.weight)
        nn.init.eye_(self.key.weight)
        for parameter in (self.query.bias, self.gate.weight, self.gate.bias):
            nn.init.zeros_(parameter)

    def hold_gate(self, alpha: float) -> None:
        """Make α the same for every token, and keep training from changing it."""
        nn.init.zeros_(self.gate.weight)
        nn.init.constant_(self.gate.bias, math.log(alpha / (1 - alpha)))
        self.gate.requires_grad_(False)

    def project_source(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        """Keys [..., source, width] and gate logits [..., source].

        The gate is linear in the attention's output, so it can be applied to each source state beforehand.
        """
        encoded = _standardise(encoded)
        return self.key(encoded), self.gate(encoded)[..., 0]

    def forward(self, states: Tensor, keys: Tensor, gates: Tensor, is_token: Tensor) -> tuple[Tensor, Tensor]:
        """Attention [batch, target, source] and the logit of α [batch, target], for states [batch, target, width]."""
        scores = self.query(_standardise(states)) @ keys.transpose(1, 2) / states.shape[-1] ** 0.5
        attention = scores.float().masked_fill(~is_token[:, None], -torch.inf).softmax(-1)
        return attention, (attention * gates[:, None]).sum(-1)


def describe_prompt_tokens(states: Tensor, output_embeddings: Tensor) -> Tensor:
    """What the copy head reads of a decoder-only model's prompt, in place of an encoder's states. All are [..., width].

    In such a model a token's state describes the next token, not the token itself. So we add the token's own output
    embedding, which the decoder's state resembles when it is about to write that token.
    """
    return _standardise(states) + _standardise(output_embeddings)


def mix_with_copy(generate_log_prob: Tensor, copy_prob: Tensor, gate_logit: Tensor) -> Tensor:
    copy_log_prob = copy_prob.clamp(min=torch.finfo(torch.float32).tiny).log()  # keeps gradients finite
    return torch.logaddexp(
        functional.logsigmoid(-gate_logit) + generate_log_prob, functional.logsigmoid(gate_logit) + copy_log_prob
    )


def _standardise(states: Tensor) -> Tensor:
    """Models differ tenfold in the size of their states, and the head should suit them all."""
    return functional.layer_norm(states, states.shape[-1:])
