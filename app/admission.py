"""From a request to a job that may be queued, or a refusal that names the field and the limit."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

from unnoise.codecs import ImageCodec, SubwordCodec
from unnoise.errors import InvalidRequest
from unnoise.schemas.models import Limits, ModelInfo
from unnoise.schemas.requests import LikelihoodRequest, SampleRequest
from unnoise.settings import Settings
from unnoise.specs import LikelihoodSpec, SampleSpec, resolve_likelihood, resolve_sample
from unnoise.specs.cost import most_tokens, work_of_sample, work_of_score
from unnoise.specs.sample import DEFAULT_FRAMES, WATCHED
from unnoise.store.front import Submission
from unnoise.store.keys import Queue

WORK = "tokens of denoiser work (rows times length)"
FRAME_BYTES_A_TOKEN = {"sequence": 8, "text": 8, "image": 8, "tokens": 16, "table": 64}
_NOT_ECHOED = {"model", "revision", "inputs", "given", "start", "reference"}
_RESOLVED = {"seed", "steps", "frames", "draws"}


def limits_of(settings: Settings) -> Limits:
    return Limits(**{name: getattr(settings, f"max_{name}") for name in Limits.model_fields})


def admit(
    request: SampleRequest | LikelihoodRequest, model: ModelInfo, asynchronous: bool, idempotency_key: str | None
) -> Submission:
    limits, codec = model.limits, model.codec
    assert limits
    _at_most("/inputs", len(request.inputs or ()), limits.inputs, "inputs")
    if isinstance(codec, ImageCodec):  # an image of any other size is refused from its header
        _at_most("/model", codec.height * codec.width, limits.pixels, "pixels an image")
    sizes = [most_tokens(value, codec) for value in request.inputs or ()]
    _at_most("/inputs", sum(sizes), limits.tokens, "tokens")
    spec: SampleSpec | LikelihoodSpec
    if isinstance(request, SampleRequest):
        spec = _sampling(request, model, limits, asynchronous)
    else:
        spec = _scoring(request, model, limits, sizes)
    params: dict[str, Any] = request.model_dump(mode="json", exclude=_NOT_ECHOED, exclude_none=True)
    return Submission(
        queue=Queue(model.name, model.revision),
        kind=spec.kind,
        spec=spec.model_dump_json(),
        params=params | spec.model_dump(include=_RESOLVED),
        total=spec.progress_total,
        is_watched=not (asynchronous or idempotency_key),
        idempotency_key=idempotency_key,
        fingerprint=_fingerprint(request) if idempotency_key else "",
    )


def _sampling(request: SampleRequest, model: ModelInfo, limits: Limits, asynchronous: bool) -> SampleSpec:
    _at_most("/n", request.n * len(request.inputs or [None]), limits.samples, "samples")
    _at_most("/frames", request.frames or 0, limits.frames, "frames")
    spec = resolve_sample(request, model, default_frames=min(DEFAULT_FRAMES, limits.frames) if asynchronous else 0)
    longest = [prompt.longest for prompt in spec.prompts]
    _at_most("/n", spec.n * sum(longest), limits.tokens, "tokens")
    frame = min(WATCHED, spec.count) * max(longest) * FRAME_BYTES_A_TOKEN[model.kind] * (1 + bool(spec.start))
    if request.frames is None:
        spec.frames = min(spec.frames, limits.frame_bytes // frame)
    _at_most("/frames", spec.frames * frame, limits.frame_bytes, "bytes of frames")
    _at_most("", spec.n * sum(work_of_sample(request, model, each) for each in longest), limits.work, WORK)
    return spec


def _scoring(request: LikelihoodRequest, model: ModelInfo, limits: Limits, sizes: list[int]) -> LikelihoodSpec:
    def check_work(shapes: Iterable[tuple[int, int]]) -> None:
        """For inputs of these lengths, each with so many positions scored."""
        work = sum(count * work_of_score(request, model, *shape) for shape, count in Counter(shapes).items())
        _at_most("", work, limits.work, WORK)

    _at_most("/draws", request.draws or 0, limits.draws, "draws")
    _at_most("/reference", most_tokens(request.reference, model.codec), limits.tokens, "tokens")
    if request.only is None and not isinstance(model.codec, SubwordCodec):  # known before any input is read
        check_work(zip(sizes, sizes, strict=True))
    spec = resolve_likelihood(request, model)
    shapes = [(len(item.tokens), len(spec.scored_positions(item.tokens))) for item in spec.inputs]
    if spec.reference and spec.only is None:
        shapes.append((len(spec.reference), len(spec.reference)))
    check_work(shapes)
    return spec


def _at_most(pointer: str, asked: int, limit: int, what: str) -> None:
    if asked > limit:
        shown = f"{asked:,}" if asked < 10**15 else "too many"
        raise InvalidRequest.at(pointer, f"asks for {shown} {what}; the limit for one request is {limit:,}")


def _fingerprint(request: SampleRequest | LikelihoodRequest) -> str:
    fields = request.model_dump(mode="json", exclude_defaults=True)
    return hashlib.sha256(json.dumps([type(request).__name__, fields], sort_keys=True).encode()).hexdigest()
