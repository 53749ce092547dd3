/* The state of a walk over Python frames, which is part of a record's buffer. */
#pragma once

#include <stdbool.h>
#include <ttop/callchain/python_copy.h>

#define PYTHON_SLOTS 32
#define PYTHON_WINDOW 4096
#define PYTHON_KNOWN_THREADS 128
#define PYTHON_COPIED_OBJECTS 64

/* What a search of one thread's local variables has found. */
struct python_thread {
	__u64 digest; /* of the thread and those variables */
	__u64 state;  /* its PyThreadState, or 0 */
	__u64 code_type;
	__u32 layout;
};

/* An object already in this record. No address is reused while a thread is in the kernel. */
struct python_copied {
	__u64 address, record;
	struct python_code code;
};

struct python_walk {
	__u64 slots[2 * PYTHON_SLOTS];
	/* A layout's offsets have 8 bits, so any word that they name lies in these. */
	__u8 state[256 + 8], code[256 + 8], window[PYTHON_WINDOW + 256 + 8];
	__u64 window_start, window_end; /* of the frames that it holds */
	struct python_layout layout;
	struct python_thread thread;
	__u64 self;	    /* what pthread_self() returns */
	__u64 lowest;	    /* no thread's state lies below it */
	__u64 native_stamp; /* of the last main thread that ran no Python */
	bool is_native;	    /* what the last search has settled */
	__u64 next_frame, cframe;
	__u64 record;	    /* counts them */
	__u64 digest;	    /* of the places that the copied frames are at */
	__u32 start, limit; /* in the buffer */
	__u32 lines_limit;  /* line tables leave the rest to names */
	__u32 end;	    /* enum python_end */
	struct python_thread known[PYTHON_KNOWN_THREADS];
	struct python_copied codes[PYTHON_COPIED_OBJECTS], files[PYTHON_COPIED_OBJECTS];
};
