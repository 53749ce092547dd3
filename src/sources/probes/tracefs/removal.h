/* Deleting an event that ttop may not have made, and finding who keeps it busy. */
#pragma once

#include "src/sources/probes/define/listing.h"

/* Anyone's event. With @force it is disabled first. Returns 1, naming its users, if it is busy. */
int event_delete(struct tracing *tracing, const struct listed_event *event, bool force,
		 struct error *err);
