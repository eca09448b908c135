"""The picture of a run's loss."""

import io
from pathlib import Path

from unnoise.files import write_atomically
from unnoise.model.training.state import Progress


def curve_path(out: Path) -> Path:
    return out.with_suffix(".loss.png")


def draw_curve(progress: Progress, out: Path) -> None:
    from matplotlib.figure import Figure  # slow to import, and needed only here

    updates, training, validation = zip(*progress.checks, strict=True)
    kept = progress.checks[progress.kept]
    figure = Figure(figsize=(6.4, 3.8), dpi=120, layout="constrained")
    axes = figure.add_subplot(xlabel="update", ylabel="bound, bits a token (no length or prior term)")
    axes.set_title(out.name, parse_math=False)
    axes.plot(updates, training, color="0.6", label="a sample of the training data")
    axes.plot(updates, validation, marker=".", label="validation")
    axes.plot(kept.update, kept.validation, "o", color="C3", label=f"kept: {kept.validation:.3f}")
    if len(updates) > 8:  # the first checks would flatten the rest
        low, high = min(training + validation), max(training[3:] + validation[3:])
        axes.set_ylim(low - 0.05 * (high - low) - 1e-4, high + 0.05 * (high - low) + 1e-4)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(buffer := io.BytesIO(), format="png")
    write_atomically(curve_path(out), buffer.getvalue())
