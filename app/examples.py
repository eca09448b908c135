"""The examples in /docs. They use the bundled `names`, and the tests send each of them."""

from typing import Any

from fastapi.openapi.models import Example


def _examples(bodies: dict[str, dict[str, Any]]) -> dict[str, Example]:
    return {summary: {"summary": summary, "value": {"model": "names", **body}} for summary, body in bodies.items()}


SAMPLE = _examples(
    {
        "Four names": {"n": 4, "seed": 7},
        "Typical names of six letters": {"n": 4, "length": 6, "temperature": 0.8, "top_p": 0.95},
        "Fill the holes": {"n": 4, "given": "ma___a", "forbid": ["r"]},
        "Variations of a name": {"n": 4, "start": "marina", "strength": 0.4},
    }
)
LIKELIHOOD = _examples(
    {
        "A name and a non-name": {"inputs": ["marina", "xqzvjk"]},
        "Where is the surprise?": {"inputs": ["marxna"], "per_token": True, "reference": "marina"},
        "A tighter bound": {"inputs": ["alexandria"], "method": "importance", "draws": 64},
    }
)
