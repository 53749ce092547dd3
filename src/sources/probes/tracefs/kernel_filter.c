#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <ttop/base/errnos.h>
#include <ttop/base/fuzzy.h>
#include <ttop/base/text.h>
#include <ttop/kernel/btf.h>
#include <ttop/kernel/kallsyms.h>

#include "kernel_filter.h"
#include "src/sources/probes/define/filter_terms.h"
#include "src/sources/probes/meaning/string_fields.h"

/* Ends a list of names in a message. */
#define LISTED_BYTES_MAX 200

struct rewriting {
	struct layout *layout;
	const struct filter_term *term;
	const struct field_layout *field;
	const struct field_text *text; /* may be NULL */
	const char *sign;
	struct buffer *out;
};

static bool has_meaning(const struct rewriting *job, enum meaning_kind kind)
{
	return job->text && job->text->meaning.kind == kind;
}

static bool is_equality(const char *sign)
{
	return !strcmp(sign, "==") || !strcmp(sign, "!=");
}

/* The kernel takes ".ustring" and ".function" after a name. */
static const struct field_layout *field_of(const struct layout *layout, const char *typed)
{
	char *name = xstrndup(typed, strcspn(typed, "."));
	const struct field_layout *field = layout_find(layout, name);

	free(name);
	return field;
}

/* Fields that only a filter needs are not shown. */
static bool is_known(const struct layout *layout, const char *name)
{
	return field_of(layout, name) || filter_field_is_common(name) ||
	       starts_with(name, "ttop_") || starts_with(name, "__probe_");
}

bool layout_can_filter(const struct layout *layout, const char *filter)
{
	struct filter_terms terms = { 0 };
	bool can = true;

	filter_terms_parse(&terms, filter);
	vector_for_each(term, &terms)
		can = can && is_known(layout, term->field);
	filter_terms_free(&terms);
	return can;
}

static void list_name(struct buffer *list, const char *name)
{
	if (list->length < LISTED_BYTES_MAX)
		buffer_printf(list, "%s%s%s", list->length ? ", " : "", name,
			      list->length + 2 + strlen(name) < LISTED_BYTES_MAX ? "" : ", ...");
}

static int refuse_field(const struct layout *layout, const char *name, struct error *err)
{
	struct suggestion suggestion = { name };
	struct buffer list = { 0 };

	vector_for_each(field, layout) {
		suggestion_offer(&suggestion, field->name);
		list_name(&list, field->name);
	}
	if (suggestion.best)
		error_set(err, "Field not found: the filter tests '%s'. Did you mean %s?", name,
			  suggestion.best);
	else
		error_set(err, "Field not found: the filter tests '%s', and the event has %s.",
			  name, list.length ? list.data : "none");
	buffer_free(&list);
	return -1;
}

static bool find_kernel_constant(const char *name, uint64_t *number)
{
	struct error ignored;
	struct kernel_types *btf = kernel_types_load(&ignored);
	bool found = btf && kernel_types_find_constant(btf, name, number);

	kernel_types_free(btf);
	return found;
}

static bool names_symbols(const struct rewriting *job)
{
	return has_meaning(job, MEANING_KERNEL_POINTER) || (job->text && job->text->is_symbol);
}

static bool find_symbol(const struct rewriting *job, const char *name, uint64_t *number)
{
	const struct kallsyms *table = names_symbols(job) ? job->layout->origin.symbols : NULL;
	const struct kernel_symbol *symbol = table ? kallsyms_find(table, name, NULL) : NULL;

	*number = symbol ? symbol->address : 0;
	return *number;
}

static int refuse_name(const struct rewriting *job, const struct value_names *names,
		       const char *name, struct error *err)
{
	const struct kallsyms *table = names_symbols(job) ? job->layout->origin.symbols : NULL;
	struct suggestion suggestion = { name + (name[0] == '-') };
	struct buffer list = { 0 };

	vector_for_each(named, names) {
		suggestion_offer(&suggestion, named->name);
		list_name(&list, named->name);
	}
	for (size_t i = 0; table && i < table->count; i++)
		suggestion_offer(&suggestion, table->items[i].name);
	for (int number = 1; suggestion.typed[0] == 'E' && number <= ERRNO_MAX; number++)
		if (errno_name(number))
			suggestion_offer(&suggestion, errno_name(number));
	if (suggestion.best && (strlen(name) > 2 || !list.length))
		error_usage(err, "%s has no value '%s'. Did you mean %s%s?", job->field->name, name,
			    name[0] == '-' ? "-" : "", suggestion.best);
	else
		error_usage(err, "%s has no value '%s'. Give a number%s%s.", job->field->name, name,
			    list.length ? " or one of " : "", buffer_text(&list));
	buffer_free(&list);
	return -1;
}

static bool parse_integer(const char *text, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 0);
	return isdigit((unsigned char)text[text[0] == '-']) && !*end && !errno;
}

static bool resolve_word(const struct rewriting *job, const struct value_names *names,
			 const char *word, uint64_t *number)
{
	const struct named_value *named = value_names_find(names, word);
	const char *bare = word + (word[0] == '-');
	uint32_t address;

	if (named)
		*number = named->value;
	else if (bare[0] == 'E' && errno_parse(bare))
		*number = (uint64_t)(bare == word ? errno_parse(bare) : -errno_parse(bare));
	else if (job->field->size == sizeof(address) && inet_pton(AF_INET, word, &address) == 1)
		*number = address;
	else
		return parse_integer(word, number) || find_symbol(job, word, number) ||
		       (isupper((unsigned char)word[word[0] == '_']) && job->text &&
			job->text->printer && find_kernel_constant(word, number));
	return true;
}

/* A name, a number, or several joined by '|'. */
static int resolve(const struct rewriting *job, uint64_t *number, struct error *err)
{
	struct value_names names = { 0 };
	char *copy = xstrdup(job->term->value), *rest = copy;
	int result = 0;

	if (job->text)
		meaning_list_names(&job->text->meaning, &names);
	if (job->text && job->text->printer && !job->text->is_symbol)
		printer_list_names(job->text->printer, &names);
	if (value_names_find(&names, copy))
		rest = NULL;
	*number = rest ? 0 : value_names_find(&names, copy)->value;
	for (char *word; !result && (word = strsep(&rest, "|"));) {
		uint64_t part = 0;

		if (!resolve_word(job, &names, word, &part))
			result = refuse_name(job, &names, word, err);
		*number |= part;
	}
	value_names_free(&names);
	free(copy);
	return result;
}

static void add_test(const struct rewriting *job, const char *before, const char *sign,
		     uint64_t number, const char *after)
{
	const struct field_layout *field = job->field;

	buffer_printf(job->out, "%s%s %s ", before, field->name, sign);
	if (field->is_stored_signed)
		buffer_add_signed(job->out, (int64_t)word_extend(number, field->stored_size, true));
	else
		buffer_add_hex(job->out, word_extend(number, field->stored_size, false));
	buffer_add_text(job->out, after);
}

/*
 * Compares with a @limit that is not above 0, in a field whose numbers from @negative on stand for
 * negative ones.
 */
static void compare_as_signed(const struct rewriting *job, uint64_t limit, uint64_t negative)
{
	bool below = job->sign[0] == '<', inclusive = job->sign[1];

	if (!limit && below != inclusive) {
		add_test(job, "", below ? ">=" : "<", negative, "");
	} else if (!limit) {
		add_test(job, "(", below ? "==" : "!=", 0, below ? " || " : " && ");
		add_test(job, "", below ? ">=" : "<", negative, ")");
	} else {
		add_test(job, "(", below ? ">=" : "<", negative, below ? " && " : " || ");
		add_test(job, "", job->sign, limit, ")");
	}
}

static int rewrite_number(const struct rewriting *job, struct error *err)
{
	const struct field_layout *field = job->field;
	bool is_pointer = has_meaning(job, MEANING_KERNEL_POINTER),
	     orders = strchr("<>", job->sign[0]);
	bool is_negative = job->term->value[0] == '-' && !field->is_stored_signed;
	uint64_t number;

	if (resolve(job, &number, err))
		return -1;
	if (orders && !field->is_stored_signed &&
	    (is_negative || (!number && (is_pointer || (job->sign[0] == '<') != !!job->sign[1])))) {
		compare_as_signed(job, number,
				  is_pointer ? (uint64_t)-ERRNO_MAX :
					       (uint64_t)1 << (8 * field->size - 1));
	} else if (is_negative && is_equality(job->sign) && field->size < field->stored_size) {
		/* A syscall's int may or may not have been extended to fill its register. */
		add_test(job, "(", job->sign, number, job->sign[0] == '=' ? " || " : " && ");
		add_test(job, "", job->sign, word_extend(number, field->size, false), ")");
	} else if (parse_integer(job->term->value, &number) && !is_negative) {
		buffer_printf(job->out, "%s %s %s", field->name, job->sign, job->term->value);
	} else {
		resolve(job, &number, err);
		add_test(job, "", job->sign, number, "");
	}
	return 0;
}

static uint64_t bits_of(double number, uint32_t size)
{
	float single = (float)number;

	return record_number(size == sizeof(single) ? (char *)&single : (char *)&number, size,
			     false);
}

/* The bits of floats are in order from 0 to infinity, and again from -0 to minus infinity. */
static int rewrite_float(const struct rewriting *job, struct error *err)
{
	uint32_t size = job->field->size;
	uint64_t sign_bit = bits_of(-0.0, size), infinity = bits_of(__builtin_inf(), size), bits;
	bool below = job->sign[0] == '<', inclusive = job->sign[1], is_negative;
	char *end;
	double limit = strtod(job->term->value, &end);

	if (*end || end == job->term->value)
		return error_usage(err, "%s is compared with a number, such as 1.5",
				   job->field->name);
	is_negative = limit < 0 || (limit == 0 && below != inclusive);
	bits = (bits_of(limit, size) & ~sign_bit) | (is_negative ? sign_bit : 0);
	if (is_equality(job->sign)) {
		add_test(job, "", job->sign, bits_of(limit, size), "");
	} else if (below == is_negative) {
		add_test(job, "(", inclusive ? ">=" : ">", bits, " && ");
		add_test(job, "", "<=", infinity | (bits & sign_bit), ")");
	} else {
		add_test(job, "((", ">=", bits & sign_bit, " && ");
		add_test(job, "", inclusive ? "<=" : "<", bits, ") || (");
		add_test(job, "", ">=", ~bits & sign_bit, " && ");
		add_test(job, "", "<=", infinity | (~bits & sign_bit), "))");
	}
	return 0;
}

static int rewrite_counted(const struct rewriting *job, const struct field_layout *string,
			   struct error *err)
{
	const char *wanted = job->term->value;
	bool is_glob = job->sign[0] == '~', differs = job->sign[0] == '!';
	size_t length = strcspn(wanted, is_glob ? "*?[" : "");

	if (!string->length_offset || length > COMPARED_STRING_MAX ||
	    (is_glob ? wanted[length] && strcmp(wanted + length, "*") != 0 :
		       !is_equality(job->sign)))
		return error_usage(
			err,
			"the kernel cannot test %s in this way, since the string has no end "
			"mark. Use --filter.",
			job->field->name);
	buffer_printf(job->out, "(%s" SUFFIX_LENGTH " %s %zu", string->name,
		      differs	     ? "!=" :
		      wanted[length] ? ">=" :
				       "==",
		      length);
	for (size_t at = 0, size; at < length; at += size) {
		size = string_chunk_size(length - at);
		buffer_printf(job->out, " %s %s" SUFFIX_CHUNK "%zu_%zu %s 0x%" PRIx64,
			      differs ? "||" : "&&", string->name, at, size, differs ? "!=" : "==",
			      record_number(wanted + at, (uint32_t)size, false));
	}
	buffer_add_char(job->out, ')');
	return 0;
}

static int rewrite_string(const struct rewriting *job, const struct field_layout *string,
			  struct error *err)
{
	char quote = strchr(job->term->value, '"') ? '\'' : '"';

	if (string->length_offset || string->object_offset)
		return rewrite_counted(job, string, err);
	buffer_printf(job->out, "%s %s %c%s%c", string->name, job->sign, quote, job->term->value,
		      quote);
	return 0;
}

/* Returns 1 to leave the test as it is. */
static int rewrite(struct rewriting *job, struct error *err)
{
	const struct filter_term *term = job->term;
	uint64_t number;
	bool is_integer = !term->is_quoted && parse_integer(term->value, &number);

	if (!job->field && !is_known(job->layout, term->field))
		return refuse_field(job->layout, term->field, err);
	if (!job->field || strchr(term->field, '.') || !*term->value ||
	    starts_with(term->value, "CPUS{"))
		return 1;
	job->text = layout_find_text(job->layout, job->field);
	if (job->field->kind == VALUE_STRING)
		return rewrite_string(job, job->field, err);
	if (job->text && job->text->string.name && !is_integer)
		return rewrite_string(job, &job->text->string, err);
	/* The kernel follows a pointer to characters by itself. */
	if (job->sign[0] == '~' || !is_word_size(job->field->stored_size) ||
	    (term->is_quoted && (!job->text || job->field->is_char_pointer)))
		return 1;
	if (has_meaning(job, MEANING_FLOAT) && job->sign[0] != '&' && !strchr(term->value, 'x'))
		return rewrite_float(job, err);
	if (has_meaning(job, MEANING_BIG_ENDIAN) && is_integer && is_equality(job->sign)) {
		add_test(job, "", job->sign,
			 job->field->size == 2 ? htons((uint16_t)number) : htonl((uint32_t)number),
			 "");
		return 0;
	}
	return rewrite_number(job, err);
}

char *kernel_filter_make(struct layout *layout, const char *filter, struct error *err)
{
	struct filter_terms terms = { 0 };
	struct buffer out = { 0 };
	size_t copied = 0;
	int result = 0;

	filter_terms_parse(&terms, filter);
	for (size_t i = 0; i < terms.count && result >= 0; i++) {
		const struct filter_term *term = &terms.items[i];
		struct rewriting job = { layout, term, field_of(layout, term->field),
					 .sign = strcmp(term->sign, "=") ? term->sign : "==",
					 .out = &out };

		buffer_add(&out, filter + copied, term->start - copied);
		result = rewrite(&job, err);
		copied = result ? term->start : term->end;
	}
	buffer_add_text(&out, filter + copied);
	filter_terms_free(&terms);
	if (result >= 0)
		return buffer_take(&out);
	buffer_free(&out);
	return NULL;
}
