#include "python_frames.h"

#ifdef HAVE_BPF

#include <ttop/base/units.h>
#include <ttop/bpf/loader.h>
#include <ttop/callchain/python_copy.h>
#include <ttop/engine/notices.h>

#include "python_record.h"
#include "src/sources/probes/run/python_frames.skel.h"

/* Frames are left over when a filter refuses their hit. */
#define WAITING_MAX 1024
#define EARLY_ATTACHMENTS 8
/* A hit may have been under way while the program was attached. */
#define HIT_NS (10 * NS_PER_MS)

struct sent_frames {
	uint64_t time_ns;
	struct python_record record;
	char bytes[];
};

struct python_program {
	struct python_frames_bpf *skeleton;
	struct perf_channel *channel; /* NULL if the program could not be loaded */
	size_t attachments;
	bool has_warned;
	/* In capture. */
	struct map waiting; /* for their samples, by thread */
	struct sent_frames *taken;
};

static void on_frames(void *context, void *tag, const struct perf_sample *sample)
{
	struct python_program *program = context;
	struct python_record record;

	if (sample->raw_size < sizeof(record))
		return;
	memcpy(&record, sample->raw, sizeof(record));
	if (record.size < sizeof(struct python_copy) ||
	    record.size > sample->raw_size - sizeof(record))
		return;

	struct sent_frames *frames = xmalloc(sizeof(*frames) + record.size);

	*frames = (struct sent_frames){ sample->time_ns, record };
	memcpy(frames->bytes, (const char *)sample->raw + sizeof(record), record.size);
	if (program->waiting.count == WAITING_MAX)
		map_free(&program->waiting, free);
	free(map_put(&program->waiting, (uint64_t)sample->tid, frames));
}

static bool traces_every_task(struct probe_source *probes)
{
	return target_is_system(engine_target(probes->source.engine));
}

static struct python_program *load(struct probe_source *probes)
{
	struct python_program *program = xnew(struct python_program);
	struct perf_channel_options options = { perf_channel_ring_bytes(probes->perf) / 2, program,
						on_frames };
	struct bpf_loader loader;
	struct error ignored;

	program->skeleton = python_frames_bpf__open_opts(bpf_loader_begin(&loader));
	if (program->skeleton)
		program->skeleton->rodata->every_task = traces_every_task(probes);
	if (bpf_loader_finish(&loader, program->skeleton ? program->skeleton->skeleton : NULL,
			      &ignored))
		return program;
	program->channel = perf_channel_open(probes->source.engine, &options, &ignored);
	if (program->channel &&
	    !bpf_rings_open(program->channel, program->skeleton->maps.rings,
			    (struct perf_watch_options){ .what = "Python frames" }, &ignored)) {
		perf_channel_close(program->channel);
		program->channel = NULL;
	}
	return program;
}

/* The kernel drops a hit that interrupts a probe's program, and counts it nowhere. */
static bool may_fire_in_interrupt(const struct planned_event *event)
{
	return !probe_kind_is_user(event->kind) && strcmp(event->group, "syscalls") &&
	       strcmp(event->group, "raw_syscalls");
}

/*
 * An event with a program takes longer to close. So many events, and those that could lose hits,
 * get theirs only once Python has been met.
 */
static bool is_due(const struct event_reader *reader)
{
	struct probe_source *probes = reader->probe->owner;

	if (!reader->watch || reader->python_since_ns || reader->event->part == PART_RETURN ||
	    !engine_options(probes->source.engine)->max_stack)
		return false;
	return probes->has_met_python ||
	       ((!probes->python || probes->python->attachments < EARLY_ATTACHMENTS) &&
		!may_fire_in_interrupt(reader->event));
}

void python_frames_attach(struct event_reader *reader)
{
	struct probe_source *probes = reader->probe->owner;
	struct python_program *program = probes->python;

	if (!is_due(reader))
		return;
	if (!program) {
		program = load(probes);
		capture_set(probes->source.engine, probes->python, program);
	}
	if (!program->channel)
		return;
	program->attachments++;
	if (may_fire_in_interrupt(reader->event) && !program->has_warned) {
		program->has_warned = true;
		engine_notice(
			probes->source.engine,
			"kernel probes have Python frames from here on. A hit in an interrupt "
			"that comes while they are copied is lost uncounted; --no-stack "
			"avoids that.");
	}
	/* The kernel refuses the type that does not suit the event, also one that another tool
	 * made. */
	if (perf_watch_run_program(reader->watch,
				   bpf_program__fd(program->skeleton->progs.before_probe)) ||
	    perf_watch_run_program(reader->watch,
				   bpf_program__fd(program->skeleton->progs.before_tracepoint)))
		reader->python_since_ns = monotonic_ns();
}

void python_frames_attach_waiting(struct probe_source *probes)
{
	if (!probes->has_met_python)
		return;
	vector_for_each(probe, &probes->probes)
		for (size_t i = 0; i < (*probe)->plan->events.count; i++)
			python_frames_attach(&(*probe)->readers[i]);
}

void python_frames_take(struct event_reader *reader, const struct perf_sample *sample,
			struct user_stack *user)
{
	struct python_program *program = reader->probe->owner->python;

	if (!program || !program->channel)
		return;

	uint64_t failed_ns = program->skeleton->bss->failed_ns, since_ns = reader->python_since_ns;
	struct sent_frames *frames = map_remove(&program->waiting, (uint64_t)sample->tid);

	free(program->taken);
	program->taken = frames;
	if (!since_ns)
		return;
	/* If frames were left out since these came, these may be of an earlier hit. */
	if (frames && frames->time_ns > failed_ns &&
	    frames->record.stack_pointer == registers_sp(&user->registers))
		user->python = (struct python_stack){ frames->bytes, frames->record.size, true };
	else
		user->python.was_sought =
			!frames && !failed_ns && sample->time_ns > since_ns + HIT_NS;
}

void python_frames_note(struct probe_source *probes, const struct stack *stack)
{
	for (size_t i = 0; stack && i < stack->depth && !probes->has_met_python; i++)
		if (stack->frames[i].location->runs_python)
			probes->has_met_python = true;
}

void python_frames_close(struct probe_source *probes)
{
	struct python_program *program = probes->python;

	if (!program)
		return;
	capture_set(probes->source.engine, probes->python, NULL);
	perf_channel_close(program->channel);
	python_frames_bpf__destroy(program->skeleton);
	map_free(&program->waiting, free);
	free(program->taken);
	free(program);
}

#else

void python_frames_attach(struct event_reader *reader)
{
}

void python_frames_attach_waiting(struct probe_source *probes)
{
}

void python_frames_take(struct event_reader *reader, const struct perf_sample *sample,
			struct user_stack *user)
{
}

void python_frames_note(struct probe_source *probes, const struct stack *stack)
{
}

void python_frames_close(struct probe_source *probes)
{
}

#endif
