/* A detector watches all events for one family of findings. detectors.def lists them. */
#pragma once

#include <ttop/explain/findings.h>

/* Marks on the scale of a finding's score. A detector may go between them. */
enum {
	SCORE_NOTE = 10,
	SCORE_UNEXPLAINED = 40, /* something went wrong, and nothing says why */
	SCORE_LIKELY = 60,	/* it goes on failing or waiting */
	SCORE_REPORTED = 80,	/* the program said so itself */
	SCORE_CERTAIN = 100,	/* it ended the program, or can never end */
};

struct detector {
	size_t size; /* of its state, which starts zeroed and must stay bounded */
	/* Any event but a gap. It is valid during the call only, and may lack its names. */
	void (*add)(void *state, const struct event *event);
	/*
	 * Adds its findings as of @now_ns, the time of the latest event. The screen calls it twice
	 * a second, so it must be quick and must not change what later calls find.
	 */
	void (*report)(void *state, uint64_t now_ns, struct finding_list *list);
	void (*release)(void *state);
};

/* Adds a finding with a count of 1. It takes @text, copies @event, and is valid until the next. */
struct finding *finding_add(struct finding_list *list, enum finding_kind kind, int score,
			    const struct event *event, struct buffer *text);
/* Takes @line, unless it is empty. */
void finding_add_evidence(struct finding *finding, struct buffer *line);
