#include <string.h>
#include <ttop/kernel/perf.h>

/* A sample starts with id, ip, task and time; any other record ends with task, time and id. */
static ptrdiff_t common_words(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_SAMPLE ? 4 : 3;
}

struct words {
	const uint64_t *at, *end;
	bool overrun;
};

static struct words body_of(const struct perf_event_header *record)
{
	const uint64_t *start = (const uint64_t *)(const void *)record;

	return (struct words){ start + 1, start + MAX(record->size / sizeof(uint64_t), 1), false };
}

static const uint64_t *take_run(struct words *words, uint64_t count)
{
	const uint64_t *run = words->at;

	if (count > (uint64_t)(words->end - words->at)) {
		words->overrun = true;
		return NULL;
	}
	words->at += count;
	return run;
}

static uint64_t take(struct words *words)
{
	const uint64_t *word = take_run(words, 1);

	return word ? *word : 0;
}

static void take_raw(struct words *words, struct perf_sample *sample)
{
	const uint64_t *start = words->at;
	uint32_t size = (uint32_t)take(words);

	take_run(words, ((uint64_t)size + sizeof(size) - 1) / sizeof(uint64_t));
	sample->raw = (const char *)start + sizeof(size);
	sample->raw_size = size;
}

static void take_stack(struct words *words, struct perf_sample *sample)
{
	sample->stack_requested = take(words);
	if (!sample->stack_requested)
		return;
	sample->stack = take_run(words, sample->stack_requested / sizeof(uint64_t));
	sample->stack_size = take(words);
	words->overrun |= sample->stack_size > (sample->stack_requested & ~(size_t)7);
}

bool perf_sample_parse(const struct perf_event_header *record, const struct perf_event_attr *attr,
		       struct perf_sample *sample)
{
	struct words words = body_of(record);
	uint64_t type = attr->sample_type, task;

	*sample = (struct perf_sample){ .cpu = sample->cpu, .misc = record->misc };
	sample->id = take(&words);
	sample->ip = take(&words);
	task = take(&words);
	sample->pid = (pid_t)task;
	sample->tid = (pid_t)(task >> 32);
	sample->time_ns = take(&words);
	if (type & PERF_SAMPLE_ADDR)
		sample->address = take(&words);
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = take(&words);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sample->callchain_length = take(&words);
		sample->callchain = take_run(&words, sample->callchain_length);
	}
	if (type & PERF_SAMPLE_RAW)
		take_raw(&words, sample);
	if (type & PERF_SAMPLE_REGS_USER && (sample->registers_abi = take(&words)))
		sample->registers = take_run(&words, __builtin_popcountll(attr->sample_regs_user));
	if (type & PERF_SAMPLE_STACK_USER)
		take_stack(&words, sample);
	if (type & PERF_SAMPLE_REGS_INTR && (sample->registers_abi = take(&words)))
		sample->registers = take_run(&words, __builtin_popcountll(attr->sample_regs_intr));
	if (type & PERF_SAMPLE_CGROUP)
		sample->cgroup = take(&words);
	return !words.overrun;
}

uint64_t perf_record_time(const struct perf_event_header *record)
{
	struct words words = body_of(record);

	if (words.end - words.at < common_words(record))
		return 0;
	return record->type == PERF_RECORD_SAMPLE ? words.at[3] : words.end[-2];
}

uint64_t perf_record_id(const struct perf_event_header *record)
{
	struct words words = body_of(record);

	if (words.end - words.at < common_words(record))
		return 0;
	return record->type == PERF_RECORD_SAMPLE ? words.at[0] : words.end[-1];
}
