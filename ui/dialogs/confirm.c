#include "common.h"

#define WIDEST 68

struct confirm {
	struct dialog dialog;
	struct confirm_options options;
	char *question;
};

static struct confirm *confirm_of(struct dialog *dialog)
{
	return container_of(dialog, struct confirm, dialog);
}

static void draw(struct dialog *dialog, struct rect area)
{
	struct confirm *confirm = confirm_of(dialog);
	struct document document = { 0 };

	document_add_lines(&document, confirm->question);
	document_add(&document);
	document_printf(&document, STYLE_STRONG, "y/n");
	document_wrap(&document, MIN(WIDEST, area.width) - 4);
	document_draw(&document, canvas_box(rect_centre(area, WIDEST, (int)document.count + 2),
					    confirm->options.title));
	document_free(&document);
}

static bool handle_key(struct dialog *dialog, int key)
{
	const struct confirm_options *options = &confirm_of(dialog)->options;
	bool yes = key == 'y' || key == 'Y';

	if (!yes && key != 'n' && key != 'N')
		return false;
	dialog_close(dialog);
	if (yes)
		options->yes(options->context);
	return true;
}

static void add_hints(struct dialog *dialog, struct hints *hints)
{
	hints_add_key(hints, "y", "Yes");
	hints_add_key(hints, "n", "No");
}

static void free_confirm(struct dialog *dialog)
{
	struct confirm *confirm = confirm_of(dialog);

	if (confirm->options.free_context)
		confirm->options.free_context(confirm->options.context);
	free(confirm->question);
	free(confirm);
}

void confirm_open(struct screen *screen, const struct confirm_options *options)
{
	static const struct dialog_class class = { draw, handle_key, add_hints, free_confirm };
	struct confirm *confirm = xnew(struct confirm);

	confirm->options = *options;
	confirm->question = xstrdup(options->question);
	dialog_open(screen, &confirm->dialog, &class);
}
