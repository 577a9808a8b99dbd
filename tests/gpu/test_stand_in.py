"""The stand-in refuses what CUDA refuses. With a real card, the same tests show that CUDA does."""

import numpy as np
import pytest
import torch

from gecflow.onednn import pack
from gecflow.transfers import to_device, to_host


@pytest.mark.usefixtures("cuda")
@pytest.mark.parametrize(
    "misuse",
    [
        lambda card, host: card + host,
        lambda card, host: host @ (2 * card).T,
        lambda card, host: torch.cat([host, card]),
        lambda card, host: host[card[0].long()],
        lambda card, host: card.index_select(0, host[0].long()),
        lambda card, host: torch.nn.Linear(2, 2)(card),
        lambda card, host: torch.nn.Linear(2, 2).to("cuda")(host),
        lambda card, host: card[0].numpy(),
        lambda card, host: np.asarray(card),
        lambda card, host: pack(card),
    ],
)
def test_mixed_devices_and_what_only_a_cpu_does_are_refused(misuse):
    with pytest.raises((RuntimeError, TypeError), match=r"(?i)cuda|device"):
        misuse(torch.ones(2, 2, device="cuda"), torch.ones(2, 2))


@pytest.mark.usefixtures("cuda")
def test_numbers_indexes_and_copies_may_come_from_the_host():
    host = torch.ones(2, 2)
    card = host.to("cuda")
    results = [card * torch.tensor(2.0), card[torch.tensor([0])], card.new_zeros(2, 2).copy_(host), card.half()]
    assert all(result.is_cuda and result.device == torch.device("cuda:0") for result in results)
    card += 1
    assert host.is_cpu and card.cpu().numpy().sum() == 2 * host.numpy().sum()


@pytest.mark.parametrize(
    ("use", "waits"),
    [
        (lambda card: card[[0]], 1),
        (lambda card: card[:, np.array([0])], 1),
        (lambda card: card[card > 0], 1),
        (lambda card: card.__setitem__(card[0].long(), 0), 1),
        (lambda card: int(card.max()) + len(card.unique()), 2),
        (lambda card: card.cpu().to("cuda", non_blocking=True), 2),
        (lambda card: to_host(card, card + 1), 1),
        (lambda card: card[to_device(np.array([0]), card.device)].index_fill_(0, card[0].long() - 1, 0), 0),
    ],
)
def test_waits_are_counted(stand_in, use, waits):
    card, before = torch.ones(2, 2, device="cuda"), stand_in.waits
    use(card)
    assert stand_in.waits - before == waits


def test_a_queued_copy_reaches_the_host_only_with_a_wait(stand_in):
    copy = torch.ones(2, device="cuda").to("cpu", non_blocking=True)
    assert copy.tolist() != [1, 1]
    torch.cuda.current_stream().synchronize()
    assert copy.tolist() == [1, 1]
