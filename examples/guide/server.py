"""Handles requests on an event loop. One kind awaits a slow backend, and one blocks the loop."""
import asyncio
import time


async def fetch_prices() -> None:
    await asyncio.sleep(0.2)


def write_receipt() -> None:
    time.sleep(0.3)


async def show_cart() -> None:
    await fetch_prices()


async def check_out() -> None:
    write_receipt()


async def main() -> None:
    for _ in range(3):
        await asyncio.gather(*(show_cart() for _ in range(10)))
        await check_out()


asyncio.run(main())
