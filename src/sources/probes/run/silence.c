#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>

#include "silence.h"

/* The kernel adds " (deleted)" to the name of a mapped file that has been replaced. */
static bool has_same_name(const char *mapped, const char *path)
{
	const char *name = path_basename(path), *other = path_basename(mapped);

	return starts_with(other, name) && strchr(" ", other[strlen(name)]);
}

void probe_check_mapped(struct probe *probe)
{
	const struct probed_programs *programs = &probe->owner->resolver.programs;
	struct probe_plan *plan = probe->plan;
	struct probe_choices mapped = { 0 };
	const char *namesake = NULL;
	bool found = false;

	if (!plan->binary || programs->any)
		return;
	for (size_t i = 0, seen = 0; i < programs->pids.count && !found; i++) {
		binaries_mapped(programs->pids.items[i], &mapped);
		for (; seen < mapped.count; seen++) {
			found |= is_same_file(mapped.items[seen].text, plan->binary);
			if (has_same_name(mapped.items[seen].detail, plan->binary))
				namesake = mapped.items[seen].text;
		}
	}
	if (!found && namesake)
		vector_push(&plan->notes,
			    xasprintf("the target runs another file than %s: an older one, or its "
				      "container's. To probe that, give -x %s",
				      plan->binary, namesake));
	else if (!found && mapped.count && !programs->command)
		vector_push(&plan->notes,
			    xasprintf("the target has not mapped %s, so there are no hits until it "
				      "loads or starts that file",
				      plan->binary));
	probe_choices_free(&mapped);
}

static bool is_probed_inode(const struct probe_plan *plan, const struct stat *now)
{
	return now->st_dev == plan->binary_status.st_dev &&
	       now->st_ino == plan->binary_status.st_ino;
}

int probe_check_unchanged(const struct probe *probe, struct error *err)
{
	const struct probe_plan *plan = probe->plan;
	const struct stat *then = &plan->binary_status;
	struct stat now;

	if (!plan->binary || stat(plan->binary, &now) || !is_probed_inode(plan, &now) ||
	    (now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
	     now.st_mtim.tv_nsec == then->st_mtim.tv_nsec))
		return 0;
	return error_set(err,
			 "%s is off: %s has been written to, and the old offsets could corrupt "
			 "the new code. Add the probe again.",
			 probe->label, plan->binary);
}

void probe_report_replacement(struct probe *probe)
{
	const struct probe_plan *plan = probe->plan;
	struct stat now;

	if (probe->told_replaced || !plan->binary || stat(plan->binary, &now) ||
	    is_probed_inode(plan, &now))
		return;
	probe->told_replaced = true;
	engine_notice(probe->owner->source.engine,
		      "%s has been replaced, and %s sees only the old file. Add the probe again.",
		      plan->binary, probe->label);
}

void probes_report_unfired(struct probe_source *probes)
{
	struct map settled = { 0 };

	vector_for_each(probe, &probes->probes)
		if ((*probe)->firings || (*probe)->told_replaced || (*probe)->state != PROBE_ON)
			map_put(&settled, hash_text((*probe)->plan->binary), *probe);
	vector_for_each(probe, &probes->probes) {
		const char *binary = (*probe)->plan->binary;

		if (binary && !map_put(&settled, hash_text(binary), *probe))
			engine_notice(probes->source.engine,
				      "no probe in %s fired: the target did not run that code, or "
				      "ran another copy of the file, such as a container's",
				      binary);
	}
	map_free(&settled, NULL);
}
