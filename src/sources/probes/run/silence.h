/* How a uprobe gives no hits, or becomes dangerous, without any sign from the kernel. */
#pragma once

#include "probe.h"

/* Adds a note to a new probe if the target runs another file than the probed one. */
void probe_check_mapped(struct probe *probe);
/* Fails if the file has been written to, so that the probe's offsets mean nothing. */
int probe_check_unchanged(const struct probe *probe, struct error *err);
/* Says once that the path has come to name another file. */
void probe_report_replacement(struct probe *probe);
/* At the end of a run: names the files in which no probe has fired. */
void probes_report_unfired(struct probe_source *probes);
