#include <event-parse.h>
#include <strings.h>
#include <tracefs.h>
#include <ttop/base/file.h>
#include <ttop/base/optional.h>

#include "query.h"
#include "src/sources/probes/define/listing.h"
#include "src/sources/probes/join/resolve.h"

#ifdef LACKS_TRACEFS_SQL

int plan_query(struct probe_plan *plan, const struct planner *planner, const char *text,
	       struct error *err)
{
	return error_set(err, "%s", optional_part_lacking(OPTIONAL_SQL));
}

#else

/* The name that follows @keyword, which the caller frees; or NULL. */
static char *name_after(const char *query, const char *keyword)
{
	for (size_t length; *query; query += length) {
		length = query_token_length(query);
		if (length == strlen(keyword) && !strncasecmp(query, keyword, length) &&
		    query[length] == ' ' && query[length + 1])
			return xstrndup(query + length + 1, query_token_length(query + length + 1));
	}
	return NULL;
}

/* Puts the event's name in tracefs where the query has the name that the user knows. */
static char *rename_event(const char *query, const char *reference, const char *event)
{
	size_t wanted = strlen(reference);
	struct buffer out = { 0 };

	if (!strcmp(reference, path_basename(event)))
		return xstrdup(query);
	for (size_t length; *query; query += length) {
		size_t skip = 0;

		length = query_token_length(query);
		if (!strncmp(query, reference, wanted) &&
		    (length == wanted || query[wanted] == '.')) {
			buffer_printf(&out, "%.*s.%s", (int)strcspn(event, "/"), event,
				      path_basename(event));
			skip = wanted;
		}
		buffer_add(&out, query + skip, length - skip);
	}
	return buffer_take(&out);
}

static int load_base(struct probe_plan *plan, const struct planner *planner,
		     struct tep_handle *formats, const char *keyword, char **query,
		     struct error *err)
{
	char *reference = name_after(*query, keyword), *event, *group, *renamed;
	bool loaded;

	if (!reference)
		return error_usage(err, "a query joins two events: SELECT FIELDS FROM START AS a "
					"JOIN END AS b ON a.FIELD = b.FIELD");
	event = planner_find_event(planner, reference, err);
	if (!event) {
		free(reference);
		return -1;
	}
	vector_push(&plan->bases, event);
	renamed = rename_event(*query, reference, event);
	free(*query);
	*query = renamed;
	group = xstrndup(event, strcspn(event, "/"));
	loaded = tep_find_event_by_name(formats, group, path_basename(event)) ||
		 tracing_load_format(planner->tracing, formats, group, path_basename(event), err);
	free(group);
	free(reference);
	return loaded ? 0 : -1;
}

/*
 * libtracefs has seen only the first key. Without a clock of its own, a timestamp would switch the
 * instance to the global one.
 */
static void add_trigger(struct probe_plan *plan, enum query_side side, const char *text)
{
	size_t keys_end = strlen("hist:") + strcspn(text + strlen("hist:"), ": ");
	const char *filter = strstr(text, " if ");
	struct join_plan *join = plan->join;
	struct buffer whole = { 0 };

	buffer_add(&whole, text, keys_end);
	for (size_t i = 1; join && i < join->query.keys.count; i++)
		buffer_printf(&whole, ",%s", join->query.keys.items[i].operands[side].field);
	buffer_printf(&whole, JOIN_TRIGGER_OPTIONS "%s", text + keys_end);
	vector_push(&plan->triggers, (struct planned_trigger){ xstrdup(plan->bases.items[side]),
							       buffer_take(&whole) });
	if (join && filter)
		join->filters[side] = xstrdup(filter + strlen(" if "));
}

/* libtracefs's message repeats the query, with a caret, before it says what is wrong. */
static int refuse_query(char *message, struct error *err)
{
	char *reason = message ? strstr(message, "^\n") : NULL;

	reason = reason ? reason + 2 : message;
	for (char *at = reason; at && (at = strchr(at, '\n'));)
		*at = at[1] ? ' ' : '\0';
	return error_usage(err, "the query is wrong: %s", reason ?: "libtracefs cannot join these");
}

/* The next "echo 'TEXT' >> FILE" of a script, which is the only form that libtracefs gives. */
static const char *next_echo(char **script)
{
	char *line = strsep(script, "\n"), *start = line ? strchr(line, '\'') : NULL;
	char *end = start ? strrchr(line, '\'') : NULL;

	if (end == start)
		return NULL;
	*end = '\0';
	return start + 1;
}

static bool take_script(struct probe_plan *plan, struct planned_event *event, char *script)
{
	const char *line = next_echo(&script), *start = next_echo(&script);
	const char *end = next_echo(&script);

	if (!line || !strchr(line, ' ') || !start || !end)
		return false;
	vector_push(&event->lines,
		    xasprintf("s:%s/%s%s", event->group, event->name, strchr(line, ' ')));
	add_trigger(plan, QUERY_START, start);
	add_trigger(plan, QUERY_END, end);
	return true;
}

static int translate(struct probe_plan *plan, const struct planner *planner,
		     struct tep_handle *formats, const char *query, struct error *err)
{
	struct planned_event *event = plan_add_event(plan, planner, PROBE_SYNTHETIC, "");
	char *message = NULL;
	struct tracefs_synth *synth = tracefs_sql(formats, event->name, query, &message);
	struct trace_seq script;
	int result = 0;

	trace_seq_init(&script);
	if (synth && tracefs_synth_complete(synth))
		tracefs_synth_echo_cmd(&script, synth);
	trace_seq_terminate(&script);
	if (!take_script(plan, event, script.buffer))
		result = refuse_query(message, err);
	trace_seq_destroy(&script);
	free(message);
	if (synth)
		tracefs_synth_free(synth);
	return result;
}

/* Checks the query, and replaces *@text with the part of it that libtracefs can translate. */
static int plan_join(struct probe_plan *plan, const struct planner *planner,
		     struct tep_handle *formats, char **text, struct error *err)
{
	struct tep_event *events[QUERY_SIDES];
	struct listing listing = { 0 };
	struct buffer plain = { 0 };
	struct error ignored;

	plan->join = xnew(struct join_plan);
	if (!probe_query_parse(&plan->join->query, *text)) {
		join_plan_free(plan->join);
		plan->join = NULL;
		return 0;
	}
	listing_read(planner->tracing, &listing, &ignored);
	for (enum query_side side = 0; side < QUERY_SIDES; side++) {
		const char *base = plan->bases.items[side], *name = path_basename(base);
		char *group = xstrndup(base, strcspn(base, "/"));
		const struct listed_event *listed = listing_find(&listing, group, name);

		plan->join->kinds[side] = listed ? listed->kind : PROBE_TRACEPOINT;
		events[side] = tep_find_event_by_name(formats, group, name);
		free(group);
	}
	listing_free(&listing);
	if (join_resolve(plan->join, events, err))
		return -1;
	probe_query_format_plain(&plain, &plan->join->query);
	free(*text);
	*text = buffer_take(&plain);
	return 0;
}

int plan_query(struct probe_plan *plan, const struct planner *planner, const char *text,
	       struct error *err)
{
	struct tep_handle *formats;
	char *query;
	int result;

	plan->kind = PROBE_SYNTHETIC;
	if (!planner->tracing)
		return error_set(err, "a query needs the events' formats. Run ttop with sudo.");
	if (tracing_require(planner->tracing, TRACING_SYNTHETIC_EVENTS, err))
		return -1;
	if (strlen(plan->name) < 2 && !planner->private_group)
		return error_usage(err, "a synthetic event's name needs two letters or more");
	query = xstrdup(text);
	formats = tracing_formats_alloc();
	tracing_library_enter(planner->tracing);
	result = load_base(plan, planner, formats, "from", &query, err) ||
		 load_base(plan, planner, formats, "join", &query, err) ||
		 plan_join(plan, planner, formats, &query, err) ||
		 translate(plan, planner, formats, query, err);
	tep_free(formats);
	tracing_library_leave();
	free(query);
	return -result;
}

#endif
