/* Probe sets: a version line, then one definition a line. */
#include <errno.h>
#include <ttop/base/file.h>
#include <ttop/base/text.h>
#include <ttop/sources/probe_definition.h>

#define VERSION_WORD "ttop-probe-set"
#define SET_VERSION 1
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static size_t leading_blanks(const char *text)
{
	const char *at = text;

	for (;;) {
		at += strspn(at, " \t");
		if (starts_with(at, "\xc2\xa0"))
			at += 2;
		else if (!strncmp(at, BYTE_ORDER_MARK, 3))
			at += 3;
		else
			return (size_t)(at - text);
	}
}

/* Cuts a comment, a carriage return and the end-of-file mark of DOS off the end. */
static void cut_tail(char *line)
{
	bool quoted = false;
	char *at = line;

	for (; *at && (quoted || *at != '#'); at++)
		quoted ^= *at == '"';
	while (at > line && strchr(" \t\r\x1a", at[-1]))
		at--;
	*at = '\0';
}

static int check_version(const char *text, struct error *err)
{
	char *end;
	unsigned long version = strtoul(text + leading_blanks(text), &end, 10);

	if (!version || end[leading_blanks(end)])
		return error_usage(err, "a version number must follow " VERSION_WORD);
	if (version > SET_VERSION)
		return error_usage(err,
				   "the set has version %lu, and this ttop reads up to %d. Use a "
				   "newer ttop.",
				   version, SET_VERSION);
	return 0;
}

static int add_definition(const char *line, const char *binary, struct name_list *definitions,
			  struct error *err)
{
	struct probe_definition definition;
	struct buffer text = { 0 };

	if (definitions->count >= PROBE_SET_MAX_PROBES)
		return error_usage(err, "a set has at most %d probes", PROBE_SET_MAX_PROBES);
	if (probe_definition_parse(&definition, line, binary, err))
		return -1;
	probe_definition_format(&text, &definition);
	vector_push(definitions, buffer_take(&text));
	probe_definition_free(&definition);
	return 0;
}

static int parse_line(char *line, const char *binary, struct name_list *definitions,
		      struct error *err)
{
	struct name_list items = { 0 };
	int result;

	cut_tail(line);
	line += leading_blanks(line);
	if (!*line)
		return 0;
	if (starts_with(line, VERSION_WORD))
		return check_version(line + strlen(VERSION_WORD), err);
	result = probe_list_split(line, &items, err);
	for (size_t i = 0; i < items.count && !result; i++)
		result = add_definition(items.items[i], binary, definitions, err);
	name_list_free(&items);
	return result;
}

int probe_set_parse(const char *bytes, size_t length, const char *label, const char *binary,
		    struct name_list *definitions, struct error *err)
{
	const char *line_end = memchr(bytes, '\n', length) ? "\n" : "\r";
	size_t count_before = definitions->count, number = 0;
	char *copy, *rest;
	int result = 0;

	if (length > PROBE_SET_MAX_BYTES)
		return error_usage(err, "%s is larger than a probe set may be (1 MiB)", label);
	if (memchr(bytes, '\0', length))
		return error_usage(err, "%s is not UTF-8 text. If it is UTF-16, save it as UTF-8.",
				   label);
	copy = rest = xstrndup(bytes, length);
	while (rest && !result) {
		number++;
		result = parse_line(strsep(&rest, line_end), binary, definitions, err);
	}
	free(copy);
	if (!result)
		return 0;
	while (definitions->count > count_before)
		free(definitions->items[--definitions->count]);
	return error_usage(err, "%s:%zu: %s", label, number, err->text);
}

int probe_set_read(const char *path, const char *binary, struct name_list *definitions,
		   struct error *err)
{
	size_t count_before = definitions->count;
	struct buffer text = { 0 };
	int result;

	if (file_read(&text, PROBE_SET_MAX_BYTES + 1, "%s", path))
		result = error_set(err, "cannot read %s: %s", path, strerror(errno));
	else
		result = probe_set_parse(text.data, text.length, path, binary, definitions, err);
	if (!result && definitions->count == count_before)
		result = error_usage(err, "%s holds no probes", path);
	buffer_free(&text);
	return result;
}

void probe_set_format(struct buffer *out, const struct name_list *definitions)
{
	buffer_printf(out, VERSION_WORD " %d\n", SET_VERSION);
	vector_for_each(definition, definitions)
		buffer_printf(out, "%s\n", *definition);
}
