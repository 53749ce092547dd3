/* The first two bytes choose a sample's parts; the rest is a run of records. */
#include <ttop/base/hash.h>
#include <ttop/base/memory.h>
#include <ttop/kernel/perf.h>

#include <ttop/callchain/symbols.h>
#include <ttop/process/threads.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* No such task exists, so nothing of this machine is read. */
#define BEYOND_ANY_PID 0x10000000u

static void ignore_change(void *context, enum thread_change change, struct thread *thread,
			  struct thread *parent, uint64_t time_ns)
{
	thread_task(thread);
}

static void ignore_names(void *context)
{
}

static void ignore_notice(void *context, const char *text)
{
}

static volatile uint64_t all_read;

static void parse_sample(const struct perf_event_header *record, const struct perf_event_attr *attr)
{
	struct perf_sample sample = { 0 };

	if (perf_sample_parse(record, attr, &sample))
		all_read = hash_bytes(sample.raw, sample.raw_size) +
			   hash_bytes(sample.stack, sample.stack_size) +
			   hash_bytes(sample.callchain, sample.callchain_length * sizeof(uint64_t));
	all_read += perf_record_time(record) + perf_record_id(record);
}

static void apply(struct threads *threads, struct perf_event_header *record)
{
	uint32_t *ids = (uint32_t *)(record + 1);
	size_t count = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT ? 4 : 2;

	for (size_t i = 0; i < count && sizeof(*record) + (i + 1) * sizeof(*ids) <= record->size;
	     i++)
		ids[i] = ids[i] % 4 | BEYOND_ANY_PID;
	/* A mapping's path becomes a name in brackets, which is no file. */
	if (record->type == PERF_RECORD_MMAP2 && record->size > 72)
		((char *)record)[72] = '[';
	threads_apply(threads, record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct symbols *symbols;
	struct perf_event_attr attr = { .sample_regs_user = 0xff };
	struct perf_event_header header;

	if (size < 2)
		return 0;
	if (!symbols)
		symbols = symbols_alloc(&(struct symbols_options){ .on_named = ignore_names,
								   .on_notice = ignore_notice });
	symbols_want_user_code(symbols);
	attr.sample_type = data[0] * 0x010101u ^ data[1] << 8;

	struct threads *threads = threads_alloc(symbols_files(symbols), ignore_change, NULL);

	for (size_t at = 2; size - at >= sizeof(header); at += header.size) {
		memcpy(&header, data + at, sizeof(header));
		header.size =
			(uint16_t)CLAMP(header.size & 0xf8u, sizeof(header), (size - at) & ~7u);
		header.type %= PERF_RECORD_MAX;

		struct perf_event_header *record =
			memcpy(xmalloc(header.size), data + at, header.size);

		*record = header;
		parse_sample(record, &attr);
		apply(threads, record);
		free(record);
	}
	threads_free(threads);
	symbols_collect(symbols, UINT64_MAX);
	return 0;
}
