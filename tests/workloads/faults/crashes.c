/* Ends in a fatal signal, in the way that its argument names. */
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum state {
	OPEN = 1,
	CLOSED = -2
};

struct account {
	int id;
	enum state state;
	struct account *next;
	char tag[4];
};

static volatile int zero, sink;
static sigjmp_buf recovery;

static inline __attribute__((always_inline)) int id_of(struct account *account, short bias)
{
	return account->id + bias;
}

KEPT int settle(struct account *account, long amount, const char *reason, bool urgent)
{
	volatile double rate = 1.25;
	volatile unsigned int flags = 4000000000;
	volatile char grade = 'B';
	volatile int days[3] = { 7, -14, 30 };

	/* The locals must have their values before the fault. */
	__asm__ volatile("" ::: "memory");
	sink = id_of(account->next, -3);
	return (int)(amount + (long)rate) + reason[0] + urgent + (int)flags + grade + days[1];
}

KEPT int review(int id, enum state state)
{
	struct account account = { id, state, NULL, "ab" };
	char note[24];

	snprintf(note, sizeof(note), "case %d", id);
	return settle(&account, -5000000000L * id, "overdue", id > 1) + settle(NULL, 0, note, 0);
}

KEPT void check(int quantity)
{
	assert(quantity == 42);
}

KEPT void release(void)
{
	char *volatile block = malloc(20);

	free(block);
	free(block); /* NOLINT(clang-analyzer-unix.Malloc) */
	sink = 0;
}

KEPT int divide(int total)
{
	return total / zero;
}

KEPT void trap(void)
{
	__builtin_trap();
}

KEPT void breakpoint(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__asm__ volatile("int3");
#else
	__asm__ volatile("brk #0");
#endif
}

KEPT int pong(int depth);

KEPT int ping(int depth)
{
	sink = depth < 0 ? 0 : pong(depth + 1);
	return sink;
}

KEPT int pong(int depth)
{
	sink = ping(depth + 1);
	return sink;
}

static void *overflow_thread(void *unused)
{
	ping(zero);
	return NULL;
}

KEPT void take_huge_frame(void)
{
	volatile unsigned char huge[4 << 20];

	huge[4096] = 1;
	sink = huge[4096];
}

/* It faults near the stack pointer too, but at the stack's other end. */
KEPT void read_past_stack(void)
{
	for (volatile unsigned char *at = __builtin_frame_address(0);; at++)
		sink = *at;
}

static void recover(int number)
{
	siglongjmp(recovery, 1);
}

static void report_and_raise(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

/* Signals that it has survived are not to blame for the abort. */
KEPT void give_up(void)
{
	signal(SIGILL, recover);
	signal(SIGTRAP, recover);
	signal(SIGSEGV, recover);
	if (!sigsetjmp(recovery, 1))
		trap();
	if (!sigsetjmp(recovery, 1))
		review(1, OPEN);
	fputs("one\ntwo\nthree\nfour\nout of \033[2Jluck\n", stderr);
	abort();
}

int main(int argc, char **argv)
{
	const char *how = argv[argc - 1];
	pthread_t thread;

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 19, 1 << 19 });
	if (!strcmp(how, "handled-assert"))
		signal(SIGABRT, report_and_raise);
	if (strstr(how, "assert"))
		check(argc);
	else if (!strcmp(how, "null"))
		sink = review(argc, zero ? OPEN : CLOSED);
	else if (!strcmp(how, "double-free"))
		release();
	else if (!strcmp(how, "abort"))
		give_up();
	else if (!strcmp(how, "watchdog"))
		kill(getpid(), SIGABRT);
	else if (!strcmp(how, "divide"))
		sink = divide(argc);
	else if (!strcmp(how, "trap"))
		trap();
	else if (!strcmp(how, "breakpoint"))
		breakpoint();
	else if (!strcmp(how, "overflow"))
		ping(zero);
	else if (!strcmp(how, "huge-frame"))
		take_huge_frame();
	else if (!strcmp(how, "past-stack"))
		read_past_stack();
	else if (!strcmp(how, "thread-overflow") &&
		 !pthread_create(&thread, NULL, overflow_thread, NULL))
		pthread_join(thread, NULL);
	return argc + 1;
}
