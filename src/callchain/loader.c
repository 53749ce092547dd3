#include "loader.h"
#include <ttop/base/thread.h>

struct loader {
	struct worker *worker; /* NULL until the first load */
	void (*on_loaded)(void *context);
	void *context;
	pthread_mutex_t lock;
	pthread_cond_t loaded;
};

struct load_job {
	struct loader *loader;
	struct object *object;
};

struct loader *loader_alloc(void (*on_loaded)(void *context), void *context)
{
	struct loader *loader = xnew(struct loader);

	loader->on_loaded = on_loaded;
	loader->context = context;
	pthread_mutex_init(&loader->lock, NULL);
	condition_init(&loader->loaded);
	return loader;
}

void loader_free(struct loader *loader)
{
	if (loader->worker)
		worker_free(loader->worker);
	pthread_mutex_destroy(&loader->lock);
	pthread_cond_destroy(&loader->loaded);
	free(loader);
}

/* Capture's events wait for this thread, and under a flood so does capture itself. */
static void raise_priority(void *unused)
{
	thread_raise_priority();
}

static void run_load(void *context)
{
	struct load_job *job = context;
	struct loader *loader = job->loader;

	object_load(job->object);
	mapped_file_expect_reads(job->object->file, -1);
	pthread_mutex_lock(&loader->lock);
	job->object->load.state = LOAD_DONE;
	pthread_cond_broadcast(&loader->loaded);
	pthread_mutex_unlock(&loader->lock);
	shared_put(job->object);
	free(job);
	if (loader->on_loaded)
		loader->on_loaded(loader->context);
}

void loader_start(struct loader *loader, struct object *object)
{
	struct load_job *job = xnew(struct load_job);

	if (!loader->worker) {
		loader->worker = worker_alloc("ttop-tables");
		worker_post(loader->worker, raise_priority, NULL);
	}
	*job = (struct load_job){ loader, shared_get(object) };
	object->load.wants_tables = !object->tables;
	object->load.state = LOAD_RUNNING;
	mapped_file_expect_reads(object->file, 1);
	worker_post(loader->worker, run_load, job);
}

void loader_wait(struct loader *loader, const struct object *object)
{
	pthread_mutex_lock(&loader->lock);
	while (object->load.state == LOAD_RUNNING)
		pthread_cond_wait(&loader->loaded, &loader->lock);
	pthread_mutex_unlock(&loader->lock);
}
