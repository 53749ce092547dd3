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

uint64_t trouble_key(const struct suspect *suspect)
{
	const char *cause = text_of(suspect->event, "cause");

	if (suspect->has_telling_cause)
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

static struct name_list split_lines(const char *text)
{
	struct name_list lines = { 0 };

	for (size_t length; text && *text; text += length + (text[length] != '\0')) {
		text += strspn(text, " \t");
		length = strcspn(text, "\r\n");
		if (length)
			vector_push(&lines, xstrndup(text, length));
	}
	return lines;
}

static char *choose_last_words(const struct watched_process *process, const struct name_list *lines,
			       uint64_t end_ns)
{
	bool is_fresh = process->complaint && end_ns - process->complaint_ns < SOON_NS;

	for (size_t i = lines->count; i-- > 0;)
		if (line_is_complaint(lines->items[i]))
			return xstrdup(lines->items[i]);
	if (is_fresh)
		return xstrdup(process->complaint);
	return lines->count ? xstrdup(lines->items[lines->count - 1]) : NULL;
}

static int weigh_at_exit(const struct suspect *suspect, const struct watched_process *process,
			 uint64_t end_ns, bool has_complained)
{
	static const int of_turns_ago[] = { 20, 12, 8, 4, 4, 4 };
	uint64_t turns_ago = process->turn - suspect->turn;
	int weight = suspect_weight(suspect);

	if (turns_ago < ARRAY_SIZE(of_turns_ago))
		weight += of_turns_ago[turns_ago];
	if (end_ns - MIN(end_ns, suspect->last_ns) > SOON_NS)
		weight -= 15;
	/* It said what is wrong, and that was something else. */
	if (has_complained && suspect->mention < MENTION_ERRNO)
		weight -= suspect->mention ? 15 : 25;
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

static void blame_own_failure(struct incident *incident, const struct watched_process *process)
{
	bool has_complained = incident->last_words && line_is_complaint(incident->last_words);
	bool is_explained = incident->weight == WEIGHT_EXPLAINED;
	/* abort() is how many programs give up. Any other signal is the news itself. */
	bool gave_up = !incident_signal(incident) || !kinship_of_sender(incident->exits[0]);
	const struct suspect *best = NULL;
	int most = INT_MIN;

	vector_for_each(suspect, &process->suspects) {
		int weight = weigh_at_exit(suspect, process, incident->end_ns, has_complained);

		if (weight >= most) {
			best = suspect;
			most = weight;
		}
	}
	if (!best)
		return;
	if (is_explained)
		incident->is_blamed = gave_up && best->mention >= MENTION_ERRNO &&
				      most >= CONVINCING_WEIGHT &&
				      (best->severity || incident_signal(incident));
	else
		incident->is_blamed = gave_up && most >= LEAST_BLAME;
	if (incident->is_blamed) {
		incident->suspect = suspect_copy(first_of_kind(process, best));
		incident->weight = MAX(incident->weight + 1, most);
	} else if (!best->is_background && !best->is_overcome &&
		   (best->severity || best->turn == process->turn)) {
		incident->suspect = suspect_copy(best);
	}
}

static struct incident judge_alone(struct watched_process *process, const struct event *exit,
				   const struct name_list *lines)
{
	struct incident incident = {
		.last_words = choose_last_words(process, lines, exit->time_ns),
		.is_muted = process->is_muted,
		.exits = { event_copy(exit) },
		.exit_count = 1,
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
	blame_own_failure(&incident, process);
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
	if (own->is_blamed && own->suspect.mention >= MENTION_ERRNO)
		weight = MIN(weight, own->weight - 20);
	if (!child->later_exits && own->end_ns - child->end_ns < SOON_NS)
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
	struct name_list lines = split_lines(text_of(exit, "last_stderr"));
	struct incident own = judge_alone(process, exit, &lines), *reason = NULL;
	bool was_killed = incident_signal(&own) && kinship_of_sender(exit);
	int most = own.weight;

	if (own.last_words)
		name_list_add(&lines, own.last_words);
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
	extend(&chain, &own);
	incident_free(&own);
	keep(incidents, chain);
}

static void note_good_exit(struct incidents *incidents, const struct watched_process *process,
			   const struct event *exit)
{
	vector_for_each(incident, incidents)
		incident->is_tolerated |= lineage_find(&incident->lineage, process->pid) > 0;
	vector_for_each(suspect, &process->suspects) {
		if (suspect->is_overcome || (!suspect->severity && suspect->mention < MENTION_BOTH))
			continue;
		keep(incidents, (struct incident){ .suspect = suspect_copy(suspect),
						   .is_blamed = true,
						   .weight = suspect_weight(suspect),
						   .key = trouble_key(suspect),
						   .is_muted = process->is_muted,
						   .lineage = lineage_of(exit->task),
						   .end_ns = exit->time_ns,
						   .is_tolerated = true });
	}
}

void incidents_note_exit(struct incidents *incidents, struct watched_process *process,
			 const struct event *exit)
{
	struct lineage lineage = lineage_of(exit->task);

	vector_for_each(incident, incidents)
		incident->later_exits += incident->lineage.pids[1] == lineage.pids[1];
	if (exit->flags & EVENT_FAILED)
		note_failed_exit(incidents, process, exit);
	else
		note_good_exit(incidents, process, exit);
}
