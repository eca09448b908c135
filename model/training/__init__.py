"""From data to a checkpoint."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from unnoise import terminal
from unnoise.errors import InvalidRequest
from unnoise.files import check_writable
from unnoise.model import checkpoint
from unnoise.model.denoisers.base import Selective
from unnoise.model.devices import resolve_device
from unnoise.model.lengths import Lengths
from unnoise.model.loaded import Model, load
from unnoise.model.training.corruption import COUNTED_TOKENS, choose_process
from unnoise.model.training.curve import curve_path, draw_curve
from unnoise.model.training.data import Data, prepare
from unnoise.model.training.design import choose_design
from unnoise.model.training.held_out import score_held_out
from unnoise.model.training.loop import Trainer
from unnoise.model.training.state import Progress, earlier_state, identify, state_path
from unnoise.model.training.team import Team, join_team
from unnoise.schemas.fields import validate
from unnoise.schemas.training import TrainOptions

Say = Callable[[str], None]


def train(data: Any, out: str | os.PathLike[str], **options: Any) -> Model:
    """Train on a path, a list of values, an array or a DataFrame; write the checkpoint to `out`; return the model.

    The options are those of `unnoise train`, such as `minutes=5` or `process="uniform"`. Where the command takes a
    file, data in memory will do too. `out` is replaced only once training has succeeded.
    """
    settings, path = validate(TrainOptions, options), Path(out)
    if settings.minutes and settings.updates:
        raise InvalidRequest("give minutes or updates, not both")
    check_writable(path, inputs=[data, *options.values()])
    with (
        join_team(resolve_device(settings.device)) as team,
        torch.random.fork_rng(devices=[team.device] if team.device.type == "cuda" else []),
        torch.enable_grad(),
    ):
        settings.quiet |= not team.leads
        say: Say = (lambda text: None) if settings.quiet else terminal.note
        prepared = prepare(data, settings)
        stored, progress = _fit(prepared, settings, state_path(path), team, say)
        if not team.leads:
            return Model(path.stem, stored)
        _report(stored, prepared, progress, settings, say)
    checkpoint.save(stored, path)
    state_path(path).unlink(missing_ok=True)
    draw_curve(progress, path)
    model = load(path, str(team.device), allow_denoisers=[settings.denoiser or ""])
    say(f"Wrote {path} (revision {model.revision}) and {curve_path(path)}.")
    return model


def _fit(
    data: Data, options: TrainOptions, state: Path, team: Team, say: Say
) -> tuple[checkpoint.Checkpoint, Progress]:
    process = choose_process(data, options)
    made_with, design = identify(data, process, options), choose_design(data, process, options, team.device, team.size)
    earlier = earlier_state(state, made_with, options.resume, team)
    progress = earlier[0] if earlier else Progress(made_with=made_with, design=design)
    denoiser = progress.design.denoiser
    description = checkpoint.Description(codec=data.codec, labels=data.labels, denoiser=denoiser, credit=options.credit)
    torch.manual_seed(options.seed)
    chain = checkpoint.build_chain(description, process)
    network = chain.denoiser
    assert isinstance(network, Selective)
    if not any(weight.requires_grad for weight in network.parameters()):
        raise InvalidRequest(f"the denoiser that {options.denoiser} makes has no parameters to train")
    network.prepare(data.train.sample(COUNTED_TOKENS).padded())
    network.to(team.device)
    trainer = Trainer(chain, data, options, progress, team)

    say("\n".join(data.report))
    parameters = sum(weight.numel() for weight in network.parameters())
    say(
        f"Process {process.name}, {process.timesteps} steps, {process.schedule.name} schedule. Denoiser "
        f"{options.denoiser or denoiser.kind}, {parameters:,} parameters, in "
        f"{progress.design.precision} on {team.device}{f' in each of {team.size} processes' * (team.size > 1)}."
    )
    if earlier:
        trainer.restore(earlier[1])
        say(f"Resuming from update {progress.update:,}.")
    elif options.resume:
        say(f"There is no {state} to resume, so this run starts afresh.")
    with terminal.progress("Training", options.quiet) as show:
        try:
            trainer.fit(state, show)
        except KeyboardInterrupt:
            if state.exists():
                say("Stopped. The same command with --resume goes on from here.")
            raise

    kept = progress.checks[progress.kept].update
    ending = "Stopped early, as the held-out score was getting worse. " * trainer.overfitted
    ending += (
        f"Kept update {kept:,}." if kept else "Kept the untrained model: no other did clearly better on held-out data."
    )
    say(f"{progress.update:,} updates in {progress.seconds / 60:.1f} minutes. {ending}")
    description.training = {"updates": progress.update, "kept_update": kept, "seed": options.seed}
    with torch.no_grad():  # half precision halves the file, and what is scored is then what is stored
        for weight in network.parameters():
            weight.copy_(weight.half().where(weight.abs() < 6e4, weight))
    return checkpoint.Checkpoint(description, chain, _lengths(data)), progress


def _lengths(data: Data) -> Lengths:
    if data.codec.kind != "sequence":
        return Lengths()
    some = data.train.sample(2**26)
    return Lengths.fit(torch.from_numpy(some.lengths.astype(int)), some.labels(), data.codec.length, len(data.labels))


def _report(stored: checkpoint.Checkpoint, data: Data, progress: Progress, options: TrainOptions, say: Say) -> None:
    trained_tokens = int(progress.update * progress.design.batch_size * data.train.mean_length)
    with terminal.progress("Scoring held-out data", options.quiet) as show:
        score = score_held_out(Model("", stored), data, stored.lengths, trained_tokens, show)
    stored.description.held_out = score
    assert score.baseline_nll is not None
    bits = score.baseline_nll * score.bits_per_token / score.nll if score.nll else 0
    say(f"Held out:            {score.summary()}")
    say(f"Independent symbols: {score.baseline_nll:.3f} nats an item, {bits:.3f} bits a token")
