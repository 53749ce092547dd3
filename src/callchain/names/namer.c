#include "namer.h"
#include "kernel_names.h"
#include "perf_map.h"
#include "src/callchain/unnamed_location.h"
#include "stripped_files.h"
#include <malloc.h>
#include <ttop/base/escape.h>
#include <ttop/base/text.h>
#include <ttop/base/thread.h>
#include <ttop/base/units.h>
#include <ttop/debuginfo/debuginfod.h>

#define TABLES_MAX 48
#define TABLE_BYTES_MAX (256 * MIB)
#define IDLE_TABLE_LIFE (15 * NS_PER_S)
#define IDLE_CHECK_INTERVAL (4 * NS_PER_S)
/* Beyond this many waiting requests, locations stay without names. */
#define BACKLOG_MAX 500000
#define REQUESTS_AHEAD 256
#define CODE_BEFORE 192
#define CODE_AFTER 64

/* What has been loaded to name the places in one object. */
struct name_table {
	uint64_t hash;
	uint64_t used_at;
	uint64_t batch; /* the last one in which its file was looked at in vain, or its perf map */
	struct elf_file *file;
	struct perf_map perf_map;
	bool is_loaded, awaits_download, lacks_dwarf;
};

struct namer {
	const struct notifier *notifier;
	void (*on_named)(void *context);
	bool wants_debuginfod;
	pthread_t thread;
	bool started;
	atomic_bool ending;
	atomic_uint renamings;
	pthread_mutex_t lock;
	pthread_cond_t wake;
	struct request_list queue;   /* under the lock */
	const struct location *wish; /* under the lock: its debug file is to be fetched */
	bool downloaded;	     /* under the lock */
	/* The rest is the thread's own. */
	struct request_list parked; /* until their debug files arrive */
	const struct request *batch_end;
	VECTOR(struct name_table) tables;
	struct kernel_names kernel;
	uint64_t kernel_used_at, unparked_at, batch;
	struct debuginfod *debuginfod;
	struct stripped_files stripped;
	bool has_news, told_of_dwarf;
	bool has_seen_v8, lacks_perf_map, told_of_v8;
};

static void announce(struct namer *namer)
{
	if (namer->has_news && namer->on_named)
		namer->on_named(namer->notifier->context);
	namer->has_news = false;
}

static void finish(const struct request *request, struct naming *naming, struct location_code *code)
{
	location_publish(request->location, naming, code);
	if (request->object->file)
		mapped_file_expect_reads(request->object->file, -1);
	shared_put(request->location);
	shared_put(request->object);
}

static void give_up(struct request_list *requests)
{
	vector_for_each(request, requests)
		finish(request, NULL, NULL);
	vector_free(requests);
}

static void move_requests(struct request_list *to, struct request_list *from)
{
	vector_for_each(request, from)
		vector_push(to, *request);
	from->count = 0;
}

static size_t table_bytes(const struct name_table *table)
{
	return (table->file ? elf_file_bytes(table->file) : 0) + table->perf_map.names.capacity +
	       table->perf_map.entries.capacity * sizeof(*table->perf_map.entries.items);
}

static void close_table(struct namer *namer, size_t index)
{
	elf_file_close(namer->tables.items[index].file);
	perf_map_free(&namer->tables.items[index].perf_map);
	vector_remove(&namer->tables, index, 1);
}

static void make_room(struct namer *namer)
{
	while (namer->tables.count) {
		const struct name_table *tables = namer->tables.items;
		size_t oldest = 0, bytes = 0, largest = 0;

		for (size_t i = 0; i < namer->tables.count; i++) {
			bytes += table_bytes(&tables[i]);
			largest = MAX(largest, table_bytes(&tables[i]));
			if (tables[i].used_at < tables[oldest].used_at)
				oldest = i;
		}
		/* One huge program must not be loaded again for each library beside it. */
		if (namer->tables.count < TABLES_MAX && bytes - largest < TABLE_BYTES_MAX)
			return;
		close_table(namer, oldest);
	}
}

static void close_idle(struct namer *namer, uint64_t now)
{
	bool freed = false;

	for (size_t i = namer->tables.count; i--;) {
		if (now - namer->tables.items[i].used_at > IDLE_TABLE_LIFE) {
			close_table(namer, i);
			freed = true;
		}
	}
	if (namer->kernel.table && now - namer->kernel_used_at > IDLE_TABLE_LIFE) {
		kernel_names_unload(&namer->kernel);
		freed = true;
	}
	if (freed)
		malloc_trim(0);
}

static struct name_table *find_table(struct namer *namer, const struct object *object)
{
	vector_for_each(table, &namer->tables)
		if (table->hash == object->content_hash)
			return table;
	/* Loading takes a while, and nobody should wait for it who need not. */
	announce(namer);
	make_room(namer);
	vector_push(&namer->tables, (struct name_table){ .hash = object->content_hash });
	return &namer->tables.items[namer->tables.count - 1];
}

static void report_dwarf_problem(struct namer *namer, const char *path, const char *problem)
{
	struct buffer shown = { 0 };

	if (!problem || namer->told_of_dwarf)
		return;
	namer->told_of_dwarf = true;
	escape_c_string(&shown, path);
	notify(namer->notifier, "frames in %s get no lines: %s.", buffer_text(&shown), problem);
	buffer_free(&shown);
}

/* False while a download is worth waiting for. */
static bool use_download(struct namer *namer, struct elf_file *file, const struct object *object)
{
	const struct build_id *id = &object->image.build_id;
	const char *name = object->path->text,
		   *path = stripped_files_debug_path(&namer->stripped, id);

	if (!namer->debuginfod || elf_file_has_dwarf(file))
		return true;
	if (!path && namer->wants_debuginfod &&
	    !debuginfod_fetch(namer->debuginfod, id, name, &path))
		return false;
	if (path)
		elf_file_use_debug(file, path);
	return !path || debuginfod_fetch_common(namer->debuginfod, file, name);
}

/* Reads all symbols and DWARF at once, so that neither the file nor its debug files stay open. */
static void load(struct namer *namer, struct name_table *table, const struct object *object, int fd)
{
	struct debug_search search = object_debug_search(object);
	const char *path = object->path->text;
	struct elf_file *file = elf_file_for_naming(fd, path, &search);
	bool has_dwarf;

	table->awaits_download = file && !use_download(namer, file, object);
	if (file && !table->awaits_download) {
		report_dwarf_problem(namer, path, elf_file_load_names(file, &has_dwarf));
		table->lacks_dwarf = *path == '/' && !has_dwarf;
	}
	table->is_loaded = !table->awaits_download && !object_was_rewritten(object, fd) &&
			   !(file && elf_file_lacks_parser(file));
	if (table->is_loaded)
		table->file = file;
	else
		elf_file_close(file);
}

static struct location_code *read_code(const struct image *image, uint64_t address,
				       const struct naming *naming)
{
	const struct segment *segment = image_segment_at(image, address);
	bool whole = naming->count && naming->names[naming->count - 1].symbol &&
		     naming->symbol_offset <= CODE_BEFORE;

	if (!segment)
		return NULL;

	size_t before =
		MIN(whole ? naming->symbol_offset : CODE_BEFORE, address - segment->address);
	struct location_code *code = xmalloc(sizeof(*code) + before + CODE_AFTER);

	code->abi = image->abi;
	code->before = (uint16_t)before;
	code->begins_function = whole;
	code->size =
		(uint16_t)image_read(image, address - before, code->bytes, before + CODE_AFTER);
	if (code->size > before)
		return code;
	free(code);
	return NULL;
}

/* On a busy machine each question waits for a CPU twice, so it covers the next requests too. */
static void name_code(struct elf_file *file, const struct request *request,
		      const struct request *end, struct naming *naming)
{
	uint64_t addresses[REQUESTS_AHEAD];
	size_t count = 0;

	if (!elf_file_has_name_ahead(file, request->address)) {
		for (const struct request *next = request;
		     next < end && next - request < REQUESTS_AHEAD; next++)
			if (next->object == request->object && next->kind != SITE_DATA)
				addresses[count++] = next->address;
		elf_file_name_ahead(file, addresses, count);
	}
	elf_file_name_code(file, request->address, naming);
}

/* False while the debug file is being downloaded. */
static bool name_from_file(struct namer *namer, struct name_table *table,
			   const struct request *request, struct naming *naming,
			   struct location_code **code)
{
	const struct object *object = request->object;
	bool was_tried = table->batch == namer->batch;
	int fd = was_tried ? -1 : mapped_file_begin(object->file);
	bool is_rewritten = fd >= 0 && object_was_rewritten(object, fd);

	table->awaits_download &= was_tried;
	if (fd >= 0 && !is_rewritten && !table->is_loaded)
		load(namer, table, object, fd);
	if (fd < 0 || (!is_rewritten && !table->is_loaded))
		table->batch = namer->batch;
	/* What is in memory still serves when the file is out of reach. */
	if (table->file && !is_rewritten) {
		const struct image *image = elf_file_lend(table->file, fd);

		if (request->kind == SITE_DATA)
			elf_file_name_data(table->file, request->address, naming);
		else
			name_code(table->file, request, namer->batch_end, naming);
		if (request->kind == SITE_INSTRUCTION)
			*code = read_code(image, request->address, naming);
		elf_file_lend(table->file, -1);
		request->location->lacks_dwarf = table->lacks_dwarf && request->kind != SITE_DATA;
		if (request->location->lacks_dwarf)
			stripped_files_add(&namer->stripped, object, request->location,
					   request->address, request->in_call);
	}
	if (fd >= 0)
		mapped_file_end(object->file);
	return is_rewritten || !table->awaits_download;
}

static void name_from_perf_map(struct namer *namer, struct name_table *table,
			       const struct request *request, struct naming *naming)
{
	if (table->batch != namer->batch)
		perf_map_update(&table->perf_map, request->object->file);
	table->batch = namer->batch;
	naming_add(naming,
		   perf_map_find(&table->perf_map, request->address, &naming->symbol_offset), NULL,
		   0);
}

/* V8 writes a perf map only on request. */
static void advise_on_v8(struct namer *namer, const struct object *object,
			 const struct name_table *table, const struct naming *naming)
{
	const char *symbol = naming->count ? naming->names[0].symbol : NULL;

	namer->has_seen_v8 |= symbol && starts_with(symbol, "v8::");
	namer->lacks_perf_map |= object->kind == OBJECT_JIT && !table->perf_map.entries.count;
	if (!namer->has_seen_v8 || !namer->lacks_perf_map || namer->told_of_v8)
		return;
	namer->told_of_v8 = true;
	notify(namer->notifier,
	       "JavaScript frames have no names. Start node with --perf-basic-prof "
	       "--interpreted-frames-native-stack.");
}

static void serve(struct namer *namer, const struct request *request)
{
	struct location_code *code = NULL;
	struct naming naming = { 0 };

	if (atomic_load(&namer->ending) ||
	    atomic_load(&request->location->shared.references) == 1) {
		finish(request, NULL, NULL);
		return;
	}
	if (request->object->kind == OBJECT_KERNEL) {
		if (!namer->kernel.table)
			announce(namer);
		kernel_names_find(&namer->kernel, request->address, &naming);
		namer->kernel_used_at = monotonic_ns();
	} else {
		struct name_table *table = find_table(namer, request->object);

		if (request->object->kind == OBJECT_JIT) {
			name_from_perf_map(namer, table, request, &naming);
		} else if (!name_from_file(namer, table, request, &naming, &code) &&
			   namer->parked.count < BACKLOG_MAX) {
			vector_push(&namer->parked, *request);
			return;
		}
		table->used_at = monotonic_ns();
		advise_on_v8(namer, request->object, table, &naming);
	}
	if (naming.symbol_offset || (naming.count && naming.names[naming.count - 1].symbol))
		naming.symbol_offset += request->in_call;
	finish(request, &naming, code);
	namer->has_news = true;
}

static void note_download(void *context)
{
	struct namer *namer = context;

	pthread_mutex_lock(&namer->lock);
	namer->downloaded = true;
	pthread_cond_signal(&namer->wake);
	pthread_mutex_unlock(&namer->lock);
}

/* Waits for requests, but while anything is loaded only until the next look for idle tables. */
static struct request_list take_batch(struct namer *namer)
{
	pthread_mutex_lock(&namer->lock);
	if (!namer->queue.count && !namer->downloaded && !namer->wish &&
	    !atomic_load(&namer->ending)) {
		if (namer->tables.count || namer->kernel.table)
			condition_wait_until(&namer->wake, &namer->lock,
					     monotonic_ns() + IDLE_CHECK_INTERVAL);
		else
			pthread_cond_wait(&namer->wake, &namer->lock);
	}

	struct request_list batch = namer->queue;

	namer->queue = (struct request_list){ 0 };
	if (namer->downloaded || monotonic_ns() - namer->unparked_at >= IDLE_CHECK_INTERVAL / 2) {
		namer->unparked_at = monotonic_ns();
		move_requests(&batch, &namer->parked);
	}
	namer->downloaded = false;
	pthread_mutex_unlock(&namer->lock);
	return batch;
}

/* Returns whether locations got new names at once. */
static bool grant_wish(struct namer *namer)
{
	pthread_mutex_lock(&namer->lock);

	const struct location *wish = namer->wish;

	namer->wish = NULL;
	pthread_mutex_unlock(&namer->lock);

	bool is_open = wish && location_lacks_dwarf(wish);
	struct stripped_file *file = is_open ? stripped_files_find(&namer->stripped, wish) : NULL;
	bool renamed = file && stripped_file_try_installed(file, namer->notifier);

	if (is_open && !file)
		notify(namer->notifier, "this file has no build id to find a debug file by");
	if (file && !renamed && !namer->debuginfod)
		namer->debuginfod = debuginfod_alloc(namer->notifier, note_download, namer);
	if (file && !renamed && namer->debuginfod)
		stripped_file_want(file, namer->debuginfod);
	shared_put(wish);
	return renamed;
}

static void rename_stripped(struct namer *namer)
{
	bool renamed = grant_wish(namer);

	if (namer->debuginfod)
		renamed |= stripped_files_collect(&namer->stripped, namer->debuginfod,
						  namer->notifier);
	if (!renamed)
		return;
	for (size_t i = namer->tables.count; i--;)
		if (namer->tables.items[i].lacks_dwarf)
			close_table(namer, i);
	namer->renamings++;
	namer->has_news = true;
}

static void *run(void *context)
{
	struct namer *namer = context;

	if (namer->wants_debuginfod)
		namer->debuginfod = debuginfod_alloc(namer->notifier, note_download, namer);
	while (!atomic_load(&namer->ending)) {
		struct request_list batch = take_batch(namer);

		namer->batch++;
		namer->batch_end = batch.count ? batch.items + batch.count : NULL;
		vector_for_each(request, &batch)
			serve(namer, request);
		vector_free(&batch);
		rename_stripped(namer);
		announce(namer);
		close_idle(namer, monotonic_ns());
	}
	debuginfod_free(namer->debuginfod);
	return NULL;
}

struct namer *namer_alloc(const struct notifier *notifier, void (*on_named)(void *context),
			  const char *vmlinux, bool debuginfod)
{
	struct namer *namer = xnew(struct namer);

	namer->notifier = namer->kernel.notifier = notifier;
	namer->on_named = on_named;
	namer->wants_debuginfod = debuginfod;
	namer->kernel.vmlinux_path = vmlinux ? xstrdup(vmlinux) : NULL;
	pthread_mutex_init(&namer->lock, NULL);
	condition_init(&namer->wake);
	return namer;
}

void namer_submit(struct namer *namer, struct request_list *requests)
{
	if (!namer->started)
		namer->thread = thread_spawn("ttop-symbols", run, namer);
	namer->started = true;
	pthread_mutex_lock(&namer->lock);
	if (namer->queue.count < BACKLOG_MAX)
		move_requests(&namer->queue, requests);
	pthread_cond_signal(&namer->wake);
	pthread_mutex_unlock(&namer->lock);
	if (requests->count)
		give_up(requests);
}

void namer_fetch_debug_file(struct namer *namer, const struct location *location)
{
	pthread_mutex_lock(&namer->lock);
	shared_put(namer->wish);
	namer->wish = shared_get(location);
	pthread_cond_signal(&namer->wake);
	pthread_mutex_unlock(&namer->lock);
}

unsigned int namer_renamings(struct namer *namer)
{
	return namer->renamings;
}

void namer_free(struct namer *namer, struct request_list *requests)
{
	pthread_mutex_lock(&namer->lock);
	atomic_store(&namer->ending, true);
	pthread_cond_signal(&namer->wake);
	pthread_mutex_unlock(&namer->lock);
	if (namer->started)
		pthread_join(namer->thread, NULL);
	give_up(requests);
	give_up(&namer->queue);
	give_up(&namer->parked);
	shared_put(namer->wish);
	stripped_files_free(&namer->stripped);
	while (namer->tables.count)
		close_table(namer, namer->tables.count - 1);
	vector_free(&namer->tables);
	kernel_names_unload(&namer->kernel);
	pthread_mutex_destroy(&namer->lock);
	pthread_cond_destroy(&namer->wake);
	free(namer->kernel.vmlinux_path);
	free(namer);
}
