/* unwind ttop|libunwind ROUNDS: walks one stack repeatedly; prints its depth and ns for a walk. */
#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <ttop/base/file.h>
#include <ttop/callchain/symbols.h>
#include <ttop/callchain/unwind.h>
#include <ttop/process/address_space.h>
#include <unistd.h>

#define OWN_FRAMES 10

static volatile size_t depth;

static void walk_plainly(unw_context_t *context, long rounds)
{
	unw_cursor_t cursor;

	while (rounds--) {
		unw_init_local(&cursor, context);
		for (depth = 1; unw_step(&cursor) > 0;)
			depth++;
	}
}

static void walk_cached(unw_context_t *context, long rounds)
{
	struct symbols *symbols = symbols_alloc(&(struct symbols_options){ 0 });
	struct address_space *space = address_space_alloc(symbols_files(symbols), getpid());
	struct user_stack stack = { { ABI_NATIVE } };
	struct buffer maps = { 0 };
	struct frame frames[64];
	struct unwinding found = { frames, .max = ARRAY_SIZE(frames) };
	unw_cursor_t cursor;

	symbols_want_user_code(symbols);
	file_read(&maps, MIB, "/proc/self/maps");
	address_space_load(space, maps.data, true);
	unw_init_local(&cursor, context);
	for (int number = 0; number < register_roles(ABI_NATIVE)->dwarf_count; number++)
		unw_get_reg(&cursor, number,
			    &stack.registers.value[register_from_dwarf(ABI_NATIVE, number)]);
	stack.bytes = (const void *)registers_sp(&stack.registers);
	stack.size = (const char *)environ - (const char *)stack.bytes;
	while (rounds--)
		unwind_user(symbols, space, &stack, &found);
	depth = found.depth;
	buffer_free(&maps);
	address_space_free(space);
	symbols_free(symbols);
}

static __attribute__((noinline)) void descend(int levels, bool cached, long rounds)
{
	static unw_context_t context;

	if (levels > 1) {
		descend(levels - 1, cached, rounds);
	} else {
		unw_getcontext(&context);
		(cached ? walk_cached : walk_plainly)(&context, rounds);
	}
	/* Keeps each call from becoming a jump. */
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	long rounds = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	struct timespec spent;

	if (rounds < 1)
		return EXIT_FAILURE;
	descend(OWN_FRAMES, !strcmp(argv[1], "ttop"), rounds);
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
	printf("%zu %.1f\n", depth,
	       ((double)spent.tv_sec * 1e9 + (double)spent.tv_nsec) / (double)rounds);
	return 0;
}
