"""From a request to a job that may be queued, or a refusal that names the field and the limit."""

import hashlib
import json
from typing import Any

from unnoise.errors import InvalidRequest
from unnoise.schemas.models import Limits, ModelInfo
from unnoise.schemas.requests import LikelihoodRequest, SampleRequest
from unnoise.settings import Settings
from unnoise.specs import LikelihoodSpec, SampleSpec, resolve_likelihood, resolve_sample
from unnoise.specs.common import most_calls
from unnoise.specs.sample import DEFAULT_FRAMES
from unnoise.store.front import Submission
from unnoise.store.keys import Queue

_NOT_ECHOED = {"model", "revision", "inputs", "given", "start", "reference"}


def limits_of(settings: Settings) -> Limits:
    return Limits(**{name: getattr(settings, f"max_{name}") for name in Limits.model_fields})


def admit(
    request: SampleRequest | LikelihoodRequest, model: ModelInfo, asynchronous: bool, idempotency_key: str | None
) -> Submission:
    limits = model.limits
    assert limits
    _at_most("/inputs", len(request.inputs or ()), limits.inputs, "inputs")
    spec: SampleSpec | LikelihoodSpec
    if isinstance(request, SampleRequest):
        _at_most("/n", request.n * len(request.inputs or [None]), limits.samples, "samples")
        _at_most("/frames", request.frames or 0, limits.frames, "frames")
        spec = resolve_sample(request, model, default_frames=min(DEFAULT_FRAMES, limits.frames) if asynchronous else 0)
        work, resolved = _sampling_work(spec, model), {"seed", "steps", "frames"}
    else:
        _at_most("/draws", request.draws or 0, limits.draws, "draws")
        spec = resolve_likelihood(request, model)
        work, resolved = _scoring_work(spec, model), {"seed", "steps", "draws"}
    _at_most("", work, limits.work, "tokens of denoiser work (rows times length)")

    params: dict[str, Any] = request.model_dump(mode="json", exclude=_NOT_ECHOED, exclude_none=True)
    return Submission(
        queue=Queue(model.name, model.revision),
        kind=spec.kind,
        spec=spec.model_dump_json(),
        params=params | spec.model_dump(include=resolved),
        total=spec.progress_total,
        idempotency_key=idempotency_key,
        fingerprint=_fingerprint(request) if idempotency_key else "",
    )


def _at_most(pointer: str, asked: int, limit: int, what: str) -> None:
    if asked > limit:
        shown = f"{asked:,}" if asked < 10**15 else "too many"
        raise InvalidRequest.at(pointer, f"asks for {shown} {what}; the limit for one request is {limit:,}")


def _sampling_work(spec: SampleSpec, model: ModelInfo) -> int:
    copies = spec.n * (1 if spec.guidance == 1 else 2)
    lengths = (prompt.longest for prompt in spec.prompts)
    return copies * sum(
        size * (size if spec.order == "left_to_right" else most_calls(model.process, spec.steps, size))
        for size in lengths
    )


def _scoring_work(spec: LikelihoodSpec, model: ModelInfo) -> int:
    work = 0
    for item in spec.inputs:
        scored = min(len(spec.scored_positions(item.tokens)), spec.window)
        path = most_calls(model.process, spec.steps, scored)
        # Few masked positions have few patterns, and equal rows are evaluated once.
        patterns = 2 ** min(scored, 20) if model.process == "absorbing" and not model.uses_time else 2 * spec.draws
        rows = {"elbo": min(2 * spec.draws, patterns), "importance": spec.draws * path, "ordered": scored}
        work += rows[spec.method] * len(item.tokens)
    return work


def _fingerprint(request: SampleRequest | LikelihoodRequest) -> str:
    fields = request.model_dump(mode="json", exclude_defaults=True)
    return hashlib.sha256(json.dumps([type(request).__name__, fields], sort_keys=True).encode()).hexdigest()
