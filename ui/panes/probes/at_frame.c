/* Opens the editor on the function of a callchain's frame. */
#include <ttop/sources/probe_binary.h>

#include "probes.h"

struct frame_search {
	const struct location *location;
	char *function, *binary;
	pid_t pid;
};

static void open_editor(struct pane *pane, char *function, char *binary)
{
	struct buffer text = { 0 };

	probe_definition_format(
		&text, &(struct probe_definition){ .binary = binary, .function = function });
	screen_show_pane(pane->screen, SOURCE_PROBES);
	editor_open(probes_pane_of(pane), buffer_text(&text), NULL);
	buffer_free(&text);
}

static void find_binary(void *context)
{
	struct frame_search *search = context;

	search->binary =
		probe_binary_reach(search->pid, search->location->object, search->location->inode);
}

static void on_found(void *owner, void *context)
{
	struct frame_search *search = context;
	struct pane *pane = owner;

	if (!pane || probes_pane_of(pane)->editor)
		return;
	if (search->binary)
		open_editor(pane, search->function, search->binary);
	else
		screen_notice(pane->screen, "this frame's file is gone: %s is not the one that ran",
			      search->location->object);
}

static void free_search(void *context)
{
	struct frame_search *search = context;

	shared_put(search->location);
	free(search->function);
	free(search->binary);
	free(search);
}

void probe_add_at_frame(struct pane *pane, const struct event *event, const struct stack_line *line)
{
	static const struct job_class class = { JOB_MAY_HANG, find_binary, on_found, free_search };
	const struct location *location = line->frame->location;
	const char *function = line->name->symbol;

	if (pane_is_recorded(pane)) {
		screen_notice(pane->screen, "a recording cannot be probed");
	} else if (function && location->kernel) {
		open_editor(pane, (char *)function, NULL);
	} else if (location->language) {
		screen_notice(pane->screen, "only a frame of machine code can be probed");
	} else if (!function || !location->object || location->object[0] != '/') {
		screen_notice(pane->screen, "this frame is no named function of a file");
	} else {
		struct frame_search *search = xnew(struct frame_search);

		*search = (struct frame_search){ shared_get(location), xstrdup(function),
						 .pid = event->task ? event->task->pid : 0 };
		job_start(pane->screen, &class, pane, search);
	}
}
