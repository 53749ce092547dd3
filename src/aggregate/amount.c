#include <ttop/aggregate/amount.h>
#include <ttop/base/units.h>

struct weight weight_of(const char *field)
{
	return (struct weight){ field ? field_reader_of(field) : (struct field_reader){ 0 } };
}

void weight_free(struct weight *weight)
{
	field_reader_free(&weight->field);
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
	else if (event->flags & (EVENT_QUIET | EVENT_INTERIM))
		return false;
	else
		*amount = (struct amount){ 1, 0,
					   weight->field.name ? read_number(weight, event) : 0 };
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
