#include "process_tree.h"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ttop/base/units.h>
#include <ttop/kernel/machine.h>
#include <ttop/kernel/proc.h>
#include <unistd.h>

#define GRACE_NS (2 * NS_PER_S)
#define STOP_PATIENCE_NS (500 * NS_PER_MS)
#define STOP_CHECK_US 1000

/* Signals go through pidfds, since the pid of a process that ends can be reused. */
struct member {
	pid_t pid;
	int pidfd;
};

/* Parents come before their children. */
struct process_tree {
	VECTOR(struct member) members;
};

static bool ends_within(const struct member *member, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = member->pidfd, .events = POLLIN }, 1, timeout_ms) > 0;
}

static void add_member(struct process_tree *tree, pid_t pid)
{
	struct member member = { pid, (int)syscall(SYS_pidfd_open, pid, 0) };

	if (member.pidfd < 0)
		return;
	if (ends_within(&member, 0))
		close(member.pidfd);
	else
		vector_push(&tree->members, member);
}

/* Returns whether it found any. */
static bool add_descendants(struct process_tree *tree)
{
	struct id_list pids = { 0 };
	size_t count = tree->members.count;

	vector_for_each(member, &tree->members)
		if (!ends_within(member, 0))
			vector_push(&pids, member->pid);

	size_t known = pids.count;

	if (known)
		proc_add_descendants(&pids);
	for (size_t i = known; i < pids.count; i++)
		add_member(tree, pids.items[i]);
	vector_free(&pids);
	return tree->members.count > count;
}

static void signal_member(const struct member *member, int number)
{
	syscall(SYS_pidfd_send_signal, member->pidfd, number, NULL, 0);
}

static void signal_all(const struct process_tree *tree, int number)
{
	vector_for_each(member, &tree->members)
		signal_member(member, number);
}

static bool has_running_thread(const struct member *member)
{
	struct id_list tids = { 0 };
	struct proc_status status;
	bool runs = false;

	if (!ends_within(member, 0))
		machine_list_ids(&tids, "/proc/%d/task", member->pid);
	for (size_t i = 0; i < tids.count && !runs; i++)
		runs = !proc_read_status(tids.items[i], &status) && status.running;
	vector_free(&tids);
	return runs;
}

/* Each is stopped before its children are listed, or it could start one that no list has. */
static void stop_and_complete(struct process_tree *tree)
{
	uint64_t deadline_ns = monotonic_ns() + STOP_PATIENCE_NS;

	do {
		signal_all(tree, SIGSTOP);
		vector_for_each(member, &tree->members)
			while (monotonic_ns() < deadline_ns && has_running_thread(member))
				usleep(STOP_CHECK_US);
	} while (add_descendants(tree) && monotonic_ns() < deadline_ns);
}

/* Children first: a parent such as sudo stops its own process group if it finds one stopped. */
static void continue_all(const struct process_tree *tree)
{
	for (size_t i = tree->members.count; i-- > 0;)
		signal_member(&tree->members.items[i], SIGCONT);
}

static void await_all(const struct process_tree *tree)
{
	uint64_t deadline_ns = monotonic_ns() + GRACE_NS;

	vector_for_each(member, &tree->members) {
		uint64_t now_ns = monotonic_ns();

		ends_within(member, (int)((deadline_ns - MIN(now_ns, deadline_ns)) / NS_PER_MS));
	}
}

void process_tree_end(pid_t root)
{
	struct process_tree tree = { 0 };

	add_member(&tree, root);
	stop_and_complete(&tree);
	signal_all(&tree, SIGTERM);
	continue_all(&tree);
	await_all(&tree);
	stop_and_complete(&tree);
	signal_all(&tree, SIGKILL);
	kill(root, SIGKILL);
	await_all(&tree);
	waitpid(root, NULL, WNOHANG);
	vector_for_each(member, &tree.members)
		close(member->pidfd);
	vector_free(&tree.members);
}
