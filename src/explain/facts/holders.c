#include "holders.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <ttop/base/units.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

#include "socket_state.h"

#define SEARCH_NS NS_PER_S
#define NAMED_HOLDERS 3

static bool descriptors_hold(struct held_file file, holder_test *test, void *context,
			     char how[HOW_BYTES])
{
	int fd = openat(file.directory_fd, "fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	uint64_t deadline_ns = monotonic_ns() + SEARCH_NS;
	bool holds = false;

	if (!directory) {
		file_close(&fd);
		return false;
	}
	file.directory_fd = fd;
	for (struct dirent *entry;
	     !holds && (entry = readdir(directory)) && monotonic_ns() < deadline_ns;) {
		file.name = entry->d_name;
		file.fd = (int)strtol(file.name, NULL, 10);
		holds = *file.name != '.' && test(context, &file, how);
	}
	closedir(directory);
	return holds;
}

bool process_holds(pid_t pid, holder_test *test, void *context, char how[HOW_BYTES])
{
	static const char *const places[] = { "exe", "cwd", "root" };
	struct held_file file = { pid, proc_live_thread(pid, pid), -1 };
	bool holds = false;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d", file.tid);
	file.directory_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (file.directory_fd < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(places) && !holds; i++) {
		file.name = places[i];
		holds = test(context, &file, how);
	}
	holds = holds || descriptors_hold(file, test, context, how);
	close(file.directory_fd);
	return holds;
}

void holders_find(struct inquiry *inquiry, struct holders *holders, holder_test *test,
		  void *context)
{
	uint64_t deadline_ns = monotonic_ns() + SEARCH_NS;
	struct id_list pids = { 0 };

	machine_list_ids(&pids, "/proc");
	for (size_t i = 0; i < pids.count && monotonic_ns() < deadline_ns; i++) {
		struct holder holder = { pids.items[i] };

		if (holder.pid != getpid() &&
		    process_holds(holder.pid, test, context, holder.how) &&
		    proc_lives_since(holder.pid, inquiry->event->time_ns))
			vector_push(holders, holder);
	}
	vector_free(&pids);
}

bool say_holders(struct inquiry *inquiry, const struct holders *holders)
{
	for (size_t i = 0; i < MIN(holders->count, NAMED_HOLDERS); i++) {
		say(inquiry, "%s", i ? "; " : "");
		say_holder(inquiry, holders->items[i].pid);
		say(inquiry, " %s", holders->items[i].how);
	}
	if (holders->count > NAMED_HOLDERS)
		say(inquiry, "; and %zu more", holders->count - NAMED_HOLDERS);
	return holders->count;
}

static bool has_target(void *wanted, const struct held_file *file, char how[HOW_BYTES])
{
	char target[32];

	held_file_target(file, target, sizeof(target));
	return !strcmp(target, wanted);
}

bool say_socket_owners(struct inquiry *inquiry, uint32_t inode, const char *how)
{
	struct holders holders = { 0 };
	char target[32];

	snprintf(target, sizeof(target), "socket:[%u]", inode);
	holders_find(inquiry, &holders, has_target, target);
	if (holders.count)
		say_holder(inquiry, holders.items[0].pid);
	else
		say(inquiry, "a socket whose process ttop cannot find");
	if (holders.count > 1)
		say(inquiry, ", with %zu more,", holders.count - 1);
	vector_free(&holders);
	return say(inquiry, " %s", how);
}

void say_unix_name(struct inquiry *inquiry, const char *name, size_t length)
{
	unix_name_format(&inquiry->text, name, length);
}

bool held_file_is(const struct held_file *file, const struct statx *wanted)
{
	struct statx status;

	return !status_of(file->directory_fd, file->name, &status) &&
	       status.stx_ino == wanted->stx_ino && status.stx_dev_major == wanted->stx_dev_major &&
	       status.stx_dev_minor == wanted->stx_dev_minor;
}

void held_file_target(const struct held_file *file, char *target, size_t size)
{
	ssize_t length = readlinkat(file->directory_fd, file->name, target, size - 1);

	target[MAX(length, 0)] = '\0';
}

void held_file_info(const struct held_file *file, struct buffer *out)
{
	file_read(out, 64 * MIB, "/proc/%d/fdinfo/%d", file->tid, file->fd);
}
