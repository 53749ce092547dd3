/* Prepares the reading of a probe's events, once they are in tracefs. */
#pragma once

#include "probe.h"

/* Gives each reader its layout and its filter, and the probe its event type. */
int probe_load_readers(struct probe *probe, struct error *err);
