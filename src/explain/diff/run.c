#include "run.h"

#include <inttypes.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>
#include <ttop/event/store.h>
#include <ttop/process/task.h>

#include "subjects.h"

#define MAX_IDS 1000000
#define MAX_OPEN_SEARCHES 65536
#define BLAMING_FINDINGS 5
/* The source tells of a blocked call when it has lasted at least this long. */
#define BLOCKED_AFTER_NS (NS_PER_S / 2)

/* An event, with the run's buffers filled in for it. */
struct observation {
	struct run *run;
	enum side side;
	const struct event *event;
	const char *call;
	unsigned int flags;
};

static const char *text_of(const struct event *event, const char *field)
{
	return event_text(event, field) ?: "";
}

static const char *family_of(struct run *run, const struct event *event)
{
	while (run->families.count <= event->type->id)
		vector_push(&run->families, NULL);

	const char **family = &run->families.items[event->type->id];

	return *family = *family ?: subject_call_family(event);
}

static struct observation observe(struct run *run, enum side side, const struct event *event)
{
	struct observation observation = { run, side, event, family_of(run, event) };

	buffer_clear(&run->program);
	buffer_clear(&run->subject);
	buffer_clear(&run->outcome);
	subject_add_program(&run->program, event);
	if (event->flags & EVENT_FAILED)
		buffer_add_text(&run->outcome, value_text(event_role(event, ROLE_ERRNO)) ?: "");
	if (!event_is_kind(event, "exit") && subject_add(&run->subject, event))
		observation.flags = FACT_RELATIVE;
	return observation;
}

static uint64_t key_of(const struct observation *observation, enum topic topic)
{
	struct run *run = observation->run;
	const struct event *event = observation->event;
	uint64_t key = hash_add(topic, hash_text(observation->call));

	key = hash_add(key, hash_text(buffer_text(&run->program)));
	key = hash_add(key, hash_text(buffer_text(&run->subject)));
	key = hash_add(key, hash_text(buffer_text(&run->outcome)));
	if (topic == TOPIC_ACTIVITY)
		key = hash_add(hash_add(key, event->type->id),
			       event->stack ? event->stack->code_hash : 0);
	return key;
}

static char *place_text(char **room, const struct buffer *text)
{
	char *copy = memcpy(*room, text->data, text->length + 1);

	*room += text->length + 1;
	return copy;
}

/* NULL if there is no room for another fact. */
static struct fact *add_to_fact(const struct observation *observation, enum topic topic,
				uint64_t count)
{
	struct run *run = observation->run;
	uint64_t key = key_of(observation, topic);
	struct fact *fact = map_get(&run->by_key, key);
	/* The last fifth of the room is for what tells most. */
	size_t room = topic == TOPIC_FAILURE || topic == TOPIC_EXIT ? MAX_FACTS : MAX_FACTS / 5 * 4;

	if (!fact && run->facts.count >= room) {
		run->left_out++;
		return NULL;
	}
	if (!fact) {
		fact = xcalloc(1, sizeof(*fact) + run->program.length + run->subject.length +
					  run->outcome.length + 3);

		char *texts = fact->texts;

		fact->topic = topic;
		fact->side = observation->side;
		fact->call = observation->call;
		fact->program = place_text(&texts, &run->program);
		fact->subject = place_text(&texts, &run->subject);
		fact->outcome = place_text(&texts, &run->outcome);
		fact->example = event_copy(observation->event);
		map_put(&run->by_key, key, fact);
		vector_push(&run->facts, fact);
	}
	fact->flags |= observation->flags;
	fact->count += count;
	return fact;
}

static uint64_t search_key(const struct observation *observation)
{
	return hash_add(hash_text(path_basename(buffer_text(&observation->run->subject))),
			observation->event->task ? observation->event->task->pid : 0);
}

static void note_failure(const struct observation *observation)
{
	struct run *run = observation->run;
	struct fact *fact = add_to_fact(observation, TOPIC_FAILURE, 1);

	if (!fact || strcmp(fact->outcome, "ENOENT"))
		return;
	if (run->searches.count == MAX_OPEN_SEARCHES)
		map_free(&run->searches, NULL);

	struct fact *earlier = map_put(&run->searches, search_key(observation), fact);

	if (earlier != fact)
		fact->earlier_try = earlier ?: fact->earlier_try;
}

static void end_search(const struct observation *observation)
{
	struct fact *try = map_remove(&observation->run->searches, search_key(observation));

	while (try) {
		struct fact *earlier = try->earlier_try;

		try->flags |=
			strcmp(try->subject, observation->run->subject.data) ? FACT_RESOLVED : 0;
		try->earlier_try = NULL;
		try = earlier;
	}
}

static unsigned int file_flags(const struct observation *observation)
{
	const char *call = observation->call;

	if (!strcmp(call, "open")) {
		const char *flags = text_of(observation->event, "flags");

		return strstr(flags, "EXCL") ? FACT_WRITTEN | FACT_CREATED :
		       strstr(flags, "CREAT") || strstr(flags, "WRONLY") ? FACT_WRITTEN :
		       strstr(flags, "DIRECTORY")			 ? 0 :
									   FACT_OPENED;
	}
	return !strcmp(call, "execve")		  ? FACT_EXECUTED :
	       !strcmp(call, "mkdir")		  ? FACT_WRITTEN | FACT_CREATED :
	       matches_any(call, "rename unlink") ? FACT_WRITTEN :
						    0;
}

static void note_file(struct observation observation)
{
	struct run *run = observation.run;
	const char *new_name = text_of(observation.event, "newname");

	observation.flags |= file_flags(&observation);
	if (observation.flags & FACT_EXECUTED && !run->totals.delivered && !run->first_program)
		run->first_program = xstrdup(buffer_text(&run->subject));
	add_to_fact(&observation, TOPIC_FILE, 1);
	end_search(&observation);
	if (!*new_name)
		return;
	buffer_clear(&run->subject);
	subject_add_path(&run->subject, new_name, event_text(observation.event, "cwd"));
	observation.flags |= FACT_WRITTEN;
	add_to_fact(&observation, TOPIC_FILE, 1);
}

static void note_socket(struct observation observation)
{
	struct run *run = observation.run;
	const char *address = buffer_text(&run->subject), *error = buffer_text(&run->outcome);
	const char *file = text_of(observation.event, "fd_path");
	bool is_late = event_field(observation.event, "late").as.number;
	int port = subject_port(address);

	if (matches_any(observation.call, "bind listen accept") && socket_local_port(file) > 0)
		map_put(&run->own_ports, socket_local_port(file), run);
	run->listens_on_unknown_port |= !strcmp(observation.call, "listen") && !*file && !*error;
	/* An address that was read too late, or not at all, is still a peer that is unknown. */
	if ((*error && strcmp(error, "EINPROGRESS")) || !port ||
	    (!subject_is_address(address) && !is_late && *address))
		return;
	/* The program asked for any port, and has since been told which it got. */
	if (is_late && port >= FIRST_EPHEMERAL_PORT && !strcmp(observation.call, "bind"))
		return;
	/* A datagram to an ephemeral port is an answer. */
	if (starts_with(observation.call, "send") && (port < 0 || port >= FIRST_EPHEMERAL_PORT))
		return;
	if (starts_with(observation.call, "send"))
		observation.call = "connect";
	buffer_clear(&run->outcome);
	if (matches_any(observation.call, "connect bind"))
		add_to_fact(&observation, TOPIC_PEER, 1);
}

static void note_exit(struct observation observation)
{
	struct run *run = observation.run;
	const struct event *exit = observation.event;
	struct event *crash = map_remove(&run->crashes, exit->task ? exit->task->pid : 0);
	struct value signal = event_field(exit, "signal");

	buffer_clear(&run->outcome);
	value_format(&run->outcome, signal.kind ? signal : event_field(exit, "status"), false);
	run->has_clean_exits |= !strcmp(buffer_text(&run->outcome), "0");

	struct fact *fact = add_to_fact(&observation, TOPIC_EXIT, 1);

	/* An exit has no callchain, but the signal that caused it has. */
	if (fact && fact->count == 1 && crash && !exit->stack)
		fact->example->stack = shared_get(crash->stack);
	event_free(crash);
}

static void note_activity(struct observation observation, uint64_t ns)
{
	struct run *run = observation.run;
	const struct event *event = observation.event;
	const char *file = text_of(event, "fd_path"), *object = text_of(event, "object");
	struct value value = event_field(event, "value"), summed = event_field(event, "count");
	uint64_t count = event_is_kind(event, "counter")	     ? value.as.number :
			 event_is_kind(event, "wait") && summed.kind ? summed.as.number :
								       1;

	/* Only the kind of object tells activities apart, or each file would make its own. */
	buffer_clear(&run->subject);
	if (*object || *file != '/')
		buffer_add(&run->subject, *object ? object : file,
			   strcspn(*object ? object : file, ":"));

	observation.flags |= event_field(event, "ongoing").as.number ? FACT_UNRETURNED : 0;

	struct fact *fact = add_to_fact(&observation, TOPIC_ACTIVITY, count);

	if (!fact)
		return;
	fact->ns += ns;
	if (ns <= fact->example_ns)
		return;
	event_free(fact->example);
	fact->example = event_copy(event);
	fact->example_ns = ns;
}

static void note_ids(struct run *run, const struct task *task)
{
	if (!task || run->ids.count >= MAX_IDS || map_put(&run->ids, task->tid, run))
		return;
	map_put(&run->ids, task->pid, run);
	for (const char *at = string_text(task->parents); at && (at = strchr(at, '/'));)
		map_put(&run->ids, strtoul(++at, NULL, 10), run);
}

static void note_call(struct run *run, struct observation observation)
{
	const struct event *event = observation.event;
	const char *path = value_text(event_role(event, ROLE_PATH));

	if (event->flags & EVENT_FAILED && !(event->flags & EVENT_ROUTINE))
		note_failure(&observation);
	if (event->flags & EVENT_FOUND && path && *path)
		note_file(observation);
	else if (matches_any(observation.call,
			     "connect bind listen accept sendto sendmsg sendmmsg"))
		note_socket(observation);
}

void run_add(struct run *run, enum side side, const struct event *event)
{
	run->findings = run->findings ?: findings_alloc();
	findings_add(run->findings, event);
	if (!run->last_ns || (!run->facts.count && event->time_ns < run->first_ns))
		run->first_ns = event->time_ns;
	run->last_ns = MAX(run->last_ns, event->time_ns);
	if (event->flags & (EVENT_GAP | EVENT_LOST_ROWS | EVENT_INTERIM)) {
		totals_count(&run->totals, event);
		return;
	}

	struct observation observation = observe(run, side, event);
	bool is_syscall = event_is_kind(event, "syscall"), is_quiet = event->flags & EVENT_QUIET;
	pid_t tid = event->task ? event->task->tid : 0;
	struct value duration = event_role(event, ROLE_DURATION);

	note_ids(run, event->task);
	if (is_syscall && !strcmp(text_of(event, "state"), "blocked")) {
		if (!map_get(&run->blocked, tid) && run->blocked.count < MAX_FACTS)
			map_put(&run->blocked, tid, event_copy(event));
	} else if (event_is_kind(event, "exit")) {
		note_exit(observation);
	} else if (event_is_kind(event, "signal")) {
		if (event->flags & EVENT_FATAL && event->task && run->crashes.count < MAX_FACTS)
			event_free(map_put(&run->crashes, event->task->pid, event_copy(event)));
	} else {
		if (is_syscall && duration.kind)
			event_free(map_remove(&run->blocked, tid));
		run->has_successes |= is_syscall && !is_quiet && event->flags & EVENT_FOUND;
		run->has_successes |= is_syscall && !is_quiet && duration.kind &&
				      !event_role(event, ROLE_ERRNO).kind;
		if (event->type->source->id == SOURCE_SYSCALLS || event->flags & EVENT_FAILED)
			note_call(run, observation);
		if (counts_cpu_time(event))
			duration = event_field(event, "value");
		if (!is_quiet)
			note_activity(observation, duration.kind ? duration.as.number : 0);
	}
	totals_count(&run->totals, event);
}

static void free_event(void *event)
{
	event_free(event);
}

static void note_unreturned(struct run *run, enum side side)
{
	map_for_each(entry, &run->blocked) {
		const struct event *event = entry->value;
		struct observation observation = observe(run, side, event);

		observation.flags |= FACT_UNRETURNED;
		note_activity(observation, run->last_ns - event->time_ns + BLOCKED_AFTER_NS);
	}
}

static void note_blame(struct run *run, enum side side)
{
	struct finding_list list = findings_rank(run->findings, BLAMING_FINDINGS);

	vector_for_each(finding, &list) {
		struct observation observation = observe(run, side, finding->event);
		struct fact *fact = map_get(&run->by_key, key_of(&observation, TOPIC_FAILURE));

		if (fact && finding->kind != FINDING_NOTE && !list.lacks_causes)
			fact->flags |= FACT_BLAMED;
	}
	finding_list_free(&list);
}

static void release_work(struct run *run)
{
	map_free(&run->by_key, NULL);
	map_free(&run->searches, NULL);
	map_free(&run->blocked, free_event);
	map_free(&run->crashes, free_event);
	vector_free(&run->families);
	if (run->findings)
		findings_free(run->findings);
	run->findings = NULL;
	buffer_free(&run->program);
	buffer_free(&run->subject);
	buffer_free(&run->outcome);
}

void run_end(struct run *run, enum side side)
{
	note_unreturned(run, side);
	if (run->findings)
		note_blame(run, side);
	release_work(run);
}

void run_free(struct run *run)
{
	release_work(run);
	vector_for_each(fact, &run->facts) {
		event_free((*fact)->example);
		free((*fact)->place);
		free(*fact);
	}
	vector_free(&run->facts);
	map_free(&run->ids, NULL);
	map_free(&run->own_ports, NULL);
	free(run->first_program);
}
