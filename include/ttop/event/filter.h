/* The filter language of `\`, --filter and --stop-on. One thread at a time uses a filter. */
#pragma once

#include <ttop/base/error.h>
#include <ttop/base/vector.h>
#include <ttop/event/event.h>

#define FILTER_MAX_LENGTH 8192

struct filter;

/* NULL sets @err, and @column to the byte offset of the mistake. */
struct filter *filter_parse(const char *text, size_t *column, struct error *err);
void filter_free(struct filter *filter);

/* A NULL filter matches everything. */
bool filter_matches(struct filter *filter, const struct event *event);
/* Whether its answer depends on names in callchains, which come late. */
bool filter_needs_names(const struct filter *filter);
/* Whether it needs parentheses to be joined to another by "and". */
bool filter_is_alternative(const struct filter *filter);
/* Adds the errnos that it asks for by name. */
void filter_list_errnos(const struct filter *filter, struct id_list *errnos);

/* Adds the names that every event has. */
void filter_list_common_fields(struct name_list *names);
/* Fails, as filter_parse() does, at the first field that is not in @known. */
int filter_check_fields(const struct filter *filter, const struct name_list *known, size_t *column,
			struct error *err);
/* Appends `field=value`, quoted so that it matches exactly these bytes. */
void filter_format_term(struct buffer *out, const char *field, const char *bytes, size_t length);
