/* The parts of perf.data that counters need. Numbers are in the machine's own byte order. */
#pragma once

#include <linux/perf_event.h>
#include <ttop/formats/perf_data.h>

#define PERF_MAGIC "PERFILE2"
#define PERF_PIPE_HEADER_SIZE 16
/* perf refuses attributes that are longer than those it was built with. */
#define WRITTEN_ATTR_SIZE 128

struct file_section {
	uint64_t offset, size;
};

struct file_header {
	char magic[8];
	uint64_t size;
	uint64_t attr_entry_size; /* an attribute and the section of its ids */
	struct file_section attrs, data, unused;
	uint64_t features[4];
};

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_HOSTNAME = 3,
	FEATURE_OS_RELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_CPU_COUNTS = 7,
	FEATURE_COMMAND_LINE = 11,
	FEATURE_EVENT_DESCRIPTIONS = 12,
	FEATURE_CPU_TOPOLOGY = 13,
	FEATURE_STAT = 19,
};

enum record_type {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_THREAD_MAP = 73,
	RECORD_CPU_MAP = 74,
	RECORD_STAT_CONFIG = 75,
	RECORD_STAT = 76,
	RECORD_STAT_ROUND = 77,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
};

enum cpu_map_kind {
	CPU_MAP_LIST,
	CPU_MAP_MASK,
	CPU_MAP_RANGE,
};

enum config_tag {
	CONFIG_AGGREGATION,
	CONFIG_INTERVAL,
	CONFIG_SCALE,
};

/*
 * The modes between are sockets, cores and the like. Newer perf adds more, and renumbers the last.
 */
enum aggregation {
	AGGREGATE_NOTHING = 0,
	AGGREGATE_ALL = 1,
	AGGREGATE_THREADS = 5,
};

enum round_kind {
	ROUND_INTERVAL,
	ROUND_FINAL,
};

enum update_kind {
	UPDATE_UNIT,
	UPDATE_SCALE,
	UPDATE_NAME,
};

static inline void add_u16(struct buffer *out, uint16_t number)
{
	buffer_add(out, &number, sizeof(number));
}

static inline void add_u32(struct buffer *out, uint32_t number)
{
	buffer_add(out, &number, sizeof(number));
}

static inline void add_u64(struct buffer *out, uint64_t number)
{
	buffer_add(out, &number, sizeof(number));
}

/* The one id that ttop gives the counter at @index. */
static inline uint64_t counter_id(size_t index)
{
	return index + 1;
}

void perf_data_add_attr(struct buffer *out, const struct counter *counter);
/* Adds the contents of a feature section. Returns false for one that ttop does not write. */
bool perf_data_add_feature(struct buffer *out, enum feature feature, const struct count_grid *grid,
			   const struct trace_info *info);

/* Unaligned bytes still to be parsed. Past the end it yields zeros, so check @short_of once. */
struct extent {
	const char *at;
	size_t left;
	bool short_of;
};

static inline struct extent extent_take(struct extent *extent, uint64_t length)
{
	if (length > extent->left) {
		*extent = (struct extent){ extent->at, 0, true };
		return *extent;
	}
	extent->at += length;
	extent->left -= length;
	return (struct extent){ extent->at - length, length, extent->short_of };
}

/* A number of @size bytes, on the little-endian machines that ttop runs on. */
static inline uint64_t extent_number(struct extent *extent, size_t size)
{
	struct extent bytes = extent_take(extent, size);
	uint64_t number = 0;

	memcpy(&number, bytes.at, bytes.left);
	return number;
}

/* Replaces @cpus with those of a CPU map of any kind, ascending. False if it is malformed. */
bool perf_data_parse_cpu_map(struct extent map, struct id_list *cpus);
/* Takes host, kernel, architecture, command line or the counters' names from a feature. */
void perf_data_parse_feature(uint64_t feature, struct extent contents,
			     struct counter_list *counters, struct trace_info *info);
/* Copies text that ends with a NUL or with @text. */
void extent_copy_text(struct extent text, char *place, size_t size);
