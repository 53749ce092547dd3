/* What is known of a thread at one moment: its frames' registers, and some of its memory. */
#pragma once

#include "src/callchain/unwind/frame_registers.h"
#include <ttop/base/buffer.h>
#include <ttop/debuginfo/frame_variables.h>

struct object;

struct snapshot_frame {
	struct frame_registers registers;
	struct object *object; /* a reference; NULL if the frame's variables are not wanted */
	uint64_t bias;
	struct frame_entries entries;
};

/* A copy of some of the stack, or a range that @object's file is mapped at and none can write. */
struct memory_range {
	uint64_t start, size;
	char *copy;
	struct object *object; /* one of the frames' */
	uint64_t file_offset;
};

struct snapshot {
	enum abi abi;
	VECTOR(struct snapshot_frame) frames; /* innermost first */
	VECTOR(struct memory_range) memory;
};

#define VALUE_BYTES_MAX 256

enum byte_state {
	BYTE_KNOWN,
	BYTE_OPTIMIZED_OUT,
	BYTE_NOT_CAPTURED, /* it is in memory or a register of which there is no copy */
	BYTE_UNKNOWN,	   /* DWARF describes it in a way that is not understood */
};

/* The start of a value. */
struct value_bytes {
	uint8_t bytes[VALUE_BYTES_MAX];
	uint8_t states[VALUE_BYTES_MAX];
};

/* In capture: fills the zeroed @snapshot, but for its frames' entries. See variables_request(). */
void snapshot_capture(struct snapshot *snapshot, struct symbols *symbols,
		      const struct address_space *space, const struct user_stack *stack,
		      const void *red_zone, size_t red_zone_size);
void snapshot_free(struct snapshot *snapshot);

/* Returns how many bytes it got. It may read a file. */
size_t snapshot_read(const struct snapshot *snapshot, uint64_t address, void *out, size_t size);
void snapshot_evaluate(const struct snapshot *snapshot, size_t frame,
		       const struct frame_entry *variable, struct value_bytes *out);
/* @variable is one of the frame's entries. The text is escaped. */
void snapshot_format(struct buffer *out, const struct snapshot *snapshot, size_t frame,
		     const struct frame_entry *variable);
