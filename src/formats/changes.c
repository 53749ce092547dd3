#include <inttypes.h>
#include <ttop/formats/changes.h>

#include "json_line.h"

static int write_change(struct output *output, const struct change *change, size_t rank,
			struct error *err)
{
	struct json_line line = json_begin_line(output, "change");

	json_add_number(&line, "rank", VALUE_UNSIGNED, rank);
	json_add_text(&line, "kind", change_kind_name(change->kind));
	json_add_text(&line, "about", change->topic);
	json_add_text(&line, "text", change->text);
	json_add_texts(&line, "evidence", &change->evidence);
	json_add_number(&line, "good", VALUE_UNSIGNED, change->amounts[SIDE_GOOD]);
	json_add_number(&line, "bad", VALUE_UNSIGNED, change->amounts[SIDE_BAD]);
	json_add_text(&line, "run", change->side == SIDE_GOOD ? "good" : "bad");
	json_add_number(&line, "time_ns", VALUE_UNSIGNED, change->event->time_ns);
	json_add_thread(&line, change->event);
	return json_end_line(&line, output, err);
}

int changes_write_json(struct output *output, const struct diff *diff, size_t limit,
		       const struct trace_info *info, const struct totals *totals,
		       struct error *err)
{
	const struct change_list *list = diff_changes(diff);
	struct sink *frame = json_sink_alloc(output);
	int result = frame->class->begin(frame, info, err);

	for (size_t i = 0; i < MIN(list->count, limit) && !result; i++)
		result = write_change(output, &list->items[i], i + 1, err);
	if (!result)
		result = frame->class->end(frame, totals, err);
	frame->class->free(frame);
	return result;
}

static int write_below(struct output *output, const struct map *amounts,
		       const struct call_node *node, struct buffer *path, struct error *err)
{
	const struct node_amounts *own = map_get(amounts, node->key);
	size_t length = path->length;
	int result = 0;

	if (node->parent && !node->children.count) {
		buffer_printf(&output->pending, "%s %" PRIu64 " %" PRIu64 "\n", buffer_text(path),
			      own->of[SIDE_GOOD], own->of[SIDE_BAD]);
		return output_spill(output, err);
	}
	for (size_t i = 0; i < node->children.count && !result; i++) {
		const struct call_node *child = node->children.items[i];

		buffer_add_text(path, length ? ";" : "");
		for (const char *at = child->label; *at; at++)
			buffer_add_char(path, *at == ';' ? ':' : *at);
		result = write_below(output, amounts, child, path, err);
		path->length = length;
	}
	return result;
}

int changes_write_folded(struct output *output, const struct diff *diff, bool by_time,
			 struct error *err)
{
	struct buffer path = { 0 };
	struct map amounts = { 0 };
	struct tree tree;

	tree_init(&tree, NULL, false);
	diff_merge_callchains(diff, by_time, &tree, &amounts);

	int result = write_below(output, &amounts, &tree.root, &path, err);

	buffer_free(&path);
	map_free(&amounts, free);
	tree_free(&tree);
	return result;
}
