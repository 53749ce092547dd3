#include "group_lines.h"

#include <ctype.h>
#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/formats/report.h>

/* A longer value pushes the rest of its own row aside. */
#define WIDEST_COLUMN 48

static void format_amount(struct buffer *out, const struct weight *weight,
			  const struct amount *amount)
{
	struct buffer sum = { 0 };

	buffer_printf(out, "%9" PRIu64, amount->count);
	if (!weight->field.name)
		return;
	if (amount->lost == amount->count)
		buffer_add_char(&sum, '-');
	else
		weight_format(&sum, weight, amount->sum, false);
	buffer_printf(out, " %12s", buffer_text(&sum));
	buffer_free(&sum);
}

/* So that the counts add up to all events. @padding stands for columns that it leaves empty. */
static void format_unplaced(struct buffer *out, const struct weight *weight, int padding)
{
	uint64_t count = weight_unplaced(weight);

	if (!count)
		return;
	format_amount(out, weight, &(struct amount){ count, count });
	buffer_printf(out, "%*s  [lost]\n", padding, "");
}

/* The call site's line. Without one, the offset of its function or of the call itself. */
static void format_place(struct buffer *out, const struct stack_line *line, bool of_function)
{
	const struct location *location = line->frame->location;

	if (line->name->file && (line->name->line || location->language))
		text_format_source_line(out, line->name);
	else if (!location->language)
		buffer_add_hex(out,
			       of_function ? location_function_offset(location) : location->offset);
}

/* The heading, without a @group. */
static void format_cell(struct buffer *out, struct field_reader *key, const struct group *group)
{
	size_t start = out->length;
	struct stack_line site;

	if (!group) {
		escape_c_string(out, key->name);
		for (; start < out->length; start++)
			out->data[start] = (char)toupper((unsigned char)out->data[start]);
		return;
	}
	value_format(out, field_read_shown(key, group->example), false);
	if (out->length == start) {
		buffer_add_char(out, '-');
	} else if (key->kind == KIND_CALLER && event_call_site(group->example, &site)) {
		buffer_add_char(out, ' ');
		format_place(out, &site, true);
	}
}

void group_format_keys(struct buffer *out, struct groups *groups, const struct group *group,
		       bool with_names)
{
	for (size_t i = 0; i < groups->key_count; i++) {
		buffer_add_text(out, i ? " " : "");
		if (with_names) {
			escape_c_string(out, groups->keys[i].name);
			buffer_add_char(out, '=');
		}
		format_cell(out, &groups->keys[i], group);
	}
}

static size_t column_width(struct groups *groups, struct field_reader *key)
{
	struct buffer cell = { 0 };
	size_t width = strlen(key->name);

	vector_for_each(group, &groups->all) {
		buffer_clear(&cell);
		format_cell(&cell, key, *group);
		width = MAX(width, cell.length);
	}
	buffer_free(&cell);
	return MIN(width, WIDEST_COLUMN);
}

static void format_cells(struct buffer *out, struct groups *groups, const struct group *group,
			 const size_t *widths)
{
	for (size_t i = 0; i < groups->key_count; i++) {
		buffer_add_text(out, "  ");

		size_t start = out->length;

		format_cell(out, &groups->keys[i], group);
		buffer_add_repeat(out, ' ', widths[i] - MIN(widths[i], out->length - start));
	}
	buffer_add_char(out, '\n');
}

int groups_write_text(struct groups *groups, struct output *output, struct error *err)
{
	struct buffer *out = &output->pending;
	size_t widths[MAX_GROUP_KEYS] = { 0 };

	for (size_t i = 0; i + 1 < groups->key_count; i++)
		widths[i] = column_width(groups, &groups->keys[i]);
	buffer_printf(out, "    COUNT%s", groups->weight.field.name ? "          SUM" : "");
	format_cells(out, groups, NULL, widths);
	vector_for_each(group, &groups->all) {
		format_amount(out, &groups->weight, &(*group)->amount);
		format_cells(out, groups, *group, widths);
		if (output_spill(output, err))
			return -1;
	}
	if (groups->dropped) {
		format_amount(out, &groups->weight, &groups->of_dropped);
		buffer_add_text(out, "  [others]\n");
	}
	format_unplaced(out, &groups->weight, 0);
	return 0;
}

int tree_write_text(struct tree *tree, struct output *output, struct error *err)
{
	tree_format(tree, &output->pending);
	format_unplaced(&output->pending, &tree->weight, (int)strlen(" 100.0%"));
	return 0;
}

int group_end_json(struct json_line *line, const struct weight *weight, const struct amount *amount,
		   struct output *output, struct error *err)
{
	json_add_number(line, "count", VALUE_UNSIGNED, amount->count);
	if (weight->field.name)
		buffer_printf(line->out, "\"sum\":%.0Lf,", (long double)amount->sum);
	else
		json_add_text(line, "sum", NULL);
	json_add_number(line, "lost", VALUE_UNSIGNED, amount->lost);
	return json_end_line(line, output, err);
}

static bool is_own_member(const char *name)
{
	static const char *const members[] = { "type",	 "count",   "sum",	"lost",
					       "others", "escaped", "histogram" };

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		if (!strcmp(name, members[i]))
			return true;
	return false;
}

static void add_call_site(struct json_line *line, const struct event *example)
{
	struct buffer place = { 0 }, function = { 0 };
	struct stack_line site;

	if (example && event_call_site(example, &site)) {
		format_place(&place, &site, false);
		if (site.name->symbol)
			buffer_add_text(&function, site.name->symbol);
		else
			stack_format_function(&function, &site);
	}
	json_add_text(line, "caller_line", place.length ? buffer_text(&place) : NULL);
	json_add_text(line, "caller_function", function.length ? buffer_text(&function) : NULL);
	buffer_free(&place);
	buffer_free(&function);
}

/* Null, without an @example. */
static void add_member(struct json_line *line, struct field_reader *key,
		       const struct event *example)
{
	struct buffer text = { 0 };

	if (key->kind == KIND_STACK && example && example->stack) {
		json_add_stack(line, example->stack);
		return;
	}
	buffer_printf(&text, "%s%s", is_own_member(key->name) ? "event_" : "", key->name);
	json_add_key(line, buffer_text(&text));
	json_add_value(line, example ? field_read(key, example) : (struct value){ VALUE_NONE });
	if (key->kind == KIND_CALLER)
		add_call_site(line, example);
	buffer_free(&text);
}

/* What the numbers among the keys mean, as in an event. */
static void add_texts(struct json_line *line, struct groups *groups, const struct event *example)
{
	bool opened = false;

	for (size_t i = 0; example && i < groups->key_count; i++) {
		struct field_reader *key = &groups->keys[i];
		struct value text = field_read_text(key, example);

		if (text.kind == VALUE_NONE)
			continue;
		if (!opened)
			buffer_add_text(line->out, "\"" TEXT_GROUP "\":{");
		opened = true;
		json_add_key(line, key->name);
		json_add_value(line, text);
	}
	if (opened)
		json_close_with(line, "},");
}

struct json_line group_begin_json(struct groups *groups, const struct event *example,
				  struct output *output)
{
	struct json_line line = json_begin_line(output, "group");

	for (size_t i = 0; i < groups->key_count; i++)
		add_member(&line, &groups->keys[i], example);
	add_texts(&line, groups, example);
	return line;
}

int groups_write_json(struct groups *groups, struct output *output, struct error *err)
{
	struct json_line line;

	vector_for_each(group, &groups->all) {
		line = group_begin_json(groups, (*group)->example, output);
		if (group_end_json(&line, &groups->weight, &(*group)->amount, output, err))
			return -1;
	}
	if (!groups->dropped)
		return 0;
	line = group_begin_json(groups, NULL, output);
	json_add_number(&line, "others", VALUE_BOOL, true);
	return group_end_json(&line, &groups->weight, &groups->of_dropped, output, err);
}

static void add_labels(struct json_line *line, const struct call_node *node)
{
	if (!node->parent)
		return;
	add_labels(line, node->parent);
	escape_json(line->out, node->label, strlen(node->label));
	buffer_add_char(line->out, ',');
}

/* A line for each node at which paths end, so that the lines add up as groups do. */
static int write_paths(struct tree *tree, struct call_node *node, struct output *output,
		       struct error *err)
{
	struct amount own = node->total;

	tree_sort_children(tree, node);
	vector_for_each(child, &node->children) {
		if (write_paths(tree, *child, output, err))
			return -1;
		own.count -= (*child)->total.count;
		own.lost -= (*child)->total.lost;
		own.sum -= (*child)->total.sum;
	}
	if (!own.count)
		return 0;

	struct json_line line = json_begin_line(output, "group");

	buffer_add_text(line.out, "\"callchain\":[");
	add_labels(&line, node);
	json_close_with(&line, "],");
	return group_end_json(&line, &tree->weight, &own, output, err);
}

int tree_write_json(struct tree *tree, struct output *output, struct error *err)
{
	return write_paths(tree, &tree->root, output, err);
}
