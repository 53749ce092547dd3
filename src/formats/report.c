#include <inttypes.h>
#include <ttop/engine/event_types.h>
#include <ttop/engine/notices.h>
#include <ttop/formats/report.h>

#include "group_lines.h"
#include "histogram_lines.h"

#define MAX_GROUPS 100000

struct report {
	struct sink sink;
	struct report_options options;
	struct engine *engine;
	struct output *output;
	struct sink *inner; /* writes JSON's frame or the folded stacks; NULL for text */
	struct groups groups;
	struct tree tree;
	struct histograms histograms;
};

static struct report *report_of(struct sink *sink)
{
	return container_of(sink, struct report, sink);
}

int report_check_fields(const struct report_options *options, struct engine *engine,
			struct error *err)
{
	struct name_list known = { 0 };
	int result = 0;

	engine_list_fields(engine, &known);
	for (size_t i = 0; i < MAX_GROUP_KEYS && options->keys[i] && !result; i++)
		if (field_check_name(options->keys[i], &known, err))
			result = error_usage(err, "--by: %s", err->text);
	if (!result && options->sum && field_check_name(options->sum, &known, err))
		result = error_usage(err, "--sum: %s", err->text);
	if (!result && options->histogram && field_check_name(options->histogram, &known, err))
		result = error_usage(err, "--histogram: %s", err->text);
	name_list_free(&known);
	return result;
}

static int begin(struct sink *sink, const struct trace_info *info, struct error *err)
{
	struct sink *inner = report_of(sink)->inner;

	return inner ? inner->class->begin(inner, info, err) : 0;
}

static int add_event(struct sink *sink, const struct event *event, struct error *err)
{
	struct report *report = report_of(sink);
	enum report_view view = report->options.view;
	struct amount unused;

	if (view == REPORT_TOP)
		groups_add(&report->groups, event);
	else if (view == REPORT_TREE)
		tree_add(&report->tree, event);
	else if (view == REPORT_HISTOGRAM)
		histograms_add(&report->histograms, event);
	else
		weight_measure(&report->tree.weight, event, &unused);
	if (report->inner && (view == REPORT_FOLDED || event->flags & (EVENT_GAP | EVENT_QUIET)))
		return report->inner->class->write(report->inner, event, err);
	return 0;
}

static int flush(struct sink *sink, struct error *err)
{
	return output_flush(report_of(sink)->output, err);
}

static void tell_limits(const struct report *report, const struct weight *weight)
{
	struct engine *engine = report->engine;
	const char *sum = report->options.sum;

	if (report->groups.dropped)
		engine_notice(engine,
			      "there were more than %d groups, so %" PRIu64
			      " events count as others, and a small group's count may be too low. "
			      "Use fewer fields, or --filter.",
			      MAX_GROUPS, report->groups.of_dropped.count);
	if (report->tree.overflow)
		engine_notice(engine,
			      "the tree is full at %d nodes, so %" PRIu64
			      " events lack their callchain. Use --max-stack or --filter.",
			      TREE_MAX_NODES, report->tree.overflow->total.count);
	if (weight->total.lost && report->options.view != REPORT_FOLDED)
		engine_notice(engine,
			      "%" PRIu64 " lost events are counted, but only their process, "
			      "name and errno are known",
			      weight->total.lost);
	if (sum && weight->in_gaps)
		engine_notice(engine, "the sums lack the lost events");
	if (weight->hexadecimal)
		engine_notice(engine,
			      "--sum: %" PRIu64
			      " hexadecimal values of '%s' are left out as addresses or flags. A "
			      "probe's argument takes a type, such as :u64.",
			      weight->hexadecimal, sum);
	else if (sum && !weight->numbers && weight->total.count > weight->total.lost)
		engine_notice(engine, "--sum: no event had a number in '%s'", sum);
	if (weight->negative)
		engine_notice(engine, "--sum: %" PRIu64 " negative values of '%s' count as 0",
			      weight->negative, sum);
}

/* Without keys there is one for each name, in the order of their first events. */
static int write_histograms(struct report *report, const struct totals *totals, struct error *err)
{
	struct histograms *histograms = &report->histograms;
	struct groups *groups = &histograms->groups;
	struct buffer *out = &report->output->pending;
	bool has_keys = report->options.keys[0];

	if (!groups->all.count && histograms->without_number)
		return report_check_fields(&report->options, report->engine, err) ?:
			       error_usage(err, "--histogram: no hit had a number named '%s'",
					   report->options.histogram);
	if (has_keys || report->options.sum)
		groups_sort(groups);
	if (groups->dropped)
		engine_notice(report->engine,
			      "there were more than %d histograms, so %" PRIu64 " events of small "
			      "groups are left out. Use fewer fields, or --filter.",
			      MAX_HISTOGRAMS, groups->of_dropped.count);
	if (report->inner)
		return histograms_write_json(histograms, report->output, err);
	if (histograms_write_text(histograms, has_keys, report->output, err))
		return -1;
	if (!groups->all.count)
		buffer_add_text(out, "no hits\n");
	if (totals->lost)
		buffer_printf(out, "%" PRIu64 " lost hits are not counted\n", totals->lost);
	return 0;
}

static int write_view(struct report *report, const struct totals *totals, struct error *err)
{
	if (report->options.view == REPORT_HISTOGRAM)
		return write_histograms(report, totals, err);
	if (report->options.view == REPORT_TOP) {
		groups_sort(&report->groups);
		return (report->inner ? groups_write_json : groups_write_text)(&report->groups,
									       report->output, err);
	}
	if (report->options.view == REPORT_TREE) {
		tree_settle(&report->tree);
		return (report->inner ? tree_write_json : tree_write_text)(&report->tree,
									   report->output, err);
	}
	return 0;
}

static int end(struct sink *sink, const struct totals *totals, struct error *err)
{
	struct report *report = report_of(sink);
	enum report_view view = report->options.view;
	const struct weight *weight = view == REPORT_TOP       ? &report->groups.weight :
				      view == REPORT_HISTOGRAM ? &report->histograms.groups.weight :
								 &report->tree.weight;

	/* A recording describes its types as it goes, so only now are all of them known. */
	if ((weight->total.count && report_check_fields(&report->options, report->engine, err)) ||
	    write_view(report, totals, err))
		return -1;
	tell_limits(report, weight);
	return report->inner ? report->inner->class->end(report->inner, totals, err) :
			       flush(sink, err);
}

static void free_report(struct sink *sink)
{
	struct report *report = report_of(sink);

	if (report->inner)
		report->inner->class->free(report->inner);
	groups_clear(&report->groups);
	tree_free(&report->tree);
	histograms_free(&report->histograms);
	free(report);
}

struct sink *report_sink_alloc(const struct report_options *options, bool json,
			       struct engine *engine, struct output *output)
{
	static const struct sink_class class = { begin, add_event, flush, end, free_report };
	static const char *const by_name[MAX_GROUP_KEYS] = { "name" };
	struct groups_options grouping = { .sum = options->sum,
					   .limit = MAX_GROUPS,
					   .example = EXAMPLE_FIRST };
	struct report *report = xnew(struct report);

	*report = (struct report){ { &class }, *options, engine, output };
	if (options->view == REPORT_FOLDED)
		report->inner = folded_sink_alloc(output, options->sum);
	else if (json)
		report->inner = json_sink_alloc(output);
	memcpy(grouping.keys, options->keys, sizeof(grouping.keys));
	groups_init(&report->groups, &grouping);
	tree_init(&report->tree, options->sum, false);
	if (options->histogram)
		histograms_init(&report->histograms, options->histogram,
				options->keys[0] ? options->keys : by_name, options->sum);
	return &report->sink;
}
