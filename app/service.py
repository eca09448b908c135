"""What the routes share."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends
from fastapi.requests import HTTPConnection

from unnoise.app.catalog import Catalog
from unnoise.app.dispatch import Dispatcher
from unnoise.settings import Settings
from unnoise.store.front import FrontStore


@dataclass(frozen=True)
class Service:
    settings: Settings
    store: FrontStore
    catalog: Catalog
    dispatcher: Dispatcher


async def _service(connection: HTTPConnection) -> Service:
    return connection.app.state.service


TheService = Annotated[Service, Depends(_service)]


async def unless_client_leaves(connection: Any, work: Awaitable[None]) -> bool:
    """Await `work`, or stop it when the request or websocket is closed from the other end. True if it finished."""

    async def departure() -> None:
        while not (await connection.receive())["type"].endswith(".disconnect"):
            pass

    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(departure())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            return False
        working.result()
        return True
    finally:
        working.cancel()
        leaving.cancel()
