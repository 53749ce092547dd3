#include "head.h"

#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/engine/capture.h>
#include <ttop/engine/options.h>
#include <ttop/engine/status.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

#define HEAD_MAX_THREADS 32768
#define SECONDS_PER_DAY 86400

#define INFO_TEXT(member)                                        \
	{                                                        \
#member, offsetof(struct trace_info, member),    \
			sizeof(((struct trace_info *)0)->member) \
	}

static const struct info_text {
	const char *key;
	size_t offset, size;
} info_texts[] = {
	INFO_TEXT(version), INFO_TEXT(host),   INFO_TEXT(kernel),
	INFO_TEXT(machine), INFO_TEXT(target), INFO_TEXT(command_line),
};

static const char *const clock_names[] = {
	[CLOCK_STYLE_DEFAULT] = "default",
	[CLOCK_STYLE_WALL] = "wall",
	[CLOCK_STYLE_MONO] = "mono",
	[CLOCK_STYLE_RELATIVE] = "relative",
};

static PRINTF_LIKE(3) void put_property(struct buffer *out, const char *key, const char *format,
					...)
{
	struct buffer value = { 0 };

	buffer_add_arguments(&value, format);
	put_bytes(out, key, strlen(key));
	put_bytes(out, value.data, value.length);
	buffer_free(&value);
}

static void put_cpu_map(struct buffer *out, struct engine *engine)
{
	struct target target = engine_copy_target(engine);
	struct id_list cpus = { 0 };
	struct buffer list = { 0 };

	machine_online_cpus(&cpus);
	vector_for_each(cpu, &cpus)
		if (target_wants_cpu(&target, *cpu))
			buffer_printf(&list, "%s%d", list.length ? "," : "", *cpu);
	put_property(out, "cpus", "%s", buffer_text(&list));
	buffer_free(&list);
	vector_free(&cpus);
	target_free(&target);
}

/* A command starts where ttop is. */
static void put_directory(struct buffer *out, struct engine *engine)
{
	struct target target = engine_copy_target(engine);
	char *directory = target_traces_command(&target) ? getcwd(NULL, 0) : NULL;

	if (directory)
		put_property(out, "directory", "%s", directory);
	free(directory);
	target_free(&target);
}

struct thread_map {
	struct buffer *out;
	struct threads *threads;
};

/* In capture. */
static void put_thread_map(void *context)
{
	const struct thread_map *map = context;
	struct id_list tids = { 0 };

	threads_list_targeted(map->threads, &tids);
	for (size_t i = 0; i < MIN(tids.count, HEAD_MAX_THREADS); i++) {
		const struct task *task =
			thread_task(threads_find_tid(map->threads, tids.items[i]));

		put_property(map->out, "thread", "%d %d %s", task->pid, task->tid, task->comm);
	}
	vector_free(&tids);
}

static void put_sources(struct buffer *out, struct engine *engine)
{
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		struct source_status status = engine_source_status(engine, id);
		struct source *source = engine_source(engine, id);
		struct buffer settings = { 0 };

		/* A short run may be stopping by now, with its events still to come. */
		if (!source || (status.state != SOURCE_RUNNING && !status.traces_target &&
				!totals_seen(&status.totals)))
			continue;
		if (source->class->describe && !engine_status(engine).recorded)
			source->class->describe(source, &settings);
		put_property(out, "source", "%d %s%s%s", id, source->class->name,
			     settings.length ? " " : "", buffer_text(&settings));
		buffer_free(&settings);
	}
}

void recording_head_encode(struct buffer *out, const struct trace_info *info, struct engine *engine,
			   uint64_t part)
{
	for (const struct info_text *text = info_texts; text < info_texts + ARRAY_SIZE(info_texts);
	     text++)
		put_property(out, text->key, "%s", (const char *)info + text->offset);
	put_property(out, "start_ns", "%" PRIu64, info->start_ns);
	put_property(out, "start_wall_ns", "%" PRIu64, info->start_wall_ns);
	put_property(out, "utc_offset_s", "%" PRId32, info->utc_offset_s);
	put_property(out, "clock", "%s", clock_names[info->clock]);
	put_property(out, "callchains", "%d", info->callchains);
	if (info->explains)
		put_property(out, "explains", "1");
	if (part)
		put_property(out, "part", "%" PRIu64, part);
	if (!engine)
		return;
	put_sources(out, engine);
	if (engine_status(engine).recorded)
		return;
	put_property(out, "max_stack", "%zu", engine_options(engine)->max_stack);
	put_directory(out, engine);
	put_cpu_map(out, engine);
	capture_call(engine, put_thread_map, &(struct thread_map){ out, engine_threads(engine) });
}

/* @value is escaped, so only a cut through a character could make it invalid. */
static void copy_text(char *place, size_t size, const char *value)
{
	size_t length = strnlen(value, size - 1);

	while (length && (value[length] & 0xc0) == 0x80)
		length--;
	memcpy(place, value, length);
	place[length] = '\0';
}

static void apply_property(struct recording_head *head, const char *key, const char *value)
{
	struct trace_info *info = &head->info;
	uint64_t number = strtoull(value, NULL, 10);

	for (size_t i = 0; i < ARRAY_SIZE(info_texts); i++)
		if (!strcmp(key, info_texts[i].key))
			copy_text((char *)info + info_texts[i].offset, info_texts[i].size, value);
	for (size_t i = 0; i < ARRAY_SIZE(clock_names); i++)
		if (!strcmp(key, "clock") && !strcmp(value, clock_names[i]))
			info->clock = (enum clock_style)i;
	if (!strcmp(key, "start_ns"))
		info->start_ns = number;
	else if (!strcmp(key, "start_wall_ns"))
		info->start_wall_ns = number;
	else if (!strcmp(key, "utc_offset_s"))
		info->utc_offset_s = (int32_t)((int64_t)number % SECONDS_PER_DAY);
	else if (!strcmp(key, "callchains"))
		info->callchains = number;
	else if (!strcmp(key, "explains"))
		info->explains = number;
	else if (!strcmp(key, "source") && number < SOURCE_COUNT)
		head->sources |= 1u << number;
}

static const char *take_text(struct span *payload, struct buffer *out)
{
	struct span bytes = take_bytes(payload, BLOCK_MAX_BYTES);
	char *raw = xstrndup((const char *)bytes.at, span_length(&bytes));

	buffer_clear(out);
	escape_message(out, raw);
	free(raw);
	return buffer_text(out);
}

bool recording_head_decode(struct recording_head *head, struct span payload)
{
	struct buffer key = { 0 }, value = { 0 };

	while (span_length(&payload)) {
		take_text(&payload, &key);
		take_text(&payload, &value);
		apply_property(head, key.data, value.data);
		buffer_printf(&head->description, "%s: %s\n", key.data, value.data);
	}
	buffer_text(&head->description);
	buffer_free(&key);
	buffer_free(&value);
	return !payload.bad;
}
