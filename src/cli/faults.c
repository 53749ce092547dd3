#include <ttop/sources/faults.h>

#include "command.h"

static struct faults_config *config_of(struct invocation *invocation)
{
	return invocation->settings;
}

static int only_major(struct invocation *invocation, const char *argument, struct error *err)
{
	config_of(invocation)->major_only = true;
	return 0;
}

static int only_minor(struct invocation *invocation, const char *argument, struct error *err)
{
	config_of(invocation)->minor_only = true;
	return 0;
}

static int exclude_user(struct invocation *invocation, const char *argument, struct error *err)
{
	config_of(invocation)->exclude_user = true;
	return 0;
}

static int exclude_kernel(struct invocation *invocation, const char *argument, struct error *err)
{
	config_of(invocation)->exclude_kernel = true;
	return 0;
}

static int explain(struct invocation *invocation, const char *argument, struct error *err)
{
	invocation->engine.explains = true;
	return 0;
}

static const struct option_spec options[] = {
	{ "major", 0, NULL, "only faults that waited for a disk", only_major },
	{ "minor", 0, NULL, "only faults that were served from memory", only_minor },
	{ "exclude-user", 0, NULL, "leave out faults taken in user mode", exclude_user },
	{ "exclude-kernel", 0, NULL, "leave out faults taken in the kernel", exclude_kernel },
	{ "explain", 0, NULL, "print a crash's message, arguments and locals", explain, true },
	{ NULL },
};

static int run(struct invocation *invocation, struct error *err)
{
	struct faults_config *config = config_of(invocation);

	if (config->exclude_user && config->exclude_kernel)
		return error_usage(err, "--exclude-user and --exclude-kernel together leave no "
					"faults. Give one of them.");
	if (config->major_only && config->minor_only)
		config->major_only = config->minor_only = false;
	config->only_printed = invocation->batch && !invocation->record_path;
	config->without_variables =
		config->only_printed && !invocation->json && !invocation->engine.explains;
	return session_run(invocation, &(struct session_plan){ .config = config }, err);
}

const struct command faults_command = {
	.summary = "page faults and crashes, with address, registers and callchain",
	.options = options,
	.settings_size = sizeof(struct faults_config),
	.run = run,
};
