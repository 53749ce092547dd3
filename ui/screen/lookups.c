#include <pwd.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/units.h>
#include <ttop/explain/path_failure.h>
#include <ttop/process/target_file.h>
#include <unistd.h>

#include "lookups.h"
#include "screen_private.h"

#define STUCK_NS (NS_PER_S / 2)
#define MAX_HUNG_THREADS 16
#define LARGEST_SOURCE (4 * MIB)

/* It must not point into the engine, since its thread may outlive the engine. */
struct request {
	enum lookup_kind kind;
	struct failure *failure;
	pid_t pid, tid;
	uid_t uid;
	char *text; /* a file's path, or a thread's name */
	struct buffer answer;
};

static void read_source(struct request *request)
{
	pid_t tid = proc_live_thread(request->pid, request->pid);
	const char *path = request->text;

	if ((!tid || *path != '/' ||
	     target_file_read(&request->answer, LARGEST_SOURCE, tid, path)) &&
	    target_file_read(&request->answer, LARGEST_SOURCE, 0, path))
		buffer_clear(&request->answer);
}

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
		read_source(request);
	else if (request->kind == LOOKUP_USER &&
		 !getpwuid_r(request->uid, &entry, room, sizeof(room), &user) && user)
		buffer_add_text(&request->answer, user->pw_name);
	else if (request->kind == LOOKUP_COMMAND_LINE)
		read_command_line(request);
	buffer_text(&request->answer);
}

static void take_answer(void *owner, void *context)
{
	struct request *request = context;
	struct lookup *lookup = owner;

	if (!lookup)
		return;
	buffer_free(&lookup->answer);
	lookup->answer = request->answer;
	request->answer = (struct buffer){ 0 };
	lookup->job = NULL;
	lookup->answered = true;
}

static void free_request(void *context)
{
	struct request *request = context;

	path_failure_free(request->failure);
	buffer_free(&request->answer);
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
	*lookup = (struct lookup){ key, monotonic_ns(), .answer = lookup->answer };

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

const struct buffer *lookup_source(struct screen *screen, const struct task *task, const char *file)
{
	pid_t pid = task && !screen->status.recorded ? task->pid : 0;
	uint64_t key = hash_add(hash_text(file), pid);
	struct request *request = begin(screen, LOOKUP_SOURCE, key);

	if (request) {
		request->pid = pid;
		request->text = xstrdup(file);
	}
	return ask(screen, LOOKUP_SOURCE, key, request);
}

void lookups_free(struct lookups *lookups)
{
	for (size_t i = 0; i < LOOKUP_KIND_COUNT; i++)
		buffer_free(&lookups->of_kind[i].answer);
}
