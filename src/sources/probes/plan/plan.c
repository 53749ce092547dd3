#include <errno.h>
#include <fcntl.h>
#include <ttop/base/file.h>
#include <unistd.h>

#include "plan.h"
#include "src/sources/probes/define/listing.h"

/* Room for "__return_127". */
#define DEFAULT_NAME_MAX 44
/* The kernel's default, twice the CPUs, misses the returns of any function that sleeps. */
#define KRETPROBE_PREFIX "r1024"

void plan_free(struct probe_plan *plan)
{
	if (!plan)
		return;
	vector_for_each(event, &plan->events) {
		free(event->group);
		free(event->name);
		name_list_free(&event->lines);
	}
	vector_for_each(trigger, &plan->triggers) {
		free(trigger->event);
		free(trigger->text);
	}
	vector_free(&plan->events);
	vector_free(&plan->triggers);
	name_list_free(&plan->bases);
	name_list_free(&plan->notes);
	file_close(&plan->binary_fd);
	free(plan->binary);
	free(plan->group);
	free(plan->name);
	free(plan->text);
	free(plan->filter);
	free(plan);
}

void plan_list_lines(const struct probe_plan *plan, struct name_list *out)
{
	vector_for_each(event, &plan->events)
		vector_for_each(line, &event->lines)
			name_list_add(out, *line);
	vector_for_each(trigger, &plan->triggers)
		vector_push(out, xasprintf("%s: %s", trigger->event, trigger->text));
}

struct planned_event *plan_add_event(struct probe_plan *plan, const struct planner *planner,
				     enum probe_kind kind, const char *suffix)
{
	struct planned_event event = { .kind = kind };
	const char *own = planner->private_group;
	int room = PROBE_NAME_MAX - (int)strlen(suffix);

	if (kind == PROBE_SYNTHETIC && own) {
		event.group = xstrdup(SYNTHETIC_GROUP);
		event.name = xasprintf("%s_%.*s", own, room - (int)strlen(own) - 1, plan->name);
	} else {
		event.group = xstrdup(own ?: plan->group);
		event.name = xasprintf("%.*s%s", room, plan->name, suffix);
	}
	vector_push(&plan->events, event);
	return &plan->events.items[plan->events.count - 1];
}

static const struct probe_plan *find_other(const struct planner *planner, const char *group,
					   const char *name)
{
	vector_for_each(other, &planner->others)
		if (*other != planner->replaced && !strcmp((*other)->name, name) &&
		    (!group || !strcmp((*other)->group, group)))
			return *other;
	return NULL;
}

char *planner_find_event(const struct planner *planner, const char *reference, struct error *err)
{
	size_t length = strcspn(reference, "./:");
	char *group = reference[length] ? xstrndup(reference, length) : NULL, *found = NULL;
	const char *name = group ? reference + length + 1 : reference;
	const struct probe_plan *own = find_other(planner, group, name);

	if (own)
		found = xasprintf("%s/%s", own->events.items[0].group, own->events.items[0].name);
	else
		found = events_find(planner->tracing, group, name, err);
	free(group);
	return found;
}

static char *default_name(const struct probe_definition *definition)
{
	const char *word = definition->function ?: definition->marker;
	char *base, *name;

	if (definition->syntax == PROBE_SYNTAX_SQL)
		return xstrdup("latency");
	if (definition->syntax == PROBE_SYNTAX_RAW) {
		base = xstrndup(definition->body, strcspn(definition->body, " "));
		name = probe_name_from(path_basename(base), DEFAULT_NAME_MAX);
		free(base);
		return name;
	}
	base = probe_name_from(word ?: path_basename(definition->file), DEFAULT_NAME_MAX);
	if (definition->has_line)
		name = xasprintf("%s_L%u", base, definition->line);
	else
		name = xasprintf("%s%s", base,
				 definition->moment == PROBE_AT_RETURN ? "__return" : "");
	free(base);
	return name;
}

static int choose_name(struct probe_plan *plan, const struct planner *planner,
		       const struct probe_definition *definition, struct error *err)
{
	bool synthetic = definition->syntax == PROBE_SYNTAX_SQL ||
			 (definition->prefix && definition->prefix[0] == 's');
	char *base = definition->name ? xstrdup(definition->name) : default_name(definition);

	plan->group = xstrdup(definition->group ?: synthetic ? SYNTHETIC_GROUP : DEFAULT_GROUP);
	plan->name = xstrdup(base);
	for (int n = 2; !definition->name && find_other(planner, plan->group, plan->name); n++) {
		free(plan->name);
		plan->name = xasprintf("%s_%d", base, n);
	}
	free(base);
	if (synthetic && strcmp(plan->group, SYNTHETIC_GROUP) != 0)
		return error_usage(err,
				   "a synthetic event's group is always '" SYNTHETIC_GROUP "'");
	if (find_other(planner, plan->group, plan->name))
		return error_usage(err,
				   "there is a probe named %s/%s already. Choose another name.",
				   plan->group, plan->name);
	return 0;
}

static int check_user_return(struct probe_plan *plan, const struct planner *planner,
			     const struct image *image, struct error *err)
{
	uint64_t address, size;

	if (elf_file_is_go(image->debug.file) && !planner->resolver->allow_go_return)
		return error_set(err,
				 "%s is a Go program. A return probe changes the return address on "
				 "the stack, and Go crashes when it moves or scans that stack. "
				 "Probe the function's last line, or give --allow go-return.",
				 image->path);
	if (image_has_section(image, ".gcc_except_table", &address, &size) &&
	    strncmp(path_basename(image->path), "libc.so", 7) != 0)
		name_list_add(&plan->notes, "an exception thrown through a function with a return "
					    "probe ends the program");
	return 0;
}

/* The kernel splits a line at spaces, also Latin-1's, and ends it at '#'. */
static bool tracefs_takes_path(const char *path)
{
	for (; *path; path++)
		if (*path <= ' ' || *path > '~' || strchr("#(%", *path))
			return false;
	return true;
}

static char *name_binary(struct probe_plan *plan, const struct image *image, struct error *err)
{
	plan->binary = xstrdup(image->path);
	if (tracefs_takes_path(image->path))
		return xasprintf("%s:", image->path);
	plan->binary_fd = open(image->path, O_PATH | O_CLOEXEC);
	if (plan->binary_fd >= 0)
		return xasprintf("/proc/%d/fd/%d:", getpid(), plan->binary_fd);
	error_set(err, "cannot open %s: %s", image->path, strerror(errno));
	return NULL;
}

struct site_plan {
	const struct planner *planner;
	const struct probe_definition *definition;
	struct sites sites;
	char *path; /* "PATH:" or "" */
};

static void add_site_lines(struct probe_plan *plan, const struct site_plan *job,
			   struct site_arguments *arguments, bool at_return)
{
	const struct sites *sites = &job->sites;
	enum probe_kind kind = (sites->user ? PROBE_UPROBE : PROBE_KPROBE) + at_return;
	const char *prefix = !at_return ? "p" : sites->user ? "r" : KRETPROBE_PREFIX;
	const char *pairing = !plan->timed		? "" :
			      at_return || !sites->user ? " " FIELD_STACK_POINTER "=$stack:x64" :
							  " " FIELD_STACK_POINTER
							  "=$stack:x64 " FIELD_RETURN_ADDRESS
							  "=" ABI_RETURN_ADDRESS ":x64";
	size_t event_of[SITES_MAX], first_event = plan->events.count;

	for (size_t s = 0; s < sites->count; s++) {
		struct planned_event *event;
		size_t twin = 0;

		while (strcmp(buffer_text(&arguments[twin].signature),
			      buffer_text(&arguments[s].signature)) != 0)
			twin++;
		event_of[s] = twin < s ? event_of[twin] : plan->events.count;
		if (twin == s) {
			struct buffer suffix = { 0 };

			buffer_add_text(&suffix, plan->timed && at_return ? "__return" : "");
			if (plan->events.count > first_event)
				buffer_printf(&suffix, "_%zu", plan->events.count - first_event);
			plan_add_event(plan, job->planner, kind, buffer_text(&suffix))->part =
				!plan->timed ? PART_HIT :
				at_return    ? PART_RETURN :
					       PART_ENTRY;
			buffer_free(&suffix);
		}
		event = &plan->events.items[event_of[s]];
		vector_push(&event->lines, xasprintf("%s:%s/%s %s%s%s%s", prefix, event->group,
						     event->name, job->path, sites->items[s].place,
						     buffer_text(&arguments[s].text), pairing));
	}
	plan->kind = kind;
}

static int add_sites(struct probe_plan *plan, const struct site_plan *job, bool at_return,
		     struct error *err)
{
	struct site_arguments *arguments = xcalloc(job->sites.count, sizeof(*arguments));
	int result = sites_fetch(job->planner->resolver, &job->sites, job->definition, at_return,
				 arguments, &plan->notes, err);

	if (!result)
		add_site_lines(plan, job, arguments, at_return);
	for (size_t s = 0; s < job->sites.count; s++) {
		buffer_free(&arguments[s].text);
		buffer_free(&arguments[s].signature);
	}
	free(arguments);
	return result;
}

/* Returns 1 if the kernel's DWARF might know a variable that BTF does not. */
static int plan_sites(struct probe_plan *plan, const struct planner *planner,
		      const struct probe_definition *definition, bool want_dwarf, struct error *err)
{
	struct site_plan job = { planner, definition };
	int result = 0;

	if (sites_find(planner->resolver, definition, want_dwarf, &job.sites, &plan->notes, err))
		return -1;
	job.path = job.sites.user ? name_binary(plan, job.sites.image, err) : xstrdup("");
	if (!job.path || (job.sites.user && definition->moment != PROBE_AT_PLACE &&
			  check_user_return(plan, planner, job.sites.image, err)))
		result = -1;
	if (!result && definition->moment != PROBE_AT_RETURN)
		result = add_sites(plan, &job, false, err);
	if (!result && definition->moment != PROBE_AT_PLACE)
		result = add_sites(plan, &job, true, err);
	if (result && (job.sites.image || plan->events.count))
		result = -1;
	free(job.path);
	sites_free(&job.sites);
	return result;
}

static int plan_point(struct probe_plan *plan, const struct planner *planner,
		      struct probe_definition *definition, struct error *err)
{
	struct error missing;
	int result;

	plan->timed = definition->moment == PROBE_TIMED;
	if (definition->marker && !definition->arguments.count)
		vector_push(&definition->arguments,
			    (struct probe_argument){ .expression = xstrdup("$params") });
	result = plan_sites(plan, planner, definition, false, err);
	if (result <= 0)
		return result;
	if (!resolver_vmlinux(planner->resolver, &missing))
		return error_usage(err, "%s Besides, %s", err->text, missing.text);
	name_list_free(&plan->notes);
	return plan_sites(plan, planner, definition, true, err) ? -1 : 0;
}

static int check_raw_uprobe(struct probe_plan *plan, const struct planner *planner, char *place,
			    struct error *err)
{
	char *colon = strrchr(place, ':');
	const struct image *image;
	struct error ignored;

	/* What is wrong with the line is for the kernel to say. */
	if (!colon)
		return 0;
	plan->binary = xstrndup(place, (size_t)(colon - place));
	image = resolver_binary(planner->resolver, plan->binary, &ignored);
	if (!image || plan->kind != PROBE_URETPROBE)
		return 0;
	return check_user_return(plan, planner, image, err);
}

static int plan_raw(struct probe_plan *plan, const struct planner *planner,
		    const struct probe_definition *definition, struct error *err)
{
	const char *rest = definition->body + strcspn(definition->body, " ");
	char *place = xstrndup(definition->body, (size_t)(rest - definition->body));
	struct planned_event *event;
	int result = 0;

	plan->kind = probe_kind_of_line(definition->prefix, definition->body);
	if (probe_kind_is_user(plan->kind))
		result = check_raw_uprobe(plan, planner, place, err);
	if (plan->kind == PROBE_EPROBE) {
		char *base = planner_find_event(planner, place, err);

		free(place);
		if (!base)
			return -1;
		vector_push(&plan->bases, base);
		place = xasprintf("%.*s.%s", (int)strcspn(base, "/"), base, path_basename(base));
	}
	event = plan_add_event(plan, planner, plan->kind, "");
	vector_push(&event->lines, xasprintf("%s:%s/%s %s%s", definition->prefix, event->group,
					     event->name, place, rest));
	free(place);
	return result;
}

static int plan_existing(struct probe_plan *plan, const struct planner *planner, struct error *err)
{
	char *found = events_find(planner->tracing, plan->group, plan->name, err);
	struct listing listing = { 0 };
	const struct listed_event *listed;
	struct error ignored;

	if (!found)
		return -1;
	listing_read(planner->tracing, &listing, &ignored);
	listed = listing_find(&listing, plan->group, plan->name);
	plan->exists = true;
	plan->kind = listed ? listed->kind : PROBE_TRACEPOINT;
	vector_push(&plan->events,
		    (struct planned_event){ plan->kind, PART_HIT, xstrdup(plan->group),
					    xstrdup(plan->name) });
	listing_free(&listing);
	free(found);
	return 0;
}

static int fill_plan(struct probe_plan *plan, const struct planner *planner,
		     struct probe_definition *definition, struct error *err)
{
	struct buffer text = { 0 };

	probe_definition_format(&text, definition);
	plan->text = buffer_take(&text);
	plan->filter = definition->filter ? xstrdup(definition->filter) : NULL;
	if (choose_name(plan, planner, definition, err))
		return -1;
	switch (definition->syntax) {
	case PROBE_SYNTAX_POINT:
		return plan_point(plan, planner, definition, err);
	case PROBE_SYNTAX_RAW:
		return plan_raw(plan, planner, definition, err);
	case PROBE_SYNTAX_SQL:
		return plan_query(plan, planner, definition->body, err);
	default:
		return plan_existing(plan, planner, err);
	}
}

struct probe_plan *plan_make(const struct planner *planner, const char *text, struct error *err)
{
	struct probe_definition definition;
	struct probe_plan *plan;

	if (probe_definition_parse(&definition, text, NULL, err))
		return NULL;
	plan = xnew(struct probe_plan);
	plan->binary_fd = -1;
	if (fill_plan(plan, planner, &definition, err)) {
		plan_free(plan);
		plan = NULL;
	}
	probe_definition_free(&definition);
	return plan;
}
