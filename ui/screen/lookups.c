#include <pwd.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/units.h>
#include <ttop/callchain/frame_files.h>
#include <ttop/explain/path_failure.h>
#include <unistd.h>

#include "lookups.h"
#include "screen_private.h"

#define STUCK_NS (NS_PER_S / 2)
#define MAX_HUNG_THREADS 16

/* It must not point into the engine, since its thread may outlive the engine. */
struct request {
	enum lookup_kind kind;
	struct failure *failure;
	pid_t pid, tid;
	uid_t uid;
	char *text;		  /* a thread's name */
	struct frame_query frame; /* with references to its task and stack */
	struct buffer answer, subject;
};

/* Compares the thread's name, to notice a process that has run another program since the event. */
static void read_command_line(struct request *request)
{
	pid_t tid = proc_live_thread(request->pid, request->tid);
	struct proc_status status;

	if (!proc_read_status(tid, &status) && !strcmp(status.comm, request->text))
		file_read(&request->answer, 4 * KIB, "/proc/%d/cmdline", tid);
}

static void answer(void *context)
{
	struct request *request = context;
	struct passwd entry, *user = NULL;
	char room[4 * KIB];

	if (request->kind == LOOKUP_PATH)
		path_failure_explain(request->failure, &request->answer);
	else if (request->kind == LOOKUP_SOURCE)
		frame_read_source(&request->frame, &request->subject, &request->answer);
	else if (request->kind == LOOKUP_PACKAGE)
		frame_find_package(&request->frame, &request->subject, &request->answer);
	else if (request->kind == LOOKUP_USER &&
		 !getpwuid_r(request->uid, &entry, room, sizeof(room), &user) && user)
		buffer_add_text(&request->answer, user->pw_name);
	else if (request->kind == LOOKUP_COMMAND_LINE)
		read_command_line(request);
	buffer_text(&request->answer);
	buffer_text(&request->subject);
}

static void take_answer(void *owner, void *context)
{
	struct request *request = context;
	struct lookup *lookup = owner;

	if (!lookup)
		return;
	buffer_free(&lookup->answer);
	buffer_free(&lookup->subject);
	lookup->answer = request->answer;
	lookup->subject = request->subject;
	request->answer = request->subject = (struct buffer){ 0 };
	lookup->job = NULL;
	lookup->answered = true;
}

static void free_request(void *context)
{
	struct request *request = context;

	path_failure_free(request->failure);
	buffer_free(&request->answer);
	buffer_free(&request->subject);
	shared_put(request->frame.task);
	shared_put(request->frame.stack);
	free(request->text);
	free(request);
}

bool lookup_is_stuck(struct screen *screen, enum lookup_kind kind)
{
	const struct lookup *lookup = &screen->lookups->of_kind[kind];

	return lookup->job && monotonic_ns() - lookup->asked_ns > STUCK_NS;
}

/* Returns a request to fill in and start; NULL if @key is already answered, or has to wait. */
static struct request *begin(struct screen *screen, enum lookup_kind kind, uint64_t key)
{
	struct lookup *lookup = &screen->lookups->of_kind[kind];

	if ((lookup->asked_ns && lookup->key == key) ||
	    (lookup->job && !lookup_is_stuck(screen, kind)) ||
	    jobs_that_may_hang(screen) >= MAX_HUNG_THREADS)
		return NULL;
	job_disown(lookup->job);
	*lookup = (struct lookup){ key, monotonic_ns(), .answer = lookup->answer,
				   .subject = lookup->subject };

	struct request *request = xnew(struct request);

	request->kind = kind;
	return request;
}

static const struct buffer *ask(struct screen *screen, enum lookup_kind kind, uint64_t key,
				struct request *request)
{
	static const struct job_class class = { JOB_MAY_HANG, answer, take_answer, free_request };
	struct lookup *lookup = &screen->lookups->of_kind[kind];

	if (request)
		lookup->job = job_start(screen, &class, lookup, request);
	return lookup->answered && lookup->key == key ? &lookup->answer : NULL;
}

/* Files change, so the answer is renewed every few seconds. The old one is shown meanwhile. */
const struct buffer *lookup_path_failure(struct screen *screen, const struct event *event)
{
	struct lookup *lookup = &screen->lookups->of_kind[LOOKUP_PATH];
	uint64_t key = path_failure_key(event);
	bool renews = lookup->key == key && lookup->answered && !lookup->job &&
		      monotonic_ns() - lookup->asked_ns > 2 * NS_PER_S;

	lookup->asked_ns = renews ? 0 : lookup->asked_ns;

	struct request *request = begin(screen, LOOKUP_PATH, key);

	lookup->answered |= renews;
	if (request)
		request->failure = path_failure_alloc(event);
	return ask(screen, LOOKUP_PATH, key, request);
}

const struct buffer *lookup_command_line(struct screen *screen, const struct task *task)
{
	struct request *request = begin(screen, LOOKUP_COMMAND_LINE, task->shared.hash);

	if (request) {
		request->pid = task->pid;
		request->tid = task->tid;
		request->text = xstrdup(task->comm);
	}
	return ask(screen, LOOKUP_COMMAND_LINE, task->shared.hash, request);
}

const struct buffer *lookup_user_name(struct screen *screen, uid_t uid)
{
	struct request *request = begin(screen, LOOKUP_USER, uid);

	if (request)
		request->uid = uid;
	return ask(screen, LOOKUP_USER, uid, request);
}

const struct lookup *lookup_frame(struct screen *screen, enum lookup_kind kind,
				  const struct event *event, const struct stack_line *line)
{
	const struct location *location = line->frame->location;
	uint64_t key = hash_add(hash_text(line->name->file), hash_text(location->object));

	key = hash_add(key, event->task ? event->task->shared.hash : 0);
	/* Java's file has no directory. */
	key = hash_add(key,
		       location->language == LANGUAGE_JAVA ? hash_text(line->name->symbol) : 0);

	struct request *request = begin(screen, kind, key);

	if (request)
		request->frame =
			(struct frame_query){ shared_get(event->task), shared_get(event->stack),
					      *line, event->time_ns, screen->status.recorded };
	return ask(screen, kind, key, request) ? &screen->lookups->of_kind[kind] : NULL;
}

void lookups_free(struct lookups *lookups)
{
	for (size_t i = 0; i < LOOKUP_KIND_COUNT; i++) {
		buffer_free(&lookups->of_kind[i].answer);
		buffer_free(&lookups->of_kind[i].subject);
	}
}
