/* Java's frames in states that a live JVM cannot be held in, and in arm64's layout. */
#include "fake_jvm.h"
#include <ttop/callchain/stack.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define CALLER "Main.main:100"
#define WHOLE "a.Inner.get:102 a.Outer.call:97 " CALLER
#define INTERRUPTED "a.Outer.call:0 " CALLER
#define RECORD (FAKE_FRAME_WORDS - 2)

struct scene {
	struct fake_jvm fake;
	enum abi abi;
	uint64_t blob, outer, inner, main;
};

static void set_up(struct scene *scene, uint32_t version, enum abi abi)
{
	struct fake_jvm *fake = &scene->fake;
	struct error err;

	fake_init(fake, version, VM_ITEM_COUNT);
	scene->abi = abi;
	scene->blob = fake_blob(fake, "nmethod", FAKE_FRAME_WORDS);
	scene->outer = fake_method(fake, "a/Outer", "call");
	scene->inner = fake_method(fake, "a/Inner", "get");
	scene->main = fake_method(fake, "Main", "main");
	fake_compile(fake, scene->blob, scene->outer, scene->inner);
	fake_stack(fake, abi, scene->main);
	fake_cursor(fake, abi, 0, 0);
	assert_true(jvm_connect(fake->jvm, &err));
}

/* STACK_COMPLETE stands for reaching the native caller. */
static void assert_walk(struct scene *scene, struct cursor cursor, const char *expected,
			enum stack_end end)
{
	struct frame frames[8];
	struct unwinding out = { frames, .max = ARRAY_SIZE(frames), .end = STACK_COMPLETE };
	struct buffer text = { 0 };

	if (java_walk(scene->fake.jvm, &cursor, true, &out))
		assert_int_equal(cursor.value[cursor.roles.ip], FAKE_NATIVE_CALLER);
	for (size_t i = 0; i < out.depth; i++) {
		const struct location *location = frames[i].location;

		for (size_t n = 0; n < location->name_count; n++)
			buffer_printf(&text, "%s%s:%u", text.length ? " " : "",
				      location->names[n].symbol ?: "?", location->names[n].line);
	}
	assert_string_equal(buffer_text(&text), expected);
	assert_int_equal(out.end, end);
	buffer_free(&text);
}

static struct cursor in_call(struct scene *scene, uint64_t offset)
{
	return fake_cursor(&scene->fake, scene->abi, fake_pc(scene->blob, offset), 0);
}

/* The frame pointer is still the interpreted caller's. */
static struct cursor interrupted(struct scene *scene, uint64_t pc, size_t word)
{
	struct cursor cursor = fake_cursor(&scene->fake, scene->abi, pc, word);

	cursor.in_call = false;
	cursor.value[cursor.roles.frame_pointer] = fake_stack_address(FAKE_FRAME_WORDS + 12);
	return cursor;
}

static void test_each_layout(void **state)
{
	static const uint32_t versions[] = { 11, 17, 21, 23, 25 };
	struct scene scene;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(versions); i++) {
		set_up(&scene, versions[i / 2], i % 2 ? ABI_ARM64 : ABI_X86_64);
		assert_walk(&scene, in_call(&scene, FAKE_CALL), WHOLE, STACK_COMPLETE);
		scene.fake.stack[FAKE_ORIGINAL_PC_WORD] = fake_pc(scene.blob, FAKE_CALL);
		assert_walk(&scene, in_call(&scene, FAKE_DEOPT_HANDLER), WHOLE, STACK_COMPLETE);
		scene.fake.stack_words = FAKE_FRAME_WORDS + 4;
		assert_walk(&scene, in_call(&scene, FAKE_CALL), "a.Inner.get:102 a.Outer.call:97",
			    STACK_COPY_FULL);
		fake_free(&scene.fake);
	}
}

static void test_freed_and_replaced_code_is_unknown(void **state)
{
	struct scene scene;
	struct fake_jvm *fake = &scene.fake;

	set_up(&scene, 17, ABI_X86_64);
	assert_walk(&scene, in_call(&scene, FAKE_CALL), WHOLE, STACK_COMPLETE);
	fake_set(fake, scene.blob - FAKE_STRUCT_BYTES, VM_BLOCK_USED, false);
	assert_walk(&scene, in_call(&scene, FAKE_CALL), "?:0", STACK_CODE_GONE);

	/* The first event may be older than the new code, and the second is not. */
	fake_set(fake, scene.blob - FAKE_STRUCT_BYTES, VM_BLOCK_USED, true);
	fake_compile(fake, scene.blob, scene.inner, scene.outer);
	assert_walk(&scene, in_call(&scene, FAKE_CALL), "?:0", STACK_CODE_GONE);
	assert_walk(&scene, in_call(&scene, FAKE_CALL), "a.Outer.call:102 a.Inner.get:97 " CALLER,
		    STACK_COMPLETE);

	/* Unseen code is told by a return address that follows none of its calls. */
	fake->stack[RECORD + 1] = fake_pc(scene.blob, FAKE_CALL + 1);
	assert_walk(&scene, in_call(&scene, FAKE_CALL), "a.Outer.call:102 a.Inner.get:97 ?:0",
		    STACK_CODE_GONE);
	fake_free(fake);
}

static void test_a_class_in_the_place_of_another(void **state)
{
	struct scene scene;
	struct fake_jvm *fake = &scene.fake;

	set_up(&scene, 21, ABI_X86_64);
	assert_walk(&scene, in_call(&scene, FAKE_CALL), WHOLE, STACK_COMPLETE);

	uint64_t pool = fake_get(fake, fake_get(fake, scene.main, VM_METHOD_CONST), VM_CONST_POOL);

	fake_set(fake, fake_get(fake, pool, VM_POOL_HOLDER), VM_CLASS_NAME,
		 fake_symbol(fake, "Next"));
	assert_walk(&scene, in_call(&scene, FAKE_CALL), "a.Inner.get:102 a.Outer.call:97 ?:0",
		    STACK_COMPLETE);
	assert_walk(&scene, in_call(&scene, FAKE_CALL),
		    "a.Inner.get:102 a.Outer.call:97 Next.main:100", STACK_COMPLETE);
	fake_free(fake);
}

static void test_a_method_with_a_pool_of_its_own(void **state)
{
	struct scene scene;
	struct fake_jvm *fake = &scene.fake;

	set_up(&scene, 17, ABI_X86_64);

	uint64_t own = fake_get(fake, fake_get(fake, scene.inner, VM_METHOD_CONST), VM_CONST_POOL);
	uint64_t other =
		fake_get(fake, fake_get(fake, scene.outer, VM_METHOD_CONST), VM_CONST_POOL);

	fake_set(fake, own, VM_POOL_LENGTH, 2);
	fake_set(fake, fake_get(fake, own, VM_POOL_HOLDER), VM_CLASS_POOL, other);
	assert_walk(&scene, in_call(&scene, FAKE_CALL), WHOLE, STACK_COMPLETE);
	fake_free(fake);
}

static void test_what_was_read_ahead_outlives_the_process(void **state)
{
	struct scene scene;

	set_up(&scene, 17, ABI_X86_64);

	struct cursor cursor = in_call(&scene, FAKE_CALL);

	scene.fake.stack[1] = fake_pc(scene.blob, FAKE_CALL);
	java_read_ahead(scene.fake.jvm, &cursor);
	assert_int_equal(ftruncate(scene.fake.fd, 0), 0);
	assert_walk(&scene, in_call(&scene, FAKE_CALL), WHOLE, STACK_COMPLETE);
	assert_walk(&scene, in_call(&scene, FAKE_CALL + 1), "?:0", STACK_CODE_GONE);
	fake_free(&scene.fake);
}

static void test_x86_prologues_and_epilogues(void **state)
{
	static const struct {
		uint64_t offset;
		const char *instruction;
		size_t word;
	} states[] = {
		{ 0, "\x55", RECORD + 1 },     /* push rbp */
		{ 1, "\x48\x83\xec", RECORD }, /* sub rsp */
		{ 5, "\x48\x8b\xec", RECORD }, /* mov rbp, rsp */
		{ 20, "\x48\x83\xec", 0 },     /* the same bytes in the body */
		{ 60, "\x5d", RECORD },	       /* pop rbp */
		{ 61, "\xc3", RECORD + 1 },    /* ret */
		{ 8, "\x48\x89\x6c", 0 },      /* mov [rsp + N], rbp */
	};
	struct scene scene;

	set_up(&scene, 17, ABI_X86_64);
	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		uint64_t pc = fake_pc(scene.blob, states[i].offset);

		memcpy(scene.fake.bytes + pc, states[i].instruction, strlen(states[i].instruction));
		if (i + 1 == ARRAY_SIZE(states))
			scene.fake.stack[RECORD] = 0;
		assert_walk(&scene, interrupted(&scene, pc, states[i].word), INTERRUPTED,
			    STACK_COMPLETE);
	}
	assert_walk(&scene, interrupted(&scene, scene.fake.stub, RECORD + 1),
		    "[StubRoutines]:0 " CALLER, STACK_COMPLETE);
	/* The frame pointer would skip whatever the return address above the pushed word is for. */
	assert_walk(&scene, interrupted(&scene, scene.fake.stub, RECORD), "[StubRoutines]:0",
		    STACK_NO_UNWIND_INFO);
	fake_free(&scene.fake);
}

static void test_arm64_prologues_and_epilogues(void **state)
{
	static const struct {
		uint64_t offset;
		size_t word;
		const char *frames;
		enum stack_end end;
	} states[] = {
		{ 4, FAKE_FRAME_WORDS, INTERRUPTED, STACK_COMPLETE },
		{ 8, 0, "a.Outer.call:0", STACK_NO_UNWIND_INFO },
		{ 20, 0, INTERRUPTED, STACK_COMPLETE },
		{ 60, FAKE_FRAME_WORDS, "a.Outer.call:0", STACK_NO_UNWIND_INFO },
	};
	const uint32_t makes_room = 0xd100c3ff; /* sub sp, sp, #48 */
	struct scene scene;

	set_up(&scene, 17, ABI_ARM64);
	memcpy(scene.fake.bytes + fake_pc(scene.blob, 4), &makes_room, sizeof(makes_room));
	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		struct cursor cursor =
			interrupted(&scene, fake_pc(scene.blob, states[i].offset), states[i].word);

		cursor.value[cursor.roles.return_address] = scene.fake.interpreter;
		assert_walk(&scene, cursor, states[i].frames, states[i].end);
	}
	fake_free(&scene.fake);
}

static void test_a_call_in_its_stub_is_no_second_frame(void **state)
{
	struct scene scene;
	uint64_t *stack = scene.fake.stack;

	set_up(&scene, 17, ABI_X86_64);
	/* The usual stack moves up, to make room for the return address of the call. */
	memmove(stack + 2, stack, 8 * scene.fake.stack_words);
	scene.fake.stack_words += 2;
	for (size_t i = 0; i < scene.fake.stack_words; i++)
		stack[i] += stack[i] >= FAKE_STACK_BASE ? 16 : 0;
	stack[1] = fake_pc(scene.blob, FAKE_CALL);
	assert_walk(&scene, interrupted(&scene, fake_pc(scene.blob, FAKE_STUBS), 1), WHOLE,
		    STACK_COMPLETE);
	fake_free(&scene.fake);
}

static void test_scopes_in_a_circle(void **state)
{
	struct scene scene;

	set_up(&scene, 17, ABI_X86_64);
	scene.fake.bytes[fake_get(&scene.fake, scene.blob, VM_NMETHOD_SCOPES) + 1] = 4;
	assert_walk(&scene, in_call(&scene, FAKE_CALL), "?:0", STACK_CODE_GONE);
	fake_free(&scene.fake);
}

static void assert_short_name(uint8_t language, const char *symbol, const char *expected)
{
	struct location_name name = { symbol };
	struct frame frame = { .location = &(struct location){ .language = language } };
	struct buffer text = { 0 };

	stack_format_short_function(&text, &(struct stack_line){ &frame, &name });
	assert_string_equal(buffer_text(&text), expected);
	buffer_free(&text);
}

static void test_short_names_lack_the_package(void **state)
{
	assert_short_name(LANGUAGE_JAVA, "com.example.Cart$Item.<init>", "Cart$Item.<init>");
	assert_short_name(LANGUAGE_JAVA, "Main.main", "Main.main");
	assert_short_name(LANGUAGE_JAVA, NULL, "[unknown java]");
	assert_short_name(LANGUAGE_PYTHON, "Cart.Item.add", "Cart.Item.add");
}

static void assert_refused(uint32_t version, enum vm_item left_out, const char *reason)
{
	struct fake_jvm fake;
	struct error err;

	fake_init(&fake, version, left_out);
	fake_cursor(&fake, ABI_X86_64, 0, 0);
	assert_false(jvm_connect(fake.jvm, &err));
	assert_string_equal(err.text, reason);
	fake_free(&fake);
}

static void test_unknown_builds(void **state)
{
	assert_refused(8, VM_ITEM_COUNT, "it is older than Java 11");
	assert_refused(99, VM_PC_SCOPE,
		       "this build of Java 99 has no PcDesc::_scope_decode_offset");
	assert_refused(25, VM_BLOB_MUTABLE_DATA,
		       "this build of Java 25 has no CodeBlob::_mutable_data");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_layout),
		cmocka_unit_test(test_freed_and_replaced_code_is_unknown),
		cmocka_unit_test(test_a_class_in_the_place_of_another),
		cmocka_unit_test(test_a_method_with_a_pool_of_its_own),
		cmocka_unit_test(test_what_was_read_ahead_outlives_the_process),
		cmocka_unit_test(test_x86_prologues_and_epilogues),
		cmocka_unit_test(test_arm64_prologues_and_epilogues),
		cmocka_unit_test(test_a_call_in_its_stub_is_no_second_frame),
		cmocka_unit_test(test_scopes_in_a_circle),
		cmocka_unit_test(test_short_names_lack_the_package),
		cmocka_unit_test(test_unknown_builds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
