/* What an ended process leaves behind: a root failure or death, and the exits that it led to. */
#pragma once

#include "processes.h"

/* From this weight on, a failure is said to be the reason, and not only to have come before. */
#define CONVINCING_WEIGHT 45
#define KEPT_EXITS 4

/* What an exit weighs by itself, when no failure is to blame. */
enum {
	WEIGHT_SILENT = 5,
	WEIGHT_DISMISSED = 15,
	WEIGHT_LAST_WORDS = 30,
	WEIGHT_EXPLAINED = 90,
};

/* It owns all that it points to. */
struct incident {
	struct suspect suspect; /* without an event if no failure preceded the exit */
	bool is_blamed;		/* else the suspect merely was the last failure */
	int weight;		/* on the scale of suspect_weight() */
	uint64_t key;
	uint64_t repeats; /* in earlier processes */
	struct event *fatal_signal;
	char *last_words;  /* of the first process; not escaped */
	char *final_words; /* of the last other one that had any */
	struct event *final_writer;
	bool is_muted;

	/* The first process, then the ancestors that failed in turn. None if it ended well. */
	struct event *exits[KEPT_EXITS];
	size_t exit_count;	/* those between the last two kept ones included */
	struct lineage lineage; /* of the last of them */
	uint64_t start_ns;	/* of the first event of the first */
	uint64_t end_ns;
	unsigned int later_exits; /* of siblings that began after it: the parent went on */
	bool is_aside;		  /* its process reported it, and failed for another reason */
	bool is_tolerated;	  /* it, or an ancestor, ended well all the same */
};

void incident_free(struct incident *incident);
/* The signal that ended the first process, such as "SIGKILL"; NULL if none did. */
const char *incident_signal(const struct incident *incident);
/* Whether that signal is a way in which programs and users end a process on purpose. */
bool incident_is_dismissal(const struct incident *incident);
/* Whether the process sent that signal itself, as abort() does. */
bool incident_is_giving_up(const struct incident *incident);
/* Equal for the same trouble in any process. */
uint64_t trouble_key(const struct suspect *suspect);
