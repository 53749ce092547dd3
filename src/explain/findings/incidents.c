/* Decides at each exit what is to blame: a failure of the process, its death, or a child. */
#include "incidents.h"

#include <errno.h>
#include <limits.h>
#include <ttop/base/hash.h>
#include <ttop/base/units.h>
#include <ttop/explain/complaints.h>
#include <ttop/process/task.h>

#include "mentions.h"

#define MAX_INCIDENTS 512
#define LEAST_BLAME 20
#define SOON_NS (2 * NS_PER_S)

/* What an exit weighs by itself, when no failure is to blame. */
enum {
	WEIGHT_SILENT = 5,
	WEIGHT_DISMISSED = 15,
	WEIGHT_LAST_WORDS = 30,
	WEIGHT_EXPLAINED = 90,
};

static const char *text_of(const struct event *event, const char *field)
{
	return value_text(event_field(event, field));
}

const char *incident_signal(const struct incident *incident)
{
	return incident->exit_count ? text_of(incident->exits[0], "signal") : NULL;
}

static bool is_one_of(const char *signal, const char *names)
{
	return signal && line_has_word(names, signal, strlen(signal));
}

/* How many generations the sender is above its victim; -1 for a stranger or the kernel. */
static int kinship_of_sender(const struct event *exit)
{
	struct value sender = event_field(exit, "sender.pid");
	struct lineage lineage = lineage_of(exit->task);

	return sender.kind == VALUE_SIGNED ? lineage_find(&lineage, (pid_t)sender.as.number) : -1;
}

bool incident_is_dismissal(const struct incident *incident)
{
	const char *signal = incident_signal(incident);

	if (is_one_of(signal, "SIGKILL"))
		return kinship_of_sender(incident->exits[0]) > 0;
	return is_one_of(signal, "SIGPIPE SIGINT SIGTERM SIGHUP");
}

bool incident_is_giving_up(const struct incident *incident)
{
	const char *signal = incident_signal(incident);

	if (signal && event_field(incident->exits[0], "cause").kind == VALUE_NONE)
		return is_one_of(signal, "SIGABRT");
	return signal && !kinship_of_sender(incident->exits[0]);
}

uint64_t trouble_key(const struct suspect *suspect)
{
	const char *cause = text_of(suspect->event, "cause");

	/* All files on the same mount, or that lack the same directory, have one trouble. */
	if (cause && strstr(cause, " is on a "))
		return hash_add(hash_text(strstr(cause, " is on a ")), suspect->error);
	if (suspect->has_telling_cause || (cause && suspect->places == 1))
		return hash_add(hash_text(cause), suspect->error);
	return suspect->name_key ? hash_add(suspect->name_key, suspect->error) : suspect->key;
}

static void incident_free(struct incident *incident)
{
	suspect_free(&incident->suspect);
	event_free(incident->fatal_signal);
	free(incident->last_words);
	free(incident->final_words);
	event_free(incident->final_writer);
	for (size_t i = 0; i < KEPT_EXITS; i++)
		event_free(incident->exits[i]);
}

void incidents_free(struct incidents *incidents)
{
	vector_for_each(incident, incidents)
		incident_free(incident);
	vector_free(incidents);
}

static void drop(struct incidents *incidents, struct incident *incident)
{
	incident_free(incident);
	vector_remove(incidents, incident - incidents->items, 1);
}

static int worth_of(const struct incident *incident)
{
	return incident->weight - (incident->is_tolerated ? WEIGHT_EXPLAINED : 0);
}

/* It takes the place of the same incident in an earlier sibling, or else of the least worthy. */
static void keep(struct incidents *incidents, struct incident added)
{
	struct incident *least = NULL;

	vector_for_each(earlier, incidents) {
		if (earlier->key == added.key && earlier->is_tolerated == added.is_tolerated &&
		    earlier->is_aside == added.is_aside &&
		    earlier->lineage.pids[1] == added.lineage.pids[1] &&
		    earlier->weight <= added.weight) {
			added.repeats += earlier->repeats +
					 (earlier->is_blamed ? earlier->suspect.count : 1);
			drop(incidents, earlier);
			break;
		}
		if (!least || worth_of(earlier) < worth_of(least))
			least = earlier;
	}
	if (incidents->count == MAX_INCIDENTS)
		drop(incidents, least);
	vector_push(incidents, added);
}

static void add_lines(struct name_list *lines, const char *text)
{
	for (size_t length; text && *text; text += length + (text[length] != '\0')) {
		text += strspn(text, " \t");
		length = strcspn(text, "\r\n");
		if (length)
			vector_push(lines, xstrndup(text, length));
	}
}

static int gravity_of(const char *line)
{
	static const char *const labels[] = { "error", "fatal", "exception",
					      "panic", "emerg", "assert" };

	if (!strncmp(line, "at ", 3) || !line_is_complaint(line))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (strcasestr(line, labels[i]))
			return 2;
	return 1;
}

/* What the process wrote just before its end, in any file. */
static struct name_list list_last_lines(const struct watched_process *process,
					const struct event *exit)
{
	struct name_list lines = { 0 };

	if (exit->time_ns < process->complaint_ns + SOON_NS)
		vector_for_each(line, &process->complaints)
			name_list_add(&lines, *line);
	add_lines(&lines, text_of(exit, "last_stderr"));
	return lines;
}

static char *choose_last_words(const struct name_list *lines)
{
	const char *best = NULL;

	vector_for_each(line, lines)
		if (!best || gravity_of(*line) >= gravity_of(best))
			best = *line;
	return best ? xstrdup(best) : NULL;
}

struct circumstances {
	uint64_t end_ns;
	bool has_complained, has_loud_child;
};

static int weigh_at_exit(const struct suspect *suspect, const struct watched_process *process,
			 const struct circumstances *end)
{
	static const int of_turns_ago[] = { 20, 12, 8, 4, 4, 4 };
	uint64_t turns_ago = process->turn - suspect->turn;
	int weight = suspect_weight(suspect);

	if (turns_ago < ARRAY_SIZE(of_turns_ago))
		weight += of_turns_ago[turns_ago];
	if (end->end_ns > suspect->last_ns + (suspect->severity ? SOON_NS : SOON_NS / 2))
		weight -= 15;
	/* It said what is wrong, and that was something else. */
	if (end->has_complained && suspect->mention < MENTION_ERRNO)
		weight -= suspect->mention == MENTION_VAGUE ? 15 : 25;
	/* A parent misses what its child should have made, or the child itself. */
	if (end->has_loud_child && (suspect_is_departure(suspect) || !suspect_is_reported(suspect)))
		weight = MIN(weight, LEAST_BLAME - 1);
	return weight;
}

/* Reporting an exhausted resource often runs into it again, so the first such failure counts. */
static const struct suspect *first_of_kind(const struct watched_process *process,
					   const struct suspect *chosen)
{
	if (chosen->severity < SEVERITY_EXHAUSTION || chosen->mention >= MENTION_BOTH)
		return chosen;
	vector_for_each(suspect, &process->suspects)
		if (suspect->error == chosen->error && !suspect->is_overcome &&
		    suspect->mention >= chosen->mention &&
		    trouble_key(suspect) == trouble_key(chosen))
			return suspect;
	return chosen;
}

static bool is_to_blame(const struct incident *incident, const struct suspect *suspect, int weight)
{
	/* Whoever ends a program that is stuck is not the news. */
	if (incident_is_dismissal(incident))
		return weight >= CONVINCING_WEIGHT && suspect->error != EPIPE &&
		       (suspect->severity || suspect_is_reported(suspect));
	if (incident_signal(incident))
		return incident_is_giving_up(incident) && weight >= CONVINCING_WEIGHT &&
		       suspect->mention >= MENTION_VAGUE;
	if (incident->weight == WEIGHT_EXPLAINED)
		return suspect->severity && suspect_is_reported(suspect);
	return weight >= LEAST_BLAME;
}

static void blame_own_failure(struct incident *incident, const struct watched_process *process,
			      bool has_loud_child)
{
	struct circumstances end = { incident->end_ns,
				     incident->last_words &&
					     line_is_complaint(incident->last_words),
				     has_loud_child };
	const struct suspect *best = NULL;
	int most = INT_MIN;

	vector_for_each(suspect, &process->suspects) {
		int weight = weigh_at_exit(suspect, process, &end);

		if (weight >= most) {
			best = suspect;
			most = weight;
		}
	}
	if (!best)
		return;
	incident->is_blamed = is_to_blame(incident, best, most);
	if (incident->is_blamed) {
		incident->suspect = suspect_copy(first_of_kind(process, best));
		incident->weight = MAX(incident->weight + 1, most);
	} else if (!best->is_background && !best->is_overcome && !has_loud_child &&
		   (best->severity || (best->error == ENOENT && best->turn == process->turn))) {
		incident->suspect = suspect_copy(best);
	}
}

static struct incident judge_alone(struct watched_process *process, const struct event *exit,
				   const struct name_list *lines, bool has_loud_child)
{
	struct incident incident = {
		.last_words = choose_last_words(lines),
		.is_muted = process->is_muted,
		.exits = { event_copy(exit) },
		.exit_count = 1,
		.start_ns = process->first_ns,
		.lineage = lineage_of(exit->task),
		.end_ns = exit->time_ns,
		.fatal_signal = process->fatal_signal ? event_copy(process->fatal_signal) : NULL,
	};

	if (incident_is_dismissal(&incident))
		incident.weight = WEIGHT_DISMISSED;
	else if (incident_signal(&incident) || text_of(exit, "cause"))
		incident.weight = WEIGHT_EXPLAINED;
	else
		incident.weight = incident.last_words ? WEIGHT_LAST_WORDS : WEIGHT_SILENT;
	vector_for_each(line, lines)
		process_note_line(process, *line, exit->time_ns);
	blame_own_failure(&incident, process, has_loud_child);
	incident.key = incident.is_blamed ? trouble_key(&incident.suspect) :
					    hash_add(hash_add(hash_text(exit->task->comm),
							      hash_text(text_of(exit, "subject"))),
						     hash_text(incident.last_words));
	return incident;
}

static bool ends_alike(const struct event *a, const struct event *b)
{
	return value_hash(event_field(a, "status")) == value_hash(event_field(b, "status"));
}

static struct event **last_exit(struct incident *incident)
{
	return &incident->exits[MIN(incident->exit_count, KEPT_EXITS) - 1];
}

/* Whether it failed with a complaint that somebody could read. */
static bool is_loud(const struct incident *incident)
{
	const char *words = incident->final_words ?: incident->last_words;

	return incident->exit_count && !incident->is_tolerated && !incident->is_muted && words &&
	       line_is_complaint(words);
}

static bool has_loud_child(const struct incidents *incidents, pid_t pid)
{
	vector_for_each(incident, incidents)
		if (lineage_find(&incident->lineage, pid) > 0 && is_loud(incident))
			return true;
	return false;
}

/* How much speaks for a descendant's incident as the reason for the exit of @own. */
static int weigh_as_reason(struct incident *child, const struct incident *own,
			   const struct name_list *lines)
{
	const struct event *exit = child->exit_count ? *last_exit(child) : NULL;
	enum mention mention = MENTION_NONE;
	bool names_child = false;
	int weight = child->weight;

	vector_for_each(line, lines) {
		if (child->suspect.event)
			mention = MAX(mention, mention_in(*line, &child->suspect));
		names_child |= exit && line_has_word(*line, exit->task->comm,
						     strnlen(exit->task->comm, COMM_SIZE));
	}
	if (mention >= MENTION_BOTH || (mention >= MENTION_ERRNO && child->suspect.severity))
		return MAX(weight, CONVINCING_WEIGHT) + 60;
	if (!exit || child->is_tolerated)
		return MIN(weight - 30, own->last_words ? 0 : LEAST_BLAME);
	/* A parent that has found its own reason knows better than a child. */
	if (own->is_blamed && suspect_is_reported(&own->suspect))
		weight = MIN(weight, own->weight - 20);
	if (!child->later_exits && (is_loud(child) || own->end_ns < child->end_ns + SOON_NS))
		return weight + 10 + 5 * ends_alike(exit, own->exits[0]);
	if (names_child || mention >= MENTION_NAME)
		return weight + 5;
	/* The parent went on. That a child was told to be quiet shows that it was expected to fail.
	 */
	if (child->is_muted || !child->last_words)
		weight -= child->suspect.severity || incident_signal(child) ? 15 : 60;
	return weight - 5 * (int)MIN(child->later_exits, 6) - (own->last_words ? 10 : 0);
}

/* Makes the exit of @own one more step of the child's incident. */
static void extend(struct incident *child, struct incident *own)
{
	child->exit_count++;
	event_free(*last_exit(child));
	*last_exit(child) = own->exits[0];
	own->exits[0] = NULL;
	if (own->last_words) {
		free(child->final_words);
		child->final_words = own->last_words;
		own->last_words = NULL;
		event_free(child->final_writer);
		child->final_writer = event_copy(*last_exit(child));
	}
	child->lineage = own->lineage;
	child->end_ns = own->end_ns;
	child->later_exits = 0;
	child->is_tolerated = false;
	child->is_muted &= own->is_muted;
}

static void note_failed_exit(struct incidents *incidents, struct watched_process *process,
			     const struct event *exit)
{
	struct name_list lines = list_last_lines(process, exit);
	struct incident own = judge_alone(process, exit, &lines,
					  has_loud_child(incidents, process->pid)),
			*reason = NULL;
	bool was_killed = incident_signal(&own) && kinship_of_sender(exit);
	int most = own.weight;

	vector_for_each(child, incidents) {
		if (was_killed || lineage_find(&child->lineage, process->pid) <= 0)
			continue;

		int weight = weigh_as_reason(child, &own, &lines);

		if (weight >= most) {
			reason = child;
			most = weight;
		}
	}
	name_list_free(&lines);
	if (!reason) {
		keep(incidents, own);
		return;
	}

	struct incident chain = *reason;

	vector_remove(incidents, reason - incidents->items, 1);
	if (most > chain.weight + 30 && chain.suspect.event && !incident_signal(&chain)) {
		chain.is_blamed = true;
		chain.weight = most;
		chain.key = trouble_key(&chain.suspect);
	}
	/* What it wrote before the child ended is about something else. */
	if (process->complaint_ns < chain.end_ns) {
		free(own.last_words);
		own.last_words = NULL;
	}
	extend(&chain, &own);
	incident_free(&own);
	keep(incidents, chain);
}

/* For a failure that did not end its process. */
static void keep_survived(struct incidents *incidents, const struct suspect *suspect,
			  const struct event *exit)
{
	bool is_aside = exit->flags & EVENT_FAILED;

	if (suspect_is_settled(suspect) ||
	    !(suspect->mention >= MENTION_BOTH || (suspect->severity && !is_aside)))
		return;
	keep(incidents, (struct incident){ .suspect = suspect_copy(suspect),
					   .is_blamed = true,
					   .weight = suspect_weight(suspect),
					   .key = trouble_key(suspect),
					   .is_muted = suspect->is_muted,
					   .lineage = lineage_of(exit->task),
					   .end_ns = exit->time_ns,
					   .is_aside = is_aside,
					   .is_tolerated = !is_aside });
}

static bool is_kept(const struct incidents *incidents, const struct suspect *suspect,
		    const struct event *exit)
{
	vector_for_each(incident, incidents)
		if (incident->end_ns == exit->time_ns && incident->is_blamed &&
		    incident->suspect.key == suspect->key)
			return true;
	return false;
}

static bool is_same_command(const struct task *a, const struct task *b)
{
	return a->command_line && b->command_line &&
	       a->command_line->shared.hash == b->command_line->shared.hash;
}

static void note_later_sibling(struct incident *incident, const struct event *exit)
{
	incident->later_exits++;
	if (exit->flags & EVENT_FAILED || !incident->exit_count || !incident->is_blamed ||
	    !is_same_command((*last_exit(incident))->task, exit->task))
		return;
	incident->suspect.is_overcome = true;
	incident->is_tolerated = true;
}

void incidents_note_exit(struct incidents *incidents, struct watched_process *process,
			 const struct event *exit)
{
	struct lineage lineage = lineage_of(exit->task);
	bool has_failed = exit->flags & EVENT_FAILED;

	vector_for_each(incident, incidents) {
		if (incident->lineage.pids[1] == lineage.pids[1] &&
		    process->first_ns > incident->end_ns)
			note_later_sibling(incident, exit);
		if (!has_failed && lineage_find(&incident->lineage, process->pid) > 0)
			incident->is_tolerated = true;
	}
	if (has_failed)
		note_failed_exit(incidents, process, exit);
	vector_for_each(suspect, &process->suspects)
		if (!has_failed ||
		    (suspect->mention >= MENTION_BOTH && !is_kept(incidents, suspect, exit)))
			keep_survived(incidents, suspect, exit);
}

void incidents_note_late(struct incidents *incidents, struct watched_process *process,
			 const struct suspect *suspect)
{
	if (!(process->exit->flags & EVENT_FAILED)) {
		keep_survived(incidents, suspect, process->exit);
		return;
	}
	vector_for_each(incident, incidents) {
		if (incident->exit_count != 1 || incident->lineage.pids[0] != process->pid)
			continue;
		drop(incidents, incident);
		note_failed_exit(incidents, process, process->exit);
		return;
	}
}
