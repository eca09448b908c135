"""Requests made from the committed OpenAPI file get no 5xx and no undocumented reply."""

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.support.commands import ROOT

SCHEMA = schemathesis.openapi.from_path(ROOT / "docs/openapi.json")
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.mark.parametrize("operation", [each.ok() for each in SCHEMA.get_all_operations()], ids=lambda each: each.label)
def test_replies_conform(api, operation):
    job = api.job("likelihood", inputs=["anna"], reference="anne", per_token=True)

    @settings(max_examples=60 if operation.body else 6, suppress_health_check=list(HealthCheck))
    @given(st.one_of(*(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)), st.booleans())
    def conforms(case, is_known):
        # A made-up name stops at a 404, so half of the cases get a real one.
        if is_known and case.path_parameters:
            case.path_parameters = {"id": job["id"], "name": "names"}
        if isinstance(case.body, dict) and "model" in case.body:
            case.body |= {"model": "names", "revision": None} | ({"label": None} if is_known else {})
            case.body |= {name: 50 for name in ("n", "draws") if case.body.get(name) in range(50, 10_001)}
        case.call_and_validate(base_url=api.url, checks=CHECKS)

    conforms()
