/*
 * Tells call sites apart without unwinding, by the words of a copied stack that may be addresses of
 * code. That only decides which stacks are worth sending, so a mistake cannot make one wrong.
 */
#pragma once

#include "buffer.h"

#define DIGEST_BLOCK_BYTES 128
#define DIGEST_BLOCKS 128
/* Libraries lie this near to where the kernel begins to place mappings. */
#define LIBRARY_REACH (1ULL << 40)
#define OWN_STACK_REACH (1ULL << 16)

/* 1 or 0. A branch for each word would multiply the verifier's work. */
static __always_inline __u64 is_within(__u64 word, __u64 start, __u64 size)
{
	__u64 offset = word - start, signs = ~offset & (offset - size);

	barrier_var(signs);
	return signs >> 63;
}

__noinline __u64 digest_block(struct record_buffer *out, __u32 offset, __u64 sp, __u64 digest)
{
	struct mm_struct *mm = bpf_get_current_task_btf()->mm;
	__u64 code = mm->start_code, code_size = mm->end_code - code;
	__u64 libraries = mm->mmap_base - LIBRARY_REACH;
	const __u64 *words;

	if (!out)
		return 0;
	words = (const __u64 *)(out->bytes + (at_most(offset, OFFSET_MASK) & ~7));
	KEEP_LOOP
	for (int i = 0; i < DIGEST_BLOCK_BYTES / 8; i++) {
		__u64 word = words[i];
		__u64 is_code = is_within(word, code, code_size) |
				(is_within(word, libraries, 2 * LIBRARY_REACH) &
				 ~is_within(word, sp - OWN_STACK_REACH, 2 * OWN_STACK_REACH));

		barrier_var(is_code);
		digest = (digest + word * is_code) * 0x9e3779b97f4a7c15;
	}
	return digest ^ digest >> 32;
}

/* Of the innermost 16 KiB and the Python frames, which copy_user_stack() has left in @out. */
__noinline __u64 digest_stack(struct record_buffer *out)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = registers_of(task);
	__u64 sp = stack_pointer(task, regs), digest = instruction_pointer(regs);
	volatile __u64 *behind;

	if (!out)
		return 0;
	digest += out->python.digest + ((__u64)(out->used - out->stack_start) << 48);
	behind = buffer_end(out);
	UNROLL_LOOP
	for (int i = 0; i < DIGEST_BLOCK_BYTES / 8; i++)
		behind[i] = 0;
	out->from = out->stack_start;
	KEEP_LOOP
	for (int i = 0; i < DIGEST_BLOCKS && out->from < out->used; i++) {
		digest = digest_block(out, out->from, sp, digest);
		out->from += DIGEST_BLOCK_BYTES;
	}
	return digest;
}
