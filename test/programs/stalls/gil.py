"""A thread sleeps with the GIL, while the loop is in a turn."""
import asyncio
import ctypes
import threading


async def main():
    await asyncio.sleep(0.25)
    holder = threading.Thread(target=ctypes.PyDLL(None).usleep, args=[900_000])
    holder.start()
    while holder.is_alive():
        pass


asyncio.run(main())
