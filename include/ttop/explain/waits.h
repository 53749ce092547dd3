/* What a thread waits on, and on whom. Finding that out can hang, as a file system can. */
#pragma once

#include <ttop/base/shared.h>
#include <ttop/explain/cause.h>
#include <ttop/kernel/proc.h>

#define NOTED_DESCRIPTORS 4

enum wait_object {
	WAIT_UNKNOWN,
	WAIT_TIMER,
	WAIT_SIGNAL,
	WAIT_CHILD,
	WAIT_THREAD,
	WAIT_LOCK,  /* a futex that is used as a lock, whether or not it records its owner */
	WAIT_FUTEX, /* any other */
	WAIT_FILE_LOCK,
	WAIT_PIPE,
	WAIT_FIFO,
	WAIT_SOCKET,
	WAIT_LISTENER,
	WAIT_FILE,
	WAIT_TERMINAL,
	WAIT_EVENTS, /* an eventfd, a message queue and their like */
	WAIT_DISK,
	WAIT_PAGE_FAULT,
	WAIT_OBJECT_COUNT,
};

/* What a long wait means. A later one is more telling. */
enum wait_need {
	NEEDS_UNKNOWN, /* nothing by itself, as for a child, a timer or input */
	NEEDS_WORK,    /* the thread is idle */
	NEEDS_ANSWER,  /* it cannot get on with its work */
};

/* A descriptor as it was during a wait that is over. */
struct noted_descriptor {
	int fd;
	uint64_t inode;
	const struct string *name; /* as its link in /proc reads; may be NULL */
	struct socket_ends socket; /* its family is 0 for anything but a socket */
	mode_t mode;		   /* 0 if unknown */
	bool was_accepted;	   /* for TCP; false also if that is unknown */
};

struct wait_call {
	pid_t pid, tid;
	const char *name; /* a constant; NULL outside a call */
	uint64_t args[6];
	bool is_compat, is_uninterruptible;
	/* Of a wait that is over, only what was noted is believed. */
	bool is_over;
	pid_t waker;
	bool was_signalled; /* a signal ended it */
	size_t noted_count;
	struct noted_descriptor noted[NOTED_DESCRIPTORS];
};

/* The texts are not escaped. A zeroed one is empty. */
struct wait {
	enum wait_object object;
	enum wait_need need;
	const char *verb;     /* what comes before @on, if not "waits for" */
	struct buffer on;     /* "TCP 10.0.0.7:5432", "mutex cache_lock" */
	struct buffer remark; /* "its accept queue is full" */
	struct buffer set;    /* of poll, select or epoll: "3<pipe:[4711]>", a NUL after each */
	uint64_t silent_ns;   /* how long ago a request was sent that has no answer yet */
	bool is_timed;
	bool may_be_idle; /* nothing shows that it has asked for the answer */
	/* For a connection that is noted as accepted. */
	enum {
		CLIENT_NONE,
		CLIENT_LOCAL,
		CLIENT_REMOTE,
	} client;
	bool is_private; /* only a thread of the same process can end it */

	/* Those who can end it: processes, or with @held_by_thread one thread. */
	struct id_list holders;
	const char *relation; /* "held by"; NULL if @on names the holder already */
	bool held_by_thread;
	bool has_all_holders; /* nobody else can */
};

/* The kernel's tables of sockets, processes and open files, each read when it is first needed. */
struct survey;

struct survey *survey_alloc(void);
/* Forgets the tables, and closes every file of the target. */
void survey_end(struct survey *survey);
void survey_free(struct survey *survey);

/*
 * Fills an empty @wait. Without @finds_holders it leaves out those that take a search. Without a
 * @survey it reads nothing at all, and so never blocks.
 */
void wait_describe(struct wait *wait, const struct wait_call *call, struct survey *survey,
		   bool finds_holders);
void wait_copy(struct wait *copy, const struct wait *wait);
void wait_free(struct wait *wait);

/* As events have it: "lock", "file-lock". */
const char *wait_object_name(enum wait_object object);
