"""All that a user's program may rely on. After adding to it: python -m tests.project.surface"""

import inspect
import json

import typer
from pydantic import TypeAdapter

import unnoise
import unnoise.model
from tests.support.commands import ROOT
from unnoise import cli, metrics
from unnoise.app import stream
from unnoise.app.main import create_app
from unnoise.schemas.events import Event
from unnoise.schemas.training import TrainOptions
from unnoise.settings import Settings

PROMISED, OPENAPI = ROOT / "tests/fixtures/surface.txt", ROOT / "docs/openapi.json"
OF_A_PROCESS = ("transition", "posterior", "reverse", "betas")
"""Its other methods are for the package itself."""


def openapi():
    return create_app(Settings()).openapi()


def _arguments(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        yield f"python {name}({each.name}{f' at {place}' * (each.kind is each.POSITIONAL_OR_KEYWORD)})"


def _python():
    for module in (unnoise, unnoise.model):
        for name in module.__all__:
            yield f"python {(path := f'{module.__name__}.{name}')}"
            thing = getattr(module, name)
            if inspect.isfunction(thing) or name in ("Client", "D3PM"):
                yield from _arguments(path, thing)
            own = (
                [each for each in inspect.getmro(thing) if "unnoise" in each.__module__]
                if inspect.isclass(thing)
                else []
            )
            members = {member for each in own for member in [*vars(each), *vars(each).get("__annotations__", ())]}
            for member in OF_A_PROCESS if name == "Process" else members - {"model_config", "depends_on_time"}:
                if not member.startswith("_"):
                    yield f"python {path}.{member}"
                    if inspect.isfunction(getattr(thing, member, None)):
                        yield from _arguments(f"{path}.{member}", getattr(thing, member))
    yield from (f"python unnoise.train({name})" for name in TrainOptions.model_fields)


def surface():
    api = openapi()
    lines = {f"route {method.upper()} {path}" for path, methods in api["paths"].items() for method in methods}
    lines |= {f"route WS {route.path}" for route in stream.router.routes}
    for name, schema in (api["components"]["schemas"] | TypeAdapter(Event).json_schema()["$defs"]).items():
        lines |= {f"field {name}.{field}" for field in schema.get("properties", ())}
    for name, command in typer.main.get_command(cli.app).commands.items():
        lines |= {f"flag {name} {flag}" for each in command.params for flag in [*each.opts, *each.secondary_opts]}
    lines |= {f"setting UNNOISE_{name.upper()}" for name in Settings.model_fields}
    lines |= {f"metric {family.name}" for family in metrics.registry().collect()}
    return lines | set(_python())


if __name__ == "__main__":
    promised = set(PROMISED.read_text().splitlines()) if PROMISED.exists() else set()
    PROMISED.write_text("".join(f"{line}\n" for line in sorted(promised | surface())))
    OPENAPI.write_text(json.dumps(openapi(), indent=1) + "\n")
