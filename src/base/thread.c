#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <ttop/base/crash.h>
#include <ttop/base/limits.h>
#include <ttop/base/thread.h>
#include <ttop/base/units.h>
#include <ttop/base/vector.h>
#include <unistd.h>

#define URGENT_NICENESS (-10)

struct job {
	job_function *run;
	void *context;
};

struct worker {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t posted;
	VECTOR(struct job) jobs;
	bool ending;
};

pthread_t thread_spawn(const char *name, void *(*run)(void *context), void *context)
{
	static const int synchronous[] = {
		SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS
	};
	const int own = getpriority(PRIO_PROCESS, 0), usual = getpriority(PRIO_PROCESS, getpid());
	/* The kernel takes back only negative niceness, which is too little under nice(1). */
	const bool would_inherit = usual > 0 && own < usual;
	sigset_t blocked, before;
	pthread_t thread;

	sigfillset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(synchronous); i++)
		sigdelset(&blocked, synchronous[i]);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	if (would_inherit)
		setpriority(PRIO_PROCESS, 0, usual);
	if (pthread_create(&thread, NULL, run, context))
		crash_exit("cannot start a thread", limit_behind_thread());
	if (would_inherit)
		setpriority(PRIO_PROCESS, 0, own);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_setname_np(thread, name);
	return thread;
}

void thread_raise_priority(void)
{
	struct sched_param parameters;

	/* A thread that this one starts must not inherit the priority. */
	if (!sched_getparam(0, &parameters))
		sched_setscheduler(0, sched_getscheduler(0) | SCHED_RESET_ON_FORK, &parameters);
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + URGENT_NICENESS);
}

static void *run_jobs(void *context)
{
	struct worker *worker = context;

	pthread_mutex_lock(&worker->lock);
	while (worker->jobs.count || !worker->ending) {
		if (!worker->jobs.count) {
			pthread_cond_wait(&worker->posted, &worker->lock);
			continue;
		}

		struct job job = worker->jobs.items[0];

		vector_remove(&worker->jobs, 0, 1);
		pthread_mutex_unlock(&worker->lock);
		job.run(job.context);
		pthread_mutex_lock(&worker->lock);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

struct worker *worker_alloc(const char *name)
{
	struct worker *worker = xnew(struct worker);

	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->posted, NULL);
	worker->thread = thread_spawn(name, run_jobs, worker);
	return worker;
}

void worker_post(struct worker *worker, job_function *job, void *context)
{
	pthread_mutex_lock(&worker->lock);
	vector_push(&worker->jobs, (struct job){ job, context });
	pthread_cond_signal(&worker->posted);
	pthread_mutex_unlock(&worker->lock);
}

void worker_free(struct worker *worker)
{
	if (!worker)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->ending = true;
	pthread_cond_signal(&worker->posted);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
	vector_free(&worker->jobs);
	free(worker);
}

void condition_init(pthread_cond_t *condition)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &attributes);
}

void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline_ns)
{
	uint64_t own_ns = MIN(deadline_ns, (uint64_t)INT64_MAX) + monotonic_offset_ns;
	struct timespec deadline = { (time_t)(own_ns / NS_PER_S), (long)(own_ns % NS_PER_S) };

	pthread_cond_timedwait(condition, mutex, &deadline);
}
