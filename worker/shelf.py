"""The models in a worker's folder, as they are now."""

import logging
from pathlib import Path

from unnoise import bundled
from unnoise.errors import ModelNotFound, UnnoiseError
from unnoise.model.devices import resolve_device
from unnoise.model.loaded import Model, open_model
from unnoise.settings import Settings

log = logging.getLogger(__name__)


class Shelf:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._device = settings, resolve_device(settings.device)
        self._folder = settings.models or bundled.FOLDER
        self._seen: dict[Path, tuple[int, ...]] = {}
        self._models: dict[Path, Model] = {}
        if not self._folder.is_dir():
            raise ModelNotFound(f"{self._folder}: not a folder")

    def scan(self) -> list[Model]:
        """A file that does not open, perhaps because it is still being copied, leaves its last revision in place."""
        try:
            stats = {path: path.stat() for path in self._folder.iterdir() if bundled.is_checkpoint(path)}
        except OSError as error:
            log.warning("cannot read %s: %s", self._folder, error.strerror)
            return list(self._models.values())
        earlier = self._seen
        self._seen = {
            path: (each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for path, each in stats.items()
        }
        self._models = {path: model for path, model in self._models.items() if path in stats}
        for path in sorted(path for path in stats if earlier.get(path) != self._seen[path]):
            try:
                self._models[path] = self._ready(path)
            except UnnoiseError as error:
                log.error("not serving %s", error.detail if str(path) in error.detail else f"{path}: {error.detail}")
            except Exception:
                log.exception("not serving %s: its first forward pass failed", path)
        return list(self._models.values())

    def _ready(self, path: Path) -> Model:
        model = open_model(path, self._device, self._settings)
        model._forward.warm_up()
        return model
