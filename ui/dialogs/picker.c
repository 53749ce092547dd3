#include "common.h"

#define WIDEST 110

/* The job keeps the context alive, in case the picker is closed before the list has come. */
struct loading {
	struct picker_options options;
	struct choices choices;
	struct error err;
	int result;
};

struct picker {
	struct dialog dialog;
	struct picker_options options;
	struct job *job;
	struct line_edit edit;
	struct chooser chooser;
	struct error err;
	bool enter_waits; /* Enter was pressed while the list was loading */
};

static struct picker *picker_of(struct dialog *dialog)
{
	return container_of(dialog, struct picker, dialog);
}

static void free_context(const struct picker_options *options)
{
	if (options->free_context)
		options->free_context(options->context);
}

static void choose(struct picker *picker)
{
	const struct picker_options *options = &picker->options;
	const char *typed = line_edit_text(&picker->edit);
	const struct choice *choice = chooser_selected(&picker->chooser);

	if (options->accepts_typed && strpbrk(typed, "*?["))
		choice = NULL;
	if (!choice && !(options->accepts_typed && *typed))
		return;
	if (!options->choose(options->context, choice, typed, &picker->err))
		dialog_close(&picker->dialog);
}

static void load(void *context)
{
	struct loading *loading = context;

	loading->result =
		loading->options.load(loading->options.context, &loading->choices, &loading->err);
}

static void take_list(void *owner, void *context)
{
	struct loading *loading = context;
	struct picker *picker = owner;

	if (!picker) {
		free_context(&loading->options);
	} else {
		picker->job = NULL;
		if (loading->result)
			picker->err = loading->err;
		chooser_set(&picker->chooser, &loading->choices);
		if (picker->enter_waits && !loading->result)
			choose(picker);
	}
	choices_free(&loading->choices);
}

static void draw_footer(struct picker *picker, struct rect *inside)
{
	struct document footer = { 0 };
	const struct picker_options *options = &picker->options;

	if (picker->err.text[0])
		document_printf(&footer, STYLE_ERROR, "%s", picker->err.text);
	else if (options->describe && !picker->job)
		options->describe(options->context, line_edit_text(&picker->edit),
				  &picker->chooser.choices, document_add(&footer));
	document_wrap(&footer, inside->width);
	document_draw(&footer, rect_take_bottom(inside, (int)footer.count));
	document_free(&footer);
}

static void draw(struct dialog *dialog, struct rect area)
{
	struct picker *picker = picker_of(dialog);
	struct rect inside = canvas_box(rect_centre(area, WIDEST, 30), picker->options.title);
	struct rect row = rect_take_top(&inside, 1);
	struct text mark = { 0 }, count = { 0 }, none = { 0 };

	text_add(&mark, STYLE_TITLE, "> ");
	if (picker->job)
		text_add(&count, STYLE_DIM, "loading");
	else
		text_printf(&count, STYLE_DIM, "%zu of %zu", picker->chooser.matches.count,
			    picker->chooser.choices.count);

	struct rect input = { row.x + mark.width, row.y, row.width - mark.width - count.width - 1,
			      row.height };

	canvas_put_ends(row, 0, &mark, &count, STYLE_PLAIN);
	line_edit_draw(&picker->edit, input, true);
	canvas_rule(rect_take_top(&inside, 1), 0, &none);
	draw_footer(picker, &inside);
	chooser_draw(&picker->chooser, inside);
}

static bool handle_key(struct dialog *dialog, int key)
{
	struct picker *picker = picker_of(dialog);
	const struct choice *choice = chooser_selected(&picker->chooser);

	if (picker->chooser.choices.count)
		picker->err.text[0] = '\0';
	picker->enter_waits = key == PRESS_ENTER && picker->job;
	if (key == PRESS_ENTER && !picker->job)
		choose(picker);
	else if (key == PRESS_TAB && choice)
		line_edit_set(&picker->edit, choice->name);
	else if (!picker->enter_waits && !chooser_key(&picker->chooser, key) &&
		 !line_edit_key(&picker->edit, key))
		return false;
	chooser_narrow(&picker->chooser, line_edit_text(&picker->edit));
	return true;
}

static void add_hints(struct dialog *dialog, struct hints *hints)
{
	hints_add(hints, ACTION_OPEN, "Choose");
	hints_add_key(hints, "Up/Down", "Move");
	hints_add_key(hints, "Tab", "Complete");
	hints_add(hints, ACTION_BACK, "Cancel");
}

static void free_picker(struct dialog *dialog)
{
	struct picker *picker = picker_of(dialog);

	if (!picker->job)
		free_context(&picker->options);
	job_disown(picker->job);
	line_edit_free(&picker->edit);
	chooser_free(&picker->chooser);
	free(picker);
}

void picker_open(struct screen *screen, const struct picker_options *options)
{
	static const struct dialog_class class = { draw, handle_key, add_hints, free_picker, true };
	static const struct job_class jobs[] = { { JOB_OWN_THREAD, load, take_list, free },
						 { JOB_MAY_HANG, load, take_list, free } };
	struct picker *picker = xnew(struct picker);

	picker->options = *options;
	picker->chooser.matches_details = options->matches_details;
	line_edit_set(&picker->edit, options->initial ? options->initial : "");
	chooser_narrow(&picker->chooser, line_edit_text(&picker->edit));
	dialog_open(screen, &picker->dialog, &class);
	if (!options->load) {
		chooser_set(&picker->chooser, &picker->options.ready);
		return;
	}

	struct loading *loading = xnew(struct loading);

	loading->options = *options;
	picker->job = job_start(screen, &jobs[options->load_may_hang], picker, loading);
}
