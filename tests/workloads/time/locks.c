/* Blocks one named thread on each kind of futex, for good. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SCENE static __attribute__((noinline)) void *

static pthread_mutex_t plain, inheriting, robust, orphaned, own, left, right, queue_lock, timed;
static pthread_rwlock_t table;
static pthread_cond_t work;
static sem_t tickets;
static pthread_barrier_t both, hasty;
static pthread_t sleeper;
static struct {
	long size[2];
	pthread_mutex_t lock;
} cache;

SCENE take(void *mutex)
{
	return (void *)(long)pthread_mutex_lock(mutex);
}

SCENE take_twice(void *mutex)
{
	take(mutex);
	return take(mutex);
}

SCENE take_in_turn(void *first)
{
	take(first);
	pthread_barrier_wait(&both);
	return take(first == &left ? &right : &left);
}

/* These two form a cycle as well, but one of them will give up. */
SCENE take_with_timeout(void *other)
{
	const struct timespec tomorrow = { time(NULL) + 86400, 0 };

	take(&timed);
	pthread_barrier_wait(&hasty);
	return (void *)(long)pthread_mutex_timedlock(other, &tomorrow);
}

SCENE take_timed_one(void *own_lock)
{
	take(own_lock);
	pthread_barrier_wait(&hasty);
	return take(&timed);
}

SCENE read_table(void *unused)
{
	return (void *)(long)pthread_rwlock_rdlock(&table);
}

SCENE write_table(void *unused)
{
	return (void *)(long)pthread_rwlock_wrlock(&table);
}

SCENE await_work(void *unused)
{
	take(&queue_lock);
	return (void *)(long)pthread_cond_wait(&work, &queue_lock);
}

SCENE await_ticket(void *unused)
{
	return (void *)(long)sem_wait(&tickets);
}

SCENE doze(void *unused)
{
	return (void *)(long)sleep(86400);
}

SCENE join_sleeper(void *unused)
{
	return (void *)(long)pthread_join(sleeper, NULL);
}

static pthread_t start(const char *name, void *(*scene)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, scene, argument))
		exit(1);
	pthread_setname_np(thread, name);
	return thread;
}

static void init_special_mutexes(void)
{
	pthread_mutexattr_t inherits, survives;

	pthread_mutexattr_init(&inherits);
	pthread_mutexattr_setprotocol(&inherits, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&inheriting, &inherits);
	pthread_mutexattr_init(&survives);
	pthread_mutexattr_setrobust(&survives, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&robust, &survives);
}

int main(void)
{
	static pthread_mutex_t patient;
	pthread_mutex_t local = PTHREAD_MUTEX_INITIALIZER;
	const struct {
		const char *name;
		pthread_mutex_t *mutex;
	} held[] = { { "plain", &plain },
		     { "inheriting", &inheriting },
		     { "robust", &robust },
		     { "member", &cache.lock },
		     { "local", &local } };

	init_special_mutexes();
	pthread_barrier_init(&both, NULL, 2);
	pthread_barrier_init(&hasty, NULL, 2);
	sem_init(&tickets, 0, 0);
	for (size_t i = 0; i < sizeof(held) / sizeof(*held); i++) {
		take(held[i].mutex);
		start(held[i].name, take, held[i].mutex);
	}
	pthread_join(start("gone", take, &orphaned), NULL);
	start("orphaned", take, &orphaned);
	start("twice", take_twice, &own);
	start("left", take_in_turn, &left);
	start("right", take_in_turn, &right);
	start("hasty", take_with_timeout, &patient);
	start("patient", take_timed_one, &patient);
	write_table(NULL);
	start("reader", read_table, NULL);
	start("writer", write_table, NULL);
	for (int i = 0; i < 3; i++)
		start("worker", await_work, NULL);
	start("ticket", await_ticket, NULL);
	sleeper = start("sleeper", doze, NULL);
	start("joiner", join_sleeper, NULL);
	puts("ready");
	fflush(stdout);
	return pause();
}
