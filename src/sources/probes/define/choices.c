#include <ttop/sources/probe_choices.h>

struct probe_choice *probe_choices_add(struct probe_choices *choices, const char *text,
				       const char *detail)
{
	vector_push(choices,
		    (struct probe_choice){ xstrdup(text), detail ? xstrdup(detail) : NULL });
	return &choices->items[choices->count - 1];
}

void probe_choices_free(struct probe_choices *choices)
{
	vector_for_each(choice, choices) {
		free(choice->text);
		free(choice->detail);
		free(choice->fields);
	}
	vector_free(choices);
}
