/* Finds the very file that a process has mapped, wherever its root is and whatever has its name. */
#pragma once

#include <ttop/process/mapping.h>

struct found_file {
	int fd; /* -1 if it was not found */
	bool is_remote;
	struct stat status;
};

/* Gives an O_PATH descriptor, or with @to_read one that reads. False if the file system hangs. */
bool file_search(const struct ancestry *ancestry, const struct mapping_record *record, bool to_read,
		 struct found_file *out);
/* Trades @file's descriptor for one that reads, or for -1. False if the file system hangs. */
bool found_file_reopen(struct found_file *file);
