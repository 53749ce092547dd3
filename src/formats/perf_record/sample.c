#include "sample.h"

#include <ttop/kernel/machine.h>

/* These are newer than the oldest headers that ttop is built with. */
#define SAMPLE_WEIGHT_STRUCT (1u << 24)
#define FORMAT_LOST (1u << 4)
#define BRANCH_COUNTERS (1u << 19)

#define BRANCH_WORDS 3
#define TIME_FORMATS (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define BEFORE_ID (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define AFTER_TRAILING_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
#define TRAILER                                                                    \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | AFTER_TRAILING_ID | \
	 PERF_SAMPLE_IDENTIFIER)

static uint64_t words_of(uint64_t bits)
{
	return __builtin_popcountll(bits);
}

static struct extent take_words(struct extent *body, uint64_t count)
{
	return extent_take(body, MIN(count, UINT32_MAX) * sizeof(uint64_t));
}

static uint64_t take_word(struct extent *body)
{
	return extent_number(body, sizeof(uint64_t));
}

static uint64_t take_if(struct extent *body, uint64_t is_there, uint64_t otherwise)
{
	return is_there ? take_word(body) : otherwise;
}

static struct extent last_words(struct extent body, uint64_t count)
{
	extent_take(&body, body.left - count * sizeof(uint64_t));
	return body;
}

/* All events of a file have their id in the same place. perf's own records have 0 there. */
static const struct recorded_attr *find_event(const struct perf_header *header,
					      const struct raw_record *record)
{
	const struct recorded_attr *first = header->events.items[0];
	uint64_t type = first->attr.sample_type;
	bool is_fixed = type & PERF_SAMPLE_IDENTIFIER;
	struct extent place = record->body;

	if (header->events.count == 1 || !(is_fixed || type & PERF_SAMPLE_ID))
		return first;
	if (record->type == PERF_RECORD_SAMPLE)
		take_words(&place, is_fixed ? 0 : words_of(type & BEFORE_ID));
	else
		place = last_words(place, 1 + (is_fixed ? 0 : words_of(type & AFTER_TRAILING_ID)));

	uint64_t id = take_word(&place);

	return map_get(&header->events_by_id, id)		?:
		       id && record->type == PERF_RECORD_SAMPLE ? NULL :
								  first;
}

static void take_origin(struct recorded_sample *sample, struct extent *body, uint64_t type)
{
	uint64_t task = take_if(body, type & PERF_SAMPLE_TID, UINT64_MAX);

	sample->pid = (pid_t)task;
	sample->tid = (pid_t)(task >> 32);
	sample->time_ns = take_if(body, type & PERF_SAMPLE_TIME, 0);
	if (sample->time_ns > INT64_MAX)
		sample->time_ns = 0;
	sample->address = take_if(body, type & PERF_SAMPLE_ADDR, 0);
	take_words(body, words_of(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));

	uint32_t cpu = (uint32_t)take_if(body, type & PERF_SAMPLE_CPU, UINT32_MAX);

	sample->cpu = cpu > MAX_CPU_NUMBER ? -1 : (int)cpu;
}

static void take_counts(struct recorded_sample *sample, struct extent *body, uint64_t format)
{
	uint64_t each = 1 + words_of(format & (PERF_FORMAT_ID | FORMAT_LOST));

	if (format & PERF_FORMAT_GROUP) {
		uint64_t count = take_word(body);

		take_words(body, words_of(format & TIME_FORMATS));
		sample->counts = take_words(body, MIN(count, UINT32_MAX) * each);
	} else {
		sample->counts = take_words(body, each + words_of(format & TIME_FORMATS));
	}
	if (!(format & PERF_FORMAT_ID))
		sample->counts.left = 0;
}

bool sample_next_count(struct recorded_sample *sample, uint64_t *id, uint64_t *count)
{
	uint64_t format = sample->event->attr.read_format;

	*count = take_word(&sample->counts);
	take_words(&sample->counts,
		   format & PERF_FORMAT_GROUP ? 0 : words_of(format & TIME_FORMATS));
	*id = take_word(&sample->counts);
	take_words(&sample->counts, words_of(format & FORMAT_LOST));
	return !sample->counts.short_of;
}

static void skip_branches(struct extent *body, uint64_t kinds)
{
	uint64_t count = take_word(body);

	take_words(body, words_of(kinds & PERF_SAMPLE_BRANCH_HW_INDEX));
	take_words(body,
		   MIN(count, UINT32_MAX) * (BRANCH_WORDS + words_of(kinds & BRANCH_COUNTERS)));
}

static void take_stack(struct recorded_sample *sample, struct extent *body)
{
	struct extent room = extent_take(body, take_word(body));
	uint64_t used = take_if(body, room.left, 0);

	sample->stack_is_full = used && used == room.left;
	sample->stack = extent_take(&room, used);
	body->short_of |= sample->stack.short_of;
}

static bool parse_sample(struct recorded_sample *sample, struct extent body)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	uint64_t type = attr->sample_type;

	take_if(&body, type & PERF_SAMPLE_IDENTIFIER, 0);
	sample->ip = take_if(&body, type & PERF_SAMPLE_IP, 0);
	take_origin(sample, &body, type);
	sample->period = take_if(&body, type & PERF_SAMPLE_PERIOD, attr->sample_period);
	if (type & PERF_SAMPLE_READ)
		take_counts(sample, &body, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		sample->callchain = take_words(&body, take_word(&body));
	if (type & PERF_SAMPLE_RAW)
		sample->raw = extent_take(&body, extent_number(&body, sizeof(uint32_t)));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&body, attr->branch_sample_type);
	sample->registers_abi = take_if(&body, type & PERF_SAMPLE_REGS_USER, 0);
	if (sample->registers_abi)
		sample->registers = take_words(&body, words_of(attr->sample_regs_user));
	if (type & PERF_SAMPLE_STACK_USER)
		take_stack(sample, &body);
	take_if(&body, type & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT), 0);
	take_words(&body, words_of(type & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)));
	if (take_if(&body, type & PERF_SAMPLE_REGS_INTR, 0))
		take_words(&body, words_of(attr->sample_regs_intr));
	take_if(&body, type & PERF_SAMPLE_PHYS_ADDR, 0);
	sample->cgroup = take_if(&body, type & PERF_SAMPLE_CGROUP, 0);
	return !body.short_of;
}

const char *sample_parse(struct recorded_sample *sample, const struct perf_header *header,
			 const struct raw_record *record)
{
	const struct extent none = { "" };

	if (!header->events.count)
		return "a record comes before the list of its events";
	*sample = (struct recorded_sample){ find_event(header, record),
					    record->misc & PERF_RECORD_MISC_CPUMODE_MASK,
					    .counts = none,
					    .callchain = none,
					    .raw = none,
					    .registers = none,
					    .stack = none };
	if (!sample->event)
		return "a sample belongs to none of its events";
	if (record->type == PERF_RECORD_SAMPLE)
		return parse_sample(sample, record->body) ? NULL : "a sample is malformed";

	const struct perf_event_attr *attr = &sample->event->attr;
	uint64_t type = attr->sample_id_all ? attr->sample_type & TRAILER : 0;
	struct extent trailer = last_words(record->body, words_of(type));

	take_origin(sample, &trailer, type);
	return NULL;
}
