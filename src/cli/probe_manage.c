/* Adding, listing and deleting the probes that outlive a run. */
#include <inttypes.h>
#include <ttop/base/escape.h>

#include "cli.h"
#include "probe.h"
#include "src/sources/probes/plan/expansion.h"
#include "src/sources/probes/plan/planner.h"
#include "src/sources/probes/sites/resolver.h"
#include "src/sources/probes/tracefs/install.h"
#include "src/sources/probes/tracefs/removal.h"

struct manager {
	const struct probe_settings *settings;
	bool json;
	struct output output;
	struct resolver resolver;
	struct tracing *tracing;
};

static void print_line(struct manager *manager, const char *indent, const char *text)
{
	buffer_add_text(&manager->output.pending, indent);
	escape_message(&manager->output.pending, text);
	buffer_add_char(&manager->output.pending, '\n');
}

static bool is_selected(const struct probe_settings *settings, const struct listed_event *event,
			const char *pattern)
{
	return listed_event_matches(event, pattern) &&
	       (!settings->by_kind || event->kind == settings->kind);
}

static bool is_doomed(const struct probe_settings *settings, const struct listed_event *event)
{
	vector_for_each(pattern, &settings->to_delete)
		if (is_selected(settings, event, *pattern))
			return true;
	return false;
}

/* Goes on after a probe that is busy, and returns the last failure. */
static int delete_listed(struct manager *manager, const struct listing *listing, struct error *err)
{
	const struct probe_settings *settings = manager->settings;
	struct error failure;
	int result = 0;

	/* The kernel lists an event after those that it is built on. */
	for (size_t i = listing->count; i-- > 0;) {
		const struct listed_event *event = &listing->items[i];

		if (!is_doomed(settings, event))
			continue;
		if (settings->dry_run ||
		    !event_delete(manager->tracing, event, settings->force, &failure)) {
			buffer_printf(&manager->output.pending, "%s%s/%s\n",
				      settings->dry_run ? "-:" : "deleted ", event->group,
				      event->name);
			continue;
		}
		if (result)
			print_notice(err->text);
		*err = failure;
		result = -1;
	}
	return result;
}

static int delete_events(struct manager *manager, struct error *err)
{
	struct listing listing = { 0 };
	int result = listing_read(manager->tracing, &listing, err);

	vector_for_each(pattern, &manager->settings->to_delete) {
		bool found = false;

		vector_for_each(event, &listing)
			found |= is_selected(manager->settings, event, *pattern);
		if (!found && !result)
			result = error_set(err, "no dynamic event matches '%s'. --list shows them.",
					   *pattern);
	}
	result = result ?: delete_listed(manager, &listing, err);
	listing_free(&listing);
	return result;
}

static void report_plan(struct manager *manager, const struct probe_plan *plan)
{
	struct name_list lines = { 0 };

	vector_for_each(note, &plan->notes)
		print_notice(*note);
	if (manager->settings->dry_run) {
		plan_list_lines(plan, &lines);
		vector_for_each(line, &lines)
			print_line(manager, "", *line);
		name_list_free(&lines);
		return;
	}
	vector_for_each(event, &plan->events)
		buffer_printf(&manager->output.pending, "added %s/%s\n", event->group, event->name);
}

static int add_one(struct manager *manager, struct planner *planner, const char *text,
		   struct undo *undo, struct error *err)
{
	struct probe_plan *plan = plan_make(planner, text, err);
	struct probe_failure failure;

	if (!plan)
		return -1;
	if (!manager->settings->dry_run && plan->filter)
		error_usage(&failure.error,
			    "a filter belongs to whoever watches a probe, and cannot "
			    "stay with it. Give it to -e 'GROUP:NAME if FILTER'.");
	else if (manager->settings->dry_run ||
		 !install_to_keep(manager->tracing, plan, undo, &failure)) {
		vector_push(&planner->others, plan);
		return 0;
	}
	*err = failure.error;
	plan_free(plan);
	return -1;
}

static int add_matches(struct manager *manager, struct planner *planner, const char *text,
		       struct undo *undo, struct error *err)
{
	struct name_list notes = { 0 };
	struct expansion expansion;
	int result = expansion_make(&expansion, planner, text, err);

	vector_for_each(one, &expansion.texts)
		if (add_one(manager, planner, *one, undo, err))
			expansion_leave_out(&expansion, err);
	result = result ?: expansion_conclude(&expansion, &notes, err);
	vector_for_each(note, &notes)
		print_notice(*note);
	name_list_free(&notes);
	expansion_free(&expansion);
	return result;
}

/* Adds all or none: after a failure, closing tracefs removes those that were added. */
static int add_events(struct manager *manager, struct error *err)
{
	struct planner planner = { &manager->resolver, manager->tracing };
	struct undo undo = { 0 };
	int result = 0;

	vector_for_each(text, &manager->settings->to_keep)
		result = result ?: add_matches(manager, &planner, *text, &undo, err);
	vector_for_each(text, &manager->settings->config.definitions)
		result = result ?: add_matches(manager, &planner, *text, &undo, err);
	if (!result)
		undo_forget(manager->tracing, &undo);
	vector_for_each(plan, &planner.others) {
		if (!result)
			report_plan(manager, *plan);
		plan_free((struct probe_plan *)*plan);
	}
	vector_free(&planner.others);
	vector_free(&undo);
	return result;
}

static void print_json(struct manager *manager, const struct listed_event *event, bool ttops)
{
	struct buffer *out = &manager->output.pending;

	buffer_printf(
		out, "{\"type\":\"definition\",\"name\":\"%s/%s\",\"kind\":\"%s\",\"ttop\":%s",
		event->group, event->name, probe_kind_name(event->kind), ttops ? "true" : "false");
	if (event->counted)
		buffer_printf(out, ",\"hits\":%" PRIu64 ",\"misses\":%" PRIu64, event->hits,
			      event->misses);
	else
		buffer_add_text(out, ",\"hits\":null,\"misses\":null");
	buffer_add_text(out, ",\"lines\":[");
	vector_for_each(line, &event->lines) {
		buffer_add_text(out, line == event->lines.items ? "" : ",");
		escape_json(out, *line, strlen(*line));
	}
	buffer_add_text(out, "]}\n");
}

static void print_event(struct manager *manager, const struct listed_event *event, bool ttops)
{
	struct buffer *out = &manager->output.pending;
	const char *first = event->lines.items[0];
	char *name = xasprintf("%s/%s", event->group, event->name);
	struct name_list details = { 0 };

	buffer_printf(out, "%-9s %-31s %-4s ", probe_kind_name(event->kind), name,
		      ttops ? "ttop" : "-");
	if (event->counted)
		buffer_printf(out, "%10" PRIu64 " %7" PRIu64, event->hits, event->misses);
	else
		buffer_printf(out, "%10s %7s", "-", "-");
	escape_message(out, first + strcspn(first, " "));
	if (event->lines.count > 1)
		buffer_printf(out, " (%zu sites)", event->lines.count);
	buffer_add_char(out, '\n');
	if (manager->settings->verbose)
		event_inspect(manager->tracing, event->group, event->name, &details);
	vector_for_each(line, &details)
		print_line(manager, "    ", *line);
	name_list_free(&details);
	free(name);
}

static int list_events(struct manager *manager, struct error *err)
{
	struct listing listing = { 0 };
	int result = listing_read(manager->tracing, &listing, err);
	size_t shown = 0;

	vector_for_each(event, &listing) {
		bool ttops = event_is_ttops(manager->tracing, event->group, event->name);

		if (!is_selected(manager->settings, event, manager->settings->list))
			continue;
		if (!shown++ && !manager->json)
			buffer_printf(&manager->output.pending, "%-9s %-31s %-4s %10s %7s %s\n",
				      "KIND", "NAME", "BY", "HITS", "MISSES", "DEFINITION");
		if (manager->json)
			print_json(manager, event, ttops);
		else
			print_event(manager, event, ttops);
	}
	listing_free(&listing);
	return result;
}

static int manage(struct manager *manager, struct error *err)
{
	const struct probe_settings *settings = manager->settings;
	bool changes = !settings->dry_run && (settings->to_keep.count || settings->to_delete.count);

	/* Resolving needs no privileges. */
	manager->tracing = tracing_open(err);
	if (!manager->tracing && (changes || settings->list || settings->to_delete.count))
		return -1;
	if (manager->tracing && !settings->dry_run && cleanup_leftovers(manager->tracing))
		print_notice("removed what a killed ttop left in tracefs");
	if ((settings->to_delete.count && delete_events(manager, err)) ||
	    add_events(manager, err) || (settings->list && list_events(manager, err)))
		return -1;
	return probe_look_up(settings, &(struct planner){ &manager->resolver, manager->tracing },
			     &manager->output.pending, err);
}

int probe_manage(struct invocation *invocation, struct error *err)
{
	struct manager manager = { invocation->settings, invocation->json };
	struct error later;
	int result;

	if (invocation_open_output(invocation, &manager.output, err))
		return -1;
	manager.resolver = (struct resolver){
		.vmlinux_path = invocation->engine.vmlinux,
		.allow_go_return = invocation->engine.allowed & ALLOW_GO_RETURN,
		.allow_user_return = invocation->engine.allowed & ALLOW_USER_RETURN,
		.dry_run = manager.settings->dry_run || !manager.settings->to_keep.count,
		.programs.pids = id_list_copy(&invocation->target.pids),
	};
	result = manage(&manager, err);
	if (result && !manager.output.pending.length)
		output_close(&manager.output);
	else if (output_finish(&manager.output, result ? &later : err))
		result = -1;
	tracing_close(manager.tracing);
	resolver_free(&manager.resolver);
	return result;
}
