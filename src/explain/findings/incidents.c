/* Decides at each exit whether a child is to blame, and so links exits into chains. */
#include "incidents.h"

#include <ttop/explain/complaints.h>
#include <ttop/process/task.h>

#include "blame.h"
#include "mentions.h"

#define MAX_INCIDENTS 512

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
	if (least && incidents->count == MAX_INCIDENTS)
		drop(incidents, least);
	vector_push(incidents, added);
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
	/* The parent went on. A child that was told to be quiet was expected to fail. */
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
	struct name_list lines = blame_list_last_lines(process, exit);
	struct incident own = blame_alone(process, exit, &lines,
					  has_loud_child(incidents, process->pid)),
			*reason = NULL;
	bool was_killed = incident_signal(&own) && !incident_is_giving_up(&own);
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
