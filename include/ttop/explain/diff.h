/*
 * What differs between a good run and a bad one. It is a function of their events alone, in bounded
 * memory. One thread at a time uses it. The events' types must outlive it.
 */
#pragma once

#include <ttop/aggregate/tree.h>
#include <ttop/event/trace_info.h>

enum side {
	SIDE_GOOD,
	SIDE_BAD,
	SIDE_COUNT,
};

enum change_kind {
	CHANGE_NEW,
	CHANGE_GONE,
	CHANGE_MORE,
	CHANGE_FEWER,
	CHANGE_SLOWER,
};

/* It owns its texts, which are escaped and one line each. */
struct change {
	enum change_kind kind;
	const char *topic; /* JSON's "about" */
	int score;	   /* the higher, the earlier */
	char *text;
	struct name_list evidence;
	uint64_t amounts[SIDE_COUNT]; /* counts; nanoseconds for CHANGE_SLOWER */
	const struct event *event;    /* an example, which the diff owns */
	enum side side;		      /* the run that the example is from */
};

struct change_list {
	VECTOR_FIELDS(struct change); /* the most telling first */
	size_t minor;		      /* changes that good runs have too, and that are left out */
	struct name_list remarks;     /* what limits the comparison */
};

struct diff_run {
	const char *name; /* for people */
	struct trace_info info;
	unsigned int sources;
	const char *description; /* see replay_description() */
	bool is_partial;	 /* the recording is cut or damaged */
};

struct diff;

struct diff *diff_alloc(void);
void diff_free(struct diff *diff);
/* Takes every event of a run in order, gaps and quiet ones too, with their final names. */
void diff_add(struct diff *diff, enum side side, const struct event *event);
/* After a run's last event. What @run points to must outlive the diff. */
void diff_end_run(struct diff *diff, enum side side, const struct diff_run *run);
/* Once, after both runs. The diff owns the result. */
const struct change_list *diff_compare(struct diff *diff, bool with_minor);

/* The rest is for after diff_compare(). */

const struct change_list *diff_changes(const struct diff *diff);
/* "good  a.ttop: make all, on web1, 1.50 s, 1234 events" */
void diff_describe_run(struct buffer *out, const struct diff *diff, enum side side);

/* What the two runs have below one node of a tree. */
struct node_amounts {
	uint64_t of[SIDE_COUNT];
};

/* Whether both runs tell where time went, or else only how often things happened. */
bool diff_prefers_time(const struct diff *diff);
/*
 * Merges the callchains of both runs by function into the empty @tree. A leaf counts the larger of
 * its two amounts, so that what is new and what is gone both have a width. @amounts gets a
 * struct node_amounts for each node's key, for the caller to free.
 */
void diff_merge_callchains(const struct diff *diff, bool by_time, struct tree *tree,
			   struct map *amounts);

/* JSON's "kind". */
const char *change_kind_name(enum change_kind kind);
/* The lines under a change's text: its evidence and its code. */
void change_list_details(const struct change *change, struct name_list *lines);
/* The lines after the first @shown changes: what is left out, and the remarks. */
void change_list_remarks(const struct change_list *list, size_t shown, struct name_list *lines);
/* The runs, and up to @limit changes, as batch text. */
void diff_format(struct buffer *out, const struct diff *diff, size_t limit);
