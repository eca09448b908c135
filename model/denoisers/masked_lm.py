"""A masked language model of `transformers`, as the denoiser of an absorbing chain."""

from contextvars import ContextVar
from typing import Any, Literal

import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from unnoise.errors import extra
from unnoise.model.denoisers.base import Selective, Shape, without_padding

_NAMES_CODE = ("auto_map", "custom_", "implementation", "quantization", "kernel")
"""Parts of the configuration keys by which `transformers` could be sent to fetch and run code."""
_WANTED: ContextVar[tuple[Tensor, Tensor] | None] = ContextVar("wanted", default=None)


class MaskedLmConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["masked_lm"] = "masked_lm"
    config: dict[str, Any] = Field(description="The model's config.json.")
    ids: list[int] | None = Field(description="Each symbol's id in the model's vocabulary; null if they are the same.")
    banned: list[int] = Field(description="The symbols that are special tokens.")
    mask: int
    before: list[int] = Field(description="The special tokens that the network expects before the input.")
    after: list[int]
    selective: bool = Field(description="Whether its head gives the same logits from the wanted positions alone.")

    def build(self, shape: Shape) -> Selective:
        transformers = extra("transformers", "transformers")
        fields = {key: value for key, value in self.config.items() if is_plain_setting(key, value)}
        config = transformers.AutoConfig.for_model(**fields)
        with extra("transformers.initialization", "transformers").no_init_weights():
            model = transformers.AutoModelForMaskedLM.from_config(config, trust_remote_code=False, dtype=torch.float32)
        model.tie_weights()
        return MaskedLm(self, shape, model)


def is_plain_setting(key: str, value: Any) -> bool:
    if isinstance(value, dict) and not all(is_plain_setting(str(inner), part) for inner, part in value.items()):
        return False
    return not key.startswith("_") and (isinstance(value, int) or not any(part in key for part in _NAMES_CODE))


class MaskedLm(Selective):
    ids: Tensor
    banned: Tensor
    before: Tensor
    after: Tensor

    def __init__(self, config: MaskedLmConfig, shape: Shape, model: Any) -> None:
        super().__init__(shape, uses_time=False)
        self.model, self.spares_other_places, self._renumbers = model, config.selective, config.ids is not None
        ids = [*(range(shape.symbols) if config.ids is None else config.ids), config.mask]
        for name, values in {
            "ids": ids,
            "banned": config.banned,
            "before": config.before,
            "after": config.after,
        }.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.int64), persistent=False)
        model.base_model.register_forward_hook(_keep_wanted)

    def _logits_at(self, xt: Tensor, t: Tensor, row: Tensor, position: Tensor, label: Tensor | None) -> Tensor:
        # Some architectures let padding leak into their results, so none is used.
        return without_padding(self._of_one_length, xt, row, position)

    def _of_one_length(self, which: Tensor, xt: Tensor, row: Tensor, position: Tensor) -> Tensor:
        ids = torch.cat([self.before.expand(len(xt), -1), self.ids[xt], self.after.expand(len(xt), -1)], 1)
        places = row, position + len(self.before)
        earlier = _WANTED.set(places if self.spares_other_places else None)
        try:
            logits = self.model(input_ids=ids, attention_mask=torch.ones_like(ids), return_dict=True).logits
        finally:
            _WANTED.reset(earlier)
        logits = (logits[0] if self.spares_other_places else logits[places]).float()
        logits = logits[:, self.ids[:-1]] if self._renumbers else logits[:, : self.shape.symbols]
        return logits.index_fill_(1, self.banned, -torch.inf)


def _keep_wanted(encoder: nn.Module, inputs: Any, output: Any) -> None:
    """Hands the head one row, of the wanted positions alone."""
    if (places := _WANTED.get()) is not None:
        output["last_hidden_state"] = output["last_hidden_state"][places][None]
