"""A process with its denoiser: the one place where the denoiser is called."""

from collections.abc import Callable
from itertools import chain as concatenate
from typing import get_args

import torch
from torch import Tensor, nn

from unnoise.errors import InvalidRequest, quote
from unnoise.model.arguments import whole_number
from unnoise.model.denoisers.base import Network, Predicts, Selective, logits_of
from unnoise.model.logistic import Logistic, Prediction
from unnoise.model.processes import Process
from unnoise.model.run import NO_LABEL

Denoiser = Callable[..., Tensor]


class Chain:
    def __init__(
        self,
        process: Process,
        denoiser: Denoiser,
        length: int,
        uses_time: bool = True,
        *,
        labels: int = 0,
        predicts: Predicts = "weights",
    ) -> None:
        if not isinstance(process, Process):
            raise InvalidRequest("process must come from make_process")
        if not callable(denoiser):
            raise InvalidRequest("denoiser must be callable, as denoiser(x_t, t)")
        if predicts not in get_args(Predicts):
            raise InvalidRequest(f"predicts must be 'weights' or 'posterior', not {quote(predicts)}")
        self.process = process
        self.predicts = predicts
        self.denoiser = denoiser
        self.length = whole_number("length", length)
        self.uses_time = uses_time
        self.labels = whole_number("labels", labels, least=0)

    @property
    def depends_on_time(self) -> bool:
        """Whether w does: turning a posterior into w takes t, even where the denoiser ignores it."""
        return self.uses_time or (self.predicts == "posterior" and not self.process.masks)

    @property
    def device(self) -> torch.device:
        if isinstance(self.denoiser, nn.Module):
            for tensor in concatenate(self.denoiser.parameters(), self.denoiser.buffers()):
                return tensor.device
        return torch.device("cpu")

    def _logits(self, xt: Tensor, t: Tensor, label: Tensor, row: Tensor, position: Tensor) -> Tensor:
        """Logits [places, symbols] at the places (row[i], position[i])."""
        extra = self._labelled(label)
        if isinstance(self.denoiser, Selective):
            return self.denoiser.logits_at(xt, t, row, position, **extra)
        return logits_of(self.denoiser(xt, t, **extra), (*xt.shape, self.process.symbols), row, position)

    def _answer(self, xt: Tensor, t: Tensor, label: Tensor, row: Tensor, position: Tensor) -> Tensor:
        """The same, in the briefest form that the denoiser has, which `_prediction` reads."""
        if isinstance(self.denoiser, Network):
            return self.denoiser.answer_at(xt, t, row, position, **self._labelled(label))
        return self._logits(xt, t, label, row, position)

    def _prediction(self, answer: Tensor) -> Prediction:
        is_brief = isinstance(self.denoiser, Network) and self.denoiser.answers_briefly
        return Logistic(answer, self.process.symbols) if is_brief else answer

    def _labelled(self, label: Tensor) -> dict[str, Tensor]:
        return {"label": label.where(label != NO_LABEL, self.labels)} if self.labels else {}
