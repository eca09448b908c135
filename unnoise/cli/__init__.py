"""The `unnoise` command. Commands import what they need when they run, so that `--help` is instant."""

import os
import sys

import typer

from unnoise.cli import importing, info, likelihood, sample, scan, service, train
from unnoise.errors import UnnoiseError

app = typer.Typer(
    help="Train, sample and score discrete denoising diffusion models.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    service.serve,
    service.api,
    service.worker,
    train.train,
    sample.sample,
    likelihood.likelihood,
    scan.scan,
    info.info,
):
    app.command()(command)
app.command("import")(importing.import_model)


def main() -> None:
    """A user's mistake is one line on stderr, never a traceback."""
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="unnoise", standalone_mode=False)
        sys.stdout.flush()
    except UnnoiseError as error:
        print(f"unnoise: {error.detail}", file=sys.stderr)
        status = 1
    except typer.TyperException as error:
        print(f"unnoise: {' '.join(error.format_message().split())}", file=sys.stderr)
        status = error.exit_code
    except (KeyboardInterrupt, typer.Abort):
        status = 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    sys.exit(status)
