#include "runtimes.h"

#include <dirent.h>
#include <stdio.h>
#include <ttop/base/file.h>
#include <ttop/process/target_file.h>

#include "json_strings.h"

#define MAX_FILE_BYTES (16 * MIB)
#define TASKS "io.containerd.runtime.v2.task"
/* As the kubelet names the container that only holds a pod's namespaces. */
#define SANDBOX_NAME "POD"

static const char *const containerd_states[] = {
	"/run/containerd",
	"/run/docker/containerd/daemon",
	"/run/k3s/containerd",
	"/run/k0s/containerd",
	"/var/snap/microk8s/common/run/containerd",
};
static const char *const docker_roots[] = { "/var/lib/docker",
					    "/var/snap/docker/common/var-lib-docker" };
/* Of Podman and CRI-O. */
static const char *const storage_roots[] = { "/run/containers/storage",
					     "/var/lib/containers/storage" };
static const char *const storage_drivers[] = { "overlay", "vfs", "btrfs", "zfs" };

/* Annotations and labels. */
static const struct {
	const char *key;
	size_t offset;
} members[] = {
	{ "nerdctl/name", offsetof(struct container_facts, name) },
	{ "io.kubernetes.container.name", offsetof(struct container_facts, name) },
	{ "io.kubernetes.pod.name", offsetof(struct container_facts, pod) },
	{ "io.kubernetes.pod.namespace", offsetof(struct container_facts, pod_namespace) },
	{ "io.kubernetes.cri.container-name", offsetof(struct container_facts, name) },
	{ "io.kubernetes.cri.sandbox-name", offsetof(struct container_facts, pod) },
	{ "io.kubernetes.cri.sandbox-namespace", offsetof(struct container_facts, pod_namespace) },
};

struct search {
	struct container_facts *facts;
	int root;
	struct buffer text;
	char *docker_root; /* as a mount of the container tells it */
	char sandbox_id[CONTAINER_NAME_SIZE];
	bool has_bundle, is_podman;
};

static void set_text(char place[CONTAINER_NAME_SIZE], const char *text)
{
	snprintf(place, CONTAINER_NAME_SIZE, "%s", text);
}

/* It frees @path. */
static int find(int root, char *path)
{
	int found = target_file_find_below(root, path);

	free(path);
	return found;
}

/* The look for a lease that target_file_read() takes would hold up capture for each container. */
static bool read_file(struct search *search, char *path)
{
	int found = find(search->root, path);
	struct stat status;
	bool is_read = found >= 0 && !fstat(found, &status) && S_ISREG(status.st_mode) &&
		       status.st_size &&
		       !file_read(&search->text, MAX_FILE_BYTES, "/proc/self/fd/%d", found);

	file_close(&found);
	return is_read;
}

static void list_directory(const struct search *search, char *path, struct name_list *names)
{
	int found = find(search->root, path);
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", found);

	DIR *directory = found < 0 ? NULL : opendir(link);

	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			name_list_add(names, entry->d_name);
	if (directory)
		closedir(directory);
	file_close(&found);
}

/* Docker mounts DATA-ROOT/containers/ID/hostname into the container. */
static void note_docker_root(struct search *search, const char *source)
{
	char *directory = xasprintf("/containers/%s/", search->facts->id);
	const char *end = strstr(source, directory);

	if (end && !search->docker_root)
		search->docker_root = xstrndup(source, end - source);
	free(directory);
}

/* A bundle's config.json, or Docker's config.v2.json. */
static void parse_configuration(struct search *search)
{
	struct container_facts *facts = search->facts;

	for (struct json_strings json = { search->text.data }; json_strings_next(&json);) {
		const char *key = json.key.data, *value = json.value.data;

		for (size_t i = 0; i < ARRAY_SIZE(members); i++)
			if (!strcmp(key, members[i].key))
				set_text((char *)facts + members[i].offset, value);
		if (json.depth == 1 && !strcmp(key, "Name") && !*facts->name)
			set_text(facts->name, value + (*value == '/'));
		if (!strcmp(key, "io.kubernetes.cri.container-type") && !strcmp(value, "sandbox"))
			set_text(facts->name, SANDBOX_NAME);
		if (!strcmp(key, "io.kubernetes.cri-o.SandboxID"))
			set_text(search->sandbox_id, value);
		search->is_podman |=
			!strcmp(key, "io.container.manager") && !strcmp(value, "libpod");
		if (!strcmp(key, "source"))
			note_docker_root(search, value);
	}
}

static void try_bundle(struct search *search, char *directory)
{
	if (!search->has_bundle && read_file(search, xasprintf("%s/config.json", directory))) {
		search->has_bundle = true;
		parse_configuration(search);
	}
	free(directory);
}

static void find_bundle(struct search *search)
{
	const char *id = search->facts->id;

	for (size_t i = 0; i < ARRAY_SIZE(containerd_states) && !search->has_bundle; i++) {
		struct name_list namespaces = { 0 };

		list_directory(search, xasprintf("%s/" TASKS, containerd_states[i]), &namespaces);
		vector_for_each(name, &namespaces)
			try_bundle(search, xasprintf("%s/" TASKS "/%s/%s", containerd_states[i],
						     *name, id));
		name_list_free(&namespaces);
	}
	for (size_t i = 0; i < ARRAY_SIZE(storage_roots); i++)
		for (size_t j = 0; j < ARRAY_SIZE(storage_drivers); j++)
			try_bundle(search, xasprintf("%s/%s-containers/%s/userdata",
						     storage_roots[i], storage_drivers[j], id));
}

static void try_docker(struct search *search, const char *root)
{
	if (root && !*search->facts->name &&
	    read_file(search,
		      xasprintf("%s/containers/%s/config.v2.json", root, search->facts->id)))
		parse_configuration(search);
}

/* It lists each container's "id", and then its "names". */
static void try_storage_list(struct search *search, char *path)
{
	bool is_wanted = false;

	if (!read_file(search, path))
		return;
	for (struct json_strings json = { search->text.data }; json_strings_next(&json);) {
		if (!strcmp(json.key.data, "id"))
			is_wanted = !strcmp(json.value.data, search->facts->id);
		else if (is_wanted && !strcmp(json.key.data, "names") && !*search->facts->name)
			set_text(search->facts->name, json.value.data);
	}
}

static void try_storage(struct search *search, const char *root)
{
	for (size_t i = 0; i < ARRAY_SIZE(storage_drivers) && !*search->facts->name; i++) {
		try_storage_list(search, xasprintf("%s/%s-containers/containers.json", root,
						   storage_drivers[i]));
		try_storage_list(search, xasprintf("%s/%s-containers/volatile-containers.json",
						   root, storage_drivers[i]));
	}
}

/* Either kind of Podman's database holds each pod's configuration as JSON, which begins so. */
static void try_podman_pod(struct search *search, const char *root, size_t root_length)
{
	static const char *const databases[] = { "db.sql", "libpod/bolt_state.db" };
	struct container_facts *facts = search->facts;
	char *start = xasprintf("{\"id\":\"%s\",\"name\":\"", facts->pod_id);

	for (size_t i = 0; i < ARRAY_SIZE(databases) && !*facts->pod; i++) {
		if (!read_file(search, xasprintf("%.*s/%s", (int)root_length, root, databases[i])))
			continue;

		const char *found =
			memmem(search->text.data, search->text.length, start, strlen(start));

		if (found)
			snprintf(facts->pod, sizeof(facts->pod), "%.*s",
				 (int)strcspn(found + strlen(start), "\""), found + strlen(start));
	}
	free(start);
}

/* A bundle is STORAGE/DRIVER-containers/ID/userdata. */
static void find_podman_pod(struct search *search, const char *bundle)
{
	struct container_facts *facts = search->facts;
	const char *driver_end = strstr(bundle, "-containers/");
	const char *storage_end = driver_end ? memrchr(bundle, '/', driver_end - bundle) : NULL;

	if (!*facts->pod_id)
		set_text(facts->pod_id, search->sandbox_id);
	if (*facts->pod_id && storage_end)
		try_podman_pod(search, bundle, storage_end - bundle);
	for (size_t i = 0; *facts->pod_id && i < ARRAY_SIZE(storage_roots); i++)
		try_podman_pod(search, storage_roots[i], strlen(storage_roots[i]));
}

/* Under any runtime, the kubelet links POD_NAMESPACE_CONTAINER-ID.log to a container's log. */
static void try_kubelet(struct search *search)
{
	struct container_facts *facts = search->facts;
	char *ending = xasprintf("-%s.log", facts->id);
	struct name_list links = { 0 };

	list_directory(search, xstrdup("/var/log/containers"), &links);
	vector_for_each(link, &links) {
		char *end = strstr(*link, ending), *rest = *link;

		if (!end)
			continue;
		*end = '\0';
		set_text(facts->pod, strsep(&rest, "_"));
		set_text(facts->pod_namespace, strsep(&rest, "_") ?: "");
		set_text(facts->name, rest ?: "");
	}
	name_list_free(&links);
	free(ending);
}

void runtimes_name(struct container_facts *facts, int root, const struct container_monitor *monitor)
{
	struct search search = { facts, root };

	if (*monitor->bundle)
		try_bundle(&search, xstrdup(monitor->bundle));
	find_bundle(&search);
	if (!*facts->name)
		set_text(facts->name, monitor->name);
	try_docker(&search, search.docker_root);
	for (size_t i = 0; i < ARRAY_SIZE(docker_roots); i++)
		try_docker(&search, docker_roots[i]);
	for (size_t i = 0; i < ARRAY_SIZE(storage_roots); i++)
		try_storage(&search, storage_roots[i]);
	if (search.is_podman)
		find_podman_pod(&search, monitor->bundle);
	if (!*facts->name && *facts->pod_id)
		try_kubelet(&search);
	buffer_free(&search.text);
	free(search.docker_root);
}

bool runtimes_has_task(int root, const char *namespace, const char *id)
{
	bool exists = false;

	for (size_t i = 0; i < ARRAY_SIZE(containerd_states) && !exists; i++) {
		int found = find(root, xasprintf("%s/" TASKS "/%s/%s/config.json",
						 containerd_states[i], namespace, id));

		exists = found >= 0;
		file_close(&found);
	}
	return exists;
}
