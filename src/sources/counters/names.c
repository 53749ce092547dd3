/* perf's names for counters. */
#include "names.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <ttop/base/fuzzy.h>

#define EXCLUDE_LEVELS (EXCLUDE_USER | EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR)
#define EXCLUDE_SIDES (EXCLUDE_HOST | EXCLUDE_GUEST)
#define SW_CGROUP_SWITCHES 11

/* In the order of their config numbers, with a second name after a space. */
static const char *const hardware_names[] = {
	"cycles cpu-cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches branch-instructions",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend idle-cycles-frontend",
	"stalled-cycles-backend idle-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",
	"task-clock",
	"page-faults faults",
	"context-switches cs",
	"cpu-migrations migrations",
	"minor-faults",
	"major-faults",
	"alignment-faults",
	"emulation-faults",
	[SW_CGROUP_SWITCHES] = "cgroup-switches",
};

static const char *const cache_names[] = {
	"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node",
};

/* By operation and result. */
static const char *const cache_suffixes[][2] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

struct fixed_name {
	char text[64];
	uint32_t type;
	uint64_t config;
};

struct fixed_names {
	VECTOR_FIELDS(struct fixed_name);
};

static void add_numbered(struct fixed_names *names, uint32_t type, const char *const *texts,
			 size_t count)
{
	for (size_t config = 0; config < count; config++) {
		for (const char *at = texts[config]; at && *at; at += *at == ' ') {
			struct fixed_name name = { .type = type, .config = config };
			size_t length = strcspn(at, " ");

			memcpy(name.text, at, length);
			vector_push(names, name);
			at += length;
		}
	}
}

static struct fixed_names list_fixed_names(void)
{
	struct fixed_names names = { 0 };

	add_numbered(&names, PERF_TYPE_SOFTWARE, software_names, ARRAY_SIZE(software_names));
	add_numbered(&names, PERF_TYPE_HARDWARE, hardware_names, ARRAY_SIZE(hardware_names));
	for (size_t cache = 0; cache < ARRAY_SIZE(cache_names); cache++) {
		for (size_t i = 0; i < 2 * ARRAY_SIZE(cache_suffixes); i++) {
			size_t operation = i / 2, result = i % 2;
			struct fixed_name name = { .type = PERF_TYPE_HW_CACHE,
						   .config =
							   cache | operation << 8 | result << 16 };

			snprintf(name.text, sizeof(name.text), "%s-%s", cache_names[cache],
				 cache_suffixes[operation][result]);
			vector_push(&names, name);
		}
	}
	return names;
}

void counters_list_names(struct name_list *names)
{
	struct fixed_names fixed = list_fixed_names();

	vector_for_each(name, &fixed)
		name_list_add(names, name->text);
	vector_free(&fixed);
	pmu_list_events(names);
	tracepoints_list(names);
}

void counter_find_name(struct counter *counter)
{
	struct fixed_names fixed = list_fixed_names();

	vector_for_each(name, &fixed) {
		if (name->type == counter->type && name->config == counter->config[0]) {
			snprintf(counter->name, sizeof(counter->name), "%s", name->text);
			break;
		}
	}
	vector_free(&fixed);
}

/* One of the kernel's fixed events, or a raw one such as r1a8. */
static bool resolve_fixed(struct counter *counter)
{
	struct fixed_names names = list_fixed_names();
	const char *text = counter->name;
	size_t digits = text[0] == 'r' ? strspn(text + 1, "0123456789abcdefABCDEF") : 0;
	bool found = digits && digits <= 16 && !text[1 + digits];

	counter->type = PERF_TYPE_RAW;
	counter->config[0] = found ? strtoull(text + 1, NULL, 16) : 0;
	vector_for_each(name, &names) {
		if (strcasecmp(name->text, text))
			continue;
		counter->type = name->type;
		counter->config[0] = name->config;
		found = true;
	}
	vector_free(&names);
	if (counter->type == PERF_TYPE_SOFTWARE && counter->config[0] <= PERF_COUNT_SW_TASK_CLOCK) {
		snprintf(counter->unit, sizeof(counter->unit), "msec");
		counter->scale = 1e-6;
	}
	return found;
}

static int refuse_unknown(const char *text, struct error *err)
{
	struct suggestion suggestion = { .typed = text };
	struct name_list names = { 0 };

	counters_list_names(&names);
	vector_for_each(name, &names)
		suggestion_offer(&suggestion, *name);
	if (suggestion.best)
		error_usage(err, "there is no counter '%s'. Did you mean %s?", text,
			    suggestion.best);
	else
		error_usage(err, "there is no counter '%s'. ttop stat --list shows them all.",
			    text);
	name_list_free(&names);
	return -1;
}

/* The letters name what is counted. False if @letters are no modifiers. */
static bool parse_modifiers(const char *letters, uint32_t *excluded)
{
	static const char known[] = "ukhHG"; /* in the order of enum exclusion */
	uint32_t wanted = 0;

	if (!*letters || letters[strspn(letters, known)])
		return false;
	for (; *letters; letters++)
		wanted |= 1u << (strchr(known, *letters) - known);
	*excluded = (wanted & EXCLUDE_LEVELS ? EXCLUDE_LEVELS & ~wanted : 0) |
		    (wanted & EXCLUDE_SIDES ? EXCLUDE_SIDES & ~wanted : 0);
	return true;
}

/* Adds what @name stands for, which has no modifiers. It cuts @name into parts. */
static int resolve(char *name, struct counter_list *found, struct error *err)
{
	char *split = name + strcspn(name, ":/"), *last = name + strlen(name) - 1;
	struct counter counter;

	if (counter_init(&counter, name, err))
		return -1;
	if (!*split) {
		if (!resolve_fixed(&counter))
			return refuse_unknown(name, err);
	} else if (*split == '/' && *last == '/' && last > split) {
		*split = *last = '\0';
		if (pmu_resolve(&counter, name, split + 1, err))
			return -1;
	} else {
		*split = '\0';
		if (counter_init(&counter, name, err))
			return -1;
		if (resolve_fixed(&counter))
			return error_usage(err,
					   "'%s' after %s is no modifier. Use u, k, h, G or H.",
					   split + 1, name);
		if (tracepoints_resolve(found, name, split + 1, err))
			return -1;
		if (found->count)
			return 0;
		*split = ':';
		return refuse_unknown(name, err);
	}
	vector_push(found, counter);
	return 0;
}

static void add_once(struct counter_list *counters, const struct counter *added)
{
	vector_for_each(counter, counters)
		if (!strcmp(counter->name, added->name))
			return;
	vector_push(counters, *added);
}

/* Where the modifiers of "cycles:u" or "cpu/cycles/u" begin, colon included; else the end. */
static size_t find_modifiers(const char *text, uint32_t *excluded)
{
	const char *colon = strrchr(text, ':'), *slash = strrchr(text, '/');

	if (slash && slash != strchr(text, '/') && parse_modifiers(slash + 1, excluded))
		return slash + 1 - text;
	if (colon && colon > text && parse_modifiers(colon + 1, excluded))
		return colon - text;
	return strlen(text);
}

static int parse_one(const char *text, struct counter_list *counters, struct error *err)
{
	uint32_t excluded = 0;
	size_t length = find_modifiers(text, &excluded);
	char *name = xstrndup(text, length);
	struct counter_list found = { 0 };
	int result = resolve(name, &found, err);

	for (size_t i = 0; !result && i < found.count; i++) {
		struct counter *counter = &found.items[i];
		size_t used = strlen(counter->name);

		snprintf(counter->name + used, sizeof(counter->name) - used, "%s", text + length);
		counter->excluded = excluded;
		add_once(counters, counter);
		if (counters->count > GRID_MAX_COUNTERS)
			result = error_usage(err, "that makes more than %d counters. Name fewer.",
					     GRID_MAX_COUNTERS);
	}
	vector_free(&found);
	free(name);
	return result;
}

/* Up to the next comma, unless that stands between the slashes of "cpu/event=1,umask=2/". */
static size_t item_length(const char *text)
{
	size_t length = strcspn(text, ",/");

	if (text[length] == '/') {
		size_t term = length + 1 + strcspn(text + length + 1, ",/=");
		const char *closing = strchr(text + term, '/');

		if (closing && text[term] != ',')
			length = closing - text;
	}
	return length + strcspn(text + length, ",");
}

int counters_parse(const char *text, struct counter_list *counters, struct error *err)
{
	size_t count_before = counters->count;
	int result = 0;

	if (strpbrk(text, "{}"))
		return error_usage(err, "ttop does not count in groups. Leave out the braces.");
	do {
		text += strspn(text, " ");

		size_t length = item_length(text), trimmed = length;

		while (trimmed && text[trimmed - 1] == ' ')
			trimmed--;

		char *item = xstrndup(text, trimmed);

		result = trimmed ? parse_one(item, counters, err) :
				   error_usage(err, "a counter's name is missing. Write the list "
						    "like task-clock,page-faults.");
		free(item);
		text += length;
	} while (!result && *text++);
	if (result)
		counters->count = count_before;
	return result;
}

int counters_add_usual(struct counter_list *counters, unsigned int detail, struct error *err)
{
	static const char *const levels[COUNTERS_MAX_DETAIL + 1] = {
		"task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,"
		"branches,"
		"branch-misses",
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,"
		 "iTLB-load-misses"),
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};

	for (size_t level = counters->count > 0; level <= MIN(detail, COUNTERS_MAX_DETAIL); level++)
		if (counters_parse(levels[level], counters, err))
			return -1;
	return 0;
}
