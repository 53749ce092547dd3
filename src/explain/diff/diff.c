/* Runs the comparisons, ranks their changes, and says what could not be compared. */
#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/base/text.h>

#include "align.h"
#include "comparison.h"
#include "subjects.h"

static const char *const side_names[] = { "good", "bad" };

struct diff *diff_alloc(void)
{
	return xnew(struct diff);
}

static void free_change(struct change *change)
{
	free(change->text);
	name_list_free(&change->evidence);
}

void diff_free(struct diff *diff)
{
	vector_for_each(change, &diff->changes)
		free_change(change);
	vector_free(&diff->changes);
	name_list_free(&diff->changes.remarks);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		run_free(&diff->runs[side]);
	free(diff);
}

void diff_add(struct diff *diff, enum side side, const struct event *event)
{
	run_add(&diff->runs[side], side, event);
}

void diff_end_run(struct diff *diff, enum side side, const struct diff_run *run)
{
	diff->runs[side].about = *run;
	run_end(&diff->runs[side], side);
}

const struct change_list *diff_changes(const struct diff *diff)
{
	return &diff->changes;
}

/* The lines of the recording's head that tell which events its sources chose. */
static char *choice_of(const struct run *run, unsigned int sources)
{
	const char *key = "\nsource: ";
	struct buffer choice = { 0 };

	for (const char *at = run->about.description; (at = strstr(at, key));) {
		unsigned long id = strtoul(at += strlen(key), NULL, 10);

		if (id < SOURCE_COUNT && sources & 1u << id)
			buffer_add(&choice, at, strcspn(at, "\n"));
	}
	return buffer_take(&choice);
}

static bool have_same_choice(const struct run *runs)
{
	unsigned int shared = runs[SIDE_GOOD].about.sources & runs[SIDE_BAD].about.sources;
	char *good = choice_of(&runs[SIDE_GOOD], shared), *bad = choice_of(&runs[SIDE_BAD], shared);
	bool is_same =
		!strcmp(good, bad) && runs[SIDE_GOOD].has_successes == runs[SIDE_BAD].has_successes;

	free(good);
	free(bad);
	return is_same;
}

/* Whether its length was the user's choice, and not how long a command took. */
static bool is_excerpt(const struct run *run)
{
	return matches_any(run->about.info.target,
			   "pid?[0-9]* tid?[0-9]* uid?[0-9]* system system,* cgroup?/* "
			   "unit?[!-]* container?[!-]* comm?[!-]* pod?[!-]*");
}

static void choose_scales(struct comparison *comparison)
{
	const struct run *runs = comparison->runs;

	comparison->are_excerpts = is_excerpt(&runs[SIDE_GOOD]) && is_excerpt(&runs[SIDE_BAD]);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		uint64_t own = runs[side].last_ns -
			       MIN(runs[side].about.info.start_ns, runs[side].first_ns);
		uint64_t other = runs[!side].last_ns -
				 MIN(runs[!side].about.info.start_ns, runs[!side].first_ns);

		comparison->scales[side] = comparison->are_excerpts && other && own > other ?
						   (double)other / (double)own :
						   1;
	}
}

static void index_facts(struct comparison *comparison)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vector_for_each(each, &comparison->runs[side].facts) {
			const struct fact *fact = *each;

			comparison_note_unread(comparison, fact);
			if (fact->topic == TOPIC_FAILURE)
				pairs_add(&comparison->failed, fact->subject_key, fact);
			if (fact->topic == TOPIC_PEER)
				pairs_add(&comparison->peers, fact->subject_key, fact);
			if (fact->topic != TOPIC_FILE)
				continue;
			pairs_add(&comparison->files, fact->subject_key, fact);
			pairs_add(&comparison->found_names, file_name_key(fact), fact);
		}
	}
}

static void remark_on_run(struct name_list *remarks, const struct run *run, enum side side)
{
	const char *name = side_names[side];
	uint64_t doubtful = 0;

	vector_for_each(fact, &run->facts)
		if ((*fact)->topic != TOPIC_ACTIVITY && is_doubtful(*fact))
			doubtful += (*fact)->count;
	if (doubtful)
		vector_push(remarks,
			    xasprintf("In the %s run, the name in %" PRIu64 " call%s was read late "
				      "or not at all, so a change may be wrong. The BPF engine "
				      "reads in time.",
				      name, doubtful, plural(doubtful)));
	if (!run->totals.delivered)
		vector_push(remarks, xasprintf("The %s recording has no events to compare.", name));
	if (run->totals.lost)
		vector_push(remarks,
			    xasprintf("The %s run lost %" PRIu64 " events, so a change may "
				      "be missing or wrong.",
				      name, run->totals.lost));
	if (run->about.is_partial)
		vector_push(remarks, xasprintf("The %s recording lacks its end, so a change may be "
					       "missing or wrong.",
					       name));
	if (run->left_out)
		vector_push(remarks, xasprintf("The %s run has more than %d different events; "
					       "%" PRIu64 " later ones are not compared in full.",
					       name, MAX_FACTS / 5 * 4, run->left_out));
}

static void remark_on_recordings(const struct comparison *comparison)
{
	const struct run *good = &comparison->runs[SIDE_GOOD], *bad = &comparison->runs[SIDE_BAD];
	struct name_list *remarks = &comparison->changes->remarks;

	for (enum side side = 0; side < SIDE_COUNT; side++)
		remark_on_run(remarks, &comparison->runs[side], side);
	if (good->about.sources != bad->about.sources || !comparison->has_same_choice)
		name_list_add(remarks, "The recordings were made with different options, so not "
				       "all is compared. Make both alike.");
	else if (good->about.sources & 1u << SOURCE_SYSCALLS && !good->has_successes &&
		 !bad->has_successes)
		name_list_add(remarks, "Only failing calls were recorded. To compare files and "
				       "peers too: ttop trace -g --explain -w FILE");
}

/* Among equals the earlier comes first, since it may have caused the later. */
static int compare_changes(const void *a, const void *b, void *context)
{
	const struct change *first = a, *second = b;
	const struct run *runs = context;
	uint64_t times[] = { first->event->time_ns - runs[first->side].first_ns,
			     second->event->time_ns - runs[second->side].first_ns };

	return COMPARE(second->score, first->score) ?:
		       COMPARE(times[0], times[1])  ?:
						      strcmp(first->text, second->text);
}

static void rank(struct diff *diff, bool with_minor)
{
	struct change_list *list = &diff->changes;

	if (!list->count)
		return;
	qsort_r(list->items, list->count, sizeof(*list->items), compare_changes, diff->runs);

	int least = with_minor			       ? SCORE_MINOR :
		    list->items[0].score < SCORE_FEWER ? SCORE_FEWER :
							 SCORE_SUPPORTING;

	for (; list->count && list->items[list->count - 1].score < least; list->minor++)
		free_change(&list->items[--list->count]);
}

const struct change_list *diff_compare(struct diff *diff, bool with_minor)
{
	struct comparison comparison = { diff->runs, &diff->changes, have_same_choice(diff->runs) };

	remark_on_recordings(&comparison);
	runs_align(diff->runs, &diff->changes.remarks);
	choose_scales(&comparison);
	index_facts(&comparison);
	compare_places(&comparison);
	compare_failures(&comparison);
	compare_exits(&comparison);
	compare_amounts(&comparison);
	rank(diff, with_minor);
	pairs_free(&comparison.files);
	pairs_free(&comparison.peers);
	pairs_free(&comparison.failed);
	pairs_free(&comparison.unread);
	pairs_free(&comparison.found_names);
	map_free(&comparison.moved_names, NULL);
	return &diff->changes;
}
