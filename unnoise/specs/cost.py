"""The most denoiser work that a request can need, in rows times their length, and how large it is."""

from collections.abc import Sized

from unnoise.codecs import Codec
from unnoise.schemas.models import ModelSummary
from unnoise.schemas.requests import LikelihoodOptions, SampleOptions
from unnoise.specs.likelihood import DEFAULT_DRAWS


def most_calls(process: str, steps: int, positions: int) -> int:
    """The most denoiser rows on one path: under a mask, a step with no reveal needs none."""
    return min(steps, positions) if process == "absorbing" else steps


def most_tokens(value: object, codec: Codec) -> int:
    """Known before the value is read."""
    if codec.min_length == codec.length:
        return codec.length
    size = len(value) if isinstance(value, Sized) else 0
    return size if codec.windowed else min(size, codec.length)


def work_of_sample(options: SampleOptions, model: ModelSummary, length: int) -> int:
    rows = length if options.order == "left_to_right" else most_calls(model.process, _steps(options, model), length)
    return rows * length * (1 if options.guidance == 1 else 2)


def work_of_score(options: LikelihoodOptions, model: ModelSummary, length: int, scored: int) -> int:
    draws, scored = options.draws or DEFAULT_DRAWS[options.method], min(scored, model.length)
    # Few masked positions have few patterns, and equal rows are evaluated once.
    patterns = 2 ** min(scored, 20) if model.process == "absorbing" and not model.uses_time else 2 * draws
    path = most_calls(model.process, _steps(options, model), scored)
    return length * {"elbo": min(2 * draws, patterns), "importance": draws * path, "ordered": scored}[options.method]


def _steps(options: SampleOptions | LikelihoodOptions, model: ModelSummary) -> int:
    return min(options.steps or model.timesteps, model.timesteps)
