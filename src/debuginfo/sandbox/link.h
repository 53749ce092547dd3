/* ttop's connection to one parser. It trusts nothing that arrives, and never waits without end. */
#pragma once

#include <time.h>
#include <ttop/base/buffer.h>
#include <ttop/debuginfo/elf_names.h>

struct parser_limits {
	uint64_t cpu_ns;	 /* for one answer */
	uint64_t cpu_ns_per_mib; /* more for each MiB of the files that it has been given */
	uint64_t stall_ns;	 /* without any use of the CPU */
};

struct file_identity {
	uint64_t device, inode;
};

struct link {
	int socket;
	bool is_ready; /* the parser has started and is confined */
	clockid_t cpu_clock;
	struct parser_limits limits;
	uint64_t bytes_given;
	struct debug_search search;
	char *failure; /* why there is no parser any more, as in "crashed"; else NULL */
	struct buffer incoming;

	/* ttop's descriptor of the file, or -1. Its owner may put a copy under the same number. */
	int fd;
	struct file_identity given; /* what the parser got */
	bool was_replaced;	    /* at the last tick */
	bool was_recalled;	    /* the parser was ended for still holding the original */
};

void link_open(struct link *link, const struct debug_search *search);
/* Ends the parser. */
void link_close(struct link *link);
/* Ends the parser, and keeps the reason unless there is one. Returns false. */
bool link_fail(struct link *link, const char *format, ...) PRINTF_LIKE(2);
/* Sends @question, with the link's descriptor if asked, and replaces @answer. False: it failed. */
bool link_exchange(struct link *link, const struct buffer *question, bool with_descriptor,
		   struct buffer *answer);
