/* Events that a PMU describes in sysfs. */
#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/kernel/machine.h>

#include "names.h"

#define PMU_ROOT "/sys/bus/event_source/devices"
#define ATTRIBUTE_MAX_BYTES 4096

/* The first line of PMU/@folder@name@suffix, or NULL. */
static char *read_attribute(struct buffer *text, const char *pmu, const char *folder,
			    const char *name, const char *suffix)
{
	if (file_read_line(text, ATTRIBUTE_MAX_BYTES, PMU_ROOT "/%s/%s%s%s", pmu, folder, name,
			   suffix))
		return NULL;
	return text->data;
}

/* 0 for "config", 1 for "config1", 2 for "config2"; else -1. */
static int config_index(const char *name)
{
	static const char *const names[] = { "config", "config1", "config2" };

	for (int i = 0; i < (int)ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return i;
	return -1;
}

/* Spreads @value over the bits that a @format such as "config:0-7,32-35" lists. */
static bool place_bits(struct counter *counter, char *format, uint64_t value)
{
	int index = config_index(strsep(&format, ":"));
	struct id_list bits = { 0 };
	struct error ignored;
	bool known = index >= 0 && format && !parse_ranges(format, 63, &bits, &ignored);

	for (size_t i = 0; known && i < bits.count; i++, value >>= 1) {
		counter->config[index] &= ~(UINT64_C(1) << bits.items[i]);
		counter->config[index] |= (value & 1) << bits.items[i];
	}
	vector_free(&bits);
	return known && !value;
}

/* "NAME=VALUE", or "NAME" for a value of 1. */
static int apply_term(struct counter *counter, const char *pmu, char *term, struct error *err)
{
	const char *name = strsep(&term, "=");
	struct buffer format = { 0 };
	uint64_t value = 1;
	char *end;
	int result = 0;

	if (term) {
		errno = 0;
		value = strtoull(term, &end, 0);
		if (!isdigit((unsigned char)*term) || *end || errno)
			return error_usage(err, "in %s, '%s' is not a number.", counter->name,
					   term);
	}
	if (config_index(name) >= 0)
		counter->config[config_index(name)] = value;
	else if (!read_attribute(&format, pmu, "format/", name, ""))
		result = error_usage(err, "the PMU %s has no event or term '%s'. See %s/%s.", pmu,
				     name, PMU_ROOT, pmu);
	else if (!place_bits(counter, format.data, value))
		result = error_usage(err, "in %s, the value does not fit into %s.", counter->name,
				     name);
	buffer_free(&format);
	return result;
}

/* A term that may also be one of the PMU's named events. */
static int apply_item(struct counter *counter, const char *pmu, char *item, struct error *err)
{
	struct buffer text = { 0 };
	char *terms = read_attribute(&text, pmu, "events/", item, "");
	int result = terms ? 0 : apply_term(counter, pmu, item, err);

	if (terms) {
		while (terms && !result)
			result = apply_term(counter, pmu, strsep(&terms, ","), err);
		if (read_attribute(&text, pmu, "events/", item, ".unit"))
			snprintf(counter->unit, sizeof(counter->unit), "%s", text.data);
		/* ttop leaves LC_NUMERIC alone, so this reads the kernel's decimal point. */
		if (read_attribute(&text, pmu, "events/", item, ".scale"))
			counter->scale = strtod(text.data, NULL);
		if (!isnormal(counter->scale))
			counter->scale = 1;
	}
	buffer_free(&text);
	return result;
}

int pmu_resolve(struct counter *counter, const char *pmu, const char *terms, struct error *err)
{
	struct buffer type = { 0 };
	char *copy = xstrdup(terms), *rest = copy;
	int result = 0;

	if (strchr(terms, '/') || *pmu == '.' || !read_attribute(&type, pmu, "", "type", ""))
		result = error_usage(err,
				     "this machine has no PMU for '%s'. ttop stat --list shows "
				     "its counters.",
				     counter->name);
	else
		counter->type = (uint32_t)strtoul(type.data, NULL, 10);
	while (rest && !result)
		result = apply_item(counter, pmu, strsep(&rest, ","), err);
	buffer_free(&type);
	free(copy);
	return result;
}

/* Adds the paths that match, without the root. */
static void find_files(const char *pattern, struct name_list *paths)
{
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		name_list_add(paths, found.gl_pathv[i] + sizeof(PMU_ROOT));
	globfree(&found);
}

void pmu_list_events(struct name_list *names)
{
	struct name_list paths = { 0 };

	find_files(PMU_ROOT "/*/events/*", &paths);
	vector_for_each(path, &paths) {
		const char *event = path_basename(*path);

		if (!strchr(event, '.'))
			vector_push(names,
				    xasprintf("%.*s/%s/", (int)strcspn(*path, "/"), *path, event));
	}
	name_list_free(&paths);
}

void pmu_list_cpus(uint32_t type, struct id_list *cpus)
{
	struct name_list paths = { 0 };
	struct buffer text = { 0 };
	struct error ignored;

	find_files(PMU_ROOT "/*/cpumask", &paths);
	vector_for_each(path, &paths) {
		char *rest = *path;
		const char *pmu = strsep(&rest, "/");

		if (read_attribute(&text, pmu, "", "type", "") &&
		    strtoul(text.data, NULL, 10) == type &&
		    read_attribute(&text, pmu, "", "cpumask", ""))
			parse_ranges(text.data, MAX_CPU_NUMBER, cpus, &ignored);
	}
	buffer_free(&text);
	name_list_free(&paths);
}

void pmu_free_cores(struct core_pmu_list *cores)
{
	vector_for_each(core, cores)
		vector_free(&core->cpus);
	vector_free(cores);
}

void pmu_list_cores(struct core_pmu_list *cores)
{
	struct name_list paths = { 0 };
	struct buffer text = { 0 };
	struct error ignored;

	find_files(PMU_ROOT "/*/cpus", &paths);
	vector_for_each(path, &paths) {
		char *rest = *path;
		const char *pmu = strsep(&rest, "/");

		if (paths.count < 2 || !read_attribute(&text, pmu, "", "type", ""))
			continue;

		struct core_pmu core = { (uint32_t)strtoul(text.data, NULL, 10) };

		if (read_attribute(&text, pmu, "", "cpus", ""))
			parse_ranges(text.data, MAX_CPU_NUMBER, &core.cpus, &ignored);
		vector_push(cores, core);
	}
	buffer_free(&text);
	name_list_free(&paths);
}
