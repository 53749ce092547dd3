#include "signals_and_exits.h"

#include <signal.h>
#include <sys/wait.h>
#include <ttop/base/units.h>

#include "causes.h"
#include "evidence.h"
#include "values.h"

/* When threads end together, several may report the exit of their process. */
#define SAME_EXIT_NS NS_PER_S

enum {
	SIGNAL_SUBJECT,
	SIGNAL_ACTION,
	SIGNAL_CODE,
	SIGNAL_SENDER,
	SIGNAL_ADDRESS,
	SIGNAL_CAUSE,
	SIGNAL_SLOTS = SIGNAL_CAUSE + CAUSE_SLOTS
};
enum {
	EXIT_SUBJECT,
	EXIT_STATUS,
	EXIT_SIGNAL,
	EXIT_CORE,
	/* The rest only where causes are wanted. */
	EXIT_ARGV,
	EXIT_SENDER_PID,
	EXIT_SENDER_COMM,
	EXIT_SENDER_UID,
	EXIT_LAST_STDERR,
	EXIT_CAUSE,
	EXIT_SLOTS = EXIT_CAUSE + CAUSE_SLOTS
};

void signals_and_exits_add_types(struct syscalls *syscalls)
{
	static const struct field signal_fields[] = {
		{ "code", "args", SIGNAL_CODE },
		{ "sender", "args", SIGNAL_SENDER, FIELD_OPTIONAL | FIELD_VARIES },
		{ "addr", "args", SIGNAL_ADDRESS, FIELD_OPTIONAL | FIELD_VARIES },
		{ "action", "args", SIGNAL_ACTION },
		{ "subject", NULL, SIGNAL_SUBJECT, FIELD_INTERNAL },
		CAUSE_FIELDS(SIGNAL_CAUSE),
	};
	static const struct field exit_fields[] = {
		{ "status", NULL, EXIT_STATUS },
		{ "signal", NULL, EXIT_SIGNAL },
		{ "core_dumped", NULL, EXIT_CORE },
		{ "subject", NULL, EXIT_SUBJECT, FIELD_INTERNAL },
		{ "argv", NULL, EXIT_ARGV, FIELD_VARIES | FIELD_STARTS_DETAILS },
		{ "sender", NULL, EXIT_SENDER_COMM, FIELD_VARIES | FIELD_NULL_GROUP },
		{ "pid", "sender", EXIT_SENDER_PID, FIELD_VARIES },
		{ "comm", "sender", EXIT_SENDER_COMM, FIELD_VARIES },
		{ "uid", "sender", EXIT_SENDER_UID, FIELD_VARIES },
		{ "last_stderr", NULL, EXIT_LAST_STDERR, FIELD_VARIES },
		CAUSE_FIELDS(EXIT_CAUSE),
	};
	struct event_type model = { syscalls->source.class, "exit", "exit", exit_fields,
				    syscalls->causes ? ARRAY_SIZE(exit_fields) : EXIT_ARGV };
	size_t signal_field_count = syscalls->causes ? ARRAY_SIZE(signal_fields) : SIGNAL_CAUSE;
	struct buffer name = { 0 };

	if (syscalls->exit_type)
		return;
	syscalls->exit_type = engine_add_type(syscalls->source.engine, &model);
	for (int number = 1; number < SIGNAL_LIMIT; number++) {
		buffer_clear(&name);
		format_signal(&name, number);
		model = (struct event_type){ syscalls->source.class, "signal", buffer_text(&name),
					     signal_fields, signal_field_count };
		syscalls->signal_types[number] = engine_add_type(syscalls->source.engine, &model);
	}
	buffer_free(&name);
}

/* The set that names a code which the kernel gave; NULL if there is none. */
static const char *kernel_codes(int number)
{
	switch (number) {
	case SIGSEGV:
		return "segv_code";
	case SIGBUS:
		return "bus_code";
	case SIGFPE:
		return "fpe_code";
	case SIGILL:
		return "ill_code";
	case SIGCHLD:
		return "child_code";
	default:
		return NULL;
	}
}

static const char *action_name(int number, uint64_t handler)
{
	if (handler > (uint64_t)SIG_IGN)
		return "handled";
	if (signal_is_fatal(number, handler))
		return "fatal";
	return !handler && number >= SIGSTOP && number <= SIGTTOU ? "stops" : "ignored";
}

static void emit_signal(struct syscalls *syscalls, const struct record_items *items,
			struct event *head)
{
	const struct record *record = items->record;
	int number = (int)record->args[0], code = (int)record->args[1];
	const char *codes = code > 0 && code != SI_KERNEL ? kernel_codes(number) : NULL;
	struct value values[SIGNAL_SLOTS] = { 0 };
	bool detailed = !(record->flags & RECORD_NO_DETAIL);
	uint64_t detail = record->args[2];

	if (number <= 0 || number >= SIGNAL_LIMIT)
		return;
	head->type = syscalls->signal_types[number];
	if (signal_is_fatal(number, record->args[3]))
		head->flags |= EVENT_FAILED | EVENT_FATAL;
	constants_format_named(&syscalls->text, codes ? codes : "signal_origin", (uint32_t)code);
	values[SIGNAL_CODE] = value_string(VALUE_TEXT, events_take_text(syscalls));
	buffer_add_text(&syscalls->text, action_name(number, record->args[3]));
	values[SIGNAL_ACTION] = value_string(VALUE_TEXT, events_take_text(syscalls));
	values[SIGNAL_SUBJECT] = values[SIGNAL_ACTION];
	if (detailed && codes && number != SIGCHLD)
		values[SIGNAL_ADDRESS] = value_number(VALUE_HEX, detail);
	else if (detailed && (codes || code == SI_USER || code == SI_TKILL || code == SI_QUEUE))
		values[SIGNAL_SENDER] = value_number(VALUE_SIGNED, (uint32_t)detail);

	bool has_cause = syscalls->causes && head->flags & EVENT_FAILED;
	struct evidence evidence;

	if (has_cause)
		evidence_collect(&evidence, syscalls, NULL, items);
	causes_emit(syscalls, head, values, SIGNAL_SLOTS, has_cause ? &evidence : NULL, NULL);
}

static bool is_repeated_exit(struct syscalls *syscalls, const struct event *head)
{
	for (size_t i = 0; i < RECENT_EXITS; i++)
		if (syscalls->recent_exits[i].pid == head->task->pid &&
		    head->time_ns - syscalls->recent_exits[i].time_ns < SAME_EXIT_NS)
			return true;
	syscalls->recent_exits[syscalls->exit_count++ % RECENT_EXITS] =
		(struct recent_exit){ head->task->pid, head->time_ns };
	return false;
}

static void emit_explained_exit(struct syscalls *syscalls, const struct record_items *items,
				const struct event *head, struct value *values)
{
	struct evidence evidence;
	const struct sender_facts *sender = &evidence.death.sender;

	evidence_collect(&evidence, syscalls, NULL, items);
	values[EXIT_ARGV] = value_string(VALUE_LIST, head->task->command_line);
	if (sender->signal && sender->origin == SENT_BY_PROCESS) {
		values[EXIT_SENDER_PID] = value_number(VALUE_SIGNED, sender->pid);
		values[EXIT_SENDER_COMM] =
			value_string(VALUE_STRING, source_string(&syscalls->source, sender->comm,
								 strnlen(sender->comm, COMM_SIZE)));
		values[EXIT_SENDER_UID] = value_number(VALUE_UNSIGNED, sender->uid);
	}
	if (head->flags & EVENT_FAILED)
		values[EXIT_LAST_STDERR] =
			value_string(VALUE_STRING, evidence_error_output(syscalls, items));
	evidence.library_tries = causes_take_library_tries(syscalls->causes, head->task->pid);
	causes_emit(syscalls, head, values, EXIT_SLOTS,
		    head->flags & EVENT_FAILED ? &evidence : NULL, NULL);
	shared_put(evidence.library_tries);
}

static void emit_exit(struct syscalls *syscalls, const struct record_items *items,
		      struct event *head)
{
	const struct record *record = items->record;
	struct value values[EXIT_SLOTS] = { 0 };
	int status = (int)record->args[0];

	if (is_repeated_exit(syscalls, head))
		return;
	/* Findings need to know that a process ended well. */
	if (!status && (syscalls->rules.failing_only || record->flags & RECORD_QUIET))
		head->flags |= EVENT_QUIET;
	head->type = syscalls->exit_type;
	head->stack = NULL;
	head->flags |= status ? EVENT_FAILED : 0;
	values[EXIT_CORE] = value_number(VALUE_BOOL, WCOREDUMP(status) != 0);
	if (record->flags & RECORD_NO_DETAIL) {
		buffer_add_text(&syscalls->text, "killed by a signal");
	} else {
		if (WIFEXITED(status)) {
			values[EXIT_STATUS] = value_number(VALUE_SIGNED, WEXITSTATUS(status));
		} else {
			format_signal(&syscalls->text, WTERMSIG(status));
			values[EXIT_SIGNAL] = value_string(VALUE_TEXT, events_take_text(syscalls));
		}
		format_wait_status(&syscalls->text, status);
	}
	values[EXIT_SUBJECT] = value_string(VALUE_TEXT, events_take_text(syscalls));
	if (syscalls->causes)
		emit_explained_exit(syscalls, items, head, values);
	else
		causes_emit(syscalls, head, values, EXIT_SLOTS, NULL, NULL);
}

void emit_signal_or_exit(struct syscalls *syscalls, const struct record_items *items,
			 struct event *head)
{
	if (items->record->kind == RECORD_SIGNAL)
		emit_signal(syscalls, items, head);
	else
		emit_exit(syscalls, items, head);
}
