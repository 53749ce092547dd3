/*
 * ttop's view of the unified hierarchy. In a cgroup namespace, /proc gives paths from the
 * namespace's root, with ".." for what lies outside. They are made whole if a mount of all cgroups
 * can be reached.
 */
#include <dirent.h>
#include <limits.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <ttop/base/file.h>
#include <ttop/base/memory.h>
#include <ttop/base/text.h>
#include <ttop/kernel/proc.h>
#include <unistd.h>

#define INIT_ROOT "/proc/1/root"
#define INITIAL_CGROUP_NAMESPACE 0xeffffffbU
#define ROOT_CGROUP_ID 1
#define MAX_DEPTH 32

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct {
	const char *mount;
	char namespace_root[PATH_MAX]; /* below @mount; empty if they are the same, or unknown */
	bool has_old_hierarchies;
} view;

static int read_relative_path(pid_t tid, struct buffer *path)
{
	if (file_read(path, 64 * KIB, "/proc/%d/cgroup", tid))
		return -1;

	const char *line =
		starts_with(path->data, "0::") ? path->data : strstr(path->data, "\n0::");

	line = line ? strchr(line, ':') + 2 : "";
	path->length = strcspn(line, "\n");
	memmove(path->data, line, path->length);
	buffer_text(path);
	return path->length ? 0 : -1;
}

static bool holds_ttop(const char *directory)
{
	struct buffer pids = { 0 };
	char *rest = file_read(&pids, 16 * MIB, "%s/cgroup.procs", directory) ? NULL : pids.data;
	bool holds = false;

	for (char *line; !holds && (line = strsep(&rest, "\n"));)
		holds = strtol(line, NULL, 10) == getpid();
	buffer_free(&pids);
	return holds;
}

/* Extends @directory to ttop's own cgroup, if that is below it. */
static bool find_own_cgroup(struct buffer *directory, int depth)
{
	bool found = holds_ttop(buffer_text(directory));
	DIR *entries = found || depth == MAX_DEPTH ? NULL : opendir(directory->data);
	size_t length = directory->length;

	for (const struct dirent *entry; entries && !found && (entry = readdir(entries));) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		directory->length = length;
		buffer_printf(directory, "/%s", entry->d_name);
		found = find_own_cgroup(directory, depth + 1);
	}
	if (entries)
		closedir(entries);
	return found;
}

static bool find_namespace_root(const char *mount)
{
	struct buffer whole = { 0 }, relative = { 0 };

	buffer_add_text(&whole, mount);

	bool found = !read_relative_path(getpid(), &relative) && find_own_cgroup(&whole, 0);
	size_t inside = relative.length > 1 ? relative.length : 0;

	found = found && whole.length >= strlen(mount) + inside &&
		!strncmp(whole.data + whole.length - inside, relative.data, inside);
	if (found)
		snprintf(view.namespace_root, sizeof(view.namespace_root), "%.*s",
			 (int)(whole.length - inside - strlen(mount)), whole.data + strlen(mount));
	buffer_free(&whole);
	buffer_free(&relative);
	return found;
}

static bool is_unified(const char *place)
{
	struct statfs system;

	return !statfs(place, &system) && system.f_type == CGROUP2_SUPER_MAGIC;
}

static void find_view(void)
{
	static const char *const places[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/unified",
					      INIT_ROOT "/sys/fs/cgroup",
					      INIT_ROOT "/sys/fs/cgroup/unified" };
	struct buffer own = { 0 };
	struct stat status;

	view.has_old_hierarchies = !file_read(&own, 64 * KIB, "/proc/self/cgroup") && own.length &&
				   !starts_with(own.data, "0::");
	buffer_free(&own);
	view.mount = is_unified(places[0]) ? places[0] : is_unified(places[1]) ? places[1] : NULL;
	if (view.mount &&
	    (stat("/proc/self/ns/cgroup", &status) || status.st_ino == INITIAL_CGROUP_NAMESPACE))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (is_unified(places[i]) && !stat(places[i], &status) &&
		    status.st_ino == ROOT_CGROUP_ID && find_namespace_root(places[i])) {
			view.mount = places[i];
			return;
		}
	}
}

const char *cgroup_mount_point(void)
{
	pthread_once(&once, find_view);
	return view.mount;
}

bool cgroup_has_old_hierarchies(void)
{
	pthread_once(&once, find_view);
	return view.has_old_hierarchies;
}

int proc_read_cgroup(pid_t tid, struct buffer *path)
{
	if (read_relative_path(tid, path))
		return -1;
	if (!cgroup_mount_point() || !*view.namespace_root)
		return 0;

	const char *root = view.namespace_root, *end = root + strlen(root), *rest = path->data;

	for (; end > root && starts_with(rest, "/..") && (!rest[3] || rest[3] == '/'); rest += 3)
		end = memrchr(root, '/', end - root);

	char *whole = xasprintf("%.*s%s", (int)(end - root), root, strcmp(rest, "/") ? rest : "");

	buffer_clear(path);
	buffer_add_text(path, *whole ? whole : "/");
	free(whole);
	return 0;
}

static bool exists(const char *start, const char *path)
{
	char *directory = xasprintf("%s%s%s", view.mount, start, path);
	bool is_there = !access(directory, F_OK);

	free(directory);
	return is_there;
}

char *cgroup_path_from_typed(const char *typed)
{
	const char *mount = cgroup_mount_point();
	bool is_own_mount = mount && !starts_with(mount, INIT_ROOT);
	const char *usual = !mount || is_own_mount ? mount : mount + strlen(INIT_ROOT);

	if (usual && starts_with(typed, usual))
		typed += strlen(usual);
	typed += strspn(typed, "/");

	int length = (int)strlen(typed);

	while (length && typed[length - 1] == '/')
		length--;

	char *path = xasprintf("/%.*s", length, typed);

	if (!length || !*view.namespace_root)
		return path;

	/* If it exists in both ways or in neither, it is meant as the user's own mount shows it. */
	bool is_inside = exists(view.namespace_root, path);

	if (is_inside == exists("", path) ? is_own_mount : !is_inside)
		return path;

	char *whole = xasprintf("%s%s", view.namespace_root, path);

	free(path);
	return whole;
}

const char *cgroup_perf_obstacle(void)
{
	const char *mount = cgroup_mount_point(), *obstacle = NULL;
	struct buffer text = { 0 };

	file_read(&text, 64 * KIB, "/proc/self/cgroup");
	/* The kernel gives cgroups their perf_event state only once some controller is enabled. */
	if (strstr(text.data, "perf_event:") || strstr(text.data, "perf_event,"))
		obstacle = "the perf_event controller is on cgroup v1";
	else if (mount && !file_read(&text, KIB, "%s/cgroup.subtree_control", mount) &&
		 !text.length)
		obstacle = "the root cgroup has no controller in cgroup.subtree_control";
	buffer_free(&text);
	return obstacle;
}

pid_t cgroup_first_process(const char *path)
{
	struct buffer pids = { 0 };
	const char *mount = cgroup_mount_point();
	long pid = mount && !file_read(&pids, 32, "%s%s/cgroup.procs", mount, path) ?
			   strtol(pids.data, NULL, 10) :
			   0;

	buffer_free(&pids);
	return (pid_t)pid;
}
