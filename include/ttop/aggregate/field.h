/*
 * Reads one field of many events by the filter's name for it. Three more names are known: "thread"
 * (the tid), "place" (the pod and container, or else the end of the cgroup) and "script_subject"
 * (the path or address of a call that an interpreter made).
 */
#pragma once

#include <ttop/base/error.h>
#include <ttop/base/vector.h>
#include <ttop/event/event.h>

enum field_kind {
	KIND_VALUE, /* one that the event's type describes */
	KIND_NAME,
	KIND_TYPE,
	KIND_CPU,
	KIND_FAILED,
	KIND_ROUTINE,
	KIND_CALLER,
	KIND_STACK,
	KIND_SCRIPT_SUBJECT,
	/* These need a task. */
	KIND_COMM,
	KIND_THREAD,
	KIND_PID,
	KIND_TID,
	KIND_UID,
	KIND_CGROUP,
	KIND_CONTAINER,
	KIND_POD,
	KIND_PLACE,
};

/* One thread at a time uses it. */
struct field_reader {
	const char *name; /* borrowed */
	enum field_kind kind;
	bool seen;			/* some event's type has had the field */
	VECTOR(int16_t) slots;		/* by the type's id; -1 until looked up */
	struct stack_memo *stacks;	/* what recent callchains gave */
	uint64_t last_owner, last_hash; /* the type or task that was hashed last, and the result */
	const struct string *made;	/* the text that field_read() last returned */
};

enum field_kind field_kind_of(const char *name);
struct field_reader field_reader_of(const char *name);
void field_reader_free(struct field_reader *reader);

/* A string in the result is valid until the next read, while the event lives. */
struct value field_read(struct field_reader *reader, const struct event *event);
/* What the field's number means, such as a flag's name; VALUE_NONE if that is not known. */
struct value field_read_text(const struct field_reader *reader, const struct event *event);
/* That text, or else the value. */
struct value field_read_shown(struct field_reader *reader, const struct event *event);
/* Equal for events that belong in one group. Callers differ by their line, too. */
uint64_t field_hash(struct field_reader *reader, const struct event *event);
/* Whether it depends on the names in callchains, which come late. */
bool field_needs_names(const char *name);
/* Whether it holds nanoseconds. */
bool field_is_time(const char *name);
/* Appends a test that the event's value passes, after " and " if @filter is not empty. */
void field_format_test(struct buffer *filter, const char *name, const struct event *event);

/* Adds the names in a list such as "comm,errno". */
int field_list_parse(struct name_list *names, const char *list, size_t limit, struct error *err);
/* Fails, with the nearest spelling, unless the name is common or in @known. */
int field_check_name(const char *name, const struct name_list *known, struct error *err);
/* Fails for a field that never holds a quantity. */
int field_check_summable(const char *name, struct error *err);
