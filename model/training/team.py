"""The processes that train one model together under `torchrun`. Alone, a process is a team of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed, nn


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """The leader alone speaks and writes files, so the machines need share no disk."""
        return self.rank == 0

    def average_gradients(self, network: nn.Module) -> None:
        if self.size == 1:
            return
        weights = list(network.parameters())
        flat = torch.cat([(torch.zeros_like(w) if w.grad is None else w.grad).flatten() for w in weights])
        distributed.all_reduce(flat)
        for weight, part in zip(weights, flat.split([w.numel() for w in weights]), strict=True):
            weight.grad = torch.empty_like(weight).copy_(part.view(weight.shape) / self.size)

    def agree(self, number: float) -> float:
        """The leader's number, since clocks and rounding differ between machines."""
        if self.size == 1:
            return number
        distributed.broadcast(shared := torch.tensor([number], dtype=torch.float64, device=self.device), 0)
        return float(shared)

    def share(self, content: bytes) -> bytes:
        """The leader's bytes."""
        if self.size == 1 or not (size := int(self.agree(len(content)))):
            return content
        buffer = torch.frombuffer(bytearray(content if self.leads else size), dtype=torch.uint8).to(self.device)
        distributed.broadcast(buffer, 0)
        return buffer.cpu().numpy().tobytes()


@contextmanager
def join_team(device: torch.device) -> Iterator[Team]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or "RANK" not in os.environ:
        yield Team(device)
        return
    if device.type == "cuda":
        torch.cuda.set_device(device := torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0"))))
    if is_ours := not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        if is_ours:
            distributed.destroy_process_group()
