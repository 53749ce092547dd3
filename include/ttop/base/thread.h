/* Threads, and a queue of jobs that one thread runs in order. */
#pragma once

#include <pthread.h>
#include <ttop/base/macros.h>

/* Starts a thread that takes no signals but those of a crash. @name has at most 15 bytes. */
pthread_t thread_spawn(const char *name, void *(*run)(void *context), void *context);
/* Puts the calling thread ahead of ttop's others: their work can wait, a ring cannot. */
void thread_raise_priority(void);

typedef void job_function(void *context);

struct worker;

struct worker *worker_alloc(const char *name);
void worker_post(struct worker *worker, job_function *job, void *context);
/* Runs the jobs that are left, then ends the thread. */
void worker_free(struct worker *worker);

/* A condition variable whose deadlines are in monotonic_ns(). */
void condition_init(pthread_cond_t *condition);
void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline_ns);
