/* Keeps a run from writing over a file that it reads, or writing one file twice. */
#include <sys/stat.h>
#include <ttop/base/file.h>
#include <ttop/formats/recording.h>
#include <unistd.h>

#include "exports.h"

/* A regular file; or, with a name, the place in a directory where one would be made. */
struct file_identity {
	dev_t device;
	ino_t inode;
	char *name;
};

struct file_identities {
	VECTOR_FIELDS(struct file_identity);
};

/* False for a pipe, terminal or device, which several can use at once. */
static bool identify(const char *path, int standard_fd, struct file_identity *identity)
{
	struct stat status;
	char *name = NULL;

	if (!strcmp(path, "-")) {
		if (fstat(standard_fd, &status) || !S_ISREG(status.st_mode))
			return false;
	} else if (stat(path, &status)) {
		char *directory = xasprintf("%.*s.", (int)(path_basename(path) - path), path);
		int failed = stat(directory, &status);

		free(directory);
		if (failed)
			return false;
		name = xstrdup(path_basename(path));
	} else if (!S_ISREG(status.st_mode)) {
		return false;
	}
	*identity = (struct file_identity){ status.st_dev, status.st_ino, name };
	return true;
}

static void add_input(struct file_identities *used, const char *path)
{
	struct file_identity identity;

	if (path && identify(path, STDIN_FILENO, &identity))
		vector_push(used, identity);
}

static int add_output(struct file_identities *used, const char *path, struct error *err)
{
	struct file_identity identity;
	int result = 0;

	if (!path || !identify(path, STDOUT_FILENO, &identity))
		return 0;
	vector_for_each(other, used)
		if (other->device == identity.device && other->inode == identity.inode &&
		    !strcmp(other->name ?: "", identity.name ?: ""))
			result = error_usage(
				err,
				"%s is named twice, and would be ruined. Write to another file.",
				strcmp(path, "-") ? path : "the file behind standard output");
	vector_push(used, identity);
	return result;
}

static int add_outputs(struct file_identities *used, const struct invocation *invocation,
		       struct error *err)
{
	const char *record_path = invocation->record_path;
	bool stdout_is_taken = (record_path && !strcmp(record_path, "-")) ||
			       invocation_exports_to_stdout(invocation);
	int result = add_output(used, invocation->output_path ?: stdout_is_taken ? NULL : "-",
				err) ?:
			     add_output(used, invocation->old_output_path, err) ?:
			     add_output(used, record_path, err);

	for (size_t i = 0; i < EXPORT_COUNT && !result; i++)
		result = add_output(used, invocation->export_paths[i], err);
	for (unsigned int age = 1; age < invocation->rotation.count && !result; age++) {
		char *part = rotation_part_path(record_path, age);

		result = add_output(used, part, err);
		free(part);
	}
	return result;
}

int invocation_check_files(const struct invocation *invocation, struct error *err)
{
	const struct name_list *command = &invocation->target.command;
	struct file_identities used = { 0 };

	add_input(&used, invocation->replay_path);
	add_input(&used, invocation->engine.vmlinux);
	if (command->count && strchr(command->items[0], '/'))
		add_input(&used, command->items[0]);
	vector_for_each(path, &invocation->inputs)
		add_input(&used, *path);

	int result = add_outputs(&used, invocation, err);

	vector_for_each(identity, &used)
		free(identity->name);
	vector_free(&used);
	return result;
}

int invocation_open_output(const struct invocation *invocation, struct output *output,
			   struct error *err)
{
	return invocation_check_files(invocation, err) ?:
		       output_open(output, invocation->output_path, err);
}
