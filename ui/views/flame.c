/* Merged callchains as boxes whose widths are their shares, growing down from the top. */
#include "flame.h"

#include <ttop/base/hash.h>

#include "ui/columns.h"
#include "ui/widgets/folding.h"

static struct flame_view *flame_of(struct view *view)
{
	return container_of(view, struct flame_view, calls.view);
}

static enum style mark_box(struct view *view, const struct call_node *node, const char **sign)
{
	*sign = "";
	if (node->role == CALL_KERNEL)
		return STYLE_FLAME_KERNEL;
	return (enum style)(STYLE_FLAME + hash_text(node->label) % FLAME_STYLES);
}

static void add_figures(struct view *view, const struct call_node *node, struct text *figures)
{
	const struct tree *tree = &call_view_of(view)->tree;

	if (tree->weight.field.name)
		text_add_sum(figures, STYLE_STRONG, &tree->weight, node->total.sum);
	if (!pane_shows_time(view->pane)) {
		text_add(figures, STYLE_PLAIN, tree->weight.field.name ? " in " : "");
		text_add_count(figures, STYLE_STRONG, (double)node->total.count);
		text_add(figures, STYLE_PLAIN, node->total.count == 1 ? " event" : " events");
	}
	text_printf(figures, STYLE_PLAIN, ", %.1f%%", 100 * tree_share(tree, node));
}

static void init(struct view *view)
{
	static const struct flame_look look = { mark_box, add_figures };

	call_view_init(view, false);
	flame_of(view)->look = &look;
}

static void clear(struct view *view)
{
	struct flame_view *flame = flame_of(view);

	call_view_clear(view);
	vector_free(&flame->boxes);
	flame->zoomed = NULL;
}

static const char *label_of(const struct call_node *node)
{
	return node->label ? node->label : "all";
}

static int compare_labels(const void *a, const void *b)
{
	return strcmp((*(struct call_node *const *)a)->label,
		      (*(struct call_node *const *)b)->label);
}

/* By name, so that boxes stay in place as counts change. */
static void lay_out_below(struct flame_view *flame, struct call_node *node, double x, double scale,
			  int depth)
{
	vector_sort(&node->children, compare_labels);
	vector_for_each(child, &node->children) {
		double end = x + tree_share(&flame->calls.tree, *child) * scale;
		struct flame_box box = { *child, (int)(x + 0.5), (int)(end + 0.5) - (int)(x + 0.5),
					 depth };

		if (box.width > 0) {
			vector_push(&flame->boxes, box);
			lay_out_below(flame, *child, x, scale, depth + 1);
		}
		x = end;
	}
}

/* Returns the depth below @node. */
static int lay_out_above(struct flame_view *flame, struct call_node *node)
{
	int depth = node->parent ? lay_out_above(flame, node->parent) : 0;

	vector_push(&flame->boxes, (struct flame_box){ node, 0, flame->width, depth });
	return depth + 1;
}

static const struct flame_box *box_of(const struct flame_view *flame, const struct call_node *node)
{
	vector_for_each(box, &flame->boxes)
		if (box->node == node)
			return box;
	return NULL;
}

static void lay_out(struct flame_view *flame)
{
	struct call_node *top = flame->zoomed ? flame->zoomed : &flame->calls.tree.root;
	double share = tree_share(&flame->calls.tree, top);

	flame->boxes.count = 0;
	lay_out_below(flame, top, 0, share > 0 ? flame->width / share : 0,
		      lay_out_above(flame, top));
}

/* If the selected box has become too narrow to draw, its parent is selected. */
static const struct flame_box *selected_box(struct flame_view *flame)
{
	struct call_view *calls = &flame->calls;

	while (calls->selected && !box_of(flame, calls->selected))
		calls->selected = calls->selected->parent;
	if (!calls->selected)
		calls->selected = &calls->tree.root;
	return box_of(flame, calls->selected);
}

static enum style style_of(struct flame_view *flame, const struct call_node *node,
			   const char **sign)
{
	const char *search = screen_search(flame->calls.view.pane->screen);
	enum style style = flame->look->mark_box(&flame->calls.view, node, sign);

	if (node == flame->calls.selected)
		return STYLE_SELECTED;
	return search && node->label && strcasestr(node->label, search) ? STYLE_MATCH : style;
}

static double share_of_matches(const struct tree *tree, const struct call_node *node,
			       const char *search)
{
	double share = 0;

	if (node->label && strcasestr(node->label, search))
		return tree_share(tree, node);
	vector_for_each(child, &node->children)
		share += share_of_matches(tree, *child, search);
	return share;
}

static void draw_caption(struct flame_view *flame, struct rect row)
{
	const struct call_view *calls = &flame->calls;
	const char *search = screen_search(calls->view.pane->screen);
	struct text name = { 0 }, figures = { 0 };

	text_printf(&name, STYLE_STRONG, " %s", label_of(calls->selected));
	text_add(&figures, STYLE_PLAIN, "  ");
	flame->look->add_figures(&flame->calls.view, calls->selected, &figures);
	if (search) {
		text_separate(&figures);
		text_printf(&figures, STYLE_MATCH, "%.1f%% match",
			    100 * share_of_matches(&calls->tree, &calls->tree.root, search));
	}
	text_add(&figures, STYLE_PLAIN, " ");
	canvas_put_ends(row, 0, &name, &figures, STYLE_PLAIN);
}

void flame_draw(struct flame_view *flame, struct rect area)
{
	struct rect caption = rect_take_bottom(&area, 1);
	int deepest = 0;

	flame->width = area.width;
	lay_out(flame);
	vector_for_each(box, &flame->boxes)
		deepest = MAX(deepest, box->depth);
	flame->depths.selected = selected_box(flame)->depth;
	scroller_fit(&flame->depths, deepest + 1, area.height);
	vector_for_each(box, &flame->boxes) {
		const char *sign;
		enum style style = style_of(flame, box->node, &sign);
		struct text label = { 0 };

		text_printf(&label, STYLE_PLAIN, "%s%s%s", glyph(GLYPH_EDGE),
			    box->width > 1 ? sign : "", box->width > 2 ? label_of(box->node) : "");
		canvas_put((struct rect){ area.x + box->x, area.y, box->width, area.height },
			   box->depth - (int)flame->depths.top, &label, style);
	}
	draw_caption(flame, caption);
}

static void draw(struct view *view, struct rect area)
{
	call_view_follow_folding(view);
	flame_draw(flame_of(view), area);
}

/* Where @action leads from @from, or NULL. */
static const struct flame_box *neighbour(const struct flame_view *flame,
					 const struct flame_box *from, enum action action)
{
	const struct flame_box *best = NULL;

	vector_for_each(box, &flame->boxes) {
		bool level = box->depth == from->depth;

		if ((action == ACTION_UP && box->node == from->node->parent) ||
		    (action == ACTION_LEFT && level && box < from) ||
		    (action == ACTION_RIGHT && level && box > from && !best) ||
		    (action == ACTION_DOWN && box->node->parent == from->node &&
		     (!best || amount_compare(&flame->calls.tree.weight, &box->node->total,
					      &best->node->total) < 0)))
			best = box;
	}
	return best;
}

static bool move(struct flame_view *flame, enum action action)
{
	bool up = action == ACTION_PAGE_UP || action == ACTION_FIRST;
	bool down = action == ACTION_PAGE_DOWN || action == ACTION_LAST;
	size_t steps = action == ACTION_FIRST || action == ACTION_LAST ? SIZE_MAX :
		       up || down				       ? flame->depths.height :
									 1;
	const struct flame_box *at = selected_box(flame);

	action = up ? ACTION_UP : down ? ACTION_DOWN : action;
	while (steps-- && (at = neighbour(flame, at, action)))
		flame->calls.selected = at->node;
	return action == ACTION_UP || action == ACTION_DOWN || action == ACTION_LEFT ||
	       action == ACTION_RIGHT;
}

static bool act(struct view *view, enum action action)
{
	struct flame_view *flame = flame_of(view);
	struct call_view *calls = &flame->calls;

	lay_out(flame);

	struct call_node *node = selected_box(flame)->node;

	if (action == ACTION_INVERT)
		call_view_invert(calls);
	else if (action == ACTION_RUNTIME)
		runtime_toggle_folding();
	else if (action == ACTION_BACK && flame->zoomed)
		flame->zoomed = NULL;
	else if (action == ACTION_OPEN && node == flame->zoomed)
		call_view_drill_down(calls, node);
	else if (action == ACTION_OPEN)
		flame->zoomed = node->parent ? node : NULL;
	else
		return move(flame, action);
	return true;
}

static void click(struct view *view, int x, int y)
{
	struct flame_view *flame = flame_of(view);

	vector_for_each(box, &flame->boxes)
		if (box->depth == y + (int)flame->depths.top && x >= box->x &&
		    x < box->x + box->width)
			flame->calls.selected = box->node;
}

static bool find(struct view *view, const char *text, int direction)
{
	struct flame_view *flame = flame_of(view);

	if (!call_view_find(view, text, direction))
		return false;
	/* If the match is not visible, zooms out; if it is still too narrow, zooms onto it. */
	for (int attempt = 0; attempt < 2; attempt++) {
		lay_out(flame);
		if (!box_of(flame, flame->calls.selected))
			flame->zoomed = attempt ? flame->calls.selected : NULL;
	}
	return true;
}

static void add_hints(struct view *view, struct hints *hints)
{
	const struct flame_view *flame = flame_of(view);
	bool on_zoomed = flame->zoomed && flame->zoomed == flame->calls.selected;

	hints_add(hints, ACTION_OPEN, on_zoomed ? "Events" : "Zoom");
	if (flame->zoomed)
		hints_add(hints, ACTION_BACK, "Zoom out");
	hints_add(hints, ACTION_INVERT, NULL);
	hints_add(hints, ACTION_SUM, NULL);
}

const struct view_class flame_view = {
	.name = "flame",
	.size = sizeof(struct flame_view),
	.adds_up = true,
	.init = init,
	.clear = clear,
	.needs_names = call_view_needs_names,
	.add = call_view_add,
	.settle = call_view_settle,
	.draw = draw,
	.describe = call_view_describe,
	.add_hints = add_hints,
	.act = act,
	.click = click,
	.selected_frame = call_view_selected_frame,
	.find = find,
	.format_like = call_view_format_like,
	.save = call_view_save,
};
