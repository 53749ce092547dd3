/*
 * What the inspector reads from files and /proc. A hung mount can stop such a read for good, so
 * each runs on a thread of its own, and the screen asks again at every frame.
 */
#pragma once

#include "screen.h"

enum lookup_kind {
	LOOKUP_PATH,
	LOOKUP_COMMAND_LINE,
	LOOKUP_USER,
	LOOKUP_SOURCE,
	LOOKUP_PACKAGE,
	LOOKUP_KIND_COUNT,
};

/* The latest request of each kind. A zeroed one is empty. */
struct lookups {
	struct lookup {
		uint64_t key, asked_ns;
		struct job *job;
		struct buffer answer;
		struct buffer subject; /* the source file's path, or the package's name */
		bool answered;
	} of_kind[LOOKUP_KIND_COUNT];
};

/* Each returns NULL while there is no answer yet, and an empty buffer if there is none. */

/* Why the event's path fails now; see path_failure_explain(). */
const struct buffer *lookup_path_failure(struct screen *screen, const struct event *event);
/* A NUL after each word. */
const struct buffer *lookup_command_line(struct screen *screen, const struct task *task);
const struct buffer *lookup_user_name(struct screen *screen, uid_t uid);
/* The text of @line's source file, or how to get its debug symbols; see frame_files.h. */
const struct lookup *lookup_frame(struct screen *screen, enum lookup_kind kind,
				  const struct event *event, const struct stack_line *line);

/* Whether the latest request of this kind has been running for so long that it may hang. */
bool lookup_is_stuck(struct screen *screen, enum lookup_kind kind);
void lookups_free(struct lookups *lookups);
