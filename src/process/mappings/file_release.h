/* The thread that lets go of files that no live process maps. */
#pragma once

#include "held_file.h"

struct file_releaser;

struct file_releaser *file_releaser_alloc(void);
void file_releaser_free(struct file_releaser *releaser);
/* It keeps a reference until file_releaser_remove(). */
void file_releaser_add(struct file_releaser *releaser, struct held_file *held);
void file_releaser_remove(struct file_releaser *releaser, struct held_file *held);
/* Events up to @handled_ns need no more files. With @wake it looks at them at once. */
void file_releaser_advance(struct file_releaser *releaser, uint64_t handled_ns, bool wake);
