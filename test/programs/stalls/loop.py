"""Event loops with planted stalls. The argument "healthy" leaves those out; "uvloop" uses that.
With "first", the only stall is in the loop's first turn."""
import asyncio
import hashlib
import selectors
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor


def planted_loop():
    end = time.monotonic() + 0.3
    while time.monotonic() < end:
        pass


def planted_block():
    time.sleep(0.3)


def planted_native():
    end = time.monotonic() + 0.3
    while time.monotonic() < end:
        hashlib.pbkdf2_hmac("sha256", b"a", b"b", 50000)


def planted_nested():
    with selectors.EpollSelector() as inner:
        for _ in range(10):
            inner.select(0.03)


async def start_up():
    time.sleep(0.25)
    await asyncio.sleep(0)
    with socket.create_server(("127.0.0.1", 0)):
        await asyncio.sleep(0.01)


async def serve(*plants):
    for _ in range(20):
        await asyncio.sleep(0.001)
    for plant in plants if "healthy" not in sys.argv else ():
        plant()
        await asyncio.sleep(0)


async def first_turn():
    planted_block()


if "uvloop" in sys.argv:
    import uvloop
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
if "first" in sys.argv:
    sys.exit(asyncio.run(first_turn()))
asyncio.run(start_up())
time.sleep(0.25)
asyncio.run(serve(planted_loop, planted_block))

kept = asyncio.new_event_loop()
with ThreadPoolExecutor(1) as pool:
    pool.submit(kept.run_until_complete, serve())
    time.sleep(0.3)
    pool.submit(kept.run_until_complete, serve(planted_native))
kept.run_until_complete(serve(planted_nested))
time.sleep(0.25)
asyncio.new_event_loop().run_until_complete(serve())
time.sleep(0.25)
