/* Not getopt_long(): the abbreviations that it accepts would break whenever an option is added. */
#include <sys/stat.h>
#include <ttop/base/fuzzy.h>
#include <unistd.h>

#include "cli.h"
#include "exports.h"

struct parser {
	struct invocation *invocation;
	char *const *words;
	const struct option_spec *first_own_option;
	struct error *err;
};

static const struct option_spec *find_in(const struct option_spec *options, const char *name,
					 char letter)
{
	for (; options && options->name; options++)
		if (name ? !strcmp(options->name, name) : options->letter == letter)
			return options;
	return NULL;
}

/* Whether @command has an option of its own in place of the common @option. */
static bool option_is_shadowed(const struct command *command, const struct option_spec *option)
{
	if (find_in(command->options, option->name, 0))
		return true;
	for (const char *const *kept = command->kept_options; kept && *kept; kept++)
		if (!strcmp(*kept, option->name))
			return false;
	return command->traces_nothing && strcmp(option->name, "help") &&
	       strcmp(option->name, "version");
}

const struct option_spec *option_find(const struct command *command, const char *name, char letter)
{
	const struct option_spec *own = find_in(command->options, name, letter);

	if (own)
		return own;

	const struct option_spec *common = find_in(common_options, name, letter);

	return common && !option_is_shadowed(command, common) ? common : NULL;
}

static int refuse_unknown(struct parser *parser, const char *name, char letter)
{
	const struct command *command = parser->invocation->command;
	const struct option_spec *tables[] = { command->options, common_options };
	struct suggestion suggestion = { name ? name : "" };
	char given[80];

	snprintf(given, sizeof(given), "-%c%s", name ? '-' : letter, name ? name : "");
	for (const struct command *other = commands_list(); other->name; other++)
		if (find_in(other->options, name, letter))
			return error_usage(parser->err, "%s is an option of 'ttop %s'.", given,
					   other->name);
	for (size_t i = 0; name && i < ARRAY_SIZE(tables); i++)
		for (const struct option_spec *option = tables[i]; option && option->name; option++)
			if (option_find(command, option->name, 0))
				suggestion_offer(&suggestion, option->name);
	if (suggestion.best)
		return error_usage(parser->err, "there is no option %s. Did you mean --%s?", given,
				   suggestion.best);
	return error_usage(parser->err, "there is no option %s. See 'ttop %s --help'.", given,
			   command->name);
}

/* @given is the option as it was typed, and @argument what was attached to it. */
static int apply(struct parser *parser, const struct option_spec *option, const char *given,
		 const char *argument)
{
	const struct command *command = parser->invocation->command;
	struct error *err = parser->err;
	bool optional = option->argument && option->argument[0] == '[';

	if (argument && !option->argument)
		return error_usage(err, "%s takes no value.", given);
	if (option->argument && !argument && *parser->words &&
	    !(optional && (*parser->words)[0] == '-'))
		argument = *parser->words++;
	if (option->argument && !argument && !optional)
		return error_usage(err, "%s needs a value: %s.", given, option->argument);
	if (!parser->first_own_option && !option->suits_replay &&
	    option == find_in(command->options, option->name, 0))
		parser->first_own_option = option;
	if (!option->apply(parser->invocation, argument, err))
		return 0;
	error_format(err, err->status, "%s: %s", given, err->text);
	return -1;
}

static int parse_long(struct parser *parser, const char *word)
{
	const char *equals = strchr(word, '=');
	char *given = xstrndup(word, strcspn(word, "="));
	const struct option_spec *option = option_find(parser->invocation->command, given + 2, 0);
	int result = option ? apply(parser, option, given, equals ? equals + 1 : NULL) :
			      refuse_unknown(parser, given + 2, 0);

	free(given);
	return result;
}

static int parse_letters(struct parser *parser, const char *letters)
{
	for (; *letters; letters++) {
		const struct option_spec *option =
			option_find(parser->invocation->command, NULL, *letters);
		const char given[] = { '-', *letters, '\0' };

		if (!option)
			return refuse_unknown(parser, NULL, *letters);
		if (option->argument)
			return apply(parser, option, given, letters[1] ? letters + 1 : NULL);
		if (apply(parser, option, given, NULL))
			return -1;
	}
	return 0;
}

static bool is_data_file(const char *path)
{
	struct stat status;

	return strchr(path, '.') && !stat(path, &status) && S_ISREG(status.st_mode) &&
	       !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH));
}

static int refuse_command(const char *word, struct error *err)
{
	struct suggestion suggestion = { word };

	if (!strcmp(word, "help"))
		return error_usage(err, "'help' is no ttop command. See 'ttop --help'.");
	if (is_data_file(word))
		return error_usage(err, "'%s' is no ttop command. To open a recording: ttop -r %s",
				   word, word);
	for (const struct command *command = commands_list(); command->name; command++)
		suggestion_offer(&suggestion, command->name);
	if (suggestion.best && !suggestion.distance)
		return error_usage(err, "'%s' must come first: ttop %s OPTIONS.", word, word);
	return error_usage(err, "'%s' is no ttop command. %s%s%sTo trace a program: ttop -- %s",
			   word, suggestion.best ? "Did you mean " : "",
			   suggestion.best ? suggestion.best : "", suggestion.best ? "? " : "",
			   word);
}

static bool is_option(const char *word)
{
	return word[0] == '-' && word[1];
}

/* As in perf, the verb may follow options, and so may files. Returns whether any word is left. */
static bool take_words(struct parser *parser)
{
	struct invocation *invocation = parser->invocation;

	for (const char *const *verb = invocation->command->verbs; verb && *verb; verb++)
		if (!invocation->verb && *parser->words && !strcmp(*verb, *parser->words))
			invocation->verb = *parser->words++;
	while (invocation->command->files && *parser->words && !is_option(*parser->words))
		name_list_add(&invocation->operands, *parser->words++);
	return *parser->words;
}

static void choose_command(struct parser *parser)
{
	struct invocation *invocation = parser->invocation;

	invocation->command = command_of_plain_ttop();
	invocation->is_plain = true;
	for (const struct command *command = commands_list(); command->name && *parser->words;
	     command++) {
		if (strcmp(command->name, *parser->words))
			continue;
		invocation->command = command;
		invocation->is_plain = false;
		parser->words++;
		break;
	}
	invocation->settings = xcalloc(1, invocation->command->settings_size);
}

static bool names_a_target(const struct target *target)
{
	return !target_is_system(target) || target->all || target->children || target->cpus.count ||
	       target->uids.count || target->comm_glob || target_narrows_cgroup(target);
}

static int check_replay(const struct parser *parser)
{
	const struct invocation *invocation = parser->invocation;

	if (invocation->target.command.count && option_find(invocation->command, "repeat", 0))
		return error_usage(parser->err, "-r replays a recording. To run a command several "
						"times, use --repeat.");
	if (names_a_target(&invocation->target))
		return error_usage(parser->err,
				   "-r replays a recording, which has its target. Use --filter.");
	if (parser->first_own_option)
		return error_usage(
			parser->err,
			"--%s chooses what is captured, and -r captures nothing. Use --filter.",
			parser->first_own_option->name);
	if (invocation->duration_ns)
		return error_usage(parser->err, "--for does not apply to -r. Use --max-events.");
	return 0;
}

static int settle_report(struct invocation *invocation, struct error *err)
{
	struct report_options *report = &invocation->report;

	if (report->histogram && (invocation->folded || report->view))
		return error_usage(err, "--histogram is a kind of output of its own. Leave out "
					"--view and --folded.");
	if (report->histogram) {
		report->view = REPORT_HISTOGRAM;
		return 0;
	}
	if (invocation->folded && (report->view || report->keys[0]))
		return error_usage(
			err, "--folded is a kind of output of its own. Leave out --view and --by.");
	if (report->view == REPORT_TREE && report->keys[0])
		return error_usage(err,
				   "--by makes the groups of --view top. Leave out --view tree.");
	if (invocation->export_paths[EXPORT_PPROF] && !invocation->folded && !report->keys[0])
		return 0;
	if (!report->view && (report->keys[0] || report->sum))
		report->view = invocation->folded ? REPORT_FOLDED : REPORT_TOP;
	return 0;
}

/* Nobody can ask for callchains and causes once the trouble is over, so a save has them. */
static int settle_flight_recorder(struct invocation *invocation, struct error *err)
{
	if (invocation->save_on && !invocation->last_ns)
		return error_usage(err, "--save-on saves what --last keeps. Add --last TIME.");
	if (!invocation->last_ns)
		return 0;
	if (!invocation->record_path)
		return error_usage(err, "--last needs a place for its files. Add -w FILE.");
	if (!invocation->replay_path) {
		invocation->callchains |= !invocation->no_callchains;
		invocation->engine.explains = true;
	}
	return 0;
}

static int check_and_complete(const struct parser *parser)
{
	struct invocation *invocation = parser->invocation;
	bool records_to_stdout = invocation->record_path && !strcmp(invocation->record_path, "-");

	if (settle_report(invocation, parser->err) ||
	    settle_flight_recorder(invocation, parser->err))
		return -1;
	if (invocation->json && invocation->folded)
		return error_usage(parser->err, "--json and --folded are two formats. Choose one.");
	if (invocation->quiet && (invocation->json || invocation->folded ||
				  invocation->output_path || invocation->report.view))
		return error_usage(parser->err,
				   "-q prints nothing. Leave it out, or else -o, "
				   "--json, --folded, --view, --by, --sum and --histogram.");
	if (invocation->callchains && invocation->no_callchains)
		return error_usage(parser->err, "--no-stack contradicts -g and --max-stack.");
	if (invocation->rotation.count && !invocation->record_path)
		return error_usage(parser->err, "--rotate bounds a recording. Add -w FILE.");
	if (records_to_stdout && !invocation->output_path &&
	    (invocation->json || invocation->folded || invocation->report.view))
		return error_usage(parser->err, "-w - takes standard output. Add -o FILE.");
	if ((invocation->replay_path && check_replay(parser)) ||
	    exports_settle(invocation, parser->err))
		return -1;
	invocation->batch |= invocation->json || invocation->folded || invocation->output_path ||
			     invocation->quiet || records_to_stdout || !isatty(STDOUT_FILENO);
	invocation->callchains |= invocation->is_plain || invocation->folded;
	return invocation->is_plain ? option_find(invocation->command, "failure", 0)
					      ->apply(invocation, NULL, parser->err) :
				      0;
}

int invocation_parse(struct invocation *invocation, char *const *words, struct error *err)
{
	struct parser parser = { invocation, words, .err = err };
	bool separated = false;

	choose_command(&parser);
	while (!separated && take_words(&parser) && is_option(*parser.words)) {
		const char *word = *parser.words++;

		separated = !strcmp(word, "--");
		if (!separated &&
		    (word[1] == '-' ? parse_long(&parser, word) : parse_letters(&parser, word + 1)))
			return -1;
	}
	if (*parser.words && invocation->is_plain && !separated)
		return refuse_command(*parser.words, err);
	while (*parser.words && invocation->command->files)
		name_list_add(&invocation->operands, *parser.words++);
	if (*parser.words && invocation->command->traces_nothing)
		return error_usage(err, "'ttop %s' takes no arguments.", invocation->command->name);
	while (*parser.words)
		name_list_add(&invocation->target.command, *parser.words++);
	return check_and_complete(&parser);
}

void invocation_free(struct invocation *invocation)
{
	if (invocation->command->free_settings)
		invocation->command->free_settings(invocation->settings);
	free(invocation->settings);
	target_free(&invocation->target);
	name_list_free(&invocation->inputs);
	name_list_free(&invocation->operands);
	name_list_free(&invocation->group_fields);
}
