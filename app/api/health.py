"""Routes for health checks, which need no key, and for metrics."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from sqlalchemy import func, select

from app.errors import Unavailable
from app.service import CurrentService
from app.store import workers
from app.store.tables import jobs

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: str = "ok"


@router.get("/healthz")
async def check_alive() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz")
def check_ready(service: CurrentService) -> Health:
    """The database answers too, and a worker is alive."""
    with service.database.read() as connection:
        if not workers.count_alive(connection):
            raise Unavailable("No worker is alive, so jobs would wait. Start one with `intentscout worker`.")
    return Health()


@router.get("/metrics", response_class=Response)
def get_metrics(request: Request, service: CurrentService) -> Response:
    """In Prometheus's text format."""
    metrics = request.app.state.metrics
    with service.database.read() as connection:
        counts = {row[0]: row[1] for row in connection.execute(select(jobs.c.status, func.count()).group_by("status"))}
        metrics.workers.set(workers.count_alive(connection))
    for status in ("queued", "running", "succeeded", "failed", "cancelled"):
        metrics.jobs.labels(status).set(counts.get(status, 0))
    return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)
