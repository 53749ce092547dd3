/* The detector of failures and deaths: which of them are findings, and how they rank. */
#include <errno.h>
#include <ttop/base/errnos.h>
#include <ttop/base/units.h>
#include <ttop/event/source_class.h>
#include <ttop/explain/complaints.h>
#include <ttop/process/task.h>

#include "detector.h"
#include "incidents.h"
#include "wording.h"

/* More than any list shows, and few enough to word twice a second. */
#define MAX_WORDED 100
#define FEW_RETRIES 3
#define MANY_RETRIES 5
#define COUNTLESS_RETRIES 50

struct failures {
	struct watched_processes processes;
	struct incidents incidents;
	uint64_t count;
	bool has_causes, has_exits;
	bool is_all_muted; /* so /dev/null does not show that a failure was expected */
};

/* An incident, or the suspect of a process that goes on. A score of 0 makes it no finding. */
struct candidate {
	enum finding_kind kind;
	int score;
	uint64_t key, count, time_ns;
	const struct suspect *suspect;
	const struct incident *incident;
};

struct candidates {
	VECTOR_FIELDS(struct candidate);
};

/* A cause makes a routine failure matter, but every missing file has one. */
static bool is_routine(const struct event *event)
{
	const char *error = value_text(event_role(event, ROLE_ERRNO));

	return event->flags & EVENT_ROUTINE && (!value_is_string(event_field(event, "cause")) ||
						(error && !strcmp(error, "ENOENT")));
}

static void note_failure(struct failures *failures, const struct event *event)
{
	struct watched_processes *processes = &failures->processes;
	struct watched_process *process = processes_get(processes, event);

	/* The screen does not capture these, so they are not counted. */
	if (is_routine(event)) {
		if (call_matches(event, "connect"))
			process_note_attempt(process, event);
		return;
	}
	if (!failures->count++)
		failures->has_causes = event_type_field(event->type, "cause");

	const struct suspect *suspect = process_note_failure(processes, process, event);

	if (process->exit)
		incidents_note_late(&failures->incidents, process, suspect);
}

static void note_message(struct failures *failures, const struct event *event)
{
	struct watched_process *process = processes_get(&failures->processes, event);
	const char *line = event_text(event, "line");
	const char *file = event_text(event, "fd_path");

	failures->is_all_muted = event_field(event, "all_muted").as.number;
	process->is_muted = file && !strcmp(file, "/dev/null") && !failures->is_all_muted;
	if (line)
		process_note_line(process, line, event->time_ns);
}

static void add(void *state, const struct event *event)
{
	struct failures *failures = state;
	struct watched_processes *processes = &failures->processes;
	struct watched_process *process;

	if (event->type->source->id != SOURCE_SYSCALLS || !event->task ||
	    event->flags & EVENT_LOST_ROWS)
		return;
	if (event_is_kind(event, "exit")) {
		process = processes_get(processes, event);
		incidents_note_exit(&failures->incidents, process, event);
		processes_note_exit(processes, process, event);
		failures->has_exits = true;
	} else if (event_is_kind(event, "message")) {
		note_message(failures, event);
	} else if (event->flags & EVENT_FATAL) {
		process = processes_get(processes, event);
		event_free(process->fatal_signal);
		process->fatal_signal = event_copy(event);
	} else if (event->flags & EVENT_FAILED) {
		note_failure(failures, event);
	} else if (event_is_kind(event, "syscall") &&
		   event_role(event, ROLE_ERRNO).kind == VALUE_NONE &&
		   event_field(event, "ret").kind != VALUE_NONE) {
		process = map_get(&processes->by_pid, (uint32_t)event->task->pid);
		if (process)
			process_note_success(process, event);
	}
}

/* Weights order the findings within the ten points above a mark. */
static int score_at(int mark, int weight)
{
	return mark + CLAMP(weight, 0, 150) / 15;
}

/* The fewer they are, the longer they must have gone on. */
static bool has_retried(const struct suspect *suspect)
{
	uint64_t span_ns = suspect->last_ns - suspect->first_ns;

	return suspect->count >= COUNTLESS_RETRIES ||
	       (suspect->count >= MANY_RETRIES && span_ns >= NS_PER_S / 5) ||
	       (suspect->count >= FEW_RETRIES && span_ns >= NS_PER_S);
}

static bool is_retrying(const struct suspect *suspect, uint64_t now_ns)
{
	uint64_t interval_ns = (suspect->last_ns - suspect->first_ns) / suspect->count;

	return has_retried(suspect) && now_ns - suspect->last_ns < 3 * interval_ns + 2 * NS_PER_S;
}

/* Tools that list processes or files are refused all day, and need none of it. */
static bool is_worth_retrying(const struct suspect *suspect)
{
	return suspect->has_telling_cause || (suspect->error != EACCES && suspect->error != EPERM);
}

/* The retry of a connect that does not block is not known to have worked. */
static bool has_given_up(const struct failures *failures, const struct suspect *suspect)
{
	return failures->has_causes && has_retried(suspect) && suspect->has_telling_cause &&
	       event_is_kind(suspect->event, "syscall") &&
	       event_field(suspect->event, "state").kind == VALUE_NONE &&
	       !call_matches(suspect->event, "fcntl*");
}

static int mark_of_running(const struct failures *failures, const struct watched_process *process,
			   const struct suspect *suspect, uint64_t now_ns)
{
	bool is_named = suspect->mention >= MENTION_NAME;

	if (suspect_is_settled(suspect) ||
	    (suspect->is_background && suspect->mention < MENTION_BOTH))
		return 0;
	if (suspect_is_reported(suspect))
		return suspect->severity ? SCORE_REPORTED : SCORE_REPORTED - 10;
	/* A peer that leaves is every server's daily life. */
	if (suspect_is_departure(suspect))
		return suspect->mention ? SCORE_NOTE : 0;
	/* Somebody listens on another address, which a client of "localhost" tries next. */
	if (suspect->error == ECONNREFUSED && suspect->has_holder)
		return SCORE_NOTE;
	/* A client may hold a request open on purpose, for a server to answer when it has news. */
	if (call_matches(suspect->event, "request") && !suspect->mention)
		return SCORE_NOTE;
	if (suspect->severity >= SEVERITY_EXHAUSTION ||
	    (suspect->severity && is_worth_retrying(suspect) &&
	     (suspect->mention || is_retrying(suspect, now_ns))))
		return SCORE_LIKELY;
	if (suspect->severity && has_given_up(failures, suspect))
		return SCORE_UNEXPLAINED;
	if (suspect->severity)
		return suspect->has_telling_cause || !failures->has_causes ? SCORE_NOTE : 0;
	if (suspect->error != ENOENT)
		return 0;
	/* Without exits, all that speaks for a failure is that nothing followed it. */
	if (!failures->has_causes && !failures->has_exits && suspect->turn == process->turn)
		return SCORE_NOTE;
	return is_named || is_retrying(suspect, now_ns) ? SCORE_NOTE : 0;
}

/* By the statuses that POSIX gives a shell for that. */
static bool could_not_start(const struct event *exit)
{
	struct value status = event_field(exit, "status");

	return status.kind == VALUE_SIGNED && (status.as.number == 126 || status.as.number == 127);
}

/* A script without set -e goes on after such an end, whether it was expected or not. */
static bool has_failed_aloud(const struct incident *incident)
{
	return incident->last_words &&
	       (could_not_start(incident->exits[0]) ||
		line_gravity(incident->last_words, incident->exits[0]->task->comm) ==
			GRAVITY_LABELLED);
}

/* What a process that ends well writes may be data that only looks like a complaint. */
static bool is_quoted(const struct suspect *suspect)
{
	return suspect->mention >= MENTION_BOTH || event_is_kind(suspect->event, "abandoned") ||
	       (suspect->has_telling_cause && suspect->error &&
		strcasestr(suspect->message, errno_text(suspect->error)));
}

/* Something ended well in spite of it, so only harm that was seen makes it more than a note. */
static int mark_of_tolerated(const struct failures *failures, const struct incident *incident)
{
	const struct suspect *suspect = &incident->suspect;
	bool is_heard = incident->is_blamed && !incident->is_muted && suspect_is_reported(suspect);
	bool is_sure = is_heard && !failures->is_all_muted && !suspect->is_overcome &&
		       (incident->exit_count || is_quoted(suspect));

	if (!incident->is_blamed && incident_signal(incident))
		return incident_is_dismissal(incident) ? 0 : SCORE_LIKELY;
	if (!incident->is_blamed && incident->is_muted)
		return 0;
	if (!incident->is_blamed && incident->weight >= CONVINCING_WEIGHT)
		return failures->is_all_muted ? SCORE_NOTE : SCORE_LIKELY;
	if (!incident->is_blamed)
		return has_failed_aloud(incident) ? SCORE_NOTE : 0;
	if (suspect->severity == SEVERITY_DATA_LOSS)
		return SCORE_LIKELY;
	if (suspect_is_departure(suspect))
		return is_heard && suspect->error != EPIPE ? SCORE_NOTE : 0;
	if (is_heard)
		return suspect->severity && is_sure ? SCORE_LIKELY : SCORE_NOTE;
	return suspect->severity && suspect->has_telling_cause ? SCORE_NOTE : 0;
}

static int mark_of_incident(const struct failures *failures, const struct incident *incident)
{
	const struct lineage *common = &failures->processes.common;
	/* Nobody that is traced can have expected the end of the command, or of a service. */
	bool is_top = (common->count && common->pids[0] == incident->lineage.pids[0]) ||
		      incident->lineage.pids[1] == 1;
	const char *signal = incident_signal(incident);
	bool is_convincing = incident->weight >= CONVINCING_WEIGHT;

	if (incident->is_tolerated)
		return mark_of_tolerated(failures, incident);
	if (incident->is_aside)
		return incident->is_muted || incident->suspect.is_background ?
			       0 :
			       SCORE_UNEXPLAINED - 5;
	if (signal && !strcmp(signal, "SIGINT") && !incident->is_blamed &&
	    event_field(incident->exits[0], "sender.pid").kind == VALUE_NONE)
		return 0;
	if (is_top)
		return is_convincing ? SCORE_CERTAIN : SCORE_UNEXPLAINED + 5 * incident->is_blamed;
	if (!incident->is_blamed && signal)
		return is_convincing ? SCORE_REPORTED : 0;
	if (incident->is_muted || !(incident->last_words || incident->final_words))
		return !is_convincing || !incident->suspect.severity ? 0 :
		       incident->repeats			     ? SCORE_LIKELY :
								       SCORE_UNEXPLAINED;
	return is_convincing ? SCORE_REPORTED : SCORE_UNEXPLAINED - 10;
}

/* A client that fails for no reason of its own may owe that to what its server reported. */
static bool meets_unexplained_end(const struct failures *failures, const struct incident *reported)
{
	const struct suspect *suspect = &reported->suspect;

	if (reported->exit_count || reported->is_muted || !suspect_is_reported(suspect))
		return false;
	vector_for_each(incident, &failures->incidents)
		if (!incident->is_tolerated && incident->exit_count &&
		    incident->weight < CONVINCING_WEIGHT && suspect->last_ns > incident->start_ns &&
		    suspect->last_ns < incident->exits[0]->time_ns &&
		    lineage_find(&reported->lineage, incident->exits[0]->task->pid) < 0 &&
		    mark_of_incident(failures, incident) >= SCORE_UNEXPLAINED)
			return true;
	return false;
}

static void add_incident(struct candidates *candidates, const struct failures *failures,
			 const struct incident *incident)
{
	int mark = mark_of_incident(failures, incident);
	bool is_death = !incident->is_blamed && incident_signal(incident);

	if (!mark)
		return;
	if (mark == SCORE_NOTE && meets_unexplained_end(failures, incident))
		mark = SCORE_LIKELY;
	vector_push(candidates,
		    (struct candidate){
			    .kind = mark == SCORE_NOTE ? FINDING_NOTE :
				    is_death	       ? FINDING_DEATH :
							 FINDING_FAILURE,
			    .score = score_at(mark, incident->weight),
			    .key = incident->key,
			    .count = incident->repeats +
				     (incident->is_blamed ? incident->suspect.count : 1),
			    .time_ns = incident->end_ns,
			    .incident = incident,
		    });
}

static void add_running(struct candidates *candidates, const struct failures *failures,
			const struct watched_process *process, uint64_t now_ns)
{
	if (process->exit)
		return;
	vector_for_each(suspect, &process->suspects) {
		int mark = mark_of_running(failures, process, suspect, now_ns);

		if (mark)
			vector_push(candidates,
				    (struct candidate){ mark == SCORE_NOTE ? FINDING_NOTE :
									     FINDING_FAILURE,
							score_at(mark, suspect_weight(suspect)),
							trouble_key(suspect), suspect->count,
							suspect->first_ns, suspect });
	}
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(b->score, a->score)	       ?:
		       COMPARE(a->time_ns, b->time_ns) ?:
							 COMPARE(a->key, b->key);
}

static uint64_t call_key_of(const struct candidate *candidate)
{
	if (candidate->suspect)
		return candidate->suspect->key;
	return candidate->incident->is_blamed ? candidate->incident->suspect.key : candidate->key;
}

/*
 * Adds the count of each to the best one with the same cause or the same call, and takes its score
 * away. A repeat may lack the cause.
 */
static void merge_equals(struct candidates *candidates)
{
	struct map best = { 0 };

	vector_for_each(candidate, candidates) {
		struct candidate *first =
			map_get(&best, candidate->key) ?: map_get(&best, call_key_of(candidate));

		if (first) {
			first->count += candidate->count;
			candidate->score = 0;
		}
		map_put(&best, candidate->key, first ?: candidate);
		map_put(&best, call_key_of(candidate), first ?: candidate);
	}
	map_free(&best, NULL);
}

static void report(void *state, uint64_t now_ns, struct finding_list *list)
{
	const struct failures *failures = state;
	struct candidates candidates = { 0 };
	uint64_t harmless = failures->count;
	size_t worded = 0;

	vector_for_each(incident, &failures->incidents)
		add_incident(&candidates, failures, incident);
	map_for_each(entry, &failures->processes.by_pid)
		add_running(&candidates, failures, entry->value, now_ns);
	vector_sort(&candidates, compare_candidates);
	merge_equals(&candidates);
	vector_for_each(candidate, &candidates) {
		struct finding model = { candidate->kind, candidate->score, candidate->key,
					 candidate->count };

		if (!candidate->score || (worded >= MAX_WORDED && candidate->kind == FINDING_NOTE))
			continue;
		if (candidate->suspect || candidate->incident->is_blamed)
			harmless -= MIN(harmless, candidate->count);
		if (worded++ >= MAX_WORDED)
			list->left_out++;
		else if (candidate->incident)
			word_incident(list, &model, candidate->incident);
		else
			word_suspect(list, &model, candidate->suspect);
	}
	list->harmless += harmless;
	list->lacks_causes = failures->count && !failures->has_causes;
	vector_free(&candidates);
}

static void release(void *state)
{
	struct failures *failures = state;

	processes_free(&failures->processes);
	incidents_free(&failures->incidents);
}

const struct detector failure_detector = { sizeof(struct failures), add, report, release };
