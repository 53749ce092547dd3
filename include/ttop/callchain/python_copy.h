/* A thread's Python frames as BPF programs send them. They include this header too. */
#pragma once

#include <linux/types.h>

/* Offsets and sizes in one version of 64-bit CPython. 0 stands for a member that it lacks. */
struct python_layout {
	__u8 minor;
	__u8 thread_id, thread_frame, thread_cframe; /* in PyThreadState */
	/* A cframe lies on the C stack, in each call of the evaluation loop. */
	__u8 cframe_frame, cframe_previous;
	__u16 frame_type_size; /* where frames are objects */
	__u8 frame_read;       /* how much of a frame is needed */
	__u8 frame_previous, frame_code, frame_position, frame_owner, frame_is_entry;
	/* Values of the owner. From @owner_entry up, the frame only marks a call from C. */
	__u8 owner_generator, owner_entry;
	__u8 code_size; /* without the instructions, which follow where frames are no objects */
	__u8 code_name, code_file, code_lines, code_first_line, code_first_traceable;
	__u8 ascii_data, wide_data; /* in a compact str */
};

#define PYTHON_OBJECT_TYPE 8
#define PYTHON_TYPE_SIZE 32
#define PYTHON_BYTES_DATA 32
#define PYTHON_INSTRUCTION_BYTES 2

/* The head of a str. That of a bytes object ends before @state. */
struct python_string {
	__u64 references, type, length, hash;
	__u8 state;
};

#define PYTHON_STRING_WIDTH(state) ((state) >> 2 & 7)
#define PYTHON_STRING_COMPACT 0x20
#define PYTHON_STRING_ASCII 0x40

#define PYTHON_MAX_FRAMES 1024

/* Frames follow, innermost first. All offsets count from the start of this structure. */
struct python_copy {
	__u64 code_type; /* the address of PyCode_Type, which tells the interpreter's file */
	__u64 cframe;	 /* the innermost */
	__u32 layout;	 /* an index into python_layouts.def */
	__u32 end;	 /* enum python_end */
};

enum python_end {
	PYTHON_COMPLETE,
	PYTHON_FULL,
	PYTHON_UNREADABLE,
};

/* A copy of a str or bytes object, with its head. It may be cut short; empty if unreadable. */
struct python_object {
	__u16 offset, size;
};

struct python_code {
	__s32 first_line, first_traceable;
	struct python_object name, file, lines;
};

enum {
	PYTHON_FRAME_MARK = 1,	    /* no code runs in it; @position is its own address */
	PYTHON_FRAME_ENTRY = 2,	    /* C code has called it */
	PYTHON_FRAME_GENERATOR = 4, /* or a coroutine */
};

/* The objects that no earlier frame has needed follow it. */
struct python_frame {
	__s64 position; /* f_lasti, or the instruction's offset in bytes where there is none */
	struct python_code code;
	__u16 flags;
	__u16 next; /* the offset of the next frame, or of the end */
};
