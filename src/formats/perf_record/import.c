#include <inttypes.h>
#include <time.h>
#include <ttop/base/escape.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>
#include <ttop/engine/notices.h>
#include <ttop/engine/source.h>
#include <ttop/formats/perf_import.h>

#include "events.h"
#include "reader.h"

#define NAMED_MISSING_FILES 3
#define LOST_REMEDY "perf lost them: raise its -m, or lower its -F"
/* Of a record of lost samples: a BPF filter dropped them on purpose. */
#define MISC_FILTERED (1 << 15)

struct perf_import {
	struct perf_reader reader;
	struct perf_outline outline;
	struct recorded_machine *machine; /* from the first record on */
	struct map converters;		  /* by the event's index */
	struct map counts;		  /* by id: the latest of a group's member */
	uint64_t lost_records, lost_samples, last_ns;
	bool has_branch_stacks;
};

bool perf_import_recognises(const struct buffer *start)
{
	static const char magics[][sizeof(PERF_MAGIC)] = { PERF_MAGIC, "2ELIFREP", "PERFFILE" };

	for (size_t i = 0; start->length >= strlen(PERF_MAGIC) && i < ARRAY_SIZE(magics); i++)
		if (!memcmp(start->data, magics[i], strlen(PERF_MAGIC)))
			return true;
	return false;
}

/* Only perf record -k notes the time of day. */
static void outline_times(struct trace_info *info, const struct perf_reader *reader)
{
	const struct perf_header *header = &reader->header;
	struct tm local = { 0 };

	info->start_ns = reader->first_sample_ns;
	if (!header->clock_wall_ns) {
		info->clock = CLOCK_STYLE_MONO;
		return;
	}
	info->start_wall_ns = header->clock_wall_ns + (info->start_ns - header->clock_ns);
	localtime_r(&(time_t){ (time_t)(info->start_wall_ns / NS_PER_S) }, &local);
	info->utc_offset_s = (int32_t)local.tm_gmtoff;
}

static void make_outline(struct perf_import *import)
{
	struct perf_outline *outline = &import->outline;
	struct trace_info *info = &outline->info;
	bool has_durations = false;

	*info = import->reader.header.info;
	strcpy(info->version, PACKAGE_VERSION);
	info->callchains = true;
	outline_times(info, &import->reader);
	buffer_printf(&outline->description,
		      "format: perf.data\nhost: %s\nkernel: %s\nmachine: %s\ncommand_line: %s\n",
		      info->host, info->kernel, info->machine, info->command_line);
	vector_for_each(event, &import->reader.header.events) {
		enum source_id source = recorded_attr_source(*event);

		recorded_attr_complete(*event);
		if (source == SOURCE_COUNT)
			continue;
		outline->sources |= 1u << source;
		has_durations |= recorded_attr_has_durations(*event);
		import->has_branch_stacks |=
			(*event)->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
		buffer_printf(&outline->description, "event: %s\n", (*event)->name);
	}
	if (outline->sources == 1u << SOURCE_TIME && !has_durations)
		outline->weight = "period";
}

struct perf_import *perf_import_open(int fd, int stop_fd, const struct buffer *start,
				     struct error *err)
{
	struct perf_import *import = xnew(struct perf_import);

	if (perf_reader_start(&import->reader, fd, stop_fd, start, err)) {
		perf_import_free(import);
		return NULL;
	}
	make_outline(import);
	return import;
}

const struct perf_outline *perf_import_outline(const struct perf_import *import)
{
	return &import->outline;
}

bool perf_import_load(struct perf_import *import, struct replay_status *progress)
{
	bool has_more = perf_reader_load(&import->reader);

	progress->read_bytes = import->reader.input.offset;
	return has_more;
}

static void add_event(struct perf_import *import, const struct recorded_sample *sample,
		      const struct stack *stack, struct replay_status *progress)
{
	size_t index = sample->event->index;

	if (recorded_attr_source(sample->event) == SOURCE_COUNT)
		return;
	if (!map_get(&import->converters, index)) {
		recorded_attr_complete(import->reader.header.events.items[index]);
		map_put(&import->converters, index,
			sample_converter_alloc(import->machine, sample->event));
	}
	sample_convert(map_get(&import->converters, index), sample,
		       recorded_machine_task(import->machine, sample), stack);
	progress->events++;
	progress->totals.delivered++;
}

/* As in perf, the sample of a group stands for each member that has counted since the last one. */
static void add_sample(struct perf_import *import, struct recorded_sample *sample,
		       struct replay_status *progress)
{
	const struct stack *stack = recorded_machine_stack(import->machine, sample);
	struct recorded_sample member = *sample;

	if (!sample->counts.left)
		add_event(import, sample, stack, progress);
	for (uint64_t id, count; sample_next_count(sample, &id, &count);) {
		member.event = map_get(&import->reader.header.events_by_id, id);
		if (!member.event)
			continue;
		if (!map_get(&import->counts, id))
			map_put(&import->counts, id, xnew(uint64_t));

		uint64_t *last = map_get(&import->counts, id);

		member.period = count - *last;
		*last = count;
		if (member.period)
			add_event(import, &member, stack, progress);
	}
}

/* A ring is shared by all events, so its losses go to the first source. */
static void add_gap(struct perf_import *import, int cpu, uint64_t count,
		    struct replay_status *progress)
{
	unsigned int sources = import->outline.sources ?: 1u << SOURCE_TIME;

	source_emit_lost(engine_source(import->machine->engine, __builtin_ctz(sources)),
			 import->last_ns, cpu, count, LOST_REMEDY);
	progress->events += count > 0;
	progress->totals.lost += count;
}

bool perf_import_append(struct perf_import *import, struct engine *engine,
			struct replay_status *progress)
{
	const struct raw_record *record = perf_reader_next(&import->reader);
	struct recorded_sample sample;

	if (!record)
		return false;
	if (!import->machine)
		import->machine = recorded_machine_alloc(engine, &import->reader.header);
	/* In a pipe, the events may have been changed since the record was read. */
	if (sample_parse(&sample, &import->reader.header, record))
		return true;

	struct extent body = record->body;
	uint64_t first = extent_number(&body, sizeof(uint64_t));
	uint64_t second = extent_number(&body, sizeof(uint64_t));

	import->last_ns = MAX(import->last_ns, sample.time_ns);
	if (record->type == PERF_RECORD_SAMPLE) {
		add_sample(import, &sample, progress);
	} else if (record->type == PERF_RECORD_LOST) {
		import->lost_records += second;
		add_gap(import, sample.cpu, second, progress);
	} else if (record->type == PERF_RECORD_LOST_SAMPLES) {
		import->lost_samples += record->misc & MISC_FILTERED ? 0 : first;
	} else {
		recorded_machine_apply(import->machine, record);
	}
	return true;
}

struct last_gap {
	struct perf_import *import;
	struct replay_status *progress;
};

/* perf ends with each event's total, which also has the losses that no record came after. */
static void add_last_gap(void *context)
{
	struct last_gap *gap = context;

	add_gap(gap->import, -1, gap->import->lost_samples - gap->import->lost_records,
		gap->progress);
}

static const char *why_kernel_is_unnamed(const struct recorded_kernel *kernel)
{
	if (recorded_kernel_runs(kernel))
		return "its addresses are hidden. Run perf and ttop as root";
	if (!kernel->build_id.length && !*kernel->header->info.kernel)
		return "the file lacks the part that names its kernel";
	return "the file is of another kernel. perf archive carries its symbols to ~/.debug";
}

static void tell_missing_names(const struct recorded_machine *machine)
{
	const struct name_list *missing = &machine->missing;
	struct buffer paths = { 0 };

	for (size_t i = 0; i < MIN(missing->count, NAMED_MISSING_FILES); i++) {
		buffer_add_text(&paths, i ? ", " : "");
		escape_c_string(&paths, missing->items[i]);
	}
	if (missing->count > NAMED_MISSING_FILES)
		buffer_printf(&paths, " and %zu more", missing->count - NAMED_MISSING_FILES);
	if (missing->count)
		engine_notice(machine->engine,
			      "frames in %s have no names: the build that was recorded is neither "
			      "at that path nor in ~/.debug. perf archive carries it there.",
			      buffer_text(&paths));
	if (machine->kernel.has_sought_table && !machine->kernel.table)
		engine_notice(machine->engine, "kernel frames have no names: %s.",
			      why_kernel_is_unnamed(&machine->kernel));
	buffer_free(&paths);
}

static void tell_omissions(const struct perf_import *import, struct engine *engine,
			   const char *name)
{
	const struct perf_header *header = &import->reader.header;
	bool has_copies = false;

	vector_for_each(event, &header->events)
		has_copies |= (*event)->attr.sample_stack_user;
	if (import->machine)
		tell_missing_names(import->machine);
	if (import->machine && !import->machine->is_native && has_copies)
		engine_notice(engine,
			      "%s is from %s, whose user stacks only a ttop there can unwind.",
			      name, header->info.machine);
	if (import->has_branch_stacks)
		engine_notice(engine,
			      "the LBR callchains of %s are not read. Record with -g or "
			      "--call-graph dwarf.",
			      name);
	if (import->reader.has_hardware_trace)
		engine_notice(engine,
			      "the hardware trace in %s is not read. perf inject --itrace "
			      "turns it into samples.",
			      name);
	if (!import->reader.has_sample)
		engine_notice(engine, "%s has no samples.", name);
}

void perf_import_finish(struct perf_import *import, struct engine *engine, const char *name,
			struct replay_status *progress)
{
	const struct record_input *input = &import->reader.input;
	const char *damage = input->damage ?: import->reader.header.damage;

	if (import->lost_samples > import->lost_records)
		capture_call(engine, add_last_gap, &(struct last_gap){ import, progress });
	tell_omissions(import, engine, name);
	if (damage)
		engine_notice(engine,
			      "%s is damaged after byte %" PRIu64 ": %s. It opens up to there, "
			      "with %" PRIu64 " event%s.",
			      name, input->record_offset, damage, progress->events,
			      plural(progress->events));
	progress->state = damage ? REPLAY_DAMAGED : REPLAY_WHOLE;
}

static void free_converter(void *converter)
{
	sample_converter_free(converter);
}

static void free_machine(void *machine)
{
	recorded_machine_free(machine);
}

void perf_import_free(struct perf_import *import)
{
	if (!import)
		return;
	map_free(&import->converters, free_converter);
	if (import->machine)
		capture_call(import->machine->engine, free_machine, import->machine);
	map_free(&import->counts, free);
	perf_reader_free(&import->reader);
	buffer_free(&import->outline.description);
	free(import);
}
