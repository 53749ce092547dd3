/* Reads a recording from memory, without an engine. */
#pragma once

#include <sys/mman.h>
#include <ttop/base/file.h>
#include <ttop/sources/sources.h>
#include <unistd.h>

#include "src/formats/recording/reader.h"

struct memory_recording {
	struct recording_reader reader;
	VECTOR(struct event_type *) types;
	struct event *event;
	struct error err;
};

static inline const struct event_type *memory_resolve(void *context, uint64_t source,
						      struct event_type *model)
{
	struct memory_recording *recording = context;

	if (source >= SOURCE_COUNT || !(model->source = source_classes[source]))
		return NULL;
	vector_push(&recording->types, event_type_copy(model, (uint32_t)recording->types.count));
	return recording->types.items[recording->types.count - 1];
}

/* Close it whatever the result. */
static inline int memory_recording_open(struct memory_recording *recording, const void *bytes,
					size_t length)
{
	*recording = (struct memory_recording){
		.reader = { .fd = memfd_create("recording", MFD_CLOEXEC),
			    .stop_fd = -1,
			    .definitions = { memory_resolve, recording } },
		.event = xmalloc(event_size(EVENT_MAX_VALUES)),
	};
	file_write_all(recording->reader.fd, bytes, length);
	lseek(recording->reader.fd, 0, SEEK_SET);
	return recording_reader_start(&recording->reader, &recording->err);
}

/* NULL at the end. */
static inline const struct event *memory_recording_next(struct memory_recording *recording)
{
	struct recorded_event next;

	while (!recording_reader_next(&recording->reader, &next))
		if (!recording_reader_load(&recording->reader))
			return NULL;
	event_pack(recording->event, &next.head, next.values, next.count);
	return recording->event;
}

static inline void memory_recording_close(struct memory_recording *recording)
{
	recording_reader_free(&recording->reader);
	file_close(&recording->reader.fd);
	vector_for_each(type, &recording->types)
		event_type_free(*type);
	vector_free(&recording->types);
	free(recording->event);
}
