/* All files that processes map as code, and the thread that releases them. For use in capture. */
#pragma once

#include <ttop/base/notifier.h>
#include <ttop/process/mapped_file.h>

struct mapped_files;

struct mapped_files *mapped_files_alloc(const struct notifier *notifier);
/* @observer then hears of each mapping of a file as code. */
void mapped_files_observe(struct mapped_files *files,
			  void (*observer)(void *context, const char *path), void *context);
/* No file may be referenced any more. */
void mapped_files_free(struct mapped_files *files);
/* Until this is called, no file is touched and mappings have none. */
void mapped_files_enable(struct mapped_files *files);

/* For mappings that were recorded at another time, and perhaps on another machine. */
struct file_finder {
	/* An O_PATH descriptor of the file that was mapped, or -1. */
	int (*find)(void *context, const char *path);
	void *context;
	bool is_this_host, is_this_kernel; /* so its perf maps are in /tmp, and its vDSO is ours */
};

/*
 * From now on no process is looked at, and files are held to the end. A record's inode is then any
 * number that tells the files of one path apart.
 */
void mapped_files_use_finder(struct mapped_files *files, const struct file_finder *finder);

/* After each round. No event before @handled_ns has a stack that is yet to be unwound. */
void mapped_files_collect(struct mapped_files *files, uint64_t handled_ns);

/*
 * These are for address spaces. The results are valid until mapped_files_collect(), and beyond
 * with a reference.
 */

/* NULL for anonymous memory. */
struct mapped_file *mapped_files_find(struct mapped_files *files, const struct ancestry *ancestry,
				      const struct mapping_record *record);
struct mapped_file *mapped_files_add_jit(struct mapped_files *files, pid_t pid);
