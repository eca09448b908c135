"""A spec is a request checked against one model, with its defaults resolved and its values as tokens.

The library, the command line and the API all make specs here, so they refuse the same things in the same words.
A spec is also what waits in Redis, so its fields belong to the job format (`unnoise.store.keys.JOB_FORMAT`).
"""

from typing import Annotated

from pydantic import Field

from unnoise.specs.likelihood import LikelihoodSpec, resolve_likelihood
from unnoise.specs.sample import SampleSpec, resolve_sample

AnySpec = Annotated[SampleSpec | LikelihoodSpec, Field(discriminator="kind")]

__all__ = ["AnySpec", "LikelihoodSpec", "SampleSpec", "resolve_likelihood", "resolve_sample"]
