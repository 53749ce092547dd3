#include <errno.h>
#include <ttop/base/errnos.h>
#include <ttop/base/escape.h>
#include <ttop/explain/path_failure.h>

#include "causes/rules.h"
#include "causes/table.h"
#include "facts/path_use.h"

bool path_failure_applies(const struct event *event)
{
	static const int errors[] = { ENOENT, ENOTDIR, EACCES, EPERM,  ELOOP,
				      EROFS,  ENOSPC,  EEXIST, EISDIR, ENOTEMPTY };
	int error = event->task && event->type->name && event_first_path(event) ?
			    event_errno(event) :
			    0;

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (error == errors[i])
			return true;
	return false;
}

uint64_t path_failure_key(const struct event *event)
{
	return event_failure_key(event);
}

struct failure *path_failure_alloc(const struct event *event)
{
	return failure_alloc(event, &(struct evidence){ 0 });
}

void path_failure_free(struct failure *failure)
{
	failure_free(failure);
}

static bool say_allowed(struct inquiry *inquiry)
{
	const struct credentials *credentials = inquiry_credentials(inquiry);
	struct buffer label = { 0 };

	if (!credentials)
		return say(inquiry, "the path exists, but the task's ids are unknown");
	say(inquiry, "mode bits and ACLs allow uid %u this", credentials->fsuid);
	inquiry_read_label(inquiry, &label);
	if (label.length)
		say(inquiry, "; its security label is %s", label.data);
	else
		say(inquiry, inquiry_thread(inquiry) ? "; it has no security label" :
						       "; a security module may not");
	buffer_free(&label);
	return true;
}

/* For a path whose present state does not explain the errno. */
static bool say_state(struct inquiry *inquiry, const struct path_use *use, struct path_walk *walk)
{
	if (walk->end == WALK_FAILED)
		return say(inquiry, "%s cannot be looked at: %s", walk->path.data,
			   errno_text(walk->cause));
	if (inquiry->error == EACCES || inquiry->error == EPERM)
		return say_allowed(inquiry);
	if (inquiry->error == ENOTEMPTY && walk->end == WALK_FOUND && !call_is(inquiry, "rename*"))
		return say_mode(inquiry, walk->path.data, walk->path.length, walk->fd);
	return say(inquiry, inquiry->error == ENOENT && !use->creates ?
				    "the path exists" :
				    "nothing about the path explains it");
}

void path_failure_explain(const struct failure *failure, struct buffer *out)
{
	struct inquiry inquiry;

	inquiry_init(&inquiry, failure, true);

	bool has_cause = field_text(&inquiry, "cause");

	if (has_cause && !inquiry_thread(&inquiry)) {
		buffer_clear(&inquiry.text);
	} else if (inquiry_root(&inquiry) < 0) {
		say(&inquiry, "the process is gone, and with it the way into its container");
	} else if (!rules_apply(&inquiry) &&
		   (path_leads_nowhere(&inquiry) || mode_forbids(&inquiry) ||
		    any_call_path(&inquiry, say_state)) &&
		   inquiry.caveat) {
		say(&inquiry, " (%s)", inquiry.caveat);
	}
	escape_text(out, buffer_text(&inquiry.text), inquiry.text.length);
	inquiry_free(&inquiry);
}
