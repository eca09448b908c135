"""What a request does to the denoiser's prediction before the reverse step uses it."""

import numpy as np
import torch
from torch import Tensor

from unnoise.codecs import HOLE
from unnoise.errors import DenoiserError
from unnoise.model.probability import by_pieces
from unnoise.model.processes import Process
from unnoise.model.run import Ints
from unnoise.specs import SampleSpec


class Steering:
    def __init__(self, process: Process, spec: SampleSpec, length: int) -> None:
        self._process, self._spec = process, spec
        self.constrained = bool(spec.allow or spec.forbid)
        self.guided = spec.guidance != 1
        self.restricts = self.constrained or (process.noises_context and any(each.tokens for each in spec.prompts))
        self.sharpens = spec.temperature != 1 or spec.top_p != 1
        # One rule for each position that `allow` names; rule 0 is for all the others.
        allowed = np.zeros((len(spec.allow) + 1, process.symbols), bool)
        allowed[0] = True
        self.rule_at = np.zeros(length, np.int64)
        for rule, (position, tokens) in enumerate(spec.allow.items(), 1):
            allowed[rule, tokens] = True
            self.rule_at[position] = rule
        allowed[:, spec.forbid] = False
        self.allowed = torch.from_numpy(allowed)

    def guide(self, logits: Tensor) -> Tensor:
        """Classifier-free guidance, from logits with the label stacked above the same places without it."""
        labelled, free = logits.chunk(2)
        guided = free + self._spec.guidance * (labelled - free)
        return guided.where(guided.isfinite(), labelled if self._spec.guidance else free)

    def restrict(self, logits: Tensor, position: Ints, given: Ints) -> Tensor:
        """Leave just the allowed symbols, and at a given position just the given one."""
        if self.constrained:
            logits = logits.masked_fill(~self.allowed[self.rule_at[position]], -torch.inf)
        if len(fixed := np.flatnonzero(given != HOLE)):
            logits = logits.index_fill(0, torch.from_numpy(fixed), -torch.inf)
            logits[fixed, given[fixed]] = 0
        if self.constrained and logits.amax(-1).isinf().any():
            raise DenoiserError("the denoiser gives no probability to any symbol that allow and forbid leave")
        return logits

    def sharpen(self, logits: Tensor, xt: Tensor, t: Tensor) -> Tensor:
        """Temperature, then top-p. Impossible symbols go first, so that what is kept can always be reached."""
        return by_pieces(lambda *piece: self._sharpened(*piece).to(logits.dtype), logits, xt, t)

    def _sharpened(self, logits: Tensor, xt: Tensor, t: Tensor) -> Tensor:
        temperature, top_p = self._spec.temperature, self._spec.top_p
        logits = self._process.rule_out(logits, xt, t)
        logits = (logits - logits.amax(-1, keepdim=True)) / temperature
        if top_p < 1:
            ranked, order = logits.softmax(-1).sort(descending=True, stable=True)
            beyond = ranked.cumsum(-1) - ranked >= top_p
            logits = logits.masked_fill(beyond.scatter(-1, order, beyond), -torch.inf)
        return logits
