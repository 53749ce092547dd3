#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <ttop/base/file.h>
#include <unistd.h>

#include "plan.h"
#include "returns.h"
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

	if (own && own->paired && !own->timed)
		error_set(err,
			  "%s returns through a tail call, so no single event stands for it. Give "
			  "--allow user-return, or build on the function that it calls.",
			  own->name);
	else if (own)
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
	plan->binary_status = image->identity;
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
	struct return_plan returns;
	char *path; /* "PATH:" or "" */
	struct name_list
		signatures; /* of the events for the entries, or of those for the returns */
};

/* A goroutine's stack moves, so a frame there is known by its distance from the top. */
static const char *pairing_fields(const struct probe_plan *plan, const struct site_plan *job,
				  bool at_return)
{
#define STACK_POINTER " " FIELD_STACK_POINTER "=$stack:x64"
	if (!plan->paired)
		return "";
	if (plan->at_instructions && job->returns.in_goroutine)
		return STACK_POINTER " " FIELD_GOROUTINE "=" ABI_GOROUTINE ":x64 " FIELD_STACK_TOP
				     "=+8(" ABI_GOROUTINE "):x64";
	if (plan->at_instructions || (job->sites.user && !at_return))
		return STACK_POINTER " " FIELD_RETURN_ADDRESS "=" ABI_RETURN_ADDRESS ":x64";
	return STACK_POINTER;
}

static void add_line(struct probe_plan *plan, struct site_plan *job, bool at_return,
		     const char *place, const char *arguments, const char *signature)
{
	const char *prefix = !at_return || plan->at_instructions ? "p" :
			     job->sites.user			 ? "r" :
								   KRETPROBE_PREFIX;
	size_t first = plan->events.count - job->signatures.count, index = 0;

	plan->kind = (job->sites.user ? PROBE_UPROBE : PROBE_KPROBE) + at_return;
	while (index < job->signatures.count &&
	       strcmp(job->signatures.items[index], signature) != 0)
		index++;
	if (index == job->signatures.count) {
		struct buffer suffix = { 0 };

		buffer_add_text(&suffix, plan->paired && at_return ? "__return" : "");
		if (index)
			buffer_printf(&suffix, "_%zu", index);
		plan_add_event(plan, job->planner, plan->kind, buffer_text(&suffix))->part =
			!plan->paired ? PART_HIT :
			at_return     ? PART_RETURN :
					PART_ENTRY;
		name_list_add(&job->signatures, signature);
		buffer_free(&suffix);
	}

	struct planned_event *event = &plan->events.items[first + index];

	vector_push(&event->lines,
		    xasprintf("%s:%s/%s %s%s%s%s", prefix, event->group, event->name, job->path,
			      place, arguments, pairing_fields(plan, job, at_return)));
}

/* The kernel knows $retval only in its own return probes. The caller frees the text. */
static char *with_result_register(const char *arguments)
{
	struct buffer text = { 0 };

	for (const char *at; (at = strstr(arguments, "$retval"));
	     arguments = at + strlen("$retval"))
		buffer_printf(&text, "%.*s%s", (int)(at - arguments), arguments, ABI_RESULT);
	buffer_add_text(&text, arguments);
	return buffer_take(&text);
}

/* At a jump there is no result yet, and so nothing that a filter on returns could judge. */
static void add_exit_lines(struct probe_plan *plan, struct site_plan *job, size_t site,
			   struct site_arguments *arguments)
{
	const struct return_plan *returns = &job->returns;
	char *text = with_result_register(buffer_text(&arguments->text));

	for (size_t i = site ? returns->ends[site - 1] : 0; i < returns->ends[site]; i++) {
		const struct function_exit *exit = &returns->exits.items[i];
		char *place = xasprintf("0x%" PRIx64, exit->address - job->sites.items[site].bias);

		if (!exit->is_jump)
			add_line(plan, job, true, place, text, buffer_text(&arguments->signature));
		else if (plan->timed || !plan->filter)
			add_line(plan, job, true, place, "", "");
		free(place);
	}
	free(text);
}

static int add_sites(struct probe_plan *plan, struct site_plan *job, bool at_return,
		     struct error *err)
{
	struct site_arguments *arguments = xcalloc(job->sites.count, sizeof(*arguments));
	bool only_pairs = !at_return && job->definition->moment == PROBE_AT_RETURN;
	int result = only_pairs ? 0 :
				  sites_fetch(job->planner->resolver, &job->sites, job->definition,
					      at_return, arguments, &plan->notes, err);

	for (size_t s = 0; s < job->sites.count; s++) {
		if (!result && at_return && plan->at_instructions)
			add_exit_lines(plan, job, s, &arguments[s]);
		else if (!result)
			add_line(plan, job, at_return, job->sites.items[s].place,
				 buffer_text(&arguments[s].text),
				 buffer_text(&arguments[s].signature));
		buffer_free(&arguments[s].text);
		buffer_free(&arguments[s].signature);
	}
	if (!result && !job->signatures.count)
		result = error_usage(
			err,
			"%s ends only by jumping to other code, where there is no "
			"result to filter. Probe that code, or give --allow user-return.",
			job->definition->function);
	name_list_free(&job->signatures);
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
			  returns_plan(planner->resolver, &job.sites, definition,
				       planner->private_group, &job.returns, &plan->notes, err)))
		result = -1;
	plan->at_instructions = job.returns.at_instructions;
	plan->paired = plan->timed || (plan->at_instructions && job.returns.exits.shared);
	if (!result && (definition->moment == PROBE_AT_PLACE || plan->paired))
		result = add_sites(plan, &job, false, err);
	if (!result && definition->moment != PROBE_AT_PLACE)
		result = add_sites(plan, &job, true, err);
	if (result && (job.sites.image || plan->events.count))
		result = -1;
	free(job.path);
	vector_free(&job.returns.exits);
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

/* @place is PATH:OFFSET. */
static int check_raw_uprobe(struct probe_plan *plan, const struct planner *planner,
			    const char *place, struct error *err)
{
	const char *colon = strrchr(place, ':');

	if (colon) {
		plan->binary = xstrndup(place, (size_t)(colon - place));
		stat(plan->binary, &plan->binary_status);
	}
	if (plan->kind != PROBE_URETPROBE)
		return 0;
	return returns_check_line(planner->resolver, place, &plan->notes, err);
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
	int result = 0;

	if (!found)
		return -1;
	listing_read(planner->tracing, &listing, &ignored);
	listed = listing_find(&listing, plan->group, plan->name);
	plan->exists = true;
	plan->kind = listed ? listed->kind : PROBE_TRACEPOINT;
	vector_push(&plan->events,
		    (struct planned_event){ plan->kind, PART_HIT, xstrdup(plan->group),
					    xstrdup(plan->name) });
	for (size_t i = 0; plan->kind == PROBE_URETPROBE && !result && i < listed->lines.count;
	     i++) {
		const char *body = strchrnul(listed->lines.items[i], ' ');
		char *place = *body ? xstrndup(body + 1, strcspn(body + 1, " ")) : xstrdup("");

		result = returns_check_line(planner->resolver, place, &plan->notes, err);
		free(place);
	}
	listing_free(&listing);
	free(found);
	return result;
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
