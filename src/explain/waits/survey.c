#include "survey.h"

#include <fcntl.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <ttop/base/hash.h>
#include <ttop/base/units.h>
#include <ttop/debuginfo/elf_file.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

#define SEARCH_NS NS_PER_S
#define MAX_OPEN_FILES 262144
#define MAX_HOLDERS 64

struct open_file {
	pid_t pid, tid;
	int fd;
};

struct open_files {
	VECTOR_FIELDS(struct open_file);
};

struct survey *survey_alloc(void)
{
	return xnew(struct survey);
}

static void free_network(void *value)
{
	struct network *network = value;

	vector_free(&network->all);
	vector_free(&network->listeners);
	map_free(&network->by_inode, NULL);
	free(network);
}

static void free_open_files(void *files)
{
	vector_free((struct open_files *)files);
	free(files);
}

static void close_elf_file(void *file)
{
	elf_file_close(file);
}

void survey_end(struct survey *survey)
{
	map_free(&survey->networks, free_network);
	map_free(&survey->open_files, free_open_files);
	map_free(&survey->parents, NULL);
	map_free(&survey->elf_files, close_elf_file);
	map_free(&survey->inner_ids, NULL);
	buffer_free(&survey->maps);
	vector_free(&survey->data);
	*survey = (struct survey){ .variables = survey->variables };
}

void survey_free(struct survey *survey)
{
	survey_end(survey);
	map_free(&survey->variables, free);
	free(survey);
}

const struct network *survey_network(struct survey *survey, pid_t member)
{
	const uint32_t states = ~(1u << TCP_TIME_WAIT);
	struct stat namespace = { 0 };
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/ns/net", member);
	stat(path, &namespace);

	struct network *network = map_get(&survey->networks, namespace.st_ino);

	if (network)
		return network;
	network = xnew(struct network);
	sockets_list(&network->all, member, IPPROTO_TCP, states, 0, 0);
	sockets_list(&network->all, member, IPPROTO_UDP, states, 0, 0);
	sockets_list_all_unix(&network->all, member);
	vector_for_each(socket, &network->all) {
		if (socket->inode)
			map_put(&network->by_inode, socket->inode, socket);
		if (socket->state == TCP_LISTEN && socket->protocol == IPPROTO_TCP)
			vector_push(&network->listeners, socket);
	}
	map_put(&survey->networks, namespace.st_ino, network);
	return network;
}

static void read_parents(struct survey *survey)
{
	struct id_list pids = { 0 };
	struct proc_status status;

	if (survey->parents.count)
		return;
	machine_list_ids(&pids, "/proc");
	vector_for_each(pid, &pids)
		if (!proc_read_status(*pid, &status))
			map_put(&survey->parents, *pid, (void *)(intptr_t)(status.parent + 1));
	vector_free(&pids);
}

pid_t survey_parent(struct survey *survey, pid_t pid)
{
	read_parents(survey);
	return (pid_t)MAX((intptr_t)map_get(&survey->parents, pid) - 1, 0);
}

void survey_children(struct survey *survey, pid_t parent, struct id_list *children)
{
	read_parents(survey);
	map_for_each(entry, &survey->parents)
		if ((intptr_t)entry->value == parent + 1)
			vector_push(children, (pid_t)entry->key);
	vector_sort(children, compare_ids);
}

struct indexing {
	struct map *open_files;
	size_t count;
};

/* Links are only read, which asks no file system. */
static bool index_file(void *context, const struct held_file *file, char how[HOW_BYTES])
{
	struct indexing *indexing = context;
	char target[PATH_MAX];

	if (file->fd < 0)
		return false;
	held_file_target(file, target, sizeof(target));

	uint64_t key = hash_text(path_basename(target));
	struct open_files *files = map_get(indexing->open_files, key);

	if (!files) {
		files = xnew(struct open_files);
		map_put(indexing->open_files, key, files);
	}
	vector_push(files, (struct open_file){ file->pid, file->tid, file->fd });
	return ++indexing->count >= MAX_OPEN_FILES;
}

static void index_open_files(struct survey *survey)
{
	uint64_t deadline_ns = monotonic_ns() + SEARCH_NS;
	struct indexing indexing = { &survey->open_files };
	struct id_list pids = { 0 };
	bool is_cut = false;
	char how[HOW_BYTES];

	machine_list_ids(&pids, "/proc");
	for (size_t i = 0; i < pids.count && !is_cut; i++)
		is_cut = (pids.items[i] != getpid() &&
			  process_holds(pids.items[i], index_file, &indexing, how)) ||
			 monotonic_ns() > deadline_ns;
	vector_free(&pids);
	survey->has_open_files = true;
	survey->has_all_open_files = !is_cut;
}

bool survey_holders(struct survey *survey, const char *name, holder_test *test, void *context,
		    struct id_list *pids)
{
	if (!survey->has_open_files)
		index_open_files(survey);

	const struct open_files *files =
		map_get(&survey->open_files, hash_text(path_basename(name)));

	for (size_t i = 0; files && i < files->count; i++) {
		const struct open_file *file = &files->items[i];
		char link[48], how[HOW_BYTES];
		const struct held_file held = { file->pid, file->tid, file->fd, link, AT_FDCWD };

		if (pids->count == MAX_HOLDERS)
			return false;
		snprintf(link, sizeof(link), "/proc/%d/fd/%d", file->tid, file->fd);
		if (!id_list_has(pids, file->pid) && (!test || test(context, &held, how)))
			vector_push(pids, file->pid);
	}
	return survey->has_all_open_files;
}

pid_t task_inner_id(pid_t tid)
{
	struct buffer status = { 0 };
	pid_t inner = 0;

	if (!file_read(&status, 16 * KIB, "/proc/%d/status", tid)) {
		char *line = strstr(status.data, "\nNSpid:");

		inner = tid;
		if (line) {
			*strchrnul(line + 1, '\n') = '\0';
			inner = (pid_t)strtol(strrchr(line, '\t') ?: "", NULL, 10);
		}
	}
	buffer_free(&status);
	return inner;
}

static uint64_t inner_key(pid_t pid, uint32_t inner)
{
	return (uint64_t)pid << 32 | inner;
}

static void read_inner_ids(struct survey *survey, pid_t pid)
{
	bool is_nested = task_inner_id(pid) != pid;
	struct id_list tids = { 0 };

	machine_list_ids(&tids, "/proc/%d/task", pid);
	vector_for_each(tid, &tids)
		map_put(&survey->inner_ids, inner_key(pid, is_nested ? task_inner_id(*tid) : *tid),
			(void *)(intptr_t)*tid);
	/* No thread has the number 0, which so marks the process as read. */
	map_put(&survey->inner_ids, inner_key(pid, 0), survey);
	vector_free(&tids);
}

pid_t survey_thread(struct survey *survey, pid_t pid, uint32_t inner)
{
	if (!inner)
		return 0;
	if (!map_get(&survey->inner_ids, inner_key(pid, 0)))
		read_inner_ids(survey, pid);
	return (pid_t)(intptr_t)map_get(&survey->inner_ids, inner_key(pid, inner));
}
