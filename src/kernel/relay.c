#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <ttop/base/file.h>
#include <ttop/base/text.h>
#include <ttop/kernel/machine.h>
#include <ttop/kernel/relay.h>
#include <unistd.h>

#define PTY_MAJOR 136
#define PTMX_DEVICE makedev(5, 2)
#define MAX_ANCESTORS 64

struct process_place {
	pid_t parent;
	int pty; /* the number of its controlling pseudo-terminal, or -1 */
	bool leads_session;
};

static int pty_number(dev_t device)
{
	return major(device) == PTY_MAJOR ? (int)minor(device) : -1;
}

static bool read_place(pid_t pid, struct process_place *place)
{
	struct buffer text = { 0 };
	long fields[4] = { 0 }; /* parent, group, session, terminal */

	file_read(&text, KIB, "/proc/%d/stat", pid);

	char *at = strrchr(text.data, ')');
	bool found = at && strlen(at) > strlen(") S ");

	for (size_t i = 0; found && i < ARRAY_SIZE(fields); i++)
		fields[i] = strtol(i ? at : at + strlen(") S "), &at, 10);
	*place = (struct process_place){ (pid_t)fields[0], pty_number((unsigned int)fields[3]),
					 fields[2] == pid };
	buffer_free(&text);
	return found;
}

static int master_number(pid_t pid, int fd)
{
	struct buffer text = { 0 };

	file_read(&text, KIB, "/proc/%d/fdinfo/%d", pid, fd);

	const char *line = strstr(text.data, "tty-index:");
	int number = line ? (int)strtol(line + strlen("tty-index:"), NULL, 10) : -1;

	buffer_free(&text);
	return number;
}

/* If @pid holds the master of @pty, adds the terminals to which it may pass the output on. */
static bool relays(pid_t pid, int pty, struct id_list *ptys)
{
	struct id_list fds = { 0 }, own_ptys = { 0 };
	bool holds_master = false;

	machine_list_ids(&fds, "/proc/%d/fd", pid);
	vector_for_each(fd, &fds) {
		struct process_place place;
		char path[64], file[32] = "";
		struct stat status;

		/* Check the link's text first, since stat() could hang on a remote file. */
		snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, *fd);
		if (readlink(path, file, sizeof(file) - 1) < 0 || !starts_with(file, "/dev/") ||
		    stat(path, &status) || !S_ISCHR(status.st_mode))
			continue;
		if (status.st_rdev == PTMX_DEVICE)
			holds_master |= master_number(pid, *fd) == pty;
		else if (!strcmp(file, "/dev/tty") && read_place(pid, &place))
			id_list_add(&own_ptys, place.pty);
		else
			id_list_add(&own_ptys, pty_number(status.st_rdev));
	}
	vector_for_each(own, &own_ptys)
		if (holds_master && *own >= 0)
			id_list_add(ptys, *own);
	vector_free(&fds);
	vector_free(&own_ptys);
	return holds_master;
}

/* The process that holds a terminal's master is an ancestor of the processes on it. */
static bool search_ancestors(pid_t pid, int pty, struct id_list *ptys, struct id_list *pids)
{
	struct process_place place;
	bool found = false;

	for (int i = 0; i < MAX_ANCESTORS && read_place(pid, &place) && place.parent; i++) {
		pid = place.parent;
		if (relays(pid, pty, ptys)) {
			id_list_add(pids, pid);
			found = true;
		}
	}
	return found;
}

static void search_other_session(int pty, struct id_list *ptys, struct id_list *pids)
{
	struct id_list all = { 0 };
	struct process_place place;

	machine_list_ids(&all, "/proc");
	vector_for_each(pid, &all)
		if (read_place(*pid, &place) && place.leads_session && place.pty == pty)
			search_ancestors(*pid, pty, ptys, pids);
	vector_free(&all);
}

void relay_find(int terminal_fd, struct id_list *pids)
{
	struct id_list ptys = { 0 };
	struct stat status;

	if (!fstat(terminal_fd, &status) && S_ISCHR(status.st_mode) &&
	    pty_number(status.st_rdev) >= 0)
		vector_push(&ptys, pty_number(status.st_rdev));
	/* Behind tmux, the user's own terminal belongs to another session. */
	for (size_t i = 0; i < ptys.count; i++)
		if (!search_ancestors(getpid(), ptys.items[i], &ptys, pids))
			search_other_session(ptys.items[i], &ptys, pids);
	vector_free(&ptys);
}
