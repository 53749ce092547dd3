#include <ctype.h>
#include <event-parse.h>
#include <ttop/base/text.h>

#include "c_expression.h"
#include "record.h"

#define NESTING_MAX 64
#define INPUTS_MAX 16
#define STEPS_MAX 40000
#define HEX_BYTES_MAX 64
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

struct parser {
	struct expression_scope *scope;
	const char *at;
	bool for_character, failed;
	unsigned int nesting, steps;
	struct name_list texts;
};

static const struct term unknown;

static struct term parse_choice(struct parser *parser);
static struct term parse_unary(struct parser *parser);

static size_t quoted_length(const char *text)
{
	size_t length = 1;

	while (text[length] && text[length] != text[0])
		length += text[length] == '\\' && text[length + 1] ? 2 : 1;
	return length + (text[length] != '\0');
}

size_t expression_length(const char *text)
{
	const char *at = text;

	for (size_t depth = 0; *at && (depth || !strchr(",)]}", *at));) {
		depth += strchr("([{", *at) != NULL;
		depth -= strchr(")]}", *at) != NULL;
		at += strchr("\"'", *at) ? quoted_length(at) : 1;
	}
	return (size_t)(at - text);
}

static char next(struct parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	return (char)(parser->failed ? '\0' : *parser->at);
}

static bool take(struct parser *parser, const char *token)
{
	if (!next(parser) || !starts_with(parser->at, token))
		return false;
	parser->at += strlen(token);
	return true;
}

static void expect(struct parser *parser, const char *token)
{
	parser->failed |= !take(parser, token);
}

static const char *take_word(struct parser *parser)
{
	size_t length = next(parser) ? strspn(parser->at, WORD_LETTERS) : 0;

	parser->failed |= !length;
	vector_push(&parser->texts, xstrndup(parser->at, length));
	parser->at += length;
	return parser->texts.items[parser->texts.count - 1];
}

static void skip_arguments(struct parser *parser)
{
	do
		parser->at += expression_length(parser->at);
	while (take(parser, ","));
	expect(parser, ")");
}

static struct term use_input(struct parser *parser, struct expression_input input)
{
	struct expression_scope *scope = parser->scope;
	bool is_number = input.shape == INPUT_NUMBER || input.shape == INPUT_LENGTH;
	size_t index = 0;

	while (index < scope->inputs.count && (scope->inputs.items[index].offset != input.offset ||
					       scope->inputs.items[index].shape != input.shape))
		index++;
	if (index == INPUTS_MAX)
		return unknown;
	if (index == scope->inputs.count)
		vector_push(&scope->inputs, input);
	if (input.shape == INPUT_BITMASK)
		return term_make(&parser->texts, EXPRESSION_STRING, "__get_bitmask(in%zu)", index);

	struct term term =
		term_make(&parser->texts, is_number ? EXPRESSION_NUMBER : EXPRESSION_BYTES,
			  "REC->in%zu", index);

	term.is_input = true;
	term.is_wide = input.size == 8;
	term.is_signed = input.size < sizeof(int) || input.field->flags & TEP_FIELD_IS_SIGNED;
	return term;
}

/* After "REC->", or in a call such as __get_str(). */
static struct term parse_field(struct parser *parser, enum input_shape shape)
{
	const struct tep_format_field *field =
		tep_find_any_field(parser->scope->event, take_word(parser));
	struct expression_input input = { field, shape };

	if (!field || field->offset < 0 || field->size < 0)
		return unknown;
	input.offset = (uint32_t)field->offset;
	input.size = (uint32_t)field->size;
	if (take(parser, "[")) {
		struct term index = parse_choice(parser);

		expect(parser, "]");
		if (index.kind != EXPRESSION_CONSTANT || index.value >= field->arraylen ||
		    !is_word_size(field->elementsize) || field_storage_of(field))
			return unknown;
		input.offset += (uint32_t)index.value * field->elementsize;
		input.size = field->elementsize;
	} else if (shape == INPUT_NUMBER &&
		   (field->flags & TEP_FIELD_IS_ARRAY || !is_word_size(input.size))) {
		input.shape = INPUT_BYTES;
	}
	return use_input(parser, input);
}

/* One "{ NUMBER, NAME }". An entry whose number is unknown is left out, and not the whole table. */
static void parse_entry(struct parser *parser, struct buffer *out)
{
	struct term number, name;

	expect(parser, "{");
	if (take(parser, "}"))
		return;
	number = parse_choice(parser);
	expect(parser, ",");
	name = parse_choice(parser);
	expect(parser, "}");
	if (number.kind != EXPRESSION_CONSTANT || name.kind != EXPRESSION_STRING ||
	    name.text[0] != '"')
		return;
	vector_push(&parser->scope->listed, number.value);
	buffer_printf(out, ", { %s, %s }", number.text, name.text);
}

static struct term parse_table(struct parser *parser, bool of_flags)
{
	struct term value = parse_choice(parser), separator = { .text = "" }, result = unknown;
	struct buffer entries = { 0 };

	if (of_flags) {
		expect(parser, ",");
		separator = parse_choice(parser);
	}
	while (take(parser, ",") && next(parser) != ')')
		parse_entry(parser, &entries);
	if (term_is_number(value) && entries.length && separator.text &&
	    (!of_flags || separator.text[0] == '"'))
		result = term_make(&parser->texts, EXPRESSION_STRING, "__print_%s(%s%s%s%s)",
				   of_flags ? "flags" : "symbolic", value.text,
				   of_flags ? ", " : "", separator.text, entries.data);
	buffer_free(&entries);
	return result;
}

static struct term parse_hex(struct parser *parser, const char *function)
{
	struct name_list *texts = &parser->texts;
	struct term bytes = parse_choice(parser), length;
	struct term limit = term_constant(texts, HEX_BYTES_MAX, false, true);

	expect(parser, ",");
	length = parse_choice(parser);
	length = term_choice(texts, term_binary(texts, length, "<", limit), length, limit);
	if (bytes.kind != EXPRESSION_BYTES || !term_is_number(length))
		return unknown;
	return term_make(texts, EXPRESSION_STRING, "%s(%s, %s)", function, bytes.text, length.text);
}

/* The size of the integer type that @words spell; 0 for any other type. */
static uint32_t size_of_type(const char *words, bool *is_signed)
{
	const char *last = strrchr(words, ' ') ? strrchr(words, ' ') + 1 : words;
	unsigned long bits;

	last += strspn(last, "_");
	bits = strchr("sulb", last[0]) ? strtoul(last + strcspn(last, "123468"), NULL, 10) : 0;
	*is_signed = bits ? last[0] == 's' : !strstr(words, "unsigned");
	if (bits)
		return is_word_size(bits / 8) ? (uint32_t)bits / 8 : 0;
	if (strstr(words, "long"))
		return 8;
	if (strstr(words, "short"))
		return 2;
	if (!strcmp(last, "char"))
		return 1;
	return !strcmp(last, "int") || !strcmp(last, "unsigned") ? 4 : 0;
}

/* After "(": takes "TYPE)" if that is what follows. @size is 0 for a type that is not known. */
static bool take_type(struct parser *parser, uint32_t *size, bool *is_signed)
{
	const char *start = parser->at + strspn(parser->at, " ");
	size_t length = strspn(start, WORD_LETTERS " "), stars = strspn(start + length, "* ");
	const char *after = start + length + stars;
	char *words;

	if (!length || isdigit((unsigned char)*start) || *after != ')')
		return false;
	after += 1 + strspn(after + 1, " ");
	while (start[length - 1] == ' ')
		length--;
	words = xstrndup(start, length);
	*size = size_of_type(words, is_signed);
	free(words);
	/* Any other word in parentheses is a constant, unless an operand follows. */
	if (!*size && !stars &&
	    (!*after || !strchr(WORD_LETTERS "(~!\"", *after) || after[1] == '='))
		return false;
	if (stars) {
		*size = sizeof(void *);
		*is_signed = false;
	}
	parser->at = after;
	return true;
}

static struct term parse_swap(struct parser *parser, const char *bits)
{
	parser->scope->swaps_bytes = true;
	return term_swapped(&parser->texts, parse_choice(parser), bits[0] == '1' ? 2 : 4);
}

/* Leaves the parser before the arguments that do not matter, or the closing parenthesis. */
static struct term parse_call(struct parser *parser, const char *name)
{
	if (!strcmp(name, "__print_flags") || !strcmp(name, "__print_flags_u64"))
		return parse_table(parser, true);
	if (!strcmp(name, "__print_symbolic") || !strcmp(name, "__print_symbolic_u64"))
		return parse_table(parser, false);
	if (!strcmp(name, "__print_hex") || !strcmp(name, "__print_hex_str"))
		return parse_hex(parser, name);
	if (starts_with(name, "__get_"))
		return parse_field(parser, strstr(name, "_len") ? INPUT_LENGTH :
					   strstr(name, "mask") ? INPUT_BITMASK :
								  INPUT_BYTES);
	if (!strcmp(name, "__builtin_expect"))
		return parse_choice(parser);
	if (!strcmp(name, "__builtin_constant_p"))
		return term_constant(&parser->texts, 0, true, false);
	if (!strcmp(name, "__builtin_bswap16") || !strcmp(name, "__fswab16") ||
	    !strcmp(name, "__builtin_bswap32") || !strcmp(name, "__fswab32"))
		return parse_swap(parser, name + strlen(name) - 2);
	return unknown;
}

static struct term parse_name(struct parser *parser)
{
	struct expression_scope *scope = parser->scope;
	const char *name = take_word(parser);
	struct term result;
	uint64_t value;
	uint32_t size;
	bool is_signed;

	if (!strcmp(name, "REC") && take(parser, "->"))
		return parse_field(parser, INPUT_NUMBER);
	if (!take(parser, "(")) {
		if (!scope->find_constant || !scope->find_constant(scope->context, name, &value))
			return unknown;
		return term_constant(&parser->texts, value, true,
				     value != word_extend(value, 4, true));
	}
	if (!strcmp(name, "sizeof") && take_type(parser, &size, &is_signed))
		return size ? term_constant(&parser->texts, size, false, true) : unknown;
	result = parse_call(parser, name);
	skip_arguments(parser);
	return result;
}

static struct term parse_number(struct parser *parser)
{
	char *suffix;
	uint64_t value = strtoull(take_word(parser), &suffix, 0);
	bool is_wide = strpbrk(suffix, "lL") || value > UINT32_MAX;

	return term_constant(&parser->texts, value,
			     !strpbrk(suffix, "uU") && value <= (is_wide ? INT64_MAX : INT32_MAX),
			     is_wide);
}

/* Adjacent strings are one. The library takes no escapes, so those with any stay unknown. */
static struct term parse_strings(struct parser *parser)
{
	struct buffer text = { 0 };
	struct term result = unknown;
	char quote = next(parser);

	while (next(parser) == quote) {
		size_t length = quoted_length(parser->at);

		buffer_add(&text, parser->at + 1, MAX(length, 2) - 2);
		parser->at += length;
	}
	if (quote == '\'' && !parser->for_character && text.length == 1)
		result = term_constant(&parser->texts, (uint8_t)text.data[0], true, false);
	else if (!strpbrk(buffer_text(&text), "\\\"\n"))
		result = term_make(&parser->texts, EXPRESSION_STRING, "\"%s\"", text.data);
	buffer_free(&text);
	return result;
}

static struct term parse_parenthesis(struct parser *parser)
{
	struct term inner;
	uint32_t size;
	bool is_signed;

	if (take(parser, "REC)->"))
		return parse_field(parser, INPUT_NUMBER);
	if (take_type(parser, &size, &is_signed)) {
		inner = parse_unary(parser);
		return size ? term_cast(&parser->texts, inner, size, is_signed) : inner;
	}
	if (next(parser) == '{') {
		skip_arguments(parser);
		return unknown;
	}
	inner = parse_choice(parser);
	expect(parser, ")");
	return inner;
}

static struct term parse_unary(struct parser *parser)
{
	char first = next(parser);
	struct term result = unknown;

	if (!first || ++parser->nesting > NESTING_MAX || ++parser->steps > STEPS_MAX) {
		parser->failed = true;
		return unknown;
	}
	if (strchr("-+~!", first) && take(parser, (char[]){ first, '\0' }))
		result = term_unary(&parser->texts, first, parse_unary(parser));
	else if (take(parser, "("))
		result = parse_parenthesis(parser);
	else if (first == '"' || first == '\'')
		result = parse_strings(parser);
	else
		result = isdigit((unsigned char)first) ? parse_number(parser) : parse_name(parser);
	parser->nesting--;
	return result;
}

static struct term parse_binary(struct parser *parser, int least_rank)
{
	/* Longer signs come first, so that << is not read as <. */
	static const struct {
		const char *sign;
		int rank;
	} operators[] = { { "||", 1 }, { "&&", 2 }, { "==", 6 }, { "!=", 6 }, { "<=", 7 },
			  { ">=", 7 }, { "<<", 8 }, { ">>", 8 }, { "|", 3 },  { "^", 4 },
			  { "&", 5 },  { "<", 7 },  { ">", 7 },	 { "+", 9 },  { "-", 9 },
			  { "*", 10 }, { "/", 10 }, { "%", 10 } };
	struct term left = parse_unary(parser);

	for (size_t i = 0; i < ARRAY_SIZE(operators) && next(parser); i++) {
		if (!starts_with(parser->at, operators[i].sign))
			continue;
		if (operators[i].rank < least_rank)
			break;
		parser->at += strlen(operators[i].sign);
		left = term_binary(&parser->texts, left, operators[i].sign,
				   parse_binary(parser, operators[i].rank + 1));
		i = SIZE_MAX;
	}
	return left;
}

static struct term parse_choice(struct parser *parser)
{
	struct term condition = parse_binary(parser, 0), yes, no;

	if (!take(parser, "?"))
		return condition;
	parser->nesting++;
	yes = next(parser) == ':' ? condition : parse_choice(parser);
	expect(parser, ":");
	no = parse_choice(parser);
	parser->nesting--;
	return term_choice(&parser->texts, condition, yes, no);
}

struct expression expression_rewrite(struct expression_scope *scope, const char *text,
				     bool for_character, struct buffer *out)
{
	struct parser parser = { scope, text, for_character };
	struct term term = parse_choice(&parser);

	if (next(&parser) || parser.failed)
		term = unknown;
	if (term.kind)
		buffer_add_text(out, term.text);
	name_list_free(&parser.texts);
	return (struct expression){ term.kind, term.is_input };
}
