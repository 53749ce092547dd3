/* Comma lists: several places or events that share their arguments and their filter. */
#include <ctype.h>
#include <ttop/base/text.h>
#include <ttop/sources/probe_definition.h>

/* The length of @text up to one of @stops that is outside quotes and a C++ name's brackets. */
static size_t span_until(const char *text, const char *stops)
{
	bool quoted = false;
	size_t depth = 0, length = 0;

	for (; text[length] && (quoted || depth || !strchr(stops, text[length])); length++) {
		quoted ^= text[length] == '"';
		if (!quoted && strchr(*stops == ',' ? "(<[" : "(", text[length]))
			depth++;
		else if (!quoted && depth && strchr(*stops == ',' ? ")>]" : ")", text[length]))
			depth--;
	}
	return length;
}

size_t probe_place_length(const char *text)
{
	return span_until(text, " \t");
}

/* The length of "GROUP:" or "BINARY:" at the start of an item; else 0. */
static size_t prefix_length(const char *item)
{
	for (size_t at = 0; item[at += span_until(item + at, ":")]; at += 2)
		if (item[at + 1] != ':')
			return at + 1;
	return 0;
}

/* A comma can also be part of a path, or the name of an operator. */
static size_t item_length(const char *list)
{
	size_t length = span_until(list, ","), prefix = prefix_length(list);

	if (length < prefix && memchr(list, '/', prefix) && !strchr("/.\"", list[length + 1]))
		length = prefix + span_until(list + prefix, ",");
	if (list[length] && length >= 8 && starts_with(list + length - 8, "operator"))
		length += 1 + span_until(list + length + 1, ",");
	return length;
}

static const char *moment_of(const char *item)
{
	const char *percent = strrchr(item, '%');

	return percent && (!strcmp(percent, "%return") || !strcmp(percent, "%time")) ? percent : "";
}

/* An item takes the group or the binary of the one before it, and a line its file or function. */
static void inherit_prefixes(struct name_list *items)
{
	for (size_t i = 1; i < items->count; i++) {
		char *before = items->items[i - 1], *item = items->items[i];
		size_t length = before[0] == '%' ? 0 : prefix_length(before);
		size_t own = item[0] == '%' ? 0 : prefix_length(item);
		bool is_line = !item[strspn(item, "0123456789")];

		if (is_line && strrchr(before, ':'))
			length = (size_t)(strrchr(before, ':') + 1 - before);
		else if (isdigit((unsigned char)before[length]) ||
			 starts_with(before + length, "0x"))
			continue;
		if (own && !isdigit((unsigned char)item[own]) && !starts_with(item, "mem:"))
			continue;
		if (own && length == 4 && starts_with(before, "mem:"))
			continue;
		items->items[i] = xasprintf("%.*s%s", (int)length, before, item);
		free(item);
	}
}

/* The last item's %return or %time is for all, unless it only adds the return to an entry. */
static const char *shared_moment(const struct name_list *items, const char *item)
{
	const char *last = items->items[items->count - 1], *moment = moment_of(last);

	if (strchr(item, '%') ||
	    (strlen(item) == (size_t)(moment - last) && !strncmp(item, last, strlen(item))))
		return "";
	return moment;
}

int probe_list_split(const char *text, struct name_list *out, struct error *err)
{
	struct name_list items = { 0 };
	size_t length;
	char *list;
	int result = 0;

	if (strnlen(text, PROBE_DEFINITION_MAX + 1) > PROBE_DEFINITION_MAX)
		return error_usage(err, "a definition has at most %d bytes", PROBE_DEFINITION_MAX);
	text += strspn(text, " \t");
	length = probe_place_length(text);
	list = xstrndup(text, length);
	for (const char *at = list;; at++) {
		vector_push(&items, xstrndup(at, item_length(at)));
		at += item_length(at);
		if (!*at)
			break;
	}
	vector_for_each(item, &items)
		if (items.count > 1 && !**item)
			result = error_usage(err, "a list is FIRST,SECOND, without spaces");
	if (!result)
		inherit_prefixes(&items);
	for (size_t i = 0; i < items.count && !result; i++)
		vector_push(out, xasprintf("%s%s%s", items.items[i],
					   shared_moment(&items, items.items[i]), text + length));
	name_list_free(&items);
	free(list);
	return result;
}
