/* Files that were found in another place or used by only one run, and other peers. */
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>
#include <ttop/explain/background.h>

#include "comparison.h"
#include "subjects.h"

#define MOST_CANDIDATES 64
#define LISTED_FILES 3

struct fact_list {
	VECTOR_FIELDS(const struct fact *);
};

/* Files that moved between the same two directories. */
struct move {
	const struct fact *of[SIDE_COUNT];
	size_t shared_end; /* the length of what follows those directories */
	uint64_t files;
};

static void free_fact_list(void *list)
{
	vector_free((struct fact_list *)list);
	free(list);
}

static void list_under(struct map *lists, uint64_t key, const struct fact *fact)
{
	struct fact_list *list = map_get(lists, key);

	if (!list)
		map_put(lists, key, list = xnew(struct fact_list));
	if (list->count < MOST_CANDIDATES)
		vector_push(list, fact);
}

/* The fact of a file that only one run used, and did not make itself. */
static const struct fact *lone_input(const struct comparison *comparison, const struct pair *pair)
{
	const struct fact *fact = pair_lone_fact(pair);

	if (!fact || pair->of[fact->side].flags & FACT_WRITTEN || is_doubtful(fact) ||
	    may_be_unread_there(comparison, fact) || path_is_optional_file(fact->subject) ||
	    matches_any(fact->subject, "/proc/* /sys/* /dev/* *.pyc"))
		return NULL;
	return fact;
}

/* The length of the whole components with which both paths end. */
static size_t shared_end(const char *a, const char *b)
{
	size_t lengths[] = { strlen(a), strlen(b) }, shared = 0;

	for (size_t i = 1; i < MIN(lengths[0], lengths[1]); i++) {
		if (a[lengths[0] - i] != b[lengths[1] - i])
			break;
		if (a[lengths[0] - i] == '/')
			shared = i;
	}
	return shared;
}

/* Without @candidates, the result has no good fact. */
static struct move nearest_move(const struct fact_list *candidates, const struct fact *bad)
{
	struct move best = { { NULL, bad } };

	if (!candidates)
		return best;
	vector_for_each(good, candidates) {
		size_t shared = shared_end((*good)->subject, bad->subject);

		if (!best.of[SIDE_GOOD] || shared > best.shared_end)
			best = (struct move){ { *good, bad }, shared };
	}
	return best;
}

static size_t directory_length(const struct move *move, enum side side)
{
	return strlen(move->of[side]->subject) - move->shared_end;
}

static void add_place(struct buffer *text, const struct move *move, enum side side)
{
	const char *path = move->of[side]->subject;

	escape_text(text, path, move->files > 1 ? directory_length(move, side) : strlen(path));
}

static void report_move(struct comparison *comparison, const struct move *move)
{
	const struct fact *bad = move->of[SIDE_BAD];
	struct buffer text = change_begin(bad), line = { 0 };

	if (move->files > 1)
		buffer_printf(&text, "finds %llu files under ", (unsigned long long)move->files);
	else
		buffer_add_text(&text, "finds ");
	add_place(&text, move, SIDE_BAD);
	buffer_add_text(&text, move->files > 1 ? "; the good run under " : "; the good run ");
	add_place(&text, move, SIDE_GOOD);

	struct change *change = change_add(comparison,
					   (struct change){ CHANGE_NEW, "file", SCORE_ELSEWHERE,
							    .amounts = { 0, move->files } },
					   bad, &text);

	if (move->files > 1) {
		buffer_add_text(&line, "the first is ");
		escape_c_string(&line, bad->subject);
	}
	change_add_evidence(change, &line);
}

static void compare_moves(struct comparison *comparison)
{
	struct map good_by_name = { 0 }, by_directories = { 0 };
	VECTOR(struct move *) moves = { 0 };

	/* The good run's facts were added first. */
	vector_for_each(pair, &comparison->files.all) {
		const struct fact *fact = lone_input(comparison, *pair);

		if (fact && fact->side == SIDE_GOOD)
			list_under(&good_by_name, file_name_key(fact), fact);
		if (!fact || fact->side == SIDE_GOOD)
			continue;

		struct move near = nearest_move(map_get(&good_by_name, file_name_key(fact)), fact);

		if (!near.of[SIDE_GOOD])
			continue;

		uint64_t key = hash_add(
			hash_bytes(near.of[SIDE_GOOD]->subject, directory_length(&near, SIDE_GOOD)),
			hash_bytes(fact->subject, directory_length(&near, SIDE_BAD)));
		struct move *move = map_get(&by_directories, key);

		if (!move) {
			*(move = xnew(struct move)) = near;
			map_put(&by_directories, key, move);
			vector_push(&moves, move);
		}
		move->files++;
		map_put(&comparison->moved_names, file_name_key(fact), comparison);
	}
	vector_for_each(move, &moves)
		report_move(comparison, *move);
	vector_free(&moves);
	map_free(&by_directories, free);
	map_free(&good_by_name, free_fact_list);
}

/* A cache that the first run left is read by the second, so this alone is no difference. */
static void compare_reading(struct comparison *comparison, enum side side)
{
	struct fact_list files = { 0 };
	struct buffer line = { 0 };

	vector_for_each(pair, &comparison->files.all) {
		const struct fact *fact = lone_input(comparison, *pair);

		if (fact && fact->side == side && (*pair)->of[side].flags & FACT_OPENED &&
		    !map_get(&comparison->moved_names, file_name_key(fact)) &&
		    !pairs_get(&comparison->failed, fact->subject_key)->of[!side].fact)
			vector_push(&files, fact);
	}
	if (!files.count)
		return;

	struct buffer text = change_begin(files.items[0]);
	struct change model = { side == SIDE_BAD ? CHANGE_NEW : CHANGE_GONE, "file",
				SCORE_SUPPORTING + 1 };

	model.amounts[side] = files.count;
	buffer_add_text(&text, side == SIDE_BAD ? "also reads " : "no longer reads ");
	escape_c_string(&text, files.items[0]->subject);
	for (size_t i = 1; i < MIN(files.count, LISTED_FILES + 1); i++) {
		buffer_add_text(&line, i == 1 ? "and " : ", ");
		escape_c_string(&line, files.items[i]->subject);
	}
	if (files.count > LISTED_FILES + 1)
		buffer_printf(&line, " and %zu more", files.count - LISTED_FILES - 1);
	change_add_evidence(change_add(comparison, model, files.items[0], &text), &line);
	vector_free(&files);
}

static const struct fact *lone_peer(const struct comparison *comparison, const struct pair *pair)
{
	const struct fact *fact = pair_lone_fact(pair);

	/* If the other run tried and failed, that failure is the change. */
	if (!fact || is_doubtful(fact) || may_be_unread_there(comparison, fact) ||
	    path_is_optional_file(fact->subject) ||
	    pairs_get(&comparison->failed, fact->subject_key)->of[!fact->side].fact)
		return NULL;
	return fact;
}

/* @instead is the good run's peer that a new one stands in for, or NULL. */
static void report_peer(struct comparison *comparison, const struct fact *fact,
			const struct fact *instead)
{
	struct buffer text = change_begin(fact);
	bool is_new = fact->side == SIDE_BAD;
	struct change model = { is_new ? CHANGE_NEW : CHANGE_GONE, "peer",
				is_new ? SCORE_ELSEWHERE : SCORE_GONE + 5 };

	model.amounts[fact->side] =
		pairs_get(&comparison->peers, fact->subject_key)->of[fact->side].count;
	buffer_printf(&text, "%s%s ", is_new ? "" : "no longer ",
		      strcmp(fact->call, "bind") ? "talks to" : "listens on");
	escape_c_string(&text, fact->subject);
	if (instead) {
		buffer_printf(&text, "; the good run %s ",
			      strcmp(fact->call, "bind") ? "to" : "on");
		escape_c_string(&text, instead->subject);
	} else if (is_new) {
		buffer_add_text(&text, "; the good run does not");
	}
	change_add(comparison, model, fact, &text);
}

static void compare_peers(struct comparison *comparison)
{
	struct map gone_by_program = { 0 }, replaced = { 0 };

	vector_for_each(pair, &comparison->peers.all) {
		const struct fact *fact = lone_peer(comparison, *pair), *instead = NULL;

		if (!fact)
			continue;

		uint64_t key = hash_add(fact->program_key, hash_text(fact->call));
		struct fact_list *gone = map_get(&gone_by_program, key);

		if (fact->side == SIDE_GOOD) {
			list_under(&gone_by_program, key, fact);
			continue;
		}
		if (gone && gone->count) {
			instead = gone->items[0];
			vector_remove(gone, 0, 1);
			map_put(&replaced, instead->subject_key, comparison);
		}
		if (instead ||
		    !pairs_get(&comparison->failed, fact->subject_key)->of[SIDE_BAD].fact)
			report_peer(comparison, fact, instead);
	}
	vector_for_each(pair, &comparison->peers.all) {
		const struct fact *fact = lone_peer(comparison, *pair);

		if (fact && fact->side == SIDE_GOOD && !map_get(&replaced, fact->subject_key))
			report_peer(comparison, fact, NULL);
	}
	map_free(&gone_by_program, free_fact_list);
	map_free(&replaced, NULL);
}

void compare_places(struct comparison *comparison)
{
	compare_moves(comparison);
	if (!comparison->runs[SIDE_GOOD].has_successes ||
	    !comparison->runs[SIDE_BAD].has_successes || !comparison->has_same_choice)
		return;
	compare_peers(comparison);
	compare_reading(comparison, SIDE_BAD);
	compare_reading(comparison, SIDE_GOOD);
}
