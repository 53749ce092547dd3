#include "hit_filter.h"

#include <strings.h>
#include <ttop/base/text.h>

#include "src/sources/probes/define/filter_terms.h"

/* What stands between two tests. */
static bool add_connectives(struct buffer *out, const char *at, const char *end)
{
	for (; at < end; at++) {
		if (starts_with(at, "&&") || starts_with(at, "||"))
			buffer_add_text(out, *at++ == '&' ? " and " : " or ");
		else if (*at == '!')
			buffer_add_text(out, " not ");
		else if (strchr("() ", *at))
			buffer_add_char(out, *at);
		else
			return false;
	}
	return true;
}

static bool add_test(struct buffer *out, const struct filter_term *term,
		     const struct layout *layout)
{
	if (layout_find(layout, term->field))
		buffer_printf(out, "args.%s", term->field);
	else if (!strcmp(term->field, "common_pid"))
		buffer_add_text(out, "tid");
	else if (!strcasecmp(term->field, "comm") || !strcasecmp(term->field, "cpu"))
		buffer_add_text(out, strlen(term->field) == strlen("cpu") ? "cpu" : "comm");
	else
		return false;
	buffer_printf(out, term->is_quoted ? "%s\"%s\"" : "%s%s", term->sign, term->value);
	return term->sign[0] != '&' && !strpbrk(term->value, "\"\\");
}

struct filter *hit_filter_make(const char *text, const struct layout *layout)
{
	struct filter_terms terms = { 0 };
	struct buffer own = { 0 };
	struct filter *filter = NULL;
	struct error ignored;
	size_t done = 0, column;
	bool is_known = true;

	filter_terms_parse(&terms, text);
	vector_for_each(term, &terms) {
		is_known = is_known && add_connectives(&own, text + done, text + term->start) &&
			   add_test(&own, term, layout);
		done = term->end;
	}
	if (is_known && add_connectives(&own, text + done, text + strlen(text)))
		filter = filter_parse(buffer_text(&own), &column, &ignored);
	filter_terms_free(&terms);
	buffer_free(&own);
	return filter;
}
