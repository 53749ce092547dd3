/* A failure of one process and its repeats, with what speaks for and against its mattering. */
#pragma once

#include <ttop/event/event.h>

#define NAMED_PLACES 3

/* How seldom a healthy program meets such a failure. */
enum severity {
	SEVERITY_QUESTION,   /* programs ask this way whether something exists or works */
	SEVERITY_REFUSAL,    /* something is there, and says no */
	SEVERITY_EXHAUSTION, /* a resource is used up or taken */
	SEVERITY_DATA_LOSS,
};

/* How plainly a message speaks of a failure. */
enum mention {
	MENTION_NONE,
	MENTION_PROMPT, /* not at all, but it is a complaint that came right after */
	MENTION_VAGUE,	/* in words that suit its errno, or by a part of its name */
	MENTION_ERRNO,
	MENTION_NAME,
	MENTION_BOTH,
	MENTION_EXACT, /* the errno and the whole path */
};

/* Whose code made the call. */
enum author {
	AUTHOR_LIBRARY, /* or unknown */
	AUTHOR_PROGRAM,
	AUTHOR_INTERPRETER, /* as it starts, with no line of the script on the stack */
	AUTHOR_SCRIPT,
};

struct suspect {
	uint64_t key;	   /* of the call, its errno and its subject */
	uint64_t name_key; /* equal for the tries of one search; 0 without a subject */
	struct event *event;
	uint64_t count, first_ns, last_ns;
	uint64_t turn;	     /* of its latest repeat, among the failures of its process */
	unsigned int places; /* where its process missed a file of this name, so far */
	char *first_places;  /* the first few of those; escaped */
	int error;	     /* 0 if it is no errno, such as a name server's answer */
	enum severity severity;
	bool is_background; /* the C library's or the loader's own business */
	bool is_overcome;   /* a later call did the same thing well */
	bool is_continued;  /* a later try of its search stands for it */
	enum author author;
	bool has_telling_cause, has_holder;
	enum mention mention;
	bool is_muted; /* the message went to /dev/null */
	char *message; /* the line that mentions it; not escaped */
};

/* What the event is about, such as a path or an address; NULL if it is unknown. Not escaped. */
const char *subject_of(const struct event *event);
/* The same, escaped, and a relative path from the root where its directory is known. */
void subject_format(struct buffer *out, const struct event *event);
/* Whether the call's name matches one of the @globs, which spaces part. */
bool call_matches(const struct event *event, const char *globs);
uint64_t suspect_key(const struct event *event);
uint64_t suspect_name_key(const struct event *event);

struct suspect suspect_from(const struct event *event);
void suspect_repeat(struct suspect *suspect, const struct event *event);
struct suspect suspect_copy(const struct suspect *suspect);
void suspect_free(struct suspect *suspect);
/* Makes it the next try of the search that @earlier belongs to. */
void suspect_continue_search(struct suspect *suspect, struct suspect *earlier);
/* Keeps @line if it speaks of the failure more plainly than any before. */
void suspect_note_mention(struct suspect *suspect, enum mention mention, const char *line,
			  bool is_muted);
/* Whether a message leaves no doubt that it is about this failure. */
bool suspect_is_reported(const struct suspect *suspect);
/* Whether a later call has worked, or speaks for it. */
bool suspect_is_settled(const struct suspect *suspect);
/* Whether the failure only tells that the other end has gone. */
bool suspect_is_departure(const struct suspect *suspect);
/* The evidence that the failure matters, whatever became of its process. About -50 to 130. */
int suspect_weight(const struct suspect *suspect);
