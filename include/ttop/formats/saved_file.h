/*
 * Writes a file atomically, with mode 0600 and the sudo user as owner. It never follows a link, and
 * replaces an existing file only if asked.
 */
#pragma once

#include <ttop/formats/output.h>

struct saved_file {
	struct output output; /* write here */
	int directory_fd;
	char *path, temporary_name[40];
	bool is_named; /* the temporary name exists */
	bool replace;
};

#define SAVED_FILE_STAMP_SIZE sizeof("20260301-140211.204")

/* The present time for a file's name. It is in UTC, so that the names sort by age. */
const char *saved_file_stamp(char stamp[SAVED_FILE_STAMP_SIZE]);
/* Fails with errno EEXIST if the file exists and @replace is false. */
int saved_file_begin(struct saved_file *file, const char *path, bool replace, struct error *err);
/* Both release @file; a failed commit leaves nothing behind. */
int saved_file_commit(struct saved_file *file, struct error *err);
void saved_file_discard(struct saved_file *file);
