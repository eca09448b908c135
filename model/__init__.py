"""D3PM in tensors, for those who bring their own denoiser."""

from unnoise.model.d3pm import D3PM, Scores
from unnoise.model.logistic import logistic_logits
from unnoise.model.processes import Process, make_process

__all__ = ["D3PM", "Process", "Scores", "logistic_logits", "make_process"]
