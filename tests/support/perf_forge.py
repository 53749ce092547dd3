"""perf.data files with what this perf or processor cannot record. They also seed the fuzzer."""
import struct

IP, TID, TIME, ADDR, READ, CALLCHAIN, _, CPU, PERIOD, _, RAW, BRANCHES, REGS, STACK = (
    1 << bit for bit in range(14))
IDENTIFIER, CGROUP = 1 << 16, 1 << 21
COMMON = IDENTIFIER | IP | TID | TIME | CPU | PERIOD
FREQUENCY, SAMPLE_ID_ALL = 1 << 10, 1 << 18
KERNEL, USER = 1, 2
CYCLES, MISSES, TRACEPOINT, FAULTS = 1, 2, 3, 4
CONTAINER = "ab" * 32
FORMAT = b"""name: happened
ID: 77
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:int state;\toffset:4;\tsize:4;\tsigned:1;
\tfield:char word[4];\toffset:8;\tsize:4;\tsigned:0;
\tfield:__data_loc char[] path;\toffset:12;\tsize:4;\tsigned:0;

print fmt: "state=%s path=%s", __print_symbolic(REC->state, { 2, "TWO" }), __get_str(path)
"""


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *(number % 2**64 for number in numbers))


def text(string):
    return string.encode().ljust(len(string) // 8 * 8 + 8, b"\0")


def sized(string):
    return struct.pack("<I", len(text(string))) + text(string)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def side(kind, time, body, misc=USER):
    return record(kind, body + words(7 << 32 | 7, time, 0, CYCLES), misc)


def sample(event, time, rest, ip=0x1010, misc=USER, address=b""):
    return record(9, words(event, ip, 7 << 32 | 7, time) + address + words(1, 1) + rest, misc)


def attribute(kind, config, fields, flags=0, period=1, read_format=0, registers=0):
    return struct.pack("<IIQQQQQ32xQI36x", kind, 128, config, period, COMMON | fields, read_format,
                       SAMPLE_ID_ALL | flags, registers, 64 if registers else 0)


GROUP_WITH_IDS = 8 | 4
EVENTS = {
    CYCLES: ("cycles", attribute(0, 0, READ | CALLCHAIN | BRANCHES | CGROUP, FREQUENCY, 1000,
                                 GROUP_WITH_IDS)),
    MISSES: ("cache-misses", attribute(0, 3, 0)),
    TRACEPOINT: ("test:happened", attribute(2, 77, RAW)),
    FAULTS: ("major-faults", attribute(1, 6, ADDR | REGS | STACK, registers=0x1c0)),
}
TRACING = (b"\027\010\104tracing0.6\0\0\10\0\20\0\0header_page\0" + words(0) + b"header_event\0"
           + words(0) + struct.pack("<II", 0, 1) + b"test\0" + struct.pack("<IQ", 1, len(FORMAT))
           + FORMAT)
FEATURES = {
    1: TRACING + bytes(-len(TRACING) % 8),
    2: record(0, struct.pack("<i20sI", -1, b"k" * 20, 20) + text("[kernel.kallsyms]"), KERNEL),
    3: sized("elsewhere"),
    12: struct.pack("<II", len(EVENTS), 128) + b"".join(
        attr + struct.pack("<I", 1) + sized(name) + words(number)
        for number, (name, attr) in EVENTS.items()),
    29: struct.pack("<IIQQ", 1, 1, 1_700_000_000 * 10**9, 0),
}


def cycles(time, counts, *chain):
    group = words(2, counts[0], CYCLES, counts[1], MISSES)
    return sample(CYCLES, time, group + words(len(chain), *chain) + words(1, 0, 0, 0) + words(5))


def records():
    """The second round begins with records that are older than the end of the first."""
    mapping = struct.pack("<ii", 7, 7) + words(0x1000, 0x1000, 0)
    kernel = struct.pack("<ii", -1, 0)
    raw = struct.pack("<IHHi4sHH4s", 20, 77, 0, 2, b"abc", 16, 3, b"/x")
    return [
        side(1, 0, kernel + words(0x9000, 0x1000, 0x9000) + text("[kernel.kallsyms]_text"), KERNEL),
        side(1, 0, kernel + words(0xa000, 0x1000, 0) + text("/lib/snd-pcm.ko.xz"), KERNEL),
        side(17, 0, words(0xb000, 0x100) + text("bpf_prog_1_filter"), KERNEL),
        side(19, 0, words(5) + text(f"/system.slice/docker-{CONTAINER}.scope")),
        side(7, 0, struct.pack("<iiiiQ", 7, 1, 7, 1, 0)),
        side(10, 1, mapping + words(0, 9, 0, 5) + text("/absent/program")),
        cycles(5_000_000, (100, 0), -128, 0xb010, 0xa010, 0x9010, -512, 0x1010, 0x1020),
        record(68),
        side(3, 2, struct.pack("<ii", 7, 7) + text("forged")),
        cycles(5_000_500, (250, 4), -512, 0x1010),
        side(2, 5_000_600, words(CYCLES, 3)),
        sample(TRACEPOINT, 6_000_000, raw),
        record(68),
        sample(FAULTS, 7_000_000, words(2, 0x8000, 0x8000, 0x1010, 16, 0, 0, 16),
               address=words(0x1800)),
        side(13, 0, words(5)),
    ]


def compressed(data, kind):
    """A Zstandard frame of one stored block, which is cut in two within a record."""
    frame = b"\x28\xb5\x2f\xfd\0\x20" + (len(data) << 3).to_bytes(3, "little") + data
    parts = frame[:100], frame[100:]
    if kind == 83:
        parts = [words(len(part)) + part + bytes(-len(part) % 8) for part in parts]
    return b"".join(record(kind, part) for part in parts)


def as_file(data):
    start = 104 + len(EVENTS) * (8 + 144)
    ids = words(*EVENTS)
    attrs = b"".join(attr + words(104 + 8 * index, 8)
                     for index, (_, attr) in enumerate(EVENTS.values()))
    table, at = b"", start + len(data) + 16 * len(FEATURES)
    for contents in FEATURES.values():
        table, at = table + words(at, len(contents)), at + len(contents)
    head = b"PERFILE2" + words(104, 144, 104 + len(ids), len(attrs), start, len(data), 0, 0,
                               sum(1 << feature for feature in FEATURES), 0, 0, 0)
    return head + ids + attrs + data + table + b"".join(FEATURES.values())


def as_pipe(data):
    head = [record(64, attr + words(number)) for number, (_, attr) in EVENTS.items()]
    head += [record(80, words(feature) + contents) for feature, contents in FEATURES.items()
             if feature != 1]
    head += [record(66, words(len(FEATURES[1]))), FEATURES[1]]
    return b"PERFILE2" + words(16) + b"".join(head) + data


PLAIN = b"".join(records())
FILES = {"file": as_file(PLAIN), "pipe": as_pipe(PLAIN),
         "compressed_file": as_file(compressed(PLAIN, 81)),
         "compressed_pipe": as_pipe(compressed(PLAIN, 83))}
