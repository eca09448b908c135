"""The models that workers advertise."""

from unnoise.errors import ModelNotFound, Unavailable, listing, quote
from unnoise.schemas.models import Limits, ModelInfo
from unnoise.store.front import FrontStore, Listing
from unnoise.store.keys import Queue


class Catalog:
    def __init__(self, store: FrontStore, limits: Limits) -> None:
        self._store, self._limits = store, limits
        self._descriptions: dict[Queue, ModelInfo] = {}

    async def all(self) -> list[ModelInfo]:
        return [await self._describe(entry) for _, entry in sorted((await self._current()).items())]

    async def get(self, name: str) -> ModelInfo:
        current = await self._current()
        if name not in current:
            known = f"the models are {listing(sorted(current))}" if current else "no worker has advertised one yet"
            raise ModelNotFound(f"there is no model {quote(name)}; {known}")
        return await self._describe(current[name])

    async def _current(self) -> dict[str, Listing]:
        """For each name, the newest revision that has a worker, or else the newest."""
        listings = await self._store.listings()
        for gone in self._descriptions.keys() - {entry.queue for entry in listings}:
            del self._descriptions[gone]
        return {entry.queue.model: entry for entry in sorted(listings, key=lambda entry: (entry.ready, entry.since))}

    async def _describe(self, entry: Listing) -> ModelInfo:
        if (info := self._descriptions.get(entry.queue)) is None:
            if (description := await self._store.description(entry.queue)) is None:
                raise Unavailable(f"the model {quote(entry.queue.model)} has just gone")
            info = self._descriptions[entry.queue] = ModelInfo.model_validate_json(description)
        return info.model_copy(update={"ready": entry.ready, "limits": self._limits})
