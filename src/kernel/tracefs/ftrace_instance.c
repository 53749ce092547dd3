#include "tracefs_private.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <ttop/kernel/ftrace_instance.h>

/* More instances of one purpose than any run needs. */
#define MAX_NAMESAKES 1000
#define MIN_KILOBYTES 8

struct ftrace_instance {
	struct tracing *tracing;
	char *prefix; /* "instances/NAME/"; "" at the top level */
	VECTOR(struct cleanup *) steps;
	/* At the top level only. */
	struct ftrace_instance *journal;
	struct name_list changed;
};

static int make_directory(struct ftrace_instance *instance, const char *identity,
			  const char *purpose)
{
	for (int serial = 0; serial < MAX_NAMESAKES; serial++) {
		free(instance->prefix);
		instance->prefix = xasprintf("instances/%s_%s%.0d/", identity, purpose, serial);
		if (!mkdirat(instance->tracing->root, instance->prefix, 0700))
			return 0;
		if (errno != EEXIST)
			break;
	}
	return -1;
}

static int prepare(struct ftrace_instance *instance, struct error *err)
{
	if (ftrace_instance_set(instance, "tracing_on", "0", err))
		return -1;
	return ftrace_instance_set(instance, "trace_clock", "mono", err);
}

struct ftrace_instance *ftrace_instance_create(struct tracing *tracing, const char *purpose,
					       struct error *err)
{
	if (tracing_require(tracing, TRACING_INSTANCES, err))
		return NULL;

	const char *identity = cleanup_identity(tracing, err);

	if (!identity)
		return NULL;

	struct ftrace_instance *instance = xnew(struct ftrace_instance);

	instance->tracing = tracing;
	if (make_directory(instance, identity, purpose)) {
		tracing_explain(err, errno, "make an ftrace instance");
	} else {
		vector_push(&instance->steps,
			    cleanup_add(tracing, CLEANUP_REMOVE_DIRECTORY, instance->prefix, ""));
		if (!prepare(instance, err))
			return instance;
	}
	ftrace_instance_destroy(instance);
	return NULL;
}

struct ftrace_instance *ftrace_instance_borrow_top(struct tracing *tracing, struct error *err)
{
	struct ftrace_instance *top = xnew(struct ftrace_instance);

	top->tracing = tracing;
	top->prefix = xstrdup("");
	/*
	 * Create the journal before looking for another, so that of two racing runs one sees the
	 * other.
	 */
	top->journal = ftrace_instance_create(tracing, TOP_JOURNAL_PURPOSE, err);
	if (top->journal && !ftrace_instance_set(top->journal, "tracing_on", "1", err) &&
	    !top_check_idle(tracing, err) && !prepare(top, err))
		return top;
	ftrace_instance_destroy(top);
	return NULL;
}

static int before_change(struct ftrace_instance *instance, const char *path, struct error *err)
{
	if (!instance->journal)
		return 0;
	vector_for_each(changed, &instance->changed)
		if (!strcmp(*changed, path))
			return 0;

	struct cleanup *step =
		top_remember(instance->tracing, instance->journal->prefix, path, err);

	if (!step)
		return -1;
	vector_push(&instance->steps, step);
	name_list_add(&instance->changed, path);
	return 0;
}

void ftrace_instance_destroy(struct ftrace_instance *instance)
{
	struct error ignored; /* the step stays registered, and is tried again at the end */

	if (!instance)
		return;
	while (instance->steps.count)
		cleanup_run(instance->tracing, instance->steps.items[--instance->steps.count],
			    &ignored);
	ftrace_instance_destroy(instance->journal);
	vector_free(&instance->steps);
	name_list_free(&instance->changed);
	free(instance->prefix);
	free(instance);
}

struct tracing *ftrace_instance_tracing(const struct ftrace_instance *instance)
{
	return instance->tracing;
}

char *ftrace_instance_path(const struct ftrace_instance *instance, const char *path)
{
	return xasprintf("%s%s", instance->prefix, path);
}

int ftrace_instance_open_file(struct ftrace_instance *instance, const char *path, int flags)
{
	char *whole = ftrace_instance_path(instance, path);
	int fd = tracing_open_file(instance->tracing, whole, flags);

	free(whole);
	return fd;
}

int ftrace_instance_read(struct ftrace_instance *instance, const char *path, struct buffer *out)
{
	return tracing_read(instance->tracing, out, "%s%s", instance->prefix, path);
}

int ftrace_instance_set(struct ftrace_instance *instance, const char *path, const char *value,
			struct error *err)
{
	if (before_change(instance, path, err))
		return -1;

	char *whole = ftrace_instance_path(instance, path);
	int result = tracing_set(instance->tracing, whole, value, err);

	free(whole);
	return result;
}

int ftrace_instance_resize(struct ftrace_instance *instance, size_t bytes, struct error *err)
{
	static const char file[] = "buffer_size_kb";
	size_t due = top_due_kilobytes(instance->tracing);
	struct error ignored;
	char text[32];

	snprintf(text, sizeof(text), "%zu", MAX(bytes / KIB, MIN_KILOBYTES));

	int result = ftrace_instance_set(instance, file, text, err);

	/*
	 * After this, kernels such as 6.1 think that the top-level buffer is expanded too, and
	 * leave it tiny.
	 */
	if (due && !instance->journal && !top_due_kilobytes(instance->tracing)) {
		snprintf(text, sizeof(text), "%zu", due);
		tracing_set(instance->tracing, file, text, &ignored);
	}
	return result;
}

int ftrace_instance_append(struct ftrace_instance *instance, const char *path, const char *line,
			   struct tracing_refusal *refusal, struct error *err)
{
	if (before_change(instance, path, err))
		return -1;

	char *whole = ftrace_instance_path(instance, path);
	int result = tracing_append(instance->tracing, whole, line, refusal, err);

	free(whole);
	return result;
}
