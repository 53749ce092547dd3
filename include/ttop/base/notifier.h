/* Where a part that knows nothing of the screen sends its notices. */
#pragma once

#include <ttop/base/macros.h>

struct notifier {
	void (*on_notice)(void *context, const char *text); /* on any thread; may be NULL */
	void *context;
};

void notify(const struct notifier *notifier, const char *format, ...) PRINTF_LIKE(2);
