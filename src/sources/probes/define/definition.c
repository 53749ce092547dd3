#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <ttop/base/text.h>
#include <ttop/sources/probe_definition.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define WATCH_PREFIX "mem:"
#define NO_BREAK_SPACE "\xc2\xa0"

/* The first @wanted that stands outside double quotes. */
static char *find_unquoted(char *text, const char *wanted)
{
	size_t length = strlen(wanted);
	bool quoted = false;

	for (; *text; text++) {
		if (!quoted && !strncmp(text, wanted, length))
			return text;
		quoted ^= *text == '"';
	}
	return NULL;
}

/* Ends @text at its first @separator, and returns what follows that; NULL if there is none. */
static char *split(char *text, const char *separator)
{
	char *at = find_unquoted(text, separator);

	if (!at)
		return NULL;
	*at = '\0';
	return at + strlen(separator);
}

/* The same for a colon that is no part of a C++ "::". */
static char *split_at_colon(char *text)
{
	for (char *at = text; (at = find_unquoted(at, ":")); at += 2)
		if (at[1] != ':') {
			*at = '\0';
			return at + 1;
		}
	return NULL;
}

static bool cut_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	if (length <= suffix_length || strcmp(text + length - suffix_length, suffix) != 0)
		return false;
	text[length - suffix_length] = '\0';
	return true;
}

/* Leaves one space between words, and refuses whatever could end a line. */
static int tidy(struct buffer *out, const char *text, struct error *err)
{
	bool quoted = false, gap = false;

	if (strnlen(text, PROBE_DEFINITION_MAX + 1) > PROBE_DEFINITION_MAX)
		return error_usage(err, "a definition has at most %d bytes", PROBE_DEFINITION_MAX);
	for (; *text; text++) {
		bool wide_space = !strncmp(text, NO_BREAK_SPACE, 2);

		if (!quoted && (*text == ' ' || *text == '\t' || wide_space)) {
			gap = out->length > 0;
			text += wide_space;
			continue;
		}
		if ((unsigned char)*text < ' ' || *text == 0x7f)
			return error_usage(err,
					   "a definition is one line, without control characters. "
					   "Give each probe by itself.");
		if (*text == '#' && !quoted)
			return error_usage(err, "'#' would make the kernel ignore what follows it");
		if (gap)
			buffer_add_char(out, ' ');
		buffer_add_char(out, *text);
		quoted ^= *text == '"';
		gap = false;
	}
	if (quoted)
		return error_usage(err, "a double quote is not closed");
	return out->length ? 0 : error_usage(err, "the definition is empty");
}

static int take_name(char **out, const char *name, struct error *err)
{
	if (!probe_name_is_valid(name))
		return error_usage(err,
				   "'%s' cannot be a name. Use up to %d letters, digits and "
				   "underscores, and no digit first.",
				   name, PROBE_NAME_MAX);
	*out = xstrdup(name);
	return 0;
}

/* NAME, GROUP/NAME or GROUP:NAME. */
static int parse_label(struct probe_definition *out, char *label, struct error *err)
{
	char *name = split(label, "/") ?: split(label, ":");

	if (name && take_name(&out->group, label, err))
		return -1;
	return take_name(&out->name, name ?: label, err);
}

/* The length of a tracefs line's prefix; 0 if @text is no such line. */
static size_t raw_prefix_length(const char *text, const char *binary)
{
	size_t length = 1 + (strchr("rf", text[0]) ? strspn(text + 1, DIGITS) : 0);
	const char *space = strchr(text, ' ');

	if (!strchr("presft", text[0]) || !space)
		return 0;
	if (text[length] == ':')
		return isdigit((unsigned char)text[length + 1]) || text[length + 1] == ':' ||
				       memchr(text, '=', (size_t)(space - text)) ?
			       0 :
			       length;
	return text[length] == ' ' && !binary && strchr("pre", text[0]) ? length : 0;
}

static int parse_raw(struct probe_definition *out, char *text, size_t prefix_length,
		     struct error *err)
{
	char *body = split(text, " ");

	out->syntax = PROBE_SYNTAX_RAW;
	if (!body || strchr(body, '#'))
		return error_usage(err, "a tracefs line is PREFIX:NAME and a place, without '#'");
	out->prefix = xstrndup(text, prefix_length);
	out->body = xstrdup(body);
	return text[prefix_length] ? parse_label(out, text + prefix_length + 1, err) : 0;
}

static int take_word(char **out, const char *word, const char *what, struct error *err)
{
	size_t length = strlen(word);

	if (length >= 2 && word[0] == '"' && word[length - 1] == '"') {
		word++;
		length -= 2;
	}
	if (!length)
		return error_usage(err, "the %s is missing", what);
	if (memchr(word, '"', length))
		return error_usage(err, "put double quotes around the whole %s", what);
	*out = xstrndup(word, length);
	return 0;
}

static int take_number(uint64_t *out, const char *text, int base, uint64_t max, const char *what,
		       struct error *err)
{
	char *end;

	errno = 0;
	*out = strtoull(text, &end, base);
	if (!isdigit((unsigned char)*text) || *end || errno || *out > max)
		return error_usage(err, "'%s' is no %s", text, what);
	return 0;
}

bool probe_is_source_file(const char *name)
{
	static const char *const endings[] = { ".c",   ".h",  ".cc", ".cpp", ".cxx", ".hh",
					       ".hpp", ".rs", ".go", ".S",   ".C",   ".zig" };
	const char *dot = strrchr(name, '.');

	for (size_t i = 0; dot && i < ARRAY_SIZE(endings); i++)
		if (!strcmp(dot, endings[i]))
			return true;
	return false;
}

/* FUNC[.*][@FILE][:LINE|+OFFSET] or FILE:LINE. */
static int parse_place(struct probe_definition *out, char *text, struct error *err)
{
	char *line = split_at_colon(text), *offset = split(text, "+"), *file = split(text, "@");
	uint64_t number = 0;

	if (line && offset)
		return error_usage(err, "give a line or an offset, not both");
	if (line && take_number(&number, line, 10, INT32_MAX / 2, "line number", err))
		return -1;
	if (offset && take_number(&out->offset, offset, 0, INT32_MAX, "offset", err))
		return -1;
	out->has_line = line;
	out->line = (uint32_t)number;
	if (out->moment != PROBE_AT_PLACE && (line || out->offset))
		return error_usage(err, "%%return and %%time take a whole function, without a line "
					"or an offset");
	if (line && !file && probe_is_source_file(text))
		return take_word(&out->file, text, "file", err);
	if (file && take_word(&out->file, file, "file", err))
		return -1;
	if (file && line && !*text)
		return 0;
	out->with_parts = cut_suffix(text, ".*");
	return take_word(&out->function, text, "function", err);
}

static bool is_watchpoint(const char *text)
{
	const char *rest = text + strlen(WATCH_PREFIX);

	return starts_with(text, WATCH_PREFIX) && *rest != ':' &&
	       (!*rest || rest[strspn(rest, DIGITS)]);
}

/* Takes "BINARY:" off the front. What follows the colon of a function or a file is a number. */
static int parse_binary(struct probe_definition *out, char **text, struct error *err)
{
	char *rest = is_watchpoint(*text) ? NULL : split_at_colon(*text);

	if (!rest)
		return 0;
	if (strpbrk(*text, "/\"") ? *rest && !rest[strspn(rest, DIGITS)] :
				    !*rest || strchr(DIGITS "-", *rest) || strpbrk(*text, "%@+") ||
					    probe_is_source_file(*text)) {
		rest[-1] = ':';
		return 0;
	}
	if (take_word(&out->binary, *text, "binary", err))
		return -1;
	*text = rest;
	return 0;
}

static int parse_point(struct probe_definition *out, char *text, struct error *err)
{
	if (parse_binary(out, &text, err))
		return -1;
	if (is_watchpoint(text)) {
		out->syntax = PROBE_SYNTAX_WATCH;
		if (text[strspn(text, LETTERS DIGITS "_$.:[]+/->")])
			return error_usage(err, "a watchpoint is mem:ADDRESS or mem:VARIABLE, then "
						"[/LENGTH][:ACCESS]");
		return take_word(&out->body, text + strlen(WATCH_PREFIX), "address or variable",
				 err);
	}
	if (find_unquoted(text, ";"))
		return error_usage(err, "ttop does not search source text. Give a line number: "
					"-L FUNC lists them.");
	if (*text == '%' && strpbrk(text, "\",()= "))
		return error_usage(err, "a marker is %%PROVIDER:NAME, without quotes");
	if (*text == '%')
		return take_word(&out->marker, text + 1, "marker", err);
	if (cut_suffix(text, "%return"))
		out->moment = PROBE_AT_RETURN;
	else if (cut_suffix(text, "%time"))
		out->moment = PROBE_TIMED;
	if (find_unquoted(text, "%"))
		return error_usage(err, "only %%return or %%time can follow a function");
	return parse_place(out, text, err);
}

static int parse_argument(struct probe_argument *out, char *text, struct error *err)
{
	char *expression = split(text, "="), *type;

	if (expression && take_name(&out->name, text, err))
		return -1;
	expression = expression ?: text;
	type = split(expression, ":");
	if (!*expression || (type && !*type) || strpbrk(expression, " #") ||
	    (type && strpbrk(type, " #")))
		return error_usage(err, "an argument is [NAME=]VARIABLE[->FIELD...][:TYPE]");
	out->expression = xstrdup(expression);
	out->type = type ? xstrdup(type) : NULL;
	return 0;
}

static int parse_arguments(struct probe_definition *out, char *text, struct error *err)
{
	for (char *next; text; text = next) {
		next = split(text, " ");
		if (out->arguments.count == PROBE_ARGUMENTS_MAX)
			return error_usage(err, "a probe has at most %d arguments",
					   PROBE_ARGUMENTS_MAX);
		vector_push(&out->arguments, (struct probe_argument){ 0 });
		if (parse_argument(&out->arguments.items[out->arguments.count - 1], text, err))
			return -1;
	}
	return 0;
}

/* GROUP:EVENT or GROUP/EVENT. Some tracepoints start with a digit, as 9p:9p_client_req does. */
static bool parse_event(struct probe_definition *out, const char *text)
{
	static const char letters[] = LETTERS DIGITS "_-*?[]!";
	size_t group_length = strspn(text, letters);
	const char *name = text + group_length + 1;

	if (!group_length || is_watchpoint(text) ||
	    (text[group_length] != ':' && text[group_length] != '/'))
		return false;
	if (name[strspn(name, letters)] || !name[strspn(name, DIGITS "-")])
		return false;
	out->syntax = PROBE_SYNTAX_EVENT;
	out->group = xstrndup(text, group_length);
	out->name = xstrdup(name);
	return true;
}

static int parse_text(struct probe_definition *out, char *text, const char *binary,
		      struct error *err)
{
	char *filter = split(text, " if "), *rest;
	size_t prefix_length = raw_prefix_length(text, binary);

	if (filter)
		out->filter = xstrdup(filter);
	if (cut_suffix(text, " if"))
		return error_usage(err, "a filter must follow 'if'");
	if (text[0] == '-' || text[0] == '!')
		return error_usage(err, "a definition cannot delete. Use --del GROUP/NAME.");
	if (prefix_length)
		return parse_raw(out, text, prefix_length, err);
	if (parse_event(out, text))
		return 0;
	rest = text + strcspn(text, "= \"");
	if (*rest == '=') {
		*rest = '\0';
		if (parse_label(out, text, err))
			return -1;
		text = rest + 1;
	}
	if (!strncasecmp(text, "select ", strlen("select ")) && strcasestr(text, " from ")) {
		out->syntax = PROBE_SYNTAX_SQL;
		out->body = xstrdup(text);
		return 0;
	}
	rest = text + probe_place_length(text);
	if (*rest)
		*rest++ = '\0';
	if (parse_point(out, text, err) || parse_arguments(out, *rest ? rest : NULL, err))
		return -1;
	if (out->syntax == PROBE_SYNTAX_WATCH && out->arguments.count)
		return error_usage(err, "a watchpoint has no arguments");
	if (!out->binary && binary)
		return take_word(&out->binary, binary, "binary", err);
	if (!out->binary && out->marker)
		return error_usage(err, "a marker lies in a binary. Name it with -x FILE.");
	return 0;
}

int probe_definition_parse(struct probe_definition *out, const char *text, const char *binary,
			   struct error *err)
{
	struct buffer line = { 0 };
	int result = tidy(&line, text, err);

	*out = (struct probe_definition){ 0 };
	if (!result) {
		buffer_text(&line);
		result = parse_text(out, line.data, binary, err);
	}
	buffer_free(&line);
	if (result)
		probe_definition_free(out);
	return result;
}

void probe_definition_take_as_function(struct probe_definition *definition)
{
	if (definition->syntax != PROBE_SYNTAX_EVENT)
		return;
	definition->syntax = PROBE_SYNTAX_POINT;
	definition->binary = definition->group;
	definition->function = definition->name;
	definition->group = definition->name = NULL;
}

void probe_definition_free(struct probe_definition *definition)
{
	vector_for_each(argument, &definition->arguments) {
		free(argument->name);
		free(argument->expression);
		free(argument->type);
	}
	vector_free(&definition->arguments);
	free(definition->group);
	free(definition->name);
	free(definition->filter);
	free(definition->prefix);
	free(definition->body);
	free(definition->binary);
	free(definition->function);
	free(definition->file);
	free(definition->marker);
	*definition = (struct probe_definition){ 0 };
}
