/* Changes as text. */
#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>

#include "run.h"

#define SHOWN_TARGET 72

const char *change_kind_name(enum change_kind kind)
{
	static const char *const names[] = {
		[CHANGE_NEW] = "new",	  [CHANGE_GONE] = "gone",     [CHANGE_MORE] = "more",
		[CHANGE_FEWER] = "fewer", [CHANGE_SLOWER] = "slower",
	};

	return names[kind];
}

void change_list_details(const struct change *change, struct name_list *lines)
{
	struct buffer code = { 0 };

	vector_for_each(line, &change->evidence)
		name_list_add(lines, *line);
	finding_format_code(&code, change->event);
	if (code.length)
		vector_push(lines, xasprintf("at %s", buffer_text(&code)));
	buffer_free(&code);
}

void change_list_remarks(const struct change_list *list, size_t shown, struct name_list *lines)
{
	if (list->count > shown)
		vector_push(lines,
			    xasprintf("%zu more rank%s lower: raise --max-changes.",
				      list->count - shown, list->count - shown == 1 ? "s" : ""));
	if (list->minor)
		vector_push(lines, xasprintf("%zu detail%s of timing, caches or locales %s left "
					     "out: --all shows %s.",
					     list->minor, plural(list->minor),
					     list->minor == 1 ? "is" : "are",
					     list->minor == 1 ? "it" : "them"));
	vector_for_each(line, &list->remarks)
		name_list_add(lines, *line);
}

void diff_describe_run(struct buffer *out, const struct diff *diff, enum side side)
{
	const struct run *run = &diff->runs[side];
	const char *target = run->about.info.target;
	size_t shown = strnlen(target, SHOWN_TARGET);

	/* The cut must not split a character. */
	while (shown && (target[shown] & 0xc0) == 0x80)
		shown--;
	buffer_add_text(out, side == SIDE_GOOD ? "good  " : "bad   ");
	escape_c_string(out, run->about.name);
	buffer_printf(out, ": %" PRIu64 " event%s in ", run->totals.delivered,
		      plural(run->totals.delivered));
	format_duration(out, run_span_ns(run));
	buffer_printf(out, " on %s: %.*s%s", run->about.info.host, (int)shown, target,
		      target[shown] ? "..." : "");
}

void diff_format(struct buffer *out, const struct diff *diff, size_t limit)
{
	const struct change_list *list = &diff->changes;
	struct name_list lines = { 0 };

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		diff_describe_run(out, diff, side);
		buffer_add_char(out, '\n');
	}
	if (!list->count)
		buffer_add_text(out, "\nNo differences.\n");
	for (size_t i = 0; i < MIN(list->count, limit); i++) {
		const struct change *change = &list->items[i];

		buffer_printf(out, "\n%zu. %s: %s\n", i + 1, change_kind_name(change->kind),
			      change->text);
		change_list_details(change, &lines);
		vector_for_each(line, &lines)
			buffer_printf(out, "   %s\n", *line);
		name_list_free(&lines);
	}
	change_list_remarks(list, limit, &lines);
	buffer_add_text(out, lines.count && list->count ? "\n" : "");
	vector_for_each(line, &lines)
		buffer_printf(out, "%s\n", *line);
	name_list_free(&lines);
}
