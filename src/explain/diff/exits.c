/* Programs that end differently, or that only one run starts. */
#include <ctype.h>
#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>
#include <ttop/process/task.h>

#include "comparison.h"
#include "subjects.h"

struct exits {
	struct comparison *comparison;
	struct pairs endings;  /* by ending_key() */
	struct pairs programs; /* their exits, by the program's key */
	struct pairs seen;     /* all facts, by the program's key */
	struct map told;       /* the programs that have a new ending */
};

static uint64_t ending_key(uint64_t program_key, const char *outcome)
{
	return hash_add(program_key, hash_text(outcome));
}

static bool is_clean(const struct fact *fact)
{
	return !strcmp(fact->outcome, "0");
}

/* Whether a writer outlives its reader is a race, and so is a worker's dismissal by its parent. */
static bool ends_by_race(const struct fact *fact)
{
	const struct task *task = fact->example->task;
	const char *parents = task && task->parents ? task->parents->text : "";
	const char *end = strstr(parents, " < ") ?: parents + strlen(parents);
	const char *slash = memrchr(parents, '/', end - parents);

	if (!strcmp(fact->outcome, "SIGTERM") && slash)
		return strtoul(slash + 1, NULL, 10) ==
		       event_field(fact->example, "sender.pid").as.number;
	return matches_any(fact->outcome, "SIGPIPE 141");
}

static void add_ending(struct buffer *text, const struct fact *fact, const char *adverb)
{
	buffer_printf(text,
		      isdigit((unsigned char)*fact->outcome) ? "%sexits with " : "is %skilled by ",
		      adverb);
	escape_message(text, fact->outcome);
}

static void add_evidence(struct change *change)
{
	const struct task *task = change->event->task;
	const char *words = event_text(change->event, "last_stderr");
	struct buffer line = { 0 };

	change_add_cause(change);
	if (words && *words) {
		size_t length = strlen(words) - (words[strlen(words) - 1] == '\n');
		const char *newline = memrchr(words, '\n', length);
		const char *last = newline ? newline + 1 : words;

		buffer_add_text(&line, "its last words: ");
		escape_text(&line, last, words + length - last);
		change_add_evidence(change, &line);
	}
	if (task && task->command_line && task->command_line->length) {
		buffer_add_text(&line, "command: ");
		command_line_format(&line, task->command_line->text, task->command_line->length,
				    task->comm);
		change_add_evidence(change, &line);
	}
}

static void report_ending(struct exits *exits, const struct pair *pair, const struct fact *fact)
{
	const struct fact *other =
		pairs_get(&exits->programs, fact->program_key)->of[!fact->side].fact;
	const struct fact *clean = pairs_get(&exits->endings, ending_key(fact->program_key, "0"))
					   ->of[!fact->side]
					   .fact;
	bool is_new = fact->side == SIDE_BAD;
	struct change model = { is_new ? CHANGE_NEW : CHANGE_GONE, "exit",
				is_new ? SCORE_EXIT : SCORE_GONE + 2 };
	struct buffer text = change_begin(fact);

	if (is_new && matches_any(fact->outcome, "SIGSEGV SIGBUS SIGILL SIGFPE SIGABRT SIGSYS"))
		model.score = SCORE_CRASH;
	if (ends_by_race(fact))
		model.score = is_new ? SCORE_SUPPORTING : SCORE_MINOR;
	model.amounts[fact->side] = pair->of[fact->side].count;
	add_ending(&text, fact, is_new ? "" : "no longer ");
	change_add_times(&text, model.amounts[fact->side]);
	if (other) {
		buffer_printf(&text, "; in the %s run it ", is_new ? "good" : "bad");
		add_ending(&text, clean ?: other, "");
	}
	add_evidence(change_add(exits->comparison, model, fact, &text));
	if (is_new && model.score > SCORE_SUPPORTING && !clean)
		map_put(&exits->told, fact->program_key, exits);
}

/* A program that runs many times may fail in both runs, but more often in one. */
static void compare_counts(struct exits *exits, const struct pair *pair)
{
	const struct fact *fact = pair->of[SIDE_BAD].fact;
	const struct pair *clean = pairs_get(&exits->endings, ending_key(fact->program_key, "0"));
	uint64_t good = pair->of[SIDE_GOOD].count, bad = pair->of[SIDE_BAD].count;
	enum side side = bad > good;

	if (good == bad || clean->of[side].count >= clean->of[!side].count || ends_by_race(fact))
		return;

	struct buffer text = change_begin(fact);
	struct change model = { side == SIDE_BAD ? CHANGE_MORE : CHANGE_FEWER, "exit",
				side == SIDE_BAD ? SCORE_EXIT - 1 : SCORE_FEWER + 2,
				.amounts = { good, bad } };

	add_ending(&text, fact, "");
	buffer_printf(&text, " %" PRIu64 " time%s instead of %" PRIu64, bad, plural(bad), good);
	change_add(exits->comparison, model, fact, &text);
}

static void report_program(struct exits *exits, const struct pair *pair, const struct fact *fact)
{
	bool is_new = fact->side == SIDE_BAD;
	struct change model = { is_new ? CHANGE_NEW : CHANGE_GONE, "program",
				is_new ? SCORE_NEW_PROGRAM : SCORE_GONE - 5 };
	struct buffer text = change_begin(fact);

	model.amounts[fact->side] = pair->of[fact->side].count;
	buffer_add_text(&text, is_new ? "runs" : "no longer runs");
	change_add_times(&text, is_new ? model.amounts[fact->side] : 1);
	buffer_add_text(&text, is_new ? "; in the good run it does not" : "");
	add_evidence(change_add(exits->comparison, model, fact, &text));
}

static void compare_side(struct exits *exits, enum side side)
{
	const struct run *own = &exits->comparison->runs[side];
	const struct run *other = &exits->comparison->runs[!side];
	/* Failures alone, without --explain, come with no exits. */
	bool other_tells = other->has_successes || other->about.info.explains ||
			   other->has_clean_exits || exits->comparison->has_same_choice;

	vector_for_each(pair, &exits->endings.all) {
		const struct fact *fact = pair_lone_fact(*pair), *own_fact = (*pair)->of[side].fact;

		if (!fact && side == SIDE_BAD && own_fact && !is_clean(own_fact))
			compare_counts(exits, *pair);
		if (!fact || fact->side != side || !other_tells)
			continue;
		if (!is_clean(fact) &&
		    (side == SIDE_BAD || !map_get(&exits->told, fact->program_key)))
			report_ending(exits, *pair, fact);
		else if (is_clean(fact) && own->has_successes && other->has_successes &&
			 !pairs_get(&exits->seen, fact->program_key)->of[!side].fact)
			report_program(exits, *pair, fact);
	}
}

void compare_exits(struct comparison *comparison)
{
	struct exits exits = { comparison };

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		if (!(comparison->runs[side].about.sources & 1u << SOURCE_SYSCALLS))
			return;
	}
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vector_for_each(fact, &comparison->runs[side].facts) {
			uint64_t program = (*fact)->program_key;

			pairs_add(&exits.seen, program, *fact);
			if ((*fact)->topic != TOPIC_EXIT)
				continue;
			pairs_add(&exits.endings, ending_key(program, (*fact)->outcome), *fact);
			pairs_add(&exits.programs, program, *fact);
		}
	}
	compare_side(&exits, SIDE_BAD);
	compare_side(&exits, SIDE_GOOD);
	pairs_free(&exits.endings);
	pairs_free(&exits.programs);
	pairs_free(&exits.seen);
	map_free(&exits.told, NULL);
}
