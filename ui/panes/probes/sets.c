/* Saving and loading probe sets. */
#include <errno.h>
#include <ttop/formats/saved_file.h>

#include "probes.h"
#include "ui/dialogs/common.h"

#define DEFAULT_PATH "ttop.probes"

struct saving {
	struct screen *screen;
	char *path;
	struct name_list definitions;
	bool replace, exists, failed;
	struct error err;
};

static void start_saving(struct probes_pane *self, const char *path, bool replace);

static void write_set(void *context)
{
	struct saving *saving = context;
	struct saved_file file;

	if (saved_file_begin(&file, saving->path, saving->replace, &saving->err)) {
		saving->exists = errno == EEXIST && !saving->replace;
		saving->failed = true;
		return;
	}
	probe_set_format(&file.output.pending, &saving->definitions);
	saving->failed = saved_file_commit(&file, &saving->err);
}

static void free_saving(void *context)
{
	struct saving *saving = context;

	name_list_free(&saving->definitions);
	free(saving->path);
	free(saving);
}

static void save_over(void *context)
{
	const struct saving *saving = context;

	start_saving(probes_pane_of(screen_pane(saving->screen, SOURCE_PROBES)), saving->path,
		     true);
}

static void report(void *owner, void *context)
{
	const struct saving *saving = context;
	struct saving *again;

	if (!owner)
		return;
	if (saving->exists) {
		again = xnew(struct saving);
		*again = (struct saving){ saving->screen, xstrdup(saving->path) };
		confirm_open(saving->screen, &(struct confirm_options){
						     "Save the set", "The file exists. Replace it?",
						     again, save_over, free_saving });
	} else if (saving->failed) {
		screen_notice(saving->screen, "%s", saving->err.text);
	} else {
		screen_notice(saving->screen, "saved %zu to %s; ttop probe --file loads them",
			      saving->definitions.count, saving->path);
	}
}

static void start_saving(struct probes_pane *self, const char *path, bool replace)
{
	static const struct job_class class = { JOB_OWN_THREAD, write_set, report, free_saving };
	struct saving *saving = xnew(struct saving);

	*saving = (struct saving){ self->pane.screen, xstrdup(path), .replace = replace };
	for (size_t i = 0; i < probe_list_count(self); i++) {
		const struct probe_row *row = &self->overview->rows.items[i];

		if (row->state != PROBE_UNWATCHED)
			name_list_add(&saving->definitions,
				      row->owner == PROBE_OURS ? row->text : row->label);
	}
	job_start(self->pane.screen, &class, self, saving);
}

static int accept_save(void *context, const char *text, size_t *column, struct error *err)
{
	start_saving(context, text, false);
	return 0;
}

static int accept_load(void *context, const char *text, size_t *column, struct error *err)
{
	probes_pane_ask(context, PROBE_LOAD, NULL, text);
	return 0;
}

void probe_set_prompt_save(struct probes_pane *self)
{
	prompt_open(self->pane.screen, &(struct prompt_options){ "Save the probes to", DEFAULT_PATH,
								 self, .accept = accept_save });
}

void probe_set_prompt_load(struct probes_pane *self)
{
	prompt_open(self->pane.screen, &(struct prompt_options){ "Load probes from", DEFAULT_PATH,
								 self, .accept = accept_load });
}
