/* USDT markers as sites. */
#pragma once

#include "site.h"

int sites_of_marker(const char *marker, struct sites *out, struct error *err);
void markers_list(const struct probed_file *image, struct probe_choices *out);
