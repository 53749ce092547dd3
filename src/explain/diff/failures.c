/* Failures that are new or gone, or that come much more or less often. */
#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>
#include <ttop/explain/background.h>

#include "comparison.h"
#include "subjects.h"

#define COUNT_FACTOR 3
#define LEAST_COUNT_CHANGE 8
/* From so many on, the failures in one directory are one change. */
#define MANY_IN_DIRECTORY 4

struct failures {
	struct comparison *comparison;
	struct pairs all;
	/* By file_name_key(): all misses, and those that only one run has. */
	struct pairs missed_names, lone_misses;
};

/* A failure of only one run. */
struct lone_failure {
	const struct pair *pair;
	const struct fact *fact;
	int score;
};

/* Failures that are told as one change. */
struct failure_group {
	struct lone_failure first;
	uint64_t subjects, count;
	bool is_search, is_reported;
};

static bool is_path(const struct fact *fact)
{
	return *fact->subject == '/' || *fact->subject == '.';
}

static bool is_miss(const struct fact *fact)
{
	return is_path(fact) && !strcmp(fact->outcome, "ENOENT");
}

/* Which call or program meets a file depends on the build, and which port on the kernel. */
static uint64_t failure_key(const struct fact *fact)
{
	uint64_t key = hash_text(fact->outcome);

	if (is_path(fact))
		return hash_add(key, fact->subject_key);
	key = hash_add(key, hash_text(fact->call));
	if (subject_port(fact->subject) >= FIRST_EPHEMERAL_PORT)
		return hash_add(key, hash_bytes(fact->subject,
						strrchr(fact->subject, ':') - fact->subject));
	return hash_add(hash_add(key, fact->subject_key), fact->program_key);
}

/* Whether it depends on timing, on leftovers, or on what the kernel and the terminal can do. */
static bool comes_and_goes(const struct fact *fact)
{
	const char *error = fact->outcome;

	if (matches_any(error, "EINTR ESRCH ECHILD ENOTCONN EPIPE EALREADY EISCONN EEXIST ENOSYS "
			       "ENOTTY ENOTEMPTY"))
		return true;
	if (!strcmp(error, "EAGAIN"))
		return !matches_any(fact->call, "clone execve mmap flock fcntl");
	if (!strcmp(error, "ENOENT") && matches_any(fact->call, "unlink epoll_ctl"))
		return true;
	return matches_any(fact->call, "close futex* rseq madvise prctl arch_prctl") ||
	       (is_miss(fact) && matches_any(fact->subject, "/proc/* /sys/*"));
}

static bool works_in(const struct comparison *comparison, const struct fact *fact, enum side side)
{
	const struct pairs *successes = is_path(fact) && strcmp(fact->call, "connect") ?
						&comparison->files :
						&comparison->peers;

	return *fact->subject && pairs_get(successes, fact->subject_key)->of[side].fact &&
	       !pairs_get(&comparison->failed, fact->subject_key)->of[side].fact;
}

/* The loader looks below each of its directories for code that suits this CPU. */
static bool is_for_cpu_variant(const struct fact *fact)
{
	return matches_any(
		fact->subject,
		"*/glibc-hwcaps/* */tls */tls/*.so* */tls/x86_64* */x86_64 "
		"*/x86_64/*.so* */aarch64 */aarch64/*.so* */haswell */haswell/* */avx512_1*");
}

/* 0 if another change tells of it, or if it is part of a search that ends as in the other run. */
static int score_miss(const struct failures *failures, const struct lone_failure *lone)
{
	const struct comparison *comparison = failures->comparison;
	const struct fact *fact = lone->fact;
	enum side other = !fact->side;
	uint64_t name = file_name_key(fact);
	bool is_resolved = lone->pair->of[fact->side].flags & FACT_RESOLVED;
	bool is_found_there = pairs_get(&comparison->found_names, name)->of[other].fact;
	bool is_library = failure_is_library_try(fact->example);

	if (is_resolved && map_get(&comparison->moved_names, name))
		return 0;
	if (is_for_cpu_variant(fact) ||
	    (is_library && !strstr(path_basename(fact->subject), ".so")))
		return 0;
	if (matches_any(fact->subject, "*/__pycache__/*"))
		return SCORE_MINOR;
	/* The run made the file afterwards, and the other found it there. */
	if (pairs_get(&comparison->files, fact->subject_key)->of[fact->side].fact)
		return SCORE_MINOR;
	if (works_in(comparison, fact, other))
		return SCORE_BROKEN;
	if (is_resolved && is_found_there)
		return 0;
	if (is_resolved)
		return is_library || comparison->runs[other].has_successes ? SCORE_MINOR :
									     SCORE_MISSING;

	const struct half *misses = pairs_get(&failures->missed_names, name)->of;

	/* If no search is seen to end, a longer one has found another file, or none. */
	if (!comparison->files.all.count &&
	    !pairs_get(&failures->lone_misses, name)->of[other].fact)
		return SCORE_MISSING;
	/* Both runs search in vain, along different paths. */
	if (!is_found_there && misses[other].fact)
		return misses[fact->side].count > misses[other].count ? SCORE_SUPPORTING :
									SCORE_MINOR;
	return SCORE_MISSING;
}

/* Only --explain shows the failures that are no call's result. */
static bool is_unseen_there(const struct comparison *comparison, const struct fact *fact)
{
	return !event_is_kind(fact->example, "syscall") &&
	       comparison->runs[fact->side].about.info.explains &&
	       !comparison->runs[!fact->side].about.info.explains;
}

static int score_of(const struct failures *failures, const struct lone_failure *lone)
{
	const struct comparison *comparison = failures->comparison;
	const struct fact *fact = lone->fact;
	bool is_blamed =
		lone->pair->of[fact->side].flags & FACT_BLAMED && !is_for_cpu_variant(fact);
	int score = works_in(comparison, fact, !fact->side) ? SCORE_BROKEN : SCORE_FAILURE;

	if ((is_miss(fact) && path_is_optional_file(fact->subject)) ||
	    may_be_unread_there(comparison, fact))
		score = SCORE_MINOR;
	else if (comes_and_goes(fact) || is_doubtful(fact) || is_unseen_there(comparison, fact))
		score = SCORE_SUPPORTING;
	else if (is_miss(fact))
		score = score_miss(failures, lone);
	if (fact->side == SIDE_BAD)
		return is_blamed ? SCORE_BLAMED : score;
	if (is_blamed || score == SCORE_BROKEN)
		return SCORE_REPAIRED;
	return score > SCORE_SUPPORTING ? SCORE_GONE : MIN(score, SCORE_MINOR);
}

static size_t directory_length(const struct fact *fact)
{
	return path_basename(fact->subject) - fact->subject;
}

static uint64_t group_key(const struct lone_failure *lone, bool by_name)
{
	const struct fact *fact = lone->fact;
	uint64_t key = hash_add(hash_add(fact->side, by_name), hash_text(fact->outcome));

	if (by_name)
		return hash_add(key, is_miss(fact) ? file_name_key(fact) : failure_key(fact));
	key = hash_add(key, lone->score);
	return hash_add(key, is_path(fact) ? hash_bytes(fact->subject, directory_length(fact)) :
					     failure_key(fact));
}

static void group_add(struct map *groups, const struct lone_failure *lone, bool by_name)
{
	struct failure_group *group = map_get(groups, group_key(lone, by_name));

	if (!group)
		map_put(groups, group_key(lone, by_name), group = xnew(struct failure_group));
	if (lone->score > group->first.score)
		group->first = *lone;
	group->is_search = by_name;
	group->subjects++;
	group->count += lone->pair->of[lone->fact->side].count;
}

static void add_failure(struct buffer *text, const struct fact *fact)
{
	const struct event_type *type = fact->example->type;

	escape_c_string(text, type->name ?: type->kind);
	buffer_add_text(text, *fact->subject ? " " : "");
	escape_c_string(text, fact->subject);
	buffer_add_text(text, *fact->outcome ? " = " : "");
	escape_c_string(text, fact->outcome);
}

static void add_other_run(struct buffer *text, const struct comparison *comparison,
			  const struct fact *fact)
{
	enum side other = !fact->side;
	const char *name = other == SIDE_GOOD ? "good" : "bad";
	const struct fact *failed =
		pairs_get(&comparison->failed, fact->subject_key)->of[other].fact;
	const struct fact *found =
		pairs_get(&comparison->found_names, file_name_key(fact))->of[other].fact;

	if (works_in(comparison, fact, other)) {
		buffer_printf(text, "; it works in the %s run", name);
	} else if (failed && is_path(fact)) {
		buffer_printf(text, "; the %s run gets ", name);
		escape_c_string(text, failed->outcome);
	} else if (found && is_miss(fact)) {
		buffer_printf(text, "; the %s run finds ", name);
		escape_c_string(text, found->subject);
	}
}

static void report_group(struct comparison *comparison, const struct failure_group *group)
{
	const struct fact *fact = group->first.fact;
	struct change model = { fact->side == SIDE_BAD ? CHANGE_NEW : CHANGE_GONE, "failure",
				group->first.score };
	struct buffer text = change_begin(fact), line = { 0 };

	model.amounts[fact->side] = group->count;
	buffer_add_text(&text, fact->side == SIDE_BAD ? "fails" : "no longer fails");
	change_add_times(&text, group->subjects == 1 ? group->count : 1);
	buffer_add_text(&text, ": ");
	add_failure(&text, fact);
	add_other_run(&text, comparison, fact);
	if (group->subjects > 1)
		buffer_printf(&line,
			      group->is_search ? "and for that name in %" PRIu64 " more place%s" :
						 "and for %" PRIu64
						 " more file%s in that directory",
			      group->subjects - 1, group->subjects > 2 ? "s" : "");

	struct change *change = change_add(comparison, model, fact, &text);

	change_add_evidence(change, &line);
	change_add_cause(change);
}

static void compare_counts(struct comparison *comparison, const struct pair *pair)
{
	struct change model = { .topic = "failure",
				.amounts = { pair->of[SIDE_GOOD].count,
					     pair->of[SIDE_BAD].count } };
	enum side side = model.amounts[SIDE_BAD] > model.amounts[SIDE_GOOD];
	const struct fact *fact = pair->of[SIDE_BAD].fact;

	if (!has_grown(comparison, model.amounts, side, COUNT_FACTOR, LEAST_COUNT_CHANGE))
		return;

	struct buffer text = change_begin(fact);
	bool is_search = pair->of[side].flags & FACT_RESOLVED ||
			 (is_miss(fact) && (path_is_optional_file(fact->subject) ||
					    failure_is_library_try(fact->example)));

	model.kind = side == SIDE_BAD ? CHANGE_MORE : CHANGE_FEWER;
	model.score = is_search || comes_and_goes(fact) ? SCORE_MINOR :
		      side == SIDE_BAD			? SCORE_MORE + 1 :
							  SCORE_FEWER + 1;
	buffer_printf(&text, "fails %" PRIu64 " time%s instead of %" PRIu64 ": ",
		      model.amounts[SIDE_BAD], plural(model.amounts[SIDE_BAD]),
		      model.amounts[SIDE_GOOD]);
	add_failure(&text, fact);
	change_add_cause(change_add(comparison, model, fact, &text));
}

static void compare_pairs(struct failures *failures)
{
	VECTOR(struct lone_failure) lones = { 0 };
	struct map groups = { 0 };

	vector_for_each(pair, &failures->all.all) {
		struct lone_failure lone = { *pair, pair_lone_fact(*pair) };

		if (!lone.fact)
			compare_counts(failures->comparison, *pair);
		if (!lone.fact || !(lone.score = score_of(failures, &lone)))
			continue;
		vector_push(&lones, lone);
		group_add(&groups, &lone, true);
	}
	vector_for_each(lone, &lones)
		if (((struct failure_group *)map_get(&groups, group_key(lone, true)))->subjects ==
		    1)
			group_add(&groups, lone, false);
	vector_for_each(lone, &lones) {
		struct failure_group *group = map_get(&groups, group_key(lone, true));
		struct failure_group *directory = map_get(&groups, group_key(lone, false));

		if (group->subjects == 1 && directory->subjects >= MANY_IN_DIRECTORY)
			group = directory;
		if (!group->is_reported)
			report_group(failures->comparison, group);
		group->is_reported = true;
	}
	map_free(&groups, free);
	vector_free(&lones);
}

void compare_failures(struct comparison *comparison)
{
	struct failures failures = { comparison };
	unsigned int shared_sources = comparison->runs[SIDE_GOOD].about.sources &
				      comparison->runs[SIDE_BAD].about.sources;

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vector_for_each(fact, &comparison->runs[side].facts) {
			if ((*fact)->topic != TOPIC_FAILURE ||
			    !(shared_sources & 1u << (*fact)->example->type->source->id))
				continue;
			pairs_add(&failures.all, failure_key(*fact), *fact);
			if (is_miss(*fact))
				pairs_add(&failures.missed_names, file_name_key(*fact), *fact);
		}
	}
	vector_for_each(pair, &failures.all.all) {
		const struct fact *fact = pair_lone_fact(*pair);

		if (fact && is_miss(fact))
			pairs_add(&failures.lone_misses, file_name_key(fact), fact);
	}
	compare_pairs(&failures);
	pairs_free(&failures.lone_misses);
	pairs_free(&failures.all);
	pairs_free(&failures.missed_names);
}
