#include <sys/eventfd.h>
#include <ttop/engine/notices.h>
#include <unistd.h>

#include "engine_private.h"

#define MAX_WAITING_NOTICES 256

struct notices {
	pthread_mutex_t lock;
	struct name_list waiting;
	int wake_fd;
	atomic_bool failed;
	void (*_Atomic print_progress)(const char *text);
};

struct notices *notices_alloc(void)
{
	struct notices *notices = xnew(struct notices);

	pthread_mutex_init(&notices->lock, NULL);
	notices->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return notices;
}

void notices_free(struct notices *notices)
{
	name_list_free(&notices->waiting);
	close(notices->wake_fd);
	free(notices);
}

int engine_wake_fd(const struct engine *engine)
{
	return engine->notices->wake_fd;
}

void notices_wake_reader(struct engine *engine)
{
	eventfd_write(engine->notices->wake_fd, 1);
}

void engine_notice(struct engine *engine, const char *format, ...)
{
	struct notices *notices = engine->notices;
	struct buffer text = { 0 };

	buffer_add_arguments(&text, format);
	pthread_mutex_lock(&notices->lock);
	if (notices->waiting.count < MAX_WAITING_NOTICES)
		vector_push(&notices->waiting, buffer_take(&text));
	eventfd_write(notices->wake_fd, 1);
	pthread_mutex_unlock(&notices->lock);
	buffer_free(&text);
}

void engine_progress(struct engine *engine, const char *format, ...)
{
	void (*print)(const char *text) = engine->notices->print_progress;
	struct buffer text = { 0 };

	buffer_add_arguments(&text, format);
	if (print)
		print(buffer_text(&text));
	else
		engine_notice(engine, "%s", buffer_text(&text));
	buffer_free(&text);
}

void engine_print_progress_with(struct engine *engine, void (*print)(const char *text))
{
	engine->notices->print_progress = print;
}

char *engine_take_notice(struct engine *engine)
{
	struct notices *notices = engine->notices;
	char *notice = NULL;

	pthread_mutex_lock(&notices->lock);
	if (notices->waiting.count) {
		notice = notices->waiting.items[0];
		vector_remove(&notices->waiting, 0, 1);
	} else {
		eventfd_read(notices->wake_fd, &(eventfd_t){ 0 });
	}
	pthread_mutex_unlock(&notices->lock);
	return notice;
}

void engine_fail(struct engine *engine, const struct error *err)
{
	engine->notices->failed = true;
	engine_notice(engine, "%s", err->text);
}

bool notices_have_failure(const struct engine *engine)
{
	return engine->notices->failed;
}
