#include <ttop/sources/probe_recipes.h>

#include "editor.h"
#include "ui/dialogs/common.h"

static int choose(void *context, const struct choice *choice, const char *typed, struct error *err)
{
	struct editor *editor = context;

	form_free(&editor->form);
	editor->form = (struct form){ 0 };
	form_fill(&editor->form, probe_recipes[choice->id].definition);
	/* There Enter arms it, and no list covers the help. */
	editor->focus = INPUT_FILTER;
	return 0;
}

void recipes_open(struct editor *editor)
{
	struct picker_options options = { "Recipes", .matches_details = true, .context = editor,
					  .choose = choose };

	for (size_t i = 0; probe_recipes[i].name; i++)
		choices_add(&options.ready, probe_recipes[i].name, probe_recipes[i].summary, i);
	picker_open(editor->dialog.screen, &options);
}
