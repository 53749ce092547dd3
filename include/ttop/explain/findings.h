/*
 * Ranks what happened into a few findings. They are a function of the events alone, in bounded
 * memory, so a live run and its recording agree. One thread at a time uses them.
 */
#pragma once

#include <ttop/base/vector.h>
#include <ttop/event/event.h>

enum finding_kind {
	FINDING_FAILURE,
	FINDING_DEATH,
	FINDING_HANG,
	FINDING_SLOW,
	FINDING_BUSY,
	FINDING_NOTE, /* worth a look, but no sign that anything is wrong */
};

/* It owns all that it points to. Its texts are escaped, and each is one line. */
struct finding {
	enum finding_kind kind;
	int score;    /* the higher, the earlier */
	uint64_t key; /* findings with the same key are one; 0 for none */
	uint64_t count;
	char *text;
	struct name_list evidence;
	char *next;	     /* may be NULL */
	struct event *event; /* gives the task and the callchain */
	VECTOR(struct event *) others;
};

struct finding_list {
	VECTOR_FIELDS(struct finding);
	size_t left_out;   /* findings beyond the limit */
	uint64_t harmless; /* failures that are part of no finding */
	uint64_t lost;	   /* events */
	bool lacks_causes; /* the events were recorded without --explain */
	bool saw_nothing;  /* no event was of any task */
};

struct findings;

struct findings *findings_alloc(void);
void findings_free(struct findings *findings);
/* Takes every event of every source in order, gaps and quiet ones too. Names may come later. */
void findings_add(struct findings *findings, const struct event *event);
/* For events that went by unseen, without a gap. */
void findings_add_lost(struct findings *findings, uint64_t count);
/* The best @limit findings so far. */
struct finding_list findings_rank(struct findings *findings, size_t limit);

void finding_free(struct finding *finding);
void finding_list_free(struct finding_list *list);
/* JSON's "kind". */
const char *finding_kind_name(enum finding_kind kind);
/* "load app.c:12 < main". Adds nothing without a callchain. */
void finding_format_code(struct buffer *out, const struct event *event);
/* The lines under a finding's text: its evidence, its code and the next step. */
void finding_list_details(const struct finding *finding, struct name_list *lines);
/* "Nothing is wrong." and the like; NULL if a finding says that something is. */
const char *finding_list_verdict(const struct finding_list *list);
/* The lines after the findings: what was folded, left out or lost. */
void finding_list_remarks(const struct finding_list *list, struct name_list *lines);
/* All of it as batch text. */
void finding_list_format(struct buffer *out, const struct finding_list *list);
