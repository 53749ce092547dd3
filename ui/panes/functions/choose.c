/* Adding and removing patterns. */
#include <ttop/base/text.h>

#include "functions.h"
#include "ui/dialogs/common.h"

struct adder {
	struct pane *pane;
	enum function_role role;
	struct function_catalog *catalog;
	char *counted; /* the glob that @count is for */
	size_t count;
};

struct pending_choice {
	struct pane *pane;
	struct function_choice choice;
};

const char *function_role_verb(enum function_role role)
{
	static const char *const verbs[] = { [FUNCTIONS_TRACED] = "tracing",
					     [FUNCTIONS_GRAPHED] = "graphing",
					     [FUNCTIONS_SKIPPED] = "without" };

	return verbs[role];
}

static int load_functions(void *context, struct choices *choices, struct error *err)
{
	struct adder *adder = context;

	adder->catalog = function_catalog_load(err);
	if (!adder->catalog)
		return -1;
	vector_for_each(function, adder->catalog)
		choices_add(choices, function->name, function->module, 0);
	return 0;
}

static void describe_matches(void *context, const char *typed, const struct choices *all,
			     struct text *line)
{
	struct adder *adder = context;

	if (!adder->catalog)
		return;
	if (!strpbrk(typed, "*?[")) {
		text_add(line, STYLE_DIM, "Choose one, or type a glob such as tcp_* or *:mod:ext4");
		return;
	}
	if (!adder->counted || strcmp(adder->counted, typed)) {
		free(adder->counted);
		adder->counted = xstrdup(typed);
		adder->count = function_catalog_count(adder->catalog, typed);
	}
	text_printf(line,
		    adder->count && adder->count <= FUNCTIONS_MANY ? STYLE_GOOD : STYLE_WARNING,
		    "This glob matches %zu function%s", adder->count, plural(adder->count));
}

static void accept_many(void *context)
{
	struct pending_choice *pending_choice = context;

	pending_choice->choice.allow_many = true;
	functions_choose(pending_choice->pane->source, &pending_choice->choice);
}

static void free_pending_choice(void *context)
{
	struct pending_choice *pending_choice = context;

	function_choice_free(&pending_choice->choice);
	free(pending_choice);
}

static void ask_about_many(struct pane *pane, const struct function_choice *choice, size_t count)
{
	struct pending_choice *pending_choice = xnew(struct pending_choice);
	char *question =
		xasprintf("That makes %zu functions. Each call of one costs a kernel stack, "
			  "in every process, so more than %d can slow the whole machine "
			  "badly.\nTrace them all?",
			  count, FUNCTIONS_MANY);

	*pending_choice = (struct pending_choice){ pane, function_choice_copy(choice) };
	confirm_open(pane->screen,
		     &(struct confirm_options){ "Many functions", question, pending_choice,
						accept_many, free_pending_choice });
	free(question);
}

static void remove_pattern(struct name_list *patterns, const char *pattern)
{
	for (size_t i = patterns->count; i-- > 0;) {
		if (!strcmp(patterns->items[i], pattern)) {
			free(patterns->items[i]);
			vector_remove(patterns, i, 1);
		}
	}
}

/* A mistake on the command line would otherwise make every later start fail. */
static void drop_unmatched(const struct function_catalog *catalog, struct function_choice *choice)
{
	for (int role = 0; role < FUNCTION_ROLE_COUNT; role++) {
		struct name_list *patterns = &choice->patterns[role];

		for (size_t i = patterns->count; i-- > 0;) {
			if (!function_catalog_count(catalog, patterns->items[i])) {
				free(patterns->items[i]);
				vector_remove(patterns, i, 1);
			}
		}
	}
}

static int add_pattern(void *context, const struct choice *picked, const char *typed,
		       struct error *err)
{
	struct adder *adder = context;
	struct pane *pane = adder->pane;
	const char *pattern = picked ? picked->name : typed;

	if (!adder->catalog || function_catalog_check(adder->catalog, pattern, err))
		return -1;

	struct function_choice choice = functions_copy_choice(pane->source);

	drop_unmatched(adder->catalog, &choice);
	remove_pattern(&choice.patterns[FUNCTIONS_SKIPPED], pattern);
	remove_pattern(&choice.patterns[adder->role], pattern);
	name_list_add(&choice.patterns[adder->role], pattern);

	/* Callees have a place in the tree and the flame graph only by their time. */
	if (adder->role == FUNCTIONS_GRAPHED && !choice.patterns[FUNCTIONS_TRACED].count &&
	    !pane->sum)
		pane_set_sum(pane, "duration_ns");

	size_t count = function_catalog_count_chosen(adder->catalog, &choice, adder->role);

	if (count > FUNCTIONS_MANY &&
	    !(engine_options(pane->engine)->allowed & ALLOW_MANY_FUNCTIONS))
		ask_about_many(pane, &choice, count);
	else
		functions_choose(pane->source, &choice);
	function_choice_free(&choice);
	return 0;
}

static void free_adder(void *context)
{
	struct adder *adder = context;

	function_catalog_free(adder->catalog);
	free(adder->counted);
	free(adder);
}

void functions_open_adder(struct pane *pane, enum function_role role)
{
	struct adder *adder = xnew(struct adder);

	*adder = (struct adder){ pane, role };
	picker_open(pane->screen, &(struct picker_options){
					  .title = role == FUNCTIONS_GRAPHED ?
							   "Graph what a kernel function calls" :
							   "Trace a kernel function",
					  .accepts_typed = true,
					  .load = load_functions,
					  .context = adder,
					  .describe = describe_matches,
					  .choose = add_pattern,
					  .free_context = free_adder,
				  });
}

static int load_patterns(void *context, struct choices *choices, struct error *err)
{
	const struct pending_choice *pending_choice = context;

	for (enum function_role role = 0; role < FUNCTION_ROLE_COUNT; role++)
		vector_for_each(pattern, &pending_choice->choice.patterns[role])
			choices_add(choices, *pattern, function_role_verb(role), role);
	return 0;
}

static int delete_pattern(void *context, const struct choice *picked, const char *typed,
			  struct error *err)
{
	struct pending_choice *pending_choice = context;

	remove_pattern(&pending_choice->choice.patterns[picked->id], picked->name);
	functions_choose(pending_choice->pane->source, &pending_choice->choice);
	return 0;
}

void functions_open_remover(struct pane *pane)
{
	struct pending_choice *pending_choice = xnew(struct pending_choice);

	*pending_choice = (struct pending_choice){ pane, functions_copy_choice(pane->source) };
	picker_open(pane->screen, &(struct picker_options){ .title = "Delete a function or glob",
							    .load = load_patterns,
							    .context = pending_choice,
							    .choose = delete_pattern,
							    .free_context = free_pending_choice });
}
