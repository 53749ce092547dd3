#include <fnmatch.h>
#include <math.h>
#include <ttop/base/errnos.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>
#include <ttop/callchain/stack.h>
#include <ttop/process/task.h>

#include "filter_private.h"

/* As strcasestr(), which prepares the word anew for each text and is much slower. */
static bool holds_word(const char *text, size_t length, const char *word, size_t word_length)
{
	const char case_bit = 'a' ^ 'A';
	const char first = (char)(word[0] | case_bit);

	for (size_t at = 0; at + word_length <= length && word_length; at++)
		if ((text[at] | case_bit) == first && !strncasecmp(text + at, word, word_length))
			return true;
	return !word_length;
}

static bool text_matches(const struct node *node, const char *text, size_t length)
{
	if (node->kind == NODE_WORD)
		return holds_word(text, length, node->text, node->length);
	if (node->comparison == COMPARE_EQUAL)
		return length == node->length && !memcmp(text, node->text, length);
	if (node->comparison != COMPARE_MATCH)
		return false;
	if (node->is_glob)
		return !fnmatch(node->text, text, FNM_NOESCAPE);
	return memmem(text, length, node->text, node->length);
}

static bool name_matches(const struct node *node, const char *name)
{
	return name && text_matches(node, name, strlen(name));
}

/* The cache entry for @hash. *@known tells whether it holds the answer. */
static uint64_t *memo_find(struct node *node, uint64_t hash, bool *known)
{
	if (!node->memo)
		node->memo = xcalloc(MEMO_SLOTS, sizeof(*node->memo));

	uint64_t *place = &node->memo[hash >> 2 & (MEMO_SLOTS - 1)];

	*known = (*place | 1) == (hash | 3);
	return place;
}

static bool memo_keep(uint64_t *place, uint64_t hash, bool answer)
{
	*place = (hash | 3) - !answer;
	return answer;
}

static bool list_matches(const struct node *node, const struct string *list)
{
	for (const char *item = list->text; item < list->text + list->length;
	     item += strlen(item) + 1)
		if (name_matches(node, item))
			return true;
	return false;
}

static bool string_matches(struct node *node, const struct string *string, bool is_list)
{
	bool known;
	uint64_t hash = string ? string->shared.hash : 0, *place = memo_find(node, hash, &known);

	if (known || !string)
		return string && *place & 1;
	return memo_keep(place, hash,
			 is_list ? list_matches(node, string) :
				   text_matches(node, string->text, string->length));
}

static bool order_matches(const struct node *node, int order)
{
	switch (node->comparison) {
	case COMPARE_LESS:
		return order < 0;
	case COMPARE_AT_MOST:
		return order <= 0;
	case COMPARE_GREATER:
		return order > 0;
	case COMPARE_AT_LEAST:
		return order >= 0;
	default:
		return order == 0;
	}
}

static bool number_matches(struct filter *filter, const struct node *node, struct value value)
{
	bool negative = value.kind == VALUE_SIGNED && value.as.signed_number < 0;

	if (node->comparison == COMPARE_MATCH) {
		buffer_clear(&filter->scratch);
		value_format(&filter->scratch, value, false);
		return name_matches(node, buffer_text(&filter->scratch));
	}
	/* A time with its unit also suits a plain number of nanoseconds, such as a probe's. */
	if (node->is_duration && !negative && (value.kind == VALUE_DURATION || !node->is_number))
		return order_matches(node, COMPARE(value.as.number, node->duration_ns));
	if (!node->is_number)
		return false;
	if (negative != node->is_negative)
		return order_matches(node, negative ? -1 : 1);
	return order_matches(node, COMPARE(value.as.number, node->number));
}

static bool signed_matches(struct filter *filter, const struct node *node, int64_t number)
{
	return number_matches(filter, node, value_number(VALUE_SIGNED, number));
}

static bool value_matches(struct filter *filter, struct node *node, struct value value)
{
	if (value.kind == VALUE_NONE || value.kind == VALUE_UNREADABLE || value.kind == VALUE_BYTES)
		return false;
	if (!value_is_string(value))
		return number_matches(filter, node, value);
	if (value.kind == VALUE_LABELLED && node->is_number && node->comparison != COMPARE_MATCH)
		return signed_matches(filter, node, strtoll(value.as.string->text, NULL, 10));
	return string_matches(node, value.as.string, value.kind == VALUE_LIST);
}

static const struct type_note *note_for(struct node *node, const struct event_type *type)
{
	while (node->types.count <= type->id)
		vector_push(&node->types, (struct type_note){ 0 });

	struct type_note *note = &node->types.items[type->id];

	if (note->known)
		return note;

	const struct field *field = node->field ? event_type_field(type, node->field) : NULL;

	note->known = true;
	note->slot = field ? field->slot : NO_SLOT;
	note->text_slot = field && field->text_slot ? field->text_slot : NO_SLOT;
	if (node->field && !strcmp(node->field, "duration") &&
	    type->role_slots[ROLE_DURATION] != NO_SLOT)
		note->slot = type->role_slots[ROLE_DURATION];
	note->matches = name_matches(node, node->subject == SUBJECT_TYPE ? type->kind : type->name);
	return note;
}

/* A function without a symbol goes by the name that the views give it. */
static bool function_matches(const struct node *node, const struct stack_line *line)
{
	struct buffer name = { 0 };

	if (line->name->symbol)
		return name_matches(node, line->name->symbol);
	stack_format_function(&name, line);

	bool matches = name_matches(node, buffer_text(&name));

	buffer_free(&name);
	return matches;
}

static bool line_matches(const struct node *node, const struct stack_line *line)
{
	const char *object = line->frame->location->object, *file = line->name->file;

	return function_matches(node, line) || (file && name_matches(node, path_basename(file))) ||
	       (object && name_matches(node, path_basename(object)));
}

static bool stack_matches(struct node *node, const struct event *event)
{
	const struct stack *stack = event->stack;

	if (!stack)
		return false;

	struct stack_line line = { 0 };
	bool known, found = false;
	uint64_t key = stack->code_hash + (event->flags & EVENT_IN_CALLEE);
	uint64_t *place = memo_find(node, key, &known);

	if (known)
		return *place & 1;

	bool final = stack_is_named(stack);

	if (node->subject == SUBJECT_STACK)
		while (!found && stack_next_line(stack, &line))
			found = line_matches(node, &line);
	else if (event_call_site(event, &line))
		found = node->kind == NODE_WORD ? name_matches(node, line.name->symbol) :
						  line_matches(node, &line);
	return final ? memo_keep(place, key, found) : found;
}

static bool comm_matches(struct node *node, const struct task *task)
{
	bool known;
	uint64_t *place = memo_find(node, task->shared.hash, &known);

	return known ? *place & 1 :
		       memo_keep(place, task->shared.hash, name_matches(node, task->comm));
}

/* A word without a field matches any text that the event's row shows. */
static bool word_matches(struct node *node, const struct event *event)
{
	const struct task *task = event->task;

	if (note_for(node, event->type)->matches)
		return true;
	if (task && (comm_matches(node, task) ||
		     (node->is_number && (node->number == (uint64_t)task->pid ||
					  node->number == (uint64_t)task->tid))))
		return true;
	for (size_t slot = 0; slot < (event->type->first_detail_slot ?: event_value_count(event));
	     slot++) {
		struct value value = event_value(event, slot);

		if (value_is_string(value) && value.kind != VALUE_BYTES &&
		    string_matches(node, value.as.string, value.kind == VALUE_LIST))
			return true;
	}
	return stack_matches(node, event);
}

static bool container_matches(struct filter *filter, const struct node *node,
			      const struct container *container)
{
	size_t length = strlen(container->id);

	/* An id may be given by its start, as container tools print it. */
	if (node->comparison == COMPARE_EQUAL && node->length >= CONTAINER_SHORT_ID &&
	    strcmp(container->id, container->name))
		length = MIN(length, node->length);
	buffer_clear(&filter->scratch);
	buffer_add(&filter->scratch, container->id, length);
	return (*container->name && name_matches(node, container->name)) ||
	       (length && name_matches(node, buffer_text(&filter->scratch)));
}

static bool pod_matches(const struct node *node, const struct container *container)
{
	return (*container->pod && name_matches(node, container->pod)) ||
	       (*container->pod_id && name_matches(node, container->pod_id));
}

/* The bits of a float or of an error pointer say nothing of its order, but its text does. */
static bool read_quantity(struct value value, const char *text, double *out)
{
	char *end;

	if (value.kind != VALUE_HEX)
		return false;
	if (starts_with(text, "-E")) {
		*out = (double)value.as.signed_number;
		return true;
	}
	*out = strtod(text, &end);
	return end != text && !*end && !strchr(text, 'x');
}

/* A field that has a text beside its number is tested by whichever of them the term gives. */
static bool field_matches(struct filter *filter, struct node *node, const struct event *event)
{
	const struct type_note *note = note_for(node, event->type);
	struct value value = event_value(event, note->slot);
	struct value text = event_value(event, note->text_slot);
	double quantity;

	if (!value_is_string(text))
		return value_matches(filter, node, value);
	if (node->is_real && node->comparison != COMPARE_MATCH &&
	    read_quantity(value, value_text(text), &quantity))
		return !isnan(quantity) && order_matches(node, COMPARE(quantity, node->real));
	return value_matches(filter, node, text) || value_matches(filter, node, value);
}

static bool term_matches(struct filter *filter, struct node *node, const struct event *event)
{
	const struct task *task = event->task;
	struct container container;

	switch (node->subject) {
	case SUBJECT_FIELD:
		return field_matches(filter, node, event);
	case SUBJECT_PID:
		return task && signed_matches(filter, node, task->pid);
	case SUBJECT_TID:
		return task && signed_matches(filter, node, task->tid);
	case SUBJECT_UID:
		return task && task->uid != UID_UNKNOWN && signed_matches(filter, node, task->uid);
	case SUBJECT_CPU:
		return signed_matches(filter, node, event->cpu);
	case SUBJECT_COMM:
		return task && comm_matches(node, task);
	case SUBJECT_NAME:
	case SUBJECT_TYPE:
		return note_for(node, event->type)->matches;
	case SUBJECT_CGROUP:
		return task && string_matches(node, task->cgroup, false);
	case SUBJECT_CONTAINER:
		return task_container(task, &container) &&
		       container_matches(filter, node, &container);
	case SUBJECT_POD:
		return task_container(task, &container) && pod_matches(node, &container);
	case SUBJECT_STACK:
	case SUBJECT_CALLER:
		return stack_matches(node, event);
	case SUBJECT_FAILED:
		return signed_matches(filter, node, !!(event->flags & EVENT_FAILED));
	case SUBJECT_ROUTINE:
		return signed_matches(filter, node, !!(event->flags & EVENT_ROUTINE));
	}
	return false;
}

static bool matches(struct filter *filter, struct node *node, const struct event *event)
{
	switch (node->kind) {
	case NODE_AND:
		return matches(filter, node->left, event) && matches(filter, node->right, event);
	case NODE_OR:
		return matches(filter, node->left, event) || matches(filter, node->right, event);
	case NODE_NOT:
		return !matches(filter, node->left, event);
	case NODE_WORD:
		return word_matches(node, event);
	case NODE_TERM:
		return term_matches(filter, node, event);
	}
	return false;
}

bool filter_matches(struct filter *filter, const struct event *event)
{
	return !filter || matches(filter, filter->root, event);
}

bool filter_needs_names(const struct filter *filter)
{
	if (filter)
		vector_for_each(node, &filter->nodes)
			if ((*node)->kind == NODE_WORD || (*node)->subject == SUBJECT_STACK ||
			    (*node)->subject == SUBJECT_CALLER)
				return true;
	return false;
}

bool filter_is_alternative(const struct filter *filter)
{
	return filter->root->kind == NODE_OR;
}

static void list_errnos(const struct node *node, bool wanted, struct id_list *errnos)
{
	if (node->left)
		list_errnos(node->left, node->kind == NODE_NOT ? !wanted : wanted, errnos);
	if (node->right)
		list_errnos(node->right, wanted, errnos);
	if (!wanted || !node->text)
		return;
	if (node->kind == NODE_WORD && !node->is_number && errno_parse(node->text))
		id_list_add(errnos, errno_parse(node->text));
	if (node->kind == NODE_TERM && !strcmp(node->field, "errno"))
		for (int number = 1; number <= ERRNO_MAX; number++)
			if (name_matches(node, errno_name(number)))
				id_list_add(errnos, number);
}

void filter_list_errnos(const struct filter *filter, struct id_list *errnos)
{
	if (filter)
		list_errnos(filter->root, true, errnos);
}
