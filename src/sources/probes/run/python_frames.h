/*
 * Python frames for the hits of probes. perf cannot copy them, so a BPF program that runs before
 * each sample sends them through rings of their own. Without BPF, hits have native frames only.
 */
#pragma once

#include <ttop/callchain/unwinding.h>

#include "probe.h"

/* For a reader that has just got its watch. */
void python_frames_attach(struct event_reader *reader);
/* A few times a second: attaches to the readers that have waited for Python to appear. */
void python_frames_attach_waiting(struct probe_source *probes);
/* In capture: gives @user the frames that came for @sample. They last until the next call. */
void python_frames_take(struct event_reader *reader, const struct perf_sample *sample,
			struct user_stack *user);
/* In capture, with the callchain of a hit. */
void python_frames_note(struct probe_source *probes, const struct stack *stack);
/* Once no reader has a watch. */
void python_frames_close(struct probe_source *probes);
