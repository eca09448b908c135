"""The model that a command works with: one loaded here, or one that a service has."""

from collections.abc import Callable, Sequence
from functools import partial

import unnoise
from unnoise import terminal
from unnoise.codecs import AnyCodec
from unnoise.schemas.requests import LikelihoodOptions, SampleOptions
from unnoise.schemas.results import Frame, LikelihoodResult, SampleResult

MOST_WARNINGS = 10


class Source:
    def __init__(self, model: str, url: str | None, device: str, allow_denoisers: Sequence[str] | None) -> None:
        self.codec: AnyCodec
        self._complete: Callable[..., SampleResult | LikelihoodResult]
        if url:
            client = unnoise.Client(url)
            self.codec, self._complete = client.info(model).codec, partial(client._complete, model)
        else:
            loaded = unnoise.load(model, device, allow_denoisers=allow_denoisers)
            self.codec, self._complete = loaded._signature.codec, loaded._complete

    def complete(
        self,
        options: SampleOptions | LikelihoodOptions,
        title: str | None,
        notes: Sequence[str],
        on_frame: Callable[[Frame], None] | None = None,
    ) -> SampleResult | LikelihoodResult:
        """Under a progress bar, if it has a title. The `notes` join its warnings."""
        with terminal.progress(title or "", quiet=title is None) as show:
            result = self._complete(options, on_frame, lambda share: show(share, ""))
        result.warnings = warnings = [*result.warnings, *notes]
        for warning in warnings[:MOST_WARNINGS]:
            terminal.note(f"warning: {warning}")
        if len(warnings) > MOST_WARNINGS:
            terminal.note(f"and {len(warnings) - MOST_WARNINGS:,} more warnings, which --json lists")
        return result
