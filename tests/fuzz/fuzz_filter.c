#include <errno.h>
#include <ttop/event/filter.h>

#include "tests/support/scene.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct event *example_event(void)
{
	static struct history history;
	static struct scene scene;

	if (!scene.engine) {
		scene_open(&scene, 0);
		scene_add(&scene,
			  &(struct scene_call){
				  "app", "openat", "/etc/a", 7, ENOENT, 9, { "open", "main" } });
		scene_publish(&scene);
		history_refresh(&history, engine_store(scene.engine), SOURCE_SYSCALLS);
	}
	return history_at(&history, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = xstrndup((const char *)data, size);
	struct id_list errnos = { 0 };
	struct buffer term = { 0 };
	struct error err;
	size_t column = 0;
	struct filter *filter = filter_parse(text, &column, &err);

	if (column > strlen(text))
		abort();
	filter_matches(filter, example_event());
	filter_list_errnos(filter, &errnos);
	filter_free(filter);

	/* Whatever a row holds can be put into a filter. */
	filter_format_term(&term, "path", (const char *)data, MIN(size, KIB));
	filter = filter_parse(buffer_text(&term), &column, &err);
	if (!filter)
		abort();
	filter_free(filter);
	buffer_free(&term);
	vector_free(&errnos);
	free(text);
	return 0;
}
