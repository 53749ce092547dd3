#include "incident.h"

#include <ttop/base/hash.h>
#include <ttop/process/task.h>

#include "mentions.h"

const char *incident_signal(const struct incident *incident)
{
	return incident->exit_count ? event_text(incident->exits[0], "signal") : NULL;
}

static bool is_one_of(const char *signal, const char *names)
{
	return signal && line_has_word(names, signal, strlen(signal));
}

/* How many generations the sender is above its victim; -1 for a stranger or the kernel. */
static int kinship_of_sender(const struct event *exit)
{
	struct value sender = event_field(exit, "sender.pid");
	struct lineage lineage = lineage_of(exit->task);

	return sender.kind == VALUE_SIGNED ? lineage_find(&lineage, (pid_t)sender.as.number) : -1;
}

bool incident_is_dismissal(const struct incident *incident)
{
	const char *signal = incident_signal(incident);

	if (is_one_of(signal, "SIGKILL"))
		return kinship_of_sender(incident->exits[0]) > 0;
	return is_one_of(signal, "SIGPIPE SIGINT SIGTERM SIGHUP");
}

bool incident_is_giving_up(const struct incident *incident)
{
	const char *signal = incident_signal(incident);

	if (signal && event_field(incident->exits[0], "cause").kind == VALUE_NONE)
		return is_one_of(signal, "SIGABRT");
	return signal && !kinship_of_sender(incident->exits[0]);
}

uint64_t trouble_key(const struct suspect *suspect)
{
	const char *cause = event_text(suspect->event, "cause");

	/* All files on the same mount, or that lack the same directory, have one trouble. */
	if (cause && strstr(cause, " is on a "))
		return hash_add(hash_text(strstr(cause, " is on a ")), suspect->error);
	if (suspect->has_telling_cause || (cause && suspect->places == 1))
		return hash_add(hash_text(cause), suspect->error);
	return suspect->name_key ? hash_add(suspect->name_key, suspect->error) : suspect->key;
}

void incident_free(struct incident *incident)
{
	suspect_free(&incident->suspect);
	event_free(incident->fatal_signal);
	free(incident->last_words);
	free(incident->final_words);
	event_free(incident->final_writer);
	for (size_t i = 0; i < KEPT_EXITS; i++)
		event_free(incident->exits[i]);
}
