/* Merged callchains as a foldable outline. A chain without branches stays in one column. */
#include <ttop/base/file.h>

#include "call_tree.h"
#include "ui/columns.h"
#include "ui/widgets/folding.h"

#define MAX_GUIDES 64
#define BAR_WIDTH 8

struct tree_row {
	struct call_node *node;
	int depth;	 /* counts only the nodes that have siblings */
	uint64_t guides; /* a bit for each depth at which more branches follow */
};

struct tree_view {
	struct call_view calls;
	VECTOR(struct tree_row) rows;
	struct scroller scroller;
	struct table table;
};

static struct tree_view *tree_of(struct view *view)
{
	return container_of(view, struct tree_view, calls.view);
}

static void init(struct view *view)
{
	call_view_init(view, true);
}

static void clear(struct view *view)
{
	struct tree_view *tree = tree_of(view);

	call_view_clear(view);
	vector_free(&tree->rows);
	table_free(&tree->table);
	tree->scroller = (struct scroller){ 0 };
}

static bool starts_branch(const struct call_node *node)
{
	return node->parent->children.count > 1 || !node->parent->parent;
}

static void add_rows(struct tree_view *tree, struct call_node *parent, int depth, uint64_t guides)
{
	tree_sort_children(&tree->calls.tree, parent);
	for (size_t i = 0; i < parent->children.count; i++) {
		struct tree_row row = { parent->children.items[i], depth, guides };

		if (starts_branch(row.node)) {
			if (i + 1 < parent->children.count && depth < MAX_GUIDES)
				row.guides |= UINT64_C(1) << depth;
			row.depth++;
		}
		/* At first only the largest branch is open, and that stays so as counts change. */
		if (row.node->fold == FOLD_UNDECIDED)
			row.node->fold = i ? FOLD_SHUT : FOLD_OPEN;
		if (row.node == tree->calls.selected)
			tree->scroller.selected = tree->rows.count;
		vector_push(&tree->rows, row);
		if (row.node->fold == FOLD_OPEN)
			add_rows(tree, row.node, row.depth, row.guides);
	}
}

static void list_rows(struct tree_view *tree)
{
	tree->rows.count = 0;
	add_rows(tree, &tree->calls.tree.root, 0, 0);
}

static void format_outline(const struct tree_row *row, struct text *out)
{
	const struct call_node *node = row->node;
	bool has_children = node->children.count, shut = has_children && node->fold == FOLD_SHUT;

	for (int depth = 1; depth < row->depth; depth++) {
		bool goes_on = depth < MAX_GUIDES && row->guides >> depth & 1;

		if (depth == row->depth - 1 && starts_branch(node))
			text_printf(out, STYLE_DIM, "%s%s",
				    glyph(goes_on ? GLYPH_BRANCH : GLYPH_BOTTOM_LEFT),
				    glyph(GLYPH_HORIZONTAL));
		else
			text_printf(out, STYLE_DIM, "%s ", goes_on ? glyph(GLYPH_VERTICAL) : " ");
	}
	text_printf(out, STYLE_PLAIN, "%s ",
		    shut				? glyph(GLYPH_FOLDED) :
		    has_children && starts_branch(node) ? glyph(GLYPH_UNFOLDED) :
							  " ");
}

static void add_table_row(struct tree_view *tree, size_t index)
{
	static const enum style styles[] = { [CALL_PROCESS] = STYLE_STRONG,
					     [CALL_USER] = STYLE_CODE,
					     [CALL_KERNEL] = STYLE_KERNEL,
					     [CALL_EVENT] = STYLE_NAME };
	const struct call_node *node = tree->rows.items[index].node;
	struct text *cells = table_add_row(&tree->table, index == tree->scroller.selected)->cells;
	double share = tree_share(&tree->calls.tree, node);
	bool repeats_parent =
		!starts_branch(node) && node->total.count == node->parent->total.count;

	if (!pane_shows_time(tree->calls.view.pane))
		text_add_count(cells++, repeats_parent ? STYLE_DIM : STYLE_STRONG,
			       (double)node->total.count);
	if (tree->calls.tree.weight.field.name)
		text_add_sum(cells++, repeats_parent ? STYLE_DIM : STYLE_STRONG,
			     &tree->calls.tree.weight, node->total.sum);
	text_printf(&cells[0], repeats_parent ? STYLE_DIM : STYLE_PLAIN, "%.1f%%", 100 * share);
	text_add_bar(&cells[1], STYLE_NAME, repeats_parent ? 0 : share, BAR_WIDTH);
	format_outline(&tree->rows.items[index], &cells[2]);
	text_add(&cells[2], styles[node->role], node->label);
	if (node->line.frame && node->line.frame->location->language && node->line.name->file)
		text_add_outside(&cells[3], STYLE_DIM, path_basename(node->line.name->file));
	else if (node->line.frame && node->line.frame->location->language)
		text_add(&cells[3], STYLE_DIM, language_name(node->line.frame->location->language));
	else if (node->line.frame && node->line.frame->location->object)
		text_add_outside(&cells[3], STYLE_DIM,
				 path_basename(node->line.frame->location->object));
}

static void draw(struct view *view, struct rect area)
{
	static const struct column count = { "COUNT", 5, 8, true }, sum = { "SUM", 5, 10, true };
	static const struct column time = { "TIME", 7, 10, true };
	static const struct column columns[] = {
		{ "SHARE", 6, 6, true },
		{ "", BAR_WIDTH, BAR_WIDTH, .drop_rank = 1 },
		{ "CALLCHAIN", 40, 0 },
		{ "OBJECT", 6, 24, .drop_rank = 2 },
	};
	struct tree_view *tree = tree_of(view);

	call_view_follow_folding(view);
	list_rows(tree);

	size_t end = scroller_fit(&tree->scroller, tree->rows.count, area.height - 1);

	table_begin(&tree->table);
	tree->table.highlight = screen_search(view->pane->screen);
	if (!pane_shows_time(view->pane))
		table_add_column(&tree->table, &count);
	if (view->pane->sum)
		table_add_column(&tree->table, pane_shows_time(view->pane) ? &time : &sum);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		table_add_column(&tree->table, &columns[i]);
	for (size_t i = tree->scroller.top; i < end; i++)
		add_table_row(tree, i);
	table_draw(&tree->table, area);
}

static struct call_node *select_row(struct tree_view *tree)
{
	size_t row = tree->scroller.selected;

	tree->calls.selected = row < tree->rows.count ? tree->rows.items[row].node : NULL;
	return tree->calls.selected;
}

/* Shuts the node, or else goes up to where its branch begins. */
static void fold(struct tree_view *tree, struct call_node *node)
{
	if (node->children.count && node->fold == FOLD_OPEN) {
		node->fold = FOLD_SHUT;
		return;
	}
	while (node->parent->parent) {
		node = node->parent;
		if (starts_branch(node))
			break;
	}
	tree->calls.selected = node;
}

static void fold_all(struct tree_view *tree, struct call_node *selected)
{
	bool any_shut = false;

	vector_for_each(row, &tree->rows)
		any_shut |= row->node->children.count && row->node->fold == FOLD_SHUT;
	vector_for_each(node, &tree->calls.tree.nodes)
		(*node)->fold = !any_shut && starts_branch(*node) ? FOLD_SHUT : FOLD_OPEN;
	while (!any_shut && selected->parent->parent)
		selected = selected->parent;
	tree->calls.selected = selected;
}

static bool act(struct view *view, enum action action)
{
	struct tree_view *tree = tree_of(view);

	list_rows(tree);

	bool moved = scroller_act(&tree->scroller, action, tree->rows.count);
	struct call_node *node = select_row(tree);

	if (action == ACTION_INVERT)
		call_view_invert(&tree->calls);
	else if (action == ACTION_RUNTIME)
		runtime_toggle_folding();
	else if (!node)
		return false;
	else if (action == ACTION_OPEN)
		call_view_drill_down(&tree->calls, node);
	else if (action == ACTION_FOLD_ALL)
		fold_all(tree, node);
	else if (action == ACTION_LEFT && !tree->table.shift)
		fold(tree, node);
	else if (action == ACTION_RIGHT && node->children.count && node->fold == FOLD_SHUT)
		node->fold = FOLD_OPEN;
	else
		return moved || table_act(&tree->table, action);
	return true;
}

static void click(struct view *view, int x, int y)
{
	struct tree_view *tree = tree_of(view);

	scroller_click(&tree->scroller, y - 1, tree->rows.count);
	select_row(tree);
}

static void add_hints(struct view *view, struct hints *hints)
{
	hints_add_key(hints, "Left/Right", "Fold");
	hints_add(hints, ACTION_OPEN, "Events");
	hints_add(hints, ACTION_INVERT, NULL);
}

const struct view_class tree_view = {
	.name = "tree",
	.size = sizeof(struct tree_view),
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
	.find = call_view_find,
	.format_like = call_view_format_like,
	.save = call_view_save,
};
