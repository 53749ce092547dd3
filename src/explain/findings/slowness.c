/* Finds busy loops, and threads whose time goes mostly into one peer, file or function. */
#include <inttypes.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>
#include <ttop/process/task.h>

#include "detector.h"
#include "hot_function.h"
#include "looks.h"

/* Less time than this, or than this part of the trace, is not worth a finding. */
#define LEAST_NS (700 * NS_PER_MS)
#define LEAST_PART 4
/* On a crowded machine, a loop gets only a little CPU time. */
#define LEAST_BUSY_NS (50 * NS_PER_MS)
#define LEAST_STARVED_NS (2 * NS_PER_S)
#define BUSY_PERCENT 90
#define LEAST_SLEEPS 3

#define SCORE_BUSY (SCORE_LIKELY - 5)
#define SCORE_SLOW (SCORE_UNEXPLAINED - 12)

/* The threads of one program that each spend most of their time on the same object. */
struct dominance {
	uint64_t ns, total_ns, count;
	size_t threads;
	const struct share *largest;
};

static unsigned int percent_of(uint64_t part, uint64_t whole)
{
	return (unsigned int)MIN(100 * (double)part / (double)MAX(whole, 1) + 0.5, 100);
}

static bool is_worth_telling(const struct time_shares *shares, uint64_t ns)
{
	return ns >= LEAST_NS && ns >= (shares->last_ns - shares->first_ns) / LEAST_PART;
}

static void add_part(struct buffer *out, uint64_t ns, uint64_t total_ns)
{
	buffer_printf(out, "%u%% of ", percent_of(ns, total_ns));
	format_duration(out, total_ns);
}

static bool is_slowness(const struct time_shares *shares, const struct thread_time *thread,
			const struct share *share)
{
	const char *call = event_text(share->example, "call") ?: "";

	if (share->ns < thread->total_ns / 2)
		return false;
	/* One wait that never came to its own end is a hang, or nothing yet. */
	if ((wait_number(share->example, "ongoing") || wait_number(share->example, "signalled")) &&
	    wait_number(share->example, "duration_ns") > share->ns / 2)
		return false;
	/* Sleeping is what a daemon does between its rounds, but it only delays a job. */
	if (wait_has_text(share->example, "object", "timer"))
		return share->count >= LEAST_SLEEPS && shares->looks &&
		       !thread_time_goes_on(shares, thread) &&
		       share->example->task->tid == share->example->task->pid;
	/* Whatever happens to wake an idle server was not what it waited for. */
	return !thread->serves || (!strstr(call, "poll") && !strstr(call, "select"));
}

static void add_dominance(struct map *all, const struct thread_time *thread,
			  const struct share *share)
{
	const struct event *event = share->example;
	uint64_t key =
		hash_add(hash_bytes(event->task->comm, strnlen(event->task->comm, COMM_SIZE)),
			 hash_text(event_text(event, "on")));
	struct dominance *dominance = map_get(all, key);

	if (!dominance) {
		dominance = xnew(struct dominance);
		map_put(all, key, dominance);
	}
	dominance->ns += share->ns;
	dominance->total_ns += thread->total_ns;
	dominance->count += share->count;
	dominance->threads++;
	if (!dominance->largest || share->ns > dominance->largest->ns)
		dominance->largest = share;
}

static char *wait_advice(const struct event *event)
{
	pid_t holder = (pid_t)wait_number(event, "holder.pid");

	if (wait_has_text(event, "state", "throttled"))
		return xstrdup("raise cpu.max of its cgroup");
	if (wait_has_text(event, "object", "timer"))
		return xstrdup("see what it waits for between the sleeps");
	if (wait_has_text(event, "object", "lock"))
		return xstrdup("hold the lock for less long, or split it");
	if (holder)
		return xasprintf("see why that is slow: ttop explain -p %d", holder);
	return xstrdup(wait_has_text(event, "object", "socket") ?
			       "see why that peer is slow, or ask it less often" :
		       wait_has_text(event, "state", "uninterruptible") ?
			       "check the disk, or read and sync less often" :
			       "see what keeps the other side");
}

static void word_dominance(struct finding_list *list, const struct dominance *dominance)
{
	const struct event *event = dominance->largest->example;
	struct buffer text = { 0 };

	wait_format_thread(&text, event);
	buffer_add_text(&text, " spent ");
	add_part(&text, dominance->ns, dominance->total_ns);
	if (wait_has_text(event, "object", "timer"))
		buffer_add_text(&text, " asleep");
	else if (wait_has_text(event, "state", "stopped") ||
		 wait_has_text(event, "state", "frozen"))
		wait_format_field(&text, " ", event, "state");
	else
		wait_format_field(&text, " waiting for ", event, "on");
	if (wait_number(event, "holder.pid")) {
		wait_format_field(&text, " (", event, "holder.comm");
		wait_format_field(&text, ", pid ", event, "holder.pid");
		buffer_add_char(&text, ')');
	}
	wait_format_function(&text, " in ", event);

	struct finding *finding =
		finding_add(list, FINDING_SLOW,
			    SCORE_SLOW + (int)percent_of(dominance->ns, dominance->total_ns) / 10,
			    event, &text);

	finding->key = wait_object_key(event);
	finding->count = dominance->count;
	finding->next = wait_advice(event);
	buffer_printf(&text, "%" PRIu64 " wait%s", dominance->count, plural(dominance->count));
	wait_format_field(&text, " in ", event, "call");
	buffer_add_text(&text, dominance->count == 1 ? ", of " : ", on average ");
	format_duration(&text, dominance->ns / MAX(dominance->count, 1));
	if (dominance->threads > 1)
		buffer_printf(&text, "; the time is that of %zu threads", dominance->threads);
	finding_add_evidence(finding, &text);
}

static void report_cpu(const struct time_shares *shares, const struct thread_time *thread,
		       struct finding_list *list)
{
	uint64_t ready_ns = thread->cpu_ns + thread->queued.ns;
	bool is_busy = thread_time_goes_on(shares, thread) && thread->was_ready &&
		       percent_of(thread->cpu_ns, thread->total_ns) >= BUSY_PERCENT &&
		       thread->cpu_ns >= LEAST_BUSY_NS && ready_ns >= LEAST_NS;
	struct buffer text = { 0 }, function = { 0 };
	struct hot_function hot;

	if ((!is_busy && (thread->cpu_ns < LEAST_NS || !is_worth_telling(shares, ready_ns))) ||
	    !hot_function_find(&hot, thread) || hot.ns < thread->total_ns / 2)
		return;
	stack_format_function(&function, &hot.line);
	wait_format_thread(&text, hot.example);
	if (is_busy) {
		buffer_printf(&text, " keeps a CPU busy in %s: ", buffer_text(&function));
		add_part(&text, hot.ns, thread->total_ns);
		buffer_add_text(&text, ", and it goes on");
	} else {
		buffer_add_text(&text, " spent ");
		add_part(&text, hot.ns, thread->total_ns);
		buffer_printf(&text, " on a CPU in %s", buffer_text(&function));
	}

	struct finding *finding =
		finding_add(list, is_busy ? FINDING_BUSY : FINDING_SLOW,
			    is_busy ? SCORE_BUSY : SCORE_SLOW, hot.example, &text);

	finding->key = hash_add(hash_text(function.data), hot.example->task->pid);
	finding->next =
		xstrdup(is_busy ? "unless that is its work, check what should end the loop" :
				  "see its callers and callees: ttop time --on-cpu --view tree");
	buffer_free(&function);
}

/* The machine is to blame for this, not the program. */
static void note_starvation(struct finding_list *list, const struct thread_time *thread)
{
	const struct share *queued = &thread->queued;
	struct buffer text = { 0 };

	wait_format_thread(&text, queued->example);
	buffer_add_text(&text, " spent ");
	add_part(&text, queued->ns, queued->ns + thread->total_ns);
	buffer_add_text(&text, " waiting for a CPU");

	struct finding *finding =
		finding_add(list, FINDING_NOTE, SCORE_NOTE - 1, queued->example, &text);

	finding->count = 0;
	finding->next = xstrdup("see what else runs on its CPUs: ttop time --on-cpu --by comm");
}

static void report(void *state, uint64_t now_ns, struct finding_list *list)
{
	const struct time_shares *shares = state;
	const struct thread_time *starved = NULL;
	struct map dominances = { 0 };

	map_for_each(entry, &shares->threads) {
		const struct thread_time *thread = entry->value;

		report_cpu(shares, thread, list);
		if (thread->queued.ns >= MAX(LEAST_STARVED_NS, 2 * thread->total_ns) &&
		    (!starved || thread->queued.ns > starved->queued.ns))
			starved = thread;
		map_for_each(wait, &thread->waits)
			if (is_slowness(shares, thread, wait->value))
				add_dominance(&dominances, thread, wait->value);
	}
	map_for_each(entry, &dominances)
		if (is_worth_telling(shares, ((struct dominance *)entry->value)->ns))
			word_dominance(list, entry->value);
	map_free(&dominances, free);
	if (starved)
		note_starvation(list, starved);
}

static void add(void *state, const struct event *event)
{
	time_shares_add(state, event);
}

static void release(void *state)
{
	time_shares_free(state);
}

const struct detector slowness_detector = { sizeof(struct time_shares), add, report, release };
