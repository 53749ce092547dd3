/* Runs the rules on a thread of its own, within a budget, and remembers their recent answers. */
#include <errno.h>
#include <ttop/base/errnos.h>
#include <ttop/base/hash.h>
#include <ttop/base/thread.h>
#include <ttop/base/units.h>

#include "causes/table.h"

#define REMEMBERED_QUESTIONS 1024
/* An event waits this long at most. A thread that spent half of it on one look is replaced. */
#define PATIENCE_NS (5 * NS_PER_S)
#define MAX_THREADS 8
#define MAX_TEXT_BYTES (12 * KIB)

/* Each errno has its own budget, so that a flood of one leaves the others their causes. */
#define BUDGETS 256
#define MAX_WAITING 4096
#define BURST_NS (500 * NS_PER_MS)
#define CPU_SHARE 20 /* after a burst, one part in this many */
#define QUICK_LOOK_NS (10 * NS_PER_US)

/* A failure that has come this often in a row gets an answer that is a little older than itself. */
#define FRESH_LOOKS 8
#define REUSE_NS (NS_PER_S / 4)

struct question {
	struct shared shared;	 /* its hash is the failure's key */
	struct failure *failure; /* until it is answered */
	/* In place of a failure. */
	job_function *job;
	struct shared *subject;
	struct question *next;
	struct budget *budget;
	uint64_t asked_ns;
	unsigned int repeats;
	atomic_bool is_abandoned;

	/* The thread that answers writes these, and then sets @is_answered. */
	atomic_bool is_answered;
	bool was_skipped;
	uint64_t answered_ns, cost_ns;
	struct value cause[CAUSE_SLOTS];
};

struct budget {
	uint64_t repaid_ns; /* when the CPU time that it has used is paid for */
	unsigned int waiting;
};

/* Threads hold references, since one that hangs outlives the engine. */
struct explainer {
	struct shared shared;
	struct question *remembered[REMEMBERED_QUESTIONS];
	uint64_t skipped;

	pthread_mutex_t lock; /* for the rest; nobody holds it during a look */
	pthread_cond_t changed;
	struct question *first, **last;
	struct budget budgets[BUDGETS], job_budget;
	pthread_t thread; /* the one that takes questions, if @has_thread */
	bool has_thread, is_ending;
	unsigned int threads;
	uint64_t busy_since_ns; /* 0 while it is idle */
};

static void destroy_question(struct shared *object)
{
	struct question *question = container_of(object, struct question, shared);

	failure_free(question->failure);
	shared_put(question->subject);
	for (size_t i = 0; i < CAUSE_SLOTS; i++)
		shared_put(question->cause[i].as.string);
	free(question);
}

static void destroy_explainer(struct shared *object)
{
	struct explainer *explainer = container_of(object, struct explainer, shared);

	for (struct question *question; (question = explainer->first); shared_put(question))
		explainer->first = question->next;
	pthread_cond_destroy(&explainer->changed);
	pthread_mutex_destroy(&explainer->lock);
	free(explainer);
}

struct explainer *explainer_alloc(void)
{
	struct explainer *explainer = shared_alloc(sizeof(*explainer), 0, destroy_explainer);

	pthread_mutex_init(&explainer->lock, NULL);
	condition_init(&explainer->changed);
	explainer->last = &explainer->first;
	return explainer;
}

static struct value text_value(enum value_kind kind, const char *text, size_t length)
{
	return value_string(kind, string_alloc(text, length));
}

static void find_cause(struct question *question)
{
	struct inquiry inquiry;

	inquiry_init(&inquiry, question->failure, false);
	if (rules_apply(&inquiry)) {
		const char *when = inquiry.at_call ? "at-call" : "later";

		question->cause[CAUSE_TEXT] = text_value(VALUE_STRING, inquiry.text.data,
							 MIN(inquiry.text.length, MAX_TEXT_BYTES));
		question->cause[CAUSE_WHEN] = text_value(VALUE_TEXT, when, strlen(when));
		question->cause[CAUSE_HOLDERS] = text_value(
			VALUE_LIST, buffer_text(&inquiry.holders), inquiry.holders.length);
	}
	inquiry_free(&inquiry);
}

static void look(struct question *question)
{
	uint64_t start_ns = thread_cpu_time_ns();

	if (question->job)
		question->job(question->subject);
	else
		find_cause(question);
	question->cost_ns = thread_cpu_time_ns() - start_ns;
}

static bool is_spent(const struct budget *budget, uint64_t now_ns)
{
	return budget->repaid_ns > now_ns + BURST_NS * CPU_SHARE;
}

/* Those that wait count too. Else a flood would queue thousands, only to have them skipped. */
static bool has_room(const struct budget *budget, uint64_t now_ns)
{
	struct budget promised = { budget->repaid_ns +
				   budget->waiting * QUICK_LOOK_NS * CPU_SHARE };

	return budget->waiting < MAX_WAITING && !is_spent(&promised, now_ns);
}

static bool takes_questions(const struct explainer *explainer)
{
	return explainer->has_thread && pthread_equal(explainer->thread, pthread_self());
}

/* With the lock, which it releases meanwhile. */
static void answer_first(struct explainer *explainer)
{
	struct question *question = explainer->first;
	struct budget *budget = question->budget;

	explainer->first = question->next;
	if (!explainer->first)
		explainer->last = &explainer->first;
	explainer->busy_since_ns = monotonic_ns();
	question->was_skipped = question->is_abandoned || is_spent(budget, monotonic_ns());
	pthread_mutex_unlock(&explainer->lock);

	if (!question->was_skipped)
		look(question);
	failure_free(question->failure);
	question->failure = NULL;
	question->answered_ns = monotonic_ns();

	pthread_mutex_lock(&explainer->lock);
	budget->repaid_ns =
		MAX(budget->repaid_ns, question->answered_ns) + question->cost_ns * CPU_SHARE;
	budget->waiting--;
	if (takes_questions(explainer))
		explainer->busy_since_ns = 0;
	question->is_answered = true;
	shared_put(question);
}

static void *run(void *context)
{
	struct explainer *explainer = context;

	pthread_mutex_lock(&explainer->lock);
	while (takes_questions(explainer) && !explainer->is_ending) {
		if (explainer->first)
			answer_first(explainer);
		else
			pthread_cond_wait(&explainer->changed, &explainer->lock);
	}
	explainer->threads--;
	pthread_mutex_unlock(&explainer->lock);
	shared_put(explainer);
	return NULL;
}

/* With the lock. Returns whether a thread takes questions. */
static bool ensure_thread(struct explainer *explainer)
{
	if (explainer->has_thread && explainer->busy_since_ns &&
	    monotonic_ns() - explainer->busy_since_ns > PATIENCE_NS / 2) {
		pthread_detach(explainer->thread);
		explainer->has_thread = false;
	}
	if (!explainer->has_thread && explainer->threads < MAX_THREADS) {
		explainer->thread = thread_spawn("ttop-causes", run, shared_get(explainer));
		explainer->has_thread = true;
		explainer->busy_since_ns = 0;
		explainer->threads++;
	}
	return explainer->has_thread;
}

void explainer_free(struct explainer *explainer)
{
	if (!explainer)
		return;
	for (size_t i = 0; i < REMEMBERED_QUESTIONS; i++)
		shared_put(explainer->remembered[i]);
	pthread_mutex_lock(&explainer->lock);
	explainer->is_ending = true;

	bool is_idle = !explainer->busy_since_ns;

	pthread_cond_broadcast(&explainer->changed);
	pthread_mutex_unlock(&explainer->lock);
	if (explainer->has_thread && is_idle)
		pthread_join(explainer->thread, NULL);
	else if (explainer->has_thread)
		pthread_detach(explainer->thread);
	shared_put(explainer);
}

/* Whether a cause can quote a size or an id that the call was given. */
static bool depends_on_numbers(int error)
{
	return error == ENOMEM || error == EINVAL || error == EMSGSIZE || error == EPERM ||
	       error == E2BIG || error == EBADF;
}

static uint64_t key_of(const struct event *event, const struct evidence *evidence)
{
	const uint64_t facts[] = {
		evidence->skipped_entry,
		evidence->task.root_mount,
		evidence->task.network_namespace,
		evidence->socket.peer_port,
		evidence->exec.bytes,
		evidence->death.sender.pid,
		evidence->unread_path.offset,
		depends_on_numbers(event_errno(event)) ?
			hash_bytes(evidence->args, sizeof(evidence->args)) :
			0,
		evidence->descriptor.drops[DROP_OUTGOING].reason,
		evidence->descriptor.drops[DROP_INCOMING].reason,
		evidence->remark.lacked_capability ? evidence->remark.capability + 1 : 0,
		hash_bytes(evidence->remark.text,
			   strnlen(evidence->remark.text, sizeof(evidence->remark.text))),
		hash_bytes(&evidence->unreturned, sizeof(evidence->unreturned)),
		hash_bytes(&evidence->input, evidence->input_size),
	};

	return hash_add(event_failure_key(event), hash_bytes(facts, sizeof(facts)));
}

/* A look that ends after a failure serves it as well as a new one would. */
static bool serves(const struct question *question, const struct event *event)
{
	if (!question->is_answered)
		return !question->is_abandoned;

	uint64_t reuse_ns = MAX(REUSE_NS, question->cost_ns * CPU_SHARE);

	return event->time_ns <=
	       question->answered_ns + (question->repeats < FRESH_LOOKS ? 0 : reuse_ns);
}

/* With the lock, under which the caller completes the question. NULL if there is no room. */
static struct question *add_question(struct explainer *explainer, uint64_t key,
				     struct budget *budget)
{
	uint64_t now_ns = monotonic_ns();

	if (!has_room(budget, now_ns) || !ensure_thread(explainer))
		return NULL;

	struct question *question = shared_alloc(sizeof(*question), key, destroy_question);

	question->budget = budget;
	question->asked_ns = now_ns;
	budget->waiting++;
	*explainer->last = shared_get(question);
	explainer->last = &question->next;
	pthread_cond_signal(&explainer->changed);
	return question;
}

static struct question *enqueue(struct explainer *explainer, uint64_t key,
				const struct event *event, const struct evidence *evidence)
{
	pthread_mutex_lock(&explainer->lock);

	struct question *question =
		add_question(explainer, key, &explainer->budgets[event_errno(event) % BUDGETS]);

	if (question)
		question->failure = failure_alloc(event, evidence);
	pthread_mutex_unlock(&explainer->lock);
	return question;
}

struct question *explainer_post(struct explainer *explainer, job_function *job, void *subject,
				bool is_paced)
{
	pthread_mutex_lock(&explainer->lock);
	if (is_paced)
		explainer->job_budget.repaid_ns = 0;

	struct question *question = add_question(explainer, 0, &explainer->job_budget);

	if (question) {
		question->job = job;
		question->subject = shared_get(subject);
	}
	pthread_mutex_unlock(&explainer->lock);
	return question;
}

struct question *explainer_ask(struct explainer *explainer, const struct event *event,
			       const struct evidence *evidence)
{
	uint64_t key = key_of(event, evidence);
	struct question **place = &explainer->remembered[key % REMEMBERED_QUESTIONS];
	struct question *earlier = *place && (*place)->shared.hash == key ? *place : NULL,
			*question;

	if (earlier && serves(earlier, event))
		return shared_get(earlier);
	if (!rules_cover(event, evidence))
		return NULL;
	question = enqueue(explainer, key, event, evidence);
	if (!question) {
		explainer->skipped++;
		return NULL;
	}
	if (earlier && question->asked_ns - earlier->asked_ns < PATIENCE_NS)
		question->repeats = earlier->repeats + 1;
	shared_put(*place);
	*place = shared_get(question);
	return question;
}

bool explainer_answer(struct explainer *explainer, struct question *question, bool give_up,
		      struct value cause[CAUSE_SLOTS])
{
	if (question->is_answered) {
		memcpy(cause, question->cause, sizeof(question->cause));
		explainer->skipped += question->was_skipped;
		return true;
	}
	if (!give_up && monotonic_ns() - question->asked_ns < PATIENCE_NS) {
		pthread_mutex_lock(&explainer->lock);
		ensure_thread(explainer);
		pthread_mutex_unlock(&explainer->lock);
		return false;
	}
	question->is_abandoned = true;
	explainer->skipped++;
	memset(cause, 0, sizeof(question->cause));
	return true;
}

bool question_was_answered(const struct question *question)
{
	return question->is_answered && !question->was_skipped;
}

uint64_t explainer_skipped(const struct explainer *explainer)
{
	return explainer->skipped;
}
