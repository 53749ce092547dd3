#include "fields.h"

#include <ttop/base/file.h>
#include <ttop/base/hash.h>

enum field_kind {
	KIND_VALUE,
	KIND_NAME,
	KIND_CALLER,
	KIND_CPU,
	/* These need a task. */
	KIND_COMM,
	KIND_THREAD,
	KIND_PID,
	KIND_TID,
	KIND_UID,
	KIND_CGROUP,
	KIND_CONTAINER,
	KIND_PLACE,
};

static const char *const kind_names[] = {
	[KIND_NAME] = "name",	  [KIND_CALLER] = "caller",
	[KIND_CPU] = "cpu",	  [KIND_COMM] = "comm",
	[KIND_THREAD] = "thread", [KIND_PID] = "pid",
	[KIND_TID] = "tid",	  [KIND_UID] = "uid",
	[KIND_CGROUP] = "cgroup", [KIND_CONTAINER] = "container",
	[KIND_PLACE] = "place",
};

static enum field_kind kind_of(const char *field)
{
	for (enum field_kind kind = KIND_NAME; kind < ARRAY_SIZE(kind_names); kind++)
		if (!strcmp(field, kind_names[kind]))
			return kind;
	return KIND_VALUE;
}

static void add_container(struct buffer *out, const struct task *task)
{
	const char *name;
	size_t length = task->cgroup ? cgroup_container(task->cgroup->text, &name) : 0;

	if (length)
		buffer_add(out, name,
			   length > 2 * CONTAINER_SHORT_ID + 16 ? CONTAINER_SHORT_ID : length);
}

static void add_place(struct buffer *out, const struct task *task)
{
	add_container(out, task);
	if (!out->length && task->cgroup)
		buffer_add_text(out, path_basename(task->cgroup->text));
}

static void add_caller(struct buffer *out, const struct event *event)
{
	struct stack_line line;

	if (!event_call_site(event, &line))
		return;
	if (line.name->symbol)
		buffer_add_text(out, line.name->symbol);
	else if (line.frame->location->object)
		buffer_add_text(out, path_basename(line.frame->location->object));
}

/* The field as the filter compares it, not escaped. */
static void add_bare(struct buffer *out, const char *field, const struct event *event)
{
	const struct task *task = event->task;
	enum field_kind kind = kind_of(field);
	struct value value = event_field(event, field);

	if (kind >= KIND_COMM && !task)
		return;
	if (kind == KIND_NAME)
		buffer_add_text(out, event->type->name ? event->type->name : "");
	else if (kind == KIND_CALLER)
		add_caller(out, event);
	else if (kind == KIND_CPU)
		buffer_add_signed(out, event->cpu);
	else if (kind == KIND_COMM || kind == KIND_THREAD)
		buffer_add_text(out, task->comm);
	else if (kind == KIND_PID || kind == KIND_TID)
		buffer_add_signed(out, kind == KIND_PID ? task->pid : task->tid);
	else if (kind == KIND_UID && task->uid != UID_UNKNOWN)
		buffer_add_unsigned(out, task->uid);
	else if (kind == KIND_CGROUP && task->cgroup)
		buffer_add_text(out, task->cgroup->text);
	else if (kind == KIND_CONTAINER)
		add_container(out, task);
	else if (kind == KIND_PLACE)
		add_place(out, task);
	else if (kind == KIND_VALUE && value_is_string(value))
		buffer_add_text(out, value_text(value));
	else if (kind == KIND_VALUE && value.kind != VALUE_UNREADABLE)
		value_format(out,
			     value.kind == VALUE_DURATION ?
				     value_number(VALUE_UNSIGNED, value.as.number) :
				     value,
			     false);
}

static void format_caller(struct text *out, enum style style, const struct event *event)
{
	struct buffer words = { 0 };
	struct stack_line line;

	if (!event_call_site(event, &line))
		return;
	text_format_function(&words, &line);
	text_take(out, line.name->symbol ? style : STYLE_DIM, &words);
	if (!line.name->file)
		return;
	buffer_add_char(&words, ' ');
	text_format_source_line(&words, line.name);
	text_take(out, STYLE_DIM, &words);
}

void column_format(const struct event_column *column, const struct event *event, struct text *out)
{
	enum field_kind kind = column->field ? kind_of(column->field) : KIND_VALUE;
	struct buffer bare = { 0 };

	if (column->format) {
		column->format(out, event);
	} else if (kind == KIND_CALLER) {
		format_caller(out, column->style, event);
	} else if (column->field && kind == KIND_VALUE) {
		text_add_value(out, column->style, event_field(event, column->field));
	} else if (column->field) {
		add_bare(&bare, column->field, event);
		text_add_outside(out, column->style, buffer_text(&bare));
		if (kind == KIND_THREAD && event->task)
			text_printf(out, STYLE_DIM, "/%d", event->task->tid);
	}
	buffer_free(&bare);
}

size_t columns_count(const struct event_column *columns, size_t limit)
{
	size_t count = 0;

	while (columns && count < limit && columns[count].column.title)
		count++;
	return count;
}

static uint64_t hash_caller(struct field_hasher *hasher, const struct event *event)
{
	uint64_t key = event->stack->code_hash + (event->flags & EVENT_IN_CALLEE);

	if (!hasher->callers)
		hasher->callers = xcalloc(CALLER_MEMO_SLOTS, sizeof(*hasher->callers));

	struct caller_memo *memo = &hasher->callers[key % CALLER_MEMO_SLOTS];
	struct stack_line line;

	if (memo->stack == key)
		return memo->caller;
	*memo = (struct caller_memo){ key };
	if (!event_call_site(event, &line))
		return 0;
	/* The compiler may have made several calls of one line. */
	memo->caller = line.name->line ? hash_add(hash_text(line.name->symbol), line.name->line) :
					 line.frame->location->shared.hash;
	return memo->caller;
}

static uint64_t hash_value(struct field_hasher *hasher, const struct event *event)
{
	while (hasher->slots.count <= event->type->id)
		vector_push(&hasher->slots, -1);

	int16_t *slot = &hasher->slots.items[event->type->id];

	if (*slot < 0) {
		const struct field *field = event_type_field(event->type, hasher->field);

		*slot = field ? field->slot : NO_SLOT;
	}

	struct value value = event_value(event, *slot);

	return value.kind == VALUE_NONE ? 0 : hash_add(1, value_hash(value));
}

uint64_t field_hash(struct field_hasher *hasher, const struct event *event)
{
	const struct task *task = event->task;
	const char *name = NULL;

	if (!hasher->kind)
		hasher->kind = (int)kind_of(hasher->field) + 1;
	if (hasher->kind > KIND_COMM && !task)
		return 0;
	switch ((enum field_kind)(hasher->kind - 1)) {
	case KIND_VALUE:
		return hash_value(hasher, event);
	case KIND_NAME:
		return hash_text(event->type->name);
	case KIND_CALLER:
		return event->stack ? hash_caller(hasher, event) : 0;
	case KIND_CPU:
		return event->cpu;
	case KIND_COMM:
		return hash_bytes(task->comm, COMM_SIZE);
	case KIND_THREAD:
	case KIND_TID:
		return task->tid;
	case KIND_PID:
		return task->pid;
	case KIND_UID:
		return task->uid;
	case KIND_CGROUP:
	case KIND_PLACE:
		return task->cgroup ? task->cgroup->shared.hash : 0;
	case KIND_CONTAINER:
		break;
	}

	size_t length = task->cgroup ? cgroup_container(task->cgroup->text, &name) : 0;

	return length ? hash_bytes(name, length) : 0;
}

void field_hasher_free(struct field_hasher *hasher)
{
	vector_free(&hasher->slots);
	free(hasher->callers);
	*hasher = (struct field_hasher){ 0 };
}

bool grouping_needs_names(const struct grouping *grouping)
{
	for (size_t i = 0; i < columns_count(grouping->keys, MAX_GROUP_KEYS); i++)
		if (kind_of(grouping->keys[i].field) == KIND_CALLER)
			return true;
	return false;
}

void grouping_format_filter(const struct grouping *grouping, const struct event *event,
			    struct buffer *out)
{
	struct buffer bare = { 0 };

	for (size_t i = 0; i < columns_count(grouping->keys, MAX_GROUP_KEYS); i++) {
		const char *field = grouping->keys[i].field;

		field = kind_of(field) == KIND_THREAD ? "tid" : field;
		buffer_clear(&bare);
		add_bare(&bare, field, event);
		if (!bare.length)
			continue;
		buffer_add_text(out, out->length ? " and " : "");
		filter_format_term(out, field, bare.data, bare.length);
	}
	buffer_free(&bare);
}

static bool names_socket(struct value value)
{
	return value_is_string(value) && strstr(value_text(value), "socket:[");
}

static bool slot_repeats(const struct event *earlier, const struct event *later, size_t slot)
{
	struct value a = event_value(earlier, slot), b = event_value(later, slot);

	if (a.kind == b.kind && (a.kind == VALUE_NONE || value_hash(a) == value_hash(b)))
		return true;
	/* Each retry of a connection has a new socket; it is the address that matters. */
	return slot != later->type->role_slots[ROLE_SUBJECT] && names_socket(a) && names_socket(b);
}

bool event_repeats(const struct event *earlier, const struct event *later)
{
	const struct event_type *type = later->type;

	if (earlier->type != type || earlier->flags != later->flags || !earlier->task ||
	    !later->task || later->flags & EVENT_FATAL ||
	    earlier->task->shared.hash != later->task->shared.hash ||
	    (earlier->stack ? earlier->stack->code_hash : 0) !=
		    (later->stack ? later->stack->code_hash : 0))
		return false;
	for (const struct field *field = type->fields; field < type->fields + type->field_count;
	     field++) {
		if (!(field->flags & FIELD_VARIES) && !slot_repeats(earlier, later, field->slot))
			return false;
	}
	return true;
}

void text_add_time(struct text *text, enum style style, const struct trace_info *info,
		   uint64_t time_ns, bool coarse)
{
	struct buffer words = { 0 };

	trace_format_time(&words, info, time_ns, CLOCK_STYLE_WALL);
	if (coarse)
		words.length = strcspn(buffer_text(&words), ".");
	else if (info->clock != CLOCK_STYLE_RELATIVE)
		words.length -= strlen("000");
	text_take(text, style, &words);
}
