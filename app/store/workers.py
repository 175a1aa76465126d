"""Which workers are alive."""

from sqlalchemy import Connection, func, select

from app.settings import Settings
from app.store.jobs import lease_end
from app.store.tables import now, workers


def announce(connection: Connection, name: str, settings: Settings) -> None:
    """The worker counts as alive for one more lease."""
    connection.execute(workers.delete().where((workers.c.name == name) | (workers.c.alive_until < now())))
    connection.execute(workers.insert().values(name=name, alive_until=lease_end(settings)))


def withdraw(connection: Connection, name: str) -> None:
    connection.execute(workers.delete().where(workers.c.name == name))


def count_alive(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(workers.c.alive_until >= now())).scalar_one()
