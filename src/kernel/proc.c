#include <stdio.h>
#include <sys/uio.h>
#include <time.h>
#include <ttop/base/file.h>
#include <ttop/base/map.h>
#include <ttop/base/units.h>
#include <ttop/kernel/machine.h>
#include <ttop/kernel/proc.h>
#include <unistd.h>

#define KTHREADD 2

/* What follows @label, which starts with a newline; "" if it is absent. */
static const char *value_of(const char *status, const char *label)
{
	const char *line = strstr(status, label);

	return line ? line + strlen(label) : "";
}

/* Returns how many numbers the line has, which may be more than @room. */
static uint32_t read_numbers(const char *line, uint32_t *numbers, size_t room)
{
	for (uint32_t count = 0;; count++) {
		char *end;

		line += strspn(line, " \t");
		if (*line < '0' || *line > '9')
			return count;

		uint32_t number = (uint32_t)strtoul(line, &end, 10);

		if (count < room)
			numbers[count] = number;
		line = end;
	}
}

/* The kernel escapes newlines and backslashes in the name. */
static void read_name(const char *status, char comm[COMM_SIZE])
{
	const char *at = status + strcspn(status, "\t");

	at += *at == '\t';
	for (size_t length = 0; length < COMM_SIZE - 1 && *at && *at != '\n'; at++) {
		bool escaped = at[0] == '\\' && at[1];

		at += escaped;
		comm[length++] = escaped && *at == 'n' ? '\n' : *at;
	}
}

int proc_read_status(pid_t tid, struct proc_status *status)
{
	struct buffer file = { 0 };
	struct credentials *credentials = &status->credentials;
	uint32_t uids[4] = { 0 }, gids[4] = { 0 };
	int result = file_read(&file, MIB, "/proc/%d/status", tid);
	const char *text = file.data;

	memset(status, 0, sizeof(*status));
	read_name(text, status->comm);
	status->pid = (pid_t)strtol(value_of(text, "\nTgid:"), NULL, 10);
	status->parent = (pid_t)strtol(value_of(text, "\nPPid:"), NULL, 10);
	status->ended = strspn(value_of(text, "\nState:\t"), "ZX");
	status->stopped = *value_of(text, "\nState:\t") == 'T';
	status->running = *value_of(text, "\nState:\t") == 'R';
	status->kernel_thread = !status->ended && !strstr(text, "\nVmSize:") &&
				(status->pid == KTHREADD || status->parent == KTHREADD);
	read_numbers(value_of(text, "\nUid:"), uids, ARRAY_SIZE(uids));
	read_numbers(value_of(text, "\nGid:"), gids, ARRAY_SIZE(gids));
	credentials->uid = uids[0];
	credentials->euid = uids[1];
	credentials->fsuid = uids[3];
	credentials->fsgid = gids[3];
	credentials->group_count = read_numbers(value_of(text, "\nGroups:"), credentials->groups,
						CREDENTIALS_MAX_GROUPS);
	credentials->capabilities = strtoull(value_of(text, "\nCapEff:"), NULL, 16);
	buffer_free(&file);
	return result || !status->pid ? -1 : 0;
}

static bool has_memory(pid_t pid, pid_t tid)
{
	char path[64];
	long pages;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/statm", pid, tid);
	return !file_read_number(path, &pages) && pages;
}

size_t proc_read_memory(pid_t tid, uint64_t address, void *out, size_t size)
{
	struct iovec local = { out, size }, remote = { (void *)address, size };
	ssize_t length = size ? process_vm_readv(tid, &local, 1, &remote, 1, 0) : 0;

	return length < 0 ? 0 : (size_t)length;
}

pid_t proc_live_thread(pid_t pid, pid_t tid)
{
	struct id_list tids = { 0 };
	pid_t live = 0;

	if (has_memory(pid, tid))
		return tid;
	machine_list_ids(&tids, "/proc/%d/task", pid);
	for (size_t i = 0; i < tids.count && !live; i++)
		live = has_memory(pid, tids.items[i]) ? tids.items[i] : 0;
	vector_free(&tids);
	return live;
}

bool proc_lives_since(pid_t tid, uint64_t time_ns)
{
	const int fields_after_name_before_start = 20;
	struct buffer text = { 0 };
	struct timespec since_boot;

	file_read(&text, 4 * KIB, "/proc/%d/stat", tid);

	const char *at = strrchr(text.data, ')');

	for (int i = 0; at && i < fields_after_name_before_start; i++)
		at = strchr(at + 1, ' ');

	/* The start is in ticks of a clock that also runs while the machine sleeps. */
	uint64_t start_ns = at ? strtoull(at, NULL, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK)) : 0;
	uint64_t age_ns = monotonic_ns() - time_ns;

	clock_gettime(CLOCK_BOOTTIME, &since_boot);
	buffer_free(&text);
	return at &&
	       start_ns + age_ns <= (uint64_t)since_boot.tv_sec * NS_PER_S + since_boot.tv_nsec;
}

static void free_id_list(void *list)
{
	vector_free((struct id_list *)list);
	free(list);
}

void proc_add_descendants(struct id_list *pids)
{
	struct map children_by_parent = { 0 };
	struct id_list all = { 0 }, *children;
	struct proc_status status;

	machine_list_ids(&all, "/proc");
	vector_for_each(pid, &all) {
		if (*pid == getpid() || id_list_has(pids, *pid) || proc_read_status(*pid, &status))
			continue;
		if (!(children = map_get(&children_by_parent, status.parent)))
			map_put(&children_by_parent, status.parent,
				children = xnew(struct id_list));
		vector_push(children, *pid);
	}
	for (size_t i = 0; i < pids->count; i++)
		if ((children = map_get(&children_by_parent, pids->items[i])))
			vector_for_each(child, children)
				vector_push(pids, *child);
	vector_free(&all);
	map_free(&children_by_parent, free_id_list);
}
