#include <ttop/arch/disassemble.h>
#include <ttop/arch/register_names.h>

#include "tests/support/unit.h"

#define IP 0x401000

static void set(struct registers *registers, const char *name, uint64_t value)
{
	registers->value[register_find(registers->abi, name)->index] = value;
}

static uint64_t bit(enum abi abi, const char *name)
{
	return UINT64_C(1) << register_find(abi, name)->index;
}

static void tables_agree_with_the_unwinder(void **state)
{
	for (enum abi abi = ABI_X86_64; abi <= ABI_ARM64; abi++) {
		struct registers registers = { abi };
		size_t count;
		const struct register_name *names = register_names(abi, &count);
		uint64_t seen = 0;

		for (size_t i = 0; i < count; i++) {
			assert_true(names[i].index < REGISTERS_MAX);
			assert_false(seen >> names[i].index & 1);
			seen |= UINT64_C(1) << names[i].index;
			registers.value[names[i].index] = names[i].role;
		}
		assert_int_equal(registers_ip(&registers), REGISTER_IP);
		assert_int_equal(registers_sp(&registers), REGISTER_SP);
		if (abi == ABI_NATIVE)
			assert_int_equal(seen, PERF_REGISTER_MASK);
	}
}

static void flags_are_spelled_out(void **state)
{
	struct buffer text = { 0 };

	register_format_flags(&text, 0x10246);
	assert_string_equal(buffer_text(&text), "PF ZF IF RF");
	buffer_free(&text);
}

static void stack_and_fetch_faults_need_no_code(void **state)
{
	struct registers registers = { ABI_X86_64 };
	struct code_window none = { 0 };

	set(&registers, "rip", IP);
	set(&registers, "rsp", 0x7000);
	set(&registers, "r9", 0x9000);
	assert_int_equal(address_registers(&none, &registers, IP), bit(ABI_X86_64, "rip"));
	assert_int_equal(address_registers(&none, &registers, 0x6ff8), bit(ABI_X86_64, "rsp"));
	assert_int_equal(address_registers(&none, &registers, 0x9000), bit(ABI_X86_64, "r9"));
	assert_int_equal(address_registers(&none, &registers, 0), 0);
}

static void undecodable_code_is_shown_as_bytes(void **state)
{
	static const uint8_t code[] = { 0x06, 0x07 };
	struct listing listing = { 0 };

	disassemble(&(struct code_window){ ABI_X86_64, IP, code, 2, 2 }, &listing);
	assert_int_equal(listing.count, 0);
	disassemble(&(struct code_window){ ABI_X86_64, IP, code, 2 }, &listing);
	assert_string_equal(listing.items[listing.current].text, "bytes 06 07");
	vector_free(&listing);
}

#ifdef HAVE_CAPSTONE

static void neighbours_are_listed(void **state)
{
	static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xc6, 0x04, 0x37, 0x01, 0xc3 };
	struct listing listing = { 0 };

	disassemble(&(struct code_window){ ABI_X86_64, IP, code, sizeof(code), 4, true }, &listing);
	assert_int_equal(listing.count, 4);
	assert_string_equal(listing.items[0].text, "push rbp");
	assert_string_equal(listing.items[listing.current].text, "mov byte ptr [rdi + rsi], 1");
	assert_int_equal(listing.items[listing.current].address, IP);
	vector_free(&listing);
}

static void tail_of_an_instruction_is_not_listed(void **state)
{
	uint8_t code[41] = { 0x55, 0x55 };
	struct listing listing = { 0 };

	memset(code + 2, 0x90, sizeof(code) - 2);
	disassemble(&(struct code_window){ ABI_X86_64, IP, code, sizeof(code), 40 }, &listing);
	assert_true(listing.current > 8);
	vector_for_each(line, &listing)
		assert_string_equal(line->text, "nop");
	vector_free(&listing);
}

static void only_the_faulting_operand_is_marked(void **state)
{
	static const uint8_t movsb[] = { 0xa4 }, indexed[] = { 0x8b, 0x44, 0x8b, 0x08 };
	struct registers registers = { ABI_X86_64 };
	struct code_window window = { ABI_X86_64, IP, movsb, sizeof(movsb) };

	set(&registers, "rip", IP);
	set(&registers, "rsi", 0x5000);
	set(&registers, "rdi", 0x8000);
	set(&registers, "rax", 0x8000);
	assert_int_equal(address_registers(&window, &registers, 0x8000), bit(ABI_X86_64, "rdi"));

	registers.abi = ABI_I386;
	window = (struct code_window){ ABI_I386, IP, indexed, sizeof(indexed) };
	set(&registers, "ebx", 0x2000);
	set(&registers, "ecx", 0xffffffff);
	assert_int_equal(address_registers(&window, &registers, 0x2004),
			 bit(ABI_I386, "ebx") | bit(ABI_I386, "ecx"));
}

static void arm64_is_decoded(void **state)
{
	static const uint8_t code[] = { 0x1f, 0x20, 0x03, 0xd5, 0xa0, 0x4b, 0x62, 0xf8 };
	struct code_window window = { ABI_ARM64, IP, code, sizeof(code), 4 };
	struct registers registers = { ABI_ARM64 };
	struct listing listing = { 0 };

	set(&registers, "pc", IP);
	disassemble(&window, &listing);
	assert_string_equal(listing.items[0].text, "nop");
	assert_contains(listing.items[listing.current].text, "ldr x0, [");
	assert_int_equal(address_registers(&window, &registers, 0x1234),
			 bit(ABI_ARM64, "x29") | bit(ABI_ARM64, "x2"));
	vector_free(&listing);
}

#endif

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tables_agree_with_the_unwinder),
		cmocka_unit_test(flags_are_spelled_out),
		cmocka_unit_test(stack_and_fetch_faults_need_no_code),
		cmocka_unit_test(undecodable_code_is_shown_as_bytes),
#ifdef HAVE_CAPSTONE
		cmocka_unit_test(neighbours_are_listed),
		cmocka_unit_test(tail_of_an_instruction_is_not_listed),
		cmocka_unit_test(only_the_faulting_operand_is_marked),
		cmocka_unit_test(arm64_is_decoded),
#endif
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
