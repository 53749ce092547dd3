#include "calls.h"

#include <errno.h>
#include <fcntl.h>
#include <ttop/base/hash.h>
#include <ttop/engine/capture.h>
#include <ttop/explain/imports.h>

#include "causes.h"
#include "entries.h"
#include "evidence.h"
#include "messages.h"
#include "signals_and_exits.h"
#include "socket_failures.h"
#include "values.h"

#define MAX_SLOTS (SLOT_ARGUMENTS + CALL_ARGUMENTS + TRAILER_NOTHING)
/* Those of operations that succeed are not removed, but the kernel uses their addresses again. */
#define MAX_SUBMISSIONS 16384

static uint8_t argument_slot(int index, uint8_t otherwise)
{
	return index == NO_ARGUMENT ? otherwise : (uint8_t)(SLOT_ARGUMENTS + index);
}

static uint8_t field_flags(const struct argument_type *type)
{
	return (type->flags & TYPE_VARIES ? FIELD_VARIES : 0) |
	       (type->flags & TYPE_OPTIONAL ? FIELD_OPTIONAL : 0);
}

const struct event_type *events_call_type(struct syscalls *syscalls, struct syscall *call)
{
	if (call->type)
		return call->type;

	uint8_t trailer = (uint8_t)(SLOT_ARGUMENTS + call->argument_count);
	uint8_t nothing = trailer + TRAILER_NOTHING;
	uint8_t subject = call->has_peer ? trailer + TRAILER_PEER :
					   argument_slot(call->subject,
							 argument_slot(call->descriptor, nothing));
	const struct field common[] = {
		{ "ret", NULL, SLOT_RESULT, call->returns_address ? FIELD_VARIES : 0 },
		{ "errno", NULL, SLOT_ERRNO },
		{ "duration_ns", NULL, SLOT_DURATION, FIELD_VARIES },
		{ "path", NULL, argument_slot(call->path, nothing) },
		{ "path_late", NULL, SLOT_PATH_LATE },
		{ "fd_path", NULL, trailer + TRAILER_FD_PATH },
		{ "subject", NULL, subject, FIELD_INTERNAL },
		{ "cwd", NULL, trailer + TRAILER_CWD, FIELD_OPTIONAL },
		{ "state", NULL, trailer + TRAILER_STATE, FIELD_OPTIONAL },
		{ "late", NULL, trailer + TRAILER_LATE, FIELD_OPTIONAL },
		{ "origin", NULL, trailer + TRAILER_WHY + WHY_ORIGIN,
		  FIELD_VARIES | (syscalls->config->why ? 0 : FIELD_OPTIONAL) },
		{ "ran_through", NULL, trailer + TRAILER_WHY + WHY_RAN_THROUGH,
		  FIELD_VARIES | FIELD_OPTIONAL },
		{ "origin_lines", NULL, trailer + TRAILER_WHY + WHY_LINES,
		  FIELD_VARIES | FIELD_OPTIONAL },
		{ "origin_exact", NULL, trailer + TRAILER_WHY + WHY_EXACT,
		  FIELD_VARIES | FIELD_OPTIONAL },
		CAUSE_FIELDS(trailer + TRAILER_CAUSE),
	};
	size_t common_count = ARRAY_SIZE(common) - (syscalls->causes ? 0 : CAUSE_FIELD_COUNT);
	struct field fields[CALL_ARGUMENTS + ARRAY_SIZE(common)];
	size_t count = 0;

	for (int i = 0; i < call->argument_count; i++)
		fields[count++] =
			(struct field){ call->arguments[i].name, "args", argument_slot(i, 0),
					field_flags(call->arguments[i].type) };
	memcpy(fields + count, common, sizeof(common));
	call->type =
		engine_add_type(syscalls->source.engine,
				&(struct event_type){ syscalls->source.class,
						      call->is_operation ? "uring" : "syscall",
						      call->name, fields, count + common_count });
	return call->type;
}

static const struct string *file_name(struct syscalls *syscalls, const struct item *file)
{
	if (!file)
		return NULL;
	format_file(&syscalls->text, file);
	return events_take_text(syscalls);
}

static struct value decode_argument(struct syscalls *syscalls, struct syscall *call,
				    const struct record_items *items, int index,
				    const struct string *file)
{
	struct argument *argument = &call->arguments[index];
	uint64_t number = items->record->args[index];

	if (ABI_NATIVE == ABI_ARM64 && !index && items->record->flags & RECORD_NO_FIRST_ARGUMENT)
		return (struct value){ VALUE_UNREADABLE };
	if (argument->last_text && argument->last_number == number)
		return value_string(VALUE_TEXT, argument->last_text);

	const struct call_argument decoded = {
		items, index, argument->type, call->layout, syscalls->config->all_fields, file
	};
	uint64_t result;
	struct value value = { argument_decode(&decoded, &syscalls->text, &result) };

	if (!value_is_string(value))
		return value_number(value.kind, value.kind == VALUE_UNREADABLE ? 0 : result);
	value.as.string = events_take_text(syscalls);
	if (argument->type->flags & TYPE_PURE ||
	    (argument->type->capture == CAPTURE_DIRFD && (int)number == AT_FDCWD)) {
		shared_put(argument->last_text);
		argument->last_text = shared_get(value.as.string);
		argument->last_number = number;
	}
	return value;
}

static bool is_late(const struct item *item)
{
	return item && (item->length || !(item->flags & ITEM_UNREADABLE)) &&
	       item->flags & ITEM_LATE;
}

/* The address at the other end of a message or, if that is unknown, the socket's descriptor. */
static struct value peer_value(struct syscalls *syscalls, const struct syscall *call,
			       const struct record_items *items, const struct value *values)
{
	struct address_item address;

	format_peer(&syscalls->text, call_address(call, items, &address) ? &address.head : NULL,
		    items->file[call->descriptor], items->payload[call->descriptor]);
	if (!syscalls->text.length)
		return values[SLOT_ARGUMENTS + call->descriptor];
	return value_string(VALUE_TEXT, events_take_text(syscalls));
}

static void decode_arguments(struct syscalls *syscalls, struct syscall *call,
			     const struct record_items *items, struct event *head,
			     struct value *values)
{
	struct value *trailer = values + SLOT_ARGUMENTS + call->argument_count;
	const struct string *base = file_name(syscalls, items->file[ITEM_CWD]);

	for (int i = 0; i < call->argument_count; i++) {
		const struct string *file = file_name(syscalls, items->file[i]);

		values[SLOT_ARGUMENTS + i] = decode_argument(syscalls, call, items, i, file);
		if (i == call->descriptor)
			trailer[TRAILER_FD_PATH] = value_string(VALUE_STRING, file);
		if (file && i + 1 == call->path &&
		    call->arguments[i].type->capture == CAPTURE_DIRFD &&
		    item_holds(items->memory[i + 1], 0) &&
		    (!items->memory[i + 1]->length || *item_data(items->memory[i + 1]) != '/'))
			base = file;
		if (is_late(items->memory[i]) || is_late(items->payload[i]))
			head->flags |= EVENT_LATE;
	}
	if (call->has_peer)
		trailer[TRAILER_PEER] = peer_value(syscalls, call, items, values);
	trailer[TRAILER_CWD] = value_string(VALUE_STRING, base);
	if (head->flags & EVENT_LATE)
		trailer[TRAILER_LATE] = value_number(VALUE_BOOL, true);
	if (call->path != NO_ARGUMENT && is_late(items->memory[call->path]))
		values[SLOT_PATH_LATE].as.number = true;
}

static struct value mark_state(struct syscalls *syscalls, const struct record *record,
			       struct event *head)
{
	if (record->flags & RECORD_BLOCKED) {
		head->flags |= EVENT_BLOCKED;
		buffer_add_text(&syscalls->text, "blocked");
	} else if (record->flags & RECORD_CONTINUED) {
		head->flags |= EVENT_CONTINUED;
		buffer_add_text(&syscalls->text, "continued");
	} else if (record->flags & RECORD_DEFERRED) {
		head->flags |= EVENT_DEFERRED;
		buffer_add_text(&syscalls->text, "deferred");
	} else {
		return (struct value){ VALUE_NONE };
	}
	return value_string(VALUE_TEXT, events_take_text(syscalls));
}

static struct value result_value(const struct syscall *call, const struct record *record,
				 uint32_t error)
{
	if (record->flags & RECORD_NO_RESULT)
		return (struct value){ VALUE_NONE };
	if (call->returns_address && !error)
		return value_number(VALUE_HEX, call->compat ? (uint32_t)record->result :
							      (uint64_t)record->result);
	return value_number(VALUE_SIGNED, record->result);
}

/* Remembers that a thread missed a file of this name, or tells whether it did. */
static bool track_search(struct syscalls *syscalls, pid_t tid, const struct item *path, bool missed)
{
	if (!item_holds(path, 1))
		return false;

	const char *start = item_data(path), *end = start + path->length;
	const char *slash = memrchr(start, '/', path->length), *name = slash ? slash + 1 : start;
	uint64_t key = hash_add(hash_bytes(name, end - name), tid);
	uint64_t *slot = &syscalls->missed_names[key % MISSED_NAMES];
	bool was_missed = *slot == key;

	if (missed || was_missed)
		*slot = missed ? key : 0;
	return was_missed;
}

static void emit_call(struct syscalls *syscalls, struct syscall *call,
		      const struct record_items *items, struct event *head)
{
	const struct record *record = items->record;
	const struct call_plan *plan = rules_plan_of(&syscalls->rules, record);
	size_t trailer = SLOT_ARGUMENTS + call->argument_count, count = trailer + TRAILER_NOTHING;
	struct value values[MAX_SLOTS];
	uint32_t error = syscalls_errno(syscalls, record);

	memset(values, 0, count * sizeof(*values));
	values[SLOT_PATH_LATE].kind = VALUE_BOOL;
	head->type = events_call_type(syscalls, call);
	if (error && !is_restart_code(error))
		head->flags |= EVENT_FAILED;
	if (plan_is_routine(plan, record->args[1], error))
		head->flags |= EVENT_ROUTINE;
	if (call->path != NO_ARGUMENT && !error && !(record->flags & RECORD_NO_RESULT))
		head->flags |= EVENT_FOUND;
	if (plan->flags & PLAN_SEARCHES && call->path != NO_ARGUMENT && error == ENOENT)
		track_search(syscalls, head->task->tid, items->memory[call->path], true);

	values[SLOT_RESULT] = result_value(call, record, error);
	values[SLOT_ERRNO] = events_errno_value(syscalls, error);
	if (record->flags & RECORD_TIMED)
		values[SLOT_DURATION] = value_number(VALUE_DURATION, record->duration_ns);
	decode_arguments(syscalls, call, items, head, values);
	if (call->path != NO_ARGUMENT && error == ENOENT &&
	    import_search_is_routine(head->stack,
				     value_text(values[SLOT_ARGUMENTS + call->path]))) {
		head->flags |= EVENT_ROUTINE;
		syscalls->routine_hidden++;
	}
	values[trailer + TRAILER_STATE] = mark_state(syscalls, record, head);
	if (head->flags & EVENT_FAILED && !call->is_operation)
		why_explain(syscalls->why, head, values, count, &values[trailer + TRAILER_WHY]);

	struct call_key key = { head->task->pid, record->number, error, call->compat };
	bool has_cause = syscalls->causes && plan_has_cause(plan, record->args[1], error);
	struct evidence evidence;

	if (syscalls->causes && call->path != NO_ARGUMENT &&
	    (error == ENOENT || head->flags & EVENT_FOUND))
		causes_note_path(syscalls->causes, head->task->pid,
				 value_text(values[SLOT_ARGUMENTS + call->path]), !error);
	if (has_cause)
		evidence_collect(&evidence, syscalls, call, items);
	if (has_cause && error == EMFILE)
		evidence.open_files =
			causes_recall_open_files(syscalls->causes, head, evidence.open_files);
	causes_emit(syscalls, head, values, count, has_cause ? &evidence : NULL,
		    head->flags & (EVENT_QUIET | EVENT_BLOCKED) || call->is_operation ? NULL :
											&key);
}

/* A thread that executes a program takes over the number of the main thread, which ends. */
static uint64_t thread_exec_key(const struct task *task)
{
	return (uint64_t)task->pid << 32;
}

static uint64_t entry_key(const struct syscall *call, const struct task *task)
{
	bool becomes_main_thread = call->plan_flags & PLAN_EXECUTES && task->tid != task->pid;

	return becomes_main_thread ? thread_exec_key(task) : (uint64_t)task->tid;
}

static void finish_call(struct syscalls *syscalls, struct syscall *call, struct record_items *items,
			struct event *head)
{
	struct entry *entry = NULL;
	struct item *path = NULL;
	struct record merged;

	if (items->record->flags & RECORD_HAS_ENTRY)
		entry = map_remove(&syscalls->entries, entry_key(call, head->task));
	if (!entry && call->plan_flags & PLAN_EXECUTES)
		entry = map_remove(&syscalls->entries, thread_exec_key(head->task));
	if (entry && entry->record.entry_ns == items->record->entry_ns) {
		entry_merge(entry, call, items);
		merged = *items->record;
		memcpy(merged.args, entry->record.args, sizeof(merged.args));
		items->record = &merged;
		path = exec_path_as_passed(call, items);
		if (path)
			items->memory[call->path] = path;
		if (entry->stack && !merged.result)
			head->stack = entry->stack;
	}
	emit_call(syscalls, call, items, head);
	items->record = NULL;
	free(path);
	entry_free(entry);
}

static void finish_operation(struct syscalls *syscalls, uint64_t request,
			     struct record_items *items, struct event *head)
{
	struct syscall *operation =
		catalog_find_operation(&syscalls->catalog, items->record->number);
	struct entry *entry = map_remove(&syscalls->submissions, request);

	if (entry && entry->record.entry_ns == items->record->entry_ns) {
		entry_merge(entry, operation, items);
		head->stack = entry->stack ?: head->stack;
	} else if (operation->subject != NO_ARGUMENT) {
		/* The submission was lost, and its memory may hold another name by now. */
		memset(items->memory, 0, sizeof(items->memory));
	}
	emit_call(syscalls, operation, items, head);
	entry_free(entry);
}

static void handle_operation(struct syscalls *syscalls, const struct record_origin *where,
			     struct record_items *items, struct event *head)
{
	bool is_submission = items->record->kind == RECORD_SUBMISSION;
	struct uring_note note;

	if (!items->note)
		return;
	item_copy(&note, sizeof(note), items->note);
	if (where->stack || !is_submission)
		head->stack = source_unwind(
			&syscalls->source, where->thread, NULL, 0, where->stack,
			items->record->flags & RECORD_STACK_SHED ? STACK_SHED : STACK_KERNEL_ONLY);
	if (syscalls->submissions.count >= MAX_SUBMISSIONS)
		map_free(&syscalls->submissions, entry_free);
	if (is_submission)
		entry_keep(&syscalls->submissions, note.request, items, head);
	else
		finish_operation(syscalls, note.request, items, head);
}

static void count_call(struct syscalls *syscalls, const struct syscall *call,
		       const struct record *record, const struct task *task)
{
	struct call_counts counts = { 1, record->duration_ns, record->duration_ns };

	memcpy(counts.comm, task->comm, sizeof(counts.comm));
	totals_add(&syscalls->unsent, call->name, task->pid, (int)syscalls_errno(syscalls, record),
		   &counts);
	source_count_filtered(&syscalls->source, 1);
}

static void note_active_thread(struct syscalls *syscalls, pid_t tid)
{
	if (tid != syscalls->last_active_thread)
		map_put(&syscalls->active_threads, tid, syscalls);
	syscalls->last_active_thread = tid;
}

void events_handle(struct syscalls *syscalls, const struct record_origin *where,
		   struct record_items *items)
{
	const struct record *record = items->record;
	struct event head = { .time_ns = where->time_ns,
			      .task = thread_task(where->thread),
			      .cpu = (int16_t)where->cpu };
	struct syscall *call;

	if (record->kind == RECORD_MESSAGE) {
		messages_handle(syscalls, items, &head);
		return;
	}
	if (record_is_operation(record)) {
		handle_operation(syscalls, where, items, &head);
		return;
	}
	/* An entry without a stack leaves it to the record of the return. */
	if (record->kind != RECORD_FOUND && !syscalls->rules.count_only &&
	    (record->kind != RECORD_ENTRY || where->stack))
		head.stack = source_unwind(&syscalls->source, where->thread, NULL, 0, where->stack,
					   record->flags & RECORD_STACK_SHED ? STACK_SHED :
									       STACK_KERNEL_ONLY);
	/* Its frames tell whether the failure is routine. */
	if (record->result == -ENOENT && where->stack && where->stack->python.size)
		head.stack = engine_whole_stack(syscalls->source.engine, head.stack);
	if (record->kind == RECORD_SIGNAL || record->kind == RECORD_EXIT) {
		emit_signal_or_exit(syscalls, items, &head);
		return;
	}
	if (record->kind >= RECORD_NETLINK) {
		emit_socket_failure(syscalls, items, &head);
		return;
	}
	call = catalog_find(&syscalls->catalog, record->flags & RECORD_COMPAT, record->number);
	if (record->kind == RECORD_ENTRY) {
		entry_keep(&syscalls->entries, entry_key(call, head.task), items, &head);
	} else if (record->kind == RECORD_FOUND) {
		head.flags = EVENT_QUIET;
		if ((call->path != NO_ARGUMENT &&
		     track_search(syscalls, head.task->tid, items->memory[call->path], false)) ||
		    record->flags & RECORD_RETRIED)
			emit_call(syscalls, call, items, &head);
	} else if (syscalls->rules.count_only) {
		count_call(syscalls, call, record, head.task);
	} else {
		if (!syscalls->rules.failing_only && !(record->flags & RECORD_BLOCKED))
			note_active_thread(syscalls, head.task->tid);
		finish_call(syscalls, call, items, &head);
	}
}

void events_forget_thread(struct syscalls *syscalls, pid_t tid)
{
	entry_free(map_remove(&syscalls->entries, tid));
}

void events_forget_all(struct syscalls *syscalls)
{
	map_free(&syscalls->entries, entry_free);
	map_free(&syscalls->submissions, entry_free);
}
