"""The web page: its files, which hold no data, and the one read that only it needs."""

import hashlib
from importlib import resources
from pathlib import PurePath
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Request
from starlette.responses import Response

from cogg.api import runs
from cogg.api.daemon import Daemon
from cogg.api.runs import Run

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)


def router(daemon: Daemon) -> APIRouter:
    routes, folder = APIRouter(tags=["subjects"]), resources.files("cogg") / "web"
    files = {it.name: it.read_bytes() for it in folder.iterdir() if PurePath(it.name).suffix in _TYPES}
    version = f'"{hashlib.sha256(b"".join(files.values())).hexdigest()[:16]}"'
    headers = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache", "ETag": version}

    @routes.get("/", include_in_schema=False)
    async def page(request: Request) -> Response:
        return await static("index.html", request)

    @routes.get("/static/{file}", include_in_schema=False)
    async def static(file: str, request: Request) -> Response:
        if file not in files:
            raise HTTPException(404)
        if request.headers.get("if-none-match") == version:
            return Response(status_code=304, headers=headers)
        return Response(files[file], media_type=_TYPES[PurePath(file).suffix], headers=headers)

    @routes.get("/v1/subjects/{name}/timeline/{tick}/run")
    def prefect_run(name: str, tick: Annotated[int, Path(ge=0, le=2**53)]) -> Run:
        """The Prefect run in which a tick was committed."""
        return runs.of_tick(daemon, name, tick)

    return routes
