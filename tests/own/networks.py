"""Denoisers as a researcher would write them, outside the package."""

import torch
from torch import nn


class Small(nn.Module):
    """With tied weights and running statistics, which a checkpoint must keep."""

    def __init__(self, states, symbols, timesteps, labels=0, width=12):
        super().__init__()
        self.symbols = symbols
        self.token, self.time = nn.Embedding(states, width), nn.Embedding(timesteps + 1, width)
        self.label = nn.Embedding(labels + 1, width)
        self.mix = nn.Sequential(nn.Conv1d(width, width, 3, padding=1), nn.BatchNorm1d(width), nn.GELU())
        self.output = nn.Linear(width, states)
        self.output.weight = self.token.weight

    def forward(self, xt, t, label=None):
        hidden = self.token(xt) + (self.time(t) + self.label(torch.zeros_like(t) if label is None else label))[:, None]
        return self.output(self.mix(hidden.mT).mT)[..., : self.symbols] / 4


def broken(states):
    return nn.Linear(states, 3)
