/*
 * A file that processes map as code. It is held for as long as a live process maps it, so that its
 * frames get names even if it is deleted. If it is still needed after that, it is copied to memory.
 * Any thread may call these.
 */
#pragma once

#include <ttop/process/mapping.h>

/*
 * A descriptor that reads the file until mapped_file_end(), or -1. It may come to stand for a copy.
 * This can wait for a lease check or a remote file system, so it is not for the capture thread.
 */
int mapped_file_begin(struct mapped_file *file);
/* The same, but only if the file is open already. */
int mapped_file_try_begin(struct mapped_file *file);
void mapped_file_end(struct mapped_file *file);
/* Since it was mapped. Ask between mapped_file_begin() and mapped_file_end(). */
enum file_change mapped_file_change(struct mapped_file *file);

/* Counts the reads that are yet to come, for whose sake the file is copied. */
void mapped_file_expect_reads(struct mapped_file *file, int count);
bool mapped_file_is_mapped(struct mapped_file *file);
/* Whether it lies on a file system such as NFS or FUSE, which may hang. */
bool mapped_file_is_remote(struct mapped_file *file);
/* Of the process that mapped it last. */
struct ancestry mapped_file_ancestry(struct mapped_file *file);
/* For MAPPED_JIT: a descriptor for target_file_reopen(), which the caller closes; or -1. */
int mapped_file_find_perf_map(struct mapped_file *file, struct stat *status);
