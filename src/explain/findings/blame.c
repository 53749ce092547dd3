#include "blame.h"

#include <errno.h>
#include <limits.h>
#include <ttop/base/hash.h>
#include <ttop/explain/background.h>
#include <ttop/explain/complaints.h>
#include <ttop/process/task.h>

#define HABIT_DISCOUNT 30

static void add_lines(struct name_list *lines, const char *text)
{
	for (size_t length; text && *text; text += length + (text[length] != '\0')) {
		text += strspn(text, " \t");
		length = strcspn(text, "\r\n");
		if (length)
			vector_push(lines, xstrndup(text, length));
	}
}

struct name_list blame_list_last_lines(const struct watched_process *process,
				       const struct event *exit)
{
	struct name_list lines = { 0 };

	if (exit->time_ns < process->complaint_ns + SOON_NS)
		vector_for_each(line, &process->complaints)
			name_list_add(&lines, *line);
	add_lines(&lines, event_text(exit, "last_stderr"));
	return lines;
}

static char *choose_last_words(const struct name_list *lines, const char *comm)
{
	const char *best = NULL;

	vector_for_each(line, lines)
		if (!best || line_gravity(*line, comm) >= line_gravity(best, comm))
			best = *line;
	return best ? xstrdup(best) : NULL;
}

/* Programs ask such things at every start, so being the last to fail proves nothing. */
static bool is_habit(const struct suspect *suspect)
{
	bool asks_how_it_runs =
		(suspect->error == ENXIO &&
		 !strcmp(subject_of(suspect->event) ?: "", "/dev/tty")) ||
		(suspect->error == ENOTSOCK && call_matches(suspect->event, "get*"));

	return !suspect->severity && suspect->mention < MENTION_NAME &&
	       (asks_how_it_runs || failure_is_in_constructor(suspect->event) ||
		(failure_is_dot_file(suspect->event) && suspect->author != AUTHOR_SCRIPT));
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
	if (is_habit(suspect))
		weight -= HABIT_DISCOUNT;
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
		       (suspect_is_reported(suspect) ||
			(suspect->severity && !suspect_is_departure(suspect)));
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
		   !is_habit(best) &&
		   (best->severity || (best->error == ENOENT && best->turn == process->turn))) {
		incident->suspect = suspect_copy(best);
	}
}

struct incident blame_alone(struct watched_process *process, const struct event *exit,
			    const struct name_list *lines, bool has_loud_child)
{
	struct incident incident = {
		.last_words = choose_last_words(lines, exit->task->comm),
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
	else if (incident_signal(&incident) || event_text(exit, "cause"))
		incident.weight = WEIGHT_EXPLAINED;
	else
		incident.weight = incident.last_words ? WEIGHT_LAST_WORDS : WEIGHT_SILENT;
	vector_for_each(line, lines)
		process_note_line(process, *line, exit->time_ns);
	blame_own_failure(&incident, process, has_loud_child);
	incident.key = incident.is_blamed ?
			       trouble_key(&incident.suspect) :
			       hash_add(hash_add(hash_text(exit->task->comm),
						 hash_text(event_text(exit, "subject"))),
					hash_text(incident.last_words));
	return incident;
}
