#include "inquiry.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>
#include <ttop/kernel/machine.h>
#include <ttop/process/container_lookup.h>
#include <ttop/process/target_file.h>
#include <unistd.h>

void inquiry_init(struct inquiry *inquiry, const struct failure *failure, bool is_live)
{
	*inquiry = (struct inquiry){
		.event = failure->event,
		.task = failure->event->task,
		.evidence = &failure->evidence,
		.facts = failure->evidence.has_task ? &failure->evidence.task : NULL,
		.call = failure->event->type->name,
		.error = event_errno(failure->event),
		.is_live = is_live,
		.thread = -1,
		.root_owner = -1,
		.root_fd = -1,
	};
}

void inquiry_free(struct inquiry *inquiry)
{
	file_close(&inquiry->root_fd);
	mounts_free(&inquiry->mounts);
	buffer_free(&inquiry->text);
	buffer_free(&inquiry->holders);
}

bool say(struct inquiry *inquiry, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buffer_vprintf(&inquiry->text, format, args);
	va_end(args);
	return true;
}

bool say_size(struct inquiry *inquiry, uint64_t bytes)
{
	format_size(&inquiry->text, bytes);
	return true;
}

static void say_unit_or_container(struct inquiry *inquiry, pid_t pid, const char *cgroup)
{
	const struct string *chain = container_chain_find(cgroup, pid);
	struct container container;
	const char *unit = NULL;

	if (container_of_chain(chain, &container)) {
		say(inquiry, ", ");
		container_format(&inquiry->text, &container);
		shared_put(chain);
		return;
	}
	for (const char *at = cgroup; (at = strchr(at, '/')); at++) {
		const char *dot = memrchr(at, '.', strcspn(at + 1, "/") + 1);

		if (dot && (starts_with(dot, ".service") || starts_with(dot, ".scope")))
			unit = at + 1;
	}
	if (unit)
		say(inquiry, ", %.*s", (int)strcspn(unit, "/"), unit);
}

bool say_holder(struct inquiry *inquiry, pid_t pid)
{
	struct buffer cgroup = { 0 };
	struct proc_status status;

	if (proc_read_status(pid, &status))
		return say(inquiry, "pid %d", pid);
	say(inquiry, "%s (pid %d", status.comm, pid);
	if (pid == inquiry->task->pid)
		say(inquiry, ", the caller itself");
	else if (!proc_read_cgroup(pid, &cgroup))
		say_unit_or_container(inquiry, pid, cgroup.data);
	buffer_free(&cgroup);
	buffer_printf(&inquiry->holders, "%d %s%c", pid, status.comm, '\0');
	return say(inquiry, ")");
}

int status_of(int fd, const char *path, struct statx *status)
{
	return statx(fd, path ?: "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT,
		     STATX_BASIC_STATS | STATX_MNT_ID, status);
}

static bool shares_own_root(struct inquiry *inquiry)
{
	struct statx theirs, ours;

	return !status_of(inquiry->root_fd, NULL, &theirs) && !status_of(AT_FDCWD, "/", &ours) &&
	       theirs.stx_ino == ours.stx_ino && theirs.stx_dev_major == ours.stx_dev_major &&
	       theirs.stx_dev_minor == ours.stx_dev_minor;
}

/* Only the local files are read, since a name service may ask a server. */
static bool add_name(struct buffer *out, const char *database, uint32_t id)
{
	struct buffer text = { 0 };
	bool found = false;

	file_read(&text, 4 * MIB, "/etc/%s", database);
	for (char *rest = text.data, *line; !found && (line = strsep(&rest, "\n"));) {
		const char *name = strsep(&line, ":");

		strsep(&line, ":");
		found = line && *line >= '0' && *line <= '9' && strtoul(line, NULL, 10) == id;
		if (found)
			buffer_add_text(out, name);
	}
	buffer_free(&text);
	return found;
}

static void say_owner(struct inquiry *inquiry, const struct statx *status)
{
	struct buffer user = { 0 }, group = { 0 };

	/* This machine's names would mislead about another root's files. */
	if (shares_own_root(inquiry) && add_name(&user, "passwd", status->stx_uid) &&
	    add_name(&group, "group", status->stx_gid))
		say(inquiry, " %s:%s", buffer_text(&user), buffer_text(&group));
	else
		say(inquiry, " %u:%u", status->stx_uid, status->stx_gid);
	buffer_free(&user);
	buffer_free(&group);
}

bool say_mode(struct inquiry *inquiry, const char *path, size_t length, int fd)
{
	struct statx status = { 0 };
	char mode[] = "?rwxrwxrwx";

	status_of(fd, NULL, &status);
	mode[0] = "?pc?d?b?-?l?s???"[status.stx_mode >> 12 & 15];
	for (int bit = 0; bit < 9; bit++)
		if (!(status.stx_mode & 0400 >> bit))
			mode[bit + 1] = '-';
	if (status.stx_mode & S_ISVTX)
		mode[9] = mode[9] == 'x' ? 't' : 'T';
	say(inquiry, "%.*s is %s", (int)length, path, mode);
	say_owner(inquiry, &status);
	return true;
}

bool call_is(const struct inquiry *inquiry, const char *globs)
{
	return matches_any(inquiry->call, globs);
}

const char *field_text(const struct inquiry *inquiry, const char *name)
{
	return event_text(inquiry->event, name);
}

pid_t inquiry_thread(struct inquiry *inquiry)
{
	const struct task *task = inquiry->task;

	if (inquiry->thread < 0)
		inquiry->thread = proc_lives_since(task->pid, inquiry->event->time_ns) ?
					  proc_live_thread(task->pid, task->tid) :
					  0;
	return inquiry->thread;
}

typedef bool process_test(pid_t pid, const void *context);

/* A process that passes @test. It must be older than the failure, since numbers are reused. */
static pid_t find_stand_in(struct inquiry *inquiry, process_test *test, const void *context)
{
	struct id_list pids = { 0 };
	pid_t found = 0;

	if (test(getpid(), context))
		return getpid();
	if (inquiry_thread(inquiry) && test(inquiry->thread, context))
		return inquiry->thread;
	machine_list_ids(&pids, "/proc");
	for (size_t i = 0; i < pids.count && !found; i++)
		if (test(pids.items[i], context) &&
		    proc_lives_since(pids.items[i], inquiry->event->time_ns))
			found = pids.items[i];
	vector_free(&pids);
	return found;
}

/* Without the kernel's word, a process that is gone is taken to have shared ttop's surroundings. */
static pid_t guess_stand_in(struct inquiry *inquiry, const char *caveat)
{
	if (inquiry_thread(inquiry) || inquiry->task->containers)
		return inquiry->thread;
	inquiry->caveat = caveat;
	return getpid();
}

static bool has_root(pid_t pid, const void *context)
{
	const struct task_facts *facts = context;
	struct statx root;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	return !status_of(AT_FDCWD, path, &root) && root.stx_mnt_id == facts->root_mount &&
	       (facts->root_is_mount ? root.stx_attributes & STATX_ATTR_MOUNT_ROOT :
				       root.stx_ino == facts->root_inode);
}

int inquiry_root(struct inquiry *inquiry)
{
	if (inquiry->root_owner >= 0)
		return inquiry->root_fd;
	inquiry->root_owner =
		inquiry->facts ? find_stand_in(inquiry, has_root, inquiry->facts) :
				 guess_stand_in(inquiry, "in ttop's mounts: the process is gone");
	inquiry->mounts.pid = inquiry->root_owner;
	if (inquiry->root_owner)
		inquiry->root_fd = target_root_find(inquiry->root_owner);
	return inquiry->root_fd;
}

static uint32_t namespace_of(pid_t pid, const char *kind)
{
	struct stat status;
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/ns/%s", pid, kind);
	return stat(path, &status) ? 0 : (uint32_t)status.st_ino;
}

static bool has_network(pid_t pid, const void *inode)
{
	return namespace_of(pid, "net") == *(const uint32_t *)inode;
}

pid_t inquiry_network_member(struct inquiry *inquiry, uint32_t inode)
{
	if (!inode && inquiry->facts)
		inode = inquiry->facts->network_namespace;
	return inode ? find_stand_in(inquiry, has_network, &inode) :
		       guess_stand_in(inquiry, "in ttop's network: the process is gone");
}

static bool has_ipc(pid_t pid, const void *inode)
{
	return namespace_of(pid, "ipc") == *(const uint32_t *)inode;
}

pid_t inquiry_ipc_member(struct inquiry *inquiry)
{
	return inquiry->facts ?
		       find_stand_in(inquiry, has_ipc, &inquiry->facts->ipc_namespace) :
		       guess_stand_in(inquiry, "in ttop's IPC namespace: the process is gone");
}

bool inquiry_in_own_user_namespace(struct inquiry *inquiry)
{
	uint32_t inode = inquiry->facts ? inquiry->facts->user_namespace :
					  namespace_of(inquiry_thread(inquiry), "user");

	return inode == namespace_of(getpid(), "user");
}

const struct credentials *inquiry_credentials(struct inquiry *inquiry)
{
	struct proc_status status;

	if (inquiry->has_credentials)
		return &inquiry->credentials;
	/* Without BPF, the task's were read up to a second before the call. */
	if (!inquiry->facts && !inquiry->is_live &&
	    !proc_read_status(inquiry->task->tid, &status) && inquiry_thread(inquiry))
		inquiry->credentials = status.credentials;
	else if (task_credentials(inquiry->task))
		inquiry->credentials = *task_credentials(inquiry->task);
	else
		return NULL;
	inquiry->has_credentials = true;
	return &inquiry->credentials;
}

bool inquiry_lacks(struct inquiry *inquiry, int capability)
{
	const struct credentials *credentials = inquiry_credentials(inquiry);

	return credentials && !(credentials->capabilities >> capability & 1);
}

void inquiry_read_label(struct inquiry *inquiry, struct buffer *label)
{
	const char *profile = inquiry->facts ? inquiry->facts->apparmor_profile : "";

	if (*profile) {
		buffer_clear(label);
		buffer_printf(label, "%.*s (enforce)",
			      (int)sizeof(inquiry->facts->apparmor_profile), profile);
		buffer_text(label);
		return;
	}
	if (file_read_line(label, 256, "/proc/%d/attr/apparmor/current", inquiry_thread(inquiry)))
		file_read_line(label, 256, "/proc/%d/attr/current", inquiry_thread(inquiry));
}

uint64_t inquiry_limit(struct inquiry *inquiry, int resource)
{
	const size_t name_width = 26;
	uint64_t limit = RLIM_INFINITY;
	struct buffer text = { 0 };

	if (inquiry->facts)
		return inquiry->facts->limits[resource].soft;
	file_read(&text, 4 * KIB, "/proc/%d/limits", inquiry_thread(inquiry));

	/* A heading comes first, then a line for each resource in the order of their numbers. */
	char *rest = text.data, *line = NULL;

	for (int i = 0; i <= resource + 1; i++)
		line = strsep(&rest, "\n");
	if (line && strlen(line) > name_width && line[name_width] != 'u')
		limit = strtoull(line + name_width, NULL, 10);
	buffer_free(&text);
	return limit;
}

long sysctl_number(const char *name)
{
	char path[96];
	long number;

	snprintf(path, sizeof(path), "/proc/sys/%s", name);
	return file_read_number(path, &number) ? -1 : number;
}
