"""Fails a call in many ways, and prints what `traceback` says at each. Needs CPython 3.8."""
import asyncio
import ctypes
import json
import os
import signal
import sys
import threading
import traceback

seen = {}


def here():
    return [[f.name, f.filename, f.lineno] for f in reversed(traceback.extract_stack()[:-1])]


def fail(scene):
    seen[scene] = (os.access("/absent/" + scene, 0), here())[1]


def recurse(depth):
    return recurse(depth - 1) if depth else fail("recursion")


def generator():
    yield from inner_generator()


def inner_generator():
    yield 1
    try:
        yield fail("generator")
    except KeyError:
        yield fail("thrown")


async def coroutine(scene):
    await asyncio.sleep(0)
    fail(scene)


async def awaits():
    await asyncio.gather(coroutine("task"), asyncio.sleep(0))
    await coroutine("awaited")


def größe():
    大小()


def 大小():
    𠀀()


def 𠀀():
    exec(compile("fail('wide')", "/srv/é/文件/🐍.py", "exec"))


class Thing:
    def __init__(self, scene):
        if scene:
            fail(scene)

    @property
    def value(self):
        return fail("property")

    def __del__(self):
        fail("finalizer") if "finalizer" not in seen else None


def make_things():
    """The interpreter specializes a hot call, and then puts a frame of its own in between."""
    for scene in [None] * 300 + ["constructor"]:
        Thing(scene)


def spread_over_lines():
    return max(
        1,
        len([fail("comprehension") for _ in "a"]),
        bool(fail(
            "continued"
        )),
    )


def compare(a, b):
    fail("qsort")
    return 0


def call_back_from_c():
    sorted([1], key=lambda _: fail("sort-key"))
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    libc = ctypes.CDLL(None)
    libc.qsort((ctypes.c_int * 2)(), 2, 4, callback)
    start = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(lambda _: fail("foreign-thread"))
    thread = ctypes.c_ulong()
    libc.pthread_create(ctypes.byref(thread), None, start, None)
    libc.pthread_join(thread, None)


def reuse_addresses():
    """Each function has the size of the last, and differs in its name, its file or its lines."""
    addresses = []
    for i in range(90):
        name, file, gap = f"f{i // 3 % 3}", f"<made {i // 9}>", "\n" * (1 + i % 3)
        names = {"fail": fail}
        exec(compile(f"def {name}(scene):{gap} fail(scene)", file, "exec"), names)
        names[name](f"reused-{i}")
        addresses.append(id(names[name].__code__))
        names.clear()
    assert len(set(addresses)) < len(addresses) / 2


def long_function():
    lines = [f" x = len(str({i}))" for i in range(400)] + [""] * 700
    exec(compile("\n".join(["if True:", *lines, " fail('long')"]), "long.py", "exec"))


def in_child():
    reader, writer = os.pipe()
    if not os.fork():
        fail("forked")
        os.write(writer, json.dumps(seen["forked"]).encode())
        os._exit(0)
    seen["forked"] = json.loads(os.read(reader, 4096))
    os.wait()


fail("module")
in_child()
recurse(200)
running = generator()
next(running), next(running), running.throw(KeyError())
asyncio.run(awaits())
größe()
Thing(None).value
make_things()
spread_over_lines()
call_back_from_c()
reuse_addresses()
long_function()
signal.signal(signal.SIGUSR1, lambda *_: fail("handler"))
signal.raise_signal(signal.SIGUSR1)
threads = [threading.Thread(target=fail, args=[f"thread-{i}"]) for i in range(4)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
with open(sys.argv[1], "w") as out:
    json.dump(seen, out)
