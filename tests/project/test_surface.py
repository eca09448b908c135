"""No route, field, flag, setting or public name goes away, and none comes unnoticed."""

import json

from tests.project import surface


def test_the_surface_is_as_promised():
    promised, now = set(surface.PROMISED.read_text().splitlines()), surface.surface()
    assert sorted(promised - now) == [], "users' programs rely on these"
    assert sorted(now - promised) == [], "if these are meant to be public, run python -m tests.project.surface"


def test_the_committed_openapi_file_is_current():
    committed, now = json.loads(surface.OPENAPI.read_text()), surface.openapi()
    assert committed == now, "run python -m tests.project.surface"
