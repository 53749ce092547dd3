#include "hang_wording.h"

#include <ttop/base/units.h>
#include <ttop/callchain/stack.h>
#include <ttop/process/task.h>

#include "detector.h"

#define SHOWN_WAITERS 4

void chain_follow(struct chain *chain, const struct look *look, const struct event *thread)
{
	chain->links[0] = thread;
	chain->count = 1;
	while ((thread = look_holder(look, thread)) && chain->count < MAX_CHAIN) {
		for (chain->cycle_start = 0; chain->cycle_start < chain->count;
		     chain->cycle_start++)
			if (chain->links[chain->cycle_start] == thread)
				return;
		chain->links[chain->count++] = thread;
	}
	chain->cycle_start = chain->count;
}

static void add_age(struct buffer *out, const struct hang *hang)
{
	const struct event *thread = hang->head;
	uint64_t own_ns = MAX(wait_number(thread, "duration_ns"), hang->final_ns);
	uint64_t stalled_ns = wait_number(thread, "stalled_ns");

	/* A connection knows how long it has been silent, even from before the trace. */
	if (stalled_ns <= own_ns && wait_number(thread, "at_least"))
		buffer_add_text(out, "at least ");
	format_duration(out, MAX(own_ns, stalled_ns));
}

static void add_story(struct buffer *out, const struct event *thread)
{
	bool is_named = wait_has_text(thread, "object", "child") ||
			wait_has_text(thread, "object", "thread");

	wait_format_field(out, " ", thread, "activity");
	wait_format_field(out, is_named ? " " : ", ", thread, "chain");
}

static struct finding *add_hang(struct finding_list *list, const struct hang *hang, int score,
				struct buffer *text)
{
	/* The hang came first, so it outranks the death. */
	struct finding *finding = finding_add(
		list, FINDING_HANG, hang->was_killed ? MAX(score, SCORE_CERTAIN + 10) : score,
		hang->head, text);
	struct buffer line = { 0 };

	finding->count = hang->threads.count;
	finding->key = wait_object_key(hang->head);
	if (hang->was_killed)
		buffer_add_text(&line, "it was still waiting when it was killed");
	finding_add_evidence(finding, &line);
	return finding;
}

/* A note that is left out counts as so many harmless failures, which this one is not. */
static void make_note(struct finding *finding, int score)
{
	finding->kind = FINDING_NOTE;
	finding->score = score;
	finding->count = 0;
}

static void add_links(struct finding *finding, const struct chain *chain)
{
	for (size_t i = 1; i < chain->count; i++)
		vector_push(&finding->others, event_copy(chain->links[i]));
}

static void count_behind(struct finding *finding, const struct hang *hang,
			 const struct chain *chain)
{
	struct buffer line = { 0 };
	size_t behind = hang->threads.count;

	vector_for_each(thread, &hang->threads)
		for (size_t i = 0; i < chain->count; i++)
			behind -= chain->links[i] == *thread;
	if (behind)
		buffer_printf(&line, "%zu more thread%s held up by the same", behind,
			      behind == 1 ? " is" : "s are");
	finding_add_evidence(finding, &line);
}

/* " between debit and credit", if they are few functions of one process and have names. */
static void add_cycle_functions(struct buffer *out, const struct chain *chain)
{
	struct name_list names = { 0 };
	bool are_named = true;

	for (size_t i = chain->cycle_start; i < chain->count && are_named; i++) {
		struct buffer name = { 0 };

		are_named = chain->links[i]->task->pid == chain->links[0]->task->pid &&
			    wait_format_function(&name, "", chain->links[i]);
		if (!names.count || strcmp(names.items[names.count - 1], buffer_text(&name)) != 0)
			name_list_add(&names, buffer_text(&name));
		buffer_free(&name);
	}
	for (size_t i = 0; are_named && names.count <= SHOWN_WAITERS && i < names.count; i++) {
		if (i)
			buffer_add_text(out, i + 1 < names.count ? ", " : " and ");
		else
			buffer_add_text(out, names.count > 1 ? " between " : " in ");
		buffer_add_text(out, names.items[i]);
	}
	name_list_free(&names);
}

static const char *cycle_advice(const struct chain *chain)
{
	for (size_t i = chain->cycle_start; i < chain->count; i++)
		if (wait_has_text(chain->links[i], "object", "pipe") ||
		    wait_has_text(chain->links[i], "object", "socket"))
			return "end one of them; make each read, or close its unused ends, before "
			       "it waits";
	for (size_t i = chain->cycle_start; i < chain->count; i++)
		if (wait_has_text(chain->links[i], "object", "child") ||
		    wait_has_text(chain->links[i], "object", "thread"))
			return "restart it; release the lock before waiting for the one that needs "
			       "it";
	return chain->count - chain->cycle_start == 1 ?
		       "restart it; release the lock before it is taken again" :
		       "restart it; take these locks in the same order everywhere";
}

static void word_cycle(struct finding_list *list, const struct hang *hang,
		       const struct chain *chain)
{
	bool is_proved = wait_number(chain->links[chain->count - 1], "deadlock");
	struct buffer text = { 0 };

	buffer_add_text(&text, is_proved ? "deadlock" : "a cycle of waits");
	add_cycle_functions(&text, chain);
	buffer_add_text(&text, ": ");
	wait_format_thread(&text, hang->head);
	add_story(&text, hang->head);

	struct finding *finding =
		add_hang(list, hang, is_proved ? SCORE_CERTAIN + 20 : SCORE_REPORTED + 5, &text);

	buffer_add_text(&text, "for ");
	add_age(&text, hang);
	if (!is_proved)
		buffer_add_text(&text,
				"; a timeout, or another thread or process, could still end it");
	finding_add_evidence(finding, &text);
	count_behind(finding, hang, chain);
	add_links(finding, chain);
	finding->next = xstrdup(cycle_advice(chain));
}

/* A worker watches a pipe from its idle parent among other things, without needing it. */
static const struct event *last_to_blame(const struct chain *chain)
{
	const struct event *last = chain->links[chain->count - 1];

	if (chain->count < 3 || !wait_number(last, "idle"))
		return last;

	const struct event *before = chain->links[chain->count - 2];
	struct value set = event_field(before, "set");
	bool has_several =
		set.kind == VALUE_LIST && strlen(set.as.string->text) + 1 < set.as.string->length;

	return has_several && !wait_number(before, "stalled_ns") ? before : last;
}

static char *stall_advice(const struct chain *chain)
{
	const struct event *last = last_to_blame(chain);
	pid_t pid = last->task->pid;

	if (wait_has_text(last, "state", "stopped"))
		return xasprintf("let pid %d go on: kill -CONT %d, or end its debugger", pid, pid);
	if (wait_has_text(last, "state", "frozen"))
		return xasprintf("thaw the cgroup of pid %d", pid);
	if (wait_has_text(last, "state", "uninterruptible"))
		return xstrdup("check the disk or file server; the kernel's frames say which");
	if (wait_has_text(last, "object", "fifo") && wait_number(last, "stalled_ns"))
		return xstrdup("start the process that should open the other end");
	if (wait_has_text(last, "object", "socket") && wait_number(last, "stalled_ns"))
		return xstrdup("check that peer and the network to it; give the call a timeout");
	return chain->count > 1 ?
		       xasprintf("see what pid %d is doing, or end it: ttop time -p %d", pid, pid) :
		       NULL;
}

static void word_stall(struct finding_list *list, const struct hang *hang,
		       const struct chain *chain)
{
	struct buffer text = { 0 };

	wait_format_thread(&text, hang->head);
	buffer_add_text(&text, " has hung for ");
	add_age(&text, hang);
	wait_format_function(&text, " in ", hang->head);
	buffer_add_text(&text, ": it");
	add_story(&text, hang->head);

	struct finding *finding =
		add_hang(list, hang, SCORE_LIKELY + 2 + (chain->count > 1), &text);

	count_behind(finding, hang, chain);
	add_links(finding, chain);
	finding->next = stall_advice(chain);
}

static void word_input(struct finding_list *list, const struct hang *hang)
{
	struct buffer text = { 0 };

	wait_format_thread(&text, hang->head);
	buffer_add_text(&text, " has had no input for ");
	add_age(&text, hang);
	buffer_add_text(&text, ": it");
	add_story(&text, hang->head);
	make_note(add_hang(list, hang, SCORE_NOTE, &text), SCORE_NOTE + 3);
}

static bool is_like(const struct event *a, const struct event *b)
{
	return wait_object_key(a) == wait_object_key(b) &&
	       (a->stack && b->stack ? a->stack->code_hash == b->stack->code_hash : true);
}

/* Lists a few that differ, the head first. */
static size_t list_distinct(const struct hang *hang, const struct event *shown[SHOWN_WAITERS])
{
	size_t count = 1;

	shown[0] = hang->head;
	vector_for_each(thread, &hang->threads) {
		size_t i = 0;

		while (i < count && !is_like(shown[i], *thread))
			i++;
		if (i == count && count < SHOWN_WAITERS)
			shown[count++] = *thread;
	}
	return count;
}

static void word_waiters(struct finding_list *list, const struct hang *hang)
{
	const struct event *shown[SHOWN_WAITERS];
	size_t count = list_distinct(hang, shown);
	bool is_endless = wait_number(hang->head, "endless");
	/* A pool with nothing to do looks the same as one whose wake-up was lost. */
	bool is_note = hang->kind == HANG_ENDLESS &&
		       (!hang->merit || (count == 1 && hang->threads.count > 1));
	struct buffer text = { 0 };

	wait_format_thread(&text, hang->head);
	buffer_add_text(&text, is_note ? " has been asleep for " : " has hung for ");
	add_age(&text, hang);
	for (size_t i = 0; i < count; i++) {
		buffer_add_text(&text, i ? ", while " : ": it");
		if (i)
			wait_format_thread(&text, shown[i]);
		add_story(&text, shown[i]);
		wait_format_function(&text, " in ", shown[i]);
	}

	struct finding *finding = add_hang(list, hang, SCORE_LIKELY + 1, &text);

	if (hang->threads.count > 1)
		buffer_printf(&text, "%zu threads wait like this; ", hang->threads.count);
	buffer_add_text(&text, is_endless ? "no thread of the process is left to end the wait" :
					    "no owner is recorded, so the holder is unknown");
	finding_add_evidence(finding, &text);
	for (size_t i = 1; i < count; i++)
		vector_push(&finding->others, event_copy(shown[i]));
	if (is_note)
		make_note(finding, SCORE_NOTE + 5);
	finding->next = xstrdup(
		hang->kind == HANG_ENDLESS ?
			"find the code that should wake it" :
			"check which locks each caller holds already, and who last took them");
}

void word_hang(struct finding_list *list, const struct hang *hang)
{
	struct chain chain;

	chain_follow(&chain, hang->look, hang->head);
	if (hang->kind == HANG_CYCLE)
		word_cycle(list, hang, &chain);
	else if (hang->kind == HANG_STALL)
		word_stall(list, hang, &chain);
	else if (hang->kind == HANG_INPUT)
		word_input(list, hang);
	else
		word_waiters(list, hang);
}
