#include "lost_calls.h"

#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/base/hash.h>

#include "format.h"
#include "values.h"

/* Beyond this many keys, new ones count under pid 0, as in the kernel. */
#define MAX_KEYS 16384

enum {
	LOST_COUNT = GAP_COUNT,
	LOST_ERRNO,
	LOST_SUBJECT,
	LOST_SLOTS
};

struct count {
	struct call_key key;
	char comm[COMM_SIZE];
	uint64_t in_kernel, waiting, total;
};

struct lost_calls {
	struct syscalls *syscalls;
	struct map counts;
	struct count largest;
};

struct lost_calls *lost_calls_alloc(struct syscalls *syscalls)
{
	struct lost_calls *lost = xnew(struct lost_calls);

	lost->syscalls = syscalls;
	return lost;
}

void lost_calls_free(struct lost_calls *lost)
{
	if (lost)
		map_free(&lost->counts, free);
	free(lost);
}

static uint64_t hash_key(const struct call_key *key)
{
	return hash_bytes(key, sizeof(*key));
}

static struct count *find_count(struct lost_calls *lost, const struct call_key *key,
				const char *comm)
{
	struct count *count = map_get(&lost->counts, hash_key(key));

	if (count)
		return count;
	count = xnew(struct count);
	count->key = *key;
	memcpy(count->comm, comm, strnlen(comm, COMM_SIZE - 1));
	map_put(&lost->counts, hash_key(key), count);
	return count;
}

static void add_calls(struct lost_calls *lost, struct count *count, uint64_t calls)
{
	count->waiting += calls;
	count->total += calls;
	if (count->total > lost->largest.total)
		lost->largest = *count;
}

void lost_calls_add(struct lost_calls *lost, const struct call_key *key, const char *comm)
{
	struct call_key bounded = *key;

	if (lost->counts.count >= MAX_KEYS && !map_get(&lost->counts, hash_key(key)))
		bounded.pid = 0;
	add_calls(lost, find_count(lost, &bounded, comm), 1);
}

void lost_calls_update(struct lost_calls *lost, const struct call_key *key,
		       const struct call_counts *counts)
{
	struct count *count = find_count(lost, key, counts->comm);

	add_calls(lost, count, counts->calls - count->in_kernel);
	count->in_kernel = counts->calls;
}

void lost_calls_restart(struct lost_calls *lost, const struct call_key *key)
{
	struct count *count = map_get(&lost->counts, hash_key(key));

	if (count)
		count->in_kernel = 0;
}

static const struct event_type *type_of(struct syscalls *syscalls, struct syscall *call)
{
	static const struct field fields[] = {
		{ "errno", NULL, LOST_ERRNO },
		{ "count", NULL, LOST_COUNT },
		{ "subject", NULL, LOST_SUBJECT, FIELD_INTERNAL },
	};

	if (!call->lost_type)
		call->lost_type = engine_add_type(
			syscalls->source.engine,
			&(struct event_type){ syscalls->source.class, "lost_calls", call->name,
					      fields, ARRAY_SIZE(fields) });
	return call->lost_type;
}

/* The caller owns a reference. */
static const struct task *task_of(struct syscalls *syscalls, const struct count *count)
{
	pid_t pid = (pid_t)count->key.pid;

	if (!pid)
		return task_alloc(&(struct task){ .uid = UID_UNKNOWN, .comm = "others" });

	const struct task *leader =
		thread_task(threads_find(engine_threads(syscalls->source.engine), pid, pid));
	/* Field by field, since other threads change the leader's count of references. */
	struct task model = { .pid = leader->pid,
			      .tid = leader->tid,
			      .uid = leader->uid,
			      .command_line = leader->command_line,
			      .parents = leader->parents,
			      .cgroup = leader->cgroup,
			      .containers = leader->containers,
			      .credentials = leader->credentials };

	memcpy(model.comm, count->comm, COMM_SIZE);
	return task_alloc(&model);
}

static void emit_count(struct syscalls *syscalls, struct count *count, uint64_t time_ns)
{
	static const char subject[] = "(rows lost)";
	const struct call_key *key = &count->key;
	struct syscall *call = catalog_find(&syscalls->catalog, key->compat, key->number);
	struct event head = { time_ns, type_of(syscalls, call), task_of(syscalls, count), .cpu = -1,
			      .flags = EVENT_QUIET | EVENT_LOST_ROWS };
	const struct value values[LOST_SLOTS] = {
		[LOST_COUNT] = value_number(VALUE_UNSIGNED, count->waiting),
		[LOST_ERRNO] = events_errno_value(syscalls, key->error & HIGHEST_ERRNO),
		[LOST_SUBJECT] = value_string(
			VALUE_TEXT, source_string(&syscalls->source, subject, strlen(subject))),
	};

	if (key->error && !is_restart_code(key->error))
		head.flags |= EVENT_FAILED;
	if (plan_is_routine(rules_plan(&syscalls->rules, key->compat, key->number), 0, key->error))
		head.flags |= EVENT_ROUTINE;
	engine_append(syscalls->source.engine, &head, values, LOST_SLOTS);
	shared_put(head.task);
	count->waiting = 0;
}

static void emit_all(struct lost_calls *lost, uint64_t time_ns)
{
	VECTOR(uint64_t) finished = { 0 };

	map_for_each(entry, &lost->counts) {
		struct count *count = entry->value;

		if (count->waiting)
			emit_count(lost->syscalls, count, time_ns);
		else if (!count->in_kernel)
			vector_push(&finished, entry->key);
	}
	vector_for_each(key, &finished)
		free(map_remove(&lost->counts, *key));
	vector_free(&finished);
}

void lost_calls_emit(struct lost_calls *lost, uint64_t time_ns)
{
	if (lost->counts.count && store_has_room(engine_store(lost->syscalls->source.engine)))
		emit_all(lost, time_ns);
}

void lost_calls_finish(struct lost_calls *lost, uint64_t time_ns)
{
	struct syscalls *syscalls = lost->syscalls;
	const struct call_key *key = &lost->largest.key;
	struct buffer text = { 0 };

	emit_all(lost, time_ns);
	if (!lost->largest.total)
		return;
	buffer_printf(&text, "%" PRIu64 " of the lost calls were %s", lost->largest.total,
		      catalog_find(&syscalls->catalog, key->compat, key->number)->name);
	if (key->error) {
		buffer_add_text(&text, " = ");
		format_errno(&text, (int)key->error);
	}
	if (key->pid) {
		buffer_add_text(&text, " in ");
		escape_c_string(&text, lost->largest.comm);
		buffer_printf(&text, "/%u", key->pid);
	}
	engine_notice(syscalls->source.engine, "%s; -s counts every call", buffer_text(&text));
	buffer_free(&text);
}
