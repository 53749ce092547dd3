#include "processes.h"

#include <errno.h>
#include <ttop/base/hash.h>
#include <ttop/base/units.h>
#include <ttop/explain/complaints.h>
#include <ttop/process/task.h>

#include "mentions.h"

#define MAX_PROCESSES 4096
#define MAX_SUSPECTS 16384
#define KEPT_COMPLAINTS 8
#define MAX_SUSPECTS_OF_PROCESS 192
/* How long after a failure a message can be about it, if it does not name it. */
#define MESSAGE_DELAY_NS (5 * NS_PER_S)
/* The same for a complaint that has nothing in common with the failure. */
#define PROMPT_DELAY_NS (NS_PER_S / 4)

struct lineage lineage_of(const struct task *task)
{
	struct lineage lineage = { { task->pid }, 1, .is_cut = true };

	for (const char *at = task->parents ? task->parents->text : ""; *at;) {
		const char *end = strstr(at, " < ") ?: at + strlen(at);
		const char *slash = memrchr(at, '/', end - at);

		lineage.is_cut = !slash || lineage.count == MAX_LINEAGE;
		if (lineage.is_cut)
			break;
		lineage.pids[lineage.count++] = (pid_t)strtol(slash + 1, NULL, 10);
		at = *end ? end + 3 : end;
	}
	return lineage;
}

int lineage_find(const struct lineage *lineage, pid_t pid)
{
	for (size_t i = 0; i < lineage->count; i++)
		if (lineage->pids[i] == pid)
			return (int)i;
	return -1;
}

static void narrow_common(struct watched_processes *all, const struct task *task)
{
	struct lineage lineage = lineage_of(task), *common = &all->common;
	size_t unshared = 0;

	if (!all->has_common)
		*common = lineage;
	all->has_common = true;
	while (unshared < common->count && lineage_find(&lineage, common->pids[unshared]) < 0)
		unshared++;
	if (unshared == common->count && lineage.is_cut)
		return;
	common->count -= unshared;
	memmove(common->pids, common->pids + unshared, common->count * sizeof(pid_t));
}

static void process_free(void *memory)
{
	struct watched_process *process = memory;

	vector_for_each(suspect, &process->suspects)
		suspect_free(suspect);
	vector_free(&process->suspects);
	event_free(process->fatal_signal);
	event_free(process->exit);
	name_list_free(&process->complaints);
	free(process);
}

static void processes_remove(struct watched_processes *all, struct watched_process *process)
{
	all->suspect_count -= process->suspects.count;
	process_free(map_remove(&all->by_pid, (uint32_t)process->pid));
}

void processes_note_exit(struct watched_processes *all, struct watched_process *process,
			 const struct event *exit)
{
	pid_t *place = &all->ended[all->ended_count++ % KEPT_ENDED];
	struct watched_process *oldest = map_get(&all->by_pid, (uint32_t)*place);

	if (oldest && oldest->exit)
		processes_remove(all, oldest);
	*place = process->pid;
	process->exit = event_copy(exit);
}

void processes_free(struct watched_processes *all)
{
	map_free(&all->by_pid, process_free);
}

/* The lower, the sooner it is forgotten. */
static int worth_of(const struct suspect *suspect)
{
	if (suspect->is_overcome)
		return 0;
	return !suspect->is_background + (int)suspect->severity +
	       (suspect->mention >= MENTION_BOTH ? 4 : 0);
}

struct ranked_process {
	struct watched_process *process;
	int worth;
};

static int compare_worth(const void *left, const void *right)
{
	const struct ranked_process *a = left, *b = right;

	return COMPARE(a->worth, b->worth)				 ?:
		       COMPARE(a->process->last_ns, b->process->last_ns) ?:
		       COMPARE(a->process->pid, b->process->pid);
}

static void forget_half(struct watched_processes *all)
{
	VECTOR(struct ranked_process) ranked = { 0 };

	map_for_each(entry, &all->by_pid) {
		struct ranked_process item = { entry->value, 1 };

		vector_for_each(suspect, &item.process->suspects)
			item.worth = MAX(item.worth, worth_of(suspect));
		vector_push(&ranked, item);
	}
	vector_sort(&ranked, compare_worth);
	vector_for_each(item, &ranked)
		if (all->by_pid.count > MAX_PROCESSES / 2 || all->suspect_count > MAX_SUSPECTS / 2)
			processes_remove(all, item->process);
	vector_free(&ranked);
}

struct watched_process *processes_get(struct watched_processes *all, const struct event *event)
{
	if (all->by_pid.count >= MAX_PROCESSES || all->suspect_count >= MAX_SUSPECTS)
		forget_half(all);

	struct watched_process *process = map_get(&all->by_pid, (uint32_t)event->task->pid);

	/* Its pid has been given to another. */
	if (process && process->exit &&
	    (event_is_kind(event, "exit") || event->time_ns > process->exit->time_ns + NS_PER_S)) {
		processes_remove(all, process);
		process = NULL;
	}
	if (!process) {
		process = xnew(struct watched_process);
		process->first_ns = event->time_ns;
		process->pid = event->task->pid;
		map_put(&all->by_pid, (uint32_t)process->pid, process);
		narrow_common(all, event->task);
	}
	process->last_ns = event->time_ns;
	return process;
}

/* Drops a quarter, the least worthy and oldest, so that the cost is shared by many failures. */
static void make_room(struct watched_processes *all, struct watched_process *process)
{
	size_t excess = MAX_SUSPECTS_OF_PROCESS / 4;

	all->suspect_count -= excess;
	for (int worth = 0; excess; worth++) {
		size_t kept = 0;

		vector_for_each(suspect, &process->suspects) {
			if (excess && worth_of(suspect) <= worth) {
				suspect_free(suspect);
				excess--;
			} else {
				process->suspects.items[kept++] = *suspect;
			}
		}
		process->suspects.count = kept;
	}
}

static struct suspect *find_suspect(struct watched_process *process, uint64_t key)
{
	for (size_t i = process->suspects.count; i-- > 0;)
		if (process->suspects.items[i].key == key)
			return &process->suspects.items[i];
	return NULL;
}

static struct suspect *add_suspect(struct watched_processes *all, struct watched_process *process,
				   const struct event *event)
{
	struct suspect added = suspect_from(event);

	if (process->suspects.count == MAX_SUSPECTS_OF_PROCESS)
		make_room(all, process);
	for (size_t i = process->suspects.count;
	     added.error == ENOENT && added.name_key && i-- > 0;) {
		struct suspect *earlier = &process->suspects.items[i];

		if (earlier->name_key != added.name_key || earlier->error != ENOENT ||
		    earlier->event->type != event->type)
			continue;
		if (!earlier->is_overcome && event->time_ns - earlier->last_ns < NS_PER_S)
			suspect_continue_search(&added, earlier);
		break;
	}
	/* The tries of a search take one turn. */
	process->turn += !added.is_background && added.places == 1;
	vector_push(&process->suspects, added);
	all->suspect_count++;
	return &process->suspects.items[process->suspects.count - 1];
}

struct suspect *process_note_failure(struct watched_processes *all, struct watched_process *process,
				     const struct event *event)
{
	struct suspect *suspect = find_suspect(process, suspect_key(event));

	if (suspect) {
		suspect_repeat(suspect, event);
		process->turn += !suspect->is_background && suspect->turn != process->turn;
	} else {
		suspect = add_suspect(all, process, event);
	}
	suspect->turn = process->turn;
	return suspect;
}

/* To read a file that could not be written, or to unlock one, is not the same thing. */
static bool asks_the_same(const struct event *failure, const struct event *success)
{
	static const char *const fields[] = { "args.flags", "args.mode", "args.cmd" };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (value_hash(event_field(failure, fields[i])) !=
		    value_hash(event_field(success, fields[i])))
			return false;
	return failure->type == success->type && !call_matches(failure, "fcntl* ioctl");
}

void process_note_success(struct watched_process *process, const struct event *event)
{
	uint64_t name_key = suspect_name_key(event);

	vector_for_each(suspect, &process->suspects) {
		if (!name_key || suspect->name_key != name_key || suspect->is_overcome)
			continue;
		/* A file that was missing may be found, or made, by any call. */
		suspect->is_overcome = (suspect->error == ENOENT && !suspect->has_telling_cause &&
					event->flags & EVENT_FOUND) ||
				       asks_the_same(suspect->event, event);
	}
}

void process_note_attempt(struct watched_process *process, const struct event *event)
{
	uint64_t name_key = suspect_name_key(event), key = hash_text(subject_of(event));

	vector_for_each(suspect, &process->suspects)
		if (name_key && suspect->name_key == name_key && suspect->turn == process->turn &&
		    hash_text(subject_of(suspect->event)) != key)
			suspect->is_overcome = true;
}

static void keep_complaint(struct watched_process *process, const char *line, uint64_t time_ns)
{
	struct name_list *kept = &process->complaints;

	if (time_ns - process->complaint_ns > MESSAGE_DELAY_NS)
		name_list_free(kept);
	process->complaint_ns = time_ns;
	if (kept->count == KEPT_COMPLAINTS) {
		/* A trace of the stack may follow the first, which then says most. */
		free(kept->items[1]);
		vector_remove(kept, 1, 1);
	}
	name_list_add(kept, line);
}

void process_note_line(struct watched_process *process, const char *line, uint64_t time_ns)
{
	bool is_complaint = line_is_complaint(line), names_any = false;
	enum mention mentions[MAX_SUSPECTS_OF_PROCESS];

	for (size_t i = 0; i < process->suspects.count; i++) {
		const struct suspect *suspect = &process->suspects.items[i];
		bool is_past = time_ns > suspect->last_ns + MESSAGE_DELAY_NS;
		/* A busy server's log would otherwise be matched with all that it has explained. */
		bool is_done = (is_past && suspect->is_overcome) ||
			       (suspect->mention >= MENTION_BOTH && suspect->turn != process->turn);

		mentions[i] = is_done ? MENTION_NONE : mention_in(line, suspect);
		if (is_past && mentions[i] < (suspect->severity ? MENTION_ERRNO : MENTION_NAME))
			mentions[i] = MENTION_NONE;
		names_any |= mentions[i] >= MENTION_BOTH;
	}
	for (size_t i = 0; i < process->suspects.count; i++) {
		struct suspect *suspect = &process->suspects.items[i];
		enum mention mention = mentions[i];

		if (!mention && suspect->severity && suspect->turn == process->turn &&
		    time_ns < suspect->last_ns + PROMPT_DELAY_NS)
			mention = MENTION_PROMPT;
		/* A traceback or a progress report names files that are not the trouble. */
		if (!is_complaint && mention != MENTION_ERRNO && mention < MENTION_BOTH)
			continue;
		if (mention >= MENTION_NAME || !(names_any || suspect->is_background))
			suspect_note_mention(suspect, mention, line, process->is_muted);
	}
	if (is_complaint)
		keep_complaint(process, line, time_ns);
}
