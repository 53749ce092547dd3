/* What the comparisons of failures, places, exits and amounts share. */
#pragma once

#include "run.h"

/* Scores. Causes come before the exits that they lead to. */
enum {
	SCORE_MINOR = 1,       /* good runs differ in it too */
	SCORE_SUPPORTING = 10, /* the same, but worth a look once something else differs */
	SCORE_FEWER = 20,
	SCORE_GONE = 30,
	SCORE_NEW_PROGRAM = 40,
	SCORE_MORE = 45,
	SCORE_SLOWER = 50, /* and up to 9 more */
	SCORE_REPAIRED = 60,
	SCORE_EXIT = 65,
	SCORE_MISSING = 70,
	SCORE_ELSEWHERE = 75,
	SCORE_FAILURE = 80,
	SCORE_CRASH = 85,
	SCORE_BROKEN = 90, /* it worked in the good run */
	SCORE_BLAMED = 100,
};

/* The facts of both runs that have one key. */
struct pair {
	struct half {
		const struct fact *fact; /* the first; NULL if the run has none */
		uint64_t count, ns;
		unsigned int flags;
	} of[SIDE_COUNT];
};

/* A zeroed one is empty. */
struct pairs {
	struct map by_key;
	VECTOR(struct pair *) all; /* in the order of adding */
};

struct pair *pairs_add(struct pairs *pairs, uint64_t key, const struct fact *fact);
/* Never NULL: an unknown key has two empty halves. */
const struct pair *pairs_get(const struct pairs *pairs, uint64_t key);
void pairs_free(struct pairs *pairs);

/* The fact of the only run that has any; NULL if both have. */
static inline const struct fact *pair_lone_fact(const struct pair *pair)
{
	const struct fact *good = pair->of[SIDE_GOOD].fact, *bad = pair->of[SIDE_BAD].fact;

	return good && bad ? NULL : good ?: bad;
}

struct comparison {
	const struct run *runs;
	struct change_list *changes;
	bool has_same_choice; /* both recordings chose their events alike */
	bool are_excerpts;    /* both watched running processes, for as long as someone chose */
	/* What a run's amounts are multiplied by, to make up for having been watched longer. */
	double scales[SIDE_COUNT];
	/* By their subjects' keys. */
	struct pairs files, peers, failed;
	/* What a run read too late: names by their known starts, peers by program and call. */
	struct pairs unread;
	/* Files by file_name_key(), and the names that a change has told to be elsewhere. */
	struct pairs found_names;
	struct map moved_names;
};

/* The same for a file in any directory, and for all versions of a library. */
uint64_t file_name_key(const struct fact *fact);
/* Whether its subject was read after the call, from memory that may have held another by then. */
bool is_doubtful(const struct fact *fact);
void comparison_note_unread(struct comparison *comparison, const struct fact *fact);
/* Whether the other run may have had it too, without reading its name in time. */
bool may_be_unread_there(const struct comparison *comparison, const struct fact *fact);
/* Whether one amount is at least @factor times the other, and above it by @least. */
bool has_grown(const struct comparison *comparison, const uint64_t amounts[SIDE_COUNT],
	       enum side side, double factor, uint64_t least);

/* Starts a change's text with the program's name and a space. */
struct buffer change_begin(const struct fact *fact);
/* " 3 times", or nothing for one. */
void change_add_times(struct buffer *text, uint64_t count);
/* Takes over @text. The result is valid until the next change is added. */
struct change *change_add(struct comparison *comparison, struct change model,
			  const struct fact *fact, struct buffer *text);
/* Takes over @line. An empty one adds nothing. */
void change_add_evidence(struct change *change, struct buffer *line);
/* The stored cause of its example, if there is one. */
void change_add_cause(struct change *change);

/* In this order. */
void compare_places(struct comparison *comparison);
void compare_failures(struct comparison *comparison);
void compare_exits(struct comparison *comparison);
void compare_amounts(struct comparison *comparison);
