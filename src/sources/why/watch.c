/* Starts and stops watches. Any thread requests one; the control thread carries it out. */
#include "private.h"

#include <stdio.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>
#include <ttop/engine/for_sources.h>
#include <ttop/kernel/machine.h>
#include <ttop/kernel/proc.h>
#include <ttop/kernel/tracefs.h>
#include <unistd.h>

/* On a whole system, the processes whose every kernel function is traced. */
#define MAX_FOLLOWED 16

struct why *why_alloc(struct source *syscalls, bool always)
{
	struct why *why = xnew(struct why);

	why->source = syscalls;
	why->always = always;
	pthread_mutex_init(&why->lock, NULL);
	return why;
}

static void forget_suspects(void *context)
{
	struct why *why = context;

	vector_for_each(task, &why->suspects)
		shared_put(*task);
	vector_free(&why->suspects);
}

void why_free(struct why *why)
{
	if (!why)
		return;
	forget_suspects(why);
	name_list_free(&why->calls);
	kernel_lines_close(why->lines);
	kernel_code_free(why->code);
	why_status_free(&why->status);
	pthread_mutex_destroy(&why->lock);
	free(why);
}

static void close_recorder(struct why *why)
{
	struct recorder *recorder = why->recorder;

	capture_set(why->source->engine, why->recorder, NULL);
	recorder_close(recorder);
	vector_free(&why->followed);
}

/* What the control thread fetches from capture. */
struct handover {
	struct why *why;
	__typeof__(((struct why *)NULL)->suspects) suspects;
};

static void take_suspects(void *context)
{
	struct handover *handover = context;

	handover->suspects = handover->why->suspects;
	memset(&handover->why->suspects, 0, sizeof(handover->suspects));
}

static bool follow(struct why *why, pid_t pid, struct id_list *tids)
{
	if (id_list_has(&why->followed, pid))
		return true;
	if (why->followed.count == MAX_FOLLOWED && !why->told_of_limit) {
		why->told_of_limit = true;
		engine_notice(why->source->engine,
			      "--why: %d processes are watched, so the failures of others have no "
			      "origin. Choose one with -p.",
			      MAX_FOLLOWED);
	}
	if (pid == getpid() || why->followed.count == MAX_FOLLOWED ||
	    machine_list_ids(tids, "/proc/%d/task", pid))
		return false;
	id_list_add(&why->followed, pid);
	return true;
}

/* For a process that has ended, its nearest ancestor but init is traced: it may start it again. */
static void follow_task(struct why *why, const struct task *task, struct id_list *tids)
{
	const char *parents = string_text(task->parents);

	if (follow(why, task->pid, tids))
		return;
	while (parents && (parents = strchr(parents, '/'))) {
		char *end;
		pid_t pid = (pid_t)strtol(++parents, &end, 10);

		if (pid > 1 && (!*end || starts_with(end, " < ")) && follow(why, pid, tids))
			return;
	}
}

/* Tracing every task costs too much, so only the processes that failed are traced. */
static void list_new_threads(struct why *why, const struct why_status *status, struct id_list *tids)
{
	pid_t command = engine_waiting_command(why->source->engine);
	struct handover handover = { why };

	capture_call(why->source->engine, take_suspects, &handover);
	for (size_t i = why->followed.count; i-- > 0;)
		if (!proc_live_thread(why->followed.items[i], why->followed.items[i]))
			vector_remove(&why->followed, i, 1);
	if (command)
		follow(why, command, tids);
	if (status->question && status->question->task && !why->recorder)
		follow_task(why, status->question->task, tids);
	vector_for_each(task, &handover.suspects) {
		follow_task(why, *task, tids);
		shared_put(*task);
	}
	vector_free(&handover.suspects);
}

static int load_code(struct why *why, struct error *err)
{
	const char *vmlinux = engine_options(why->source->engine)->vmlinux;

	if (why->code)
		return 0;
	why->code = kernel_code_load(err);
	if (!why->code)
		return -1;
	why->lines = kernel_lines_open(kernel_code_symbols(why->code), vmlinux, err);
	return !why->lines && vmlinux ? -1 : 0;
}

static int open_recorder(struct why *why, const struct why_status *status,
			 const struct id_list *tids, struct error *err)
{
	struct name_list asked = { 0 };
	struct recorder *recorder = NULL;

	if (!why->always && status->question)
		name_list_add(&asked, status->question->type->name);
	if (!load_code(why, err))
		recorder = recorder_open(why->source, why->code, why->always ? &why->calls : &asked,
					 tids, why->lines, err);
	name_list_free(&asked);
	capture_set(why->source->engine, why->recorder, recorder);
	return recorder ? recorder_enable(recorder, err) : -1;
}

static int follow_whole_system(struct why *why, const struct why_status *status, struct error *err)
{
	struct id_list tids = { 0 };
	int result = 0;

	list_new_threads(why, status, &tids);
	if (tids.count)
		result = why->recorder ? recorder_follow(why->recorder, &tids, err) :
					 open_recorder(why, status, &tids, err);
	else if (!why->recorder && !why->always)
		result = error_set(err, "the process has ended, and so have those that started it. "
					"Run it under ttop, or ask about a process that lives.");
	vector_free(&tids);
	return result;
}

static int arm(struct why *why, const struct why_status *status, struct error *err)
{
	if (target_is_system(engine_target(why->source->engine)))
		return follow_whole_system(why, status, err);
	return why->recorder ? 0 : open_recorder(why, status, NULL, err);
}

void why_conclude(struct why *why, enum why_phase phase, const char *note)
{
	why->status.phase = phase;
	snprintf(why->status.note.text, sizeof(why->status.note.text), "%s", note ? note : "");
	if (why->always && phase != WHY_GAVE_UP)
		return;
	if (why->always)
		engine_notice(why->source->engine, "--why has stopped: %s", note);
	why->active = false;
	why_post_update(why);
}

static void start_afresh(struct why *why)
{
	close_recorder(why);
	capture_call(why->source->engine, forget_suspects, why);
	kernel_lines_close(why->lines);
	why->lines = NULL;
	kernel_code_free(why->code);
	why->code = NULL;
}

static int update(struct why *why, struct error *err)
{
	pthread_mutex_lock(&why->lock);
	why->update_posted = false;

	unsigned int asked = why->asked;
	bool active = why->active;

	pthread_mutex_unlock(&why->lock);

	struct why_status status = why_status(why);
	int result = 0;

	if (!active || (asked != why->served && !why->always))
		start_afresh(why);
	why->served = asked;
	/* A command that has ended may yet be run again, which starts the source anew. */
	if (active && status.running && !(why->started && engine_status(why->source->engine).ended))
		result = arm(why, &status, err);
	else if (active)
		result = tracing_check(TRACING_FUNCTIONS, err);
	why_status_free(&status);
	pthread_mutex_lock(&why->lock);
	if (result && asked == why->asked && !(why->always && !why->started)) {
		why_conclude(why, WHY_GAVE_UP, err->text);
	} else if (why->status.phase == WHY_PREPARING && !why->update_posted) {
		why->status.phase = WHY_LISTENING;
		why->status.deadline_ns = monotonic_ns() + WHY_PATIENCE_S * NS_PER_S;
	}
	pthread_mutex_unlock(&why->lock);
	return result;
}

static void run_update(void *context)
{
	struct error err;

	update(context, &err);
}

void why_post_update(struct why *why)
{
	if (!why->update_posted)
		engine_post(why->source->engine, run_update, why);
	why->update_posted = true;
}

static void set_running(struct why *why, bool running)
{
	pthread_mutex_lock(&why->lock);
	why->status.running = running;
	why->active = why->always || why_is_waiting(why->status.phase);
	if (running && why_is_waiting(why->status.phase))
		why->status.phase = WHY_PREPARING;
	pthread_mutex_unlock(&why->lock);
}

int why_start(struct why *why, struct name_list calls, struct error *err)
{
	name_list_free(&why->calls);
	why->calls = calls;
	if (why->always && tracing_check(TRACING_FUNCTIONS, err))
		return error_set(err, "--why: %s", err->text);
	why->started = false;
	set_running(why, true);
	/* If a watch from the screen fails, the syscall source keeps running. */
	if (why->active && update(why, err) && why->always) {
		why_stop(why);
		return error_set(err, "--why: %s", err->text);
	}
	why->started = true;
	return 0;
}

void why_stop(struct why *why)
{
	set_running(why, false);
	close_recorder(why);
}

void why_after_round(struct why *why)
{
	char note[160];

	if (!why->active || !why->recorder)
		return;
	pthread_mutex_lock(&why->lock);
	if (recorder_overloaded(why->recorder)) {
		why_conclude(
			why, WHY_GAVE_UP,
			"the target runs kernel functions faster than ttop can drain. Name the "
			"calls with -e and the failing thread with -t, or raise --buffer.");
	} else if (why_is_waiting(why->status.phase) && why->status.phase != WHY_PREPARING &&
		   !why->always && monotonic_ns() > why->status.deadline_ns) {
		snprintf(note, sizeof(note), "the failure did not come again within %d s.",
			 WHY_PATIENCE_S);
		why_conclude(why, WHY_GAVE_UP, note);
	}
	pthread_mutex_unlock(&why->lock);
}

void why_watch(struct why *why, const struct event *failure)
{
	pthread_mutex_lock(&why->lock);
	why_status_free(&why->status);
	why->status = (struct why_status){ WHY_PREPARING, event_copy(failure),
					   .running = why->status.running };
	why->asked++;
	why->active = true;
	why_post_update(why);
	pthread_mutex_unlock(&why->lock);
}

void why_cancel(struct why *why)
{
	pthread_mutex_lock(&why->lock);
	if (why_is_waiting(why->status.phase))
		why_conclude(why, WHY_IDLE, NULL);
	pthread_mutex_unlock(&why->lock);
}

struct why_status why_status(struct why *why)
{
	pthread_mutex_lock(&why->lock);

	struct why_status status = why->status;

	status.question = status.question ? event_copy(status.question) : NULL;
	status.answer = status.answer ? event_copy(status.answer) : NULL;
	pthread_mutex_unlock(&why->lock);
	return status;
}

void why_status_free(struct why_status *status)
{
	event_free(status->question);
	event_free(status->answer);
	status->question = status->answer = NULL;
}
