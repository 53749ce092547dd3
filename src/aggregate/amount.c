#include <ttop/aggregate/amount.h>
#include <ttop/base/memory.h>
#include <ttop/base/units.h>
#include <ttop/process/task.h>

/* Beyond this many threads, those that have had no event for a while are forgotten. */
#define MAX_COUNTED_THREADS 65536
#define FORGET_AFTER_NS (60 * NS_PER_S)

struct counted_time {
	uint64_t interim_ns; /* the time of the thread's latest interim event */
	uint64_t latest_ns;  /* and of any event */
};

struct weight weight_of(const char *field)
{
	return (struct weight){ field ? field_reader_of(field) : (struct field_reader){ 0 } };
}

void weight_free(struct weight *weight)
{
	field_reader_free(&weight->field);
	map_free(&weight->counted, free);
}

void weight_copy(struct weight *copy, const struct weight *weight)
{
	struct field_reader own = copy->field;

	*copy = *weight;
	copy->field = own;
	copy->counted = (struct map){ 0 };
	map_for_each(entry, &weight->counted)
		map_put(&copy->counted, entry->key,
			memcpy(xnew(struct counted_time), entry->value,
			       sizeof(struct counted_time)));
}

static void forget_ended_threads(struct weight *weight, uint64_t now_ns)
{
	struct map all = weight->counted;

	weight->counted = (struct map){ 0 };
	map_for_each(entry, &all) {
		const struct counted_time *counted = entry->value;

		if (counted->latest_ns + FORGET_AFTER_NS > now_ns &&
		    weight->counted.count < MAX_COUNTED_THREADS / 2)
			map_put(&weight->counted, entry->key, entry->value);
		else
			free(entry->value);
	}
	map_free(&all, NULL);
}

/*
 * Cuts off what has been counted of the event's duration. An interim event can come just after the
 * end of what it tells of, so it must not overlap any other event. Returns whether anything is
 * left.
 */
static bool leave_uncounted(struct weight *weight, const struct event *event, struct amount *amount)
{
	struct counted_time *counted = map_get(&weight->counted, event->task->tid);
	bool is_interim = event->flags & EVENT_INTERIM;

	if (!counted && !is_interim)
		return true;
	if (!counted) {
		if (weight->counted.count == MAX_COUNTED_THREADS)
			forget_ended_threads(weight, event->time_ns);
		counted = xnew(struct counted_time);
		map_put(&weight->counted, event->task->tid, counted);
	}

	uint64_t from_ns = is_interim ? counted->latest_ns : counted->interim_ns;
	uint64_t uncounted_ns = event->time_ns - MIN(from_ns, event->time_ns);

	if (amount->sum > uncounted_ns)
		*amount = (struct amount){ .sum = uncounted_ns };
	counted->latest_ns = MAX(counted->latest_ns, event->time_ns);
	if (is_interim)
		counted->interim_ns = counted->latest_ns;
	return amount->count || amount->sum;
}

static __int128 read_number(struct weight *weight, const struct event *event)
{
	struct value value = field_read(&weight->field, event);

	weight->hexadecimal += value.kind == VALUE_HEX;
	if (!value_is_quantity(value))
		return 0;
	weight->numbers++;
	if (value.kind != VALUE_SIGNED || value.as.signed_number >= 0)
		return value.as.number;
	weight->negative += weight->skips_negative;
	return weight->skips_negative ? 0 : value.as.signed_number;
}

bool weight_measure(struct weight *weight, const struct event *event, struct amount *amount)
{
	if (event->flags & EVENT_GAP) {
		weight->in_gaps += event_value(event, GAP_COUNT).as.number;
		return false;
	}
	if (event->flags & EVENT_LOST_ROWS)
		*amount = (struct amount){ event_weight(event), event_weight(event) };
	else if (event->flags & EVENT_INTERIM ? !weight->counts_interim :
						event->flags & EVENT_QUIET)
		return false;
	else
		*amount = (struct amount){ 1, 0,
					   weight->field.name ? read_number(weight, event) : 0 };
	if (weight->counts_interim && event->task && !leave_uncounted(weight, event, amount))
		return false;
	amount_add(&weight->total, amount);
	return true;
}

void weight_format(struct buffer *out, const struct weight *weight, __int128 sum, bool brief)
{
	long double size = (long double)(sum < 0 ? -sum : sum);

	buffer_add_text(out, sum < 0 ? "-" : "");
	if (weight->field.name && field_is_time(weight->field.name) && size < 0x1p64L)
		format_duration(out, (uint64_t)size);
	else if (brief)
		format_count(out, (double)size);
	else
		buffer_printf(out, "%.0Lf", size);
}
