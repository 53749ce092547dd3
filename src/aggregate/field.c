#include <ttop/aggregate/field.h>
#include <ttop/base/file.h>
#include <ttop/base/fuzzy.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>
#include <ttop/callchain/stack.h>
#include <ttop/event/filter.h>
#include <ttop/process/task.h>

#define STACK_MEMO_SLOTS 1024

struct stack_memo {
	uint64_t stack, answer;
};

static const struct {
	const char *name;
	enum field_kind kind;
} common_fields[] = {
	{ "name", KIND_NAME },	     { "call", KIND_NAME },
	{ "syscall", KIND_NAME },    { "type", KIND_TYPE },
	{ "cpu", KIND_CPU },	     { "failed", KIND_FAILED },
	{ "routine", KIND_ROUTINE }, { "caller", KIND_CALLER },
	{ "stack", KIND_STACK },     { "script_subject", KIND_SCRIPT_SUBJECT },
	{ "comm", KIND_COMM },	     { "thread", KIND_THREAD },
	{ "pid", KIND_PID },	     { "tid", KIND_TID },
	{ "uid", KIND_UID },	     { "cgroup", KIND_CGROUP },
	{ "place", KIND_PLACE },     { "container", KIND_CONTAINER },
	{ "pod", KIND_POD },
};

enum field_kind field_kind_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(common_fields); i++)
		if (!strcmp(name, common_fields[i].name))
			return common_fields[i].kind;
	return KIND_VALUE;
}

struct field_reader field_reader_of(const char *name)
{
	return (struct field_reader){ name, field_kind_of(name) };
}

void field_reader_free(struct field_reader *reader)
{
	vector_free(&reader->slots);
	free(reader->stacks);
	shared_put(reader->made);
	*reader = (struct field_reader){ 0 };
}

static uint8_t slot_of(struct field_reader *reader, const struct event_type *type)
{
	while (reader->slots.count <= type->id)
		vector_push(&reader->slots, -1);

	int16_t *slot = &reader->slots.items[type->id];

	if (*slot < 0) {
		const struct field *field = event_type_field(type, reader->name);

		*slot = field ? field->slot : NO_SLOT;
		if (!strcmp(reader->name, "duration") && type->role_slots[ROLE_DURATION] != NO_SLOT)
			*slot = type->role_slots[ROLE_DURATION];
		reader->seen |= *slot != NO_SLOT;
	}
	return (uint8_t)*slot;
}

static struct value read_slot(struct field_reader *reader, const struct event *event)
{
	uint8_t slot = slot_of(reader, event->type);
	struct value value = event_value(event, slot);

	/* The "count" of lost rows is not the argument that read(2) has under that name. */
	if (value.kind == VALUE_BYTES || (event->flags & EVENT_LOST_ROWS && slot == GAP_COUNT))
		return (struct value){ VALUE_NONE };
	/* A descriptor is its number, as in JSON and in the filter. */
	if (value.kind == VALUE_LABELLED && strcmp(reader->name, "subject"))
		return value_number(VALUE_SIGNED, (uint64_t)strtoll(value_text(value), NULL, 10));
	return value;
}

static uint64_t remember_for_stack(struct field_reader *reader, const struct event *event,
				   uint64_t (*work_out)(const struct event *event))
{
	if (!event->stack)
		return 0;
	if (!reader->stacks)
		reader->stacks = xcalloc(STACK_MEMO_SLOTS, sizeof(*reader->stacks));

	uint64_t key = event->stack->code_hash + (event->flags & EVENT_IN_CALLEE);
	struct stack_memo *memo = &reader->stacks[key % STACK_MEMO_SLOTS];

	if (memo->stack != key)
		*memo = (struct stack_memo){ key, work_out(event) };
	return memo->answer;
}

/* By line, since the compiler may have made several calls of one. Without lines, by function. */
static uint64_t hash_call_site(const struct event *event)
{
	struct stack_line line;

	if (!event_call_site(event, &line))
		return 0;

	const struct location *location = line.frame->location;
	const struct location_name *name = line.name;

	if (name->line || location->language)
		return hash_add(hash_add(hash_text(name->symbol), hash_text(name->file)),
				name->line);
	return hash_add(hash_add(hash_text(name->symbol), hash_text(location->object)),
			location_function_offset(location));
}

/* An interpreter makes all of a script's calls from a few lines, unless ttop reads the script's. */
static uint64_t is_interpreted(const struct event *event)
{
	static const char *const interpreters[] = {
		"python", "pypy", "perl", "ruby", "php",   "lua",  "luajit", "node", "nodejs",
		"deno",	  "bun",  "jvm",  "java", "nio",   "beam", "mono",   "tcl",  "tclsh",
		"guile",  "R",	  "sh",	  "dash", "bash",  "zsh",  "ksh",    "fish", "busybox",
		"awk",	  "gawk", "mawk", "make", "julia", "qjs",  "coreclr"
	};

	if (stack_find_language(event->stack))
		return false;
	for (size_t depth = 0; depth < event->stack->depth; depth++) {
		const char *object = event->stack->frames[depth].location->object;
		const char *file = object ? path_basename(object) : "";

		if (!strcmp(file, "[jit]"))
			return true;
		file += starts_with(file, "lib") ? 3 : 0;

		size_t length = strcspn(file, "0123456789.-_ ");

		for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++)
			if (!strncmp(file, interpreters[i], length) && !interpreters[i][length])
				return true;
	}
	return false;
}

static struct value read_script_subject(struct field_reader *reader, const struct event *event)
{
	struct value subject = event_role(event, ROLE_SUBJECT);

	if ((subject.kind == VALUE_STRING || subject.kind == VALUE_TEXT) &&
	    remember_for_stack(reader, event, is_interpreted))
		return subject;
	return (struct value){ VALUE_NONE };
}

static struct value make_string(struct field_reader *reader, const char *bytes, size_t length)
{
	shared_put(reader->made);
	reader->made = length ? string_alloc(bytes, length) : NULL;
	return value_string(VALUE_STRING, reader->made);
}

static struct value make_text(struct field_reader *reader, const char *text)
{
	return make_string(reader, text, text ? strlen(text) : 0);
}

static const char *function_or_object(const struct stack_line *line)
{
	const char *object = line->frame->location->object;

	return line->name->symbol ?: object ? path_basename(object) : NULL;
}

static struct value read_stack(struct field_reader *reader, const struct stack *stack)
{
	struct buffer names = { 0 };

	for (struct stack_line line = { 0 }; stack_next_line(stack, &line);)
		buffer_printf(&names, "%s%s", names.length ? " < " : "",
			      function_or_object(&line) ?: "?");

	struct value value = make_string(reader, names.data, names.length);

	buffer_free(&names);
	return value;
}

static struct value read_container(struct field_reader *reader, const struct task *task)
{
	struct buffer name = { 0 };
	struct container container;

	if (!task_container(task, &container))
		return make_text(reader, task->cgroup && reader->kind == KIND_PLACE ?
						 path_basename(task->cgroup->text) :
						 NULL);
	if (reader->kind == KIND_PLACE)
		container_format_brief(&name, &container);
	else if (reader->kind == KIND_POD)
		buffer_add_text(&name, *container.pod ? container.pod : container.pod_id);
	else
		container_format_name(&name, &container);

	struct value value = make_string(reader, name.data, name.length);

	buffer_free(&name);
	return value;
}

static struct value number_if(bool known, int64_t number)
{
	return value_number(known ? VALUE_SIGNED : VALUE_NONE, known ? (uint64_t)number : 0);
}

struct value field_read(struct field_reader *reader, const struct event *event)
{
	const struct task *task = event->task;
	struct stack_line line;

	if (reader->kind >= KIND_COMM && !task)
		return (struct value){ VALUE_NONE };
	switch (reader->kind) {
	case KIND_VALUE:
		return read_slot(reader, event);
	case KIND_NAME:
		return make_text(reader, event->type->name);
	case KIND_TYPE:
		return make_text(reader, event->type->kind);
	case KIND_CPU:
		return number_if(event->cpu >= 0, event->cpu);
	case KIND_FAILED:
		return value_number(VALUE_BOOL, !!(event->flags & EVENT_FAILED));
	case KIND_ROUTINE:
		return value_number(VALUE_BOOL, !!(event->flags & EVENT_ROUTINE));
	case KIND_CALLER:
		return make_text(reader,
				 event_call_site(event, &line) ? function_or_object(&line) : NULL);
	case KIND_STACK:
		return read_stack(reader, event->stack);
	case KIND_SCRIPT_SUBJECT:
		return read_script_subject(reader, event);
	case KIND_COMM:
		return make_text(reader, task->comm);
	case KIND_PID:
		return number_if(true, task->pid);
	case KIND_THREAD:
	case KIND_TID:
		/* Lost rows are counted by process. */
		return number_if(!(event->flags & EVENT_LOST_ROWS), task->tid);
	case KIND_UID:
		return number_if(task->uid != UID_UNKNOWN, task->uid);
	case KIND_CGROUP:
		return value_string(VALUE_STRING, task->cgroup);
	case KIND_CONTAINER:
	case KIND_POD:
	case KIND_PLACE:
		break;
	}
	return read_container(reader, task);
}

struct value field_read_text(const struct field_reader *reader, const struct event *event)
{
	const struct field *field =
		reader->kind == KIND_VALUE ? event_type_field(event->type, reader->name) : NULL;

	return event_value(event, field && field->text_slot ? field->text_slot : NO_SLOT);
}

struct value field_read_shown(struct field_reader *reader, const struct event *event)
{
	struct value text = field_read_text(reader, event);

	return value_is_string(text) ? text : field_read(reader, event);
}

static uint64_t hash_value(struct value value)
{
	if (value.kind == VALUE_NONE || value.kind == VALUE_UNREADABLE)
		return value.kind;
	return hash_add(hash_add(0, VALUE_KIND_COUNT), value_hash(value));
}

/* For a text that depends only on @owner. Making it for each event would be slow. */
static uint64_t hash_of_owner(struct field_reader *reader, const struct event *event,
			      uint64_t owner)
{
	if (owner != reader->last_owner) {
		reader->last_owner = owner;
		reader->last_hash =
			reader->kind == KIND_NAME ? hash_text(event->type->name) :
			reader->kind == KIND_COMM ? hash_text(event->task->comm) :
						    hash_value(field_read(reader, event));
	}
	return reader->last_hash;
}

uint64_t field_hash(struct field_reader *reader, const struct event *event)
{
	switch (reader->kind) {
	case KIND_VALUE:
		return hash_value(read_slot(reader, event));
	case KIND_NAME:
	case KIND_TYPE:
		return hash_of_owner(reader, event, event->type->id + 1);
	case KIND_COMM:
	case KIND_CONTAINER:
	case KIND_POD:
	case KIND_PLACE:
		return event->task ? hash_of_owner(reader, event, event->task->shared.hash) : 0;
	case KIND_CALLER:
		return remember_for_stack(reader, event, hash_call_site);
	case KIND_STACK:
		return event->stack ? event->stack->code_hash : 0;
	case KIND_SCRIPT_SUBJECT:
		return hash_value(read_script_subject(reader, event));
	default:
		return hash_value(field_read(reader, event));
	}
}

bool field_needs_names(const char *name)
{
	return field_kind_of(name) == KIND_CALLER || field_kind_of(name) == KIND_STACK;
}

bool field_is_time(const char *name)
{
	size_t length = strlen(name);

	return (length > 3 && !strcmp(name + length - 3, "_ns")) || !strcmp(name, "duration");
}

static void add_test(struct buffer *filter, const char *name, const char *text, size_t length)
{
	buffer_add_text(filter, filter->length ? " and " : "");
	filter_format_term(filter, name, text, length);
}

void field_format_test(struct buffer *filter, const char *name, const struct event *event)
{
	/* The filter tests one line of a callchain at a time, so the caller stands for it. */
	struct field_reader reader = field_reader_of(strcmp(name, "stack") ? name : "caller");
	struct value value = field_read(&reader, event);
	struct buffer text = { 0 };
	struct stack_line site;

	if (reader.kind == KIND_SCRIPT_SUBJECT)
		name = event->type->role_slots[ROLE_PATH] == event->type->role_slots[ROLE_SUBJECT] ?
			       "path" :
			       "subject";
	else
		name = reader.kind == KIND_THREAD ? "tid" : reader.name;
	if (reader.kind == KIND_CALLER && event_call_site(event, &site) && !site.name->symbol)
		stack_format_function(&text, &site);
	else if (value_is_string(value))
		buffer_add_text(&text, value_text(value));
	else if (value.kind == VALUE_DURATION)
		buffer_printf(&text, "%lluns", (unsigned long long)value.as.number);
	else if (value.kind != VALUE_UNREADABLE)
		value_format(&text, value, false);
	if (text.length)
		add_test(filter, name, text.data, text.length);
	buffer_free(&text);
	field_reader_free(&reader);
}

int field_list_parse(struct name_list *names, const char *list, size_t limit, struct error *err)
{
	do {
		list += strspn(list, " ");

		size_t length = strcspn(list, ", ");

		if (!length)
			return error_usage(err,
					   "a field's name is missing. Write it like comm,errno.");
		if (names->count == limit)
			return error_usage(err, "at most %zu fields make a group. Leave some out.",
					   limit);
		vector_for_each(name, names)
			if (!strncmp(*name, list, length) && !(*name)[length])
				return error_usage(err, "%s is named twice. Leave one out.", *name);
		vector_push(names, xstrndup(list, length));
		list += length + strspn(list + length, " ");
	} while (*list == ',' ? *list++ : *list);
	return 0;
}

int field_check_name(const char *name, const struct name_list *known, struct error *err)
{
	const char *dot = strchr(name, '.');
	struct suggestion suggestion = { dot ? dot + 1 : name };

	if (field_kind_of(name) != KIND_VALUE)
		return 0;
	vector_for_each(each, known) {
		if (!strcmp(*each, name) || !strcmp(*each, suggestion.typed))
			return 0;
		suggestion_offer(&suggestion, *each);
	}
	if (suggestion.best)
		return error_usage(err, "there is no field '%s'. Did you mean %s?", name,
				   suggestion.best);
	return error_usage(err, "there is no field '%s'. ttop(1) lists them.", name);
}

int field_check_summable(const char *name, struct error *err)
{
	enum field_kind kind = field_kind_of(name);

	if (kind == KIND_FAILED || kind == KIND_ROUTINE ||
	    (kind == KIND_VALUE && strcmp(name, "errno") && strcmp(name, "path") &&
	     !strpbrk(name, ", ")))
		return 0;
	return error_usage(err, "'%s' is no quantity. Choose one number, such as duration or ret.",
			   name);
}
