/* The incidents of all ended processes, in bounded memory. */
#pragma once

#include "incident.h"

struct incidents {
	VECTOR_FIELDS(struct incident);
};

void incidents_note_exit(struct incidents *incidents, struct watched_process *process,
			 const struct event *exit);
/* For a failure that was noticed only after the exit of its process. */
void incidents_note_late(struct incidents *incidents, struct watched_process *process,
			 const struct suspect *suspect);
void incidents_free(struct incidents *incidents);
