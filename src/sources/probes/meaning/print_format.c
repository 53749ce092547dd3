#include <ctype.h>
#include <event-parse.h>
#include <ttop/kernel/btf.h>
#include <ttop/kernel/kallsyms.h>
#include <ttop/kernel/tracefs.h>

#include "print_format.h"

#define TEXT_MAX (256 * KIB)
#define CONVERSIONS_MAX 128
/* What may stand between the parts of one value, as in "8,0" or "1.500". */
#define JOINERS ",.:/|-x0"

/* How well a printed value stands for its field. */
enum rank {
	RANK_NONE,     /* it is computed from the field */
	RANK_WORDS,    /* it chooses among words */
	RANK_NOTATION, /* the same number, in another base or with a sign */
	RANK_NAMES,    /* names, an address or several parts */
	RANK_LABELLED, /* and under the field's own name */
};

/* A "%d" with its argument. */
struct conversion {
	const char *before; /* the text since the last one, up to @start */
	const char *start, *end;
	char letter;
	char *argument; /* NULL if a '*' leaves its width to another one */
};

/* The conversions that make one value. */
struct piece {
	const struct conversion *first;
	size_t count;
	struct expression_scope scope;
	struct buffer format, arguments;
	bool failed, is_input, has_words, has_address, has_symbol, has_string_pointer;
	enum rank rank;
	char *label;
};

struct reading {
	struct tep_event *event;
	struct event_origin *origin;
	struct kernel_types *btf, *module_btf;
	bool tried_btf;
	VECTOR(struct conversion) conversions;
	VECTOR(struct piece) pieces;
};

const struct kallsyms *event_origin_symbols(struct event_origin *origin)
{
	if (!origin->symbols && origin->tracing)
		origin->symbols = origin->own_symbols = kallsyms_load();
	return origin->symbols;
}

/* The kernel leaves an enum's names in the format unless its author has exported their values. */
static bool find_constant(void *context, const char *name, uint64_t *value)
{
	struct reading *reading = context;
	struct error ignored;

	if (!reading->tried_btf && reading->origin->tracing) {
		reading->btf = kernel_types_load(&ignored);
		if (reading->btf)
			reading->module_btf = kernel_types_load_module(
				reading->btf, reading->event->system, &ignored);
	}
	reading->tried_btf = true;
	return reading->btf &&
	       kernel_types_find_constant(reading->module_btf ?: reading->btf, name, value);
}

char *print_format_string(const char *text)
{
	const char *end = text + expression_length(text);
	struct buffer string = { 0 };
	bool quoted = false;

	for (; text < end; text++) {
		size_t length = *text == '\\' && text + 1 < end ? 2 : 1;

		if (*text == '"')
			quoted = !quoted;
		else if (quoted)
			buffer_add(&string, text, length);
		text += length - 1;
	}
	return buffer_take(&string);
}

static char *take_argument(const char **text)
{
	size_t length;

	if (**text != ',')
		return NULL;
	length = expression_length(++*text);
	*text += length;
	return xstrndup(*text - length, length);
}

static void find_conversions(struct reading *reading, const char *format, const char *arguments)
{
	const char *before = format;

	for (const char *at = format;
	     (at = strchr(at, '%')) && reading->conversions.count < CONVERSIONS_MAX;) {
		struct conversion conversion = { before, at };
		bool starred = false;

		for (at++; *at && strchr("#0123456789.-+ *hlLzZt", *at); at++)
			if (*at == '*') {
				free(take_argument(&arguments));
				starred = true;
			}
		conversion.letter = *at;
		at += *at != '\0';
		if (conversion.letter == '%')
			continue;
		while (conversion.letter == 'p' && isalnum((unsigned char)*at))
			at++;
		before = conversion.end = at;
		conversion.argument = take_argument(&arguments);
		if (starred) {
			free(conversion.argument);
			conversion.argument = NULL;
		}
		vector_push(&reading->conversions, conversion);
	}
}

/* Padding with spaces serves the kernel's columns, and is left out. */
static void add_number_conversion(struct buffer *out, const struct conversion *conversion)
{
	const char *at = conversion->start + 1;
	size_t flags = strspn(at, "#0"), digits = strspn(at + flags, "0123456789");

	buffer_add_char(out, '%');
	buffer_add(out, at,
		   MIN(flags, 2) + (memchr(at, '0', flags) && flags + digits < 5 ? digits : 0));
	at += strspn(at, "#0123456789.-+ ");
	buffer_add_text(out, *at == conversion->letter ? "" :
			     *at != 'h'		       ? "ll" :
			     at[1] == 'h'	       ? "hh" :
							 "h");
	buffer_add_char(out, conversion->letter);
}

static bool add_pointer_conversion(struct piece *piece, const struct conversion *conversion,
				   struct expression expression)
{
	const char *suffix = (const char *)memchr(conversion->start, 'p',
						  (size_t)(conversion->end - conversion->start)) +
			     1;
	int length = (int)(conversion->end - suffix);

	if (length && strchr("IiMmU", *suffix)) {
		piece->has_address = true;
		buffer_printf(&piece->format, "%%p%.*s", MIN(length, 5), suffix);
		return expression.kind == EXPRESSION_BYTES;
	}
	if (length && strchr("sfSFB", *suffix)) {
		piece->has_symbol = true;
		buffer_add_text(&piece->format, islower((unsigned char)*suffix) ? "%ps" : "%pS");
	} else {
		buffer_add_text(&piece->format, "0x%llx");
	}
	return expression.kind == EXPRESSION_NUMBER;
}

static void add_conversion(struct piece *piece, const struct conversion *conversion)
{
	struct expression expression = { EXPRESSION_UNKNOWN };
	size_t start;

	buffer_add_text(&piece->arguments, ", ");
	start = piece->arguments.length;
	if (conversion->argument)
		expression = expression_rewrite(&piece->scope, conversion->argument,
						conversion->letter == 'c', &piece->arguments);
	piece->is_input = !piece->count++ && expression.is_input;
	if (conversion->letter == 'p') {
		piece->failed |= !add_pointer_conversion(piece, conversion, expression);
	} else if (conversion->letter == 's' || conversion->letter == 'c') {
		bool is_pointer = expression.kind == EXPRESSION_NUMBER &&
				  conversion->letter == 's' && piece->arguments.data[start] == 'R';

		piece->has_string_pointer |= is_pointer;
		piece->has_words |= expression.kind == EXPRESSION_STRING;
		piece->failed |= expression.kind < EXPRESSION_STRING && !is_pointer;
		buffer_add_text(&piece->format, "%s");
	} else if (conversion->letter && strchr("diuxXo", conversion->letter)) {
		piece->failed |= expression.kind != EXPRESSION_NUMBER &&
				 expression.kind != EXPRESSION_CONSTANT;
		add_number_conversion(&piece->format, conversion);
	} else {
		piece->failed = true;
	}
}

/* The array that it prints, or else its only field; NULL if there is no such one. */
static const struct tep_format_field *subject_of(const struct expression_scope *scope)
{
	const struct tep_format_field *subject = NULL;
	bool several = false;

	vector_for_each(input, &scope->inputs) {
		if (input->shape == INPUT_BYTES && !(input->field->flags & TEP_FIELD_IS_STRING))
			return input->field;
		several |= subject && subject != input->field;
		subject = input->field;
	}
	return several ? NULL : subject;
}

static bool continues(struct reading *reading, const struct piece *piece,
		      const struct conversion *conversion)
{
	struct expression_scope scope = { reading->event, find_constant, reading };
	size_t gap = (size_t)(conversion->start - conversion->before);
	struct buffer ignored = { 0 };
	bool same;

	if (gap > 3 || strspn(conversion->before, JOINERS) < gap || !conversion->argument)
		return false;
	expression_rewrite(&scope, conversion->argument, conversion->letter == 'c', &ignored);
	same = subject_of(&scope) && subject_of(&scope) == subject_of(&piece->scope);
	buffer_free(&ignored);
	vector_free(&scope.inputs);
	vector_free(&scope.listed);
	return same;
}

static bool text_ends_with(const char *start, const char *end, const char *ending)
{
	return (size_t)(end - start) >= strlen(ending) &&
	       !memcmp(end - strlen(ending), ending, strlen(ending));
}

/* Takes the label from "name=", "name: " or "name ", and the prefix of the number's base. */
static void begin_piece(struct piece *piece, const struct conversion *conversion)
{
	const char *start = conversion->before, *end = conversion->start, *word;

	if (strchr("xX", conversion->letter) && conversion->start[1] != '#') {
		buffer_add_text(&piece->format, "0x");
		end -= text_ends_with(start, end, "0x") ? 2 : 0;
	} else if (conversion->letter == 'o' && conversion->start[1] != '#') {
		buffer_add_text(&piece->format, conversion->start[1] == '0' ? "" : "0");
		end -= text_ends_with(start, end, "0");
	}
	while (end > start && strchr(" =:", end[-1]))
		end--;
	for (word = end; word > start && (isalnum((unsigned char)word[-1]) || word[-1] == '_');)
		word--;
	piece->label = xstrndup(word, (size_t)(end - word));
	piece->first = conversion;
}

/* The end of a range, as in "ofs=0-4095", has no label of its own. */
static void label_second_part(const struct reading *reading, struct piece *piece)
{
	const struct conversion *first = piece->first;

	if (piece == reading->pieces.items || !*piece[-1].label ||
	    first->start - first->before != 1 || !strchr(JOINERS, *first->before))
		return;
	free(piece->label);
	piece->label = xasprintf("%s_2", piece[-1].label);
}

static void find_pieces(struct reading *reading)
{
	vector_for_each(conversion, &reading->conversions) {
		struct piece *piece = reading->pieces.count ?
					      &reading->pieces.items[reading->pieces.count - 1] :
					      NULL;

		if (piece && continues(reading, piece, conversion)) {
			buffer_add(&piece->format, conversion->before,
				   (size_t)(conversion->start - conversion->before));
		} else {
			vector_push(&reading->pieces,
				    (struct piece){
					    .scope = { reading->event, find_constant, reading } });
			piece = &reading->pieces.items[reading->pieces.count - 1];
			begin_piece(piece, conversion);
			label_second_part(reading, piece);
		}
		add_conversion(piece, conversion);
	}
}

/* Whether it prints a field otherwise than ttop shows that field's number. */
static bool changes_notation(const struct piece *piece, const struct tep_format_field *field,
			     bool is_hex)
{
	char letter = piece->first->letter;

	if (piece->scope.inputs.items->shape != INPUT_NUMBER || field->flags & TEP_FIELD_IS_ARRAY)
		return false;
	if (letter == 'd' || letter == 'i')
		return !(field->flags & TEP_FIELD_IS_SIGNED) && (size_t)field->size >= sizeof(int);
	return letter == 'o' || (letter != 'u' && !is_hex);
}

static enum rank rank_of(const struct piece *piece, const struct tep_format_field *field,
			 bool is_hex)
{
	bool is_array = field->flags & TEP_FIELD_IS_ARRAY;
	bool has_names = piece->scope.listed.count || piece->has_address || piece->has_symbol ||
			 piece->has_string_pointer || piece->scope.swaps_bytes ||
			 piece->count > 1 || (is_array && piece->has_words);

	if (field->flags & TEP_FIELD_IS_STRING && !piece->has_address &&
	    !strstr(piece->arguments.data, "__print_hex"))
		return RANK_NONE;
	if (has_names || piece->has_words)
		return !strcmp(piece->label, field->name) ? RANK_LABELLED :
		       has_names			  ? RANK_NAMES :
							    RANK_WORDS;
	return piece->is_input && changes_notation(piece, field, is_hex) ? RANK_NOTATION :
									   RANK_NONE;
}

/* A choice of words may tell of one bit only, so it must be all that is printed of its field. */
static bool is_best(const struct reading *reading, const struct piece *piece)
{
	vector_for_each(other, &reading->pieces)
		if (other != piece && subject_of(&other->scope) == subject_of(&piece->scope) &&
		    (piece->rank == RANK_WORDS || other->rank > piece->rank ||
		     (other->rank == piece->rank && other < piece)))
			return false;
	return piece->rank;
}

static bool is_free_label(const struct reading *reading, const struct printed_values *values,
			  const char *label)
{
	vector_for_each(value, values)
		if (!strcmp(value->name, label))
			return false;
	return isalpha((unsigned char)label[0]) && !tep_find_any_field(reading->event, label);
}

static void add_value(struct reading *reading, struct piece *piece, struct printed_values *out)
{
	struct event_origin *origin = reading->origin;
	bool is_derived = !is_best(reading, piece);
	struct printer_tables tables = { 0 };
	struct buffer strings = { 0 };
	struct printer *printer;
	char *format;

	if (piece->failed || !piece->scope.inputs.count ||
	    (is_derived && (piece->is_input || !is_free_label(reading, out, piece->label))))
		return;
	if (piece->has_symbol)
		tables.symbols = event_origin_symbols(origin);
	if (piece->has_string_pointer) {
		if (!origin->tracing || tracing_read(origin->tracing, &strings, "printk_formats")) {
			buffer_free(&strings);
			return;
		}
		tables.strings = buffer_text(&strings);
	}
	format = xasprintf("\"%s\"%s", piece->format.data, piece->arguments.data);
	printer = printer_alloc(&piece->scope, format, &tables);
	if (printer)
		vector_push(out, (struct printed_value){
					 xstrdup(is_derived ? piece->label :
							      subject_of(&piece->scope)->name),
					 is_derived, piece->has_symbol, piece->scope.swaps_bytes,
					 printer });
	buffer_free(&strings);
	free(format);
}

void print_format_read(struct printed_values *out, struct tep_event *event, const char *text,
		       struct event_origin *origin,
		       bool (*is_hex)(void *context, const char *field), void *context)
{
	struct reading reading = { event, origin };
	char *format;

	if (strlen(text) > TEXT_MAX)
		return;
	format = print_format_string(text);
	find_conversions(&reading, format, text + expression_length(text));
	find_pieces(&reading);
	vector_for_each(piece, &reading.pieces) {
		const struct tep_format_field *field = subject_of(&piece->scope);

		if (field && !piece->failed)
			piece->rank = rank_of(piece, field, is_hex(context, field->name));
	}
	vector_for_each(piece, &reading.pieces)
		add_value(&reading, piece, out);
	vector_for_each(piece, &reading.pieces) {
		vector_free(&piece->scope.inputs);
		vector_free(&piece->scope.listed);
		buffer_free(&piece->format);
		buffer_free(&piece->arguments);
		free(piece->label);
	}
	vector_for_each(conversion, &reading.conversions)
		free(conversion->argument);
	vector_free(&reading.pieces);
	vector_free(&reading.conversions);
	kernel_types_free(reading.module_btf);
	kernel_types_free(reading.btf);
	free(format);
}
