/* A file can put any kind of value into any slot of any source's events. */
#include <glob.h>
#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/explain/findings.h>
#include <ttop/sources/counters.h>

#include "memory_recording.h"
#include "tests/support/unit.h"

struct printer {
	struct output output;
	struct sink *json;
	struct grid_builder builder;
	struct trace_info info;
	struct event *event;
	struct event_copies earlier; /* one of each type, which give a forgery its context */
};

static void print_findings(struct printer *printer)
{
	struct findings *findings = findings_alloc();

	vector_for_each(event, &printer->earlier)
		findings_add(findings, *event);
	findings_add(findings, printer->event);

	struct finding_list list = findings_rank(findings, 5);

	finding_list_format(&printer->output.pending, &list);
	finding_list_free(&list);
	findings_free(findings);
}

static void print(struct printer *printer, const struct event *head, const struct value *values,
		  size_t count)
{
	struct buffer *out = &printer->output.pending;
	struct error err;

	event_pack(printer->event, head, values, count);
	grid_builder_feed(&printer->builder, printer->event);
	assert_int_equal(printer->json->class->write(printer->json, printer->event, &err), 0);
	text_format_event(out, printer->event, &printer->info);
	head->type->source->format_summary(out, printer->event);
	print_findings(printer);
	assert_null(memchr(buffer_text(out), '\033', out->length));
	buffer_clear(out);
}

static void print_with_other_values(struct printer *printer, const struct event *head,
				    struct value *values, size_t count)
{
	static const uint64_t numbers[] = { 0, 1, 4096, INT32_MAX, UINT64_C(1) << 63, UINT64_MAX };
	const struct string *plain = string_alloc("", 0),
			    *hostile = string_alloc("\033[\0\xff%n", 6);

	for (size_t slot = 0; slot < count; slot++) {
		struct value original = values[slot];

		for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++) {
			bool is_escaped = kind == VALUE_TEXT || kind == VALUE_LABELLED;

			for (size_t i = 0; i < (kind < VALUE_TEXT ? ARRAY_SIZE(numbers) : 2); i++) {
				values[slot] =
					kind < VALUE_TEXT ?
						value_number(kind, numbers[i]) :
						value_string(kind,
							     i || is_escaped ? plain : hostile);
				print(printer, head, values, count);
			}
		}
		values[slot] = original;
	}
	shared_put(plain);
	shared_put(hostile);
}

static void print_forgeries(struct printer *printer, const struct event *event)
{
	struct value values[EVENT_MAX_VALUES];
	size_t count = event_value_count(event);
	struct event_type bare = *event->type;
	struct event head = *event;

	for (size_t slot = 0; slot < count; slot++)
		values[slot] = event_value(event, slot);
	print_with_other_values(printer, event, values, count);
	for (head.flags = 0; head.flags < 15 * EVENT_SOURCE_FLAG; head.flags += EVENT_SOURCE_FLAG)
		for (size_t kept = 0; kept <= count; kept++)
			print(printer, &head, values, kept);
	bare.name = NULL;
	bare.field_count = 0;
	print(printer, &(struct event){ UINT64_MAX, event->type, .cpu = -1 }, values, count);
	print(printer, &(struct event){ 0, &bare, event->task, event->stack }, values, count);
}

/* Returns the bit set of the sources in the file. */
static unsigned int forge_from(const char *path)
{
	struct printer printer = { .output = { .fd = memfd_create("printed", 0),
					       .name = "printed" },
				   .event = xmalloc(event_size(EVENT_MAX_VALUES)) };
	struct memory_recording recording;
	struct buffer bytes = { 0 };
	struct map seen = { 0 };
	unsigned int sources = 0;

	printer.json = json_sink_alloc(&printer.output);
	assert_int_equal(file_read(&bytes, MIB, "%s", path), 0);
	assert_int_equal(memory_recording_open(&recording, bytes.data, bytes.length), 0);
	for (const struct event *event; (event = memory_recording_next(&recording));) {
		sources |= 1u << event->type->source->id;
		if (map_put(&seen, hash_add(event->type->id, event->flags), &seen))
			continue;
		print_forgeries(&printer, event);
		vector_push(&printer.earlier, event_copy(event));
	}
	assert_int_equal(recording.reader.state, REPLAY_WHOLE);
	printer.json->class->free(printer.json);
	grid_builder_free(&printer.builder);
	output_close(&printer.output);
	free(printer.event);
	event_copies_free(&printer.earlier);
	map_free(&seen, NULL);
	memory_recording_close(&recording);
	buffer_free(&bytes);
	return sources;
}

static void every_source_prints_forged_events(void **state)
{
	const char *root = getenv("TTOP_SOURCE");
	char *pattern = xasprintf("%s/tests/fuzz/seeds/recording/*", root ? root : ".");
	unsigned int sources = 0;
	glob_t seeds;

	assert_int_equal(glob(pattern, 0, NULL, &seeds), 0);
	for (size_t i = 0; i < seeds.gl_pathc; i++)
		sources |= forge_from(seeds.gl_pathv[i]);
	assert_int_equal(sources, (1u << SOURCE_COUNT) - 1);
	globfree(&seeds);
	free(pattern);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_source_prints_forged_events) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
