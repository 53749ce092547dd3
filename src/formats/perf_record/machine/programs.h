/* Finds the very files that were mapped: at their paths, or in perf's cache of builds. */
#pragma once

#include <ttop/process/target_file.h>

#include "src/formats/perf_record/header.h"

/* What a mapping's record tells of its file. */
struct program_identity {
	struct build_id build_id; /* empty if unknown */
	uint64_t inode;		  /* 0 if unknown */
	time_t recorded;	  /* it was not modified after this; 0 if unknown */
};

/* An O_PATH descriptor, or -1 if there is no such file, or it has been replaced. */
int recorded_program_find(const char *path, const struct program_identity *identity);
/* The path of one of the files that perf keeps for a build, such as "kallsyms". Free it. */
char *build_cache_path(const struct build_id *id, const char *name);
