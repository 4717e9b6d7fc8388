"""Three requests to Starlette that each wait for a second, behind a middleware."""
import asyncio
import time

import anyio._backends._asyncio  # noqa: F401 (a late import would block the loop)
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route


async def timing(request, call_next):
    return await call_next(request)


async def awaits(_):
    await asyncio.sleep(1)
    return Response()


def blocks(_):
    time.sleep(1)
    return Response()


async def rows():
    yield b"first"
    await asyncio.sleep(1)


async def streams(_):
    return StreamingResponse(rows())


ROUTES = [Route(f"/{endpoint.__name__}", endpoint) for endpoint in (awaits, blocks, streams)]
app = Starlette(routes=ROUTES, middleware=[Middleware(BaseHTTPMiddleware, dispatch=timing)])


async def run_asgi(path):
    async def send(_):
        pass
    await app({"type": "http", "method": "GET", "path": path, "headers": []},
              asyncio.Event().wait, send)


async def main():
    await asyncio.gather(*(run_asgi(route.path) for route in ROUTES))


asyncio.run(main())
