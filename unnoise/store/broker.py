"""The Celery application. A task carries no job: it only tells a worker to claim the oldest one in a queue."""

from urllib.parse import parse_qs, urlsplit

from celery import Celery

TASK = "unnoise.claim"


def make_celery(redis_url: str, socket_timeout: float | None = None) -> Celery:
    celery = Celery("unnoise", broker=_broker_url(redis_url), set_as_current=False, fixups=[])
    celery.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_acks_late=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        worker_enable_prefetch_count_reduction=False,
        # The sweep makes up for a lost task, so Redis need keep no copy of those being run.
        broker_transport_options={"ack_emulation": False},
    )
    if socket_timeout:
        timeouts = {"socket_timeout": socket_timeout, "socket_connect_timeout": socket_timeout}
        celery.conf.broker_transport_options |= {**timeouts, "max_retries": 0}
    return celery


def _broker_url(redis_url: str) -> str:
    """Celery spells a Unix socket differently, and checks no certificate unless told to."""
    url = urlsplit(redis_url)
    query = parse_qs(url.query)
    if url.scheme == "unix":
        return f"redis+socket://{url.netloc}{url.path}?virtual_host={query.get('db', ['0'])[0]}"
    if url.scheme == "rediss" and "ssl_cert_reqs" not in query:
        return f"{redis_url}{'&' if query else '?'}ssl_cert_reqs=required"
    return redis_url
