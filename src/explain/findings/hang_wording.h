/* Puts threads that are held up into sentences. */
#pragma once

#include <ttop/explain/findings.h>

#include "looks.h"

#define MAX_CHAIN 64

/* A thread, the one that it waits for, and so on. */
struct chain {
	const struct event *links[MAX_CHAIN];
	size_t count;
	size_t cycle_start; /* the link that the last one waits for, or @count */
};

enum hang_kind {
	HANG_CYCLE,
	HANG_STALL,
	HANG_INPUT,	/* only worth a note */
	HANG_OWNERLESS, /* on locks that record no owner */
	HANG_ENDLESS,	/* no thread of the process is left to wake the others */
};

struct hang {
	enum hang_kind kind;
	const struct look *look;
	const struct event *head;
	int merit; /* of @head, as the one to tell of */
	bool was_killed;
	uint64_t final_ns;		      /* how long @head had waited by then, or 0 */
	VECTOR(const struct event *) threads; /* all that are held up, @head too */
};

void chain_follow(struct chain *chain, const struct look *look, const struct event *thread);
void word_hang(struct finding_list *list, const struct hang *hang);
