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

/* It holds nothing of the engine's, since its thread may outlive that. */
struct question {
	enum lookup_kind kind;
	struct failure *failure;
	pid_t pid, tid;
	uid_t uid;
	char *text; /* a file's path, or a thread's name */
	struct buffer answer;
};

static void read_source(struct question *question)
{
	pid_t tid = proc_live_thread(question->pid, question->pid);
	const char *path = question->text;

	if ((!tid || *path != '/' ||
	     target_file_read(&question->answer, LARGEST_SOURCE, tid, path)) &&
	    target_file_read(&question->answer, LARGEST_SOURCE, 0, path))
		buffer_clear(&question->answer);
}

/* The name shows whether the process still runs the program that it ran at the event. */
static void read_command_line(struct question *question)
{
	pid_t tid = proc_live_thread(question->pid, question->tid);
	struct proc_status status;

	if (!proc_read_status(tid, &status) && !strcmp(status.comm, question->text))
		file_read(&question->answer, 4 * KIB, "/proc/%d/cmdline", tid);
}

static void answer(void *context)
{
	struct question *question = context;
	struct passwd entry, *user = NULL;
	char room[4 * KIB];

	if (question->kind == LOOKUP_PATH)
		path_failure_explain(question->failure, &question->answer);
	else if (question->kind == LOOKUP_SOURCE)
		read_source(question);
	else if (question->kind == LOOKUP_USER &&
		 !getpwuid_r(question->uid, &entry, room, sizeof(room), &user) && user)
		buffer_add_text(&question->answer, user->pw_name);
	else if (question->kind == LOOKUP_COMMAND_LINE)
		read_command_line(question);
	buffer_text(&question->answer);
}

static void take_answer(void *owner, void *context)
{
	struct question *question = context;
	struct lookup *lookup = owner;

	if (!lookup)
		return;
	buffer_free(&lookup->answer);
	lookup->answer = question->answer;
	question->answer = (struct buffer){ 0 };
	lookup->job = NULL;
	lookup->answered = true;
}

static void free_question(void *context)
{
	struct question *question = context;

	path_failure_free(question->failure);
	buffer_free(&question->answer);
	free(question->text);
	free(question);
}

bool lookup_is_stuck(struct screen *screen, enum lookup_kind kind)
{
	const struct lookup *lookup = &screen->lookups->of_kind[kind];

	return lookup->job && monotonic_ns() - lookup->asked_ns > STUCK_NS;
}

/* A new question for the caller to fill and ask(); NULL if @key's is known, or must wait. */
static struct question *begin(struct screen *screen, enum lookup_kind kind, uint64_t key)
{
	struct lookup *lookup = &screen->lookups->of_kind[kind];

	if ((lookup->asked_ns && lookup->key == key) ||
	    (lookup->job && !lookup_is_stuck(screen, kind)) ||
	    jobs_that_may_hang(screen) >= MAX_HUNG_THREADS)
		return NULL;
	job_disown(lookup->job);
	*lookup = (struct lookup){ key, monotonic_ns(), .answer = lookup->answer };

	struct question *question = xnew(struct question);

	question->kind = kind;
	return question;
}

static const struct buffer *ask(struct screen *screen, enum lookup_kind kind, uint64_t key,
				struct question *question)
{
	static const struct job_class class = { JOB_MAY_HANG, answer, take_answer, free_question };
	struct lookup *lookup = &screen->lookups->of_kind[kind];

	if (question)
		lookup->job = job_start(screen, &class, lookup, question);
	return lookup->answered && lookup->key == key ? &lookup->answer : NULL;
}

/* "Now" moves on, so the answer is renewed every few seconds; the old one shows meanwhile. */
const struct buffer *lookup_path_failure(struct screen *screen, const struct event *event)
{
	struct lookup *lookup = &screen->lookups->of_kind[LOOKUP_PATH];
	uint64_t key = path_failure_key(event);
	bool renews = lookup->key == key && lookup->answered && !lookup->job &&
		      monotonic_ns() - lookup->asked_ns > 2 * NS_PER_S;

	lookup->asked_ns = renews ? 0 : lookup->asked_ns;

	struct question *question = begin(screen, LOOKUP_PATH, key);

	lookup->answered |= renews;
	if (question)
		question->failure = path_failure_alloc(event);
	return ask(screen, LOOKUP_PATH, key, question);
}

const struct buffer *lookup_command_line(struct screen *screen, const struct task *task)
{
	struct question *question = begin(screen, LOOKUP_COMMAND_LINE, task->shared.hash);

	if (question) {
		question->pid = task->pid;
		question->tid = task->tid;
		question->text = xstrdup(task->comm);
	}
	return ask(screen, LOOKUP_COMMAND_LINE, task->shared.hash, question);
}

const struct buffer *lookup_user_name(struct screen *screen, uid_t uid)
{
	struct question *question = begin(screen, LOOKUP_USER, uid);

	if (question)
		question->uid = uid;
	return ask(screen, LOOKUP_USER, uid, question);
}

const struct buffer *lookup_source(struct screen *screen, const struct task *task, const char *file)
{
	pid_t pid = task && !screen->status.recorded ? task->pid : 0;
	uint64_t key = hash_add(hash_text(file), pid);
	struct question *question = begin(screen, LOOKUP_SOURCE, key);

	if (question) {
		question->pid = pid;
		question->text = xstrdup(file);
	}
	return ask(screen, LOOKUP_SOURCE, key, question);
}

void lookups_free(struct lookups *lookups)
{
	for (size_t i = 0; i < LOOKUP_KIND_COUNT; i++)
		buffer_free(&lookups->of_kind[i].answer);
}
