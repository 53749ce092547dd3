#include "blocked.h"

#include <limits.h>
#include <stdio.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/units.h>
#include <ttop/bpf/blocked_thread.h>
#include <unistd.h>

#include "late_read.h"
#include "src/sources/syscalls/events/calls.h"

/* A call counts as blocked when two looks in a row find the thread in the same sleep. */
#define LOOK_INTERVAL_NS (500 * NS_PER_MS)

struct sleep {
	uint64_t identity, since_ns;
	bool shown;
};

struct blocked {
	struct syscalls *syscalls;

	/* In capture. */
	uint64_t handled_ns, next_look_ns;

	/* On the control thread. */
	struct map sleeps;
	struct buffer file, record;
	struct register_reader registers;
};

struct blocked *blocked_alloc(struct syscalls *syscalls)
{
	struct blocked *blocked = xnew(struct blocked);

	blocked->syscalls = syscalls;
	return blocked;
}

void blocked_free(struct blocked *blocked)
{
	map_free(&blocked->sleeps, free);
	buffer_free(&blocked->file);
	buffer_free(&blocked->record);
	register_reader_free(&blocked->registers);
	free(blocked);
}

/* Returns a hash that changes whenever the thread wakes, or 0 if the thread is in no call. */
static uint64_t read_call(struct blocked *blocked, pid_t tid, struct blocked_call *call)
{
	if (!blocked_call_read(call, tid) || call->number < 0)
		return 0;
	/* A stopped thread still shows the call that it has returned from. */
	if (file_read(&blocked->file, 16 * KIB, "/proc/%d/task/%d/status", tid, tid) ||
	    strcasestr(blocked->file.data, "\nState:\tT"))
		return 0;
	return hash_add(hash_bytes(call->args, sizeof(call->args)),
			hash_text(strstr(blocked->file.data, "\nvoluntary_ctxt"))) |
	       1;
}

static void add_descriptor(struct buffer *record, pid_t tid, int index, int fd)
{
	char link[64], path[PATH_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", tid, fd);
	length = readlink(link, path, sizeof(path));
	if (length > 0)
		record_add_item(record,
				(struct item){ (uint32_t)length, ITEM_FILE_TEXT, (uint8_t)index },
				path);
}

struct found_call {
	struct blocked *blocked;
	pid_t tid;
	const struct user_stack *stack;
};

static void emit_found(void *context)
{
	const struct found_call *found = context;
	struct blocked *blocked = found->blocked;
	struct engine *engine = blocked->syscalls->source.engine;
	struct record_origin where = { .cpu = -1, .stack = found->stack };
	struct record_items items;

	where.time_ns = blocked->handled_ns;
	where.thread = threads_find_tid(engine_threads(engine), found->tid);
	if (record_items_parse(&items, blocked->record.data, blocked->record.length) &&
	    target_wants_task(engine_target(engine), thread_task(where.thread)))
		events_handle(blocked->syscalls, &where, &items);
}

static void emit(struct blocked *blocked, pid_t tid, const struct user_stack *stack)
{
	capture_call(blocked->syscalls->source.engine, emit_found,
		     &(struct found_call){ blocked, tid, stack });
}

static void show_call(struct blocked *blocked, pid_t tid, const struct blocked_call *call)
{
	struct record record = { .kind = RECORD_CALL, .number = call->number };
	struct late_read read = { tid, &record, 0, &blocked->record, &blocked->syscalls->rules };
	bool compat = blocked_thread_is_compat(tid);
	struct user_stack stack = { 0 };
	const struct call_plan *plan = rules_plan(&blocked->syscalls->rules, compat, call->number);
	void *bytes = NULL;

	if (!(plan->flags & PLAN_SELECTED))
		return;
	memcpy(record.args, call->args, sizeof(record.args));
	record.flags = RECORD_BLOCKED | RECORD_NO_RESULT | (compat ? RECORD_COMPAT : 0);
	buffer_clear(&blocked->record);
	buffer_add(&blocked->record, &record, sizeof(record));
	for (int i = 0; i < CALL_ARGUMENTS; i++) {
		if (plan->captures[i].kind == CAPTURE_FD || plan->captures[i].kind == CAPTURE_DIRFD)
			add_descriptor(&blocked->record, tid, i, (int)call->args[i]);
		late_read_argument(&read, plan->captures[i], i);
	}
	if (engine_options(blocked->syscalls->source.engine)->max_stack)
		bytes = blocked_stack_read(&stack, &blocked->registers, tid, call, compat);
	emit(blocked, tid, &stack);
	free(bytes);
	buffer_free(&read.scratch);
}

/* Moves the thread's sleep from @earlier to the current ones, if it goes on. */
static void look_at(struct blocked *blocked, struct map *earlier, pid_t tid, bool last_look)
{
	struct blocked_call call;
	struct sleep *sleep;
	uint64_t identity, now_ns = monotonic_ns();
	bool again;

	if (map_get(&blocked->sleeps, tid))
		return;
	identity = read_call(blocked, tid, &call);
	if (!identity)
		return;
	sleep = map_remove(earlier, tid);
	sleep = sleep ? sleep : xnew(struct sleep);
	again = sleep->identity == identity;
	if (!again)
		*sleep = (struct sleep){ identity, now_ns };
	if ((again || last_look) && !sleep->shown &&
	    now_ns - sleep->since_ns >= blocked->syscalls->rules.min_duration_ns) {
		show_call(blocked, tid, &call);
		sleep->shown = true;
	}
	map_put(&blocked->sleeps, tid, sleep);
}

static bool is_wanted(const struct syscalls *syscalls)
{
	return syscalls->backend && !syscalls->rules.failing_only && !syscalls->rules.count_only;
}

struct candidates {
	struct blocked *blocked;
	struct id_list *tids;
};

static void list_candidates(void *context)
{
	const struct candidates *out = context;
	struct blocked *blocked = out->blocked;
	struct engine *engine = blocked->syscalls->source.engine;

	if (target_is_system(engine_target(engine)))
		map_for_each(entry, &blocked->syscalls->active_threads)
			vector_push(out->tids, (int)entry->key);
	else if (!engine_waiting_command(engine))
		threads_list_targeted(engine_threads(engine), out->tids);
	map_free(&blocked->syscalls->active_threads, NULL);
	blocked->syscalls->last_active_thread = 0;
}

static void look(struct blocked *blocked, bool last_look)
{
	struct engine *engine = blocked->syscalls->source.engine;
	bool system = target_is_system(engine_target(engine));
	struct map earlier = blocked->sleeps;
	struct id_list tids = { 0 };

	capture_call(engine, list_candidates, &(struct candidates){ blocked, &tids });

	if (system)
		map_for_each(entry, &earlier)
			if (!((struct sleep *)entry->value)->shown)
				vector_push(&tids, (int)entry->key);
	blocked->sleeps = (struct map){ 0 };
	vector_for_each(tid, &tids)
		look_at(blocked, &earlier, *tid, last_look);
	map_free(&earlier, free);
	vector_free(&tids);
}

static void look_again(void *context)
{
	struct blocked *blocked = context;

	if (is_wanted(blocked->syscalls))
		look(blocked, false);
	capture_set(blocked->syscalls->source.engine, blocked->next_look_ns,
		    monotonic_ns() + LOOK_INTERVAL_NS);
}

void blocked_after_round(struct blocked *blocked, uint64_t handled_ns)
{
	blocked->handled_ns = handled_ns;
	if (handled_ns < blocked->next_look_ns || !is_wanted(blocked->syscalls))
		return;
	blocked->next_look_ns = UINT64_MAX;
	engine_post(blocked->syscalls->source.engine, look_again, blocked);
}

void blocked_finish(struct blocked *blocked)
{
	if (is_wanted(blocked->syscalls)) {
		capture_flush(blocked->syscalls->source.engine);
		look(blocked, true);
	}
	map_free(&blocked->sleeps, free);
}
