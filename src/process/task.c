#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/process/task.h>

#define MAX_EMPTY_ARGUMENTS 4

static void destroy_task(struct shared *object)
{
	struct task *task = container_of(object, struct task, shared);

	shared_put(task->command_line);
	shared_put(task->parents);
	shared_put(task->cgroup);
	shared_put(task->containers);
	shared_put(task->credentials);
	free(task);
}

const struct task *task_alloc(const struct task *model)
{
	const struct string *containers = model->containers || !model->cgroup ?
						  shared_get(model->containers) :
						  container_chain_from_path(model->cgroup->text);
	const struct string *strings[] = { model->command_line, model->parents, model->cgroup,
					   containers, model->credentials };
	struct task *task = shared_alloc(sizeof(*task), 0, destroy_task);
	uint64_t hash = hash_add(hash_add(model->pid, model->tid), model->uid);

	task->pid = model->pid;
	task->tid = model->tid;
	task->uid = model->uid;
	memcpy(task->comm, model->comm, strnlen(model->comm, COMM_SIZE - 1));
	task->command_line = shared_get(model->command_line);
	task->parents = shared_get(model->parents);
	task->cgroup = shared_get(model->cgroup);
	task->containers = containers;
	task->credentials = shared_get(model->credentials);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		if (!strings[i])
			continue;
		hash = hash_add(hash, strings[i]->shared.hash);
		task->shared.bytes += strings[i]->shared.bytes;
	}
	task->shared.hash = hash_add(hash, hash_text(task->comm));
	return task;
}

/*
 * A process that sets its title overwrites its arguments with it and pads with NULs. That looks
 * like a program with only empty arguments, which is believed if they are few and the name fits.
 */
static bool is_padded_title(const char *words, size_t length, const char *comm)
{
	size_t first = strnlen(words, length);

	for (size_t i = first; i < length; i++)
		if (words[i])
			return false;
	return first == length || length - first - 1 > MAX_EMPTY_ARGUMENTS || strchr(words, ' ') ||
	       strncmp(path_basename(words), comm, COMM_SIZE - 1);
}

void command_line_format(struct buffer *out, const char *words, size_t length, const char *comm)
{
	if (is_padded_title(words, length, comm))
		length = strnlen(words, length);
	for (size_t at = 0, size; at < length; at += size + 1) {
		size = strnlen(words + at, length - at);
		buffer_add_text(out, at ? " " : "");
		escape_argument(out, words + at, size);
	}
}

void task_format_container(struct buffer *out, const char *before, const struct task *task)
{
	struct buffer words = { 0 };
	struct container container;

	if (!task_container(task, &container))
		return;
	container_format(&words, &container);
	buffer_add_text(out, before);
	escape_text(out, words.data, words.length);
	buffer_free(&words);
}
