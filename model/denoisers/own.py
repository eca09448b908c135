"""A user's own denoiser, which a checkpoint knows by the name of the function or class that makes it."""

import inspect
import pkgutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator
from torch import OutOfMemoryError, Tensor, nn

from unnoise.errors import DenoiserError, InvalidRequest, first_line
from unnoise.model.denoisers.base import Predicts, Selective, Shape, logits_of, without_padding

FACTORY = r"[A-Za-z_][A-Za-z0-9_.]*:[A-Za-z_][A-Za-z0-9_.]*"
OFFERED = ("symbols", "states", "length", "timesteps", "labels")
"""What a factory is given, if it has a parameter of that name."""


class OwnConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["own"] = "own"
    factory: str = Field(pattern=f"^{FACTORY}$", max_length=300)
    options: dict[str, JsonValue] = {}
    uses_time: bool | None = Field(None, description="Null leaves it to the module's attribute, as for `predicts`.")
    predicts: Predicts | None = None

    @field_validator("factory")
    @classmethod
    def _importable_elsewhere(cls, factory: str) -> str:
        if factory.startswith("__main__"):
            raise ValueError("must be in a module that others can import, which __main__ is not")
        return factory

    def build(self, shape: Shape) -> Selective:
        """Imports the factory, so whoever calls this must trust its name."""
        if (here := str(Path.cwd())) not in sys.path:
            sys.path.append(here)  # last, so that a stray file shadows no library
        try:
            factory = pkgutil.resolve_name(self.factory)
        except Exception as error:
            raise InvalidRequest(f"cannot import the denoiser {self.factory}: {first_line(error)}") from error
        with _blamed(self.factory):
            wanted = inspect.signature(factory).parameters
            takes_all = any(each.kind is each.VAR_KEYWORD for each in wanted.values())
            given = {name: getattr(shape, name) for name in OFFERED if takes_all or name in wanted}
            module = factory(**given | self.options)
        if not isinstance(module, nn.Module):
            raise DenoiserError(f"{self.factory} must return a torch.nn.Module, not a {type(module).__name__}")
        return Own(self, shape, module)


class Own(Selective):
    spares_other_places = False

    def __init__(self, config: OwnConfig, shape: Shape, module: nn.Module) -> None:
        super().__init__(shape, getattr(module, "uses_time", True) if config.uses_time is None else config.uses_time)
        self.predicts = config.predicts or getattr(module, "predicts", "weights")
        self.module, self._name = module, config.factory

    def adopt(self, trained: nn.Module) -> None:
        try:
            self.module.load_state_dict(getattr(trained, "_orig_mod", trained).state_dict())  # under torch.compile too
        except RuntimeError as error:
            cause = " ".join(str(error).split()[6:40])
            raise InvalidRequest(f"{self._name} makes a network that these weights do not fit: {cause}") from None

    def _logits_at(self, xt: Tensor, t: Tensor, row: Tensor, position: Tensor, label: Tensor | None) -> Tensor:
        def of_one_length(which: Tensor, xt: Tensor, row: Tensor, position: Tensor) -> Tensor:
            with _blamed(self._name):
                output = self.module(xt, t[which], **({} if label is None else {"label": label[which]}))
            return logits_of(output, (*xt.shape, self.shape.symbols), row, position)

        return without_padding(of_one_length, xt, row, position)


@contextmanager
def _blamed(factory: str) -> Iterator[None]:
    """A fault in the user's code, as one line that says where."""
    try:
        yield
    except OutOfMemoryError:  # which a smaller batch may mend
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename != __file__ and "torch" not in Path(frame.filename).parts]
        place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        raise DenoiserError(f"{factory} raised {type(error).__name__}{place}: {first_line(error)}") from error
