/*
 * The first byte chooses a version of CPython. The rest is taken as a process's memory, which the
 * BPF programs' own code walks, and as what they might have sent.
 */
#include <ttop/base/memory.h>

#include "src/bpf/program/python_thread.h"
#include "src/callchain/python/placement.h"

#define NATIVE_FRAMES 4
#define ROOM 24

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct python_bytes memory;

/* The memory repeats, so that most words are addresses. One page in sixteen is missing. */
static long read_user(void *to, __u64 size, __u64 address)
{
	memset(to, 0, size);
	if (address / PAGE_BYTES % 16 == 15)
		return -1;
	address %= memory.size;
	memcpy(to, memory.data + address, MIN(size, memory.size - address));
	return 0;
}

static void decode(const struct python_layout *layout, const void *bytes, size_t size)
{
	static const struct location loop = { .runs_python = true }, other;
	struct frame native_frames[NATIVE_FRAMES] = {
		{ 1, &other }, { 2, &loop }, { 3, &other }, { 4, &loop }
	};
	uint64_t native_pointers[NATIVE_FRAMES] = { 0, 64, 128, 256 }, pointers[ROOM];
	struct frame frames[ROOM];
	struct unwinding native = { native_frames, native_pointers, NATIVE_FRAMES,
				    1 + memory.size % NATIVE_FRAMES, memory.size / 4 % 2 };
	struct unwinding out = { frames, pointers, ROOM };
	void *copy = memcpy(xmalloc(size), bytes, size);
	const struct user_stack stack = { .registers.abi = ABI_NATIVE,
					  .bytes = memory.data,
					  .size = memory.size,
					  .python = { copy, size } };
	const struct string *path = string_alloc("python", 6);
	struct python_frames python = { 0 };

	python_frames_decode(&python, layout, path, &stack);
	python_place_frames(&python, &native, &out);
	if (out.depth != MIN(native.depth + python.calls.count, (size_t)ROOM))
		abort();
	python_frames_free(&python);
	shared_put(path);
	free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct record_buffer out;

	if (size <= sizeof(struct python_copy))
		return 0;

	const struct python_layout *layout = &python_layouts[data[0] % PYTHON_LAYOUTS];
	const __u32 limit = 60000u >> data[0] / 64 * 2;

	memory = (struct python_bytes){ data + 1, size - 1 };
	decode(layout, memory.data, memory.size);

	python_read_slots(&out.python, size, 0);
	python_search_slots(&out.python);
	/* Few inputs would pass for a thread's state, so the walk does not depend on that. */
	if (!python_find_thread(&out.python, size)) {
		out.python.layout = *layout;
		out.python.thread.code_type = 0;
		read_user(out.python.state, PYTHON_STATE_READ, 0);
	}
	out.used = 0;
	python_copy_thread(&out, limit);
	if (out.used > limit)
		abort();
	decode(layout, out.bytes, out.used);
	return 0;
}
