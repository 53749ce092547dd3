#include "kernel_modules.h"
#include <ttop/base/file.h>
#include <ttop/base/units.h>

#define MODULE_LIST_LIFE (2 * NS_PER_S)

void kernel_modules_free(struct kernel_modules *modules)
{
	vector_for_each(module, modules)
		shared_put(module->name);
	vector_free(modules);
}

/* A line is "NAME SIZE USERS DEPENDENTS STATE ADDRESS". */
static void add_module(struct kernel_modules *modules, const char *line)
{
	const char *size = strchr(line, ' '), *address = strstr(line, " 0x");

	if (!size || !address)
		return;

	char *name = xasprintf("[%.*s]", (int)(size - line), line);

	vector_push(modules,
		    (struct kernel_module){ strtoull(address, NULL, 16), strtoull(size, NULL, 10),
					    string_alloc(name, strlen(name)) });
	free(name);
}

const struct string *kernel_module_at(struct kernel_modules *modules, uint64_t address)
{
	const struct kernel_module *nearest = NULL;
	uint64_t now = monotonic_ns();

	if (!modules->read_at || now - modules->read_at > MODULE_LIST_LIFE) {
		struct buffer text = { 0 };

		modules->read_at = now;
		kernel_modules_free(modules);
		file_read(&text, MIB, "/proc/modules");
		for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
			add_module(modules, line);
		buffer_free(&text);
	}
	/* The size includes data, which may lie elsewhere, so the ranges can overlap. */
	vector_for_each(module, modules)
		if (address - module->start < module->size &&
		    (!nearest || module->start > nearest->start))
			nearest = module;
	return nearest ? nearest->name : NULL;
}
