/* Both runs' callchains in one flame graph, coloured by which run has more. */
#include <ttop/base/units.h>

#include "diff_views.h"
#include "ui/views/flame.h"

/* A box stays grey until its amounts differ by this part of the larger one. */
#define NOTABLE_CHANGE 0.2

struct diff_flame {
	struct flame_view flame;
	struct map amounts;
	bool by_time;
};

static struct diff_flame *diff_flame_of(struct view *view)
{
	return container_of(view, struct diff_flame, flame.calls.view);
}

static const uint64_t *amounts_of(struct view *view, const struct call_node *node)
{
	return ((struct node_amounts *)map_get(&diff_flame_of(view)->amounts, node->key))->of;
}

/* 1 if the bad run has notably more, -1 if less, else 0. */
static int direction_of(struct view *view, const struct call_node *node)
{
	const uint64_t *amounts = amounts_of(view, node);
	double good = (double)amounts[SIDE_GOOD], bad = (double)amounts[SIDE_BAD];

	return MIN(good, bad) > (1 - NOTABLE_CHANGE) * MAX(good, bad) ? 0 : COMPARE(bad, good);
}

/* The sign tells what the colour does, for a terminal without any. */
static enum style mark_box(struct view *view, const struct call_node *node, const char **sign)
{
	int direction = direction_of(view, node);

	*sign = direction > 0 ? "+" : direction < 0 ? "-" : "";
	return direction > 0 ? STYLE_FLAME_MORE :
	       direction < 0 ? STYLE_FLAME_LESS :
			       STYLE_FLAME_SAME;
}

static void add_amounts(struct buffer *out, struct view *view, const struct call_node *node)
{
	const uint64_t *amounts = amounts_of(view, node);

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		buffer_add_text(out, side == SIDE_GOOD ? "good " : ", bad ");
		if (diff_flame_of(view)->by_time && amounts[side])
			format_duration(out, amounts[side]);
		else
			format_count(out, (double)amounts[side]);
	}
	if (amounts[SIDE_GOOD] && amounts[SIDE_BAD])
		buffer_printf(out, " (%+.0f%%)",
			      100 * ((double)amounts[SIDE_BAD] / (double)amounts[SIDE_GOOD] - 1));
	else if (amounts[SIDE_GOOD] || amounts[SIDE_BAD])
		buffer_add_text(out, amounts[SIDE_BAD] ? " (new)" : " (gone)");
}

static void add_figures(struct view *view, const struct call_node *node, struct text *figures)
{
	struct buffer words = { 0 };

	add_amounts(&words, view, node);
	text_take(figures, STYLE_STRONG, &words);
}

static void release(struct view *view)
{
	flame_view.clear(view);
	map_free(&diff_flame_of(view)->amounts, free);
}

static void build(struct view *view)
{
	struct diff_flame *own = diff_flame_of(view);

	diff_merge_callchains(diff_of(view), own->by_time, &own->flame.calls.tree, &own->amounts);
}

static void init(struct view *view)
{
	static const struct flame_look look = { mark_box, add_figures };

	flame_view.init(view);
	diff_flame_of(view)->flame.look = &look;
	diff_flame_of(view)->by_time = view->pane->screen->options.diff_by_time;
	build(view);
}

static void draw(struct view *view, struct rect area)
{
	flame_draw(&diff_flame_of(view)->flame, area);
}

static bool act(struct view *view, enum action action)
{
	struct diff_flame *own = diff_flame_of(view);

	if (action == ACTION_SUM || action == ACTION_BY_TIME) {
		own->by_time = !own->by_time;
		release(view);
		build(view);
		return true;
	}
	/* The boxes are sums of two runs, with no events behind them. */
	if (action == ACTION_INVERT || action == ACTION_RUNTIME ||
	    (action == ACTION_OPEN && own->flame.zoomed == own->flame.calls.selected))
		return true;
	return flame_view.act(view, action);
}

static void describe(struct view *view, struct text *line)
{
	text_printf(line, STYLE_PLAIN, " of %s, ",
		    diff_flame_of(view)->by_time ? "time" : "counts");
	text_add(line, STYLE_FLAME_MORE, "+more");
	text_add(line, STYLE_PLAIN, " ");
	text_add(line, STYLE_FLAME_LESS, "-less");
	text_add(line, STYLE_PLAIN, " in the bad run");
}

static void add_hints(struct view *view, struct hints *hints)
{
	hints_add(hints, ACTION_OPEN, "Zoom");
	if (diff_flame_of(view)->flame.zoomed)
		hints_add(hints, ACTION_BACK, "Zoom out");
	hints_add(hints, ACTION_SUM, diff_flame_of(view)->by_time ? "Counts" : "Time");
}

static void click(struct view *view, int x, int y)
{
	flame_view.click(view, x, y);
}

static bool find(struct view *view, const char *text, int direction)
{
	return flame_view.find(view, text, direction);
}

static void save_below(struct view *view, struct call_node *node, int indent, struct buffer *out)
{
	tree_sort_children(&call_view_of(view)->tree, node);
	vector_for_each(child, &node->children) {
		buffer_printf(out, "%*s%s: ", indent, "", (*child)->label);
		add_amounts(out, view, *child);
		buffer_add_char(out, '\n');
		save_below(view, *child, indent + 1, out);
	}
}

static void save(struct view *view, struct buffer *out)
{
	save_below(view, &call_view_of(view)->tree.root, 0, out);
}

const struct view_class diff_flame_view = {
	.name = "flame",
	.size = sizeof(struct diff_flame),
	.always_draws = true,
	.saves_only_text = true,
	.init = init,
	.release = release,
	.draw = draw,
	.describe = describe,
	.add_hints = add_hints,
	.act = act,
	.click = click,
	.find = find,
	.save = save,
};
