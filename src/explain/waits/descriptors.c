/* Waits on one descriptor or path: pipes, FIFOs, terminals, files and their locks. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <ttop/base/text.h>
#include <unistd.h>

#include "objects.h"
#include "src/explain/facts/file_locks.h"

#define MAX_GENERATIONS 64

/* What the other holders of a file are compared with. */
struct wanted_file {
	struct statx status;
	mode_t access;	/* S_IRUSR or S_IWUSR */
	bool is_output; /* found: someone holds it as standard output or error */
	struct lock_request lock;
};

static const struct noted_descriptor *find_noted(const struct wait_call *call, int fd)
{
	for (size_t i = 0; i < call->noted_count; i++)
		if (call->noted[i].fd == fd)
			return &call->noted[i];
	return NULL;
}

bool descriptor_link(const struct wait_inquiry *inquiry, int fd, struct buffer *out)
{
	const struct noted_descriptor *noted = find_noted(inquiry->call, fd);
	char link[48];

	if (noted && noted->name) {
		buffer_add(out, noted->name->text, noted->name->length);
		return true;
	}
	if (!wait_is_present(inquiry))
		return false;
	snprintf(link, sizeof(link), "/proc/%d/fd/%d", inquiry->call->tid, fd);

	ssize_t length = readlink(link, buffer_reserve(out, PATH_MAX), PATH_MAX);

	out->length += MAX(length, 0);
	return length > 0;
}

static bool descriptor_status(const struct wait_inquiry *inquiry, int fd, struct statx *status)
{
	char link[48];

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", inquiry->call->tid, fd);
	return wait_is_present(inquiry) && !status_of(AT_FDCWD, link, status);
}

static bool holds_other_end(void *context, const struct held_file *file, char how[HOW_BYTES])
{
	struct wanted_file *wanted = context;
	struct stat link;

	/* The link's own mode tells how the file was opened. */
	if (fstatat(file->directory_fd, file->name, &link, AT_SYMLINK_NOFOLLOW) ||
	    !(link.st_mode & wanted->access) || !held_file_is(file, &wanted->status))
		return false;
	wanted->is_output |= file->fd == STDOUT_FILENO || file->fd == STDERR_FILENO;
	return true;
}

/* Whether @other belongs to the same job as @pid: as its descendant, ancestor or sibling. */
static bool is_related(struct survey *survey, pid_t pid, pid_t other)
{
	pid_t parent = survey_parent(survey, pid), down = other, up = pid;

	/* Orphans become the children of init, or of ttop. */
	if (parent <= 1 || parent == getpid())
		parent = pid;
	for (int i = 0; i < MAX_GENERATIONS; i++) {
		if (down == pid || down == parent || up == other)
			return true;
		down = survey_parent(survey, down);
		up = survey_parent(survey, up);
	}
	return false;
}

/* A caller that collects a command's output waits for every daemon that the command left. */
static bool is_left_to_orphans(const struct wait_inquiry *inquiry)
{
	vector_for_each(holder, &inquiry->wait->holders)
		if (is_related(inquiry->survey, inquiry->call->pid, *holder))
			return false;
	return true;
}

static void describe_pipe(struct wait_inquiry *inquiry, int fd, enum direction direction)
{
	struct wanted_file wanted = { .access = direction == READING ? S_IWUSR : S_IRUSR };
	struct wait *wait = inquiry->wait;
	bool has_name = *buffer_text(&wait->on) == '/';

	wait_set(wait, has_name ? WAIT_FIFO : WAIT_PIPE,
		 direction == WRITING ? NEEDS_ANSWER : NEEDS_UNKNOWN);
	wait->relation = direction == READING ? "written by" : "read by";
	wait->verb = direction == READING ? "waits to read" : "waits to write to the full";
	if (!inquiry->finds_holders || !descriptor_status(inquiry, fd, &wanted.status))
		return;
	/* Anyone may yet open a FIFO. */
	wait->has_all_holders = survey_holders(inquiry->survey, wait->on.data, holds_other_end,
					       &wanted, &wait->holders) &&
				!has_name;
	if (direction == WRITING)
		return;
	/* A process that reads its own pipe lets a signal handler or a thread wake it. */
	if (wait->holders.count == 1 && wait->holders.items[0] == inquiry->call->pid) {
		wait->need = NEEDS_WORK;
		wait->has_all_holders = false;
	} else if (!has_name && fd != STDIN_FILENO && wanted.is_output &&
		   is_left_to_orphans(inquiry)) {
		wait->need = NEEDS_ANSWER;
		wait->relation = "kept open by the detached process";
	}
}

void describe_descriptor(struct wait_inquiry *inquiry, int fd, enum direction direction)
{
	const struct noted_descriptor *noted = find_noted(inquiry->call, fd);
	struct wait *wait = inquiry->wait;
	struct statx status = { .stx_mode = noted ? (uint16_t)noted->mode : 0 };

	if (noted && noted->socket.family) {
		describe_socket(inquiry, (uint32_t)noted->inode, noted, direction);
		return;
	}
	if (!descriptor_link(inquiry, fd, &wait->on))
		return;

	const char *link = buffer_text(&wait->on);

	if (matches_any(link, "socket:*")) {
		buffer_clear(&wait->on);
		describe_socket(inquiry, (uint32_t)strtoul(link + strlen("socket:["), NULL, 10),
				NULL, direction);
	} else if (matches_any(link, "pipe:*") || S_ISFIFO(status.stx_mode) ||
		   (descriptor_status(inquiry, fd, &status) && S_ISFIFO(status.stx_mode))) {
		describe_pipe(inquiry, fd, direction);
	} else if (matches_any(link, "/dev/pts/* /dev/tty* /dev/console /dev/ptmx")) {
		wait_set(wait, WAIT_TERMINAL, direction == READING ? NEEDS_UNKNOWN : NEEDS_ANSWER);
		wait->verb = direction == READING ? "waits for input from" : "waits to write to";
	} else if (*link == '/') {
		/* Devices and the kernel's own files block until they have news. */
		bool is_stored = (S_ISREG(status.stx_mode) || S_ISDIR(status.stx_mode)) &&
				 !matches_any(link, "/proc/* /sys/*");

		wait_set(wait, WAIT_FILE, is_stored ? NEEDS_ANSWER : NEEDS_UNKNOWN);
	} else if (strstr(link, "timerfd")) {
		wait_set(wait, WAIT_TIMER, NEEDS_UNKNOWN);
	} else {
		wait_set(wait, WAIT_EVENTS, NEEDS_WORK);
	}
}

static bool holds_lock(void *context, const struct held_file *file, char how[HOW_BYTES])
{
	const struct wanted_file *wanted = context;

	return held_file_is(file, &wanted->status) && held_lock_conflicts(file, &wanted->lock, how);
}

void describe_file_lock(struct wait_inquiry *inquiry)
{
	const struct wait_call *call = inquiry->call;
	struct wait *wait = inquiry->wait;
	int fd = (int)call->args[0];
	struct flock range = { .l_type = F_WRLCK };
	struct wanted_file wanted = { 0 };

	wait_set(wait, WAIT_FILE_LOCK, NEEDS_ANSWER);
	wait->relation = "held by";
	buffer_add_text(&wait->on, "a lock on ");
	if (!descriptor_link(inquiry, fd, &wait->on))
		buffer_printf(&wait->on, "descriptor %d", fd);
	if (!inquiry->finds_holders || !descriptor_status(inquiry, fd, &wanted.status))
		return;

	bool is_flock = !strcmp(call->name, "flock");
	/* A 32-bit program's struct flock differs after the type. */
	size_t size = call->is_compat ? sizeof(range.l_type) : offsetof(struct flock, l_pid);

	if ((is_flock || wait_read(inquiry, call->args[2], &range, size)) &&
	    lock_request_init(&wanted.lock, call->pid, (int)call->args[1],
			      is_flock ? NULL : &range))
		wait->has_all_holders = survey_holders(
			inquiry->survey, buffer_text(&wait->on) + strlen("a lock on "), holds_lock,
			&wanted, &wait->holders);
}

static const char *missing_end(const struct wait_call *call)
{
	bool is_creat = !strcmp(call->name, "creat");
	uint64_t flags = call->args[strcmp(call->name, "open") ? 2 : 1];

	/* Its flags are in a structure. */
	if (!strcmp(call->name, "openat2"))
		return "at its other end";
	return is_creat || (flags & O_ACCMODE) == O_WRONLY ? "for reading" : "for writing";
}

/* The path is not followed: the thread may be waiting for the very server that would answer. */
void describe_path(struct wait_inquiry *inquiry, uint64_t address)
{
	struct wait *wait = inquiry->wait;
	struct buffer sleeps_in = { 0 };
	char path[PATH_MAX] = "";
	pid_t tid = inquiry->call->tid;

	if (!wait_is_present(inquiry) || !proc_read_memory(tid, address, path, sizeof(path) - 1))
		return;
	file_read(&sleeps_in, KIB, "/proc/%d/wchan", tid);
	wait_set(wait, WAIT_FILE, NEEDS_ANSWER);
	buffer_add_text(&wait->on, path);
	if (matches_any(buffer_text(&sleeps_in), "wait_for_partner* fifo_open*")) {
		wait->object = WAIT_FIFO;
		wait->verb = "waits to open";
		buffer_printf(&wait->remark, "a FIFO that no process has open %s",
			      missing_end(inquiry->call));
	} else if (strstr(sleeps_in.data, "break_lease")) {
		buffer_add_text(&wait->remark, "another process holds a lease on it");
	}
	buffer_free(&sleeps_in);
}
