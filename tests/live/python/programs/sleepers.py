"""Two threads sleep in read(). Each first prints what `traceback` says on that line."""
import json
import os
import threading
import traceback

reader, writer = os.pipe()


def report():
    stack = reversed(traceback.extract_stack()[:-1])
    os.write(1, json.dumps([[f.name, f.filename, f.lineno] for f in stack]).encode() + b"\n")


def wait():
    return report(), os.read(reader, 1)


def serve():
    yield wait()


threading.Thread(target=wait).start()
next(serve())
