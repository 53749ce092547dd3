#include <ctype.h>
#include <strings.h>
#include <ttop/base/text.h>
#include <ttop/sources/probe_query.h>

static bool is_name_character(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '.';
}

size_t query_token_length(const char *text)
{
	size_t length = 0;

	if (*text == '"' || *text == '\'') {
		const char *end = strchr(text + 1, *text);

		return end ? (size_t)(end - text) + 1 : strlen(text);
	}
	while (is_name_character(text[length]))
		length++;
	return length ?: 1;
}

/* @at is always at a token, or at the end. */
static void advance(const char **at, size_t length)
{
	*at += length;
	*at += strspn(*at, " ");
}

static bool take(const char **at, const char *token)
{
	size_t length = strlen(token);

	if (strncasecmp(*at, token, length) != 0 ||
	    (is_name_character(*token) && is_name_character((*at)[length])))
		return false;
	advance(at, length);
	return true;
}

/* NULL at a keyword, or at anything else that is no name. */
static char *take_name(const char **at)
{
	static const char *const keywords[] = { "as", "from", "join", "on", "and", "where" };
	const char *start = *at, *ahead = *at;

	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		if (take(&ahead, keywords[i]))
			return NULL;
	if (!is_name_character(*start))
		return NULL;
	advance(at, query_token_length(start));
	return xstrndup(start, query_token_length(start));
}

/* "[AS] NAME", or nothing. */
static bool take_label(const char **at, char **label)
{
	bool is_announced = take(at, "as");

	*label = take_name(at);
	return *label || !is_announced;
}

static bool take_operand(const char **at, struct query_operand *out)
{
	out->text = take_name(at);
	if (!out->text)
		return false;

	const char *dot = strrchr(out->text, '.');

	out->field = dot ? dot + 1 : out->text;
	/* Newer versions of libtracefs have such words. */
	return *out->field && !starts_with(out->field, "TIMESTAMP_DELTA");
}

static bool take_column(const char **at, struct query_column *out)
{
	bool is_enclosed = take(at, "(");

	if (!take_operand(at, &out->left))
		return false;
	out->sign = (char)(take(at, "+") ? '+' : take(at, "-") ? '-' : 0);
	return (!out->sign || take_operand(at, &out->right)) && (!is_enclosed || take(at, ")")) &&
	       take_label(at, &out->label);
}

static bool take_key(const char **at, struct query_key *out)
{
	return take_operand(at, &out->operands[0]) && (take(at, "==") || take(at, "=")) &&
	       take_operand(at, &out->operands[1]);
}

static bool take_event(const char **at, const char *keyword, struct probe_query *out,
		       enum query_side side)
{
	out->events[side] = take(at, keyword) ? take_name(at) : NULL;
	return out->events[side] && take_label(at, &out->aliases[side]);
}

static bool has_prefix(const struct query_operand *operand, const char *prefix)
{
	return prefix && operand->text + strlen(prefix) + 1 == operand->field &&
	       starts_with(operand->text, prefix);
}

/* By the alias, or by the event's name with or without its group. */
static void find_side(const struct probe_query *query, struct query_operand *operand)
{
	operand->side = QUERY_SIDES;
	for (enum query_side side = QUERY_SIDES; operand->text && side-- > 0;) {
		const char *event = query->events[side], *dot = strchr(event, '.');

		if (has_prefix(operand, query->aliases[side]) || has_prefix(operand, event) ||
		    (dot && has_prefix(operand, dot + 1)))
			operand->side = side;
	}
}

static void find_sides(struct probe_query *query)
{
	vector_for_each(column, &query->columns) {
		find_side(query, &column->left);
		find_side(query, &column->right);
	}
	vector_for_each(key, &query->keys) {
		find_side(query, &key->operands[0]);
		find_side(query, &key->operands[1]);
	}
}

bool probe_query_parse(struct probe_query *out, const char *text)
{
	const char *at = text;

	*out = (struct probe_query){ 0 };
	if (!take(&at, "select"))
		return false;
	do {
		vector_push(&out->columns, (struct query_column){ 0 });
		if (!take_column(&at, &out->columns.items[out->columns.count - 1]))
			return false;
	} while (take(&at, ","));
	if (!take_event(&at, "from", out, QUERY_START) ||
	    !take_event(&at, "join", out, QUERY_END) || !take(&at, "on"))
		return false;
	do {
		vector_push(&out->keys, (struct query_key){ 0 });
		if (!take_key(&at, &out->keys.items[out->keys.count - 1]))
			return false;
	} while (take(&at, "and") || take(&at, "&&") || take(&at, ","));
	if (take(&at, "where"))
		out->condition = xstrdup(at);
	find_sides(out);
	return out->condition || !*at;
}

void probe_query_free(struct probe_query *query)
{
	vector_for_each(column, &query->columns) {
		free(column->left.text);
		free(column->right.text);
		free(column->label);
	}
	for (enum query_side side = 0; side < QUERY_SIDES; side++) {
		vector_for_each(key, &query->keys)
			free(key->operands[side].text);
		free(query->events[side]);
		free(query->aliases[side]);
	}
	vector_free(&query->columns);
	vector_free(&query->keys);
	free(query->condition);
	*query = (struct probe_query){ 0 };
}

bool query_column_is_stack(const struct query_column *column)
{
	return !column->sign && !strcasecmp(column->left.field, "STACKTRACE");
}

static void format_label(struct buffer *out, const char *label)
{
	if (label)
		buffer_printf(out, " AS %s", label);
}

void probe_query_format_plain(struct buffer *out, const struct probe_query *query)
{
	const struct query_operand *key = query->keys.items[0].operands;
	const char *separator = "";

	buffer_add_text(out, "SELECT ");
	vector_for_each(column, &query->columns) {
		if (query_column_is_stack(column))
			continue;
		if (column->sign)
			buffer_printf(out, "%s(%s %c %s)", separator, column->left.text,
				      column->sign, column->right.text);
		else
			buffer_printf(out, "%s%s", separator, column->left.text);
		format_label(out, column->label);
		separator = ", ";
	}
	for (enum query_side side = 0; side < QUERY_SIDES; side++) {
		buffer_printf(out, " %s %s", side ? "JOIN" : "FROM", query->events[side]);
		format_label(out, query->aliases[side]);
	}
	buffer_printf(out, " ON %s = %s", key[0].text, key[1].text);
	if (query->condition)
		buffer_printf(out, " WHERE %s", query->condition);
}
