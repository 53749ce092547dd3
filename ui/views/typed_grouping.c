#include "typed_grouping.h"

#include <ctype.h>
#include <ttop/base/escape.h>

#include "ui/columns.h"

#define MAX_TYPED_WIDTH 24

static const char *keep_text(struct typed_grouping *typed, char *text)
{
	vector_push(&typed->texts, text);
	return text;
}

static struct event_column column_for(struct typed_grouping *typed, const char *field)
{
	enum field_kind kind = field_kind_of(field);
	struct buffer title = { 0 };

	escape_c_string(&title, field);
	for (size_t i = 0; i < title.length; i++)
		title.data[i] = (char)toupper((unsigned char)title.data[i]);

	int width = (int)CLAMP(title.length, 6, MAX_TYPED_WIDTH);
	bool is_long = kind == KIND_CALLER || kind == KIND_STACK || kind == KIND_CGROUP ||
		       kind == KIND_VALUE;

	return (struct event_column){
		{ keep_text(typed, buffer_take(&title)), width, is_long ? 0 : MAX_TYPED_WIDTH,
		  .cut_start = kind == KIND_VALUE || kind == KIND_CGROUP },
		keep_text(typed, xstrdup(field)),
		.shows_key = true,
	};
}

struct typed_grouping typed_grouping_of(const char *const keys[MAX_GROUP_KEYS])
{
	struct typed_grouping typed = { 0 };
	struct buffer name = { 0 };
	size_t count = 0;

	for (; count < MAX_GROUP_KEYS && keys[count]; count++) {
		typed.grouping.keys[count] = column_for(&typed, keys[count]);
		buffer_printf(&name, "%s%s", count ? "," : "", keys[count]);
	}
	/* The header needs room for what follows, and the columns name the fields. */
	if (name.length > MAX_TYPED_WIDTH && count > 1) {
		buffer_clear(&name);
		buffer_printf(&name, "%zu fields", count);
	}
	typed.grouping.name = keep_text(&typed, buffer_take(&name));
	return typed;
}
