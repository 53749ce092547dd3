#include "canvas.h"

#include <curses.h>
#include <ttop/base/memory.h>

#define DEFAULT_COLOUR (-1)

/* The eight basic colours on the terminal's own background suit light and dark ones alike. */
static const struct style_look {
	short foreground, background;
	attr_t with_colour, without_colour;
	short background_of_256;
} looks[STYLE_COUNT] = {
	[STYLE_PLAIN] = { DEFAULT_COLOUR, DEFAULT_COLOUR },
	[STYLE_DIM] = { DEFAULT_COLOUR, DEFAULT_COLOUR, A_DIM, A_DIM },
	[STYLE_STRONG] = { DEFAULT_COLOUR, DEFAULT_COLOUR, A_BOLD, A_BOLD },
	[STYLE_ERROR] = { COLOR_RED, DEFAULT_COLOUR, A_BOLD, A_BOLD },
	[STYLE_WARNING] = { COLOR_MAGENTA, DEFAULT_COLOUR, A_BOLD, A_BOLD },
	[STYLE_GOOD] = { COLOR_GREEN, DEFAULT_COLOUR },
	[STYLE_NAME] = { COLOR_CYAN, DEFAULT_COLOUR },
	[STYLE_CODE] = { COLOR_GREEN, DEFAULT_COLOUR },
	[STYLE_KERNEL] = { COLOR_MAGENTA, DEFAULT_COLOUR },
	[STYLE_TITLE] = { COLOR_CYAN, DEFAULT_COLOUR, A_BOLD, A_BOLD },
	[STYLE_MATCH] = { COLOR_BLACK, COLOR_YELLOW, 0, A_BOLD | A_UNDERLINE },
	[STYLE_SELECTED] = { COLOR_BLACK, COLOR_CYAN, 0, A_REVERSE },
	[STYLE_HEADER] = { COLOR_BLACK, COLOR_GREEN, 0, A_UNDERLINE },
	[STYLE_SORTED] = { COLOR_BLACK, COLOR_CYAN, 0, A_UNDERLINE | A_BOLD },
	[STYLE_ALARM] = { COLOR_WHITE, COLOR_RED, A_BOLD, A_REVERSE | A_BOLD },
	[STYLE_NOTICE] = { COLOR_BLACK, COLOR_YELLOW, 0, A_REVERSE },
	[STYLE_FLAME] = { COLOR_BLACK, COLOR_GREEN, 0, A_UNDERLINE, 209 },
	[STYLE_FLAME + 1] = { COLOR_BLACK, COLOR_WHITE, 0, A_UNDERLINE, 215 },
	[STYLE_FLAME + 2] = { COLOR_BLACK, COLOR_GREEN, 0, A_UNDERLINE, 216 },
	[STYLE_FLAME + 3] = { COLOR_BLACK, COLOR_WHITE, 0, A_UNDERLINE, 223 },
	[STYLE_FLAME_KERNEL] = { COLOR_BLACK, COLOR_MAGENTA, 0, A_UNDERLINE, 182 },
	[STYLE_FLAME_SAME] = { COLOR_BLACK, COLOR_WHITE, 0, A_UNDERLINE, 252 },
	[STYLE_FLAME_MORE] = { COLOR_BLACK, COLOR_RED, 0, A_UNDERLINE | A_BOLD, 203 },
	[STYLE_FLAME_LESS] = { COLOR_BLACK, COLOR_BLUE, 0, A_UNDERLINE | A_DIM, 111 },
};

struct rect rect_take_top(struct rect *area, int rows)
{
	struct rect taken = { area->x, area->y, area->width, CLAMP(rows, 0, area->height) };

	area->y += taken.height;
	area->height -= taken.height;
	return taken;
}

struct rect rect_take_bottom(struct rect *area, int rows)
{
	rows = CLAMP(rows, 0, area->height);
	area->height -= rows;
	return (struct rect){ area->x, area->y + area->height, area->width, rows };
}

struct rect rect_inset(struct rect area, int columns)
{
	return (struct rect){ area.x + columns, area.y, MAX(area.width - 2 * columns, 0),
			      area.height };
}

struct rect rect_centre(struct rect area, int width, int height)
{
	width = MIN(width, area.width);
	height = MIN(height, area.height);
	return (struct rect){ area.x + (area.width - width) / 2,
			      area.y + (area.height - height) / 2, width, height };
}

void canvas_init(void)
{
	const char *no_colour = getenv("NO_COLOR");

	if ((no_colour && *no_colour) || !has_colors() || start_color() == ERR)
		return;

	bool has_default = use_default_colors() != ERR;

	for (int style = 0; style < STYLE_COUNT; style++) {
		struct style_look look = looks[style];

		if (look.background_of_256 && COLORS >= 256)
			look.background = look.background_of_256;
		if (!has_default && look.foreground == DEFAULT_COLOUR)
			look.foreground = COLOR_WHITE;
		if (!has_default && look.background == DEFAULT_COLOUR)
			look.background = COLOR_BLACK;
		init_pair((short)(style + 1), look.foreground, look.background);
	}
}

bool canvas_has_colour(void)
{
	return COLOR_PAIRS > STYLE_COUNT;
}

static void use_style(enum style style)
{
	const struct style_look *look = &looks[style];

	if (!canvas_has_colour())
		attr_set(look->without_colour, 0, NULL);
	else if (look->foreground == DEFAULT_COLOUR)
		attr_set(look->with_colour, 0, NULL);
	else
		attr_set(look->with_colour, (short)(style + 1), NULL);
}

struct rect canvas_begin(void)
{
	use_style(STYLE_PLAIN);
	erase();
	canvas_hide_cursor();
	return (struct rect){ 0, 0, COLS, LINES };
}

void canvas_cursor(int x, int y)
{
	if (move(y, x) != ERR)
		leaveok(stdscr, FALSE);
}

void canvas_hide_cursor(void)
{
	leaveok(stdscr, TRUE);
}

static int count_changes(void)
{
	size_t row_bytes = ((size_t)COLS + 1) * sizeof(cchar_t);
	cchar_t *wanted = xcalloc(2, row_bytes), *shown = wanted + COLS + 1;
	int changes = 0, x, y, shown_x, shown_y;

	getyx(stdscr, y, x);
	getyx(curscr, shown_y, shown_x);
	for (int row = 0; row < LINES; row++) {
		mvwin_wchnstr(stdscr, row, 0, wanted, COLS);
		mvwin_wchnstr(curscr, row, 0, shown, COLS);
		for (int column = 0; column < COLS; column++)
			changes += wanted[column].chars[0] != shown[column].chars[0] ||
				   wanted[column].attr != shown[column].attr;
	}
	move(y, x);
	wmove(curscr, shown_y, shown_x);
	free(wanted);
	return changes;
}

int canvas_end(void)
{
	int changes = count_changes();

	curs_set(!is_leaveok(stdscr));
	refresh();
	return changes;
}

/* Drawing moves the cursor, which a dialog may have placed already. */
#define KEEPING_CURSOR(statement)      \
	do {                           \
		int x_, y_;            \
		getyx(stdscr, y_, x_); \
		statement;             \
		move(y_, x_);          \
	} while (0)

static void fill(struct rect area, enum style style)
{
	use_style(style);
	for (int y = area.y; y < area.y + area.height; y++)
		if (move(y, area.x) != ERR)
			for (int x = area.x; x < MIN(area.x + area.width, COLS); x++)
				addch(' ');
}

void canvas_fill(struct rect area, enum style style)
{
	KEEPING_CURSOR(fill(area, style));
}

static void put_glyph(int x, int y, enum glyph which)
{
	mvaddstr(y, x, glyph(which));
}

static void draw(struct rect row, const struct text *text, int skip, enum style background)
{
	bool is_cut = text->width - skip > row.width;
	int column = -skip, width, room = row.width - is_cut;

	fill(row, background);
	for (size_t at = 0, size; at < text->bytes.length; at += size, column += width) {
		enum style style = (enum style)text->styles.data[at];
		uint32_t code;

		size = text_character(text, at, &code, &width);
		if (column + width > room)
			break;
		if (column < !width || (width && move(row.y, row.x + column) == ERR))
			continue;
		use_style(background && style != STYLE_MATCH ? background : style);
		addnwstr(&(wchar_t){ (wchar_t)code }, 1);
	}
	use_style(background ? background : STYLE_DIM);
	if (is_cut)
		put_glyph(row.x + room, row.y, GLYPH_ELLIPSIS);
	if (skip && text->width)
		put_glyph(row.x, row.y, GLYPH_ELLIPSIS);
}

void canvas_draw(struct rect area, int row, const struct text *text, int skip,
		 enum style background)
{
	if (row >= 0 && row < area.height && area.width > 0)
		KEEPING_CURSOR(draw((struct rect){ area.x, area.y + row, area.width, 1 }, text,
				    skip, background));
}

void canvas_put(struct rect area, int row, struct text *text, enum style background)
{
	canvas_draw(area, row, text, 0, background);
	text_free(text);
}

void canvas_put_ends(struct rect area, int row, struct text *left, struct text *right,
		     enum style background)
{
	struct rect end = area;

	end.width = MIN(right->width, area.width);
	area.width -= end.width;
	end.x += area.width;
	canvas_put(area, row, left, background);
	canvas_put(end, row, right, background);
}

void canvas_rule(struct rect area, int row, struct text *title)
{
	const char *line = glyph(GLYPH_HORIZONTAL);
	struct text rule = { 0 };

	if (title->width) {
		text_printf(&rule, STYLE_DIM, "%s%s ", line, line);
		text_append(&rule, title);
		text_pad(&rule, MIN(rule.width + 1, area.width));
	}

	struct buffer rest = { 0 };

	for (int x = rule.width; x < area.width; x++)
		buffer_add_text(&rest, line);
	text_take(&rule, STYLE_DIM, &rest);
	canvas_put(area, row, &rule, STYLE_PLAIN);
	text_free(title);
}

static void draw_sides(struct rect area)
{
	int right = area.x + area.width - 1, bottom = area.y + area.height - 1;

	use_style(STYLE_DIM);
	for (int y = area.y; y <= bottom; y++) {
		put_glyph(area.x, y,
			  y == area.y ? GLYPH_TOP_LEFT :
			  y == bottom ? GLYPH_BOTTOM_LEFT :
					GLYPH_VERTICAL);
		put_glyph(right, y,
			  y == area.y ? GLYPH_TOP_RIGHT :
			  y == bottom ? GLYPH_BOTTOM_RIGHT :
					GLYPH_VERTICAL);
	}
}

struct rect canvas_box(struct rect area, const char *title)
{
	struct text heading = { 0 }, none = { 0 };
	struct rect inside = rect_inset(area, 2);

	text_add(&heading, STYLE_TITLE, title);
	canvas_fill(area, STYLE_PLAIN);
	canvas_rule(rect_inset(area, 1), 0, &heading);
	canvas_rule(rect_inset(area, 1), area.height - 1, &none);
	KEEPING_CURSOR(draw_sides(area));
	rect_take_top(&inside, 1);
	rect_take_bottom(&inside, 1);
	return inside;
}
