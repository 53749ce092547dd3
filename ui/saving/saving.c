#include "saving.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/event/open_waits.h>
#include <ttop/formats/exports.h>
#include <ttop/formats/recording.h>
#include <ttop/formats/saved_file.h>

#include "ui/columns.h"
#include "ui/dialogs/common.h"
#include "ui/dialogs/inspector.h"
#include "ui/screen/screen_private.h"

#define NAMES_PATIENCE_NS (5 * NS_PER_S)
#define MAX_NUMBERED_NAMES 100
#define TEXT_WIDTH 120

struct saving {
	struct screen *screen;
	struct engine *engine;
	struct save_request request;
	struct extra_format pane_format;
	struct trace_info info;
	struct totals totals;
	struct buffer text; /* what a text file begins with, or all of it */

	struct event_list events;
	struct history histories[SOURCE_COUNT]; /* these hold the events */
	struct event_copies fatal;
	struct open_waits open_waits;
	struct event *copy;

	char *sum; /* what weighs folded stacks and a profile; may be NULL */
	char *path;
	bool replace, exists;
	uint64_t names_deadline_ns;
	int result;
	struct error err;
};

static void free_saving(void *context)
{
	struct saving *saving = context;

	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		history_release(&saving->histories[id]);
	vector_free(&saving->events);
	event_copies_free(&saving->fatal);
	open_waits_free(&saving->open_waits);
	event_free(saving->copy);
	buffer_free(&saving->text);
	free(saving->sum);
	free(saving->path);
	free(saving);
}

static void format_head(struct saving *saving, struct pane *pane)
{
	const struct trace_info *info = &saving->info;
	struct buffer *out = &saving->text;
	struct text view = { 0 };
	bool is_view = saving->request.scope == SAVE_VIEW;

	buffer_add_text(out, PACKAGE_STRING " snapshot\nhost:    ");
	escape_c_string(out, info->host);
	buffer_add_text(out, "\nkernel:  ");
	escape_c_string(out, info->kernel);
	buffer_add_text(out, "\ntime:    ");
	trace_format_date(out, info, pane->now_ns);
	buffer_add_text(out, "\ntarget:  ");
	escape_message(out, info->target);
	text_add(&view, STYLE_PLAIN,
		 is_view      ? pane->entry->title :
		 saving->copy ? "one event" :
				"all history");
	if (is_view)
		pane_describe(pane, &view);
	buffer_printf(out, "\nshows:   %s\nfilter:  ", buffer_text(&view.bytes));
	escape_message(out, is_view && pane->filter ? pane->filter_text : "none");
	buffer_printf(out, "\nevents:  seen %" PRIu64 ", lost %" PRIu64 "\n\n",
		      totals_seen(&saving->totals), saving->totals.lost);
	text_free(&view);
}

void save_format_event(struct screen *screen, const struct event *event, struct buffer *out)
{
	struct pane *pane = screen_pane(screen, event->type->source->id);
	struct document document = { 0 };

	inspector_add_all(screen, event, TEXT_WIDTH, &document);
	document_format(&document, out);
	document_free(&document);
	if (pane && pane->class->save_event)
		pane->class->save_event(pane, event, out);
}

static bool is_in_view(void *view, const struct event *event, uint64_t number)
{
	return view_accepts(view, event, number);
}

static void collect_view(struct saving *saving, struct pane *pane)
{
	struct view *view = pane_view(pane);
	struct history *history = &saving->histories[pane->entry->source];

	*history = history_copy(&pane->history);
	if (pane->entry->source == SOURCE_TIME)
		open_waits_collect(&saving->open_waits, history, history->end, is_in_view, view);
	store_copy_fatal(engine_store(pane->engine), pane->entry->source, &saving->fatal);
	vector_for_each(kept, &saving->fatal)
		if (history_has_passed(history, *kept) && view_accepts(view, *kept, UINT64_MAX))
			vector_push(&saving->events, *kept);
	for (uint64_t number = history->first; number < history->end; number++)
		if (history_at(history, number)->flags & EVENT_QUIET ||
		    view_accepts(view, history_at(history, number), number))
			vector_push(&saving->events, history_at(history, number));
}

static struct saving *prepare(struct screen *screen, const struct save_request *request)
{
	struct saving *saving = xnew(struct saving);
	struct pane *pane = screen->pane;
	struct view *view = pane_view(pane);
	bool is_text = request->format == SAVE_TEXT;

	*saving = (struct saving){ screen, pane->engine, *request, pane->class->extra_format,
				   screen->info };
	if (is_text && !saving->info.clock)
		saving->info.clock = CLOCK_STYLE_WALL;
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		const struct pane *each = screen->panes[id];

		if (!each || (id != pane->entry->source && request->scope != SAVE_HISTORY))
			continue;
		saving->totals.delivered += each->status.totals.delivered;
		saving->totals.filtered += each->status.totals.filtered;
		saving->totals.lost += each->status.totals.lost;
		if (request->scope == SAVE_HISTORY)
			saving->histories[id] = history_copy(&each->history);
	}
	if (request->scope == SAVE_HISTORY)
		open_waits_collect(&saving->open_waits, &saving->histories[SOURCE_TIME],
				   saving->histories[SOURCE_TIME].end, NULL, NULL);
	if (request->scope == SAVE_VIEW && pane->sum &&
	    (view->class->adds_up || pane_shows_time(pane)))
		saving->sum = xstrdup(pane->sum);
	if (request->scope == SAVE_EVENT)
		saving->copy = event_copy(request->event);
	if (is_text)
		format_head(saving, pane);
	if (saving->copy && is_text)
		save_format_event(screen, saving->copy, &saving->text);
	else if (saving->copy)
		vector_push(&saving->events, saving->copy);
	else if (request->scope == SAVE_VIEW && is_text && view->class->save)
		view->class->save(view, &saving->text);
	else if (request->scope == SAVE_VIEW)
		collect_view(saving, pane);
	return saving;
}

static void await_names(struct saving *saving, const struct event *event)
{
	for (uint64_t seen = 0;
	     !stack_is_named(event->stack) && monotonic_ns() < saving->names_deadline_ns;)
		seen = engine_wait_for_change(saving->engine, seen, saving->names_deadline_ns);
}

/* Returns the index after the run of repeats that starts at @index. */
static size_t format_run(struct saving *saving, size_t index, struct buffer *out)
{
	const struct event *const *events = saving->events.items;
	size_t end = index + 1;

	while (end < saving->events.count && event_repeats(events[index], events[end]))
		end++;
	text_format_event(out, events[index], &saving->info);
	if (end - index == 1)
		return end;
	buffer_printf(out, "    (%zu times, the last at ", end - index);
	trace_format_time(out, &saving->info, events[end - 1]->time_ns, CLOCK_STYLE_WALL);
	buffer_add_text(out, ")\n");
	return end;
}

static int write_text(struct saving *saving, struct output *output)
{
	buffer_add(&output->pending, saving->text.data, saving->text.length);
	for (size_t i = 0; i < saving->events.count;) {
		await_names(saving, saving->events.items[i]);
		if (saving->events.items[i]->flags & EVENT_QUIET)
			i++;
		else
			i = format_run(saving, i, &output->pending);
		if (output_spill(output, &saving->err))
			return -1;
	}
	return 0;
}

static int write_through(struct saving *saving, struct sink *sink)
{
	struct totals totals = { 0 };
	int result = sink->class->begin(sink, &saving->info, &saving->err);

	vector_for_each(listed, &saving->events) {
		for (const struct event *event = *listed; event && !result;
		     event = open_waits_closing(&saving->open_waits, event)) {
			await_names(saving, event);
			totals_count(&totals, event);
			result = sink->class->write(sink, event, &saving->err);
		}
	}
	/* What the view or the history left out counts as filtered. */
	totals.filtered = totals_seen(&saving->totals) -
			  MIN(totals_seen(&totals), totals_seen(&saving->totals));
	result = result ? result : sink->class->end(sink, &totals, &saving->err);
	sink->class->free(sink);
	return result;
}

static int write_content(struct saving *saving, struct output *output)
{
	if (saving->request.scope == SAVE_HISTORY)
		store_list_history(engine_store(saving->engine), saving->histories, &saving->fatal,
				   &saving->events);
	saving->names_deadline_ns = monotonic_ns() + NAMES_PATIENCE_NS;
	switch (saving->request.format) {
	case SAVE_JSON:
		return write_through(saving, json_sink_alloc(output));
	case SAVE_FOLDED:
		return write_through(saving, folded_sink_alloc(output, saving->sum));
	case SAVE_PPROF:
		return write_through(saving, pprof_sink_alloc(output, saving->sum));
	case SAVE_TRACE_JSON:
		return write_through(saving, trace_json_sink_alloc(output));
	case SAVE_RECORDING:
		return write_through(saving, recording_sink_alloc(saving->engine, output));
	case SAVE_PANE_FORMAT:
		return saving->pane_format.write(saving->engine, output, &saving->err);
	default:
		return write_text(saving, output);
	}
}

static int begin_file(struct saving *saving, struct saved_file *file)
{
	char *first_name = xstrdup(saving->path);
	int stem = (int)strcspn(first_name, "."), result;

	for (int number = 2;
	     (result = saved_file_begin(file, saving->path, saving->replace, &saving->err));
	     number++) {
		saving->exists = errno == EEXIST;
		if (!saving->exists || !saving->request.numbers_name || number > MAX_NUMBERED_NAMES)
			break;
		free(saving->path);
		saving->path = xasprintf("%.*s-%d%s", stem, first_name, number, first_name + stem);
	}
	free(first_name);
	return result;
}

static void write_file(void *context)
{
	struct saving *saving = context;
	struct saved_file file;

	saving->result = begin_file(saving, &file);
	if (saving->result)
		return;
	saving->exists = false;
	saving->result = write_content(saving, &file.output);
	if (saving->result)
		saved_file_discard(&file);
	else
		saving->result = saved_file_commit(&file, &saving->err);
}

static void report(void *owner, void *context);

static const struct job_class saving_job = { JOB_OWN_THREAD, write_file, report };

static void replace_file(void *context)
{
	struct saving *asked = context, *saving = xnew(struct saving);

	*saving = *asked;
	*asked = (struct saving){ 0 };
	saving->replace = true;
	job_start(saving->screen, &saving_job, NULL, saving);
}

static void report(void *owner, void *context)
{
	struct saving *saving = context;

	if (saving->exists && !saving->replace) {
		char *question = xasprintf("%s exists. Replace it?", saving->path);

		confirm_open(saving->screen,
			     &(struct confirm_options){ "Save", question, saving, replace_file,
							free_saving });
		free(question);
		return;
	}
	if (saving->result)
		screen_notice(saving->screen, "Not saved: %s", saving->err.text);
	else
		screen_notice(saving->screen, "Saved %s", saving->path);
	free_saving(saving);
}

void save_start(struct screen *screen, const struct save_request *request)
{
	struct saving *saving = prepare(screen, request);

	saving->path = xstrdup(request->path);
	job_start(screen, &saving_job, NULL, saving);
}

char *save_default_name(const char *suffix)
{
	struct tm local;
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S",
		 localtime_r(&(time_t){ time(NULL) }, &local));
	return xasprintf("ttop-%s%s", stamp, suffix);
}

void save_snapshot(struct screen *screen, const struct event *event)
{
	char *name = save_default_name(".txt");

	save_start(screen, &(struct save_request){ event ? SAVE_EVENT : SAVE_VIEW, SAVE_TEXT, event,
						   name, true });
	free(name);
}
