#include "tracepoints.h"

#include <ctype.h>
#include <stdio.h>
#include <ttop/base/text.h>
#include <ttop/event/event.h>

#define TRACING_MAGIC "\027\010\104tracing"
#define MAX_FORMAT_BYTES (256 * KIB)

static struct extent take_text(struct extent *data)
{
	return extent_take(data, strnlen(data->at, data->left) + 1);
}

static struct extent take_sized(struct extent *data)
{
	return extent_take(data, extent_number(data, sizeof(uint64_t)));
}

static size_t name_length(const char *text)
{
	size_t length = 0;

	while (is_word_character(text[length]))
		length++;
	return isdigit((unsigned char)*text) ? 0 : length;
}

/* Words and stars, such as "const char *const *". An attribute is too much for the library. */
static bool is_plain_type(const char *type, size_t length)
{
	if (!name_length(type) || memmem(type, length, "__attribute__", strlen("__attribute__")))
		return false;
	for (size_t at = 0, step; at < length; at += step)
		if (!(step = name_length(type + at) ?: strspn(type + at, " *")))
			return false;
	return length;
}

/* "TYPE NAME", "TYPE NAME[16]" or "__data_loc TYPE[] NAME". It is cut up. */
static void add_field(struct buffer *out, char *declaration, unsigned int offset, unsigned int size,
		      bool is_signed)
{
	char *name = strrchr(declaration, ' '), *bracket = strchr(declaration, '[');
	bool is_dynamic =
		starts_with(declaration, "__data_loc ") || starts_with(declaration, "__rel_loc ");
	unsigned long items = 0;

	/* A length can be a sum, with spaces in it. */
	if (bracket && !is_dynamic) {
		items = strtoul(bracket + 1, NULL, 10);
		*bracket = '\0';
		name = strrchr(declaration, ' ');
	}
	if (!name || offset > UINT16_MAX || size > UINT16_MAX || items > UINT16_MAX)
		return;

	int type_length = (int)((bracket && is_dynamic ? MIN(bracket, name) : name) - declaration);

	if (!is_plain_type(declaration, type_length) || !*++name || name[name_length(name)])
		return;
	buffer_printf(out, "\tfield:%.*s%s %s", type_length, declaration,
		      bracket && is_dynamic ? "[]" : "", name);
	if (bracket && !is_dynamic)
		buffer_printf(out, items ? "[%lu]" : "[]", items);
	buffer_printf(out, ";\toffset:%u;\tsize:%u;\tsigned:%d;\n", offset, size, is_signed);
}

static unsigned int number_after(const char *line, const char *label)
{
	const char *place = strstr(line, label);
	unsigned long number = place ? strtoul(place + strlen(label), NULL, 10) : 0;

	return (unsigned int)MIN(number, UINT32_MAX);
}

static void rewrite(struct buffer *out, char *text)
{
	const char *printing = "print fmt: \"\"";
	size_t count = 0;

	buffer_add_text(out,
			"name: event\nID: 1\nformat:\n"
			"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n");
	for (char *line; (line = strsep(&text, "\n"));) {
		char *declaration = (char *)text_after(line, "\tfield:");
		char *rest = declaration ? strchr(declaration, ';') : NULL;

		if (starts_with(line, "print fmt: \""))
			printing = line;
		if (!rest || count++ >= EVENT_MAX_VALUES)
			continue;
		*rest++ = '\0';
		if (!strstr(declaration, " common_"))
			add_field(out, declaration, number_after(rest, "offset:"),
				  number_after(rest, "size:"), number_after(rest, "signed:"));
	}
	buffer_printf(out, "\n%s\n", printing);
}

static bool take_if_wanted(struct tracepoint_format *format, struct extent system,
			   struct extent text, uint64_t id)
{
	char head[256], *line;

	extent_copy_text(text, head, sizeof(head));
	line = strstr(head, "\nID: ");
	if (!line || !starts_with(head, "name: ") || number_after(line, "ID: ") != id ||
	    text.left > MAX_FORMAT_BYTES)
		return false;
	*line = '\0';
	format->system = extent_dup(system);
	format->name = xstrdup(head + strlen("name: "));
	name_make_printable(format->system);
	name_make_printable(format->name);

	char *copy = extent_dup(text);

	rewrite(&format->text, copy);
	free(copy);
	return true;
}

static bool search_system(struct tracepoint_format *format, struct extent *data,
			  struct extent system, uint64_t id)
{
	for (uint64_t left = extent_number(data, sizeof(uint32_t)); left && data->left; left--)
		if (take_if_wanted(format, system, take_sized(data), id))
			return true;
	return false;
}

bool tracepoint_format_find(struct tracepoint_format *format, const struct buffer *tracing_data,
			    uint64_t id)
{
	struct extent data = { tracing_data->data, tracing_data->length };

	*format = (struct tracepoint_format){ 0 };
	if (data.left < strlen(TRACING_MAGIC) ||
	    memcmp(data.at, TRACING_MAGIC, strlen(TRACING_MAGIC)))
		return false;
	take_text(&data);			  /* with its version */
	extent_take(&data, 2 + sizeof(uint32_t)); /* the byte order, a word's size and a page's */
	for (int header = 0; header < 2; header++) {
		take_text(&data);
		take_sized(&data);
	}
	if (search_system(format, &data, (struct extent){ "ftrace", strlen("ftrace") }, id))
		return true;
	for (uint64_t left = extent_number(&data, sizeof(uint32_t)); left && data.left; left--)
		if (search_system(format, &data, take_text(&data), id))
			return true;
	return false;
}

void tracepoint_format_free(struct tracepoint_format *format)
{
	free(format->system);
	free(format->name);
	buffer_free(&format->text);
}
