#include "cli.h"

#include <locale.h>
#include <signal.h>
#include <ttop/base/crash.h>
#include <ttop/base/escape.h>
#include <ttop/base/units.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

static char *join_words(int argc, char **argv)
{
	struct buffer line = { 0 };

	buffer_add_text(&line, "ttop");
	for (int i = 1; i < argc; i++) {
		buffer_add_char(&line, ' ');
		escape_argument(&line, argv[i], strlen(argv[i]));
	}
	return buffer_take(&line);
}

static void prepare_signals(void)
{
	sigset_t become_errors;

	/* Blocked rather than ignored, since the command would inherit an ignored signal. */
	sigemptyset(&become_errors);
	sigaddset(&become_errors, SIGPIPE);
	sigaddset(&become_errors, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &become_errors, NULL);
	signal(SIGCHLD, SIG_DFL);
	crash_install();
}

/* SSH often brings along the name of a locale that this machine lacks. */
static void choose_character_set(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };
	const char *name = NULL;

	if (setlocale(LC_CTYPE, ""))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(variables) && !(name && *name); i++)
		name = getenv(variables[i]);
	if (name && (strcasestr(name, "UTF-8") || strcasestr(name, "UTF8")))
		setlocale(LC_CTYPE, "C.UTF-8");
}

static int run(struct invocation *invocation, struct error *err)
{
	if (invocation->wants_help)
		help_print(stdout, invocation);
	else if (invocation->wants_version)
		puts(PACKAGE_STRING);
	else if (invocation->completion_shell)
		return completion_print(stdout, invocation->completion_shell, err);
	else
		return invocation->command->run(invocation, err);
	return 0;
}

int cli_main(int argc, char **argv)
{
	char *command_line = join_words(argc, argv);
	struct invocation invocation = { .engine.command_line = command_line };
	struct error err = { .status = EXIT_FAILURE };

	monotonic_offset_ns = machine_monotonic_offset_ns();
	prepare_signals();
	choose_character_set();

	int status = invocation_parse(&invocation, argv + (argc > 0), &err);

	if (!status)
		status = run(&invocation, &err);
	if (status < 0) {
		print_notice(err.text);
		status = err.status;
	}
	invocation_free(&invocation);
	free(command_line);
	return status;
}
