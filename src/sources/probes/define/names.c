/* The kinds of probe, and what the kernel accepts as a name. */
#include <ctype.h>
#include <ttop/sources/probe_definition.h>

static const char *const kind_names[PROBE_KIND_COUNT] = {
	[PROBE_KPROBE] = "kprobe",	   [PROBE_KRETPROBE] = "kretprobe",
	[PROBE_UPROBE] = "uprobe",	   [PROBE_URETPROBE] = "uretprobe",
	[PROBE_EPROBE] = "eprobe",	   [PROBE_SYNTHETIC] = "synthetic",
	[PROBE_FPROBE] = "fprobe",	   [PROBE_TPROBE] = "tprobe",
	[PROBE_TRACEPOINT] = "tracepoint", [PROBE_WATCHPOINT] = "watchpoint",
};

const char *probe_kind_name(enum probe_kind kind)
{
	return kind_names[kind];
}

int probe_kind_parse(const char *name, enum probe_kind *kind, struct error *err)
{
	for (*kind = 0; *kind < PROBE_TRACEPOINT; (*kind)++)
		if (!strcmp(name, kind_names[*kind]))
			return 0;
	return error_usage(err,
			   "'%s' is no kind of probe. Use kprobe, kretprobe, uprobe, uretprobe, "
			   "eprobe, synthetic, fprobe or tprobe.",
			   name);
}

enum probe_kind probe_kind_of_line(const char *prefix, const char *body)
{
	size_t place_length = strcspn(body, " ");
	bool returns = prefix[0] == 'r' || memmem(body, place_length, "%return", strlen("%return"));

	switch (prefix[0]) {
	case 'e':
		return PROBE_EPROBE;
	case 's':
		return PROBE_SYNTHETIC;
	case 'f':
		return PROBE_FPROBE;
	case 't':
		return PROBE_TPROBE;
	default:
		if (memchr(body, '/', place_length))
			return returns ? PROBE_URETPROBE : PROBE_UPROBE;
		return returns ? PROBE_KRETPROBE : PROBE_KPROBE;
	}
}

static bool is_name_character(char c)
{
	return isascii(c) && (isalnum(c) || c == '_');
}

bool probe_name_is_valid(const char *name)
{
	size_t length = 0;

	while (is_name_character(name[length]))
		length++;
	return length && length <= PROBE_NAME_MAX && !name[length] && !isdigit(name[0]);
}

char *probe_name_from(const char *text, size_t limit)
{
	struct buffer name = { 0 };
	bool gap = false;

	for (; *text && name.length + gap < limit; text++) {
		if (!is_name_character(*text)) {
			gap = name.length > 0;
			continue;
		}
		if (gap || (!name.length && isdigit(*text)))
			buffer_add_char(&name, '_');
		buffer_add_char(&name, *text);
		gap = false;
	}
	if (!name.length)
		buffer_add_text(&name, "value");
	return buffer_take(&name);
}
