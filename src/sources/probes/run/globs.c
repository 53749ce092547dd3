#include "globs.h"
#include "arming.h"
#include "collection.h"
#include "src/sources/probes/plan/expansion.h"

/* A glob's matches have much the same notes. */
#define NOTES_OF_A_GLOB 3

static int expand_item(struct probe_source *probes, const char *text, struct expansion *out,
		       struct error *err)
{
	*out = (struct expansion){ 0 };
	if (probes_prepare(probes, err))
		return -1;
	return expansion_make(out, &(struct planner){ &probes->resolver, probes->tracing }, text,
			      err);
}

int probes_expand(struct probe_source *probes, const char *text, struct name_list *out,
		  struct error *err)
{
	struct name_list items = { 0 };
	int result = probe_list_split(text, &items, err);

	for (size_t i = 0; i < items.count && !result; i++) {
		struct expansion expansion;

		result = expand_item(probes, items.items[i], &expansion, err);
		vector_for_each(one, &expansion.texts)
			name_list_add(out, *one);
		expansion_free(&expansion);
	}
	name_list_free(&items);
	return result;
}

/* Overlapping globs may name an event twice. */
static bool is_watched_already(const struct probe_source *probes, const char *text)
{
	vector_for_each(probe, &probes->probes)
		if (!strcmp((*probe)->plan->text, text))
			return true;
	return false;
}

static int add_expansion(struct probe_source *probes, struct expansion *expansion,
			 struct probe **replaced, struct name_list *labels, struct name_list *notes,
			 struct probe_failure *failure)
{
	unsigned int glob = expansion->glob ? ++probes->globs : 0;
	size_t note_count = 0;

	vector_for_each(text, &expansion->texts) {
		if (glob && !*replaced && is_watched_already(probes, *text))
			continue;

		struct probe *probe = probes_add(probes, *text, *replaced, failure);

		if (!probe && !expansion_leave_out(expansion, &failure->error))
			return -1;
		if (!probe)
			continue;
		*replaced = NULL;
		probe->glob = glob;
		if (labels)
			name_list_add(labels, probe->label);
		vector_for_each(note, &probe->plan->notes)
			if ((!notes->count || strcmp(notes->items[notes->count - 1], *note) != 0) &&
			    (++note_count <= NOTES_OF_A_GLOB || !glob))
				name_list_add(notes, *note);
	}
	if (glob && note_count > NOTES_OF_A_GLOB)
		vector_push(notes, xasprintf("%s: and %zu more such notes, which -n lists",
					     expansion->glob, note_count - NOTES_OF_A_GLOB));
	if (glob)
		failure->line[0] = '\0';
	return expansion_conclude(expansion, notes, &failure->error);
}

int probes_add_all(struct probe_source *probes, const char *text, struct probe *replaced,
		   struct name_list *labels, struct name_list *notes, struct probe_failure *failure)
{
	size_t before = probes->probes.count;
	struct name_list items = { 0 };
	int result = probe_list_split(text, &items, &failure->error);
	struct error ignored;

	for (size_t i = 0; i < items.count && !result; i++) {
		struct expansion expansion;

		result = expand_item(probes, items.items[i], &expansion, &failure->error) ?:
				 add_expansion(probes, &expansion, &replaced, labels, notes,
					       failure);
		expansion_free(&expansion);
	}
	for (size_t i = probes->probes.count; result && i-- > before;)
		probes_remove(probes, probes->probes.items[i], &ignored);
	name_list_free(&items);
	return result;
}

int probes_arm_all(struct probe_source *probes, struct probe_failure *failure)
{
	size_t armed = 0, refused = 0;
	struct error reason;

	/* Last first, since what is built on a uprobe decides whether perf or ftrace reads it. */
	for (size_t i = probes->probes.count; i-- > 0;) {
		struct probe *probe = probes->probes.items[i];

		if (probe->state != PROBE_ON)
			continue;
		if (!probe_arm(probe, failure)) {
			armed++;
			continue;
		}
		if (!probe->glob)
			return -1;
		probe->state = PROBE_OFF;
		reason = failure->error;
		refused++;
	}
	if (refused && armed)
		engine_notice(probes->source.engine, "%zu of the probes are off. The first: %s",
			      refused, reason.text);
	return refused && !armed ? -1 : 0;
}
