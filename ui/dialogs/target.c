/* The picker for the target. */
#include <dirent.h>
#include <pwd.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/debuginfo/sandbox.h>
#include <ttop/kernel/machine.h>
#include <ttop/process/container_lookup.h>
#include <unistd.h>

#include "common.h"
#include "ui/screen/screen_private.h"

/* A choice's id is a pid, or one of these. */
#define CHOICE_SYSTEM 0
#define CHOICE_CGROUP UINT64_MAX
#define CHOICE_CONTAINER (UINT64_MAX - 1)
#define CHOICE_POD (UINT64_MAX - 2)
#define MAX_CGROUP_DEPTH 12

static void add_process(struct choices *choices, pid_t pid)
{
	struct buffer words = { 0 };
	struct proc_status status;
	struct passwd entry, *user = NULL;
	char room[4 * KIB];

	/* Kernel threads have no command line, and make no syscalls. */
	if (pid != getpid() && !proc_read_status(pid, &status) &&
	    !sandbox_owns(pid, status.parent) &&
	    !file_read(&words, 256, "/proc/%d/cmdline", proc_live_thread(pid, pid)) &&
	    words.length) {
		for (size_t i = 0; i < words.length; i++)
			if (!words.data[i])
				words.data[i] = ' ';
		getpwuid_r(status.credentials.euid, &entry, room, sizeof(room), &user);

		char *name = xasprintf("%s/%d", status.comm, pid);
		char *detail = user ? xasprintf("%-8s %s", user->pw_name, words.data) :
				      xasprintf("%-8u %s", status.credentials.euid, words.data);

		choices_add(choices, name, detail, pid);
		free(name);
		free(detail);
	}
	buffer_free(&words);
}

static void add_cgroups(struct choices *choices, const char *path, size_t mount_length, int depth)
{
	struct dirent **entries;
	int count = depth < MAX_CGROUP_DEPTH ? scandir(path, &entries, NULL, alphasort) : -1;

	for (int i = 0; i < count; i++) {
		if (entries[i]->d_type == DT_DIR && entries[i]->d_name[0] != '.') {
			char *below = xasprintf("%s/%s", path, entries[i]->d_name);

			choices_add(choices, below + mount_length, "cgroup", CHOICE_CGROUP);
			add_cgroups(choices, below, mount_length, depth + 1);
			free(below);
		}
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
}

static void add_once(struct choices *choices, struct map *listed, const char *name,
		     const char *kind, uint64_t id)
{
	if (!map_put(listed, hash_add(hash_text(name), id), listed))
		choices_add(choices, name, kind, id);
}

static void add_containers(struct choices *choices)
{
	struct container_chains chains = { 0 };
	struct buffer name = { 0 };
	struct map listed = { 0 };
	struct container container;

	container_chains_list(&chains);
	vector_for_each(chain, &chains) {
		container_of_chain(*chain, &container);
		buffer_clear(&name);
		container_format_name(&name, &container);
		add_once(choices, &listed, buffer_text(&name), "container", CHOICE_CONTAINER);
		buffer_clear(&name);
		buffer_printf(&name, "%s%s%s", container.pod_namespace,
			      *container.pod_namespace ? "/" : "", container.pod);
		if (*container.pod)
			add_once(choices, &listed, buffer_text(&name), "pod", CHOICE_POD);
	}
	container_chains_free(&chains);
	map_free(&listed, NULL);
	buffer_free(&name);
}

static int load(void *context, struct choices *choices, struct error *err)
{
	const char *mount = cgroup_mount_point();
	struct id_list pids = { 0 };

	choices_add(choices, "system", "every process", CHOICE_SYSTEM);
	add_containers(choices);
	machine_list_ids(&pids, "/proc");
	vector_for_each(pid, &pids)
		add_process(choices, *pid);
	vector_free(&pids);
	if (mount)
		add_cgroups(choices, mount, strlen(mount), 0);
	return 0;
}

static void spare_relay(const struct screen *screen, struct target *target)
{
	if (screen->options.relay)
		target_spare(target, screen->options.relay);
}

static int choose(void *context, const struct choice *choice, const char *typed, struct error *err)
{
	struct screen *screen = context;
	struct target current = engine_copy_target(screen_engine(screen));
	struct target target = { .children = current.children };

	target_free(&current);
	if (choice->id == CHOICE_CGROUP)
		target_set_cgroup(&target, choice->name);
	else if (choice->id == CHOICE_CONTAINER)
		target.container = xstrdup(choice->name);
	else if (choice->id == CHOICE_POD)
		target.pod = xstrdup(choice->name);
	else if (choice->id != CHOICE_SYSTEM)
		vector_push(&target.pids, (pid_t)choice->id);
	target.container_is_name = strlen(choice->name) < CONTAINER_SHORT_ID;
	spare_relay(screen, &target);

	int result = target_check(&target, err);

	if (!result)
		engine_retarget(screen_engine(screen), &target);
	target_free(&target);
	return result;
}

static void describe(void *context, const char *typed, const struct choices *all, struct text *line)
{
	if (((struct screen *)context)->status.command)
		text_add(line, STYLE_WARNING, "A new target ends the command that ttop started.");
}

void target_picker_open(struct screen *screen)
{
	if (screen->status.recorded) {
		screen_notice(screen, "This is a recording: its target cannot be changed.");
		return;
	}
	picker_open(screen, &(struct picker_options){ .title = "Target",
						      .matches_details = true,
						      .load = load,
						      .load_may_hang = true,
						      .context = screen,
						      .describe = describe,
						      .choose = choose });
}

static void drop_ended(struct id_list *ids)
{
	struct proc_status status;

	for (size_t i = ids->count; i-- > 0;)
		if (proc_read_status(ids->items[i], &status))
			vector_remove(ids, i, 1);
}

void target_add_children(struct screen *screen)
{
	struct target target = engine_copy_target(screen_engine(screen));
	bool has_all = target.children || !(target.pids.count || target.tids.count);

	drop_ended(&target.pids);
	drop_ended(&target.tids);
	if (screen->status.recorded) {
		screen_notice(screen, "This is a recording: its target cannot be changed.");
	} else if (has_all) {
		screen_notice(screen, "All descendants are part of the target already.");
	} else if (target.command.count) {
		screen_notice(screen, "That would run the command again. Use --children.");
	} else if (target_is_system(&target)) {
		screen_notice(screen, "The target has ended. p chooses another.");
	} else {
		target.children = true;
		spare_relay(screen, &target);
		engine_retarget(screen_engine(screen), &target);
		screen_notice(screen, "Taking in the target's descendants.");
	}
	target_free(&target);
}

void target_toggle_relay(struct screen *screen)
{
	struct target target = engine_copy_target(screen_engine(screen));
	bool was_spared = target.spared.count;
	struct buffer pids = { 0 };

	vector_free(&target.spared);
	spare_relay(screen, &target);
	vector_for_each(pid, &target.spared)
		buffer_printf(&pids, "%s%d", pids.length ? ", " : "", *pid);
	if (was_spared)
		vector_free(&target.spared);
	if (!pids.length || screen->status.recorded) {
		screen_notice(screen, "No relay of this terminal is part of the target.");
	} else if (target.command.count) {
		screen_notice(screen, "That would run the command again. Start ttop with --relay.");
	} else {
		engine_retarget(screen_engine(screen), &target);
		screen_notice(screen, "The terminal's relay (pid %s) is %s.", buffer_text(&pids),
			      was_spared ? "traced, so ttop's own drawing shows up" : "left out");
	}
	buffer_free(&pids);
	target_free(&target);
}
