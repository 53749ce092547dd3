#include "namer.h"
#include "kernel_names.h"
#include "perf_map.h"
#include "src/debuginfo/debuginfod.h"
#include <malloc.h>
#include <stdio.h>
#include <ttop/base/thread.h>
#include <ttop/base/units.h>

#define BOOKS_MAX 48
#define BOOK_BYTES_MAX (256 * MIB)
#define IDLE_BOOK_LIFE (15 * NS_PER_S)
#define IDLE_CHECK_INTERVAL (4 * NS_PER_S)
/* Beyond this many waiting requests, locations stay without names. */
#define BACKLOG_MAX 500000
#define CODE_BEFORE 192
#define CODE_AFTER 64

/* What has been loaded to name the places in one object. */
struct book {
	uint64_t hash;
	uint64_t used_at;
	uint64_t batch; /* the last one in which it was compared with its file */
	struct elf_file *file;
	struct perf_map perf_map;
	bool complete; /* no debug file is on its way */
};

struct namer {
	struct symbols_options options;
	pthread_t thread;
	bool started;
	atomic_bool ending;
	pthread_mutex_t lock;
	pthread_cond_t wake;
	struct request_list queue; /* under the lock */
	bool downloaded;	   /* under the lock */
	/* The rest is the thread's own. */
	struct request_list parked; /* until their debug files arrive */
	VECTOR(struct book) books;
	struct kernel_names kernel;
	uint64_t kernel_used_at, unparked_at, batch;
	struct debuginfod *debuginfod;
	bool has_news;
};

const struct symbols_options *namer_options(const struct namer *namer)
{
	return &namer->options;
}

void symbols_notice(const struct symbols_options *options, const char *format, ...)
{
	struct buffer text = { 0 };
	va_list args;

	va_start(args, format);
	buffer_vprintf(&text, format, args);
	va_end(args);
	if (options->on_notice)
		options->on_notice(options->context, buffer_text(&text));
	buffer_free(&text);
}

static void announce(struct namer *namer)
{
	if (namer->has_news && namer->options.on_named)
		namer->options.on_named(namer->options.context);
	namer->has_news = false;
}

static void finish(const struct request *request, struct naming *naming)
{
	location_publish(request->location, naming);
	shared_put(request->location);
	shared_put(request->object);
}

static void give_up(struct request_list *requests)
{
	vector_for_each(request, requests)
		finish(request, NULL);
	vector_free(requests);
}

static void move_requests(struct request_list *to, struct request_list *from)
{
	vector_for_each(request, from)
		vector_push(to, *request);
	from->count = 0;
}

static size_t book_bytes(const struct book *book)
{
	return (book->file ? book->file->bytes : 0) + book->perf_map.names.capacity +
	       book->perf_map.entries.capacity * sizeof(*book->perf_map.entries.items);
}

static void close_book(struct namer *namer, size_t index)
{
	elf_file_close(namer->books.items[index].file);
	perf_map_free(&namer->books.items[index].perf_map);
	vector_remove(&namer->books, index, 1);
}

static void make_room(struct namer *namer)
{
	while (namer->books.count) {
		const struct book *books = namer->books.items;
		size_t oldest = 0, bytes = 0, largest = 0;

		for (size_t i = 0; i < namer->books.count; i++) {
			bytes += book_bytes(&books[i]);
			largest = MAX(largest, book_bytes(&books[i]));
			if (books[i].used_at < books[oldest].used_at)
				oldest = i;
		}
		/* One huge program must not be loaded again for each library beside it. */
		if (namer->books.count < BOOKS_MAX && bytes - largest < BOOK_BYTES_MAX)
			return;
		close_book(namer, oldest);
	}
}

static void close_idle(struct namer *namer, uint64_t now)
{
	bool freed = false;

	for (size_t i = namer->books.count; i--;) {
		if (now - namer->books.items[i].used_at > IDLE_BOOK_LIFE) {
			close_book(namer, i);
			freed = true;
		}
	}
	if (namer->kernel.table && now - namer->kernel_used_at > IDLE_BOOK_LIFE) {
		kernel_names_unload(&namer->kernel);
		freed = true;
	}
	if (freed)
		malloc_trim(0);
}

static struct book *find_book(struct namer *namer, const struct object *object)
{
	vector_for_each(book, &namer->books)
		if (book->hash == object->shared.hash)
			return book;
	/* Loading takes a while, and nobody should wait for it who need not. */
	announce(namer);
	make_room(namer);
	vector_push(&namer->books, (struct book){ .hash = object->shared.hash,
						  .file = elf_file_for_object(object) });
	return &namer->books.items[namer->books.count - 1];
}

/* NULL while the object's debug file is being downloaded. */
static struct book *open_book(struct namer *namer, const struct object *object)
{
	struct book *book = find_book(namer, object);
	const char *path = NULL;

	book->used_at = monotonic_ns();
	if (book->batch != namer->batch) {
		book->batch = namer->batch;
		perf_map_update(&book->perf_map, &object->perf_map);
		if (book->file && image_was_rewritten(&book->file->main.image)) {
			elf_file_close(book->file);
			book->file = NULL;
		}
	}
	if (book->complete || !book->file || !namer->debuginfod)
		return book;
	if (!elf_file_has_dwarf(book->file) &&
	    !debuginfod_fetch(namer->debuginfod, &object->image.build_id, object->path->text,
			      &path))
		return NULL;
	if (path)
		elf_file_use_debug(book->file, path);
	book->complete = true;
	return book;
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

static void name_from_book(struct book *book, const struct request *request, struct naming *naming)
{
	if (request->object->kind == OBJECT_JIT) {
		naming_add(naming,
			   perf_map_find(&book->perf_map, request->address, &naming->symbol_offset),
			   NULL, 0);
	} else if (book->file && request->kind == SITE_DATA) {
		elf_file_name_data(book->file, request->address, naming);
	} else if (book->file) {
		elf_file_name_code(book->file, request->address, naming);
		if (request->kind == SITE_INSTRUCTION)
			naming->code = read_code(&book->file->main.image, request->address, naming);
	}
}

static void serve(struct namer *namer, const struct request *request)
{
	struct naming naming = { 0 };

	if (atomic_load(&namer->ending) ||
	    atomic_load(&request->location->shared.references) == 1) {
		finish(request, NULL);
		return;
	}
	if (request->object->kind == OBJECT_KERNEL) {
		if (!namer->kernel.table)
			announce(namer);
		kernel_names_find(&namer->kernel, &namer->options, request->address, &naming);
		namer->kernel_used_at = monotonic_ns();
	} else if (image_answers(&request->object->image)) {
		struct book *book = open_book(namer, request->object);

		if (!book && namer->parked.count < BACKLOG_MAX) {
			vector_push(&namer->parked, *request);
			return;
		}
		if (book)
			name_from_book(book, request, &naming);
	}
	if (naming.count && naming.names[naming.count - 1].symbol)
		naming.symbol_offset += request->in_call;
	finish(request, &naming);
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

/* Waits for requests, but while anything is loaded only until it is time to look for idle books. */
static struct request_list take_batch(struct namer *namer)
{
	pthread_mutex_lock(&namer->lock);
	if (!namer->queue.count && !namer->downloaded && !atomic_load(&namer->ending)) {
		if (namer->books.count || namer->kernel.table)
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

static void *run(void *context)
{
	struct namer *namer = context;

	if (namer->options.debuginfod)
		namer->debuginfod = debuginfod_alloc(&namer->options, note_download, namer);
	while (!atomic_load(&namer->ending)) {
		struct request_list batch = take_batch(namer);

		namer->batch++;
		vector_for_each(request, &batch)
			serve(namer, request);
		vector_free(&batch);
		announce(namer);
		close_idle(namer, monotonic_ns());
	}
	debuginfod_free(namer->debuginfod);
	return NULL;
}

struct namer *namer_alloc(const struct symbols_options *options)
{
	struct namer *namer = xnew(struct namer);

	namer->options = *options;
	namer->options.vmlinux = options->vmlinux ? xstrdup(options->vmlinux) : NULL;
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
	while (namer->books.count)
		close_book(namer, namer->books.count - 1);
	vector_free(&namer->books);
	kernel_names_unload(&namer->kernel);
	pthread_mutex_destroy(&namer->lock);
	pthread_cond_destroy(&namer->wake);
	free((char *)namer->options.vmlinux);
	free(namer);
}
