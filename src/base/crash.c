#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <ttop/base/crash.h>
#include <ttop/base/limits.h>
#include <ttop/base/macros.h>
#include <unistd.h>

#define MAX_HOOKS 16

static const int fatal_signals[] = { SIGSEGV, SIGBUS,  SIGILL, SIGFPE,
				     SIGABRT, SIGTRAP, SIGSYS, SIGXCPU };

/* Global because a signal handler reads them. */
static struct {
	_Atomic(crash_hook *) run;
	void *context;
} hooks[MAX_HOOKS];
static pid_t own_pid;
static pthread_mutex_t hooks_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction earlier_actions[ARRAY_SIZE(fatal_signals)];

/* A failure is ignored, since ttop is about to end. */
static void say(const char *message)
{
	ssize_t written = write(STDERR_FILENO, message, strlen(message));

	(void)written;
}

static void run_hooks(void)
{
	for (size_t i = MAX_HOOKS; i-- > 0;) {
		crash_hook *run = atomic_exchange(&hooks[i].run, NULL);

		if (run)
			run(hooks[i].context);
	}
}

static const char *last_words(int number)
{
	if (number == SIGXCPU)
		return "ttop: out of CPU time. Raise the limit on that (ulimit -t).\n";
	if (number == SIGSYS)
		return "ttop: a seccomp filter forbids one of its syscalls. Run it outside the "
		       "sandbox.\n";
	return "ttop: crashed. Please report this, with the command line.\n";
}

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaction(fatal_signals[i], &earlier_actions[i], NULL);

	/* Some libraries use what malloc() returns without a check. */
	const char *limit = number == SIGSEGV ? limit_on_memory_reached() : NULL;

	if (limit)
		crash_exit("out of memory", limit);
	run_hooks();
	say(last_words(number));
	raise(number);
}

static void on_ending_signal(int number)
{
	/* The command has this handler too, until its exec. */
	if (getpid() == own_pid)
		run_hooks();
	raise(number);
}

void crash_ending_signals(sigset_t *signals)
{
	static const int standard[] = { SIGHUP,	 SIGUSR1, SIGUSR2, SIGALRM,  SIGVTALRM,
					SIGPROF, SIGIO,	  SIGPWR,  SIGSTKFLT };
	struct sigaction action;

	sigemptyset(signals);
	for (size_t i = 0; i < ARRAY_SIZE(standard); i++)
		sigaddset(signals, standard[i]);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		sigaddset(signals, number);
	for (int number = 1; number <= SIGRTMAX; number++)
		if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN)
			sigdelset(signals, number);
	/* A shell starts a background job with these ignored, and they must still stop a trace. */
	sigaddset(signals, SIGINT);
	sigaddset(signals, SIGQUIT);
	sigaddset(signals, SIGTERM);
}

static void catch_ending_signals(void)
{
	struct sigaction action = { .sa_handler = on_ending_signal, .sa_flags = SA_RESETHAND };
	struct sigaction earlier;

	own_pid = getpid();
	crash_ending_signals(&action.sa_mask);
	/* An ignored signal stays ignored, so that the command inherits that. */
	for (int number = 1; number <= SIGRTMAX; number++)
		if (sigismember(&action.sa_mask, number) && !sigaction(number, NULL, &earlier) &&
		    earlier.sa_handler == SIG_DFL)
			sigaction(number, &action, NULL);
}

void crash_install(void)
{
	static char handler_stack[64 * KIB];
	struct sigaction action = { .sa_sigaction = on_fatal_signal,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK };
	stack_t stack;

	if (!sigaltstack(NULL, &stack) && stack.ss_flags & SS_DISABLE)
		sigaltstack(&(stack_t){ .ss_sp = handler_stack, .ss_size = sizeof(handler_stack) },
			    NULL);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaction(fatal_signals[i], &action, &earlier_actions[i]);
	catch_ending_signals();
}

void crash_hook_add(crash_hook *hook, void *context)
{
	size_t slot = 0;

	pthread_mutex_lock(&hooks_lock);
	while (slot < MAX_HOOKS && hooks[slot].run)
		slot++;
	if (slot == MAX_HOOKS)
		abort();
	hooks[slot].context = context;
	hooks[slot].run = hook;
	pthread_mutex_unlock(&hooks_lock);
}

void crash_hook_remove(crash_hook *hook, void *context)
{
	pthread_mutex_lock(&hooks_lock);
	for (size_t i = 0; i < MAX_HOOKS; i++)
		if (hooks[i].run == hook && hooks[i].context == context)
			hooks[i].run = NULL;
	pthread_mutex_unlock(&hooks_lock);
}

void crash_exit(const char *failure, const char *remedy)
{
	run_hooks();
	say("ttop: ");
	say(failure);
	say(". ");
	say(remedy);
	say("\n");
	_exit(EXIT_FAILURE);
}
