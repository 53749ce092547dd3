/*
 * An event is a common head and values that its type describes. Values are numbers or finished
 * text, so filters, views, writers and recordings need nothing from the source that made them.
 * Events are immutable.
 */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/base/shared.h>

#define EVENT_MAX_VALUES 160

struct source_class;
struct stack;
struct stack_line;
struct task;

/* Recordings store these numbers: add only at the end. */
enum value_kind {
	VALUE_NONE, /* absent; null in JSON */
	VALUE_SIGNED,
	VALUE_UNSIGNED,
	VALUE_HEX,
	VALUE_BOOL,
	VALUE_DURATION, /* nanoseconds */
	/* A marker in place of outside text: null in JSON, "<unreadable>" elsewhere. */
	VALUE_UNREADABLE,
	/* From here on the value is a string. */
	VALUE_TEXT,   /* made by ttop, such as RDONLY|CLOEXEC: outside parts are escaped already */
	VALUE_STRING, /* outside bytes, such as a path: escaped on the way out */
	VALUE_LABELLED, /* text that starts with a number, as 3</etc/hosts>: the number in JSON */
	VALUE_LIST,	/* outside strings with a NUL after each: an array in JSON */
	VALUE_BYTES,	/* for a pane's own use: no writer shows it but the recorder */
	VALUE_KIND_COUNT,
};

union value_data {
	uint64_t number;
	int64_t signed_number;
	const struct string *string;
};

struct value {
	enum value_kind kind;
	union value_data as;
};

static inline bool value_is_string(struct value value)
{
	return value.kind >= VALUE_TEXT;
}

static inline struct value value_number(enum value_kind kind, uint64_t number)
{
	return (struct value){ kind, { .number = number } };
}

static inline struct value value_string(enum value_kind kind, const struct string *string)
{
	return (struct value){ string ? kind : VALUE_NONE, { .string = string } };
}

/* The text of a string value; NULL for other kinds. */
static inline const char *value_text(struct value value)
{
	return value_is_string(value) ? value.as.string->text : NULL;
}

static inline uint64_t value_hash(struct value value)
{
	return value_is_string(value) ? value.as.string->shared.hash : value.as.number;
}

/* As the screen shows it, escaped. With @in_list, an ambiguous string is quoted. */
void value_format(struct buffer *out, struct value value, bool in_list);

enum field_flag {
	FIELD_OPTIONAL = 1 << 0, /* left out of JSON when absent, instead of null */
	FIELD_INTERNAL = 1 << 1, /* never in JSON */
	FIELD_VARIES = 1 << 2,	 /* differs between repeats, which still fold into one row */
	/* It has a group's name and shares a value with it. JSON has the group, or else null. */
	FIELD_NULL_GROUP = 1 << 3,
	FIELD_PROCESSES = 1 << 4, /* a list of "PID COMM": objects in JSON */
	/* No row shows its slot or any later one, so a filter's bare words do not match them. */
	FIELD_STARTS_DETAILS = 1 << 5,
};

struct field {
	const char *name;
	const char *group; /* the JSON object that holds it, "args" or "regs"; NULL for top level */
	uint8_t slot;	   /* its value's index; several fields can name the same value */
	uint8_t flags;
	uint8_t text_slot; /* set by engine_add_type(): that of its namesake in TEXT_GROUP, or 0 */
};

/* A field in this group says what the number of its namesake in "args" means: "S" for 1. */
#define TEXT_GROUP "text"

/* Top-level fields that shared code looks for, by the names in these comments. */
enum field_role {
	ROLE_ERRNO,    /* "errno" */
	ROLE_DURATION, /* "duration_ns" */
	ROLE_PATH,     /* "path" */
	ROLE_SUBJECT,  /* "subject": what the event is about, for one column */
	ROLE_COUNT,
};

#define NO_SLOT UINT8_MAX

struct event_type {
	const struct source_class *source;
	const char *kind;	    /* JSON's "type": "syscall", "probe" */
	const char *name;	    /* JSON's "name": "openat"; NULL for none */
	const struct field *fields; /* those of one group stand together */
	size_t field_count;
	/* Set by engine_add_type(). */
	uint32_t id; /* counts from 0 */
	uint8_t role_slots[ROLE_COUNT];
	uint8_t first_detail_slot; /* 0 for none */
};

/* A copy of @model, names included, with its id and roles set. */
struct event_type *event_type_copy(const struct event_type *model, uint32_t id);
void event_type_free(struct event_type *type);

/* Recordings store these bits. */
enum event_flag {
	EVENT_FAILED = 1 << 0,
	EVENT_ROUTINE = 1 << 1, /* a failure that healthy programs have all the time */
	EVENT_FATAL = 1 << 2,	/* a crash: stands out, and is kept when history moves on */
	EVENT_GAP = 1 << 3,	/* stands for lost events; see GAP_COUNT */
	/* Data for a view. It is not shown, printed or counted. */
	EVENT_QUIET = 1 << 4,
	/* The path was found: it ends the thread's search for files of that name. */
	EVENT_FOUND = 1 << 5,
	/* With EVENT_QUIET: tells what some of the events behind gaps were; see event_weight(). */
	EVENT_LOST_ROWS = 1 << 6,
	/* The callchain begins in the function that the event is about, not in its caller. */
	EVENT_IN_CALLEE = 1 << 7,
	/* It tells of what goes on. A later event has all of it, so sums skip this one. */
	EVENT_INTERIM = 1 << 11,
	/* Four bits from here mean what the source says. */
	EVENT_SOURCE_FLAG = 1 << 12,
};

/* The slots of a gap. */
enum {
	GAP_COUNT,
	GAP_REMEDY,
};

struct event {
	uint64_t time_ns;
	const struct event_type *type;
	const struct task *task;   /* NULL for gaps and counters */
	const struct stack *stack; /* NULL without callchains */
	uint32_t order;		   /* among all sources' events; it wraps */
	int16_t cpu;		   /* -1 for none */
	uint16_t flags;
	/* A count byte, the values' kinds and their data follow, or else a struct event_changes. */
};

/* In the store, an event that resembles an earlier one holds only the data that differ. */
struct event_changes {
	uint8_t mark;	   /* EVENT_HAS_MODEL, in place of the count */
	uint16_t distance; /* in bytes, back to the model */
	uint32_t mask;	   /* which of the model's data are replaced */
	union value_data data[];
};

#define EVENT_HAS_MODEL UINT8_MAX

/* The count byte and the kinds. Events with equal layouts have values of the same kinds. */
static inline const uint8_t *event_layout(const struct event *event)
{
	const uint8_t *own = (const uint8_t *)(event + 1);

	return *own == EVENT_HAS_MODEL ?
		       own - ((const struct event_changes *)(event + 1))->distance :
		       own;
}

/* The number of slots up to the last one that holds a value. */
static inline size_t event_value_count(const struct event *event)
{
	return *event_layout(event);
}

/* Absent values have no data, so a kind's byte also counts those before it, up to a limit. */
#define EVENT_KIND_BITS 4
#define EVENT_MAX_SKIPPED 15

static inline struct value event_value(const struct event *event, size_t slot)
{
	const struct event_changes *changes = (const void *)(event + 1);
	const uint8_t *layout = event_layout(event), *kinds = layout + 1;
	size_t count = *layout;
	const union value_data *data =
		(const union value_data *)(const void *)layout + count / 8 + 1;
	enum value_kind kind =
		slot < count ? (enum value_kind)(kinds[slot] % (1 << EVENT_KIND_BITS)) : VALUE_NONE;

	if (kind == VALUE_NONE)
		return (struct value){ VALUE_NONE };

	size_t index = slot - (kinds[slot] >> EVENT_KIND_BITS);

	if (layout == (const uint8_t *)changes || !(changes->mask >> index & 1))
		return (struct value){ kind, data[index] };
	data = changes->data;
	for (uint32_t before = changes->mask & ((1u << index) - 1); before; before &= before - 1)
		data++;
	return (struct value){ kind, *data };
}

static inline struct value event_role(const struct event *event, enum field_role role)
{
	return event_value(event, event->type->role_slots[role]);
}

/* How many events it stands for. */
static inline uint64_t event_weight(const struct event *event)
{
	if (!(event->flags & EVENT_LOST_ROWS))
		return 1;

	struct value count = event_value(event, GAP_COUNT);

	return count.kind == VALUE_UNSIGNED ? count.as.number : 0;
}

static inline bool event_is_kind(const struct event *event, const char *kind)
{
	return !strcmp(event->type->kind, kind);
}

static inline bool event_precedes(const struct event *a, const struct event *b)
{
	return (int32_t)(a->order - b->order) < 0;
}

/* @name is "flags" or "args.flags". A top-level field comes first. NULL if there is none. */
const struct field *event_type_field(const struct event_type *type, const char *name);
struct value event_field(const struct event *event, const char *name);
/* NULL unless the field holds a string. */
const char *event_text(const struct event *event, const char *name);
/* The text that stands for the field's number, or else its value. @field may be NULL. */
struct value event_shown_value(const struct event *event, const struct field *field);
/* "dfd: CWD, filename: /tmp/x": the fields of @group that have a value. */
void event_format_group(struct buffer *out, const struct event *event, const char *group,
			const char *separator);

/* See stack_call_site(). */
bool event_call_site(const struct event *event, struct stack_line *line);

/* A copy that outlives the history. */
struct event *event_copy(const struct event *event);
/* The same of one that is not stored yet. */
struct event *event_make(const struct event *head, const struct value *values, size_t count);
void event_free(struct event *copy);

/* For the store: the most that an event with @count slots takes. Packing returns what it took. */
size_t event_size(size_t count);
size_t event_pack(struct event *out, const struct event *head, const struct value *values,
		  size_t count);
/*
 * Leaves out of an event, just packed into @bytes, what it shares with @model, a whole event
 * shortly before it in the same allocation. Returns its new size, which is @bytes if they are too
 * unlike.
 */
size_t event_shorten(struct event *event, size_t bytes, const struct event *model);
