"""What a job's websocket sends."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from unnoise.schemas.jobs import Job, Progress
from unnoise.schemas.results import Frame


class FrameEvent(Frame):
    id: str


class ProgressEvent(Progress):
    id: str
    type: Literal["progress"]


class RestartedEvent(BaseModel):
    """The job lost its worker, and its frames begin again."""

    id: str
    type: Literal["restarted"]
    attempt: int


class DoneEvent(BaseModel):
    id: str
    type: Literal["done"]
    job: Job


Event = Annotated[FrameEvent | ProgressEvent | RestartedEvent | DoneEvent, Field(discriminator="type")]
