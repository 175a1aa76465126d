"""Routes for health checks. They need no key."""

from fastapi import APIRouter
from pydantic import BaseModel
from sqlalchemy import select

from app.service import CurrentService
from app.store import tables

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: str = "ok"


@router.get("/healthz")
async def check_alive() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz")
def check_ready(service: CurrentService) -> Health:
    """The database answers too."""
    with service.database.read() as connection:
        connection.execute(select(tables.jobs.c.id).limit(1))
    return Health()
