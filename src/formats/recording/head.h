/* A recording's first block: properties that describe the run. */
#pragma once

#include <ttop/event/trace_info.h>

#include "format.h"

struct engine;

struct recording_head {
	struct trace_info info;
	unsigned int sources;	   /* the bit set of those that ran */
	struct buffer description; /* every property, escaped */
};

/* @engine may be NULL. @part counts rotated files from 1, and is 0 without rotation. */
void recording_head_encode(struct buffer *out, const struct trace_info *info, struct engine *engine,
			   uint64_t part);
/* Fills a zeroed @head. False if @payload is malformed. */
bool recording_head_decode(struct recording_head *head, struct span payload);
