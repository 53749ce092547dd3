/* The lists of -e and --errno. */
#include "src/sources/syscalls/catalog/selection.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct catalog catalog;
	static struct call_rules rules;
	char *text = xstrndup((const char *)data, size);
	struct syscalls_config calls = { 0 }, errnos = { 0 };
	const struct switches switches = { .failing_only = size % 2 };
	struct error err;

	if (!catalog.planned[0][0])
		catalog_init(&catalog);
	if (!syscalls_config_add_calls(&calls, text, &err) &&
	    !selection_check(&calls, &catalog, &err))
		selection_make_rules(&rules, &calls, &catalog, &switches);
	if (!syscalls_config_add_errnos(&errnos, text, &err))
		selection_make_rules(&rules, &errnos, &catalog, &switches);
	syscalls_config_free(&calls);
	syscalls_config_free(&errnos);
	free(text);
	return 0;
}
