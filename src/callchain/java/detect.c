#include "detect.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <ttop/base/errnos.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/units.h>
#include <ttop/kernel/proc.h>

/* Another kind of process with generated code may yet load a JVM. */
#define SEARCH_INTERVAL NS_PER_S
#define NOTICES_MAX 16

bool is_jvm_library(const char *path)
{
	return !strcmp(path_basename(path), "libjvm.so");
}

static const struct mapping *find_library(const struct address_space *space)
{
	const struct mapping *at = address_space_next(space, 0);

	while (at && !(at->file && is_jvm_library(at->file->path->text)))
		at = address_space_next(space, at->end);
	return at;
}

static void tell_once(struct symbols *symbols, const struct jvm *jvm, const char *reason)
{
	struct map *told = &symbols->unsupported_jvms;

	if (told->count < NOTICES_MAX && !map_put(told, hash_text(jvm->path->text), told))
		notify(&symbols->notifier, "no Java frames for %s: %s", jvm->path->text, reason);
}

static void open_jvm(struct symbols *symbols, struct object *jit, const struct mapping *library)
{
	pid_t pid = mapped_file_ancestry(jit->file).pids[0];
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/mem", proc_live_thread(pid, pid) ?: pid);

	int fd = open(path, O_RDONLY | O_CLOEXEC), error = errno;

	jit->jvm = jvm_alloc(library->file->path, fd, library->start - library->file_offset);
	if (fd >= 0)
		return;
	jit->jvm->state = error == ENOENT || error == ESRCH ? JVM_ENDED : JVM_UNSUPPORTED;
	if (jit->jvm->state == JVM_UNSUPPORTED) {
		struct error err;

		error_set(&err, "its memory cannot be read: %s", errno_text(error));
		tell_once(symbols, jit->jvm, err.text);
	}
}

static void search_jvm(const struct cursor *cursor, struct object *jit)
{
	const struct mapping *library = find_library(cursor->space);

	/* Reading its memory reads its file, so the loader first finds out whether that answers. */
	if (library && mapped_file_is_remote(library->file)) {
		const struct object *object =
			object_of_mapping(cursor->symbols, cursor->space, library);

		if (!object || object->is_unreadable)
			return;
	}
	if (library)
		open_jvm(cursor->symbols, jit, library);
	jit->next_jvm_search_ns = monotonic_ns() + SEARCH_INTERVAL;
}

static struct jvm *jvm_of_mapping(const struct cursor *cursor, const struct mapping *mapping)
{
	struct symbols *symbols = cursor->symbols;

	if (!mapping || !mapping->file || mapping->file->kind != MAPPED_JIT)
		return NULL;

	struct object *jit = object_of_mapping(symbols, cursor->space, mapping);

	if (!jit->jvm && symbols->handled_ns >= jit->next_jvm_search_ns)
		search_jvm(cursor, jit);

	struct jvm *jvm = jit->jvm;
	struct error err;

	if (!jvm || jvm->state == JVM_UNSUPPORTED)
		return NULL;
	jvm_begin(jvm, monotonic_ns(), symbols->handled_ns);
	if (jvm->state == JVM_STARTING && !jvm_connect(jvm, &err))
		tell_once(symbols, jvm, err.text);
	return jvm;
}

struct jvm *jvm_at(const struct cursor *cursor)
{
	uint64_t pc = cursor->value[cursor->roles.ip];
	struct jvm *jvm = jvm_of_mapping(cursor, address_space_find(cursor->space, pc));

	return jvm && (jvm->state == JVM_ENDED || jvm_has_code(jvm, pc)) ? jvm : NULL;
}

struct jvm *jvm_of_process(const struct cursor *cursor)
{
	struct mapping generated = { .file = address_space_jit(cursor->space) };
	struct jvm *jvm = jvm_of_mapping(cursor, &generated);

	return jvm && jvm->state == JVM_RUNNING ? jvm : NULL;
}
