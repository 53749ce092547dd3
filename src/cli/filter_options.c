/* The filters that options give, and their mistakes. */
#include "command.h"

/* Puts the option and the place of the mistake before a filter's error. */
static int locate_mistake(const char *option, const char *text, size_t column, struct error *err)
{
	if (!text[column])
		return error_usage(err, "%s: at the end: %s", option, err->text);
	return error_usage(err, "%s: at column %zu, '%.24s': %s", option, column + 1, text + column,
			   err->text);
}

int option_parse_filter(struct filter **filter, const char *option, const char *text,
			struct error *err)
{
	size_t column;

	if (!text || (*filter = filter_parse(text, &column, err)))
		return 0;
	return locate_mistake(option, text, column, err);
}

int option_check_filter(const struct filter *filter, const char *option, const char *text,
			const struct name_list *known, struct error *err)
{
	size_t column;

	if (!filter || !filter_check_fields(filter, known, &column, err))
		return 0;
	return locate_mistake(option, text, column, err);
}
