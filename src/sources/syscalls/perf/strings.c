#include "strings.h"

#include <event-parse.h>
#include <stdio.h>
#include <ttop/kernel/cleanup.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

/* Closing a tracepoint takes the kernel tens of milliseconds, so only this many are watched. */
#define MAX_WATCHED_CALLS 12
/* Each watch takes a descriptor for each thread and CPU, so calls times threads is bounded. */
#define MAX_THREAD_WATCHES 2048
/* Task records, entries, failures, other results and signals, which must find descriptors. */
#define ESSENTIAL_WATCHES 5
#define OTHER_DESCRIPTORS 256
#define MAX_STRINGS 3
/* The kernel cuts a string in a syscall's event to about this length, and ends it with "...". */
#define SURELY_WHOLE_LENGTH 59
#define PROBE_EVENT "vfs_getname"

struct string_field {
	size_t address_offset, location_offset;
};

struct string_event {
	int number;
	size_t count;
	struct string_field fields[MAX_STRINGS];
};

struct perf_strings {
	struct syscalls *syscalls;
	struct tracing *tracing;
	struct perf_channel *channel;
	struct tep_handle *formats;
	struct cleanup *probe;
	size_t count, limit;
	bool was_limited;
	struct string_event events[MAX_WATCHED_CALLS];
};

static void add_field(struct string_event *event, struct tep_event *format, const char *address,
		      const char *location)
{
	struct tep_format_field *address_field = tep_find_field(format, address);
	struct tep_format_field *location_field = tep_find_field(format, location);

	if (address_field && location_field && event->count < MAX_STRINGS)
		event->fields[event->count++] =
			(struct string_field){ address_field->offset, location_field->offset };
}

static bool watch(struct perf_strings *strings, const struct tep_event *format,
		  const struct string_event *event)
{
	struct perf_watch_options options = {
		.attr = { .type = PERF_TYPE_TRACEPOINT,
			  .config = format->id,
			  .sample_type = PERF_SAMPLE_RAW },
		.what = "paths",
		.tag = &strings->events[strings->count],
	};
	struct error ignored;

	strings->events[strings->count] = *event;
	if (!event->count || !perf_watch_open(strings->channel, &options, &ignored))
		return false;
	strings->count++;
	return true;
}

static struct tep_event *load_entry_format(struct perf_strings *strings, const char *call)
{
	struct error ignored;
	char name[64];

	snprintf(name, sizeof(name), "sys_enter_%s", strcmp(call, "umount2") ? call : "umount");
	return tracing_load_format(strings->tracing, strings->formats, "syscalls", name, &ignored);
}

static bool is_selected_path_call(const struct perf_strings *strings, const struct syscall *call)
{
	return call && call->path != NO_ARGUMENT &&
	       rules_plan(&strings->syscalls->rules, false, call->number)->flags & PLAN_SELECTED;
}

static void watch_call(struct perf_strings *strings, const struct syscall *call)
{
	struct tep_event *format;
	struct string_event event;

	if (!is_selected_path_call(strings, call) || strings->count == MAX_WATCHED_CALLS)
		return;
	for (size_t i = 0; i < strings->count; i++)
		if (strings->events[i].number == call->number)
			return;
	strings->was_limited = strings->count == strings->limit;
	if (strings->was_limited)
		return;
	format = load_entry_format(strings, call->name);
	if (!format)
		return;
	event = (struct string_event){ call->number };
	for (struct tep_format_field *field = format->format.fields; field; field = field->next) {
		char location[64];

		snprintf(location, sizeof(location), "__%s_val", field->name);
		add_field(&event, format, field->name, location);
	}
	watch(strings, format, &event);
}

static bool watch_syscall_events(struct perf_strings *strings)
{
	static const char *const commonest[] = { "openat",     "newfstatat", "access", "execve",
						 "statx",      "readlink",   "statfs", "faccessat2",
						 "readlinkat", "unlink",     "mkdir",  "open" };
	const struct catalog *catalog = &strings->syscalls->catalog;
	struct tep_event *openat = load_entry_format(strings, "openat");

	if (!openat || !tep_find_field(openat, "__filename_val"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(commonest); i++)
		watch_call(strings, catalog_find_name(catalog, commonest[i]));
	for (size_t number = 0; number < PLANNED_NUMBERS - 1; number++)
		watch_call(strings, catalog->planned[0][number]);
	return true;
}

/* The function returns a struct filename, which begins with the copy and the user's pointer. */
static bool add_probe(struct perf_strings *strings, const char *group)
{
	/* Callers in the same file bypass the function for the part that the compiler split off. */
	static const char *const functions[] = { "getname_flags", "getname_flags.part.0" };
	struct error ignored;
	bool added = false;
	char line[256];

	snprintf(line, sizeof(line), "-:%s/" PROBE_EVENT, group);
	strings->probe = cleanup_add(strings->tracing, CLEANUP_APPEND, "dynamic_events", line);
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		snprintf(line, sizeof(line),
			 "r256:%s/" PROBE_EVENT " %s address=+8($retval):x64 "
			 "path=+0(+0($retval)):string",
			 group, functions[i]);
		added |= !tracing_append(strings->tracing, "dynamic_events", line, NULL, &ignored);
	}
	if (!added) {
		cleanup_forget(strings->tracing, strings->probe);
		strings->probe = NULL;
	}
	return added;
}

static bool watch_getname(struct perf_strings *strings)
{
	struct string_event event = { ANY_CALL };
	struct tep_event *format;
	struct error ignored;
	const char *group;

	if (tracing_require(strings->tracing, TRACING_KPROBES, &ignored))
		return false;
	cleanup_leftovers(strings->tracing);
	group = cleanup_identity(strings->tracing, &ignored);
	if (!group || !add_probe(strings, group))
		return false;
	format = tracing_load_format(strings->tracing, strings->formats, group, PROBE_EVENT,
				     &ignored);
	if (!format)
		return false;
	add_field(&event, format, "address", "path");
	return watch(strings, format, &event);
}

static bool wants_paths(const struct perf_strings *strings)
{
	for (size_t number = 0; number < PLANNED_NUMBERS - 1; number++)
		if (is_selected_path_call(strings, strings->syscalls->catalog.planned[0][number]))
			return !strings->syscalls->rules.count_only;
	return false;
}

static size_t affordable_watches(struct engine *engine)
{
	struct id_list tids = { 0 }, cpus = { 0 };

	if (!target_is_system(engine_target(engine)))
		engine_list_target_threads(engine, &tids);
	machine_online_cpus(&cpus);

	long threads = MAX((long)tids.count, 1);
	long fitting =
		(sysconf(_SC_OPEN_MAX) - OTHER_DESCRIPTORS) / (threads * MAX((long)cpus.count, 1)) -
		ESSENTIAL_WATCHES;

	vector_free(&tids);
	vector_free(&cpus);
	return CLAMP(MIN(MAX(MAX_THREAD_WATCHES / threads, 1), fitting), 0, MAX_WATCHED_CALLS);
}

/* The probe serves all calls with one watch, but it fires in every process of the machine. */
static bool watch_paths(struct perf_strings *strings)
{
	strings->limit = affordable_watches(strings->syscalls->source.engine);
	if (strings->limit < MAX_WATCHED_CALLS)
		return watch_getname(strings) || watch_syscall_events(strings);
	return watch_syscall_events(strings) || watch_getname(strings);
}

struct perf_strings *perf_strings_open(struct syscalls *syscalls, struct tracing *tracing,
				       struct perf_channel *channel)
{
	struct perf_strings *strings = xnew(struct perf_strings);

	*strings = (struct perf_strings){ syscalls, tracing, channel, tracing_formats_alloc() };
	if (wants_paths(strings) && !watch_paths(strings))
		engine_notice(syscalls->source.engine,
			      "this kernel has neither paths in its events nor kprobes: paths are "
			      "read after the call, and may be wrong or missing");
	if (strings->was_limited)
		engine_notice(
			syscalls->source.engine,
			"to save descriptors, only %zu calls get their paths from the kernel; "
			"the others' are read after the call, and may be wrong or missing",
			strings->count);
	return strings;
}

void perf_strings_close(struct perf_strings *strings)
{
	struct error err;

	if (!strings)
		return;
	if (cleanup_run(strings->tracing, strings->probe, &err))
		engine_notice(strings->syscalls->source.engine, "%s", err.text);
	tep_free(strings->formats);
	free(strings);
}

static bool read_field(const struct string_field *field, const struct perf_sample *sample,
		       struct kernel_string *string)
{
	const char *raw = sample->raw;
	uint32_t location;
	size_t offset, size;

	if (field->address_offset + sizeof(string->address) > sample->raw_size ||
	    field->location_offset + sizeof(location) > sample->raw_size)
		return false;
	memcpy(&string->address, raw + field->address_offset, sizeof(string->address));
	memcpy(&location, raw + field->location_offset, sizeof(location));
	offset = location & 0xffff;
	size = location >> 16;
	if (!string->address || offset + size > sample->raw_size)
		return false;
	string->text = raw + offset;
	string->length = strnlen(string->text, size);
	return size;
}

size_t perf_strings_read(const void *tag, const struct perf_sample *sample,
			 struct kernel_string out[CALL_ARGUMENTS])
{
	const struct string_event *event = tag;
	size_t count = 0;

	for (size_t i = 0; i < event->count; i++) {
		struct kernel_string *string = &out[count];

		if (!read_field(&event->fields[i], sample, string))
			continue;
		string->number = event->number;
		string->cut = event->number != ANY_CALL && string->length > SURELY_WHOLE_LENGTH &&
			      !memcmp(string->text + string->length - 3, "...", 3);
		if (string->cut)
			string->length -= 3;
		count++;
	}
	return count;
}
