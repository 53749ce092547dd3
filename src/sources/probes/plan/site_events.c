#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "filter_fields.h"
#include "returns.h"
#include "site_events.h"
#include "src/sources/probes/fetch/abi.h"
#include "src/sources/probes/fetch/arguments.h"
#include "src/sources/probes/sites/sites.h"

/* The kernel's default, twice the CPUs, misses the returns of any function that sleeps. */
#define KRETPROBE_PREFIX "r1024"

/* The kernel splits a line at spaces, also Latin-1's, and ends it at '#'. */
static bool tracefs_takes_path(const char *path)
{
	for (; *path; path++)
		if (*path <= ' ' || *path > '~' || strchr("#(%", *path))
			return false;
	return true;
}

static char *name_binary(struct probe_plan *plan, const struct probed_file *image,
			 struct error *err)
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
	char *path;	      /* "PATH:" or "" */
	const char *overload; /* of the site at hand */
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
		     const char *place, const char *arguments, struct site_arguments *fields)
{
	char *signature = xasprintf("%s %s", buffer_text(&fields->signature), job->overload ?: "");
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
		plan->events.items[first + index].meanings = fields->meanings;
		fields->meanings = (struct field_meanings){ 0 };
		plan->events.items[first + index].overload =
			job->overload ? xstrdup(job->overload) : NULL;
		name_list_add(&job->signatures, signature);
		buffer_free(&suffix);
	}

	struct planned_event *event = &plan->events.items[first + index];

	vector_push(&event->lines,
		    xasprintf("%s:%s/%s %s%s%s%s", prefix, event->group, event->name, job->path,
			      place, arguments, pairing_fields(plan, job, at_return)));
	free(signature);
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
	struct site_arguments none = { 0 };

	for (size_t i = site ? returns->ends[site - 1] : 0; i < returns->ends[site]; i++) {
		const struct function_exit *exit = &returns->exits.items[i];
		char *place = xasprintf("0x%" PRIx64, exit->address - job->sites.items[site].bias);

		if (!exit->is_jump)
			add_line(plan, job, true, place, text, arguments);
		else if (plan->timed || !plan->filter)
			add_line(plan, job, true, place, "", &none);
		free(place);
	}
	site_arguments_free(&none);
	free(text);
}

static int add_sites(struct probe_plan *plan, struct site_plan *job, bool at_return,
		     struct error *err)
{
	struct site_arguments *arguments = xcalloc(job->sites.count, sizeof(*arguments));
	bool only_pairs = !at_return && job->definition->moment == PROBE_AT_RETURN;
	int result = only_pairs ?
			     0 :
			     sites_fetch(job->planner->resolver, &job->sites, job->definition,
					 plan->filter, at_return, arguments, &plan->notes, err);

	for (size_t s = 0; s < job->sites.count; s++) {
		job->overload = job->sites.items[s].overload;
		if (!result && at_return && plan->at_instructions)
			add_exit_lines(plan, job, s, &arguments[s]);
		else if (!result)
			add_line(plan, job, at_return, job->sites.items[s].place,
				 buffer_text(&arguments[s].text), &arguments[s]);
		site_arguments_free(&arguments[s]);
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
	sites_reach_floats(&job.sites, definition);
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

/* Since Linux 6.9, which says so in its manual. */
static bool returns_keep_arguments(struct tracing *tracing)
{
	struct buffer manual = { 0 };
	bool keep = tracing && !tracing_read(tracing, &manual, "README") &&
		    strstr(buffer_text(&manual), "kernel return probes support:");

	buffer_free(&manual);
	return keep;
}

int plan_point(struct probe_plan *plan, const struct planner *planner,
	       struct probe_definition *definition, struct error *err)
{
	struct error missing;
	int result;

	plan->timed = definition->moment == PROBE_TIMED;
	if (definition->marker && !definition->arguments.count)
		vector_push(&definition->arguments,
			    (struct probe_argument){ .expression = xstrdup("$params") });
	filter_add_arguments(definition, &plan->filter);
	if (!definition->binary && definition->moment == PROBE_AT_RETURN &&
	    definition->arguments.count)
		planner->resolver->returns_keep_arguments =
			returns_keep_arguments(planner->tracing);
	result = plan_sites(plan, planner, definition, false, err);
	if (result <= 0)
		return result;
	if (!resolver_vmlinux(planner->resolver, &missing))
		return error_usage(err, "%s Besides, %s", err->text, missing.text);
	name_list_free(&plan->notes);
	return plan_sites(plan, planner, definition, true, err) ? -1 : 0;
}
