"""From data to a checkpoint."""

import os
from pathlib import Path
from typing import Any

import torch

from unnoise import terminal
from unnoise.errors import InvalidRequest, quote
from unnoise.files import check_writable
from unnoise.model import checkpoint
from unnoise.model.devices import resolve_device
from unnoise.model.lengths import Lengths
from unnoise.model.loaded import Model, load
from unnoise.model.training.data import Data, prepare
from unnoise.model.training.design import choose_denoiser, choose_process
from unnoise.model.training.held_out import score_split
from unnoise.model.training.loop import fit
from unnoise.schemas.fields import validate
from unnoise.schemas.training import TrainOptions


def train(data: Any, out: str | os.PathLike[str], **options: Any) -> Model:
    """Train on a file or a list of strings, write the checkpoint to `out`, and return the model.

    The options are those of `unnoise train`, such as `minutes=5` or `process="uniform"`. Where the command takes a
    file, a list or an array will do too. `out` is replaced only once training has succeeded.
    """
    settings, path = validate(TrainOptions, options), Path(out)
    if settings.minutes and settings.updates:
        raise InvalidRequest("give minutes or updates, not both")
    check_writable(path, inputs=[data, *options.values()])
    device = resolve_device(settings.device)
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(settings.seed)
        checkpoint.save(_train(data, settings, device), path)
    return load(path, settings.device)


def _train(source: Any, options: TrainOptions, device: torch.device) -> checkpoint.Checkpoint:
    say = (lambda text: None) if options.quiet else terminal.note
    generator = torch.Generator().manual_seed(options.seed)
    data = prepare(source, options, generator)
    process = choose_process(data, options)
    denoiser = choose_denoiser(data, process, options)
    description = checkpoint.Description(codec=data.codec, labels=data.labels, denoiser=denoiser, credit=options.credit)
    chain = checkpoint.build_chain(description, process)
    assert isinstance(chain.denoiser, torch.nn.Module)
    chain.denoiser.to(device)
    for line in (*data.notes, _summary(data)):
        say(line)
    say(
        f"Process {process.name}, {process.timesteps} steps, {process.schedule.name} schedule. Transformer of "
        f"{sum(weight.numel() for weight in chain.denoiser.parameters()):,} parameters, on {device}."
    )

    with terminal.progress("Training", options.quiet) as show:
        outcome = fit(chain, data, options, generator, show)
    say(
        f"{outcome.updates:,} updates in {outcome.seconds / 60:.1f} minutes; kept update {outcome.kept_update:,}"
        + (". Stopped early: the held-out score was getting worse." if outcome.overfitted else ".")
    )
    description.training = {"updates": outcome.updates, "kept_update": outcome.kept_update, "seed": options.seed}

    lengths = Lengths.fit(data.train.lengths, data.train.label, data.codec.length, len(data.labels))
    stored = checkpoint.Checkpoint(description, chain, lengths)
    split = data.test or data.valid
    score = score_split(Model("", stored), split, "test" if data.test else "validation", data.labels)
    say(f"Held out: {score.summary()}.")
    description.held_out = score
    return stored


def _summary(data: Data) -> str:
    labels = f", {len(data.labels)} labels" if data.labels else ""
    return (
        f"Kind sequence: {len(data.train):,} items to train on and {len(data.valid):,} to validate, up to "
        f"{data.codec.length} long{labels}, over {data.codec.symbols} symbols: {quote(data.codec.alphabet, 100)}."
    )
