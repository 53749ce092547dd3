/* What a process's memory is to people. It needs the capture lock. */
#pragma once

#include "fault.h"

/* Rations the reading of /proc. A zeroed one is ready. */
struct memory_watch {
	uint64_t maps_read_ns;
	struct {
		pid_t pid;
		uint64_t read_ns, bytes;
	} resident[64];
};

/* A path, "[anon]", "[heap]", "[stack]" and so on. */
const char *mapping_name(const struct address_space *space, const struct mapping *mapping);
bool mapping_is_file(const struct mapping *mapping);
/* The mapping at the fault's address; NULL if there was none, or it is not known. */
const struct mapping *memory_find_mapping(struct memory_watch *watch, struct thread *thread,
					  const struct fault *fault);
/* The process's resident size at about @time_ns; 0 if it is not known. */
uint64_t memory_resident_size(struct memory_watch *watch, pid_t pid, uint64_t time_ns);
