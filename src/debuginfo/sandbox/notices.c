#include "notices.h"
#include <pthread.h>
#include <stdio.h>
#include <ttop/base/buffer.h>
#include <ttop/base/escape.h>
#include <ttop/base/hash.h>
#include <ttop/debuginfo/sandbox.h>

/* So many of the latest are not repeated. */
#define REMEMBERED 64

static struct {
	pthread_mutex_t lock;
	const struct notifier *notifier;
	uint64_t told[REMEMBERED];
	size_t count;
} notices = { PTHREAD_MUTEX_INITIALIZER };

void sandbox_add_notifier(const struct notifier *notifier)
{
	pthread_mutex_lock(&notices.lock);
	notices.notifier = notifier;
	pthread_mutex_unlock(&notices.lock);
}

void sandbox_remove_notifier(const struct notifier *notifier)
{
	pthread_mutex_lock(&notices.lock);
	if (notices.notifier == notifier)
		notices.notifier = NULL;
	pthread_mutex_unlock(&notices.lock);
}

static bool is_news(uint64_t hash)
{
	for (size_t i = 0; i < MIN(notices.count, REMEMBERED); i++)
		if (notices.told[i] == hash)
			return false;
	notices.told[notices.count++ % REMEMBERED] = hash;
	return true;
}

void sandbox_report(const char *path, const char *failure)
{
	struct buffer text = { 0 };

	escape_c_string(&text, path);
	buffer_printf(&text, " loses its names, since the process that parses it %s", failure);
	if (text.data[text.length - 1] != '.')
		buffer_add_char(&text, '.');
	pthread_mutex_lock(&notices.lock);
	if (is_news(hash_text(text.data))) {
		if (notices.notifier)
			notify(notices.notifier, "%s", text.data);
		else
			fprintf(stderr, "ttop: %s\n", text.data);
	}
	pthread_mutex_unlock(&notices.lock);
	buffer_free(&text);
}
