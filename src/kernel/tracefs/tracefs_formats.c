/* Single event formats, and safe entry to libtracefs and libtraceevent. */
#include "tracefs_private.h"

#include <errno.h>
#include <event-parse.h>
#include <stdio.h>
#include <tracefs.h>
#include <ttop/kernel/trace_field.h>
#include <unistd.h>

/* Global, because libtracefs and libtraceevent keep global state. */
static pthread_mutex_t library_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

#ifdef LACKS_TRACEFS_SQL
/* An old libtraceevent has no log levels, and prints through this weak function. */
void warning(const char *format, ...);
void warning(const char *format, ...)
{
}

static void lock_quietly(void)
{
	pthread_mutex_lock(&library_lock);
}
#else
static void lock_quietly(void)
{
	pthread_mutex_lock(&library_lock);
	tracefs_set_loglevel(TEP_LOG_NONE);
}

void tracing_library_enter(struct tracing *tracing)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", tracing->root);
	lock_quietly();
	tracefs_set_tracing_dir(path);
}
#endif

void tracing_library_leave(void)
{
	pthread_mutex_unlock(&library_lock);
}

static bool is_file_name(const char *name)
{
	return name[0] && name[0] != '.' && !strchr(name, '/');
}

static int read_event_file(struct tracing *tracing, const char *system, const char *name,
			   const char *file, struct buffer *out, struct error *err)
{
	char what[200];

	errno = ENOENT;
	if (is_file_name(system) && is_file_name(name) &&
	    !tracing_read(tracing, out, "events/%s/%s/%s", system, name, file))
		return 0;

	int cause = errno;

	snprintf(what, sizeof(what), "read the event %s:%s", system, name);
	if (cause != ENOENT && cause != ENOTDIR)
		return tracing_explain(err, cause, what);
	if (!tracing_require(tracing, TRACING_EVENTS, err))
		error_set(err, "this kernel has no event %s:%s", system, name);
	errno = ENOENT;
	return -1;
}

int tracing_event_id(struct tracing *tracing, const char *system, const char *name,
		     struct error *err)
{
	static const char label[] = "\nID: ";
	struct buffer text = { 0 };
	int id = -1;

	/* Every event has a format, but ftrace's own have no id file. */
	if (!read_event_file(tracing, system, name, "format", &text, err)) {
		const char *line = strstr(buffer_text(&text), label);

		id = line ? (int)strtol(line + strlen(label), NULL, 10) :
			    error_set(err, "the format of %s:%s has no id", system, name);
	}
	buffer_free(&text);
	return id;
}

struct tep_handle *tracing_formats_alloc(void)
{
	struct tep_handle *formats = tep_alloc();

	if (!formats)
		abort();
	tep_set_long_size(formats, sizeof(long));
	tep_set_page_size(formats, getpagesize());
	return formats;
}

int tracing_read_format(struct tracing *tracing, const char *system, const char *name,
			struct buffer *out, struct error *err)
{
	return read_event_file(tracing, system, name, "format", out, err);
}

struct tep_event *tracing_parse_format(struct tep_handle *formats, const char *system,
				       const char *text, size_t length)
{
	struct tep_event *event = NULL;

	lock_quietly();
	/* A print format that the library cannot parse still leaves the fields. */
	if (tep_parse_format(formats, &event, text, length, system) || !event->format.common_fields)
		event = NULL;
	pthread_mutex_unlock(&library_lock);
	return event;
}

struct tep_event *tracing_load_format(struct tracing *tracing, struct tep_handle *formats,
				      const char *system, const char *name, struct error *err)
{
	struct tep_event *event = NULL;
	struct buffer text = { 0 };

	if (!tracing_read_format(tracing, system, name, &text, err)) {
		event = tracing_parse_format(formats, system, text.data, text.length);
		if (!event)
			error_set(err, "cannot parse the format of %s:%s", system, name);
	}
	buffer_free(&text);
	return event;
}

int tracing_find_fields(struct tracing *tracing, const char *system, const char *event,
			const struct trace_field_request *requests, struct error *err)
{
	struct tep_handle *formats = tracing_formats_alloc();
	struct tep_event *format = tracing_load_format(tracing, formats, system, event, err);
	int id = format ? format->id : -1;

	for (; id >= 0 && requests->name; requests++) {
		const struct tep_format_field *found = tep_find_any_field(format, requests->name);

		if (found)
			*requests->field = (struct trace_field){ (uint16_t)found->offset,
								 (uint16_t)found->size };
		else
			id = error_set(err, "this kernel's event %s:%s has no field '%s'", system,
				       event, requests->name);
	}
	tep_free(formats);
	return id;
}
