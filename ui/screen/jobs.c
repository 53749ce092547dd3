/* Work that runs beside the screen, and reports back on the screen's thread. */
#include <unistd.h>

#include "screen_private.h"

#define END_POLL_US 2000

enum job_state {
	JOB_RUNNING,
	JOB_FINISHED,
	JOB_ABANDONED,
};

struct job {
	const struct job_class *class;
	void *owner, *context;
	_Atomic enum job_state state;
};

static void free_job(struct job *job)
{
	if (job->class->free)
		job->class->free(job->context);
	free(job);
}

static void run(void *context)
{
	struct job *job = context;

	job->class->work(job->context);
	if (atomic_exchange(&job->state, JOB_FINISHED) != JOB_ABANDONED)
		return;
	if (job->class->done)
		job->class->done(NULL, job->context);
	free_job(job);
}

static void *run_on_thread(void *context)
{
	run(context);
	return NULL;
}

struct job *job_start(struct screen *screen, const struct job_class *class, void *owner,
		      void *context)
{
	struct job *job = xnew(struct job);

	*job = (struct job){ class, owner, context };
	vector_push(&screen->jobs, job);
	if (class->place == JOB_CONTROL)
		engine_post(screen_engine(screen), run, job);
	else
		pthread_detach(thread_spawn("ttop-job", run_on_thread, job));
	return job;
}

void job_disown(struct job *job)
{
	if (job)
		job->owner = NULL;
}

void jobs_collect(struct screen *screen)
{
	for (size_t i = 0; i < screen->jobs.count;) {
		struct job *job = screen->jobs.items[i];

		if (job->state != JOB_FINISHED) {
			i++;
			continue;
		}
		vector_remove(&screen->jobs, i, 1);
		if (job->class->done)
			job->class->done(job->owner, job->context);
		free_job(job);
		screen_invalidate(screen);
	}
}

void jobs_end(struct screen *screen)
{
	for (jobs_collect(screen); screen->jobs.count; jobs_collect(screen)) {
		for (size_t i = screen->jobs.count; i-- > 0;) {
			struct job *job = screen->jobs.items[i];
			enum job_state running = JOB_RUNNING;

			if (job->class->place == JOB_MAY_HANG &&
			    atomic_compare_exchange_strong(&job->state, &running, JOB_ABANDONED))
				vector_remove(&screen->jobs, i, 1);
		}
		usleep(END_POLL_US);
	}
}

size_t jobs_that_may_hang(const struct screen *screen)
{
	size_t count = 0;

	vector_for_each(job, &screen->jobs)
		count += (*job)->class->place == JOB_MAY_HANG;
	return count;
}
