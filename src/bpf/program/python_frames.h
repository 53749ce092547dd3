/*
 * Copies a thread's Python frames, with the name, file and line table of their code. Nothing is
 * remembered from one record to the next: a code object and its strings may all be replaced by
 * others at the same addresses, and the process may be gone before user space could look.
 */
#pragma once

#include "buffer.h"

/* Most names and line tables fit, so one read is enough. */
#define PYTHON_FIRST_READ 256
#define PYTHON_TEXT_MAX PAGE_BYTES
#define PYTHON_LINES_READS 3
#define PYTHON_BATCH 32
/* A frame's reference to its code has tags in the lowest bits. */
#define PYTHON_TAG_BITS 7ULL

static __always_inline __u64 python_word(const __u8 *object, __u8 offset)
{
	return *(const __u64 *)(object + offset);
}

static __always_inline __s32 python_int(const __u8 *object, __u8 offset)
{
	return *(const __s32 *)(object + offset);
}

/* From the thread's state, which has been read. */
__noinline int python_find_first_frame(struct python_walk *walk)
{
	if (!walk)
		return 0;
	walk->window_end = 0;
	walk->cframe = walk->layout.thread_cframe ?
			       python_word(walk->state, walk->layout.thread_cframe) :
			       0;
	if (walk->layout.thread_frame)
		walk->next_frame = python_word(walk->state, walk->layout.thread_frame);
	else
		read_user(&walk->next_frame, sizeof(walk->next_frame),
			  walk->cframe + walk->layout.cframe_frame);
	return 0;
}

/*
 * The frame at @address, or NULL. A read costs more than its bytes do, and callers' frames mostly
 * lie just below, so it takes the page up to the frame.
 */
static __always_inline const __u8 *python_read_frame(struct python_walk *walk, __u64 address)
{
	__u64 offset = at_most(address % PYTHON_WINDOW, PYTHON_WINDOW - 1);
	__u64 size = offset + walk->layout.frame_read;

	if (address - offset != walk->window_start || address >= walk->window_end) {
		walk->window_end = 0;
		if (read_user(walk->window, size, address - offset))
			return NULL;
		walk->window_start = address - offset;
		walk->window_end = address + 1;
	}
	return address % sizeof(__u64) ? NULL : walk->window + offset;
}

/* Appends a str, or a bytes object, until the buffer has @limit bytes. Returns its size there. */
__noinline int python_copy_object(struct record_buffer *out, __u64 address, int is_text,
				  __u32 limit)
{
	__u64 size = PAGE_BYTES - address % PAGE_BYTES, wanted;
	const struct python_string *string;

	if (!out || out->used + PYTHON_FIRST_READ > limit)
		return 0;
	string = buffer_end(out);
	size = at_most(size < sizeof(*string) ? sizeof(*string) : size, PYTHON_FIRST_READ);
	if (read_user((void *)string, size, address))
		return 0;
	wanted = (__u32)string->length;
	if (!is_text)
		wanted += PYTHON_BYTES_DATA;
	else if (string->state & PYTHON_STRING_ASCII)
		wanted = at_most(wanted + out->python.layout.ascii_data, PYTHON_TEXT_MAX);
	else
		wanted = at_most(wanted * PYTHON_STRING_WIDTH(string->state) +
					 out->python.layout.wide_data,
				 PYTHON_TEXT_MAX);
	if (wanted <= size) {
		out->used += (__u32)wanted;
		return (int)wanted;
	}
	out->from = address + size;
	out->end = address + (wanted < limit - out->used ? wanted : limit - out->used);
	out->used += (__u32)size;
	for (int i = 0; i < PYTHON_LINES_READS && out->from != out->end; i++) {
		size = at_most(out->end - out->from, 2 * PAGE_BYTES);
		if (read_user(buffer_end(out), size, out->from))
			break;
		out->used += (__u32)size;
		out->from += size;
	}
	return (int)(out->from - address);
}

static __always_inline void python_add_object(struct record_buffer *out,
					      struct python_object *object, __u8 member,
					      bool is_text)
{
	struct python_walk *walk = &out->python;

	object->offset = (__u16)(out->used - walk->start);
	object->size = (__u16)python_copy_object(out, python_word(walk->code, member), is_text,
						 is_text ? walk->limit : walk->lines_limit);
	out->used = (out->used + 7) & ~7u;
}

static __always_inline struct python_copied *python_place(struct python_copied *table,
							  __u64 address)
{
	return &table[at_most(address * 0x9e3779b97f4a7c15 >> 32 & (PYTHON_COPIED_OBJECTS - 1),
			      PYTHON_COPIED_OBJECTS - 1)];
}

/* Returns whether @address holds a code object. Its place in the table then describes it. */
__noinline int python_copy_code(struct record_buffer *out, __u64 address)
{
	struct python_copied *copied, *file;
	struct python_walk *walk;
	__u64 file_address;

	if (!out)
		return false;
	walk = &out->python;
	if (read_user(walk->code, walk->layout.code_size, address) ||
	    python_word(walk->code, PYTHON_OBJECT_TYPE) != walk->thread.code_type)
		return false;
	copied = python_place(walk->codes, address);
	copied->address = address;
	copied->record = walk->record;
	copied->code.first_line = python_int(walk->code, walk->layout.code_first_line);
	copied->code.first_traceable = python_int(walk->code, walk->layout.code_first_traceable);
	python_add_object(out, &copied->code.name, walk->layout.code_name, true);
	file_address = python_word(walk->code, walk->layout.code_file);
	file = python_place(walk->files, file_address);
	if (file->address != file_address || file->record != walk->record) {
		file->address = file_address;
		file->record = walk->record;
		python_add_object(out, &file->code.file, walk->layout.code_file, true);
	}
	copied->code.file = file->code.file;
	python_add_object(out, &copied->code.lines, walk->layout.code_lines, false);
	return true;
}

static __always_inline __u16 python_frame_flags(const struct python_layout *layout,
						const __u8 *frame)
{
	__u8 owner = frame[layout->frame_owner];

	if (layout->frame_type_size)
		return PYTHON_FRAME_ENTRY;
	if (layout->owner_entry && owner >= layout->owner_entry)
		return PYTHON_FRAME_MARK;
	return (owner == layout->owner_generator ? PYTHON_FRAME_GENERATOR : 0) |
	       (layout->frame_is_entry && frame[layout->frame_is_entry] ? PYTHON_FRAME_ENTRY : 0);
}

static __always_inline bool python_stop(struct python_walk *walk, enum python_end end)
{
	walk->end = end;
	return false;
}

/* Returns whether the walk goes on. */
__noinline int python_copy_frame(struct record_buffer *out)
{
	const struct python_layout *layout;
	struct python_frame *frame;
	struct python_copied *copied;
	struct python_walk *walk;
	const __u8 *theirs;
	__u64 code;

	if (!out)
		return false;
	walk = &out->python;
	layout = &walk->layout;
	if (!walk->next_frame)
		return python_stop(walk, PYTHON_COMPLETE);
	if (out->used + sizeof(*frame) + 3 * PYTHON_FIRST_READ > walk->limit)
		return python_stop(walk, PYTHON_FULL);
	theirs = python_read_frame(walk, walk->next_frame);
	if (!theirs)
		return python_stop(walk, PYTHON_UNREADABLE);
	frame = buffer_end(out);
	out->used += sizeof(*frame);
	*frame = (struct python_frame){ (__s64)walk->next_frame,
					.flags = python_frame_flags(layout, theirs) };
	if (frame->flags != PYTHON_FRAME_MARK) {
		code = python_word(theirs, layout->frame_code) & ~PYTHON_TAG_BITS;
		copied = python_place(walk->codes, code);
		if ((copied->address != code || copied->record != walk->record) &&
		    !python_copy_code(out, code)) {
			out->used -= (__u32)sizeof(*frame);
			return python_stop(walk, PYTHON_UNREADABLE);
		}
		frame->code = copied->code;
		frame->position = layout->frame_type_size ?
					  python_int(theirs, layout->frame_position) :
					  (__s64)(python_word(theirs, layout->frame_position) -
						  code - layout->code_size);
		walk->digest = (walk->digest + code) * 0x9e3779b97f4a7c15 + (__u64)frame->position;
	}
	frame->next = (__u16)(out->used - walk->start);
	walk->next_frame = python_word(theirs, layout->frame_previous);
	return true;
}

/* Two short loops are verified faster than one long one. */
__noinline int python_copy_batch(struct record_buffer *out)
{
	KEEP_LOOP
	for (int i = 0; i < PYTHON_BATCH; i++)
		if (!python_copy_frame(out))
			return false;
	return true;
}

/*
 * Appends a struct python_copy of the thread that has been found, and its frames. They take at most
 * three quarters of what is left until @limit.
 */
__noinline int python_copy_thread(struct record_buffer *out, __u32 limit)
{
	struct python_copy *copy;
	struct python_walk *walk;

	if (!out || out->used + sizeof(*copy) > limit)
		return 0;
	walk = &out->python;
	walk->record++;
	walk->start = out->used;
	walk->limit = out->used + (limit - out->used) / 4 * 3;
	walk->lines_limit = out->used + (limit - out->used) / 8 * 5;
	walk->end = PYTHON_FULL;
	python_find_first_frame(walk);
	copy = buffer_end(out);
	out->used += sizeof(*copy);
	KEEP_LOOP
	for (int i = 0; i < PYTHON_MAX_FRAMES / PYTHON_BATCH; i++)
		if (!python_copy_batch(out))
			break;
	*copy = (struct python_copy){ walk->thread.code_type, walk->cframe, walk->thread.layout,
				      walk->end };
	return 0;
}
