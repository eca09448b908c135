import pytest

from tests.support.service import service


@pytest.fixture(scope="session")
def api():
    with service(max_body_bytes=500_000) as running:
        running.start_worker()
        running.wait_for_models()
        yield running
