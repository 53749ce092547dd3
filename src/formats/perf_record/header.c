#include "header.h"

#include <sys/stat.h>
#include <ttop/base/hash.h>
#include <unistd.h>

#define MAX_IDS ((size_t)1 << 22)
#define MAX_SECTION_BYTES (256 * MIB)
#define MISC_BUILD_ID_SIZE (1 << 15)

enum {
	FEATURE_BUILD_IDS = 2,
	FEATURE_DIRECTORY = 24,
	FEATURE_CLOCK = 29,
};

void name_make_printable(char *name)
{
	for (; *name; name++)
		if (*name < ' ' || *name > '~' || *name == '"' || *name == '\\')
			*name = '?';
}

static const char *add_event(struct perf_header *header, struct extent attr, struct extent ids)
{
	if (attr.left < PERF_ATTR_SIZE_VER0 || ids.short_of)
		return "an event's attributes are malformed";
	if (header->events.count == MAX_RECORDED_EVENTS ||
	    ids.left / sizeof(uint64_t) > MAX_IDS - header->events_by_id.count)
		return "it passes the limit of 8192 events with 4194304 descriptors";

	struct recorded_attr *event = xnew(struct recorded_attr);

	memcpy(&event->attr, attr.at, MIN(attr.left, sizeof(event->attr)));
	event->index = header->events.count;
	vector_push(&header->events, event);
	while (ids.left >= sizeof(uint64_t))
		map_put(&header->events_by_id, extent_number(&ids, sizeof(uint64_t)), event);
	return NULL;
}

static void set_name(struct recorded_attr *event, struct extent name)
{
	if (!event || !name.left || !*name.at)
		return;
	extent_copy_text(name, event->name, sizeof(event->name));
	name_make_printable(event->name);
}

static void parse_event_names(struct perf_header *header, struct extent contents)
{
	uint64_t count = extent_number(&contents, sizeof(uint32_t));
	uint64_t attr_size = extent_number(&contents, sizeof(uint32_t));

	for (size_t i = 0; i < MIN(count, header->events.count); i++) {
		extent_take(&contents, attr_size);

		uint64_t ids = extent_number(&contents, sizeof(uint32_t));

		set_name(header->events.items[i],
			 extent_take(&contents, extent_number(&contents, sizeof(uint32_t))));
		extent_take(&contents, ids * sizeof(uint64_t));
	}
}

/* A path that stood for two builds, as in two containers, tells nothing. */
static void add_build_id(struct perf_header *header, uint16_t misc, struct extent body)
{
	unsigned int mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	extent_take(&body, sizeof(pid_t));

	struct extent bytes = extent_take(&body, PERF_BUILD_ID_SIZE);
	uint8_t size = (uint8_t)extent_number(&body, sizeof(uint32_t));

	if (body.short_of || (mode != PERF_RECORD_MISC_KERNEL && mode != PERF_RECORD_MISC_USER))
		return;

	struct build_id *id = xnew(struct build_id);
	struct build_id *earlier =
		map_put(&header->build_ids, hash_bytes(body.at, strnlen(body.at, body.left)), id);

	id->length = misc & MISC_BUILD_ID_SIZE ? MIN(size, PERF_BUILD_ID_SIZE) : PERF_BUILD_ID_SIZE;
	memcpy(id->bytes, bytes.at, id->length);
	if (earlier && memcmp(earlier, id, sizeof(*id)))
		*id = (struct build_id){ 0 };
	free(earlier);
}

const struct build_id *perf_header_build_id(const struct perf_header *header, const char *path)
{
	const struct build_id *id = map_get(&header->build_ids, hash_text(path));

	return id && id->length ? id : NULL;
}

static void parse_build_ids(struct perf_header *header, struct extent contents)
{
	while (contents.left) {
		extent_take(&contents, sizeof(uint32_t));

		uint16_t misc = (uint16_t)extent_number(&contents, sizeof(uint16_t));
		uint64_t size = extent_number(&contents, sizeof(uint16_t));

		add_build_id(header, misc,
			     extent_take(&contents, size - sizeof(struct perf_event_header)));
	}
}

static void parse_feature(struct perf_header *header, uint64_t feature, struct extent contents)
{
	switch (feature) {
	case FEATURE_TRACING_DATA:
		buffer_clear(&header->tracing_data);
		buffer_add(&header->tracing_data, contents.at, contents.left);
		break;
	case FEATURE_BUILD_IDS:
		parse_build_ids(header, contents);
		break;
	case FEATURE_EVENT_DESCRIPTIONS:
		parse_event_names(header, contents);
		break;
	case FEATURE_CLOCK:
		extent_take(&contents, 2 * sizeof(uint32_t)); /* its version, and which clock */
		header->clock_wall_ns = extent_number(&contents, sizeof(uint64_t));
		header->clock_ns = extent_number(&contents, sizeof(uint64_t));
		break;
	default:
		perf_data_parse_feature(feature, contents, NULL, &header->info);
	}
}

const char *perf_header_apply(struct perf_header *header, const struct raw_record *record)
{
	struct extent body = record->body, fields = body;
	uint64_t first = extent_number(&fields, sizeof(uint64_t));

	if (record->type == RECORD_ATTR) {
		struct extent attr = extent_take(&body, first >> 32);

		return add_event(header, attr, body);
	}
	if (record->type == RECORD_FEATURE) {
		parse_feature(header, first, fields);
	} else if (record->type == RECORD_BUILD_ID) {
		add_build_id(header, record->misc, body);
	} else if (record->type == RECORD_EVENT_UPDATE && first == UPDATE_NAME) {
		uint64_t id = extent_number(&fields, sizeof(uint64_t));

		set_name(map_get(&header->events_by_id, id), fields);
	}
	header->has_counts |= record->type == RECORD_STAT_CONFIG;
	return NULL;
}

/* A file whose sections are being read. */
struct sections {
	int fd;
	uint64_t size;
	uint64_t budget; /* many sections can name the same bytes */
};

/* The result borrows @memory. */
static struct extent read_section(struct sections *file, struct file_section section,
				  struct buffer *memory)
{
	if (section.size > MIN(file->size, file->budget) ||
	    section.offset > file->size - section.size ||
	    pread(file->fd, buffer_reserve(memory, section.size), section.size,
		  (off_t)section.offset) != (ssize_t)section.size)
		return (struct extent){ "", 0, true };
	file->budget -= section.size;
	return (struct extent){ memory->data, section.size };
}

static struct file_section take_section(struct extent *table)
{
	struct file_section section = { .offset = extent_number(table, sizeof(uint64_t)) };

	section.size = extent_number(table, sizeof(uint64_t));
	return section;
}

static const char *read_events(struct perf_header *header, struct sections *file,
			       const struct file_header *head)
{
	struct buffer table = { 0 }, ids = { 0 };
	struct extent attrs = read_section(file, head->attrs, &table);
	const char *damage = NULL;

	if (!attrs.left || head->attr_entry_size <= sizeof(struct file_section) ||
	    attrs.left % head->attr_entry_size)
		damage = "the list of its events is missing or malformed";
	while (attrs.left && !damage) {
		struct extent attr =
			extent_take(&attrs, head->attr_entry_size - sizeof(struct file_section));

		damage = add_event(header, attr, read_section(file, take_section(&attrs), &ids));
	}
	buffer_free(&table);
	buffer_free(&ids);
	return damage;
}

/* A table of them follows the records, with an entry for each bit that is set. */
static void read_features(struct perf_header *header, struct sections *file,
			  const struct file_header *head)
{
	struct file_section entry = { head->data.offset + head->data.size, sizeof(entry) };
	struct buffer memory = { 0 };

	for (int feature = 0; feature < 64 && !header->damage; feature++) {
		if (!(head->features[0] >> feature & 1))
			continue;

		struct extent place = read_section(file, entry, &memory);
		struct extent contents = read_section(file, take_section(&place), &memory);

		if (place.short_of || contents.short_of)
			header->damage =
				"the sections after its records are cut short or malformed";
		else
			parse_feature(header, feature, contents);
		entry.offset += sizeof(entry);
	}
	buffer_free(&memory);
}

int perf_header_read_file(struct perf_header *header, int fd, struct file_section *data,
			  struct error *err)
{
	struct file_header head;
	struct stat status;

	if (fstat(fd, &status) || pread(fd, &head, sizeof(head), 0) != sizeof(head))
		return error_set(err, "is a perf.data file that is cut short within its header.");

	struct sections file = { fd, status.st_size, MAX_SECTION_BYTES };
	const char *damage = head.size < sizeof(head) || head.data.offset < sizeof(head) ||
					     head.data.offset > file.size ||
					     head.data.size > INT64_MAX ?
				     "its header is malformed, or points past its end" :
				     read_events(header, &file, &head);

	if (damage)
		return error_set(err, "is a damaged or cut perf.data file: %s.", damage);
	*data = head.data;
	header->written = status.st_mtime;
	header->is_directory = head.features[0] >> FEATURE_DIRECTORY & 1;
	if (head.data.size)
		read_features(header, &file, &head);
	else
		header->damage = "perf did not finish it";
	return 0;
}

void perf_header_free(struct perf_header *header)
{
	vector_for_each(event, &header->events)
		free(*event);
	vector_free(&header->events);
	map_free(&header->events_by_id, NULL);
	map_free(&header->build_ids, free);
	buffer_free(&header->tracing_data);
}
