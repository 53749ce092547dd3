#include "memory.h"
#include <string.h>
#include <ttop/base/hash.h>
#include <unistd.h>

static const struct vm_block *block_at(struct vm_memory *memory, uint64_t address)
{
	struct vm_block *block = &memory->blocks[hash_add(0, address) % CACHED_READS];

	if (block->address == address && block->epoch == memory->epoch)
		return block;
	if (!memory->reads_left)
		return NULL;
	memory->reads_left--;

	ssize_t got = pread(memory->fd, block->bytes, READ_BYTES, (off_t)address);

	memory->has_ended = got == 0;
	block->address = address;
	block->epoch = got == READ_BYTES ? memory->epoch : 0;
	return block->epoch ? block : NULL;
}

void vm_read(struct vm_memory *memory, uint64_t address, void *out, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		size_t offset = (address + done) % READ_BYTES;
		const struct vm_block *block =
			memory->failed ? NULL : block_at(memory, address + done - offset);

		if (!block) {
			memory->failed = true;
			memset(out, 0, size);
			return;
		}
		part = MIN(size - done, READ_BYTES - offset);
		memcpy((char *)out + done, block->bytes + offset, part);
	}
}

uint64_t vm_number(struct vm_memory *memory, uint64_t address, size_t size)
{
	uint64_t number = 0;

	if (size && size <= sizeof(number))
		vm_read(memory, address, &number, size);
	else
		memory->failed = true;
	return number;
}

const char *vm_string(struct vm_memory *memory, uint64_t address, char *out, size_t size)
{
	size_t length = 0;

	while (length + 1 < size && (out[length] = (char)vm_number(memory, address + length, 1)))
		length++;
	out[length] = '\0';
	return out;
}
