"""Running a network in batches that fit its device."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from typing import TypeVar

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from gecflow.batching import batches_by_length
from gecflow.errors import GecflowError
from gecflow.models.network.base import Network

log = logging.getLogger(__name__)
Result = TypeVar("Result")

# The rest of a GPU's room is for what a layer and the vocabulary's projection hold only briefly.
_SHARE_FOR_KEYS_AND_VALUES = 0.5
# What a batch may take of the host's memory, so that a large model gets smaller batches there too.
_ROOM_ON_THE_HOST = 4 << 30
# On recent GPUs PyTorch prefers cuDNN's attention, which makes a plan for each new shape. Ours seldom repeat.
_ATTENTION_WITHOUT_PLANS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def tokens_that_fit(network: Network, most_tokens: int, slots_per_token: float) -> int:
    """`most_tokens`, or fewer if the device has no room for so many cache slots.

    What other processes use is left out, so that the same job has the same batches each time.
    """
    room = _ROOM_ON_THE_HOST
    if (device := network.device).type != "cpu":
        room = torch.cuda.get_device_properties(device).total_memory - torch.cuda.memory_allocated(device)
    return min(most_tokens, int(_SHARE_FOR_KEYS_AND_VALUES * room / (slots_per_token * network.bytes_per_slot)))


def run_in_batches(
    network: Network, work: Callable[[list[int]], Result], lengths: Sequence[int], most_tokens: int
) -> Iterator[tuple[list[int], Result]]:
    """Each batch of positions in `lengths`, and its result. When a GPU's memory runs out, the batches are halved."""
    waiting = dict(enumerate(lengths))
    while waiting:
        positions = list(waiting)
        for chosen in batches_by_length(list(waiting.values()), most_tokens):
            batch = [positions[index] for index in chosen]
            if not (results := _attempt(network, work, batch)):
                longest = lengths[batch[-1]]
                if len(batch) == 1:
                    raise GecflowError(
                        f"the GPU has too little free memory for one sentence of {longest} subwords; "
                        "use `bfloat16`, fewer settings or datastores at once, or a larger GPU"
                    )
                most_tokens = longest * len(batch) // 2
                log.info("the GPU's memory ran out; going on with batches of %d subwords", most_tokens)
                break
            yield batch, results[0]
            for position in batch:
                del waiting[position]


def _attempt(network: Network, work: Callable[[list[int]], Result], batch: list[int]) -> list[Result]:
    """The one result, or none if memory ran out. The error holds the attempt's tensors, and ends here with them."""
    kernels = sdpa_kernel(_ATTENTION_WITHOUT_PLANS) if network.device.type == "cuda" else nullcontext()
    with suppress(torch.OutOfMemoryError), kernels:
        return [work(batch)]
    return []
