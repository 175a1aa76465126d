"""Serves the review page and /docs. Neither loads anything from another host."""

from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from starlette.staticfiles import StaticFiles

_FOLDER = Path(__file__).parent.parent / "page"


def install(app: FastAPI) -> None:
    app.add_api_route("/", lambda: FileResponse(_FOLDER / "index.html"), include_in_schema=False)
    app.add_api_route("/docs", lambda: FileResponse(_FOLDER / "docs.html"), include_in_schema=False)
    app.mount("/page", StaticFiles(directory=_FOLDER))
    # That package's own page has an inline script, so only its copy of Swagger UI is used.
    app.mount("/swagger", StaticFiles(directory=str(files("fastapi_offline") / "static")))
