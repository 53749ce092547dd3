"""docs/recording-format.md in Python, independent of ttop's code: to dissect and forge files."""
import struct
import zlib

from . import ttop

MAGIC = b"\x89TTOP\r\n\x1a"
HEAD, DEFINITIONS, EVENTS, FORGET, END = range(1, 6)
TYPE, SHAPE, STRING, LOCATION, STACK, TASK = range(1, 7)
FORMATS = ["-b", "--json", "--folded"]


def number(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + number(value >> 7)


def encode(*items):
    """Integers become numbers, and bytes get their length before them."""
    return b"".join(number(i) if isinstance(i, int) else number(len(i)) + i for i in items)


def take_number(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7f) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def take_bytes(data, at):
    length, at = take_number(data, at)
    return data[at:at + length], at + length


def assemble(blocks, version=1, writer=b"forged"):
    data = MAGIC + struct.pack("<I16s", version, writer)
    last = zlib.crc32(data)
    data += struct.pack("<I", last)
    for kind, payload in blocks:
        header = struct.pack("<III", kind, len(payload), zlib.crc32(payload))
        last = zlib.crc32(header, last)
        data += header + struct.pack("<I", last) + payload
    return data


def blocks(data):
    """The whole blocks as (kind, payload), after checking their checksums."""
    found, at = [], 32
    while at + 16 <= len(data):
        kind, length = struct.unpack_from("<II", data, at)
        if at + 16 + length <= len(data):
            found.append((kind, data[at + 16:at + 16 + length]))
        at += 16 + length
    assert data.startswith(assemble(found, writer=data[12:28]))
    return found


def head(data):
    """Each key's list of values."""
    (kind, payload), properties, at = blocks(data)[0], {}, 0
    assert kind == HEAD
    while at < len(payload):
        key, at = take_bytes(payload, at)
        value, at = take_bytes(payload, at)
        properties.setdefault(key.decode(), []).append(value.decode())
    return properties


def definitions(data, wanted_kind):
    found = []
    for payload in (payload for kind, payload in blocks(data) if kind == DEFINITIONS):
        at = 0
        while at < len(payload):
            kind, at = take_number(payload, at)
            body, at = take_bytes(payload, at)
            found += [body] if kind == wanted_kind else []
    return found


def check_replay(path, command, *args, formats=FORMATS, status=0, **options):
    """Traces once in each format, and demands the same from the recording. Returns the outputs."""
    outputs = []
    for flag in formats:
        live = path.with_suffix(".live")
        ttop.run(command, flag, "-o", live, "-w", path, *args, status=status, **options)
        outputs.append(live.read_text())
        assert ttop.run("-r", path, flag).stdout == outputs[-1]
    return outputs
