/* Where time grew, and what happens much more or less often. */
#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>

#include "callchains.h"
#include "comparison.h"
#include "subjects.h"

#define COUNT_FACTOR 3
#define LEAST_COUNT_CHANGE 100
#define LEAST_CYCLES 300000000
/* A count that depends on scheduling has to change this many times more. */
#define ERRATIC_COUNT_FACTOR 10
/* A function's time only counts as grown if its program's has too, since a build may rename it. */
#define LEAST_SHARE_OF_GROWTH 0.7

/* How much the time of an activity must grow. The more that load changes it, the more it takes. */
struct threshold {
	double factor;
	uint64_t least_ns;
	int score;
};

struct amounts {
	struct comparison *comparison;
	struct pairs calls, sites;
	struct map longest; /* by the key of a call or a site: the bad run's fact with most time */
	struct map told;    /* the calls with a site that has become slower */
};

static bool is_channel(const struct fact *fact)
{
	return matches_any(fact->subject, "pipe* fifo* UNIX* unix* socket* anon_inode* eventfd*");
}

static bool is_on_cpu(const struct fact *fact)
{
	return event_is_kind(fact->example, "sample") || counts_cpu_time(fact->example);
}

static bool is_idle(const struct fact *fact)
{
	return event_field(fact->example, "idle").as.number;
}

static struct threshold threshold_of(const struct fact *fact)
{
	if (is_on_cpu(fact))
		return (struct threshold){ 2, 150 * NS_PER_MS, SCORE_SLOWER + 4 };
	if (matches_any(fact->call, "sleep throttled stopped frozen"))
		return (struct threshold){ 2, 80 * NS_PER_MS, SCORE_SLOWER + 4 };
	/* These only pass on the slowness of another thread, or of a busy machine. */
	if (matches_any(fact->call, "runnable sched_yield uninterruptible clone"))
		return (struct threshold){ 5, 2 * NS_PER_S, SCORE_SLOWER - 10 };
	if (matches_any(fact->call, "wait rt_sigsuspend"))
		return (struct threshold){ 5, 2 * NS_PER_S, SCORE_SLOWER - 12 };
	if (matches_any(fact->call, "futex* accept") || is_channel(fact) || is_idle(fact))
		return (struct threshold){ 4, 400 * NS_PER_MS, SCORE_SLOWER - 4 };
	return (struct threshold){ 3, 200 * NS_PER_MS, SCORE_SLOWER };
}

static uint64_t call_key(const struct fact *fact)
{
	uint64_t key = hash_add(fact->program_key, hash_text(fact->call));

	return hash_add(hash_add(key, fact->example->type->source->id), is_channel(fact));
}

static uint64_t site_key(const struct fact *fact)
{
	return hash_add(call_key(fact), call_site_key(fact->example));
}

static void add_activity(struct buffer *text, const struct fact *fact)
{
	const struct event *event = fact->example;
	struct stack_line site;

	if (is_on_cpu(fact)) {
		buffer_add_text(text, "on a CPU");
		if (event_call_site(event, &site) && site.name->symbol) {
			buffer_add_text(text, " in ");
			stack_format_function(text, &site);
		}
		return;
	}
	if (!strcmp(fact->call, "runnable")) {
		buffer_add_text(text, "waiting for a CPU");
		return;
	}
	buffer_add_text(text, "in ");
	escape_c_string(text, event->type->name ?: event->type->kind);
}

static void add_object(struct buffer *text, const struct event *event)
{
	const char *file = event_text(event, "fd_path");
	struct buffer subject = { 0 };

	if (file && strstr(file, "->"))
		buffer_add_text(&subject, file);
	else if (event->type->source->id != SOURCE_PROBES)
		subject_add(&subject, event);
	buffer_add_text(text, subject.length ? " on " : "");
	escape_c_string(text, buffer_text(&subject));
	buffer_free(&subject);
}

static void add_calls(struct buffer *line, const struct pair *pair, const struct fact *fact,
		      bool tells_longest)
{
	uint64_t count = pair->of[SIDE_BAD].count;

	buffer_printf(line, "%" PRIu64 " time%s, against %" PRIu64, count, plural(count),
		      pair->of[SIDE_GOOD].count);
	if (tells_longest) {
		buffer_add_text(line, "; one took ");
		format_duration(line, fact->example_ns);
		add_object(line, fact->example);
	}
	if (fact->flags & FACT_UNRETURNED)
		buffer_add_text(line, "; it had not returned when the recording ended");
}

static void report_slower(struct amounts *amounts, const struct pair *pair, const struct fact *fact)
{
	uint64_t good = pair->of[SIDE_GOOD].ns, bad = pair->of[SIDE_BAD].ns;
	uint64_t span = MAX(run_span_ns(&amounts->comparison->runs[SIDE_BAD]), bad);
	struct change model = { CHANGE_SLOWER, "time", threshold_of(fact).score,
				.amounts = { good, bad } };
	struct buffer text = change_begin(fact), line = { 0 };
	bool has_calls = !is_on_cpu(fact) && strcmp(fact->call, "runnable");
	/* The example's file stands for all the time only if it took most of it. */
	bool names_object = fact->example_ns >= bad / 2;

	model.score += (int)(4.0 * (double)(bad - good) / (double)span);
	buffer_add_text(&text, "spends ");
	format_duration(&text, bad);
	buffer_add_char(&text, ' ');
	add_activity(&text, fact);
	if (names_object && has_calls)
		add_object(&text, fact->example);
	buffer_add_text(&text, "; the good run ");
	if (good)
		format_duration(&text, good);
	else
		buffer_add_text(&text, "none");
	if (has_calls)
		add_calls(&line, pair, fact, !names_object);
	change_add_evidence(change_add(amounts->comparison, model, fact, &text), &line);
}

static bool is_slower(const struct amounts *amounts, const struct pair *pair,
		      const struct fact *fact)
{
	const struct comparison *comparison = amounts->comparison;
	struct threshold threshold = threshold_of(fact);
	uint64_t ns[] = { pair->of[SIDE_GOOD].ns, pair->of[SIDE_BAD].ns };
	/* A long run has more chances to be held up. */
	uint64_t least_ns = MAX(threshold.least_ns, run_span_ns(&comparison->runs[SIDE_GOOD]) / 20);

	/* A server waits until its recording ends, however long that is. */
	if (pair->of[SIDE_GOOD].flags & pair->of[SIDE_BAD].flags & FACT_UNRETURNED &&
	    (is_idle(fact) || matches_any(fact->call, "poll accept")))
		return false;
	return has_grown(comparison, ns, SIDE_BAD, threshold.factor, least_ns);
}

static bool tells_time(const struct amounts *amounts, const struct fact *fact)
{
	return fact && fact_tells_time(amounts->comparison->runs, fact) &&
	       !(is_idle(fact) && amounts->comparison->are_excerpts);
}

static void compare_times(struct amounts *amounts)
{
	vector_for_each(site, &amounts->sites.all) {
		const struct fact *first = (*site)->of[SIDE_BAD].fact;

		if (!tells_time(amounts, first))
			continue;

		const struct fact *fact = map_get(&amounts->longest, site_key(first));
		const struct pair *call = pairs_get(&amounts->calls, call_key(fact));
		double growth =
			(double)(*site)->of[SIDE_BAD].ns - (double)(*site)->of[SIDE_GOOD].ns;
		uint64_t ns[] = { call->of[SIDE_GOOD].ns, call->of[SIDE_BAD].ns };

		if (!is_slower(amounts, *site, fact) ||
		    !has_grown(amounts->comparison, ns, SIDE_BAD,
			       (*site)->of[SIDE_GOOD].fact ? 1 : 1.2,
			       (uint64_t)(growth * LEAST_SHARE_OF_GROWTH *
					  amounts->comparison->scales[SIDE_BAD])))
			continue;
		report_slower(amounts, *site, fact);
		map_put(&amounts->told, call_key(fact), amounts);
	}
	vector_for_each(call, &amounts->calls.all) {
		const struct fact *first = (*call)->of[SIDE_BAD].fact;

		if (tells_time(amounts, first) && !map_get(&amounts->told, call_key(first)) &&
		    is_slower(amounts, *call, first))
			report_slower(amounts, *call, map_get(&amounts->longest, call_key(first)));
	}
}

static bool is_erratic(const struct fact *fact)
{
	return is_channel(fact) ||
	       matches_any(fact->call, "futex* poll sched_* sleep wait madvise mmap munmap mremap "
				       "mprotect brk rt_sig* tgkill getpid gettid clock_gettime "
				       "getrusage context-switches cpu-migrations");
}

static void compare_count(struct comparison *comparison, const struct pair *call)
{
	struct change model = {
		.topic = "count", .amounts = { call->of[SIDE_GOOD].count, call->of[SIDE_BAD].count }
	};
	enum side side = model.amounts[SIDE_BAD] > model.amounts[SIDE_GOOD];
	const struct fact *fact = call->of[side].fact;
	enum source_id source = fact ? fact->example->type->source->id : SOURCE_TIME;
	/* Someone chose to watch that probe or function, so a single hit matters. */
	bool is_lone_hit =
		pair_lone_fact(call) && (source == SOURCE_PROBES || source == SOURCE_FUNCTIONS);

	if (source == SOURCE_TIME || counts_cpu_time(fact->example) ||
	    (source == SOURCE_SYSCALLS && !comparison->runs[side].has_successes))
		return;

	uint64_t scale = is_erratic(fact) ? ERRATIC_COUNT_FACTOR : 1;
	uint64_t least = strstr(fact->call, "cycles") ? LEAST_CYCLES : LEAST_COUNT_CHANGE * scale;

	if (!is_lone_hit &&
	    !has_grown(comparison, model.amounts, side, (double)(COUNT_FACTOR + scale - 1), least))
		return;

	struct buffer text = change_begin(fact);

	model.kind = side == SIDE_BAD ? CHANGE_MORE : CHANGE_FEWER;
	model.score = side == SIDE_BAD ? SCORE_MORE : SCORE_FEWER;
	if (is_lone_hit)
		model.kind = side == SIDE_BAD ? CHANGE_NEW : CHANGE_GONE;
	buffer_add_text(&text, source == SOURCE_SYSCALLS ? "calls " : "has ");
	escape_c_string(&text, fact->example->type->name ?: fact->example->type->kind);
	buffer_printf(&text, " %" PRIu64 " time%s instead of %" PRIu64, model.amounts[SIDE_BAD],
		      plural(model.amounts[SIDE_BAD]), model.amounts[SIDE_GOOD]);
	change_add(comparison, model, fact, &text);
}

static void keep_longest(struct map *longest, uint64_t key, struct fact *fact)
{
	const struct fact *kept = map_get(longest, key);

	if (fact->side == SIDE_BAD && (!kept || fact->ns > kept->ns))
		map_put(longest, key, fact);
}

/* The example of a count is its most frequent callchain. */
static void keep_commonest(struct pair *call, const struct fact *fact)
{
	if (fact->count > call->of[fact->side].fact->count)
		call->of[fact->side].fact = fact;
}

void compare_amounts(struct comparison *comparison)
{
	const struct run *runs = comparison->runs;
	bool has_successes = runs[SIDE_GOOD].has_successes && runs[SIDE_BAD].has_successes;
	struct amounts amounts = { comparison };

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vector_for_each(each, &runs[side].facts) {
			struct fact *fact = *each;
			enum source_id source = fact->example->type->source->id;

			if (fact->topic != TOPIC_ACTIVITY ||
			    !(runs[!side].about.sources & 1u << source) ||
			    (source == SOURCE_SYSCALLS && !has_successes && !*fact->outcome))
				continue;
			keep_commonest(pairs_add(&amounts.calls, call_key(fact), fact), fact);
			pairs_add(&amounts.sites, site_key(fact), fact);
			keep_longest(&amounts.longest, call_key(fact), fact);
			keep_longest(&amounts.longest, site_key(fact), fact);
		}
	}
	compare_times(&amounts);
	vector_for_each(call, &amounts.calls.all)
		if (comparison->has_same_choice)
			compare_count(comparison, *call);
	pairs_free(&amounts.calls);
	pairs_free(&amounts.sites);
	map_free(&amounts.longest, NULL);
	map_free(&amounts.told, NULL);
}
