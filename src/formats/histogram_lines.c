#include "histogram_lines.h"

#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/formats/report.h>

#include "group_lines.h"

#define BAR_WIDTH 40

/* "size" for "args.size". */
static const char *field_name(const struct histograms *histograms)
{
	const char *dot = strchr(histograms->field.name, '.');

	return dot ? dot + 1 : histograms->field.name;
}

static void format_bars(struct buffer *out, const struct histogram *histogram, bool is_time)
{
	struct histogram_bar bars[HISTOGRAM_MAX_BARS];
	size_t count = histogram_bars(histogram, bars);
	struct buffer range = { 0 };
	uint64_t most = 1;

	for (size_t i = 0; i < count; i++)
		most = MAX(most, bars[i].count);
	for (size_t i = 0; i < count; i++) {
		buffer_clear(&range);
		histogram_format_range(&range, &bars[i], is_time);
		buffer_printf(out, "%24s %10" PRIu64 " |", buffer_text(&range), bars[i].count);
		buffer_add_repeat(out, '#', (bars[i].count * BAR_WIDTH + most - 1) / most);
		buffer_add_char(out, '\n');
	}
	buffer_free(&range);
}

int histograms_write_text(struct histograms *histograms, bool names_keys, struct output *output,
			  struct error *err)
{
	struct groups *groups = &histograms->groups;
	bool is_time = field_is_time(field_name(histograms));
	struct buffer *out = &output->pending;

	vector_for_each(group, &groups->all) {
		group_format_keys(out, groups, *group, names_keys);
		buffer_add_char(out, ' ');
		escape_c_string(out, field_name(histograms));
		buffer_add_text(out, ": ");
		histogram_format_summary(out, histogram_of(*group), is_time);
		if (groups->weight.field.name) {
			buffer_add_text(out, "  sum ");
			weight_format(out, &groups->weight, (*group)->amount.sum, false);
		}
		buffer_add_char(out, '\n');
		format_bars(out, histogram_of(*group), is_time);
		if (output_spill(output, err))
			return -1;
	}
	return 0;
}

static void add_histogram(struct json_line *line, const struct histograms *histograms,
			  const struct histogram *histogram)
{
	struct histogram_bar bars[HISTOGRAM_MAX_BARS];
	size_t count = histogram_bars(histogram, bars);

	buffer_add_text(line->out, "\"histogram\":{");
	json_add_text(line, "field", field_name(histograms));
	buffer_printf(line->out,
		      "\"min\":%.0Lf,\"p50\":%.0Lf,\"p90\":%.0Lf,\"p99\":%.0Lf,\"max\":%.0Lf,"
		      "\"mean\":%.0Lf,\"bars\":[",
		      histogram->min, histogram_percentile(histogram, 50),
		      histogram_percentile(histogram, 90), histogram_percentile(histogram, 99),
		      histogram->max, histogram->sum / (long double)histogram->count);
	for (const struct histogram_bar *bar = bars; bar < bars + count; bar++)
		buffer_printf(line->out, "{\"low\":%.0Lf,\"high\":%.0Lf,\"count\":%" PRIu64 "},",
			      bar->negative ? histogram->min : (long double)bar->low,
			      bar->negative ? -1 : (long double)bar->high, bar->count);
	json_close_with(line, "]},");
}

int histograms_write_json(struct histograms *histograms, struct output *output, struct error *err)
{
	struct groups *groups = &histograms->groups;

	vector_for_each(group, &groups->all) {
		struct json_line line = group_begin_json(groups, (*group)->example, output);

		add_histogram(&line, histograms, histogram_of(*group));
		if (group_end_json(&line, &groups->weight, &(*group)->amount, output, err))
			return -1;
	}
	return 0;
}
