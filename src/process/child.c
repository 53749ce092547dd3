#include "child.h"

#include <errno.h>
#include <fnmatch.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <ttop/base/errnos.h>
#include <ttop/base/file.h>
#include <ttop/base/limits.h>
#include <ttop/base/units.h>
#include <unistd.h>

#include "process_tree.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define MAX_GROUPS 1024

/* Everything is prepared before the fork, after which only async-signal-safe calls are allowed. */
struct launch {
	char *path;
	VECTOR(char *) arguments;
	struct name_list environment;
	bool changes_user;
	uid_t uid;
	gid_t gid, groups[MAX_GROUPS];
	int group_count;
};

static const char *remedy_for(const char *name, bool missing)
{
	if (!fnmatch("*.ttop", name, 0))
		return "To open a recording, use -r";
	if (!missing)
		return "Check the file and its mode";
	if (strchr(name, '/') && !access(name, F_OK))
		return "Its interpreter is missing";
	if (*name && !name[strspn(name, "0123456789")])
		return "To attach to a process, use -p";
	if (strchr(name, ' '))
		return "Check its name, or give a line for the shell to sh -c";
	return access(name, X_OK) ? "Check its name and PATH" :
				    "Put ./ before a program in this directory";
}

static int cannot_run(struct error *err, const char *name, int cause)
{
	bool missing = cause == ENOENT || cause == ENOTDIR;

	error_format(err, missing ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run '%s': %s. %s.",
		     name, missing && !strchr(name, '/') ? "command not found" : errno_text(cause),
		     remedy_for(name, missing));
	return -1;
}

/* 0, or the errno that executing @path would give. */
static int check_program(const char *path)
{
	struct stat status;

	if (stat(path, &status) || access(path, X_OK))
		return errno;
	return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

static int find_program(struct launch *launch, const char *name, struct error *err)
{
	const char *search = getenv("PATH");
	int cause = ENOENT;

	if (strchr(name, '/')) {
		launch->path = xstrdup(name);
		cause = check_program(name);
		return cause ? cannot_run(err, name, cause) : 0;
	}
	for (search = search ? search : "/usr/local/bin:/usr/bin:/bin"; *name; search++) {
		int length = (int)strcspn(search, ":");

		free(launch->path);
		launch->path =
			xasprintf("%.*s/%s", length ? length : 1, length ? search : ".", name);
		if (!check_program(launch->path))
			return 0;
		if (check_program(launch->path) == EACCES && !access(launch->path, F_OK))
			cause = EACCES;
		search += length;
		if (!*search)
			break;
	}
	return cannot_run(err, name, cause);
}

static void set_variable(struct name_list *environment, const char *name, const char *value)
{
	char *entry = xasprintf("%s=%s", name, value);

	for (size_t i = environment->count; i-- > 0;) {
		if (!strncmp(environment->items[i], entry, strlen(name) + 1)) {
			free(environment->items[i]);
			vector_remove(environment, i, 1);
		}
	}
	vector_push(environment, entry);
}

static int choose_user(struct launch *launch, const char *name, struct error *err)
{
	const struct passwd *user = getpwnam(name);
	struct error ignored;
	uint64_t number = 0;

	if (!user && parse_number(name, 0, INT32_MAX, &number, &ignored))
		return error_usage(err, "--as: there is no user '%s'. Give a name or a number.",
				   name);
	if (!user)
		user = getpwuid((uid_t)number);
	launch->uid = user ? user->pw_uid : (uid_t)number;
	launch->gid = user ? user->pw_gid : (gid_t)number;
	launch->changes_user = launch->uid != geteuid();
	if (launch->changes_user && geteuid())
		return error_set(err, "only root can run a command as '%s'. Run ttop with sudo.",
				 name);
	if (!user)
		return 0;
	set_variable(&launch->environment, "HOME", user->pw_dir);
	set_variable(&launch->environment, "USER", user->pw_name);
	set_variable(&launch->environment, "LOGNAME", user->pw_name);
	launch->group_count = MAX_GROUPS;
	if (getgrouplist(user->pw_name, launch->gid, launch->groups, &launch->group_count) < 0)
		launch->group_count = MAX_GROUPS;
	return 0;
}

static int prepare(struct launch *launch, const struct target *target, struct error *err)
{
	launch->uid = geteuid();
	for (char **entry = environ; *entry; entry++)
		name_list_add(&launch->environment, *entry);
	if (target->run_as && choose_user(launch, target->run_as, err))
		return -1;
	vector_push(&launch->environment, NULL);
	vector_for_each(word, &target->command)
		vector_push(&launch->arguments, *word);
	vector_push(&launch->arguments, NULL);
	return find_program(launch, target->command.items[0], err);
}

static int set_up_child(const struct launch *launch, const struct child_setup *setup)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setrlimit(RLIMIT_NOFILE, &setup->open_files);
	if (setup->stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (setup->console && launch->changes_user)
		return fchown(STDIN_FILENO, launch->uid, (gid_t)-1);
	return 0;
}

static _Noreturn void run_child(const struct launch *launch, const struct child_setup *setup,
				int start_fd)
{
	int cause = set_up_child(launch, setup) ? errno : 0;
	char go;

	if (read(start_fd, &go, 1) != 1)
		_exit(EXIT_FAILURE);
	if (!cause && launch->changes_user &&
	    (setgroups(launch->group_count, launch->groups) || setgid(launch->gid) ||
	     setuid(launch->uid)))
		cause = errno;
	if (!cause) {
		execvpe(launch->path, launch->arguments.items, launch->environment.items);
		cause = errno;
	}
	file_write_all(start_fd, &cause, sizeof(cause));
	_exit(EXIT_NOT_FOUND);
}

static int fork_waiting(struct child *child, const struct launch *launch,
			const struct child_setup *setup)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return -1;

	pid_t pid = setup->console ? console_fork(setup->console) : fork();

	if (!pid) {
		close(sockets[0]);
		run_child(launch, setup, sockets[1]);
	}
	close(sockets[1]);
	if (pid < 0) {
		close(sockets[0]);
		return -1;
	}
	child->start_fd = sockets[0];
	child->console = setup->console;
	child->was_signalled = false;
	child->is_root = !launch->uid;
	child->pid = pid;
	return 0;
}

int child_fork(struct child *child, const struct target *target, const struct child_setup *setup,
	       struct error *err)
{
	struct launch launch = { 0 };
	int result = prepare(&launch, target, err);

	if (!result && fork_waiting(child, &launch, setup))
		result = error_set(err, "cannot start a process%s: %s. %s",
				   setup->console ? " on a new terminal" : "", errno_text(errno),
				   limit_behind(errno)	  ?:
					   setup->console ? "Use -b to go without." :
							    "Free some memory.");
	free(launch.path);
	vector_free(&launch.arguments);
	name_list_free(&launch.environment);
	return result;
}

void child_signal_start(struct child *child)
{
	if (!child->was_signalled)
		child->was_signalled = send(child->start_fd, "", 1, MSG_NOSIGNAL) == 1;
}

int child_release(struct child *child, const struct target *target, struct error *err)
{
	int cause = 0;

	child_signal_start(child);
	/* A successful exec closes the other end. */
	if (child->was_signalled)
		while (read(child->start_fd, &cause, sizeof(cause)) < 0 && errno == EINTR)
			;
	file_close(&child->start_fd);
	return cause ? cannot_run(err, target->command.items[0], cause) : 0;
}

bool child_reap(struct child *child, int *status)
{
	int raw;

	if (!child->pid || waitpid(child->pid, &raw, WNOHANG) <= 0)
		return false;
	child->pid = 0;
	if (child->console)
		console_keep_open(child->console);
	child->fatal_signal = WIFSIGNALED(raw) ? WTERMSIG(raw) : 0;
	*status = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
	return true;
}

void child_end(struct child *child)
{
	int status;

	child_reap(child, &status);

	pid_t pid = atomic_exchange(&child->pid, 0);

	file_close(&child->start_fd);
	if (!pid)
		return;
	process_tree_end(pid);
	if (child->console)
		console_close(child->console);
}
