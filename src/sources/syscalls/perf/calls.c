/* Pairs the samples of entries, paths and results into records. */
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <ttop/callchain/user_stack.h>

#include "backend.h"

#define KEPT_STRINGS 3

struct exit_event {
	int64_t number, result;
};

struct kept_string {
	uint64_t address; /* 0 for none */
	int number;
	bool cut;
	struct buffer text;
};

struct thread_call {
	bool inside;
	struct record entry;
	uint64_t entry_registers[2]; /* ENTRY_REGISTERS */
	struct kept_string strings[KEPT_STRINGS];
	size_t next_string;
};

static uint64_t read_field(struct trace_field field, const struct perf_sample *sample)
{
	return trace_field_read(field, sample->raw, sample->raw_size);
}

void thread_call_free(void *memory)
{
	struct thread_call *call = memory;

	for (size_t i = 0; call && i < KEPT_STRINGS; i++)
		buffer_free(&call->strings[i].text);
	free(call);
}

static struct thread_call *call_of(struct perf_backend *perf, pid_t tid)
{
	struct thread_call *call = map_get(&perf->calls, tid);

	if (!call) {
		call = xnew(struct thread_call);
		map_put(&perf->calls, tid, call);
	}
	return call;
}

#ifdef __x86_64__
/* The syscall instruction leaves its return address in rcx, which int 0x80 does not. */
static bool entered_compat(const struct perf_sample *sample)
{
	return sample->registers && (sample->registers_abi == PERF_SAMPLE_REGS_ABI_32 ||
				     sample->registers[0] != sample->registers[1]);
}

/* The argument registers survive the call. */
static void recover_arguments(struct record *record, const struct registers *registers)
{
	static const uint8_t orders[2][CALL_ARGUMENTS] = {
		{ PERF_REG_X86_DI, PERF_REG_X86_SI, PERF_REG_X86_DX, PERF_REG_X86_R10,
		  PERF_REG_X86_R8, PERF_REG_X86_R9 },
		{ PERF_REG_X86_BX, PERF_REG_X86_CX, PERF_REG_X86_DX, PERF_REG_X86_SI,
		  PERF_REG_X86_DI, PERF_REG_X86_BP },
	};
	bool compat = record->flags & RECORD_COMPAT;

	for (size_t i = 0; i < CALL_ARGUMENTS; i++)
		record->args[i] =
			registers->value[orders[compat][i]] & (compat ? UINT32_MAX : UINT64_MAX);
}

/* The arguments are evidence enough. */
static bool is_same_caller(const struct thread_call *call, const struct registers *registers)
{
	return true;
}
#else
static bool entered_compat(const struct perf_sample *sample)
{
	return sample->registers_abi == PERF_SAMPLE_REGS_ABI_32;
}

/* The result has replaced the first argument, which only the entry had. */
static void recover_arguments(struct record *record, const struct registers *registers)
{
	for (size_t i = 1; i < CALL_ARGUMENTS; i++)
		record->args[i] = registers->value[i] &
				  (record->flags & RECORD_COMPAT ? UINT32_MAX : UINT64_MAX);
	record->flags |= RECORD_NO_FIRST_ARGUMENT;
}

/* Tells apart most calls that differ only in their first argument. */
static bool is_same_caller(const struct thread_call *call, const struct registers *registers)
{
	return call->entry_registers[0] == registers->value[PERF_REG_ARM64_LR] &&
	       call->entry_registers[1] == registers->value[PERF_REG_ARM64_SP];
}
#endif

static const struct call_plan *plan_of(const struct perf_backend *perf, const struct record *record)
{
	return rules_plan(&perf->syscalls->rules, record->flags & RECORD_COMPAT, record->number);
}

static const struct kept_string *find_string(const struct thread_call *call,
					     const struct record *record, int index)
{
	for (size_t i = 0; call && record->flags & RECORD_TIMED && i < KEPT_STRINGS; i++) {
		const struct kept_string *string = &call->strings[i];

		if (string->address && string->address == record->args[index] &&
		    (string->number == ANY_CALL || string->number == record->number))
			return string;
	}
	return NULL;
}

/* A syscall's own event has a dot for each byte that the kernel finds unprintable. */
static bool may_hide_bytes(const struct kept_string *string)
{
	return string->number != ANY_CALL && memchr(string->text.data, '.', string->text.length);
}

/* Whether @late is what the kernel saw, and tells more of it than the kernel's copy. */
static bool improves_on(const struct item *late, const struct kept_string *string)
{
	const uint8_t *bytes = (const uint8_t *)item_data(late);
	bool revealed = false;

	if (!item_holds(late, string->text.length) ||
	    (!string->cut && late->length != string->text.length))
		return false;
	for (size_t i = 0; i < string->text.length; i++) {
		uint8_t copied = (uint8_t)string->text.data[i];

		if (bytes[i] != copied && (copied != '.' || (bytes[i] >= ' ' && bytes[i] <= '~')))
			return false;
		revealed |= bytes[i] != copied;
	}
	return revealed || string->cut;
}

static void add_argument(struct perf_backend *perf, const struct thread_call *call,
			 const struct record *record, int index)
{
	const struct call_plan *plan = plan_of(perf, record);
	const struct kept_string *string = find_string(call, record, index);
	bool memory_replaced = plan->flags & PLAN_EXECUTES && !record->result;
	size_t start = perf->record.length;

	if ((!string || string->cut || may_hide_bytes(string)) && !memory_replaced)
		late_read_argument(&perf->read, plan->captures[index], index);
	if (!string || (perf->record.length > start &&
			improves_on((const void *)(perf->record.data + start), string)))
		return;
	perf->record.length = start;
	record_add_item(&perf->record,
			(struct item){ (uint32_t)string->text.length, ITEM_MEMORY, (uint8_t)index,
				       string->cut ? ITEM_CUT | ITEM_LATE : 0 },
			string->text.data);
}

static void deliver(struct perf_backend *perf, const struct perf_sample *sample,
		    const struct thread_call *call, const struct record *record,
		    const struct user_stack *stack)
{
	struct syscalls *syscalls = perf->syscalls;
	struct record_origin where = { perf_sample_thread(syscalls->source.engine, sample),
				       sample->time_ns, sample->cpu };
	struct record_items items;

	if (record->kind == RECORD_EXIT)
		where.thread = thread_leader(where.thread);
	if (!source_wants(&syscalls->source, where.thread, sample->cpu) ||
	    syscalls_hides(syscalls, record))
		return;
	where.stack = sample->stack_requested ? stack : NULL;
	buffer_clear(&perf->record);
	buffer_add(&perf->record, record, sizeof(*record));
	perf->read.tid = sample->tid;
	perf->read.record = record;
	perf->read.stack = where.stack;
	for (int i = 0; i < CALL_ARGUMENTS && record->kind == RECORD_CALL; i++)
		add_argument(perf, call, record, i);
	perf->read.record = NULL;
	perf->read.stack = NULL;
	if (record_items_parse(&items, perf->record.data, perf->record.length))
		events_handle(syscalls, &where, &items);
}

static void deliver_exit(struct perf_backend *perf, const struct perf_sample *sample, int status,
			 uint16_t flags)
{
	struct record record = { .kind = RECORD_EXIT, .flags = flags, .args = { status } };

	if (perf->syscalls->rules.exits)
		deliver(perf, sample, NULL, &record, NULL);
}

static void on_entry(struct perf_backend *perf, const struct perf_sample *sample)
{
	struct thread_call *call = call_of(perf, sample->tid);
	struct record *entry = &call->entry;
	struct trace_field args = perf->formats.entry_args;
	uint16_t flags;

	if (!trace_field_fits(args, sample->raw_size))
		return;
	*entry = (struct record){ .flags = entered_compat(sample) ? RECORD_COMPAT : 0,
				  .number = (int32_t)read_field(perf->formats.entry_number, sample),
				  .entry_ns = sample->time_ns };
	memcpy(entry->args, (const char *)sample->raw + args.offset,
	       MIN(args.size, sizeof(entry->args)));
	for (size_t i = 0; entry->flags & RECORD_COMPAT && i < CALL_ARGUMENTS; i++)
		entry->args[i] &= UINT32_MAX;
	if (sample->registers)
		memcpy(call->entry_registers, sample->registers, sizeof(call->entry_registers));
	call->inside = true;
	/* A call's own event may come before this one. */
	for (size_t i = 0; i < KEPT_STRINGS; i++)
		if (call->strings[i].number != entry->number || entry->flags)
			call->strings[i].address = 0;

	flags = plan_of(perf, entry)->flags;
	if (!(flags & PLAN_NEVER_RETURNS))
		return;
	entry->flags |= RECORD_NO_RESULT;
	if (flags & PLAN_SEND_ENTRY)
		deliver(perf, sample, call, entry, NULL);
	if (!strcmp(catalog_find(&perf->syscalls->catalog, entry->flags & RECORD_COMPAT,
				 entry->number)
			    ->name,
		    "exit_group"))
		deliver_exit(perf, sample, ((int)entry->args[0] & 0xff) << 8, 0);
}

static void keep_string(struct thread_call *call, const struct kernel_string *string)
{
	struct kept_string *kept = NULL;

	for (size_t i = 0; i < KEPT_STRINGS; i++)
		if (call->strings[i].address == string->address)
			kept = &call->strings[i];
	if (!kept)
		kept = &call->strings[call->next_string++ % KEPT_STRINGS];
	/* The kernel gives an empty string for one that it could not read. */
	kept->address = string->length ? string->address : 0;
	kept->number = string->number;
	kept->cut = string->cut;
	buffer_clear(&kept->text);
	buffer_add(&kept->text, string->text, string->length);
}

void perf_calls_on_entry(void *context, void *tag, const struct perf_sample *sample)
{
	struct kernel_string strings[CALL_ARGUMENTS];
	struct perf_backend *perf = context;
	size_t count = tag ? perf_strings_read(tag, sample, strings) : 0;

	if (!tag)
		on_entry(perf, sample);
	for (size_t i = 0; i < count; i++)
		keep_string(call_of(perf, sample->tid), &strings[i]);
}

void perf_calls_on_entries_lost(void *context, uint64_t time_ns, int cpu, uint64_t count)
{
	struct perf_backend *perf = context;

	map_free(&perf->calls, thread_call_free);
	perf->lost_entries = true;
}

/* A success that was filtered out leaves its entry behind, for a call that has none to find. */
static bool matches_entry(const struct perf_backend *perf, const struct thread_call *call,
			  const struct exit_event *event, const struct registers *registers)
{
	uint16_t flags = plan_of(perf, &call->entry)->flags;
	struct record now = call->entry;

	if (flags & PLAN_NEVER_FAILS)
		return event->number == -1;
	if (flags & PLAN_EXECUTES && !event->result)
		return true;
	recover_arguments(&now, registers);
	return now.number == event->number && is_same_caller(call, registers) &&
	       !memcmp(now.args, call->entry.args, sizeof(now.args));
}

static bool is_wanted(const struct perf_backend *perf, const struct record *record)
{
	const struct call_rules *rules = &perf->syscalls->rules;
	uint32_t error = syscalls_errno(perf->syscalls, record);
	uint16_t flags = plan_of(perf, record)->flags;

	if (!(flags & PLAN_SELECTED) || (flags & PLAN_FORKS && !record->result) ||
	    record->duration_ns < rules->min_duration_ns)
		return false;
	/* A sigreturn whose entry is unknown. */
	if (record->number == -1 && error != ENOSYS)
		return false;
	return error ? errno_set_has(&rules->errnos, error) : flags & PLAN_SEND_SUCCESS;
}

static void on_result(struct perf_backend *perf, const struct perf_sample *sample,
		      const struct user_stack *stack)
{
	const struct registers *registers = &stack->registers;
	struct thread_call *call = map_get(&perf->calls, sample->tid);
	struct record record = { .flags = registers->abi == ABI_COMPAT ? RECORD_COMPAT : 0 };
	const struct exit_event event = { (int64_t)read_field(perf->formats.exit_number, sample),
					  (int64_t)read_field(perf->formats.exit_result, sample) };

	if (call && call->inside && matches_entry(perf, call, &event, registers)) {
		record = call->entry;
		record.flags |= RECORD_TIMED;
		record.duration_ns = sample->time_ns - record.entry_ns;
	} else {
		record.number = (int32_t)event.number;
		record.flags |= call || perf->lost_entries ? 0 : RECORD_CONTINUED;
		recover_arguments(&record, registers);
	}
	record.result = record.flags & RECORD_COMPAT ? (int32_t)event.result : event.result;
	/* After an exec, the stack is the new program's. */
	if (plan_of(perf, &record)->flags & PLAN_EXECUTES && !record.result)
		stack = NULL;
	if (is_wanted(perf, &record))
		deliver(perf, sample, call, &record, stack);
	else
		source_count_filtered(&perf->syscalls->source, 1);
	call_of(perf, sample->tid)->inside = false;
}

static void on_signal(struct perf_backend *perf, const struct perf_sample *sample,
		      const struct user_stack *stack)
{
	const struct call_rules *rules = &perf->syscalls->rules;
	struct record record = { .kind = RECORD_SIGNAL, .flags = RECORD_NO_DETAIL };
	int number = (int)read_field(perf->formats.signal_number, sample);
	uint64_t handler = read_field(perf->formats.signal_handler, sample);
	bool fatal = signal_is_fatal(number, handler);

	/* A dying process kills its threads with SIGKILL, whatever the true cause was. */
	if (number == SIGKILL) {
		deliver_exit(perf, sample, SIGKILL, RECORD_NO_DETAIL);
		return;
	}
	record.args[0] = number;
	record.args[1] = (int)read_field(perf->formats.signal_code, sample);
	record.args[3] = handler;
	if (rules->signals && (fatal || !rules->failing_only))
		deliver(perf, sample, NULL, &record, stack);
	if (fatal)
		deliver_exit(perf, sample, number, 0);
}

void perf_calls_on_result(void *context, void *tag, const struct perf_sample *sample)
{
	struct user_stack stack;

	user_stack_from_sample(&stack, sample);
	if (tag)
		on_signal(context, sample, &stack);
	else
		on_result(context, sample, &stack);
}
