#include <ctype.h>
#include <errno.h>
#include <ttop/base/errnos.h>
#include <ttop/base/escape.h>
#include <ttop/base/fuzzy.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>

#include "filter_private.h"

#define MAX_NESTING 64
#define MAX_NODES 512
#define OPERATOR_CHARACTERS "=!~<>"

struct parser {
	struct filter *filter;
	const char *text, *at;
	struct error *err;
	int nesting;
};

static const struct common_field {
	const char *name;
	enum subject subject;
	enum {
		TAKES_TEXT,
		TAKES_NUMBER,
		TAKES_TRUTH
	} takes;
} common_fields[] = {
	{ "comm", SUBJECT_COMM },
	{ "pid", SUBJECT_PID, TAKES_NUMBER },
	{ "tid", SUBJECT_TID, TAKES_NUMBER },
	{ "uid", SUBJECT_UID, TAKES_NUMBER },
	{ "cpu", SUBJECT_CPU, TAKES_NUMBER },
	{ "name", SUBJECT_NAME },
	{ "call", SUBJECT_NAME },
	{ "syscall", SUBJECT_NAME },
	{ "type", SUBJECT_TYPE },
	{ "cgroup", SUBJECT_CGROUP },
	{ "container", SUBJECT_CONTAINER },
	{ "pod", SUBJECT_POD },
	{ "stack", SUBJECT_STACK },
	{ "caller", SUBJECT_CALLER },
	{ "failed", SUBJECT_FAILED, TAKES_TRUTH },
	{ "routine", SUBJECT_ROUTINE, TAKES_TRUTH },
	{ "errno", SUBJECT_FIELD },
	{ "path", SUBJECT_FIELD },
	{ "duration", SUBJECT_FIELD },
};

/* Longer operators come first, so that <= is not read as <. */
static const struct operator_name {
	const char *text;
	enum comparison comparison;
	bool negated;
} operators[] = {
	{ "==", COMPARE_EQUAL },   { "!=", COMPARE_EQUAL, true }, { "!~", COMPARE_MATCH, true },
	{ "<=", COMPARE_AT_MOST }, { ">=", COMPARE_AT_LEAST },	  { "=", COMPARE_EQUAL },
	{ "~", COMPARE_MATCH },	   { "<", COMPARE_LESS },	  { ">", COMPARE_GREATER },
};

static struct node *parse_or(struct parser *parser);

static struct node *add_node(struct parser *parser, enum node_kind kind, struct node *left,
			     struct node *right)
{
	struct node *node = xnew(struct node);

	*node = (struct node){ kind, left, right, .column = parser->at - parser->text };
	vector_push(&parser->filter->nodes, node);
	return node;
}

static struct node *mistake(struct parser *parser, const char *text)
{
	error_usage(parser->err, "%s", text);
	return NULL;
}

static char next_character(struct parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	return *parser->at;
}

static bool ends_word(char c)
{
	return !c || isspace((unsigned char)c) || c == '(' || c == ')';
}

static bool at_keyword(struct parser *parser, const char *keyword)
{
	next_character(parser);
	return !strncasecmp(parser->at, keyword, strlen(keyword)) &&
	       ends_word(parser->at[strlen(keyword)]);
}

static bool take_keyword(struct parser *parser, const char *keyword)
{
	if (!at_keyword(parser, keyword))
		return false;
	parser->at += strlen(keyword);
	return true;
}

/* The escapes are those that the screen shows, so what is seen can be typed. */
static char take_escape(struct parser *parser)
{
	const char *at = parser->at++;

	if (*at == 'x' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
		parser->at += 2;
		return (char)strtol((char[]){ at[1], at[2], 0 }, NULL, 16);
	}
	return (char)(*at == 'n' ? '\n' : *at == 'r' ? '\r' : *at == 't' ? '\t' : *at);
}

/* Quoted, or bare up to a space, a parenthesis or one of @stops. */
static bool take_text(struct parser *parser, struct node *node, const char *stops)
{
	const char *start = parser->at;
	char quote = (char)(*start == '"' || *start == '\'' ? *parser->at++ : 0);
	struct buffer text = { 0 };

	while (quote ? *parser->at && *parser->at != quote :
		       !ends_word(*parser->at) && !strchr(stops, *parser->at)) {
		char c = *parser->at++;

		buffer_add_char(&text, (char)(c == '\\' && *parser->at ? take_escape(parser) : c));
	}
	node->length = text.length;
	node->text = buffer_take(&text);
	if (quote && !*parser->at) {
		parser->at = start;
		return mistake(parser, "this quote is not closed.");
	}
	parser->at += quote != 0;
	return true;
}

static void read_number(struct node *node, uint64_t bare_unit_ns)
{
	const char *digits = node->text + (node->text[0] == '-');
	bool hex = !strncasecmp(digits, "0x", 2);
	struct error ignored;
	char *end;

	errno = 0;
	node->number = strtoull(digits, &end, hex ? 16 : 10);
	node->is_number = isdigit((unsigned char)*digits) && !*end && !errno;
	node->is_negative = digits != node->text && node->number;
	if (node->is_negative)
		node->number = -node->number;
	node->real = strtod(node->text, &end);
	node->is_real = isdigit((unsigned char)*digits) && !*end && !hex;
	node->is_duration = !parse_duration(node->text, bare_unit_ns, &node->duration_ns, &ignored);
	if (!strcasecmp(node->text, "true") || !strcasecmp(node->text, "false")) {
		node->is_number = true;
		node->number = !strcasecmp(node->text, "true");
	}
}

/* A name server's negative answers stand in the place of an errno. */
static bool is_dns_code(const char *text)
{
	static const char *const codes[] = { "NXDOMAIN", "SERVFAIL", "REFUSED", "NODATA" };

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		if (!strcasecmp(text, codes[i]))
			return true;
	return false;
}

static bool resolve_errno(struct parser *parser, struct node *node)
{
	int number = errno_parse(node->text);
	struct suggestion suggestion = { node->text };

	if (node->comparison == COMPARE_MATCH ||
	    (node->comparison == COMPARE_EQUAL && is_dns_code(node->text))) {
		for (char *letter = node->text; *letter; letter++)
			*letter = (char)toupper((unsigned char)*letter);
		return true;
	}
	if (node->comparison != COMPARE_EQUAL)
		return mistake(parser, "errnos have no order. Use =, != or ~.");
	if (number && errno_name(number)) {
		free(node->text);
		node->text = xstrdup(errno_name(number));
		node->length = strlen(node->text);
	}
	if (number)
		return true;
	for (number = 1; number <= ERRNO_MAX; number++)
		if (errno_name(number))
			suggestion_offer(&suggestion, errno_name(number));
	error_usage(parser->err, "'%s' is no errno. %s %s%s", node->text,
		    suggestion.best ? "Did you mean" : "Write it like",
		    suggestion.best ? suggestion.best : "ENOENT or 2", suggestion.best ? "?" : ".");
	return false;
}

/* Checks the value against what its field can hold. */
static bool check_value(struct parser *parser, struct node *node)
{
	const struct common_field *common = NULL;
	bool is_duration = !strcmp(node->field, "duration");

	for (size_t i = 0; i < ARRAY_SIZE(common_fields); i++)
		if (!strcmp(node->field, common_fields[i].name))
			common = &common_fields[i];
	node->subject = common ? common->subject : SUBJECT_FIELD;
	node->is_glob = node->comparison == COMPARE_MATCH && strpbrk(node->text, "*?[");
	read_number(node, is_duration ? NS_PER_MS : 1);
	if (!strcmp(node->field, "errno"))
		return resolve_errno(parser, node);
	if (is_duration && !node->is_duration)
		return mistake(parser, "this is not a time. Write it like 1ms, 20us or 2s.");
	if (common && common->takes == TAKES_TRUTH && !node->is_number)
		return mistake(parser, "this field is true or false.");
	if (common && common->takes == TAKES_NUMBER && node->comparison != COMPARE_MATCH &&
	    !node->is_number)
		return mistake(parser, "this field holds a number.");
	if (node->comparison >= COMPARE_LESS && !node->is_number && !node->is_duration &&
	    !node->is_real)
		return mistake(parser, "< and > need a number, or a time such as 1ms.");
	return true;
}

static const struct operator_name *take_operator(struct parser *parser)
{
	next_character(parser);
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (starts_with(parser->at, operators[i].text)) {
			parser->at += strlen(operators[i].text);
			return &operators[i];
		}
	}
	return NULL;
}

static struct node *parse_term(struct parser *parser)
{
	if (strchr(OPERATOR_CHARACTERS, *parser->at))
		return mistake(parser, "a field name must come first, as in errno=ENOENT.");

	struct node *node = add_node(parser, NODE_WORD, NULL, NULL);

	if (!take_text(parser, node, OPERATOR_CHARACTERS))
		return NULL;

	const struct operator_name *given = take_operator(parser);

	if (!given) {
		read_number(node, 1);
		return node;
	}
	node->kind = NODE_TERM;
	node->comparison = given->comparison;
	node->field = node->text;
	node->text = NULL;
	if (ends_word(next_character(parser)))
		return mistake(parser, "a value must follow.");

	const char *value = parser->at;

	if (!take_text(parser, node, ""))
		return NULL;
	if (!check_value(parser, node)) {
		parser->at = value;
		return NULL;
	}
	return given->negated ? add_node(parser, NODE_NOT, node, NULL) : node;
}

static struct node *parse_group(struct parser *parser)
{
	const char *opening = parser->at++;
	struct node *node = parse_or(parser);

	if (node && next_character(parser) != ')') {
		parser->at = opening;
		return mistake(parser, "this parenthesis is not closed.");
	}
	parser->at += node != NULL;
	return node;
}

static struct node *parse_operand(struct parser *parser)
{
	struct node *node;

	if (parser->nesting == MAX_NESTING || parser->filter->nodes.count >= MAX_NODES)
		return mistake(parser, "the filter has too many parts. Make it simpler.");
	if (!next_character(parser) || *parser->at == ')' || at_keyword(parser, "and") ||
	    at_keyword(parser, "or"))
		return mistake(parser, "a word or a test such as errno=ENOENT must come here.");
	if (starts_with(parser->at, "&&") || starts_with(parser->at, "||"))
		return mistake(parser, "write 'and' or 'or' here.");
	parser->nesting++;
	if (take_keyword(parser, "not")) {
		node = parse_operand(parser);
		node = node ? add_node(parser, NODE_NOT, node, NULL) : NULL;
	} else {
		node = *parser->at == '(' ? parse_group(parser) : parse_term(parser);
	}
	parser->nesting--;
	return node;
}

/* Adjacent terms are joined by "and" even without the word. */
static struct node *parse_and(struct parser *parser)
{
	struct node *left = parse_operand(parser);

	while (left && next_character(parser) && *parser->at != ')' && !at_keyword(parser, "or")) {
		take_keyword(parser, "and");

		struct node *right = parse_operand(parser);

		left = right ? add_node(parser, NODE_AND, left, right) : NULL;
	}
	return left;
}

static struct node *parse_or(struct parser *parser)
{
	struct node *left = parse_and(parser);

	while (left && take_keyword(parser, "or")) {
		struct node *right = parse_and(parser);

		left = right ? add_node(parser, NODE_OR, left, right) : NULL;
	}
	return left;
}

struct filter *filter_parse(const char *text, size_t *column, struct error *err)
{
	struct parser parser = { xnew(struct filter), text, text, err };
	struct filter *filter = parser.filter;

	if (strnlen(text, FILTER_MAX_LENGTH + 1) > FILTER_MAX_LENGTH) {
		error_usage(err, "a filter has at most %d bytes. Make it shorter.",
			    FILTER_MAX_LENGTH);
	} else {
		filter->root = parse_or(&parser);
		if (filter->root && next_character(&parser))
			filter->root = mistake(&parser, "this parenthesis was not opened.");
	}
	if (filter->root)
		return filter;
	*column = parser.at - text;
	filter_free(filter);
	return NULL;
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;
	vector_for_each(node, &filter->nodes) {
		free((*node)->field);
		free((*node)->text);
		free((*node)->memo);
		vector_free(&(*node)->types);
		free(*node);
	}
	vector_free(&filter->nodes);
	buffer_free(&filter->scratch);
	free(filter);
}

void filter_list_common_fields(struct name_list *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(common_fields); i++)
		name_list_add(names, common_fields[i].name);
}

int filter_check_fields(const struct filter *filter, const struct name_list *known, size_t *column,
			struct error *err)
{
	vector_for_each(node, &filter->nodes) {
		if ((*node)->kind != NODE_TERM)
			continue;

		const char *field = (*node)->field, *dot = strchr(field, '.');
		struct suggestion suggestion = { dot ? dot + 1 : field };
		bool found = false;

		vector_for_each(name, known) {
			found |= !strcmp(*name, suggestion.typed);
			suggestion_offer(&suggestion, *name);
		}
		if (found)
			continue;
		*column = (*node)->column;
		if (suggestion.best)
			return error_usage(err, "there is no field '%s'. Did you mean %s?", field,
					   suggestion.best);
		return error_usage(err, "there is no field '%s'. ttop(1) lists them.", field);
	}
	return 0;
}

void filter_format_term(struct buffer *out, const char *field, const char *bytes, size_t length)
{
	struct buffer escaped = { 0 };

	escape_text(&escaped, bytes, length);
	buffer_printf(out, "%s=", field);

	bool quoted = !length || strpbrk(buffer_text(&escaped), " ()\"'" OPERATOR_CHARACTERS);

	buffer_add_text(out, quoted ? "\"" : "");
	for (const char *at = buffer_text(&escaped); *at; at++) {
		if (*at == '"')
			buffer_add_char(out, '\\');
		buffer_add_char(out, *at);
	}
	buffer_add_text(out, quoted ? "\"" : "");
	buffer_free(&escaped);
}
