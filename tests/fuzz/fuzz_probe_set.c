/* Probe sets and their definitions: what is accepted is one line, and reads back the same. */
#include <ttop/sources/probe_definition.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct name_list first = { 0 }, second = { 0 };
	struct buffer saved = { 0 };
	struct error err;

	/* Quoting can push a definition that is near the limit past it. */
	if (!probe_set_parse((const char *)data, size, "set", NULL, &first, &err) && size < 1000) {
		probe_set_format(&saved, &first);
		if (probe_set_parse(saved.data, saved.length, "saved", NULL, &second, &err) ||
		    second.count != first.count)
			abort();
		for (size_t i = 0; i < first.count; i++)
			if (strcmp(first.items[i], second.items[i]) != 0)
				abort();
	}
	name_list_free(&first);
	name_list_free(&second);
	buffer_free(&saved);
	return 0;
}
