"""The service's settings. Each is also an environment variable: `redis_url` is UNNOISE_REDIS_URL."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from unnoise.errors import InvalidRequest


def _split(value: Any) -> Any:
    return [part for part in map(str.strip, value.split(",")) if part] if isinstance(value, str) else value


Precision = Literal["auto", "float32", "bfloat16"]
Names = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Loading(BaseSettings):
    """What loading a model reads, in process too."""

    model_config = SettingsConfigDict(
        env_prefix="UNNOISE_", env_ignore_empty=True, allow_inf_nan=False, hide_input_in_errors=True
    )

    allow_denoisers: Names = []
    precision: Precision = "auto"
    batch_tokens: int | None = Field(None, ge=1)


class Settings(Loading):
    redis_url: str | None = None
    metrics_port: int | None = Field(None, ge=1, le=65535)
    log_format: Literal["auto", "json", "text"] = "auto"

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    api_keys: Annotated[list[SecretStr], NoDecode, BeforeValidator(_split)] = []
    cors_origins: Names = []
    sync_timeout: float = Field(120, gt=0)
    job_timeout: float = Field(3600, gt=0)
    result_ttl: float = Field(3600, ge=1)
    max_attempts: int = Field(3, ge=1)
    max_jobs: int = Field(1000, ge=1)
    max_jobs_per_key: int | None = Field(None, ge=1)
    max_samples: int = Field(10_000, ge=1)
    max_inputs: int = Field(20_000, ge=1)
    max_draws: int = Field(8192, ge=1)
    max_frames: int = Field(1024, ge=1)
    max_frame_bytes: int = Field(32 * 2**20, ge=1)
    max_tokens: int = Field(8_000_000, ge=1)
    max_pixels: int = Field(2**20, ge=1)
    max_nesting: int = Field(8, ge=4)
    max_work: int = Field(10**9, ge=1)
    max_body_bytes: int = Field(16 * 2**20, ge=1)

    models: Path | None = None
    device: str = "auto"
    rescan_seconds: float = Field(2, gt=0)
    concurrency: int = Field(64, ge=1)
    threads: int | None = Field(None, ge=1)
    lease_seconds: float = Field(10, ge=1)
    drain_seconds: float = Field(20, ge=0)

    @field_validator("redis_url")
    @classmethod
    def _known_scheme(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("must begin with redis://, rediss:// or unix://")
        return url

    @field_validator("api_keys", mode="before")
    @classmethod
    def _not_blank(cls, keys: Any) -> Any:
        if keys and not _split(keys):
            raise ValueError("is set, but holds no key; unset it to let everyone in")
        if not all(key.isascii() and key.isprintable() for key in _split(keys) if isinstance(key, str)):
            raise ValueError("may hold only printable ASCII characters")
        return keys

    @field_validator("cors_origins")
    @classmethod
    def _whole_origins(cls, origins: list[str]) -> list[str]:
        if not all(origin == "*" or "://" in origin for origin in origins):
            raise ValueError("each must have its scheme, as https://example.org has")
        return [origin.lower().removesuffix("/") for origin in origins]

    @property
    def jobs_a_key(self) -> int:
        return self.max_jobs_per_key or (max(1, self.max_jobs // 2) if len(self.api_keys) > 1 else self.max_jobs)

    @property
    def redis(self) -> str:
        """The URL to connect to. Only `serve` starts a Redis of its own when none is set."""
        return self.redis_url or "redis://127.0.0.1:6379/0"


SettingsT = TypeVar("SettingsT", bound=Loading)


def read_settings(kind: type[SettingsT], **flags: Any) -> SettingsT:
    """From the environment, with the flags that were given taking precedence."""
    try:
        return kind(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        name, cause = str(fault["loc"][0]), fault["msg"].removeprefix("Value error, ")
        source = f"UNNOISE_{name.upper()}" if flags.get(name) is None else f"--{name.replace('_', '-')}"
        raise InvalidRequest(f"{source}: {cause}") from None
