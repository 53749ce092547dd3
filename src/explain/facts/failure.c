#include "failure.h"

#include <stdio.h>
#include <ttop/base/errnos.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>

struct failure *failure_alloc(const struct event *event, const struct evidence *evidence)
{
	struct failure *failure = xnew(struct failure);

	failure->event = event_copy(event);
	failure->event->type = event_type_copy(event->type, event->type->id);
	shared_put(failure->event->stack);
	failure->event->stack = NULL;
	failure->evidence = *evidence;
	shared_get(evidence->new_base);
	shared_get(evidence->unread_path_file);
	shared_get(evidence->open_files);
	shared_get(evidence->library_tries);
	return failure;
}

void failure_free(struct failure *failure)
{
	if (!failure)
		return;
	shared_put(failure->evidence.new_base);
	shared_put(failure->evidence.unread_path_file);
	shared_put(failure->evidence.open_files);
	shared_put(failure->evidence.library_tries);
	free((void *)failure->event->type);
	event_free(failure->event);
	free(failure);
}

int event_errno(const struct event *event)
{
	struct value result = event_field(event, "ret");

	if (event_role(event, ROLE_ERRNO).kind == VALUE_NONE || result.kind != VALUE_SIGNED)
		return 0;
	return (int)(-result.as.number & ERRNO_MAX);
}

uint64_t event_failure_key(const struct event *event)
{
	uint64_t key = hash_add(event->task->shared.hash, event->type->id);

	for (size_t slot = 0; slot < event_value_count(event); slot++)
		if (value_is_string(event_value(event, slot)))
			key = hash_add(key, value_hash(event_value(event, slot)));
	return key;
}

bool event_has_word(const struct event *event, const char *word)
{
	for (size_t slot = 0; slot < event_value_count(event); slot++) {
		struct value value = event_value(event, slot);
		const char *text = value.kind == VALUE_TEXT ? value_text(value) : "";

		for (const char *at = text; (at = strstr(at, word)); at++)
			if ((at == text || !is_word_character(at[-1])) &&
			    !is_word_character(at[strlen(word)]))
				return true;
	}
	return false;
}
