#include <inttypes.h>
#include <ttop/base/fuzzy.h>
#include <ttop/debuginfo/elf_file.h>

#include "fields.h"
#include "src/sources/probes/meaning/string_fields.h"
#include "string_types.h"

/* Room for the longest run of suffixes, "__s__c56_8". */
#define STRING_NAME_MAX (FIELD_NAME_MAX - 10)

/* The types that ttop adds to the kernel's. */
static const struct own_type {
	const char *name, *fetched_as;
	enum meaning_kind kind;
} own_types[] = {
	{ "open", "u32", MEANING_OPEN_FLAGS },	  { "float", "x32", MEANING_FLOAT },
	{ "double", "x64", MEANING_FLOAT },	  { "errno", "s32", MEANING_ERRNO },
	{ "be16", "u16", MEANING_BIG_ENDIAN },	  { "ipv4", "u32", MEANING_IPV4 },
	{ "symbol", "x64", MEANING_USER_SYMBOL },
};

bool fields_have(const struct site_arguments *fields, const char *name)
{
	char *wanted = xasprintf(" %s:", name);
	bool found = fields->signature.length && strstr(fields->signature.data, wanted);

	free(wanted);
	return found;
}

static void add_field(struct site_arguments *out, const char *name, const char *fetch)
{
	const char *type = strrchr(fetch, ':');

	buffer_printf(&out->text, " %s=%s", name, fetch);
	buffer_printf(&out->signature, " %s%s", name, type ?: ":");
}

/* For the field that was added last. It takes over @meaning. */
static void add_meaning(struct site_arguments *out, const char *name, struct meaning meaning)
{
	if (!meaning.kind)
		return;
	buffer_printf(&out->signature, "/%" PRIx64, meaning_hash(&meaning));
	vector_push(&out->meanings, (struct field_meaning){ xstrdup(name), meaning });
}

/* The kernel names its own addresses, through the event's print format. */
static const struct own_type *find_own_type(const struct field_request *request)
{
	for (size_t i = 0; request->type && i < ARRAY_SIZE(own_types); i++)
		if (!strcmp(request->type, own_types[i].name) &&
		    (request->file || own_types[i].kind != MEANING_USER_SYMBOL))
			return &own_types[i];
	return NULL;
}

static struct meaning meaning_of_own(const struct own_type *own,
				     const struct field_request *request)
{
	if (own && own->kind == MEANING_ERRNO && !request->file)
		return (struct meaning){ MEANING_NEGATIVE_ERRNO };
	return (struct meaning){ own ? own->kind : MEANING_NONE, .may_be_data = true };
}

static int check_type(const char *type, struct error *err)
{
	static const char *const kernel_types[] = { "u8",     "u16",  "u32",	"u64",	   "s8",
						    "s16",    "s32",  "s64",	"x8",	   "x16",
						    "x32",    "x64",  "string", "ustring", "symbol",
						    "symstr", "char", "x",	"s",	   "u" };
	char *bare = type ? xstrndup(type, strcspn(type, "[")) : NULL;
	struct suggestion suggestion = { bare };
	int result = 0;

	if (!bare || bare[0] == '%' || (bare[0] == 'b' && strchr(bare, '@'))) {
		free(bare);
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(kernel_types); i++)
		suggestion_offer(&suggestion, kernel_types[i]);
	for (size_t i = 0; i < ARRAY_SIZE(own_types); i++)
		suggestion_offer(&suggestion, own_types[i].name);
	if (!suggestion.best)
		result =
			error_usage(err,
				    "'%s' is no type. Use u8 to u64, s8 to s64, x8 to x64, string, "
				    "symbol, float, double, errno, open, be16 or ipv4.",
				    bare);
	else if (strcmp(suggestion.best, bare) != 0)
		result = error_usage(err, "'%s' is no type. Did you mean %s?", bare,
				     suggestion.best);
	free(bare);
	return result;
}

int fields_add_fetch(struct site_arguments *out, const struct field_request *request,
		     const char *fetch, struct error *err)
{
	const struct own_type *own = find_own_type(request);
	const char *type = own ? own->fetched_as : request->type;
	char *typed;

	if (check_type(request->type, err))
		return error_usage(err, "%s: %s", request->name, err->text);
	typed = xasprintf("%s%s%s", fetch, type ? ":" : "", type ?: "");
	add_field(out, request->name, typed);
	add_meaning(out, request->name, meaning_of_own(own, request));
	free(typed);
	return 0;
}

static void add_part(struct site_arguments *out, const char *name, const char *suffix,
		     const struct operand *operand, const char *type)
{
	char *full = xasprintf("%s%s", name, suffix);
	struct buffer fetch = { 0 };

	operand_format_fetch(&fetch, operand);
	buffer_printf(&fetch, ":%s", type);
	if (!fields_have(out, full))
		add_field(out, full, fetch.data);
	buffer_free(&fetch);
	free(full);
}

static void add_chunks(struct site_arguments *out, const char *name, const struct operand *bytes,
		       const char *wanted)
{
	size_t length = strlen(wanted);

	for (size_t at = 0, size; at < length && length <= COMPARED_STRING_MAX; at += size) {
		struct operand chunk = operand_word_at(bytes, at);
		char *suffix, *type;

		size = string_chunk_size(length - at);
		suffix = xasprintf(SUFFIX_CHUNK "%zu_%zu", at, size);
		type = xasprintf("x%zu", 8 * size);
		add_part(out, name, suffix, &chunk, type);
		free(suffix);
		free(type);
	}
}

/* Mangled names tell which library's std::string a program uses, if any. */
static enum string_class class_by_symbols(struct elf_file *file)
{
	size_t count = 0;
	const struct elf_symbol *symbols = file ? elf_file_symbols(file, &count) : NULL;

	for (size_t i = 0; i < count; i++) {
		if (strstr(symbols[i].name, "St3__112basic_string"))
			return STRING_LIBCXX;
		if (strstr(symbols[i].name, "St7__cxx1112basic_string"))
			return STRING_TERMINATED;
	}
	return STRING_NONE;
}

static int add_string(struct site_arguments *out, const struct field_request *request,
		      const char *name, const struct operand *object, struct string_type string,
		      struct error *err)
{
	bool is_libcxx = string.class == STRING_LIBCXX;
	struct operand bytes =
		operand_word_at(object, is_libcxx ? 2 * sizeof(uint64_t) : string.data_offset);
	struct operand length = operand_word_at(object, string.length_offset);

	if (operand_dereference(&bytes, err))
		return -1;
	if (string.class == STRING_TERMINATED) {
		add_part(out, name, "", &bytes, "string");
		return 0;
	}
	add_part(out, name, "", &bytes, COUNTED_STRING_TYPE);
	if (is_libcxx) {
		add_part(out, name, SUFFIX_OBJECT, object, "x64[3]");
		return 0;
	}
	add_part(out, name, SUFFIX_LENGTH, &length, "u64");
	vector_for_each(term, request->filter)
		if (!strcmp(term->field, request->name)) {
			char *wanted = xstrndup(
				term->value, strcspn(term->value, term->sign[0] == '~' ? "*" : ""));

			add_chunks(out, name, &bytes, wanted);
			free(wanted);
		}
	return 0;
}

static struct meaning meaning_of_operand(const struct operand *operand,
					 const struct field_request *request)
{
	enum meaning_kind kind =
		request->file ? MEANING_NONE :
				meaning_of_kernel_member(&operand->record, operand->member);

	return kind ? (struct meaning){ kind } :
		      meaning_of_type(&operand->type, request->name, !request->file);
}

static int add_plain(struct site_arguments *out, const struct field_request *request,
		     const struct operand *operand, struct error *err)
{
	const struct own_type *own = find_own_type(request);
	struct buffer fetch = { 0 };
	int result = operand_format(&fetch, operand, own ? own->fetched_as : request->type, err);

	if (!result) {
		add_field(out, request->name, buffer_text(&fetch));
		add_meaning(out, request->name,
			    request->type ? meaning_of_own(own, request) :
					    meaning_of_operand(operand, request));
	}
	buffer_free(&fetch);
	return result;
}

/* A pointer to a string object stays a number, with the text beside it, unless a string is asked
 * for.
 */
static int add_any(struct site_arguments *out, const struct field_request *request,
		   const struct operand *operand, struct error *err)
{
	bool wants_text = request->type && strstr(request->type, "string");
	bool is_pointer = c_type_shape(&operand->type).class == C_POINTER;
	bool fits = strlen(request->name) <= STRING_NAME_MAX;
	struct operand object = *operand;
	struct string_type string;
	char *name;
	int result;

	if (!request->file || (request->type && !wants_text) ||
	    !type_leads_to_string(&operand->type))
		return add_plain(out, request, operand, err);
	if (is_pointer && operand_dereference(&object, err))
		return -1;
	string = string_type_of(&object.type);
	if (string.class == STRING_DECLARED)
		string.class = class_by_symbols(request->file);
	if (!string.class || (!fits && is_pointer && !wants_text))
		return add_plain(out, request, operand, err);
	if (!fits && string.class != STRING_TERMINATED)
		return error_usage(err, "a string's name has at most %d letters. Give it NAME=.",
				   STRING_NAME_MAX);
	if (!is_pointer || wants_text)
		return add_string(out, request, request->name, &object, string, err);
	name = xasprintf("%s" SUFFIX_TEXT, request->name);
	result = add_plain(out, request, operand, err) ?:
			 add_string(out, request, name, &object, string, err);
	free(name);
	return result;
}

int fields_add_operand(struct site_arguments *out, const struct field_request *request,
		       const struct operand *operand, struct error *err)
{
	if (check_type(request->type, err) || add_any(out, request, operand, err))
		return error_usage(err, "%s: %s", request->name, err->text);
	return 0;
}

void site_arguments_free(struct site_arguments *arguments)
{
	buffer_free(&arguments->text);
	buffer_free(&arguments->signature);
	field_meanings_free(&arguments->meanings);
}
