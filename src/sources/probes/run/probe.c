#include "probe.h"

void probe_free(struct probe *probe)
{
	for (size_t i = 0; i < probe->plan->events.count; i++) {
		layout_free(&probe->readers[i].layout);
		free(probe->readers[i].filter);
	}
	vector_free(&probe->installed);
	vector_free(&probe->enabled);
	plan_free(probe->plan);
	plan_free(probe->kept);
	free(probe->readers);
	free(probe->key);
	free(probe->label);
	free(probe);
}

bool probe_is_built_on(const struct probe *probe, const struct probe *base)
{
	const struct planned_event *event = &base->plan->events.items[0];
	size_t length = strlen(event->group);

	vector_for_each(name, &probe->plan->bases)
		if (!strncmp(*name, event->group, length) && (*name)[length] == '/' &&
		    !strcmp(*name + length + 1, event->name))
			return true;
	return false;
}
