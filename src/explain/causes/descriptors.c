/* The limit on open files, what fills it, and the limits on inotify and message queues. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/base/text.h>
#include <ttop/kernel/machine.h>

#include "rules.h"
#include "src/explain/facts/holders.h"

/* pipe() fails with one descriptor still free. */
#define SPARE_DESCRIPTORS 1

struct kind {
	size_t count;
	bool is_exact; /* one file or one peer, rather than a directory or a sort */
	char text[];
};

struct usage {
	struct map kinds;
	size_t total;
};

static void count_kind(struct usage *usage, bool is_exact, const char *words, const char *name,
		       size_t length)
{
	uint64_t key = hash_add(hash_text(words), hash_bytes(name, length));
	struct kind *kind = map_get(&usage->kinds, key);

	if (!kind) {
		size_t size = strlen(words) + length + 1;

		kind = xcalloc(1, sizeof(*kind) + size);
		kind->is_exact = is_exact;
		snprintf(kind->text, size, "%s%.*s", words, (int)length, name);
		map_put(&usage->kinds, key, kind);
	}
	kind->count++;
}

/* An Internet socket's name is "TCP:LOCAL->PEER". */
static void count_file(struct usage *usage, const char *name)
{
	const char *peer = strstr(name, "->"), *local = name + strcspn(name, ":") + 1;

	usage->total++;
	if (*name == '/') {
		count_kind(usage, true, "", name, strlen(name));
		count_kind(usage, false, "files in ", name, MAX(path_basename(name) - name - 1, 1));
	} else if (starts_with(name, "pipe:")) {
		count_kind(usage, false, "pipes", "", 0);
	} else if (starts_with(name, "anon_inode:") || starts_with(name, "namespace:") ||
		   !strchr(name, ':')) {
		count_kind(usage, true, "", name, strlen(name));
	} else {
		count_kind(usage, false, "sockets", "", 0);
		if (peer) {
			count_kind(usage, true, "connections to ", peer + 2, strlen(peer + 2));
			count_kind(usage, true, "connections accepted on ", local, peer - local);
		}
	}
}

static bool count_descriptor(void *usage, const struct held_file *file, char how[HOW_BYTES])
{
	char name[PATH_MAX];

	if (file->fd >= 0) {
		held_file_target(file, name, sizeof(name));
		count_file(usage, name);
	}
	return false;
}

/* One file says more than its directory, so it counts double. */
static const struct kind *commonest(const struct usage *usage)
{
	const struct kind *best = NULL;

	map_for_each(entry, &usage->kinds) {
		const struct kind *kind = entry->value;

		if (!best || kind->count << kind->is_exact > best->count << best->is_exact)
			best = kind;
	}
	return best;
}

bool descriptors_ran_out(struct inquiry *inquiry)
{
	const struct string *samples = inquiry->evidence->open_files;
	uint64_t limit = inquiry_limit(inquiry, RLIMIT_NOFILE);
	uint64_t looked_at = samples ? MIN(limit, SAMPLED_FILES) : limit;
	struct usage usage = { 0 };
	char unused[HOW_BYTES];

	if (limit == RLIM_INFINITY)
		return false;
	for (size_t at = 0; samples && at < samples->length; at += strlen(samples->text + at) + 1)
		count_file(&usage, samples->text + at);
	if (!samples && inquiry_thread(inquiry))
		process_holds(inquiry->task->pid, count_descriptor, &usage, unused);

	const struct kind *kind = commonest(&usage);
	bool is_full = usage.total + SPARE_DESCRIPTORS >= looked_at;
	/* These calls also give EMFILE for limits of their own. */
	bool found = is_full || !call_is(inquiry, "inotify_init* fanotify_init mq_open");

	inquiry->at_call = samples;
	say(inquiry, "RLIMIT_NOFILE (ulimit -n) is %" PRIu64, limit);
	if (is_full && kind && kind->count > 1 && looked_at < limit)
		say(inquiry, ", and about %" PRIu64 " of them are %s (%zu of %zu sampled)",
		    kind->count * limit / usage.total, kind->text, kind->count, usage.total);
	else if (is_full && kind && kind->count > 1)
		say(inquiry, ", and %zu of %zu are %s", kind->count, usage.total, kind->text);
	map_free(&usage.kinds, free);
	return found;
}

struct inotify_use {
	bool of_watches;
	size_t count;
	struct buffer info;
};

static bool count_inotify(void *context, const struct held_file *file, char how[HOW_BYTES])
{
	struct inotify_use *use = context;
	char name[32];

	held_file_target(file, name, sizeof(name));
	if (file->fd < 0 || strcmp(name, "anon_inode:inotify") != 0)
		return false;
	use->count += !use->of_watches;
	if (use->of_watches)
		held_file_info(file, &use->info);
	for (const char *at = use->info.data; at && (at = strstr(at, "inotify wd:")); at++)
		use->count++;
	return false;
}

/* Names the process of the same user that has the most. */
static void say_largest_user(struct inquiry *inquiry, bool of_watches)
{
	struct inotify_use use = { of_watches };
	struct id_list pids = { 0 };
	struct proc_status status;
	char unused[HOW_BYTES];
	pid_t largest = 0;
	size_t most = 0;

	machine_list_ids(&pids, "/proc");
	vector_for_each(pid, &pids) {
		use.count = 0;
		if (!proc_read_status(*pid, &status) &&
		    status.credentials.euid == inquiry->task->uid)
			process_holds(*pid, count_inotify, &use, unused);
		largest = use.count > most ? *pid : largest;
		most = MAX(most, use.count);
	}
	if (largest) {
		say(inquiry, "; ");
		say_holder(inquiry, largest);
		say(inquiry, " has %zu", most);
	}
	buffer_free(&use.info);
	vector_free(&pids);
}

bool inotify_limit_reached(struct inquiry *inquiry)
{
	bool of_watches = call_is(inquiry, "inotify_add_watch");
	const char *name = of_watches ? "max_user_watches" : "max_user_instances";
	char path[48];

	/* Only the samples rule out that the descriptors ran out instead. */
	if (of_watches != (inquiry->error == ENOSPC) || inquiry->task->uid == UID_UNKNOWN ||
	    (!of_watches && !inquiry->evidence->open_files && !inquiry_thread(inquiry)))
		return false;
	snprintf(path, sizeof(path), "fs/inotify/%s", name);
	say(inquiry, "uid %u has reached fs.inotify.%s", inquiry->task->uid, name);
	if (inquiry_in_own_user_namespace(inquiry))
		say(inquiry, ", which is %ld", sysctl_number(path));
	say_largest_user(inquiry, of_watches);
	return true;
}

bool message_queues_too_large(struct inquiry *inquiry)
{
	uint64_t limit = inquiry_limit(inquiry, RLIMIT_MSGQUEUE);

	inquiry->at_call = true;
	return limit != RLIM_INFINITY && inquiry->evidence->open_files &&
	       say(inquiry,
		   "the user's queues would exceed RLIMIT_MSGQUEUE (ulimit -q), which is %" PRIu64
		   " bytes",
		   limit);
}

bool system_files_ran_out(struct inquiry *inquiry)
{
	long used = sysctl_number("fs/file-nr"), limit = sysctl_number("fs/file-max");

	/* The process has often given its files back by now. */
	return used > 0 && limit > 0 && used >= limit / 2 &&
	       say(inquiry, "fs.file-max is %ld, and the machine has %ld files open", limit, used);
}
