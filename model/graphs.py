"""A built-in network on a GPU: passes that never wait for the device, and CUDA graphs for the small ones.

A small pass is bound by launching its kernels. A graph launches them all at once, but only for one shape, so rows are
padded up to the next of a few sizes.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from unnoise.model.denoisers.base import Network
from unnoise.model.run import NO_LABEL, PAD, Rows

GRAPHED_TOKENS = 16_384
MOST_OUTPUTS = 1024
"""The output layer runs at every position here, which is cheap only while it is narrow."""


class Bucket(NamedTuple):
    inputs: Tensor
    """[rows, length + 2]: x_t, then t and the label."""
    replay: Callable[[], Tensor]


class Graphs:
    def __init__(self, network: Network, device: torch.device) -> None:
        self._network, self._device = network, device
        self._buckets: list[Bucket] = []
        self._pool = torch.cuda.graph_pool_handle() if device.type == "cuda" else None

    def capture(self, most_tokens: int) -> None:
        """For 1, 2, 3, 4, 6, 8, 12... rows. The largest goes first, so that the others fit in its memory."""
        length = self._network.shape.length
        sizes = {size for power in range(15) for size in (2**power, 3 * 2**power)}
        for size in sorted((size for size in sizes if size * length <= min(most_tokens, GRAPHED_TOKENS)), reverse=True):
            inputs = torch.zeros(size, length + 2, dtype=torch.int64, device=self._device)
            inputs[:, -2] = 1
            self._buckets.insert(0, Bucket(inputs, self._recorded(partial(self._outputs, inputs, padded=True))))

    def answer(self, rows: Rows) -> Tensor:
        labels = np.where(rows.label == NO_LABEL, self._network.shape.labels, rows.label)
        bucket = next((each for each in self._buckets if len(each.inputs) >= len(rows)), None)
        width = self._network.shape.length if bucket else rows.tokens.shape[1]
        tokens = np.pad(rows.tokens, ((0, 0), (0, width - rows.tokens.shape[1])), constant_values=PAD)
        # All is sent before the first kernel, since a copy would wait for the kernels before it.
        inputs = torch.from_numpy(np.column_stack([tokens, rows.t, labels])).to(self._device)
        places = np.stack([rows.row * width + rows.position, rows.position, rows.tokens[rows.row, rows.position]])
        flat, position, xt = torch.from_numpy(places).to(self._device)
        if bucket:
            bucket.inputs[: len(rows)] = inputs  # the rows after these keep what they held, which is valid
        outputs = bucket.replay() if bucket else self._outputs(inputs, padded=bool((tokens == PAD).any()))
        return self._network.answer(outputs.index_select(0, flat), xt, position)

    def _outputs(self, inputs: Tensor, padded: bool) -> Tensor:
        return self._network.all_outputs(inputs[:, :-2], inputs[:, -2], inputs[:, -1], padded)

    def _recorded(self, function: Callable[[], Tensor]) -> Callable[[], Tensor]:
        if self._device.type != "cuda":
            return function
        with torch.cuda.device(self._device):
            side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):  # libraries choose their kernels on a first call, which cannot be captured
                function()
            torch.cuda.current_stream().wait_stream(side)
            with torch.cuda.graph(graph, self._pool, side, capture_error_mode="thread_local"):
                outputs = function()

        def replay() -> Tensor:
            with torch.cuda.device(self._device):
                graph.replay()
            return outputs

        return replay
