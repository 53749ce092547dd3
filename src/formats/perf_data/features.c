/* The sections after the data, which describe the machine and name the counters. */
#include <stdio.h>
#include <ttop/base/escape.h>

#include "layout.h"

#define STRING_ALIGNMENT 64

void perf_data_add_attr(struct buffer *out, const struct counter *counter)
{
	union {
		struct perf_event_attr attr;
		char bytes[WRITTEN_ATTR_SIZE];
	} padded = { .bytes = { 0 } };

	counter_to_attr(counter, &padded.attr);
	padded.attr.size = WRITTEN_ATTR_SIZE;
	padded.attr.sample_type = PERF_SAMPLE_IDENTIFIER;
	buffer_add(out, padded.bytes, sizeof(padded.bytes));
}

static void add_string(struct buffer *out, const char *text)
{
	size_t length = strlen(text), padded = ROUND_UP(length + 1, STRING_ALIGNMENT);

	add_u32(out, (uint32_t)padded);
	buffer_add(out, text, length);
	buffer_add_repeat(out, '\0', padded - length);
}

static void add_terminated(struct buffer *out, const char *text)
{
	buffer_add(out, text, strlen(text) + 1);
}

static void add_sized(struct buffer *out, const char *text)
{
	add_u64(out, strlen(text));
	buffer_add_text(out, text);
}

/* A count has no payload, so the format needs only to give the tracepoint's id a name. */
static void add_tracepoint(struct buffer *out, const struct counter *counter)
{
	static const char letters[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
	size_t system_length = strcspn(counter->name, ":/");
	const char *event = counter->name + system_length + !!counter->name[system_length];
	int event_length = (int)strspn(event, letters);
	char *format = xasprintf(
		"name: %.*s\nID: %u\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;"
		"\n\n\nprint fmt: \"\"\n",
		MAX(event_length, 1), event_length ? event : "_", (unsigned int)counter->config[0]);

	buffer_add(out, counter->name, system_length);
	buffer_add_char(out, '\0');
	add_u32(out, 1);
	add_sized(out, format);
	free(format);
}

/* perf refuses a file with a tracepoint whose format is missing. */
static bool add_tracing_data(struct buffer *out, const struct count_grid *grid)
{
	uint32_t count = 0;

	vector_for_each(counter, &grid->counters)
		count += counter->type == PERF_TYPE_TRACEPOINT;
	if (!count)
		return false;
	buffer_add_text(out, "\027\010\104tracing");
	add_terminated(out, "0.5");
	buffer_add_char(out, 0); /* little-endian */
	buffer_add_char(out, sizeof(uint64_t));
	add_u32(out, 4096);
	add_terminated(out, "header_page");
	add_sized(out, "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n");
	add_terminated(out, "header_event");
	add_sized(out, "");
	add_u32(out, 0); /* ftrace's own events */
	add_u32(out, count);
	vector_for_each(counter, &grid->counters)
		if (counter->type == PERF_TYPE_TRACEPOINT)
			add_tracepoint(out, counter);
	add_u32(out, 0); /* kernel symbols */
	add_u32(out, 0); /* printk formats */
	return true;
}

static void add_event_descriptions(struct buffer *out, const struct count_grid *grid)
{
	add_u32(out, (uint32_t)grid->counters.count);
	add_u32(out, WRITTEN_ATTR_SIZE);
	for (size_t i = 0; i < grid->counters.count; i++) {
		perf_data_add_attr(out, &grid->counters.items[i]);
		add_u32(out, 1);
		add_string(out, grid->counters.items[i].name);
		add_u64(out, counter_id(i));
	}
}

/* Derived from the counts, since they may come from another machine's recording. */
static uint32_t cpu_limit_of(const struct count_grid *grid)
{
	return MAX(1, grid->cpus.items[grid->cpus.count - 1] + 1);
}

/* Without this section, perf 6.12 crashes on counts for each CPU. */
static void add_unknown_topology(struct buffer *out, const struct count_grid *grid)
{
	add_u32(out, 0); /* lists of a socket's CPUs */
	add_u32(out, 0); /* lists of a core's CPUs */
	for (uint32_t cpu = 0; cpu < cpu_limit_of(grid); cpu++) {
		add_u32(out, UINT32_MAX); /* its core */
		add_u32(out, UINT32_MAX); /* its socket */
	}
}

bool perf_data_add_feature(struct buffer *out, enum feature feature, const struct count_grid *grid,
			   const struct trace_info *info)
{
	switch (feature) {
	case FEATURE_TRACING_DATA:
		return add_tracing_data(out, grid);
	case FEATURE_HOSTNAME:
		add_string(out, info->host);
		return true;
	case FEATURE_OS_RELEASE:
		add_string(out, info->kernel);
		return true;
	case FEATURE_ARCH:
		add_string(out, info->machine);
		return true;
	case FEATURE_CPU_COUNTS:
		add_u32(out, cpu_limit_of(grid));
		add_u32(out, (uint32_t)grid->cpus.count);
		return true;
	case FEATURE_COMMAND_LINE:
		add_u32(out, 1);
		add_string(out, info->command_line);
		return true;
	case FEATURE_EVENT_DESCRIPTIONS:
		add_event_descriptions(out, grid);
		return true;
	case FEATURE_CPU_TOPOLOGY:
		add_unknown_topology(out, grid);
		return true;
	case FEATURE_STAT:
		return true;
	}
	return false;
}

void extent_copy_text(struct extent text, char *place, size_t size)
{
	size_t length = strnlen(text.at, MIN(text.left, size - 1));

	memset(place, 0, size);
	memcpy(place, text.at, length);
}

static struct extent take_string(struct extent *contents)
{
	return extent_take(contents, extent_number(contents, sizeof(uint32_t)));
}

/* Joins @count strings with spaces, and escapes them. */
static void take_words(struct extent *contents, uint64_t count, char *place, size_t size)
{
	struct buffer words = { 0 };

	for (; count && contents->left && words.length < size; count--) {
		struct extent word = take_string(contents);

		if (words.length)
			buffer_add_char(&words, ' ');
		escape_text(&words, word.at, strnlen(word.at, MIN(word.left, size)));
	}
	snprintf(place, size, "%s", buffer_text(&words));
	buffer_free(&words);
}

static void take_event_names(struct extent *contents, struct counter_list *counters)
{
	uint64_t count = extent_number(contents, sizeof(uint32_t));
	uint64_t attr_size = extent_number(contents, sizeof(uint32_t));

	for (size_t i = 0; i < MIN(count, counters->count); i++) {
		extent_take(contents, attr_size);

		uint64_t ids = extent_number(contents, sizeof(uint32_t));
		struct extent name = take_string(contents);

		if (name.left && *name.at)
			extent_copy_text(name, counters->items[i].name, COUNTER_NAME_SIZE);
		extent_take(contents, ids * sizeof(uint64_t));
	}
}

void perf_data_parse_feature(uint64_t feature, struct extent contents,
			     struct counter_list *counters, struct trace_info *info)
{
	if (feature == FEATURE_HOSTNAME) {
		take_words(&contents, 1, info->host, sizeof(info->host));
	} else if (feature == FEATURE_OS_RELEASE) {
		take_words(&contents, 1, info->kernel, sizeof(info->kernel));
	} else if (feature == FEATURE_ARCH) {
		take_words(&contents, 1, info->machine, sizeof(info->machine));
	} else if (feature == FEATURE_EVENT_DESCRIPTIONS) {
		take_event_names(&contents, counters);
	} else if (feature == FEATURE_COMMAND_LINE) {
		uint64_t count = extent_number(&contents, sizeof(uint32_t));

		take_words(&contents, count, info->command_line, sizeof(info->command_line));
		extent_copy_text((struct extent){ info->command_line, sizeof(info->command_line) },
				 info->target, sizeof(info->target));
	}
}
