"""The websocket that replays a job's events and follows them live."""

import asyncio
import re
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status
from redis import RedisError

from unnoise.app.access import SUBPROTOCOL
from unnoise.app.service import Service, TheService, unless_client_leaves
from unnoise.errors import JobNotFound
from unnoise.schemas.jobs import BAD_CURSOR, UNKNOWN_JOB

router = APIRouter()

SEND_SECONDS = 30
"""A reader that stalls for this long is dropped. It can resume with `after`."""


@router.websocket("/jobs/{id}/ws")
async def stream(websocket: WebSocket, id: str, service: TheService, after: str = "0") -> None:
    await websocket.accept(SUBPROTOCOL if SUBPROTOCOL in websocket["subprotocols"] else None)
    with suppress(WebSocketDisconnect, TimeoutError):
        if not re.fullmatch(r"[0-9]{1,18}(-[0-9]{1,18})?", after):
            return await websocket.close(BAD_CURSOR, "after must be the id of an event")
        try:
            if await unless_client_leaves(websocket, _relay(websocket, service, id, after)):
                await websocket.close()
        except JobNotFound:
            await websocket.close(UNKNOWN_JOB, "no such job")
        except RedisError:
            await websocket.close(status.WS_1013_TRY_AGAIN_LATER, "the job store does not answer")
    return None


async def _relay(websocket: WebSocket, service: Service, job_id: str, after: str) -> None:
    owner = websocket["owner"]
    async for event in service.store.follow(job_id, owner, after):
        body = (
            f'{{"type":"done","job":{(await service.store.get(job_id, owner)).json()}}}'
            if event.type == "done"
            else event.body
        )
        async with asyncio.timeout(SEND_SECONDS):
            await websocket.send_text(f'{{"id":"{event.id}",{body[1:]}')
