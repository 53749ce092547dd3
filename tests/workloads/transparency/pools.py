"""Worker processes, threads and an event loop."""
import asyncio
import multiprocessing
import os


async def look():
    return await asyncio.gather(*(asyncio.to_thread(os.path.exists, p) for p in ["/", "absent"]))


with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(abs, range(-3, 3)))
print(asyncio.run(look()))
