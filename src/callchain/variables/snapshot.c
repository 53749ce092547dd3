#include "snapshot.h"

#include "src/callchain/site.h"
#include <sys/mman.h>
#include <unistd.h>

#define UNWOUND_MAX 256
#define DESCRIBED_MAX 48
/* Of a recursion, a few rounds tell as much as all. */
#define SAME_PLACE_MAX 4

static bool is_wanted(const struct snapshot *snapshot, uint64_t ip)
{
	size_t described = 0, same = 0;

	vector_for_each(frame, &snapshot->frames) {
		described += frame->object != NULL;
		same += frame->registers.ip == ip;
	}
	return described < DESCRIBED_MAX && same < SAME_PLACE_MAX;
}

static void add_frame(struct snapshot *snapshot, struct symbols *symbols,
		      const struct address_space *space, const struct frame_registers *registers)
{
	const struct mapping *mapping =
		address_space_find(space, registers->ip - registers->in_call);
	struct object *object = object_of_mapping(symbols, space, mapping);
	struct snapshot_frame frame = { *registers };

	if (object && object->kind == OBJECT_FILE && is_wanted(snapshot, registers->ip) &&
	    mapping_bias(mapping, object, &frame.bias)) {
		frame.object = shared_get(object);
		mapped_file_expect_reads(object->file, 1);
	}
	vector_push(&snapshot->frames, frame);
}

/* After an overflow a copy begins in the guard, with zeros that the program never wrote. */
static void add_copy(struct snapshot *snapshot, const struct address_space *space, uint64_t start,
		     const char *bytes, size_t size)
{
	const struct mapping *mapping = address_space_next(space, start);
	uint64_t skipped;

	while (mapping && !(mapping->protection & PROT_READ))
		mapping = address_space_next(space, mapping->end);
	skipped = mapping && mapping->start > start ? mapping->start - start : 0;
	if (skipped >= size)
		return;
	size -= skipped;
	vector_push(&snapshot->memory,
		    (struct memory_range){ start + skipped, size,
					   memcpy(xmalloc(size), bytes + skipped, size) });
}

/* String constants lie there. */
static void add_constant_ranges(struct snapshot *snapshot, const struct address_space *space)
{
	for (const struct mapping *mapping = address_space_next(space, 0); mapping;
	     mapping = address_space_next(space, mapping->end)) {
		if (mapping->protection & PROT_WRITE || !(mapping->protection & PROT_READ))
			continue;
		vector_for_each(frame, &snapshot->frames) {
			if (!frame->object ||
			    !image_segment_at(&frame->object->image,
					      mapping->start - frame->bias) ||
			    strcmp(frame->object->path->text, mapping->path->text))
				continue;
			vector_push(&snapshot->memory,
				    (struct memory_range){ mapping->start,
							   mapping->end - mapping->start, NULL,
							   frame->object, mapping->file_offset });
			break;
		}
	}
}

void snapshot_capture(struct snapshot *snapshot, struct symbols *symbols,
		      const struct address_space *space, const struct user_stack *stack,
		      const void *red_zone, size_t red_zone_size)
{
	struct frame_registers *found = xcalloc(UNWOUND_MAX, sizeof(*found));
	size_t count = unwind_registers(symbols, space, stack, found, UNWOUND_MAX);
	struct buffer bytes = { 0 };

	snapshot->abi = stack->registers.abi;
	for (size_t i = 0; i < count; i++)
		add_frame(snapshot, symbols, space, &found[i]);
	free(found);
	buffer_add(&bytes, red_zone, red_zone_size);
	buffer_add(&bytes, stack->bytes, stack->size);
	add_copy(snapshot, space, registers_sp(&stack->registers) - red_zone_size, bytes.data,
		 bytes.length);
	buffer_free(&bytes);
	add_copy(snapshot, space, stack->interrupted.sp, stack->interrupted.bytes,
		 stack->interrupted.size);
	add_constant_ranges(snapshot, space);
}

void snapshot_free(struct snapshot *snapshot)
{
	vector_for_each(frame, &snapshot->frames) {
		if (frame->object)
			mapped_file_expect_reads(frame->object->file, -1);
		shared_put(frame->object);
		vector_free(&frame->entries);
	}
	vector_for_each(range, &snapshot->memory)
		free(range->copy);
	vector_free(&snapshot->frames);
	vector_free(&snapshot->memory);
}

static size_t read_file(const struct object *object, uint64_t offset, void *out, size_t size)
{
	int fd = mapped_file_begin(object->file);
	ssize_t got;

	if (fd < 0)
		return 0;
	got = object_was_rewritten(object, fd) ? 0 : pread(fd, out, size, (off_t)offset);
	mapped_file_end(object->file);
	return (size_t)MAX(got, 0);
}

size_t snapshot_read(const struct snapshot *snapshot, uint64_t address, void *out, size_t size)
{
	vector_for_each(range, &snapshot->memory) {
		uint64_t at = address - range->start;

		if (at >= range->size)
			continue;
		size = MIN(size, range->size - at);
		if (!range->copy)
			return read_file(range->object, range->file_offset + at, out, size);
		memcpy(out, range->copy + at, size);
		return size;
	}
	return 0;
}
