#include <errno.h>
#include <stdio.h>
#include <ttop/base/file.h>
#include <ttop/base/text.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

#include "install.h"
#include "removal.h"

#define HOLDERS_NAMED 6

/* A line that, written to a file, ends one use of the event. */
struct use {
	char *path, *line;
};

struct users {
	VECTOR_FIELDS(struct use);
	struct buffer text;
	bool has_eprobes;
};

static void users_free(struct users *users)
{
	vector_for_each(use, users) {
		free(use->path);
		free(use->line);
	}
	buffer_free(&users->text);
	vector_free(users);
}

static void describe(struct users *users, const char *what, const char *instance)
{
	buffer_printf(&users->text, "%s%s in %s%s", users->text.length ? "; " : "", what,
		      *instance ? "the instance " : "top-level tracefs",
		      *instance ? instance + strlen("instances/") : "");
	users->text.length -= *instance != '\0';
}

static bool generates(const char *trigger, const char *synthetic)
{
	char *as_action = xasprintf(".%s(", synthetic);
	char *as_argument = xasprintf(".trace(%s,", synthetic);
	bool found = strstr(trigger, as_action) || strstr(trigger, as_argument);

	free(as_action);
	free(as_argument);
	return found;
}

/* Adds the triggers of @event in @instance; with a @synthetic event, only those that fire it. */
static void find_triggers(struct tracing *tracing, const char *instance, const char *event,
			  const char *synthetic, struct users *users)
{
	char *path = xasprintf("%sevents/%s/trigger", instance, event), *rest = NULL;
	struct buffer text = { 0 };

	if (!tracing_read(tracing, &text, "%s", path))
		rest = text.data;
	for (char *line; (line = strsep(&rest, "\n"));) {
		char *state = strstr(line, " [active]") ?: strstr(line, " [paused]"), *what;

		if (!*line || *line == '#' || (synthetic && !generates(line, synthetic)))
			continue;
		if (state)
			*state = '\0';
		vector_push(users, (struct use){ xstrdup(path), xasprintf("!%s", line) });
		what = xasprintf("a trigger on %s", event);
		describe(users, what, instance);
		free(what);
	}
	buffer_free(&text);
	free(path);
}

static void find_all_triggers(struct tracing *tracing, const char *instance, const char *synthetic,
			      struct users *users)
{
	struct probe_choices events = { 0 };

	events_list(tracing, &events);
	vector_for_each(event, &events) {
		*strchr(event->text, ':') = '/';
		find_triggers(tracing, instance, event->text, synthetic, users);
	}
	probe_choices_free(&events);
}

static void find_in_instance(struct tracing *tracing, const char *instance,
			     const struct listed_event *event, struct users *users)
{
	char *name = xasprintf("%s/%s", event->group, event->name);
	char *path = xasprintf("%sevents/%s/enable", instance, name);
	struct buffer enabled = { 0 };

	if (!tracing_read(tracing, &enabled, "%s", path) && enabled.data[0] == '1') {
		vector_push(users, (struct use){ xstrdup(path), xstrdup("0") });
		describe(users, "it is enabled", instance);
	}
	find_triggers(tracing, instance, name, NULL, users);
	if (event->kind == PROBE_SYNTHETIC)
		find_all_triggers(tracing, instance, event->name, users);
	buffer_free(&enabled);
	free(name);
	free(path);
}

static void find_eprobes(struct tracing *tracing, const struct listed_event *event,
			 struct users *users)
{
	char *base = xasprintf(" %s.%s", event->group, event->name);
	struct listing listing = { 0 };
	struct error ignored;

	listing_read(tracing, &listing, &ignored);
	vector_for_each(other, &listing) {
		const char *at = strstr(other->lines.items[0], base);

		if (other->kind != PROBE_EPROBE || !at || !strchr(" ", at[strlen(base)]))
			continue;
		buffer_printf(&users->text, "%sthe eprobe %s/%s is built on it",
			      users->text.length ? "; " : "", other->group, other->name);
		users->has_eprobes = true;
	}
	listing_free(&listing);
	free(base);
}

static void find_users(struct tracing *tracing, const struct listed_event *event,
		       struct users *users)
{
	struct name_list instances = { 0 };

	find_in_instance(tracing, "", event, users);
	tracing_list(tracing, "instances", &instances);
	vector_for_each(name, &instances) {
		char *instance = xasprintf("instances/%s/", *name);

		find_in_instance(tracing, instance, event, users);
		free(instance);
	}
	name_list_free(&instances);
	find_eprobes(tracing, event, users);
}

static bool has_perf_events(pid_t pid)
{
	struct id_list fds = { 0 };
	bool found = false;

	machine_list_ids(&fds, "/proc/%d/fd", pid);
	for (size_t i = 0; i < fds.count && !found; i++) {
		char path[64], link[32] = "";

		snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fds.items[i]);
		found = readlink(path, link, sizeof(link) - 1) > 0 &&
			!strcmp(link, "anon_inode:[perf_event]");
	}
	vector_free(&fds);
	return found;
}

/* The kernel does not tell which event a perf descriptor counts. */
static void name_perf_users(struct buffer *out)
{
	struct buffer comm = { 0 };
	struct id_list pids = { 0 };
	size_t named = 0;

	buffer_add_text(out, "a perf event uses it");
	machine_list_ids(&pids, "/proc");
	vector_for_each(pid, &pids)
		if (named < HOLDERS_NAMED && *pid != getpid() && has_perf_events(*pid) &&
		    !file_read_line(&comm, 64, "/proc/%d/comm", *pid))
			buffer_printf(out, "%s%s/%d", named++ ? ", " : ", held by one of ",
				      comm.data, *pid);
	vector_free(&pids);
	buffer_free(&comm);
}

/* Returns 1 if the event is busy. */
static int try_delete(struct tracing *tracing, const struct listed_event *event, struct error *err)
{
	const char *file = events_file(tracing, event->kind);
	char *removal = xasprintf("-:%s/%s", event->group, event->name);
	char *line = events_file_line(file, removal);
	struct tracing_refusal refusal = { 0 };
	int result = tracing_append(tracing, file, line, &refusal, err);

	free(line);
	free(removal);
	return result && refusal.cause == EBUSY ? 1 : result;
}

/* A kept synthetic event's own triggers are part of it. */
static bool is_own_trigger(const struct use *use, const char *instance)
{
	return starts_with(use->path, instance) && use->path[strlen(instance)] == '/';
}

static int release(struct tracing *tracing, const struct users *users, struct error *err)
{
	vector_for_each(use, users)
		if (tracing_append(tracing, use->path, use->line, NULL, err))
			return -1;
	return 0;
}

/* Undoes release() after a deletion has failed. */
static void restore(struct tracing *tracing, const struct users *users)
{
	struct error ignored;

	for (size_t i = users->count; i-- > 0;) {
		const struct use *use = &users->items[i];

		tracing_append(tracing, use->path, use->line[0] == '!' ? use->line + 1 : "1", NULL,
			       &ignored);
	}
}

static int delete_busy(struct tracing *tracing, const struct listed_event *event,
		       const char *instance, bool force, struct error *err)
{
	struct users users = { 0 };
	bool only_own = true;
	int result = 1;

	find_users(tracing, event, &users);
	vector_for_each(use, &users)
		only_own &= is_own_trigger(use, instance);
	if (!users.has_eprobes && (force || only_own)) {
		result = release(tracing, &users, err) ?: try_delete(tracing, event, err);
		if (result)
			restore(tracing, &users);
		buffer_clear(&users.text);
	}
	if (result > 0 && !users.text.length) {
		name_perf_users(&users.text);
		error_set(err, "%s/%s is busy: %s. End that program first.", event->group,
			  event->name, buffer_text(&users.text));
	} else if (result > 0) {
		error_set(err, "%s/%s is busy: %s. %s", event->group, event->name,
			  buffer_text(&users.text),
			  users.has_eprobes ? "Delete the eprobe first." :
					      "--force disables it first.");
	}
	users_free(&users);
	return result;
}

/* The trigger on the start event is still there, and its variables hold the instance. */
static int remove_instance(struct tracing *tracing, const char *instance, struct error *err)
{
	char *directory = xasprintf("%s/", instance);
	struct users users = { 0 };
	int result;

	find_all_triggers(tracing, directory, NULL, &users);
	result = release(tracing, &users, err) ?:
						 cleanup_run(tracing,
							     cleanup_add(tracing, CLEANUP_REMOVE_DIRECTORY, instance, ""),
							     err);
	users_free(&users);
	free(directory);
	return result;
}

int event_delete(struct tracing *tracing, const struct listed_event *event, bool force,
		 struct error *err)
{
	char *instance = xasprintf(KEPT_INSTANCE "%s", event->name);
	int result = try_delete(tracing, event, err);

	if (result > 0)
		result = delete_busy(tracing, event, instance, force, err);
	if (!result && event->kind == PROBE_SYNTHETIC && tracing_has(tracing, instance))
		result = remove_instance(tracing, instance, err);
	free(instance);
	return result;
}
