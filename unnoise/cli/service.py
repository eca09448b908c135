"""`unnoise serve`, `unnoise api` and `unnoise worker`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from unnoise import bundled
from unnoise.cli.common import AllowDenoiser
from unnoise.logs import start_logging

Models = Annotated[Path | None, Option(help="Serve each NAME.safetensors in this folder. Default: the bundled models.")]
Host = Annotated[str | None, Option(help="Default: 127.0.0.1.")]
Port = Annotated[int | None, Option(help="Default: 8000.")]
RedisUrl = Annotated[str | None, Option(help="Default: redis://127.0.0.1:6379/0.")]
MetricsPort = Annotated[int | None, Option(help="Serve Prometheus metrics on this port, with no key.")]
Device = Annotated[str | None, Option(help="auto (default), cpu, cuda or cuda:N.")]


def serve(
    models: Models = None,
    host: Host = None,
    port: Port = None,
    redis_url: Annotated[str | None, Option(help="Default: start a private Redis.")] = None,
    device: Device = None,
    allow_denoiser: AllowDenoiser = None,
) -> None:
    """Run everything on this machine: the API, a worker and Redis."""
    from unnoise.cli.supervisor import supervise
    from unnoise.settings import Settings, read_settings

    settings = read_settings(
        Settings,
        models=models,
        host=host,
        port=port,
        redis_url=redis_url,
        device=device,
        allow_denoisers=allow_denoiser,
    )
    bundled.checkpoints(settings.models)
    start_logging(settings.log_format)
    supervise(settings)


def api(host: Host = None, port: Port = None, redis_url: RedisUrl = None, metrics_port: MetricsPort = None) -> None:
    """Run the HTTP front end."""
    from unnoise.app.main import listen, make_server
    from unnoise.settings import Settings, read_settings

    settings = read_settings(Settings, host=host, port=port, redis_url=redis_url, metrics_port=metrics_port)
    start_logging(settings.log_format)
    listener, url = listen(settings)
    logging.getLogger("unnoise.app").info("listening on %s", url)
    make_server(settings).run([listener])


def worker(
    models: Models = None,
    redis_url: RedisUrl = None,
    device: Device = None,
    metrics_port: MetricsPort = None,
    host: Annotated[str | None, Option(help="The address for those metrics. Default: 127.0.0.1.")] = None,
    allow_denoiser: AllowDenoiser = None,
) -> None:
    """Run a worker."""
    from unnoise.settings import Settings, read_settings
    from unnoise.worker.main import Worker
    from unnoise.worker.shelf import Shelf

    settings = read_settings(
        Settings,
        models=models,
        redis_url=redis_url,
        device=device,
        metrics_port=metrics_port,
        host=host,
        allow_denoisers=allow_denoiser,
    )
    start_logging(settings.log_format)
    Worker(Shelf(settings).scan, settings).run()
