"""The models that ship with the package, and finding checkpoints by name."""

from pathlib import Path

from unnoise.errors import ModelNotFound

SUFFIX = ".safetensors"
FOLDER = Path(__file__).parent


def is_checkpoint(path: Path) -> bool:
    return path.suffix == SUFFIX and not path.name.startswith(".") and path.is_file()


def checkpoints(folder: Path | None = None) -> dict[str, Path]:
    """Each `NAME.safetensors` in `folder`, or else each bundled model, by name."""
    folder = folder or FOLDER
    if not (paths := sorted(filter(is_checkpoint, folder.glob("*")))):
        raise ModelNotFound(f"{folder}: {f'has no {SUFFIX} files' if folder.is_dir() else 'not a folder'}")
    return {path.stem: path for path in paths}


def locate(model: str | Path) -> Path:
    bundled = checkpoints()
    if model in bundled:
        return bundled[str(model)]
    if not Path(model).is_file():
        raise ModelNotFound(f"{model}: neither a checkpoint file nor a bundled model ({', '.join(bundled)})")
    return Path(model)
